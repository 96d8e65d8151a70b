"""The index dialect."""

from __future__ import annotations

from xdsl.dialects.builtin import i1

from aiekit.ir.declare import kinds
from aiekit.ir.declare.fields import operand, prop, result
from aiekit.ir.declare.op import define
from aiekit.ir.dialects.mlir.arith import INTEGER_PREDICATES, Cast, Pure
from aiekit.ir.values.attributes import INDEX

_BINARY = (
    "add sub mul divs divu ceildivs ceildivu floordivs rems remu maxs maxu mins minu"
    " shl shrs shru and or xor"
)
for _name in _BINARY.split():
    define(
        f"index.{_name}",
        "$lhs, $rhs attr-dict",
        Pure,
        lhs=operand(INDEX),
        rhs=operand(INDEX),
        result=result(INDEX),
    )

define("index.casts", None, Cast)
define("index.castu", None, Cast)
define("index.sizeof", "attr-dict", Pure, result=result(INDEX))
define(
    "index.constant",
    "attr-dict $value",
    Pure,
    value=prop(kinds.Integer(INDEX)),
    result=result(INDEX),
    result_names=lambda op: [f"idx{op.value}"],
)
define(
    "index.bool.constant",
    "attr-dict $value",
    Pure,
    value=prop(kinds.BOOL),
    result=result(i1),
    result_names=lambda op: [str(op.value).lower()],
)
define(
    "index.cmp",
    "$pred($lhs, $rhs) attr-dict",
    Pure,
    pred=prop(kinds.Keyword("#index<cmp_predicate {}>", INTEGER_PREDICATES)),
    lhs=operand(INDEX),
    rhs=operand(INDEX),
    result=result(i1),
)
