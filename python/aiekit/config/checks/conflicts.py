"""What can be written to the registers, but would not do what the design says.

mlir-aie's verifiers refuse most of it, so it comes from files that were edited or made elsewhere.
"""

from collections.abc import Iterator, Sequence

from xdsl.dialects.builtin import MemRefType

from aiekit import hw
from aiekit.config.device import storage
from aiekit.config.device.descriptors import bd_of
from aiekit.config.device.design import Design
from aiekit.config.device.writes import AnyWrite, Write
from aiekit.ir.declare.op import Op
from aiekit.ir.dialects.aie import aie
from aiekit.ir.dialects.aie.aie_dma import AnyDmaBd, NextBd
from aiekit.ir.nesting import descendants

_SET_ONCE = (aie.Connect, aie.MasterSet, aie.PacketRules, aie.Lock)
"""Ops whose registers hold one setting for the whole run."""


def conflicts(design: Design, writes: Sequence[AnyWrite]) -> Iterator[tuple[Op, str]]:
    """The ops at fault, each with words that follow its name."""
    yield from _overwritten(design, writes)
    owners: dict[tuple[hw.Tile, int], AnyDmaBd] = {}
    for program in design.all(aie.TileProgram):
        for bd in descendants(program, AnyDmaBd):
            tile = design.tile_of(program)
            if bd.bd_id is not None and owners.setdefault((tile, bd.bd_id), bd) is not bd:
                yield bd, f"has bd_id {bd.bd_id}, as has an earlier BD of {tile}"
            if problem := _broken_chain(bd) or _broken_pattern(bd):
                yield bd, problem


def _overwritten(design: Design, writes: Sequence[AnyWrite]) -> Iterator[tuple[Op, str]]:
    values: dict[int, int] = {}
    for write in writes:
        if (
            isinstance(write, Write)
            and isinstance(write.origin, _SET_ONCE)
            and values.setdefault(write.address, write.value) != write.value
        ):
            tile, _ = hw.Tile.split(write.address)
            register = hw.register_at(design.target.family, write.address)
            assert register is not None
            yield write.origin, f"sets {register.name} of {tile}, which another op sets differently"


def _broken_chain(bd: AnyDmaBd) -> str | None:
    """The hardware follows `next_bd_id`, whatever the blocks say."""
    last = bd.parent.last_op if bd.parent else None
    following = bd_of(last.dest) if isinstance(last, NextBd) else None
    if following is None or bd.next_bd_id == following.bd_id:
        return None
    has = "no next_bd_id" if bd.next_bd_id is None else f"next_bd_id {bd.next_bd_id}"
    return (
        f"has {has}, but its 'aie.next_bd' leads to BD {following.bd_id}; "
        "upstream's --aie-assign-bd-ids sets it"
    )


def _broken_pattern(bd: AnyDmaBd) -> str | None:
    dims = bd.dims()
    if any(size > 1 and stride == 0 for size, stride in dims):
        return "has a stride of 0, which a BD cannot hold; it would step by one word"
    buffer = bd.buffer.type
    if not dims or not isinstance(buffer, MemRefType) or not buffer.has_static_shape():
        return None
    last = sum((size - 1) * stride for size, stride in dims)
    count = storage.element_count(bd, buffer)
    return f"reaches element {last} of a buffer of {count}" if last >= count else None
