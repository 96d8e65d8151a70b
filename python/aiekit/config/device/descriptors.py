"""The words of a buffer descriptor (BD), from the block that holds its `aie.dma_bd`."""

from collections.abc import Iterator
from contextlib import contextmanager

from xdsl.dialects.builtin import IntegerAttr
from xdsl.ir import Block

from aiekit import hw
from aiekit.config.device import storage
from aiekit.config.device.design import Design, defined_by
from aiekit.ir.declare.op import Op
from aiekit.ir.declare.type_rules import element
from aiekit.ir.dialects.aie import aie
from aiekit.ir.dialects.aie.aie_dma import AnyDmaBd, DmaBdPacket
from aiekit.txn import EncodeError
from aiekit.txn.build.descriptor import Descriptor, encode_fields

_LATER_FIELDS = ("axcache", "out_of_order_id")
"""Attributes that go into the field of the same name as they are."""


def bd_of(block: Block) -> AnyDmaBd | None:
    found = [op for op in block.ops if isinstance(op, AnyDmaBd)]
    if len(found) > 1:
        raise found[1].error("is the second BD in its block, which can hold one")
    return found[0] if found else None


def bd_id(bd: AnyDmaBd, tile: hw.Tile) -> int:
    if bd.bd_id is None:
        raise bd.error("must have a bd_id assigned; run upstream's --aie-assign-bd-ids first")
    return _checked_id(bd, "bd_id", bd.bd_id, tile)


def _checked_id(bd: AnyDmaBd, what: str, number: int, tile: hw.Tile) -> int:
    count = len(tile.kind.bd_offsets)
    if not 0 <= number < count:
        raise bd.error(f"has {what} {number}, but {tile} has BDs 0 to {count - 1}")
    return number


def descriptor_words(design: Design, tile: hw.Tile, block: Block, bd: AnyDmaBd) -> list[int]:
    elem_bytes = storage.size_of_element(bd, element(bd.buffer.type))
    length = bd.len_elems()
    fields = _lock_fields(design, tile, block)
    for name in _LATER_FIELDS:
        if isinstance(value := bd.get_attr_or_prop(name), IntegerAttr):
            fields[name] = value.value.data
    paddings = bd.pad_dimensions.data if bd.pad_dimensions else ()
    iteration, following = bd.iteration.data if bd.iteration else None, bd.next_bd_id
    descriptor = Descriptor(
        elem_bytes=elem_bytes,
        length=storage.element_count(bd, bd.buffer.type) if length is None else length,
        address_bytes=_address(design, tile, bd, bd.offset_elems() * elem_bytes),
        dims=bd.dims(),
        padding=[(padding.data[0], padding.data[1]) for padding in paddings],
        iteration=(iteration[0], iteration[1], iteration[2]) if iteration else None,
        packet=_packet(block, bd),
        next_bd=None if following is None else _checked_id(bd, "next_bd_id", following, tile),
        burst_bytes=bd.burst_length or 0,
        long_wraps=True,
        fields=fields,
    )
    with fitting(bd, tile):
        return descriptor.encode(tile.kind, design.target.family)


@contextmanager
def fitting(op: Op, tile: hw.Tile) -> Iterator[None]:
    """Turns what the BD encoder refuses into an error at `op`."""
    try:
        yield
    except EncodeError as error:
        raise op.error(f"does not fit a BD of {tile}: {error}") from error


def _window(user: Op, what: str, tile: hw.Tile, owner: hw.Tile) -> int:
    if (window := tile.window(owner)) is None:
        raise user.error(f"uses a {what} of {owner}, which the DMA of {tile} cannot reach")
    return window


def _address(design: Design, tile: hw.Tile, bd: AnyDmaBd, offset_bytes: int) -> int:
    if tile.kind is hw.SHIM:
        return (defined_by(bd, bd.buffer, aie.ExternalBuffer).address or 0) + offset_bytes
    buffer = defined_by(bd, bd.buffer, aie.Buffer)
    start = _window(bd, "buffer", tile, design.tile_of(buffer)) * tile.kind.memory_bytes
    start += storage.buffer_address(buffer) + offset_bytes
    end = tile.kind.windows * tile.kind.memory_bytes
    if not 0 <= start < end:
        raise bd.error(f"starts at {start:#x}, but {tile} sees memory up to {end:#x}")
    return start


def _packet(block: Block, bd: AnyDmaBd) -> tuple[int, int] | None:
    if bd.packet:
        return bd.packet.data[0], bd.packet.data[1]
    headers = (op for op in block.ops if isinstance(op, DmaBdPacket))
    return next(((op.packet_type, op.packet_id) for op in headers), None)


def _lock_fields(design: Design, tile: hw.Tile, block: Block) -> dict[str, int]:
    fields: dict[str, int] = {}
    for use in (op for op in block.ops if isinstance(op, aie.AnyUseLock)):
        role = "release" if use.action == "Release" else "acquire"
        if f"{role}_value" in fields:
            raise use.error(f"is the second {role} in its block, but a BD has one")
        lock = defined_by(use, use.lock, aie.Lock)
        owner = design.tile_of(lock)
        number = _window(use, "lock", tile, owner) * len(owner.kind.lock_offsets)
        number += storage.lock_id(lock, owner)
        fields |= {f"{role}_id": number, f"{role}_value": _lock_value(use)}
        # A BD with one of the two names the same lock for both; a value of 0 does nothing.
        fields.setdefault("acquire_id", number)
        fields.setdefault("release_id", number)
        if role == "acquire":
            fields["acquire"] = int(use.acq_en)
        with fitting(use, tile):
            encode_fields(tile.kind, fields)
    return fields


def _lock_value(use: aie.AnyUseLock) -> int:
    """The hardware reads a negative acquire as "at least"."""
    value = use.constant("value")
    if value is None:
        if getattr(use, "value", None) is not None:
            raise use.error("needs a constant value in a BD")
        value = 1
    value -= value >> 31 << 32
    return -value if use.action == "AcquireGreaterEqual" else value
