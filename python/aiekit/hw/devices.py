"""The npu1 and npu2 arrays and their partitions."""

from dataclasses import dataclass

from aiekit._native import device as _native
from aiekit.errors import Error
from aiekit.hw.tiles import Tile
from aiekit.quoting import excerpt


@dataclass(frozen=True)
class Device:
    """A whole array (`npu2`) or its first columns (`npu2_3col`)."""

    name: str
    family: str
    generation: int
    """As in a TXN header."""
    cols: int
    rows: int
    memtile_rows: int
    burst_bytes: tuple[int, ...]
    """Bytes in a shim DMA burst, by the code in the BD."""

    def __contains__(self, tile: Tile) -> bool:
        return 0 <= tile.col < self.cols and 0 <= tile.row < self.rows


DEVICES = {
    facts["name"]: Device(
        facts["name"],
        facts["family"],
        facts["generation"],
        facts["cols"],
        facts["rows"],
        facts["memtile_rows"],
        tuple(facts["burst_bytes"]),
    )
    for facts in _native.devices()
}


def device(name: str) -> Device:
    """The device that mlir-aie calls `name`."""
    if not isinstance(name, str) or name not in DEVICES:
        raise Error(f"{excerpt(name)} is no device; the devices are {', '.join(DEVICES)}")
    return DEVICES[name]
