"""Register names and offsets, as aie-rt spells them."""

from bisect import bisect_right
from functools import cache
from typing import NamedTuple

from aiekit._native import device as _native
from aiekit.hw.tiles import Tile, TileKind


class Register(NamedTuple):
    """A register, or a window such as a memory. Two modules of a tile may share a name."""

    name: str
    module: str
    offset: int
    size_bytes: int


@cache
def register_map(family: str, kind: TileKind) -> tuple[Register, ...]:
    """Every register of a tile kind on `"npu1"` or `"npu2"`, by offset."""
    return tuple(map(Register._make, _native.register_map(family, kind.name)))


def register_at(family: str, address: int) -> Register | None:
    """The register that holds the byte at a whole address."""
    tile, offset = Tile.split(address)
    registers = register_map(family, tile.kind)
    after = bisect_right(registers, offset, key=lambda register: register.offset)
    if after and offset - registers[after - 1].offset < registers[after - 1].size_bytes:
        return registers[after - 1]
    return None


def lock_request(offset: int) -> tuple[int, bool, int]:
    """What a read this far into `LOCK_REQUEST` asks: the lock, whether to acquire, a value."""
    lock, rest = divmod(offset, 0x400)
    acquire, rest = divmod(rest, 0x200)
    return lock, bool(acquire), signed_lock_value(rest // 4)


def signed_lock_value(stored: int) -> int:
    """Lock operations hold their values in 7 bits."""
    return stored - 128 if stored >= 64 else stored
