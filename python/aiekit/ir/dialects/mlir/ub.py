"""The ub dialect."""

from __future__ import annotations

from aiekit.ir.declare import kinds
from aiekit.ir.declare.fields import prop, result
from aiekit.ir.declare.op import Op, define
from aiekit.ir.values.attributes import OpaqueAttr


class Poison(Op):
    name = "ub.poison"
    pure = True
    syntax = "attr-dict` <$value>` : type($result)"
    value = prop(kinds.ANY, OpaqueAttr("#ub.poison"))
    result = result()


define("ub.unreachable", "attr-dict", is_terminator=True)
