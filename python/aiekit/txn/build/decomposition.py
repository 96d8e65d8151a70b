"""Cutting an access pattern into pieces that each fit a BD, with the order of addresses kept.

A pattern is a list of (size, stride) in elements, outermost first. mlir-aie's search runs first,
so that what it can lower comes out the same here. It only factors a dimension into a free slot and
slices the outermost one. The second method also merges dimensions, uses the slot that never wraps,
and gives outer indices a piece each, so it fails only on parts of words.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import product
from math import gcd, isqrt, prod
from typing import NamedTuple

from aiekit import hw

Dim = tuple[int, int]
_Dims = tuple[Dim, ...]
"""Innermost first, as the hardware numbers them."""

UNUSED: Dim = (1, 0)
SLOTS = 4
"""Three dimensions of one run of a BD, and the iteration, which moves on from run to run."""

_WORD_BYTES = 4
_LARGEST_FACTORED = 1 << 32
_SEARCH_STEPS = 20_000


class Piece(NamedTuple):
    """One BD. `dims` has `SLOTS` entries, outermost first; `offset` counts elements."""

    offset: int
    dims: tuple[Dim, ...]


def in_slots(dims: Sequence[Dim]) -> tuple[Dim, ...]:
    """`dims`, with unused ones in front up to `SLOTS`."""
    return (UNUSED,) * (SLOTS - len(dims)) + tuple(dims)


def merged(dims: Sequence[Dim]) -> list[Dim]:
    """The same addresses in the fewest dimensions."""
    fewest: list[Dim] = []
    for size, stride in dims:
        if size == 1:
            continue
        if fewest and fewest[-1][1] == size * stride:
            size *= fewest.pop()[0]
        fewest.append((size, stride))
    return fewest or [(1, 1)]


def is_contiguous(dims: Sequence[Dim]) -> bool:
    """Whether the addresses count up by one, under a written innermost stride of 1."""
    fewest = merged(dims)
    return dims[-1][1] == 1 and len(fewest) == 1 and fewest[0][1] == 1


class Limits:
    """What one BD of a kind of tile holds, in elements of a size."""

    def __init__(self, kind: hw.TileKind, elem_bytes: int) -> None:
        fields = kind.bd_fields
        self.elem_bytes = elem_bytes
        self.unit = _WORD_BYTES // gcd(_WORD_BYTES, elem_bytes)
        """The fewest elements that make whole words."""
        innermost = fields["d0_wrap"].max * _WORD_BYTES // elem_bytes
        self.wraps = (innermost - innermost % self.unit, fields["d1_wrap"].max)
        self.iterations = fields["iteration_wrap"].max + 1
        self.runs = kind.queue_fields["repeat"].max + 1
        self.stride = (fields["d0_step"].max + 1) * _WORD_BYTES // elem_bytes

    def can_step(self, stride: int) -> bool:
        return 0 < stride <= self.stride and stride % self.unit == 0

    def can_iterate(self, size: int, stride: int) -> bool:
        """Whether runs of a BD can go through a dimension. With stride 0 they only repeat."""
        if size == 1 or stride == 0:
            return size <= self.runs
        return size <= self.iterations and self.can_step(stride)

    def fits(self, dims: Sequence[Dim]) -> bool:
        """Whether `SLOTS` dimensions, outermost first, fit as they stand, wraps and all."""
        (runs, step), (size2, stride2), (size1, stride1), (size0, stride0) = dims
        if step == 0:
            runs -= 1  # mlir-aie slices from 66 repeats on
        return (
            size0 <= self.wraps[0]
            and size1 <= self.wraps[1]
            and runs <= self.iterations
            and self.can_iterate(*dims[0])
            and not any(n % self.unit for n in (size0, stride1, stride2, step))
            and (size1 == 1 or self.can_step(stride1))
            and (size2 == 1 or self.can_step(stride2))
            and (
                stride0 == 1
                or (size0 == 1 and stride0 == 0)
                or (self.elem_bytes == _WORD_BYTES and self.can_step(stride0))
            )
        )


def _innermost_first(dims: Sequence[Dim], limits: Limits) -> _Dims:
    """Merged, and with a first dimension that the first slot can step through."""
    inner = tuple(merged(dims)[::-1])
    stride = inner[0][1]
    steps = stride == 1 or (limits.elem_bytes == _WORD_BYTES and limits.can_step(stride))
    return inner if steps else ((1, 1), *inner)


def moves_whole_words(dims: Sequence[Dim], limits: Limits) -> bool:
    """Whether enough BDs could move a pattern."""
    (size, _), *outer = _innermost_first(dims, limits)
    return all(size > 0 for size, _ in dims) and not any(
        count % limits.unit for count in (size, *(stride for _, stride in outer))
    )


def decompose(
    dims: Sequence[Dim], limits: Limits, *, iterate: bool, most: int
) -> list[Piece] | None:
    """At most `most` pieces that move the addresses of `dims` in order, or None.

    With `iterate`, a piece may have an outermost size above 1, and has to be run that many times.
    A piece with one contiguous dimension has to be encoded as linear, without a wrap.
    """
    if len(dims) <= SLOTS and all(size > 0 for size, _ in dims):
        slots = in_slots(dims)
        if (iterate or slots[0][0] == 1) and not is_contiguous(slots[1:]):
            try:
                if pieces := _Search(limits, iterate, most).pieces(slots[::-1]):
                    return pieces
            except _TooMuchError:
                pass
    return fewest_pieces(dims, limits, iterate=iterate, most=most)


def fewest_pieces(
    dims: Sequence[Dim], limits: Limits, *, iterate: bool, most: int
) -> list[Piece] | None:
    """As `decompose`, without regard to what mlir-aie does."""
    if not moves_whole_words(dims, limits):
        return None
    inner = _innermost_first(dims, limits)

    def chunk(stride: int) -> int:
        """How many indices of the first dimension outside a run one piece can take."""
        if not iterate:
            return 1
        return limits.runs if stride == 0 else limits.iterations if limits.can_step(stride) else 1

    def count(outer: _Dims) -> int:
        (size, stride), *others = outer or [UNUSED]
        return -(-size // chunk(stride)) * prod(size for size, _ in others)

    run, outer = min(_runs(inner, limits, 0), key=lambda way: count(way[1]))
    if count(outer) > most:
        return None
    (size, stride), *others = outer or [UNUSED]
    pieces = []
    for starts in product(*([index * step for index in range(n)] for n, step in others[::-1])):
        for first in range(0, size, chunk(stride)):
            taken = min(chunk(stride), size - first)
            iteration = (taken, stride) if taken > 1 else UNUSED
            pieces.append(
                Piece(sum(starts) + first * stride, (iteration, *in_slots(run[::-1])[1:]))
            )
    return pieces


def _runs(dims: _Dims, limits: Limits, slot: int) -> Iterator[tuple[_Dims, _Dims]]:
    """Each way to fill the slots of one run from `slot` on, with the dimensions left outside."""
    if not dims or (slot > 0 and not limits.can_step(dims[0][1])):
        yield (), dims
        return
    (size, stride), outer = dims[0], dims[1:]
    if slot == len(limits.wraps):
        yield dims[:1], outer
        return
    if size <= limits.wraps[slot]:
        splits = [(size, outer)]
    else:
        # A run's last dimension never wraps, and a linear BD has no wraps at all.
        skipped = (UNUSED,) if slot else () if stride == 1 else ((1, 1), UNUSED)
        yield (*skipped, dims[0]), outer
        unit = 1 if slot else limits.unit
        splits = [
            (part, ((size // part, part * stride), *outer))
            for part in range(limits.wraps[slot], 1, -unit)
            if size % part == 0
        ]
    for part, rest in splits:
        for placed, left in _runs(rest, limits, slot + 1):
            yield ((part, stride), *placed), left


class _TooMuchError(Exception):
    """The search has used its steps, or its answer has too many pieces."""


class _Search:
    """Depth first: the innermost dimension and the largest inner factor first, slices last."""

    def __init__(self, limits: Limits, iterate: bool, most: int) -> None:
        self.limits = limits
        self.iterate = iterate
        self.most = most
        self.seen: dict[_Dims, list[Piece]] = {}

    def pieces(self, dims: _Dims) -> list[Piece]:
        if dims not in self.seen:
            if len(self.seen) > _SEARCH_STEPS:
                raise _TooMuchError
            if self.limits.fits(dims[::-1]):
                self.seen[dims] = [Piece(0, dims[::-1])]
            else:
                found = filter(None, map(self.pieces, self._factorings(dims)))
                self.seen[dims] = next(found, []) or self._sliced(dims)
        return self.seen[dims]

    def _factorings(self, dims: _Dims) -> Iterator[_Dims]:
        if dims[-1][0] > 1 or (dims[-2][0] > 1 and not self.iterate):
            return
        for slot, (size, stride) in enumerate(dims[:-1]):
            for part in proper_divisors(size):
                if slot or part % self.limits.unit == 0:
                    factors = (part, stride), (size // part, part * stride)
                    yield (*dims[:slot], *factors, *dims[slot + 1 : -1])

    def _sliced(self, dims: _Dims) -> list[Piece]:
        slot = max((slot for slot, (size, _) in enumerate(dims) if size > 1), default=0)
        size, stride = dims[slot]
        chunk = (*self.limits.wraps, size, self.limits.iterations)[slot]
        if not 0 < chunk < size:
            return []
        whole, rest = (
            self.pieces((*dims[:slot], (part, stride), *dims[slot + 1 :]))
            for part in (chunk, (size - 1) % chunk + 1)
        )
        if not whole or not rest:
            return []
        starts = range(0, size, chunk)
        if (len(starts) - 1) * len(whole) + len(rest) > self.most:
            raise _TooMuchError
        return [
            Piece(first * stride + piece.offset, piece.dims)
            for first in starts
            for piece in (rest if first == starts[-1] else whole)
        ]


@lru_cache(maxsize=1 << 10)
def proper_divisors(number: int) -> tuple[int, ...]:
    """Largest first, without 1 and the number. A number beyond any buffer is not factored."""
    if number > _LARGEST_FACTORED:
        return ()
    small = [part for part in range(2, isqrt(number) + 1) if number % part == 0]
    return tuple(sorted({*small, *(number // part for part in small)}, reverse=True))


limits_of = lru_cache(maxsize=1 << 6)(Limits)
