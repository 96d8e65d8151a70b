"""The few llvm ops that are written by hand around AIE intrinsics. Others need generic form."""

from __future__ import annotations

from aiekit.ir.declare import kinds
from aiekit.ir.declare.fields import prop, result
from aiekit.ir.declare.op import define
from aiekit.ir.dialects.mlir.arith import Cast

for _name in ("undef", "poison", "zero"):
    define(f"llvm.mlir.{_name}", "attr-dict : type($result)", result=result())
define(
    "llvm.mlir.constant",
    "($value) attr-dict : type($result)",
    value=prop(kinds.ANY),
    result=result(),
)
define("llvm.bitcast", None, Cast)
