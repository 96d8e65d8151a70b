"""The aiex ops that only upstream lowers: BD pools, parameters and multicast."""

from __future__ import annotations

from xdsl.dialects.builtin import i32

from aiekit.ir.declare import kinds
from aiekit.ir.declare.fields import (
    operand,
    optional_prop,
    prop,
    region,
    result,
)
from aiekit.ir.declare.op import Op, carry
from aiekit.ir.declare.type_rules import RANKED_MEMREF
from aiekit.ir.dialects.aie.aie import End, RuntimeSequence, TilePort
from aiekit.ir.dialects.aie.aie_attributes import LOCK_ACTION
from aiekit.ir.values.attributes import INDEX

_I32 = prop(kinds.I32)
_SYMBOL = prop(kinds.SYMBOL)

_POOL = "($column, $row)` partition [$bd_begin, $bd_end)`"


class _Pool(Op):
    column = prop(kinds.I32)
    row = prop(kinds.I32)
    bd_begin = optional_prop(kinds.I32)
    bd_end = optional_prop(kinds.I32)

    def fits_syntax(self) -> bool:
        return super().fits_syntax() and (self.bd_begin is None) == (self.bd_end is None)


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
