"""An access pattern as a caller writes it, and the BDs that move it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice, takewhile
from math import prod
from numbers import Integral
from typing import NamedTuple, Self

from aiekit import hw
from aiekit.quoting import excerpt
from aiekit.txn.arguments import is_iterable
from aiekit.txn.build import decomposition
from aiekit.txn.build.decomposition import UNUSED, Dim, Piece
from aiekit.txn.errors import EncodeError
from aiekit.txn.stream import Stream

WORD_BYTES = 4
MAX_PIECES = 1 << 17
_REMEMBERED = "_patterns"
_RUN_RANK = decomposition.SLOTS - 1
_MAX_RANK = 64
_MAX_COUNT = (1 << 63) - 1


class Pattern(NamedTuple):
    """In elements, outermost first."""

    sizes: tuple[int, ...]
    strides: tuple[int, ...]
    elem_bytes: int
    packed: bool
    """No strides were given, so it is contiguous whatever its sizes."""

    @classmethod
    def of(cls, sizes: Iterable[int], strides: Iterable[int] | None, elem_bytes: int) -> Self:
        sizes = integers("sizes", sizes)
        if not 1 <= len(sizes) <= _MAX_RANK:
            raise EncodeError(f"there are {len(sizes)} sizes, but a transfer has 1 to {_MAX_RANK}")
        for dim, size in enumerate(sizes):
            if size < 1:
                raise EncodeError(f"the size of dimension {dim} is {size}, but must be at least 1")
        if strides is None:
            steps = integers("strides", [prod(sizes[dim + 1 :]) for dim in range(len(sizes))])
        else:
            steps = integers("strides", strides)
        if len(steps) != len(sizes):
            raise EncodeError(f"there are {len(sizes)} sizes and {len(steps)} strides")
        return cls(sizes, steps, elem_bytes, strides is None)

    @property
    def dims(self) -> list[Dim]:
        return list(zip(self.sizes, self.strides, strict=True))

    def has_one_row(self) -> bool:
        """Whether it, or one run of its BD, starts with a dimension of size 1 whose further
        indices would not carry on where the first ends. No BD keeps that stride."""
        dims = self.dims
        for first in (0, max(len(dims) - _RUN_RANK, 0)):
            for dim in takewhile(lambda at: self.sizes[at] == 1, range(first, len(dims) - 1)):
                size, stride = decomposition.merged(dims[dim + 1 :])[0]
                if self.strides[dim] not in (0, size * stride):
                    return True
        return False

    def total_bytes(self) -> int:
        return prod(self.sizes) * self.elem_bytes

    def run_bytes(self) -> int:
        """What one run of a BD moves, if the BD holds the pattern as it is written."""
        return prod(self.sizes[-_RUN_RANK:]) * self.elem_bytes

    def pieces(self, kind: hw.TileKind, *, iterate: bool) -> list[Piece]:
        """The fewest BDs that the lowering's method finds."""
        limits = decomposition.limits_of(kind, self.elem_bytes)
        if not decomposition.moves_whole_words(self.dims, limits):
            raise EncodeError(
                f"{self._part_of_word(limits.unit)}: the DMA moves whole 32-bit words"
            )
        found = decomposition.fewest_pieces(self.dims, limits, iterate=iterate, most=MAX_PIECES)
        longest = kind.bd_fields["length"].max * WORD_BYTES // self.elem_bytes
        cut = (part for piece in found or () for part in _shortened(piece, longest, limits.unit))
        pieces = list(islice(cut, MAX_PIECES + 1))
        if not 0 < len(pieces) <= MAX_PIECES:
            raise EncodeError(f"the pattern needs more than the limit of {MAX_PIECES} BDs")
        return pieces

    def _part_of_word(self, unit: int) -> str:
        *outer, (last, size, stride) = [
            (dim, *each) for dim, each in enumerate(self.dims) if each[0] > 1
        ] or [(len(self.sizes) - 1, 1, 1)]
        if stride != 1:
            return f"the innermost stride is {stride}, but must be 1 for these elements"
        whole = f"not a multiple of {unit} elements"
        if decomposition.merged(self.dims)[-1][0] % unit:
            return f"the size of dimension {last} is {size}, {whole}"
        dim, _, stride = next(each for each in outer if each[2] % unit)
        return f"the stride of dimension {dim} is {stride}, {whole}"


def remembering(stream: Stream, patterns: Mapping[int, Pattern]) -> Stream:
    """Leave with a stream the pattern behind each push, by op. Its bytes keep less than that."""
    vars(stream)[_REMEMBERED] = patterns
    return stream


def remembered(stream: Stream) -> Mapping[int, Pattern]:
    patterns: Mapping[int, Pattern] = vars(stream).get(_REMEMBERED, {})
    return patterns


def integers(name: str, values: Iterable[int]) -> tuple[int, ...]:
    items = list(values) if is_iterable(values) else None
    # Asking `Integral` is slow, and this runs for every transfer.
    if items is None or not all(type(item) is int or isinstance(item, Integral) for item in items):
        raise EncodeError(f"{name} must be a list of integers, not {excerpt(values)}")
    numbers = tuple(map(int, items))
    if max(map(abs, numbers), default=0) > _MAX_COUNT:
        raise EncodeError(f"{name} must fit 63 bits, unlike {excerpt(numbers)}")
    return numbers


def _shortened(piece: Piece, longest: int, unit: int) -> Iterator[Piece]:
    """The piece in runs of at most `longest` elements."""
    (runs, leap), *run = dims = piece.dims
    if prod(size for size, _ in run) <= longest:
        yield piece
        return
    if runs > 1:
        slot, chunk, stride = 0, 1, leap
    else:
        slot = next(slot for slot, (size, _) in enumerate(dims) if size > 1)
        chunk, stride = max(longest // prod(size for size, _ in dims[slot + 1 :]), 1), dims[slot][1]
        chunk -= chunk % unit if slot == len(dims) - 1 else 0
    for first in range(0, dims[slot][0], chunk):
        size = min(chunk, dims[slot][0] - first)
        part: Sequence[Dim] = (*dims[:slot], (size, stride) if size > 1 else UNUSED)
        rest = Piece(piece.offset + first * stride, (*part, *dims[slot + 1 :]))
        yield from _shortened(rest, longest, unit)
