"""Hardware facts as Python sees them. Each stands in the Rust core, with its source."""

from aiekit.hw.devices import DEVICES, Device, device
from aiekit.hw.registers import Register, register_at, register_map
from aiekit.hw.tiles import CORE, MEM, SHIM, Field, Tile, TileKind

__all__ = [
    "CORE",
    "DEVICES",
    "MEM",
    "SHIM",
    "Device",
    "Field",
    "Register",
    "Tile",
    "TileKind",
    "device",
    "register_at",
    "register_map",
]
