"""Tiles, their addresses, and the layout of each kind's memory, locks, BDs and DMA channels."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from aiekit._native import device as _native
from aiekit._native.device import Field as Field
from aiekit.errors import Error

QUEUE_DEPTH = _native.QUEUE_DEPTH
CHANNEL_FIELDS = _native.CHANNEL_FIELDS
"""Of a channel's control register."""
CHANNEL_RESET = CHANNEL_FIELDS["reset"].mask
"""Shim channels have no such bit."""
CHANNEL_ENABLE = _native.CHANNEL_ENABLE
"""What aie-rt writes to a channel's control register to enable it."""
STATUS_FIELDS = _native.STATUS_FIELDS
"""Of a channel's status register."""
MAX_LOCK_VALUE = _native.LOCK_MAX
DIRECTIONS = tuple(_native.DIRECTIONS)
"""In the order of their numbers."""

controller_mask = _native.controller_mask


@dataclass(frozen=True, eq=False)
class TileKind:
    """Offsets are within the tile, and are indexed by id, or by direction and then channel."""

    name: str
    memory_bytes: int
    lock_offsets: tuple[int, ...]
    bd_offsets: tuple[int, ...]
    bd_words: int
    channel_bds: tuple[range, ...]
    """The BD ids that each channel of a direction can run."""
    control_offsets: tuple[tuple[int, ...], ...]
    queue_offsets: tuple[tuple[int, ...], ...]
    status_offsets: tuple[tuple[int, ...], ...]
    bd_fields: Mapping[str, Field]
    queue_fields: Mapping[str, Field]
    windows: int
    """How many tiles, its own among them, have memory and locks that its DMA sees."""

    def __repr__(self) -> str:
        return f"<TileKind {self.name}>"


SHIM, MEM, CORE = KINDS = tuple(
    TileKind(
        facts["name"],
        facts["memory_bytes"],
        tuple(facts["lock_offsets"]),
        tuple(facts["bd_offsets"]),
        facts["bd_words"],
        tuple(range(*ids) for ids in facts["channel_bds"]),
        tuple(map(tuple, facts["control_offsets"])),
        tuple(map(tuple, facts["queue_offsets"])),
        tuple(map(tuple, facts["status_offsets"])),
        facts["bd_fields"],
        facts["queue_fields"],
        facts["windows"],
    )
    for facts in _native.tile_kinds()
)


class Tile(NamedTuple):
    """Columns count from 0 within the partition."""

    col: int
    row: int

    @classmethod
    def split(cls, address: int) -> tuple["Tile", int]:
        """The tile that an address names, and the offset within it."""
        col, row, offset = _native.split_address(address)
        return cls(col, row), offset

    def has_address(self, offset: int) -> bool:
        """Whether an address can hold this tile and `offset`."""
        return _native.join_address(self, offset) is not None

    def address(self, offset: int) -> int:
        if (address := _native.join_address(self, offset)) is None:
            raise Error(f"column {self.col}, row {self.row}, offset {offset:#x} is no address")
        return address

    @property
    def kind(self) -> TileKind:
        return KINDS[_native.kind_of_row(self.row)]

    def window(self, owner: "Tile") -> int | None:
        """Which of the tiles that this one's DMA sees `owner` is, counted from the west."""
        return _native.window(self, owner)

    def __str__(self) -> str:
        return f"{self.kind.name}({self.col},{self.row})"
