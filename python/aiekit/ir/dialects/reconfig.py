"""The aiex ops that reconfigure the array."""

from __future__ import annotations

from typing import TYPE_CHECKING

from aiekit.ir import kinds
from aiekit.ir.fields import (
    implied_prop,
    optional_prop,
    prop,
)
from aiekit.ir.op import Op

if TYPE_CHECKING:
    pass


EXPAND_MODE = kinds.Enum("none write32 ctrlpkt")


class LoadPdi(Op):
    name = "aiex.npu.load_pdi"
    syntax = "attr-dict"
    device_ref = optional_prop(kinds.SYMBOL)
    id = implied_prop(kinds.I32, 0)
    size = implied_prop(kinds.I32, 0)
    address = implied_prop(kinds.UI64, 0)
    expand_mode = optional_prop(EXPAND_MODE)


class WriteConfig(Op):
    name = "aiex.npu.write_config"
    syntax = "$device_ref attr-dict"
    device_ref = prop(kinds.SYMBOL)


class WriteTeardown(Op):
    name = "aiex.npu.write_teardown"
    syntax = "$device_ref attr-dict"
    device_ref = prop(kinds.SYMBOL)


class ControlPacket(Op):
    name = "aiex.control_packet"
    syntax = "attr-dict"
    address = prop(kinds.UI32)
    opcode = prop(kinds.I32)
    stream_id = prop(kinds.I32)
    length = optional_prop(kinds.I32)
    data = optional_prop(kinds.I32_ARRAY)
