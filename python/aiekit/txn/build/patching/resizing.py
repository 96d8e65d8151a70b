"""The site of one dimension's size.

A BD keeps neither the caller's dimensions nor the stride of one of size 1. So the transfer's
addresses are factored around the chosen dimension, and the factors go into the BD's slots anew.
The stream's own encoding is kept for as long as its fields hold the size.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import combinations
from math import gcd, lcm, prod
from typing import NamedTuple

from aiekit import hw
from aiekit._native import txn as _native
from aiekit.txn.build.decomposition import SLOTS, Dim, merged
from aiekit.txn.build.descriptor import Descriptor
from aiekit.txn.build.patching.sites import Place, Site, Wide
from aiekit.txn.build.patterns import WORD_BYTES, Pattern
from aiekit.txn.errors import EncodeError
from aiekit.txn.stream import Stream
from aiekit.txn.transfers import Transfer

_PUSH = hw.SHIM.bd_words
"""The word that pushes a BD is counted after the BD's own."""
_REPEAT = "repeat"
_FIELDS = {**hw.SHIM.bd_fields, _REPEAT: hw.SHIM.queue_fields[_REPEAT]}
_LAYOUT = (
    *("length", "d0_wrap", "d0_step", "d1_wrap", "d1_step", "d2_step"),
    *("iteration_wrap", "iteration_step", _REPEAT),
)
_ONCE_A_RUN = ("use_next", "packet", "acquire", "release_value")
"""With any of these, it matters where one run of the BD ends."""
_FAMILY = "npu2"
"""The fields of a pattern are the same in each."""


class _Axis(NamedTuple):
    """In bytes. The size of the one that varies is `size` times the site's value."""

    size: int
    stride: int
    varies: bool = False


class _Term(NamedTuple):
    """A field's content, as in a `Place`."""

    scale: int
    bias: int
    divisor: int = 1


class _Encoding(NamedTuple):
    fields: Mapping[str, _Term]
    most: int
    step: int

    def at(self, value: int) -> dict[str, int]:
        return {
            name: (value * scale + bias) // divisor & _FIELDS[name].max
            for name, (scale, bias, divisor) in self.fields.items()
        }


class Choice(NamedTuple):
    """A transfer, the pattern that it is all or a piece of, and the dimension that varies."""

    transfer: Transfer
    pattern: Pattern
    dim: int


def with_strides(transfer: Transfer, sizes: Pattern, dim: int) -> Pattern:
    """The pattern of these sizes that a transfer moves."""
    left, strides = _peeled(_in_bytes(transfer, transfer.repeat), (sizes.elem_bytes, 1)), []
    for size in reversed(sizes.sizes):
        strides.append(left[-1][1] if left and size > 1 else 0)
        left = None if left is None else _peeled(left, (size, strides[-1]))
    # Repeats of the whole pattern need not be among the sizes.
    if left is None or any(stride for _, stride in left):
        raise _mismatch(transfer, f"the sizes {list(sizes.sizes)}")
    found = [stride // sizes.elem_bytes for stride in reversed(strides)]
    if sizes.sizes[dim] == 1:
        raise EncodeError(f"a BD keeps no stride for dimension {dim}, of size 1; give strides")
    outer = [stride for size, stride in zip(sizes.sizes[:dim], found, strict=False) if size > 1]
    if outer[-1:] == [sizes.sizes[dim] * found[dim]]:
        raise EncodeError(
            f"the dimension outside dimension {dim} carries on where that one ends; "
            "give strides if it stays in place, or use a length if it stays contiguous"
        )
    return sizes._replace(strides=tuple(found), packed=False)


def size_site(stream: Stream, choices: Sequence[Choice], most: int | None) -> Site:
    """With `most`, one encoding holds every value; without, a second takes over where needed."""
    origins, words = _native.origins(stream), stream.words
    chained = {each.index + 1 for each in stream.transfers() if each.next_bd is not None}
    chosen = {choice.transfer.index for choice in choices}
    others = {word: at for at, row in enumerate(origins) if at not in chosen for word in row}
    plans = []
    for transfer, pattern, dim in choices:
        origin = origins[transfer.index]
        sources = {
            name: origin[_PUSH if name == _REPEAT else field.word]
            for name, field in _FIELDS.items()
        }
        now = {
            name: _FIELDS[name].of(int(words[at])) for name, at in sources.items() if at is not None
        }
        if transfer.iteration or not now.keys() >= {*_LAYOUT, *_ONCE_A_RUN}:
            raise EncodeError(
                f"no single op of the stream gives transfer {transfer.index} its sizes"
            )
        is_tied = transfer.index in chained or any(now[name] for name in _ONCE_A_RUN)
        repeats = transfer.repeat if is_tied or now["iteration_wrap"] else 1
        axes = _factored(transfer, pattern, dim, transfer.repeat // repeats)
        first, widest = _choose(
            axes, pattern.sizes[dim], tuple(now[name] for name in _LAYOUT), repeats, is_tied, most
        )
        if first is None or widest is None:
            reach = f"up to {most}" if most else "that varies"
            raise EncodeError(
                f"no BD holds transfer {transfer.index} with a dimension {dim} {reach}; "
                "build it as several transfers, and select them all"
            )
        plans.append((transfer.index, sources, now, first, widest))

    narrow = min(first.most for *_, first, _ in plans)
    limit = most or min(widest.most for *_, widest in plans)
    places: list[dict[tuple[int, int], Place]] = [{}, {}]
    for index, sources, now, first, widest in plans:
        pair = (first, widest if first.most < limit else first)
        for name in _LAYOUT:
            kept = all(each.fields[name] == _Term(0, now[name]) for each in pair)
            if kept and name != "length":
                continue
            field, at = _FIELDS[name], sources[name]
            assert at is not None
            if at in others:
                raise EncodeError(
                    f"transfer {others[at]} takes its sizes from the same word as transfer "
                    f"{index}; select both"
                )
            shift = (field.mask & -field.mask).bit_length() - 1
            for found, encoding in zip(places, pair, strict=True):
                place = Place(WORD_BYTES * at, field.mask, shift, *encoding.fields[name])
                if found.setdefault((at, field.mask), place) != place:
                    raise EncodeError(f"transfer {index} shares a word that would need two values")
    step = lcm(*(first.step for *_, first, _ in plans))
    if limit < step:
        raise EncodeError(f"the size is a multiple of {step}, so max cannot be {limit}")
    wide = Wide(narrow + 1, tuple(places[1].values())) if narrow < limit else None
    site = Site("size", step, limit - limit % step, step, tuple(places[0].values()), wide=wide)
    patterns = tuple((transfer.op, pattern, dim) for transfer, pattern, dim in choices)
    return replace(site, transfers=tuple(sorted(chosen)), patterns=patterns)


def _mismatch(transfer: Transfer, what: str) -> EncodeError:
    return EncodeError(
        f"transfer {transfer.index} does not have {what}; in 32-bit words it is {transfer}"
    )


def _in_bytes(transfer: Transfer, repeats: int) -> list[Dim]:
    moved = WORD_BYTES * transfer.repeat * prod(transfer.sizes)
    if transfer.iteration or not transfer.sizes or moved != transfer.moved_bytes:
        raise _mismatch(transfer, "a whole pattern of sizes and strides")
    pairs = zip(transfer.sizes, transfer.strides, strict=True)
    return merged([(repeats, 0), *((n, WORD_BYTES * step) for n, step in pairs), (WORD_BYTES, 1)])


def _peeled(dims: list[Dim], inner: Dim) -> list[Dim] | None:
    """What is left of merged `dims` outside `inner`, or None if they do not end with it."""
    size, stride = inner
    if size == 1:
        return dims
    if not dims or dims[-1][1] != stride or dims[-1][0] % size:
        return None
    count = dims[-1][0] // size
    return dims[:-1] + [(count, size * stride)] * (count > 1)


def _factored(transfer: Transfer, pattern: Pattern, dim: int, repeats: int) -> tuple[_Axis, ...]:
    """The transfer's addresses, with the caller's inner dimensions as they are written."""
    unit = pattern.elem_bytes
    written = [(size, stride * unit) for size, stride in pattern.dims]
    left: list[Dim] | None = _in_bytes(transfer, repeats)
    for inner in [(unit, 1), *reversed(written[dim:])]:
        left = None if left is None else _peeled(left, inner)
    if left is None:
        whole = f"all of dimension {dim} of sizes {list(pattern.sizes)}"
        raise _mismatch(transfer, f"{whole} and strides {list(pattern.strides)}")
    size, stride = written[dim]
    if pattern.packed:
        run = prod(count for count, step in left if step)
        outer = [_Axis(*each) for each in left if not each[1]]
        return (*outer, _Axis(run * stride, 1, varies=True))
    if size == 1 and stride == 0 and dim > 0:
        raise EncodeError(f"dimension {dim} has stride 0; give the stride that it grows by")
    if left == [each for each in merged(written[:dim]) if each[0] > 1]:
        left = written[:dim]
    axes = [*map(_Axis._make, ((*each, False) for each in left)), _Axis(1, stride, varies=True)]
    return (*axes, *(_Axis(*each) for each in written[dim + 1 :]), _Axis(unit, 1))


@lru_cache(maxsize=1 << 8)
def _choose(
    axes: tuple[_Axis, ...],
    size: int,
    now: tuple[int, ...],
    repeats: int,
    is_tied: bool,
    most: int | None,
) -> tuple[_Encoding | None, _Encoding | None]:
    """The encoding to start with, and the one that holds the most.

    `repeats` are runs of the whole pattern that the push asks for on top of `axes`.
    """
    stored = dict(zip(_LAYOUT, now, strict=True))
    found = (_encoded(slots, repeats) for slots in _arrangements(axes))
    encodings = [each for each in found if each and each.most >= each.step]
    if is_tied:
        length = stored["length"]
        encodings = [
            e for e in encodings if e.fields["length"].scale and e.at(size)["length"] == length
        ]
    usable = [each for each in encodings if each.most >= max(size, most or 0)]
    widest = max(usable, key=lambda each: (each.most, each.at(size) == stored), default=None)
    # One row, or a size past the builder's layout, says nothing of how the usual sizes are stored.
    if widest and not most and (size == 1 or encodings[0].most < size):
        return encodings[0], widest
    return min(usable, key=lambda each: each.at(size) != stored, default=None), widest


def _arrangements(axes: tuple[_Axis, ...]) -> Iterator[tuple[_Axis, ...]]:
    """Ways to fill the slots. The first is the builder's: as written, or linear if it can be."""
    fewest = _joined(axes)
    written = (*axes[:-2], *_joined(axes[-2:]))
    while len(written) > SLOTS and written[0].size == 1 and not written[0].varies:
        written = written[1:]
    unused = _Axis(1, 0)
    if len(written) <= SLOTS:
        runs, *run = (unused,) * (SLOTS - len(written)) + written
        linear = _joined(run)
        yield (runs, unused, unused, *linear) if len(linear) == 1 else (runs, *run)
    for axes in (fewest, *_split(fewest)):
        *outer, inner = axes
        if inner.size == WORD_BYTES and not inner.varies and outer:
            choices = [(outer[:-1], outer[-1:], inner), (outer, [], inner)]
        else:
            choices = [(outer, [], inner)]
        for rest, stepping, last in choices:
            for taken in combinations(range(SLOTS - 2, -1, -1), len(rest)):
                placed = dict(zip(sorted(taken), rest, strict=True))
                yield (
                    *(placed.get(slot, unused) for slot in range(SLOTS - 1)),
                    *(stepping or [last]),
                )


def _split(axes: tuple[_Axis, ...]) -> Iterator[tuple[_Axis, ...]]:
    """With an innermost row that is too long for its wrap as two dimensions."""
    *outer, (size, _, varies) = axes
    longest = _FIELDS["d0_wrap"].max * WORD_BYTES
    if size > longest and not varies:
        part = next(part for part in range(longest, 0, -WORD_BYTES) if size % part == 0)
        yield (*outer, _Axis(size // part, part), _Axis(part, 1))


def _joined(axes: Sequence[_Axis]) -> tuple[_Axis, ...]:
    """The fewest axes that give the same addresses for every value."""
    inner_first: list[_Axis] = []
    for axis in reversed(axes):
        inner = inner_first[-1] if inner_first else None
        if inner and not inner.varies and axis.stride == inner.size * inner.stride:
            inner_first[-1] = _Axis(axis.size * inner.size, inner.stride, axis.varies)
        elif axis.size > 1 or axis.varies or not inner:
            inner_first.append(axis)
    return tuple(reversed(inner_first))


def _encoded(slots: tuple[_Axis, ...], repeats: int) -> _Encoding | None:
    """None if a size or a stride that does not vary fits no field."""
    if len(slots) != SLOTS:
        return None
    runs, planes, rows, row = slots
    # The innermost slot counts bytes if it is contiguous, and otherwise words.
    row_bytes, row_step = (
        (row.size, WORD_BYTES) if row.stride == 1 else (row.size * WORD_BYTES, row.stride)
    )
    moving = [each for each in (runs, planes, rows) if each.size > 1 or each.varies]
    steps = [row_step, *(each.stride for each in moving)]
    if any(step % WORD_BYTES or step < 0 for step in steps) or row_step == 0:
        return None
    if any(each.stride == 0 for each in (planes, rows) if each.size > 1 or each.varies):
        return None
    if (row_bytes % WORD_BYTES and not row.varies) or (repeats > 1 and runs.varies and runs.stride):
        return None
    step = WORD_BYTES // gcd(WORD_BYTES, row_bytes)
    is_linear = row_step == WORD_BYTES and not any(
        each.size > 1 or each.varies for each in (planes, rows)
    )

    def in_words(axis: _Axis) -> Dim:
        """A size that varies is given as 2 or more, so that its stride is stored."""
        size = axis.size * (1 + axis.varies)
        return size, axis.stride // WORD_BYTES * (size > 1)

    dims = [
        in_words(planes),
        in_words(rows),
        (row_bytes * step // WORD_BYTES, row_step // WORD_BYTES),
    ]
    try:
        words = Descriptor(
            elem_bytes=WORD_BYTES,
            length=0,
            dims=() if is_linear else dims,
            iteration=(*in_words(runs), 0),
        ).encode(hw.SHIM, _FAMILY)
    except EncodeError:
        return None
    fields = {name: _Term(0, _FIELDS[name].of(words[_FIELDS[name].word])) for name in _LAYOUT[:-1]}

    # What each field counts: a multiple of the value or a constant, in bytes or in steps.
    counts: dict[str, tuple[int, bool, int]] = {
        "length": (planes.size * rows.size * row_bytes, not runs.varies, WORD_BYTES),
        _REPEAT: (runs.size * repeats, runs.varies, 1),
    }
    if runs.varies and runs.stride:
        counts["iteration_wrap"] = (runs.size, True, 1)
    if rows.varies:
        counts["d1_wrap"] = (rows.size, True, 1)
    if row.varies and not is_linear:
        counts["d0_wrap"] = (row_bytes, True, WORD_BYTES)
    limits = []
    for name, (count, varies, divisor) in counts.items():
        field, less_one = _FIELDS[name], name in (_REPEAT, "iteration_wrap")
        room = (field.max + less_one) * divisor
        if varies:
            # Under the field's mask, adding its largest value subtracts 1.
            common = gcd(count, divisor)
            fields[name] = _Term(count // common, field.max * less_one, divisor // common)
            limits.append(room // count)
        elif count > room:
            return None
        else:
            fields[name] = _Term(0, count // divisor - less_one)
    return _Encoding(fields, min(limits), step)
