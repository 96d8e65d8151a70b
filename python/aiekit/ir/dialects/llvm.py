"""The few llvm ops that are written by hand around AIE intrinsics. Others need generic form."""

from __future__ import annotations

from typing import TYPE_CHECKING

from aiekit.ir import kinds
from aiekit.ir.dialects.arith import Cast
from aiekit.ir.fields import prop, result
from aiekit.ir.op import define

if TYPE_CHECKING:
    pass


for _name in ("undef", "poison", "zero"):
    define(f"llvm.mlir.{_name}", "attr-dict : type($result)", result=result())
define(
    "llvm.mlir.constant",
    "($value) attr-dict : type($result)",
    value=prop(kinds.ANY),
    result=result(),
)
define("llvm.bitcast", None, Cast)
