"""Stream switches and the shim's stream mux, the same on npu1 and npu2."""

from typing import NamedTuple

from aiekit._native import device as _native
from aiekit.hw.devices import Device
from aiekit.hw.tiles import KINDS, SHIM, Tile, TileKind


class Port(NamedTuple):
    """A port, in mlir-aie's words."""

    bundle: str
    channel: int

    def __str__(self) -> str:
        return f"{self.bundle} : {self.channel}"


class Switch(NamedTuple):
    """The offsets of a tile kind's switch registers. Ports are in the order of their numbers."""

    masters: dict[Port, int]
    slaves: dict[Port, int]
    slots: dict[Port, list[int]]


SWITCHES = {
    kind: Switch(
        {Port(*port): offset for port, offset in facts["masters"]},
        {Port(*port): offset for port, offset, _ in facts["slaves"]},
        {Port(*port): slots for port, _, slots in facts["slaves"]},
    )
    for kind, facts in zip(KINDS, _native.tile_kinds(), strict=True)
}
CONTROL_PORT = Port("TileControl", 0)

SLOTS = _native.SLOTS
"""Packet rules for each slave port."""
ARBITERS = _native.ARBITERS
MSELS = _native.MSELS
MASTER_FIELDS = _native.MASTER_FIELDS
SLAVE_FIELDS = _native.SLAVE_FIELDS
SLOT_FIELDS = _native.SLOT_FIELDS

DEMUX_SELECTORS, MUX_SELECTORS = _native.SHIM_SELECTORS
"""A register and a field, by the North channel that can feed, or be fed by, the shim's DMA."""
SELECT_DMA = _native.SELECT_DMA
SIDES = _native.SIDES
"""The column and row distance to the tile that each side faces."""


def leaves_array(device: Device, tile: Tile, port: Port) -> bool:
    """Whether a port faces the edge of the partition. A shim's South ports lead to its mux."""
    cols, rows = SIDES.get(port.bundle, (0, 0))
    to_mux = tile.kind is SHIM and port.bundle == "South"
    return not to_mux and Tile(tile.col + cols, tile.row + rows) not in device


def can_connect(kind: TileKind, slave: Port, master: Port) -> bool:
    """Whether a switch can make a circuit between two of its ports."""
    return _native.can_connect(kind.name, slave, master)
