"""The aiex ops that upstream lowers before ours run: tasks, parameters and multicast."""

from __future__ import annotations

from xdsl.dialects.builtin import i32

from aiekit.ir.declare import kinds
from aiekit.ir.declare.fields import (
    operand,
    operands,
    optional_operand,
    optional_prop,
    prop,
    region,
    result,
)
from aiekit.ir.declare.op import Op, carry
from aiekit.ir.declare.type_rules import INTEGER, RANKED_MEMREF
from aiekit.ir.dialects.aie.aie import End, RuntimeSequence, TilePort
from aiekit.ir.dialects.aie.aie_attributes import DMA_DIRECTION, LOCK_ACTION, PACKET
from aiekit.ir.dialects.aie.reconfig import EXPAND_MODE
from aiekit.ir.values.attributes import INDEX

_I32 = prop(kinds.I32)
_SYMBOL = prop(kinds.SYMBOL)
_CHANNEL = {"tile": operand(INDEX), "direction": prop(DMA_DIRECTION), "channel": _I32}
_CALL = "$symbol($args) : (type($args))"


_POOL = "($column, $row)` partition [$bd_begin, $bd_end)`"


class _Pool(Op):
    column = prop(kinds.I32)
    row = prop(kinds.I32)
    bd_begin = optional_prop(kinds.I32)
    bd_end = optional_prop(kinds.I32)

    def fits_syntax(self) -> bool:
        return super().fits_syntax() and (self.bd_begin is None) == (self.bd_end is None)


class _Task(Op):
    issue_token = optional_prop(kinds.BOOL)
    repeat_count = optional_prop(kinds.I32)
    result = result(INDEX)


carry(
    "aiex.dma_configure_task",
    "($tile, $direction, $channel`, $packet`)` repeat $repeats : type($repeats)`"
    "` bd_id $bd_id : type($bd_id)` $body attr-dict",
    _Task,
    **_CHANNEL,
    repeats=optional_operand(INTEGER),
    bd_id=optional_operand(i32),
    packet=optional_prop(PACKET),
    body=region(),
)
carry(
    "aiex.dma_configure_task_for",
    "$alloc` repeat $repeats : type($repeats)` $body attr-dict",
    _Task,
    alloc=prop(kinds.NESTED_SYMBOL),
    repeats=optional_operand(INTEGER),
    body=region(),
)
carry(
    "aiex.dma_start_bd_chain",
    _CALL + " on ($tile, $direction, $channel) attr-dict",
    _Task,
    symbol=_SYMBOL,
    args=operands(),
    **_CHANNEL,
)
carry(
    "aiex.dma_start_bd_chain_for",
    _CALL + " for $alloc attr-dict",
    _Task,
    symbol=_SYMBOL,
    args=operands(),
    alloc=_SYMBOL,
)
carry(
    "aiex.dma_start_task",
    "($task)` repeat $repeats : type($repeats)` attr-dict",
    task=operand(INDEX),
    repeats=optional_operand(INTEGER),
)
for _name in ("await", "free"):
    carry(f"aiex.dma_{_name}_task", "($task) attr-dict", task=operand(INDEX))
carry(
    "aiex.dma_bd_pool_pop",
    _POOL + " attr-dict : type($result)",
    _Pool,
    result=result(i32),
)
carry(
    "aiex.dma_bd_pool_push",
    _POOL + " bd_id $bd_id attr-dict : type($bd_id)",
    _Pool,
    bd_id=operand(i32),
)
carry("aiex.dma_channel_reset", "($tile, $direction, $channel) attr-dict", **_CHANNEL)
carry("aiex.dma_channel_reset_for", "($objfifo) attr-dict", objfifo=_SYMBOL)
carry("aiex.core_reset", "($tile) attr-dict", tile=operand(INDEX))
for _value in (_I32, operand(i32)):
    carry("aiex.set_lock", "($lock, $value) attr-dict", lock=operand(INDEX), value=_value)

carry(
    "aiex.configure",
    "$symbol $body attr-dict",
    symbol=_SYMBOL,
    expand_mode=optional_prop(EXPAND_MODE),
    body=region(),
    needs_terminator=False,
)
carry(
    "aiex.run",
    _CALL + " attr-dict",
    symbol=prop(kinds.SYMBOL, key="runtime_sequence_symbol"),
    args=operands(),
)
# The name that `aie.runtime_sequence` had until late 2025.
carry("aiex.runtime_sequence", None, RuntimeSequence)

carry(
    "aiex.scratchpad_parameter",
    "$sym_name : $type attr-dict",
    sym_name=prop(kinds.SYMBOL_NAME),
    type=prop(kinds.TYPE),
    state_table_idx=optional_prop(kinds.UI8),
    kind=optional_prop(kinds.Enum("core addr")),
)
carry(
    "aiex.read_scratchpad_parameter",
    "$parameter : type($result) attr-dict",
    parameter=_SYMBOL,
    buffer=optional_prop(kinds.SYMBOL),
    result=result(),
)
carry("aiex.sync_scratchpad_parameters_from_host", "attr-dict")

for _name in ("multicast", "broadcast_packet"):
    carry(
        f"aiex.{_name}",
        "($tile, $bundle : $channel) $ports attr-dict",
        TilePort,
        ports=region(End.name),
    )
carry("aiex.multi_dest", None, TilePort)
carry("aiex.bp_dest", None, TilePort)
carry("aiex.bp_id", "($ID) $ports attr-dict", ID=prop(kinds.I8), ports=region(End.name))
carry("aiex.token", "($value) attr-dict", value=_I32)
carry(
    "aiex.useToken",
    "$tokenName($action, $value) attr-dict",
    tokenName=_SYMBOL,
    action=prop(LOCK_ACTION),
    value=_I32,
)
carry(
    "aiex.memcpy",
    "$tokenName($acqValue, $relValue) ($from_tile : <$source, $srcOffset, $srcLen>,"
    " $to_tile : <$dest, $dstOffset, $dstLen>) attr-dict : (type($source), type($dest))",
    tokenName=_SYMBOL,
    from_tile=operand(INDEX),
    source=operand(RANKED_MEMREF),
    to_tile=operand(INDEX),
    dest=operand(RANKED_MEMREF),
    **dict.fromkeys(("acqValue", "relValue", "srcOffset", "srcLen", "dstOffset", "dstLen"), _I32),
)
