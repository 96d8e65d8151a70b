"""The ub dialect."""

from __future__ import annotations

from typing import TYPE_CHECKING

from aiekit.ir import kinds
from aiekit.ir.attributes import OpaqueAttr
from aiekit.ir.fields import prop, result
from aiekit.ir.op import Op, define

if TYPE_CHECKING:
    pass


class Poison(Op):
    name = "ub.poison"
    syntax = "attr-dict` <$value>` : type($result)"
    value = prop(kinds.ANY, OpaqueAttr("#ub.poison"))
    result = result()


define("ub.unreachable", "attr-dict", is_terminator=True)
