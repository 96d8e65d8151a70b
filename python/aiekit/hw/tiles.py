"""Tiles, their addresses, and the layout of each kind's memory, locks, BDs and DMA channels."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from aiekit._native import device as _native

QUEUE_DEPTH = _native.QUEUE_DEPTH
CHANNEL_RESET = _native.CHANNEL_RESET
"""The mask of the reset bit in a channel's control register. Shim channels have none."""
CHANNEL_ENABLE = 1
"""What aie-rt writes to a channel's control register to enable it."""
MAX_LOCK_VALUE = _native.LOCK_MAX
DIRECTIONS = ("S2MM", "MM2S")
"""In the order of their numbers."""


class Field(NamedTuple):
    """A run of bits in one word of a BD or in a register."""

    word: int
    lsb: int
    bits: int

    @property
    def max(self) -> int:
        return (1 << self.bits) - 1

    def of(self, word: int) -> int:
        """The field's value in the word that holds it."""
        return word >> self.lsb & self.max


STATUS_FIELDS = {name: Field(*place) for name, *place in _native.STATUS_FIELDS}
"""Of a channel's status register."""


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

    def __repr__(self) -> str:
        return f"<TileKind {self.name}>"


SHIM, MEM, CORE = (
    TileKind(
        facts["name"],
        facts["memory_bytes"],
        tuple(facts["lock_offsets"]),
        tuple(facts["bd_offsets"]),
        facts["bd_words"],
        tuple(range(*ids) for ids in facts["channel_bds"]),
        tuple(map(tuple, facts["control_offsets"])),
        tuple(tuple(at + _native.QUEUE_OFFSET for at in side) for side in facts["control_offsets"]),
        tuple(map(tuple, facts["status_offsets"])),
        {name: Field(*place) for name, *place in facts["bd_fields"]},
        {name: Field(*place) for name, *place in facts["queue_fields"]},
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
        col, rest = divmod(address, 1 << _native.COL_SHIFT)
        row, offset = divmod(rest, 1 << _native.ROW_SHIFT)
        return cls(col, row), offset

    def address(self, offset: int) -> int:
        return self.col << _native.COL_SHIFT | self.row << _native.ROW_SHIFT | offset

    @property
    def kind(self) -> TileKind:
        return SHIM if self.row == 0 else MEM if self.row <= _native.MEM_TILE_ROWS else CORE

    def __str__(self) -> str:
        return f"{self.kind.name}({self.col},{self.row})"
