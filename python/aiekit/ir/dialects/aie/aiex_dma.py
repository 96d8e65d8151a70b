"""The `aiex.npu` ops that stand for writes to a DMA or a buffer, and the guards of their fields."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from xdsl.dialects.builtin import i32, i64

from aiekit.ir.declare import kinds
from aiekit.ir.declare.fields import (
    SEGMENT_SIZES,
    flag,
    implied_prop,
    operand,
    operands,
    optional_prop,
    prop,
)
from aiekit.ir.declare.op import Op, define
from aiekit.ir.declare.symbols import Symbols
from aiekit.ir.declare.type_rules import INTEGER, MEMREF
from aiekit.ir.dialects.aie.aie import Spelled
from aiekit.ir.dialects.aie.aie_attributes import DMA_DIRECTION, PACKET
from aiekit.ir.dialects.mlir.arith import constant_value, filled
from aiekit.ir.values.attributes import i32_array

PADDING_KEYS = [f"d{axis}_zero_{side}" for axis in range(3) for side in ("before", "after")]
_BD_KEYS = (
    "column row bd_id buffer_length buffer_offset enable_packet out_of_order_id packet_id"
    " packet_type d0_size d0_stride d1_size d1_stride d2_size d2_stride iteration_current"
    " iteration_size iteration_stride next_bd use_next_bd valid_bd lock_rel_val lock_rel_id"
    " lock_acq_enable lock_acq_val lock_acq_id burst_length"
)
BD_KEYS = [*_BD_KEYS.split(), *PADDING_KEYS]


class _Lowered(Spelled):
    lowered_by = "aie-dma-to-npu"


class AnyRtpWrite(_Lowered):
    """Writes `value` to word `index` of a buffer."""

    buffer = prop(kinds.SYMBOL)
    index = prop(kinds.UI32)


class RtpWrite(AnyRtpWrite):
    name = "aiex.npu.rtp_write"
    syntax = "($buffer, $index, $value) attr-dict : type($value)"
    value = operand(i32)


define(RtpWrite.name, "($buffer, $index, $value) attr-dict", AnyRtpWrite, value=prop(kinds.I32))


class AnyPushQueue(_Lowered):
    """`constant` gives its `bd_id` and `repeat_count`."""

    column = prop(kinds.I32)
    row = prop(kinds.I32)
    direction = prop(DMA_DIRECTION)
    channel = prop(kinds.I32)
    issue_token = prop(kinds.BOOL)


class PushQueue(AnyPushQueue):
    name = "aiex.npu.push_queue"
    syntax = (
        "($column, $row, $direction : $channel) bd_id $bd_id repeat $repeat_count attr-dict"
        " : type($bd_id), type($repeat_count)"
    )
    repeat_count = operand(INTEGER)
    bd_id = operand(i32)


define(
    PushQueue.name,
    "($column, $row, $direction : $channel) attr-dict",
    AnyPushQueue,
    repeat_count=prop(kinds.I32),
    bd_id=prop(kinds.I32),
)


class AnyWriteBd(_Lowered):
    """Holds `BD_KEYS`. All are optional, since the set has grown from release to release."""

    def numbers(self) -> dict[str, int]:
        given = self.properties
        return {key: kinds.I32.decode(given[key]) if key in given else 0 for key in BD_KEYS}


WriteBd = define(
    "aiex.npu.writebd", "attr-dict", AnyWriteBd, **dict.fromkeys(BD_KEYS, optional_prop(kinds.I32))
)


def writebd_of(numbers: Mapping[str, int]) -> Op:
    """Upstream prints every key but a burst length of 0. A number may be signed or unsigned."""
    op = WriteBd()
    for key, number in numbers.items():
        if number or key != "burst_length":
            op.properties[key] = kinds.I32.encode(number)
    return op


class Memcpy(_Lowered):
    """Four offsets, sizes and strides, in elements and outermost first, on a shim's channel."""

    name = "aiex.npu.dma_memcpy_nd"
    syntax = (
        "(${memref}mixed($offsets, $static_offsets)mixed($sizes, $static_sizes)"
        "mixed($strides, $static_strides)`, packet = $packet`) attr-dict : type($memref)"
    )
    memref = operand(MEMREF)
    offsets = operands(i64)
    sizes = operands(i64)
    strides = operands(i64)
    static_offsets = prop(kinds.I64_ARRAY)
    static_sizes = prop(kinds.I64_ARRAY)
    static_strides = prop(kinds.I64_ARRAY)
    packet = optional_prop(PACKET)
    metadata = prop(kinds.NESTED_SYMBOL)
    id = prop(kinds.I64)
    issue_token = implied_prop(kinds.BOOL, False)
    burst_length = implied_prop(kinds.I64, 0)
    d0_zero_before = implied_prop(kinds.I64, 0)
    d1_zero_before = implied_prop(kinds.I64, 0)
    d2_zero_before = implied_prop(kinds.I64, 0)
    d0_zero_after = implied_prop(kinds.I64, 0)
    d1_zero_after = implied_prop(kinds.I64, 0)
    d2_zero_after = implied_prop(kinds.I64, 0)
    offset_parameter = optional_prop(kinds.SYMBOL)
    offset_state_table_idx = optional_prop(kinds.UI8)

    def check(self, symbols: Symbols) -> None:
        if {len(self.static_offsets), len(self.static_sizes), len(self.static_strides)} != {4}:
            raise self.error("needs four offsets, four sizes and four strides")

    def is_constant(self) -> bool:
        return all(constant_value(value) is not None for value in self.operands[1:])

    def pattern(self) -> tuple[list[int], list[tuple[int, int]]]:
        """The offsets, and the (size, stride) pairs."""
        offsets = filled(self.static_offsets, self.offsets)
        sizes = filled(self.static_sizes, self.sizes)
        strides = filled(self.static_strides, self.strides)
        if offsets is None or sizes is None or strides is None:
            raise self.error("needs constant offsets, sizes and strides")
        return offsets, list(zip(sizes, strides, strict=True))

    def start(self) -> int:
        """The first element that it moves."""
        offsets, dims = self.pattern()
        return sum(offset * stride for offset, (_, stride) in zip(offsets, dims, strict=True))

    def set_pattern(self, offsets: Sequence[int], dims: Sequence[tuple[int, int]]) -> None:
        if any(abs(number) >> 63 for number in (*offsets, *sum(dims, ()))):
            raise self.error("moves more elements than 64 bits can count")
        self.static_offsets = offsets
        self.static_sizes = [size for size, _ in dims]
        self.static_strides = [stride for _, stride in dims]
        self.operands = [self.memref]
        self.properties[SEGMENT_SIZES] = i32_array((1, 0, 0, 0))


class DmaWait(_Lowered):
    name = "aiex.npu.dma_wait"
    syntax = "attr-dict"
    symbol = prop(kinds.SYMBOL)


class Guard(Op):
    """Upstream's C++ form of a sequence gives up when one fails. It adds nothing to a stream."""

    syntax = "($value) attr-dict : type($value)"
    value = operand(i32)


class AssertField(Guard):
    name = "aiex.npu.assert_bd_field"
    max = prop(kinds.I32)

    def check(self, symbols: Symbols) -> None:
        if not 0 <= (number := constant_value(self.value) or 0) <= self.max:
            raise self.error(f"fails: {number} is not in 0 to {self.max}")


class AssertDivisible(Guard):
    name = "aiex.npu.assert_bd_divisible"
    divisor = prop(kinds.I32)
    allow_unit = flag()

    def check(self, symbols: Symbols) -> None:
        if self.divisor == 0:
            raise self.error("cannot have a divisor of 0")
        number = constant_value(self.value) or 0
        if number % self.divisor and not (self.allow_unit and number == 1):
            raise self.error(f"fails: {number} is not a multiple of {self.divisor}")
