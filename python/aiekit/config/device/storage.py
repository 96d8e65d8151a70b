"""Buffers and locks: where they are, and the writes of their initial values."""

import math
import re

from xdsl.dialects.builtin import MemRefType, VectorType
from xdsl.ir import Attribute

from aiekit import hw
from aiekit.config.device.design import Design
from aiekit.config.device.writes import Writes
from aiekit.hw.tiles import MAX_LOCK_VALUE
from aiekit.ir.declare.op import Op
from aiekit.ir.dialects.aie import aie
from aiekit.ir.values.attributes import OpaqueType
from aiekit.ir.values.dense import Dense, element_bytes

_BLOCK_FLOAT = re.compile(r'!aiex\.bfp<"v(8|16)bfp16ebs\1">')


def size_of_element(user: Op, element: Attribute) -> int:
    """The bytes that one element of a buffer takes."""
    if isinstance(element, VectorType):
        return math.prod(element.get_shape()) * size_of_element(user, element.element_type)
    if size := element_bytes(element):
        return size
    if isinstance(element, OpaqueType) and (block := _BLOCK_FLOAT.fullmatch(element.data)):
        return int(block[1]) + 1  # a byte for each mantissa, and the shared exponent
    raise user.error(f"uses elements of type {element}, whose size is not known")


def element_count(user: Op, buffer_type: Attribute) -> int:
    if not isinstance(buffer_type, MemRefType) or not buffer_type.has_static_shape():
        raise user.error(f"needs a buffer with a static shape, not {buffer_type}")
    return math.prod(buffer_type.get_shape())


def buffer_address(buffer: aie.Buffer) -> int:
    if buffer.address is None:
        raise buffer.error(
            "must have an address assigned; run upstream's --aie-assign-buffer-addresses first"
        )
    return buffer.address


def check_in_memory(op: Op, tile: hw.Tile, address: int, size_bytes: int) -> None:
    if address < 0 or address + size_bytes > tile.kind.memory_bytes:
        raise op.error(
            f"needs {size_bytes} bytes at {address:#x}, "
            f"but the memory of {tile} ends at {tile.kind.memory_bytes:#x}"
        )


def lock_id(lock: aie.Lock, tile: hw.Tile) -> int:
    if lock.lock_id is None:
        raise lock.error("must have an id assigned; run upstream's --aie-assign-lock-ids first")
    count = len(tile.kind.lock_offsets)
    if not 0 <= lock.lock_id < count:
        raise lock.error(f"has id {lock.lock_id}, but {tile} has locks 0 to {count - 1}")
    return lock.lock_id


def initialise_locks(design: Design, writes: Writes) -> None:
    for lock in design.declared(aie.Lock):
        if lock.init is None or lock.lock_id is None:
            continue
        tile = design.tile_of(lock)
        if not 0 <= lock.init <= MAX_LOCK_VALUE:
            raise lock.error(f"starts at {lock.init}, but a lock holds 0 to {MAX_LOCK_VALUE}")
        writes.word(tile.address(tile.kind.lock_offsets[lock_id(lock, tile)]), lock.init, lock)


def initialise_buffers(design: Design, writes: Writes) -> None:
    for buffer in design.declared(aie.Buffer):
        contents = buffer.initial_value
        if contents is None:
            continue
        if not isinstance(contents, Dense):
            raise buffer.error("needs a dense<...> of integers or floats as its initial value")
        tile = design.tile_of(buffer, hw.CORE, hw.MEM)
        address = buffer_address(buffer)
        # Checked before a splat is spelled out.
        size = math.prod(contents.type.get_shape())
        size *= size_of_element(buffer, contents.type.element_type)
        check_in_memory(buffer, tile, address, size)
        writes.memory(tile.address(address), contents.to_bytes(), buffer)
