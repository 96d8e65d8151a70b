"""Register names and offsets, as aie-rt spells them."""

from bisect import bisect_right
from functools import cache
from typing import NamedTuple

from aiekit._native import device as _native
from aiekit.hw.tiles import Tile, TileKind

lock_request = _native.lock_request
signed_lock_value = _native.signed_lock_value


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
