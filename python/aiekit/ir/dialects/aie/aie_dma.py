"""The aie dialect: DMA programs and buffer descriptors."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod

from xdsl.dialects.builtin import MemRefType, i1, i32, i64
from xdsl.ir import SSAValue

from aiekit.ir.declare import kinds
from aiekit.ir.declare.fields import (
    SEGMENT_SIZES,
    implied_prop,
    operand,
    operands,
    optional_operand,
    optional_prop,
    prop,
    regions,
    result,
    successor,
)
from aiekit.ir.declare.op import Op, define
from aiekit.ir.declare.symbols import Symbols
from aiekit.ir.declare.type_rules import MEMREF
from aiekit.ir.dialects.aie.aie import Device, TileProgram, WithArguments
from aiekit.ir.dialects.aie.aie_attributes import (
    DIMENSIONS,
    DMA_DIRECTION,
    PACKET,
    PADDINGS,
    BdDimension,
    BdDimensions,
    BdIteration,
)
from aiekit.ir.dialects.mlir.arith import constant_value, filled
from aiekit.ir.values.attributes import INDEX, i32_array


class Mem(TileProgram):
    name = "aie.mem"


class MemTileDma(TileProgram):
    name = "aie.memtile_dma"


class ShimDma(TileProgram):
    name = "aie.shim_dma"


class Channel(Op):
    """An op that starts a DMA channel."""

    channel_dir = prop(DMA_DIRECTION)
    channel_index = prop(kinds.I32)
    repeat_count = prop(kinds.I32, 0)
    pad_value = implied_prop(kinds.I32, 0)
    result = result(i1)


class DmaStart(Channel):
    name = "aie.dma_start"
    syntax = (
        "($channel_dir, $channel_index, $dest, $chain`, repeat_count = $repeat_count`) attr-dict"
    )
    is_terminator = True
    parents = (Mem.name, MemTileDma.name, "func.func", ShimDma.name)
    dest = successor()
    chain = successor()


class Dma(Channel):
    name = "aie.dma"
    syntax = "($channel_dir, $channel_index) attr-dict [$bds]"
    needs_terminator = False
    parents = (Mem.name, MemTileDma.name, ShimDma.name)
    loop = prop(kinds.BOOL, True)
    sym_name = optional_prop(kinds.STRING)
    bds = regions()

    def check(self, symbols: Symbols) -> None:
        if any(len(bd.blocks) != 1 for bd in self.bds):
            raise self.error("needs one block in each region")

    def result_names(self) -> Sequence[str]:
        return [self.sym_name or ""]


class NextBd(Op):
    name = "aie.next_bd"
    syntax = "$dest attr-dict"
    is_terminator = True
    dest = successor()


class DmaBdPacket(Op):
    name = "aie.dma_bd_packet"
    syntax = "($packet_type, $packet_id) attr-dict"
    packet_type = prop(kinds.I32)
    packet_id = prop(kinds.I32)


class AnyDmaBd(Op):
    """A buffer descriptor in either spelling. Its numbers count elements."""

    buffer = operand(MEMREF)
    pad_dimensions = optional_prop(PADDINGS)
    bd_id = optional_prop(kinds.I32)
    next_bd_id = optional_prop(kinds.I32)
    packet = optional_prop(PACKET)
    burst_length = implied_prop(kinds.I32, 0)
    iteration = optional_prop(kinds.Body(BdIteration))
    offset_parameter = optional_prop(kinds.SYMBOL)
    offset_state_table_idx = optional_prop(kinds.UI8)

    def offset_elems(self) -> int:
        raise NotImplementedError

    def len_elems(self) -> int | None:
        """None stands for the whole buffer."""
        raise NotImplementedError

    def dims(self) -> list[tuple[int, int]]:
        """(size, stride) pairs, outermost first."""
        raise NotImplementedError

    def set_layout(self, offset: int, length: int | None, dims: Sequence[tuple[int, int]]) -> None:
        """Replace what the three methods above give."""
        raise NotImplementedError

    def is_constant(self) -> bool:
        return all(constant_value(value) is not None for value in self.operands[1:])

    def length(self) -> int:
        """`len_elems`, or else the elements of the buffer."""
        length, type = self.len_elems(), self.buffer.type
        if length is not None:
            return length
        if not isinstance(type, MemRefType) or not type.has_static_shape():
            raise self.error("needs a length, as its buffer has no static shape")
        return prod(type.get_shape())


class DmaBd(AnyDmaBd):
    name = "aie.dma_bd"
    syntax = (
        "($buffer : type($buffer)` offset = either($offset, $static_offset)`"
        "` len = either($len, $static_len)`` sizes = mixed($sizes, $static_sizes)`"
        "` strides = mixed($strides, $static_strides)`` pad $pad_dimensions`) attr-dict"
    )
    offset = optional_operand(i32)
    len = optional_operand(i32)
    sizes = operands(i64)
    strides = operands(i64)
    static_offset = optional_prop(kinds.I32)
    static_len = optional_prop(kinds.I32)
    static_sizes = optional_prop(kinds.I64_ARRAY)
    static_strides = optional_prop(kinds.I64_ARRAY)

    def _known(self, value: SSAValue, what: str) -> int:
        number = constant_value(value)
        if number is None:
            raise self.error(f"needs a constant {what}")
        return number

    def _filled(self, numbers: Sequence[int] | None, values: Sequence[SSAValue]) -> list[int]:
        known = filled(numbers or (), values)
        if known is None:
            raise self.error("needs a constant size or stride")
        return known

    def offset_elems(self) -> int:
        return self._known(self.offset, "offset") if self.offset else self.static_offset or 0

    def len_elems(self) -> int | None:
        return self._known(self.len, "length") if self.len else self.static_len

    def dims(self) -> list[tuple[int, int]]:
        sizes = self._filled(self.static_sizes, self.sizes)
        return list(zip(sizes, self._filled(self.static_strides, self.strides), strict=True))

    def set_layout(self, offset: int, length: int | None, dims: Sequence[tuple[int, int]]) -> None:
        if offset or self.offset or self.static_offset is not None:
            self.static_offset = offset
        self.static_len = length
        self.static_sizes = [size for size, _ in dims] or None
        self.static_strides = [stride for _, stride in dims] or None
        self.operands = [self.buffer]
        self.properties[SEGMENT_SIZES] = i32_array((1, 0, 0, 0, 0))

    def check(self, symbols: Symbols) -> None:
        if len(self.static_sizes or ()) != len(self.static_strides or ()):
            raise self.error("needs as many strides as sizes")


class OldDmaBd(AnyDmaBd):
    name = DmaBd.name
    syntax = (
        "($buffer : type($buffer)`, $offset``, $len``, $dimensions``, $pad_dimensions`"
        "`, pad_value = $pad_value`) attr-dict"
    )
    offset = implied_prop(kinds.I32, 0)
    len = optional_prop(kinds.I32)
    dimensions = optional_prop(DIMENSIONS)
    pad_value = implied_prop(kinds.I32, 0)

    def offset_elems(self) -> int:
        return self.offset

    def len_elems(self) -> int | None:
        return self.len

    def dims(self) -> list[tuple[int, int]]:
        return [item.data for item in self.dimensions.data] if self.dimensions else []

    def set_layout(self, offset: int, length: int | None, dims: Sequence[tuple[int, int]]) -> None:
        self.offset, self.len = offset, length
        self.dimensions = BdDimensions(tuple(map(BdDimension, dims))) if dims else None

    def fits_syntax(self) -> bool:
        # Told apart by position alone, and from today's spelling by the first of them.
        keys = self.properties.keys()
        return (
            super().fits_syntax()
            and ("offset" in keys or ("len" not in keys and "dimensions" in keys))
            and ("dimensions" in keys or "pad_dimensions" not in keys)
        )


class ShimDmaAllocation(Op):
    name = "aie.shim_dma_allocation"
    syntax = "$sym_name($tile, $channel_dir, $channel_index`, $packet`) attr-dict"
    parents = (Device.name,)
    sym_name = prop(kinds.SYMBOL_NAME)
    tile = operand(INDEX)
    channel_dir = prop(DMA_DIRECTION)
    channel_index = prop(kinds.I64)
    plio = prop(kinds.BOOL, False)
    packet = optional_prop(PACKET)


# Until late 2025 it named a column, and referred to a symbol instead of defining one.
define(
    ShimDmaAllocation.name,
    "$sym_name($channel_dir, $channel_index, $col`, $packet`) attr-dict",
    sym_name=prop(kinds.SYMBOL),
    channel_dir=prop(DMA_DIRECTION),
    channel_index=prop(kinds.I64),
    col=prop(kinds.I64),
    plio=prop(kinds.BOOL, False),
    packet=optional_prop(PACKET),
)


class BdChain(WithArguments):
    name = "aie.bd_chain"
    syntax = "$sym_name(@arguments) @body"
    sym_name = prop(kinds.SYMBOL_NAME)

    def fits_syntax(self) -> bool:
        return not self.attributes and super().fits_syntax()
