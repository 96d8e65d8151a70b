"""The words of a buffer descriptor (BD) on any kind of tile, from the one encoder in Rust."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from aiekit._native import configuration as _native
from aiekit.hw import TileKind


@dataclass(frozen=True, kw_only=True)
class Descriptor:
    """What a BD does. Lengths, sizes, strides and paddings count elements."""

    elem_bytes: int
    length: int
    address_bytes: int = 0
    """As the tile's DMA sees it; on a shim, in the host's memory."""
    dims: Sequence[tuple[int, int]] = ()
    """Size and stride, outermost first. A size of 0 never wraps."""
    padding: Sequence[tuple[int, int]] = ()
    """Zeros before and after each dimension, or nothing."""
    iteration: tuple[int, int, int] | None = None
    """Size, stride and the current count. It applies with a size over 1 and a stride."""
    packet: tuple[int, int] | None = None
    """Type and id."""
    acquire: tuple[int, int] | None = None
    """A lock, as the tile's DMA numbers them, and a value. A negative one means "at least"."""
    release: tuple[int, int] | None = None
    next_bd: int | None = None
    burst_bytes: int = 0
    """0 chooses the family's largest, on shims."""
    long_wraps: bool = False
    """Lets a size be one more than its field holds, where that dimension need not wrap."""
    fields: Mapping[str, int] = field(default_factory=dict)
    """As for `encode_fields`. They are set last."""

    def encode(self, kind: TileKind, family: str) -> list[int]:
        """What is not whole words, or too wide for its field, is an `EncodeError`."""
        return _native.encode_bd(kind.name, (self, family), dict(self.fields))


def encode_fields(kind: TileKind, fields: Mapping[str, int]) -> list[int]:
    """The words that store these values, by the names of `kind.bd_fields`.

    Lock values are signed. A field that only other kinds of tile have may be given as 0.
    """
    return _native.encode_bd(kind.name, None, dict(fields))
