"""Every program of a few instructions, tried from the sources forwards."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import TypeAlias

from aiekit.hw.modes import REGISTER_BYTES, Target, modes_of, widest_broadcast_bits
from aiekit.reference.lanes import (
    UNKNOWN,
    first_labels,
    label_bytes,
    positions_read,
    source_registers,
    splat,
)
from aiekit.shuffle.gathers import Gather
from aiekit.shuffle.options import Ops, make_options

# There are too many masks to try, so a select leaves each byte open: a cell is a byte label, or
# the name of one mask bit with the cell for each of its values.
Cell: TypeAlias = "int | tuple[tuple[int, int], Cell, Cell]"
Register: TypeAlias = Sequence[Cell]


def shortest_cost(
    gather: Gather, limit: int = 2, *, target: Target = "aie2p", ops: Ops = None
) -> int | None:
    """The fewest instructions that carry out the gather, or None if that is more than `limit`.

    Each instruction more takes about a thousand times as long.
    """
    allowed = make_options(target, ops, "default").ops
    labels = first_labels(gather)
    vectors = [source for source, size in enumerate(gather.sources) if size != "scalar"]
    scalars = [labels[source] for source, size in enumerate(gather.sources) if size == "scalar"]
    splattable = {
        label for label in gather.lanes if label >= 0 and (gather.can_splat or label in scalars)
    }
    widths = [bits for bits in (8, 16, 32, 64, 128) if bits <= widest_broadcast_bits(target)]
    nodes: list[Mapping[str, object]] = [
        *({"op": "shuffle", "mode": name} for name in modes_of(target)),
        *({"op": "shift", "bytes": count} for count in range(REGISTER_BYTES)),
        *(
            {"op": "broadcast", "bits": bits, "index": i}
            for bits in widths
            for i in range(512 // bits)
        ),
    ]
    maps = [positions_read(node, target) for node in nodes if node["op"] in allowed]
    one_input = [read for read in maps if max(read) < REGISTER_BYTES]
    two_inputs = [read for read in maps if max(read) >= REGISTER_BYTES]
    wants = [
        [(at, byte) for at, byte in enumerate(want) if byte != UNKNOWN]
        for want in label_bytes(gather, gather.lanes)
        if max(want) != UNKNOWN
    ]

    def next_registers(registers: list[Register]) -> Iterator[Register]:
        if "splat" in allowed:
            yield from (splat(gather, label) for label in splattable)
        for lhs, rhs in product(registers, repeat=2):
            both = [*lhs, *rhs]
            for read in two_inputs + one_input * (lhs is rhs):
                yield [both[at] for at in read]
            if "select" in allowed and lhs is not rhs:
                yield [
                    a if a == b else ((len(registers), at), a, b)
                    for at, (a, b) in enumerate(zip(lhs, rhs, strict=True))
                ]

    def reaches(registers: list[Register], left: int) -> bool:
        if left == 0:
            return _satisfies(registers, wants, {})
        return any(reaches([*registers, new], left - 1) for new in next_registers(registers))

    sources: list[Register] = [
        chunk for source in vectors for chunk in source_registers(gather, source)
    ]
    return next((cost for cost in range(limit + 1) if reaches(sources, cost)), None)


MaskBits: TypeAlias = dict[tuple[int, int], int]


def _satisfies(
    registers: list[Register], wants: list[list[tuple[int, int]]], bits: MaskBits
) -> bool:
    """Whether some choice of the open mask bits leaves each want in some register."""
    if not wants:
        return True
    return any(
        _satisfies(registers, wants[1:], chosen)
        for register in registers
        for chosen in _match(register, wants[0], bits)
    )


def _match(register: Register, want: list[tuple[int, int]], bits: MaskBits) -> Iterator[MaskBits]:
    for done, (at, byte) in enumerate(want):
        if register[at] != byte:
            for chosen in _choose(register[at], byte, bits):
                yield from _match(register, want[done + 1 :], chosen)
            return
    yield bits


def _choose(cell: Cell, byte: int, bits: MaskBits) -> Iterator[MaskBits]:
    if isinstance(cell, int):
        if cell == byte:
            yield bits
        return
    name = cell[0]
    for value, side in enumerate(cell[1:]):
        if bits.get(name, value) == value:
            yield from _choose(side, byte, {**bits, name: value})
