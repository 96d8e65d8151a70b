"""The arith dialect."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Self

from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    FloatAttr,
    IndexType,
    IntegerAttr,
    IntegerType,
    LocationAttr,
    i1,
    i64,
)
from xdsl.ir import SSAValue

from aiekit.ir.declare import kinds
from aiekit.ir.declare.fields import flag, like, operand, optional_prop, prop, result
from aiekit.ir.declare.op import Op, define
from aiekit.ir.declare.symbols import Symbols
from aiekit.ir.declare.template import Draft
from aiekit.ir.declare.type_rules import FLOAT_LIKE, INTEGER_LIKE, mask
from aiekit.ir.read.parser import Parser
from aiekit.ir.values.attributes import TypedLiteral, integer_attr
from aiekit.ir.values.dense import Dense
from aiekit.ir.write.printer import Printer

FAST_MATH = kinds.Flags(
    "#arith.fastmath", "none reassoc nnan ninf nsz arcp contract afn fast", separator=","
)
_OVERFLOW = kinds.Flags("#arith.overflow", "none nsw nuw")
_ROUNDING = kinds.Enum("to_nearest_even downward upward toward_zero to_nearest_away")
INTEGER_PREDICATES = "eq ne slt sle sgt sge ult ule ugt uge"
_FLOAT_PREDICATES = "false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno true"
_TYPED = (IntegerAttr, FloatAttr, Dense, TypedLiteral)


class Pure(Op):
    """An op that only computes its results."""

    pure = True


class Constant(Pure):
    name = "arith.constant"
    syntax = "attr-dict @value"
    spoken_by_pieces = ("value",)
    value = prop(kinds.ANY)
    result = result()

    @classmethod
    def of(
        cls, value: int, type: IntegerType | IndexType, location: LocationAttr | None = None
    ) -> Self:
        """An integer constant. A signless type takes signed and unsigned values alike."""
        return cls(value=integer_attr(value, type), result=type, location=location)

    @classmethod
    def parse_value(cls, parser: Parser, draft: Draft) -> None:
        start = parser.token.start
        value = draft.properties["value"] = parser.parse_attribute()
        if not isinstance(value, _TYPED):
            parser.fail("expected a number or a dense constant", start)
        draft.types["result"] = [value.type]

    def print_value(self, printer: Printer) -> None:
        printer.write(printer.text(self.value))

    def check(self, symbols: Symbols) -> None:
        wanted, found = getattr(self.value, "type", None), self.result_types[0]
        if wanted is not found and wanted != found:
            raise self.error("failed to verify that all of {value, result} have same type")

    def result_names(self) -> Sequence[str]:
        value = self.value
        if not isinstance(value, IntegerAttr):
            return ["cst"]
        number, type = value.value.data, value.type
        if not isinstance(type, IntegerType):
            return [f"c{number}"]
        if type.bitwidth == 1:
            return ["true" if number else "false"]
        return [f"c{number}_i{type.bitwidth}"]


def constant_value(value: SSAValue) -> int | None:
    """The signed value of an integer `arith.constant`; None for any other value."""
    owner = value.owner
    if isinstance(owner, Constant) and isinstance(number := owner.value, IntegerAttr):
        return int(number.value.data)
    return None


def filled(numbers: Sequence[int], values: Sequence[SSAValue]) -> list[int] | None:
    """A list such as `[1, %a]` as numbers; None unless each of its `values` is a constant."""
    gaps = [number for number in map(constant_value, values) if number is not None]
    if len(gaps) < len(values) or DYNAMIC_INDEX in gaps:
        return None
    return [gaps.pop(0) if number == DYNAMIC_INDEX else number for number in numbers]


class _Binary(Pure):
    syntax = "$lhs, $rhs attr-dict : type($result)"
    lhs = operand(like("result"))
    rhs = operand(like("result"))
    result = result(INTEGER_LIKE)


class _Overflowing(_Binary):
    syntax = "$lhs, $rhs` overflow$overflow` attr-dict : type($result)"
    overflow = prop(_OVERFLOW, "none", key="overflowFlags")


class AddI(_Overflowing):
    name = "arith.addi"


class SubI(_Overflowing):
    name = "arith.subi"


class MulI(_Overflowing):
    name = "arith.muli"


define("arith.shli", None, _Overflowing)

for _name in [
    "andi",
    "ori",
    "xori",
    "remsi",
    "remui",
    "maxsi",
    "maxui",
    "minsi",
    "minui",
    "ceildivsi",
    "ceildivui",
    "floordivsi",
]:
    define(f"arith.{_name}", None, _Binary)

for _name in ("divsi", "divui", "shrsi", "shrui"):
    define(
        f"arith.{_name}",
        "$lhs, $rhs` exact$isExact` attr-dict : type($result)",
        _Binary,
        isExact=flag(),
    )


def define_float_op(name: str, arity: int) -> None:
    """An op on floats of one type, with fast-math flags."""
    inputs = {field: operand(like("result")) for field in "abc"[:arity]}
    define(
        name,
        ", ".join(f"${field}" for field in inputs)
        + "` fastmath$fastmath` attr-dict : type($result)",
        Pure,
        **inputs,
        fastmath=prop(FAST_MATH, "none"),
        result=result(FLOAT_LIKE),
    )


define_float_op("arith.negf", 1)
for _name in ("addf", "subf", "mulf", "divf", "remf", "maximumf", "minimumf", "maxnumf", "minnumf"):
    define_float_op(f"arith.{_name}", 2)


class Cast(Pure):
    syntax = "$source attr-dict : type($source) to type($result)"
    source = operand()
    result = result()


for _name in [
    "extsi",
    "extui",
    "sitofp",
    "uitofp",
    "fptosi",
    "fptoui",
    "index_cast",
    "index_castui",
    "bitcast",
]:
    define(f"arith.{_name}", None, Cast)

_CAST_TYPES = " attr-dict : type($source) to type($result)"
define(
    "arith.trunci",
    "$source` overflow$overflowFlags`" + _CAST_TYPES,
    Cast,
    overflowFlags=prop(_OVERFLOW, "none"),
)
define(
    "arith.extf",
    "$source` fastmath$fastmath`" + _CAST_TYPES,
    Cast,
    fastmath=optional_prop(FAST_MATH),
)
define(
    "arith.truncf",
    "$source` $roundingmode`` fastmath$fastmath`" + _CAST_TYPES,
    Cast,
    roundingmode=optional_prop(_ROUNDING),
    fastmath=optional_prop(FAST_MATH),
)
define(
    "arith.cmpi",
    "$predicate, $lhs, $rhs attr-dict : type($lhs)",
    Pure,
    predicate=prop(kinds.Enum(INTEGER_PREDICATES, type=i64)),
    lhs=operand(INTEGER_LIKE),
    rhs=operand(like("lhs")),
    result=result(like("lhs", mask)),
)
define(
    "arith.cmpf",
    "$predicate, $lhs, $rhs` fastmath$fastmath` attr-dict : type($lhs)",
    Pure,
    predicate=prop(kinds.Enum(_FLOAT_PREDICATES, type=i64)),
    fastmath=prop(FAST_MATH, "none"),
    lhs=operand(FLOAT_LIKE),
    rhs=operand(like("lhs")),
    result=result(like("lhs", mask)),
)
define(
    "arith.addui_extended",
    "$lhs, $rhs attr-dict : type($result), type($overflow)",
    _Binary,
    overflow=result(like("result", mask)),
    result_names=lambda op: ["sum", "overflow"],
)
for _name in ("mulsi_extended", "mului_extended"):
    define(
        f"arith.{_name}",
        None,
        _Binary,
        high=result(like("result")),
        result_names=lambda op: ["low", "high"],
    )


class Select(Pure):
    name = "arith.select"
    syntax = "$condition, $if_true, $if_false attr-dict : @types"
    condition = operand()
    if_true = operand(like("result"))
    if_false = operand(like("result"))
    result = result()

    @classmethod
    def parse_types(cls, parser: Parser, draft: Draft) -> None:
        first = parser.parse_type()
        condition, value = (first, parser.parse_type()) if parser.accept(",") else (i1, first)
        draft.types.update(condition=[condition], result=[value])

    def print_types(self, printer: Printer) -> None:
        shown = [self.result] if self.condition.type == i1 else [self.condition, self.result]
        printer.write(printer.types(shown))

    def check(self, symbols: Symbols) -> None:
        if self.condition.type not in (i1, mask(self.result.type)):
            raise self.error("needs a condition of i1, or of i1 in the shape of its result")
