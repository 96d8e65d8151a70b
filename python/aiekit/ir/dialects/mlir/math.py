"""The math dialect."""

from __future__ import annotations

from aiekit.ir.declare.fields import like, operand, prop, result
from aiekit.ir.declare.op import define
from aiekit.ir.declare.type_rules import FLOAT_LIKE, INTEGER_LIKE, mask
from aiekit.ir.dialects.mlir.arith import FAST_MATH, define_float_op

_UNARY = (
    "absf acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp2 expm1 floor log"
    " log10 log1p log2 round roundeven rsqrt sin sinh sqrt tan tanh trunc"
)
for _name in _UNARY.split():
    define_float_op(f"math.{_name}", 1)
for _name in ("atan2", "copysign", "powf"):
    define_float_op(f"math.{_name}", 2)
define_float_op("math.fma", 3)

for _name in ("absi", "ctlz", "cttz", "ctpop"):
    define(
        f"math.{_name}",
        "$source attr-dict : type($result)",
        source=operand(like("result")),
        result=result(INTEGER_LIKE),
    )

for _name in ("isnan", "isinf", "isfinite", "isnormal"):
    define(
        f"math.{_name}",
        "$source` fastmath$fastmath` attr-dict : type($source)",
        source=operand(FLOAT_LIKE),
        fastmath=prop(FAST_MATH, "none"),
        result=result(like("source", mask)),
    )

define(
    "math.ipowi",
    "$base, $power attr-dict : type($result)",
    base=operand(like("result")),
    power=operand(like("result")),
    result=result(INTEGER_LIKE),
)
define(
    "math.fpowi",
    "$base, $power` fastmath$fastmath` attr-dict : type($base), type($power)",
    base=operand(FLOAT_LIKE),
    power=operand(INTEGER_LIKE),
    fastmath=prop(FAST_MATH, "none"),
    result=result(like("base")),
)
