"""Stream switches and the shim's stream mux, the same on npu1 and npu2.

Fields are from mlir-aie's `aie_registers_aie2.json`, the port counts from its
`AIETargetModel`, and the circuits that a switch can make from aie-rt's `xaie_ss_aieml.c`.
"""

from typing import NamedTuple

from aiekit.hw.devices import Device
from aiekit.hw.register_names import common_register
from aiekit.hw.tiles import CORE, MEM, SHIM, Field, Tile, TileKind


class Port(NamedTuple):
    """A port, in mlir-aie's words."""

    bundle: str
    channel: int

    def __str__(self) -> str:
        return f"{self.bundle} : {self.channel}"


class Switch(NamedTuple):
    """A tile kind's switch. Each port maps to its index."""

    base: int
    masters: dict[Port, int]
    slaves: dict[Port, int]

    def master_offset(self, index: int) -> int:
        return self.base + 4 * index

    def slave_offset(self, index: int) -> int:
        return self.base + 0x100 + 4 * index

    def slot_offset(self, slave_index: int, slot: int) -> int:
        return self.base + 0x200 + 4 * (SLOTS * slave_index + slot)


def _ports(**counts: int) -> dict[Port, int]:
    ports = [Port(bundle, channel) for bundle, n in counts.items() for channel in range(n)]
    return {port: index for index, port in enumerate(ports)}


SWITCHES = {
    CORE: Switch(
        common_register(CORE, "STREAM_SWITCH_MASTER_CONFIG_AIE_CORE0").offset,
        _ports(Core=1, DMA=2, TileControl=1, FIFO=1, South=4, West=4, North=6, East=4),
        _ports(Core=1, DMA=2, TileControl=1, FIFO=1, South=6, West=4, North=4, East=4, Trace=2),
    ),
    MEM: Switch(
        common_register(MEM, "STREAM_SWITCH_MASTER_CONFIG_DMA0").offset,
        _ports(DMA=6, TileControl=1, South=4, North=6),
        _ports(DMA=6, TileControl=1, South=6, North=4, Trace=1),
    ),
    SHIM: Switch(
        common_register(SHIM, "STREAM_SWITCH_MASTER_CONFIG_TILE_CTRL").offset,
        _ports(TileControl=1, FIFO=1, South=6, West=4, North=6, East=4),
        _ports(TileControl=1, FIFO=1, South=8, West=4, North=4, East=4, Trace=1),
    ),
}
CONTROL_PORT = Port("TileControl", 0)

SLOTS = 4
"""Packet rules for each slave port."""
ARBITERS = 6
MSELS = 4

SLAVE_FIELDS = {"enable": Field(0, 31, 1), "packet": Field(0, 30, 1)}
MASTER_FIELDS = {
    **SLAVE_FIELDS,
    "slave": Field(0, 0, 7),
    "drop_header": Field(0, 7, 1),
    "msels": Field(0, 3, 4),
    "arbiter": Field(0, 0, 3),
}
SLOT_FIELDS = {
    "value": Field(0, 24, 5),
    "mask": Field(0, 16, 5),
    "enable": Field(0, 8, 1),
    "msel": Field(0, 4, 2),
    "arbiter": Field(0, 0, 3),
}

MUX_OFFSET = common_register(SHIM, "MUX_CONFIG").offset
MUX_FIELDS = {3: Field(0, 10, 2), 7: Field(0, 14, 2)}
"""By the North channel that the shim's DMA can feed."""
DEMUX_OFFSET = common_register(SHIM, "DEMUX_CONFIG").offset
DEMUX_FIELDS = {2: Field(0, 4, 2), 3: Field(0, 6, 2)}
"""By the North channel that can feed the shim's DMA."""
SELECT_DMA = 1

_NEIGHBOURS = {"West": (-1, 0), "East": (1, 0), "North": (0, 1)}
_TRACE_TARGETS = {
    CORE: {Port("DMA", 0)},
    MEM: {Port("DMA", 5)},
    SHIM: {Port("West", 0), Port("East", 0)},
}


def leaves_array(device: Device, tile: Tile, port: Port) -> bool:
    """Whether a port faces the edge of the partition. A shim's South ports lead to its mux."""
    cols, rows = _NEIGHBOURS.get(port.bundle, (0, 0))
    return Tile(tile.col + cols, tile.row + rows) not in device


def can_connect(kind: TileKind, slave: Port, master: Port) -> bool:
    """Whether a switch can make a circuit between two of its ports."""
    if slave.bundle == "Trace":
        return master.bundle in ("FIFO", "South") or master in _TRACE_TARGETS[kind]
    if slave.bundle == "TileControl" and master.bundle == "DMA":
        return kind is MEM and master.channel == 5
    if slave.bundle == master.bundle:
        if slave.bundle in ("Core", "TileControl"):
            return False
        return slave.channel == master.channel or (kind is SHIM and slave.bundle == "South")
    passes_through = kind is MEM and {slave.bundle, master.bundle} == {"North", "South"}
    return slave.channel == master.channel or not passes_through
