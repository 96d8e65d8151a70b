"""The tensor ops that turn up beside vector code."""

from __future__ import annotations

from aiekit.ir.declare import kinds
from aiekit.ir.declare.fields import like, operand, operands, prop, result
from aiekit.ir.declare.op import Op, define
from aiekit.ir.declare.type_rules import RANKED, element
from aiekit.ir.dialects.mlir.arith import Cast
from aiekit.ir.values.attributes import INDEX


def _define(
    name: str, syntax: str | None, result_name: str, base: type[Op] = Op, /, **fields: object
) -> None:
    define(f"tensor.{name}", syntax, base, result_names=lambda op: [result_name], **fields)


_AT = {"base": operand(RANKED), "indices": operands(INDEX)}
_SLICE = {
    **dict.fromkeys(("offsets", "sizes", "strides"), operands(INDEX)),
    **dict.fromkeys(("static_offsets", "static_sizes", "static_strides"), prop(kinds.I64_ARRAY)),
}
_SLICED = (
    "${base}mixed($offsets, $static_offsets) mixed($sizes, $static_sizes)"
    " mixed($strides, $static_strides) attr-dict"
)

_define("cast", None, "cast", Cast)
_define(
    "empty", "($sizes) attr-dict : type($result)", "", sizes=operands(INDEX), result=result(RANKED)
)
_define(
    "dim",
    "attr-dict $base, $index : type($base)",
    "dim",
    base=operand(),
    index=operand(INDEX),
    result=result(INDEX),
)
_define(
    "extract",
    "$base[$indices] attr-dict : type($base)",
    "extracted",
    **_AT,
    result=result(like("base", element)),
)
_define(
    "insert",
    "$value into $base[$indices] attr-dict : type($base)",
    "inserted",
    value=operand(like("base", element)),
    **_AT,
    result=result(like("base")),
)
_define(
    "from_elements",
    "$elements attr-dict : type($result)",
    "from_elements",
    elements=operands(like("result", element)),
    result=result(RANKED),
)
_define(
    "extract_slice",
    _SLICED + " : type($base) to type($result)",
    "extracted_slice",
    base=operand(RANKED),
    **_SLICE,
    result=result(RANKED),
)
_define(
    "insert_slice",
    f"$value into {_SLICED} : type($value) into type($base)",
    "inserted_slice",
    value=operand(RANKED),
    base=operand(RANKED),
    **_SLICE,
    result=result(like("base")),
)
