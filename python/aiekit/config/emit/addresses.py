"""The address that a write names: whole, from a tile, or from a buffer."""

from aiekit import hw
from aiekit.config.device import storage
from aiekit.config.device.writes import WORD_BYTES
from aiekit.ir.declare.op import Op
from aiekit.ir.declare.symbols import Symbols
from aiekit.ir.dialects.aie import aie, aiex


def tile_attributes(op: aiex.Placed) -> hw.Tile | None:
    return None if op.column is None or op.row is None else hw.Tile(op.column, op.row)


def buffer_named(user: Op, name: str, symbols: Symbols) -> tuple[aie.Buffer, hw.Tile]:
    buffer = symbols.nearest(user, name)
    if not isinstance(buffer, aie.Buffer) or not isinstance(buffer.tile.owner, aie.Tile):
        raise user.error(f"buffer '{name}' not found on a tile of the device")
    return buffer, hw.Tile(buffer.tile.owner.col, buffer.tile.owner.row)


def absolute_address(op: aiex.Placed, address: int, symbols: Symbols) -> int:
    """An address counts words from a `buffer`; `column` and `row` replace its tile."""
    place = tile_attributes(op)
    if op.buffer is not None:
        buffer, place = buffer_named(op, op.buffer, symbols)
        address = storage.buffer_address(buffer) + WORD_BYTES * address
        storage.check_in_memory(op, place, address, WORD_BYTES)
    if place is None:
        return address
    offset = hw.Tile.split(address)[1]
    if not place.has_address(offset):
        raise op.error(f"names column {place.col} and row {place.row}, which no address holds")
    return place.address(offset)
