"""The affine dialect."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Self

from xdsl.dialects.builtin import AffineMapAttr
from xdsl.ir import Attribute, SSAValue
from xdsl.ir.affine import AffineConstantExpr, AffineDimExpr, AffineExpr, AffineMap, AffineSymExpr

from aiekit.ir.declare import kinds
from aiekit.ir.declare.fields import like, operand, operands, prop, region, result, results
from aiekit.ir.declare.op import Op, define
from aiekit.ir.declare.symbols import Symbols
from aiekit.ir.declare.template import Draft
from aiekit.ir.declare.type_rules import RANKED_MEMREF, VECTOR, element
from aiekit.ir.dialects.mlir import scf
from aiekit.ir.read.affine_parser import parse_expression
from aiekit.ir.read.lexer import Kind
from aiekit.ir.read.parser import Argument, Parser, Use
from aiekit.ir.values.affine_maps import expression_text
from aiekit.ir.values.attributes import INDEX, OpaqueAttr, integer_attr
from aiekit.ir.write.printer import Printer

_YIELD = "affine.yield"
_SYMBOL_IDENTITY = AffineMap(0, 1, (AffineSymExpr(0),))

define(_YIELD, scf.Yield.syntax, values=operands(), is_terminator=True)


def _parse_application(parser: Parser) -> tuple[Attribute, list[Use]]:
    """`#map(%d0, %d1)[%s0]`."""
    function, start = parser.parse_attribute(), parser.token.start
    dimensions = parser.enclosed("()", parser.use)
    symbols = parser.enclosed("[]", parser.use) if parser.token.text == "[" else []
    if _dimension_count(function) != len(dimensions):
        parser.fail("dim operand count and affine map dim count must match", start)
    return function, dimensions + symbols


def _dimension_count(function: Attribute) -> int | None:
    if isinstance(function, AffineMapAttr):
        return function.data.num_dims
    if isinstance(function, OpaqueAttr) and function.data.startswith("affine_set<"):
        names = function.data.partition("(")[2].partition(")")[0]
        return len(names.replace(",", " ").split())
    return None


def _application(printer: Printer, function: Attribute, values: Sequence[SSAValue]) -> str:
    count = _dimension_count(function)
    symbols = f"[{printer.values(values[count:])}]" if values[count:] else ""
    return f"{printer.text(function)}({printer.values(values[:count])}){symbols}"


def _check_inputs(op: Op, function: AffineMapAttr, values: Sequence[SSAValue]) -> None:
    if function.data.num_dims + function.data.num_symbols != len(values):
        raise op.error("operand count and affine map dimension and symbol count must match")


class _Mapped(Op):
    spoken_by_pieces = ("map",)
    map = prop(kinds.AFFINE_MAP)

    @classmethod
    def parse_application(cls, parser: Parser, draft: Draft) -> None:
        draft.properties["map"], draft.operands["inputs"] = _parse_application(parser)

    def print_application(self, printer: Printer) -> None:
        printer.write(_application(printer, self.map, self.values_of("inputs")))

    @classmethod
    def parse_subscripts(cls, parser: Parser, draft: Draft) -> None:
        dimensions: dict[tuple[str, int], Use] = {}
        symbols: dict[tuple[str, int], Use] = {}

        def position(known: dict[tuple[str, int], Use]) -> int:
            use = parser.use()
            known.setdefault(key := (use.token.text, use.number), use)
            return list(known).index(key)

        def variable() -> AffineExpr:
            if not parser.accept("symbol"):
                return AffineDimExpr(position(dimensions))
            parser.require("(")
            symbol = AffineSymExpr(position(symbols))
            parser.require(")")
            return symbol

        items = tuple(parser.enclosed("[]", lambda: parse_expression(parser, variable)))
        draft.properties["map"] = AffineMapAttr(AffineMap(len(dimensions), len(symbols), items))
        draft.operands["inputs"] = [*dimensions.values(), *symbols.values()]

    def print_subscripts(self, printer: Printer) -> None:
        names, count = list(map(printer.value, self.values_of("inputs"))), self.map.data.num_dims
        symbols = [f"symbol({name})" for name in names[count:]]
        items = (expression_text(item, names[:count], symbols) for item in self.map.data.results)
        printer.write(f"[{', '.join(items)}]")

    def fits_syntax(self) -> bool:
        # Subscripts number the distinct values in the order of their first use.
        if "@subscripts" in (self.syntax or ""):
            inputs, count = self.values_of("inputs"), self.map.data.num_dims
            nodes = [node for item in self.map.data.results for node in item.dfs()]
            for kind, values in ((AffineDimExpr, inputs[:count]), (AffineSymExpr, inputs[count:])):
                order = dict.fromkeys(node.position for node in nodes if isinstance(node, kind))
                if list(order) != list(range(len(values))) or len(set(values)) < len(values):
                    return False
        return super().fits_syntax()

    def check(self, symbols: Symbols) -> None:
        _check_inputs(self, self.map, self.values_of("inputs"))


for _name in ("apply", "min", "max"):
    define(
        f"affine.{_name}",
        " @application attr-dict",
        _Mapped,
        inputs=operands(INDEX),
        result=result(INDEX),
        pure=True,
    )

_PLACE = {"base": operand(RANKED_MEMREF), "inputs": operands(INDEX)}
_AT = "$base@subscripts attr-dict : type($base)"
define("affine.load", _AT, _Mapped, **_PLACE, result=result(like("base", element)))
define("affine.store", "$value, " + _AT, _Mapped, value=operand(like("base", element)), **_PLACE)
define("affine.vector_load", _AT + ", type($result)", _Mapped, **_PLACE, result=result(VECTOR))
define(
    "affine.vector_store",
    f"$value, {_AT}, type($value)",
    _Mapped,
    value=operand(VECTOR),
    **_PLACE,
)


def _parse_bound(parser: Parser, keyword: str) -> tuple[Attribute, list[Use]]:
    parser.accept(keyword)
    if parser.token.kind is Kind.PERCENT_IDENT:
        return AffineMapAttr(_SYMBOL_IDENTITY), [parser.use()]
    if kinds.I64.starts(parser):
        return AffineMapAttr(AffineMap(0, 0, (AffineConstantExpr(parser.integer()),))), []
    return _parse_application(parser)


def _bound(printer: Printer, bound: AffineMapAttr, values: Sequence[SSAValue], keyword: str) -> str:
    items = bound.data.results
    if len(items) > 1:
        return f"{keyword} {_application(printer, bound, values)}"
    if not values and items and isinstance(items[0], AffineConstantExpr):
        return str(items[0].value)
    if bound.data == _SYMBOL_IDENTITY:
        return printer.value(values[0])
    return _application(printer, bound, values)


class For(Op):
    name = "affine.for"
    lower_inputs = operands(INDEX)
    upper_inputs = operands(INDEX)
    inits = operands()
    outputs = results(like("inits"))
    lower = prop(kinds.AFFINE_MAP, key="lowerBoundMap")
    upper = prop(kinds.AFFINE_MAP, key="upperBoundMap")
    step = prop(kinds.Integer(INDEX))
    body = region(_YIELD)

    @classmethod
    def parse(cls, parser: Parser) -> Self:  # type: ignore[override]
        draft, counter, carried = Draft(), parser.argument(INDEX), list["Argument"]()
        found = draft.properties
        parser.require("=")
        found["lowerBoundMap"], draft.operands["lower_inputs"] = _parse_bound(parser, "max")
        parser.require("to")
        found["upperBoundMap"], draft.operands["upper_inputs"] = _parse_bound(parser, "min")
        found["step"] = integer_attr(parser.integer() if parser.accept("step") else 1, INDEX)
        if parser.accept("iter_args"):
            carried, draft.operands["inits"] = scf.parse_assignments(parser)
        draft.types["inits"] = scf.parse_arrow(parser)
        scf.give_types(parser, carried, draft.types["inits"])
        draft.parts["body"] = [parser.region([counter, *carried], _YIELD)]
        draft.attributes = parser.dictionary()
        return cls.from_draft(parser, draft)

    def print(self, printer: Printer) -> None:  # type: ignore[override]
        counter, *carried = self.body.block.args
        start = _bound(printer, self.lower, self.lower_inputs, "max")
        stop = _bound(printer, self.upper, self.upper_inputs, "min")
        printer.write(f" {printer.value(counter)} = {start} to {stop} ")
        printer.write(f"step {self.step} " if self.step != 1 else "")
        if carried:
            printer.write(f"iter_args{scf.assignments(printer, carried, self.inits)}")
            printer.write(f" -> ({printer.types(carried)}) ")
        printer.region(self.body, arguments=False, ends_with=_YIELD)
        printer.attributes(self.attributes)

    def check(self, symbols: Symbols) -> None:
        _check_inputs(self, self.lower, self.lower_inputs)
        _check_inputs(self, self.upper, self.upper_inputs)
        scf.check_block(self, self.body, [INDEX, *self.result_types], self.result_types)


class If(scf.WithArrow):
    name = "affine.if"
    syntax = " @condition@outputs $then_region` else $else_region` attr-dict"
    spoken_by_pieces = ("condition",)
    condition = prop(kinds.Plain(OpaqueAttr, "an affine set"))
    inputs = operands(INDEX)
    then_region = region(_YIELD)
    else_region = region(_YIELD)

    @classmethod
    def parse_condition(cls, parser: Parser, draft: Draft) -> None:
        draft.properties["condition"], draft.operands["inputs"] = _parse_application(parser)

    def print_condition(self, printer: Printer) -> None:
        printer.write(_application(printer, self.condition, self.inputs))

    def check(self, symbols: Symbols) -> None:
        count = _dimension_count(self.condition)
        if count is None or count > len(self.inputs):
            raise self.error("needs an affine set, and an operand for each of its variables")
        for body in self.regions if self.else_region.blocks else [self.then_region]:
            scf.check_block(self, body, (), self.result_types)
