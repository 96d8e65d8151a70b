"""Facts about devices, tiles and registers. `aiekit.hw` wraps them."""

from typing import TypedDict, type_check_only

COL_SHIFT: int
ROW_SHIFT: int
MEM_TILE_ROWS: int
LOCK_MAX: int
QUEUE_DEPTH: int
QUEUE_OFFSET: int
CHANNEL_RESET: int
STATUS_FIELDS: list[tuple[str, int, int, int]]

@type_check_only
class DeviceFacts(TypedDict):
    name: str
    family: str
    generation: int
    cols: int
    rows: int
    memtile_rows: int
    burst_bytes: list[int]

@type_check_only
class TileFacts(TypedDict):
    name: str
    memory_bytes: int
    lock_offsets: list[int]
    bd_offsets: list[int]
    bd_words: int
    channel_bds: list[tuple[int, int]]
    control_offsets: list[list[int]]
    status_offsets: list[list[int]]
    bd_fields: list[tuple[str, int, int, int]]
    queue_fields: list[tuple[str, int, int, int]]

def devices() -> list[DeviceFacts]:
    """Every array and partition."""

def tile_kinds() -> list[TileFacts]:
    """Shim, mem and core. A field is its name, word, lowest bit and width."""

def register_map(family: str, kind: str) -> list[tuple[str, str, int, int]]:
    """Name, module, offset and size in bytes of each register, by offset."""
