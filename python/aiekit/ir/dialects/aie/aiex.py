"""The aiex dialect: the `npu.*` instructions of a runtime sequence."""

from __future__ import annotations

from typing import Self

from xdsl.dialects.builtin import i32, i64

from aiekit.ir.declare import kinds
from aiekit.ir.declare.fields import (
    Constraint,
    implied_prop,
    operand,
    operands,
    optional_operand,
    optional_prop,
    prop,
)
from aiekit.ir.declare.op import Op, carry, define
from aiekit.ir.declare.template import Draft
from aiekit.ir.declare.type_rules import MEMREF, RANKED_MEMREF
from aiekit.ir.dialects.aie.aie import Spelled
from aiekit.ir.read.parser import Parser


class Placed(Spelled):
    """A write whose address may count from a tile or from a buffer."""

    buffer = optional_prop(kinds.SYMBOL)
    column = optional_prop(kinds.I32)
    row = optional_prop(kinds.I32)


class AnyWrite32(Placed):
    """`constant` gives its `address` and `value`."""


class Write32(AnyWrite32):
    name = "aiex.npu.write32"
    syntax = "($address, $value) attr-dict : type($address), type($value)"
    address = operand(i32)
    value = operand(i32)


define(Write32.name, "attr-dict", AnyWrite32, address=prop(kinds.UI32), value=prop(kinds.UI32))


class AnyMaskWrite32(Placed):
    """`constant` gives its `address`, `value` and `mask`."""


_MASKED = "($address, $value, $mask) attr-dict : type($address), type($value), type($mask)"


class MaskWrite32(AnyMaskWrite32):
    name = "aiex.npu.maskwrite32"
    syntax = _MASKED
    address = operand(i32)
    value = operand(i32)
    mask = operand(i32)


define(
    MaskWrite32.name,
    "attr-dict",
    AnyMaskWrite32,
    **dict.fromkeys(("address", "value", "mask"), prop(kinds.UI32)),
)


class MaskPoll(Placed):
    name = "aiex.npu.maskpoll"
    syntax = _MASKED
    address = operand(i32)
    value = operand(i32)
    mask = operand(i32)


class BlockWrite(Placed):
    name = "aiex.npu.blockwrite"
    syntax = "($data) attr-dict : type($data)"
    address = prop(kinds.UI32)
    data = operand(RANKED_MEMREF)


class AnySync(Spelled):
    """`constant` gives each of its `FIELDS`."""

    FIELDS = ("column", "row", "direction", "channel", "column_num", "row_num")


Sync = define(
    "aiex.npu.sync",
    f"({', '.join(f'${field}' for field in AnySync.FIELDS)}) attr-dict"
    f" : {', '.join(f'type(${field})' for field in AnySync.FIELDS)}",
    AnySync,
    **dict.fromkeys(AnySync.FIELDS, operand(i32)),
)
define(Sync.name, "attr-dict", AnySync, **dict.fromkeys(AnySync.FIELDS, prop(kinds.I32)))


_OFFSET = Constraint("i32 or i64", lambda type: type in (i32, i64))


class AnyAddressPatch(Spelled):
    """`constant` gives its `arg_plus`."""

    addr = prop(kinds.UI32)
    arg_idx = optional_prop(kinds.I32)


class AddressPatch(AnyAddressPatch):
    name = "aiex.npu.address_patch"
    syntax = "($arg_plus : type($arg_plus))` addr $addr_val : type($addr_val)` attr-dict"
    addr_val = optional_operand(i32)
    arg_plus = operand(_OFFSET)

    @classmethod
    def from_draft(cls, parser: Parser, draft: Draft) -> Self:
        if parser.token.text == "buffer":
            parser.fail("this is the later spelling")
        return super().from_draft(parser, draft)


class BufferAddressPatch(AnyAddressPatch):
    """Later releases may name the host buffer itself, in place of `arg_idx`."""

    name = AddressPatch.name
    syntax = (
        "($arg_plus : type($arg_plus))` addr $addr_val : type($addr_val)`"
        "` buffer $buffer : type($buffer)` attr-dict"
    )
    addr_val = optional_operand(i32)
    arg_plus = operand(_OFFSET)
    buffer = optional_operand(MEMREF)


define(AddressPatch.name, "attr-dict", AnyAddressPatch, arg_plus=prop(kinds.I32))


class Preempt(Op):
    name = "aiex.npu.preempt"
    syntax = "attr-dict"
    level = prop(kinds.UI8)


class CreateScratchpad(Op):
    name = "aiex.npu.create_scratchpad"
    syntax = "attr-dict"
    size = prop(kinds.UI32)
    usage_type = implied_prop(kinds.UI8, 0)


STATE_TABLE_FUNCTION = kinds.Enum("mul incr decr")


class UpdateFromScratchpad(Placed):
    name = "aiex.npu.update_from_scratchpad"
    syntax = "`<$func>` attr-dict"
    state_table_idx = prop(kinds.UI8)
    func = prop(STATE_TABLE_FUNCTION, "incr")
    func_arg = implied_prop(kinds.UI32, 0)
    address = prop(kinds.UI32)


carry(
    "aiex.npu.blockwrite_values",
    "($address : type($address)) values $first`, $rest` : type($first)`, type($rest)` attr-dict",
    address=operand(i32),
    first=operand(i32),
    rest=operands(i32),
)
