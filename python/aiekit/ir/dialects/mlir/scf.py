"""The scf dialect."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Self

from xdsl.dialects.builtin import DYNAMIC_INDEX, i1
from xdsl.ir import Attribute, Block, Region, SSAValue

from aiekit.ir.declare import kinds
from aiekit.ir.declare.fields import (
    flag,
    like,
    operand,
    operands,
    optional_prop,
    prop,
    region,
    regions,
    results,
)
from aiekit.ir.declare.op import Op, define
from aiekit.ir.declare.symbols import Symbols
from aiekit.ir.declare.template import Draft
from aiekit.ir.declare.type_rules import INTEGER
from aiekit.ir.read.parser import Argument, Parser, Use
from aiekit.ir.values.attributes import INDEX, UNIT
from aiekit.ir.write.printer import Printer


class Yield(Op):
    name = "scf.yield"
    syntax = "attr-dict` $values : type($values)`"
    is_terminator = True
    parents = ("scf.execute_region", "scf.for", "scf.if", "scf.index_switch", "scf.while")
    values = operands()


def parse_arrow(parser: Parser) -> Sequence[Attribute]:
    """An optional `-> types`."""
    return parser.parse_result_types() if parser.accept("->") else []


def parse_assignments(parser: Parser) -> tuple[list[Argument], list[Use]]:
    """`(%a = %x, %b = %y)`. The arguments' types come later: see `give_types`."""

    def assignment() -> tuple[Argument, Use]:
        argument = parser.argument(INDEX)
        parser.require("=")
        return argument, parser.use()

    pairs = parser.enclosed("()", assignment)
    return [argument for argument, _ in pairs], [use for _, use in pairs]


def give_types(parser: Parser, arguments: Sequence[Argument], types: Sequence[Attribute]) -> None:
    if len(arguments) != len(types):
        parser.fail("mismatch in number of loop-carried values and defined values")
    for argument, type in zip(arguments, types, strict=True):
        argument.type = type


def assignments(printer: Printer, arguments: Sequence[SSAValue], values: Sequence[SSAValue]) -> str:
    pairs = zip(map(printer.value, arguments), map(printer.value, values), strict=True)
    return f"({', '.join(map(' = '.join, pairs))})"


def check_block(
    op: Op, body: Region, takes: Sequence[Attribute], yields: Sequence[Attribute] | None
) -> None:
    """The region must be one block, with these arguments, whose terminator has these operands."""
    block = body.first_block
    if block is None or block.next_block or tuple(block.arg_types) != tuple(takes):
        raise op.error(f"needs a region of one block with {len(takes)} arguments of matching types")
    if yields is not None and block.last_op and tuple(block.last_op.operand_types) != tuple(yields):
        raise op.error(f"must yield {len(yields)} values of matching types")


class For(Op):
    name = "scf.for"
    lowered_by = "aie-unroll-runtime-sequence-loops"
    lower_bound = operand(INTEGER)
    upper_bound = operand(like("lower_bound"))
    step = operand(like("lower_bound"))
    init_args = operands()
    outputs = results(like("init_args"))
    unsigned = flag(key="unsignedCmp")
    body = region(Yield.name)

    @classmethod
    def parse(cls, parser: Parser) -> Self:  # type: ignore[override]
        draft = Draft()
        if parser.accept("unsigned"):
            draft.properties["unsignedCmp"] = UNIT
        counter, carried = parser.argument(INDEX), list["Argument"]()
        for keyword, field in (("=", "lower_bound"), ("to", "upper_bound"), ("step", "step")):
            parser.require(keyword)
            draft.operands[field] = [parser.use()]
        if parser.accept("iter_args"):
            carried, draft.operands["init_args"] = parse_assignments(parser)
        draft.types["init_args"] = parse_arrow(parser)
        give_types(parser, carried, draft.types["init_args"])
        counter.type = parser.parse_type() if parser.accept(":") else INDEX
        draft.types["lower_bound"] = [counter.type]
        draft.parts["body"] = [parser.region([counter, *carried], Yield.name)]
        draft.attributes = parser.dictionary()
        return cls.from_draft(parser, draft)

    def print(self, printer: Printer) -> None:  # type: ignore[override]
        counter, *carried = self.body.block.args
        start, stop, step = map(printer.value, (self.lower_bound, self.upper_bound, self.step))
        printer.write(" unsigned" * self.unsigned)
        printer.write(f" {printer.value(counter)} = {start} to {stop} step {step}")
        if carried:
            printer.write(f" iter_args{assignments(printer, carried, self.init_args)}")
            printer.write(f" -> ({printer.types(carried)})")
        printer.write(" " if counter.type == INDEX else f"  : {printer.text(counter.type)} ")
        printer.region(self.body, arguments=False, ends_with=Yield.name)
        printer.attributes(self.unspoken("unsignedCmp"))

    def check(self, symbols: Symbols) -> None:
        check_block(self, self.body, [self.step.type, *self.result_types], self.result_types)


class If(Op):
    name = "scf.if"
    lowered_by = "canonicalize"
    syntax = "$condition@outputs $then_region` else $else_region` attr-dict"
    condition = operand(i1)
    outputs = results()
    then_region = region(Yield.name)
    else_region = region(Yield.name)

    @classmethod
    def parse_outputs(cls, parser: Parser, draft: Draft) -> None:
        draft.types["outputs"] = parse_arrow(parser)

    def print_outputs(self, printer: Printer) -> None:
        printer.write(f" -> ({printer.types(self.results)})" if self.results else "")

    def check(self, symbols: Symbols) -> None:
        if self.results and not self.else_region.blocks:
            raise self.error("must have an else block if defining values")
        for body in self.regions if self.else_region.blocks else [self.then_region]:
            check_block(self, body, (), self.result_types)


class Condition(Op):
    name = "scf.condition"
    syntax = "($condition) attr-dict` $values : type($values)`"
    is_terminator = True
    parents = ("scf.while",)
    condition = operand(i1)
    values = operands()


class While(Op):
    name = "scf.while"
    lowered_by = For.lowered_by
    inits = operands()
    outputs = results()
    before = region()
    after = region()

    @classmethod
    def parse(cls, parser: Parser) -> Self:  # type: ignore[override]
        draft, carried = Draft(), list["Argument"]()
        if parser.token.text == "(":
            carried, draft.operands["inits"] = parse_assignments(parser)
        parser.require(":")
        type = parser.parse_function_type()
        give_types(parser, carried, type.inputs.data)
        draft.types.update(inits=type.inputs.data, outputs=type.outputs.data)
        draft.parts["before"] = [parser.region(carried)]
        parser.require("do")
        draft.parts["after"] = [parser.region()]
        draft.attributes = parser.dictionary(keyword=True)
        return cls.from_draft(parser, draft)

    def print(self, printer: Printer) -> None:  # type: ignore[override]
        if self.inits:
            printer.write(" " + assignments(printer, self.before.block.args, self.inits))
        printer.write(f" : {printer.signature(self.operand_types, self.result_types)} ")
        printer.region(self.before, arguments=False)
        printer.write(" do ")
        printer.region(self.after)
        printer.attributes(self.unspoken(), keyword=True)

    def check(self, symbols: Symbols) -> None:
        check_block(self, self.before, self.operand_types, [i1, *self.result_types])
        check_block(self, self.after, self.result_types, self.operand_types)


class WithArrow(Op):
    outputs = results()

    @classmethod
    def parse_outputs(cls, parser: Parser, draft: Draft) -> None:
        draft.types["outputs"] = parse_arrow(parser)

    def print_outputs(self, printer: Printer) -> None:
        printer.write(f" -> {printer.result_types(self.result_types)}" if self.results else "")


define(
    "scf.execute_region",
    "@outputs` no_inline$no_inline` $body attr-dict",
    WithArrow,
    no_inline=flag(),
    body=region(),
)


class IndexSwitch(Op):
    name = "scf.index_switch"
    lowered_by = If.lowered_by
    syntax = "$selector attr-dict` -> type($outputs)` @cases"
    spoken_by_pieces = ("cases",)
    selector = operand(INDEX)
    outputs = results()
    cases = prop(kinds.I64_ARRAY)
    default = region(Yield.name)
    bodies = regions(Yield.name)

    @classmethod
    def parse_cases(cls, parser: Parser, draft: Draft) -> None:
        values, bodies = [], []
        while parser.accept("case"):
            values.append(parser.integer())
            bodies.append(parser.region(ends_with=Yield.name))
        parser.require("default")
        draft.parts.update(bodies=bodies, default=[parser.region(ends_with=Yield.name)])
        draft.properties["cases"] = kinds.I64_ARRAY.encode(values)

    def print_cases(self, printer: Printer) -> None:
        for value, body in zip(self.cases, self.bodies, strict=True):
            printer.break_line()
            printer.write(f"case {value} ")
            printer.region(body)
        printer.break_line()
        printer.write("default ")
        printer.region(self.default, ends_with=Yield.name)

    def check(self, symbols: Symbols) -> None:
        if not len(self.cases) == len(set(self.cases)) == len(self.bodies):
            raise self.error("needs one region for each case, and no case twice")
        for body in self.regions:
            check_block(self, body, (), self.result_types)


define(
    "scf.reduce",
    "`($values : type($values))`` $reductions` attr-dict",
    values=operands(),
    reductions=regions(),
    is_terminator=True,
)
define("scf.reduce.return", "$value attr-dict : type($value)", value=operand(), is_terminator=True)


class Parallel(WithArrow):
    name = "scf.parallel"
    syntax = (
        " (@counters) = ($lower_bounds) to ($upper_bounds) step ($steps)` init ($inits)`@outputs"
        " @body attr-dict"
    )
    lower_bounds = operands(INDEX)
    upper_bounds = operands(INDEX)
    steps = operands(INDEX)
    inits = operands(like("outputs"))
    body = region("scf.reduce")

    @classmethod
    def parse_counters(cls, parser: Parser, draft: Draft) -> None:
        draft.parts["counters"] = parser.separated(lambda: parser.argument(INDEX))

    def print_counters(self, printer: Printer) -> None:
        printer.write(printer.values(self.body.block.args))

    @classmethod
    def parse_body(cls, parser: Parser, draft: Draft) -> None:
        draft.parts["body"] = [parser.region(draft.parts["counters"], "scf.reduce")]

    def print_body(self, printer: Printer) -> None:
        printer.region(self.body, arguments=False)

    def check(self, symbols: Symbols) -> None:
        if not len(self.lower_bounds) == len(self.upper_bounds) == len(self.steps) > 0:
            raise self.error("needs as many bounds as steps, and at least one")
        check_block(self, self.body, [INDEX] * len(self.steps), self.result_types)


InParallel = define(
    "scf.forall.in_parallel",
    "$body attr-dict",
    body=region(),
    is_terminator=True,
    needs_terminator=False,
)


class Forall(Op):
    """Custom syntax covers the loops without shared tensors."""

    name = "scf.forall"
    lower_bounds = operands(INDEX)
    upper_bounds = operands(INDEX)
    steps = operands(INDEX)
    shared = operands()
    outputs = results(like("shared"))
    static_lower_bounds = prop(kinds.I64_ARRAY, key="staticLowerBound")
    static_upper_bounds = prop(kinds.I64_ARRAY, key="staticUpperBound")
    static_steps = prop(kinds.I64_ARRAY, key="staticStep")
    mapping = optional_prop(kinds.LIST)
    body = region(InParallel.name)

    _KEYS = ("staticLowerBound", "staticUpperBound", "staticStep")

    @classmethod
    def parse(cls, parser: Parser) -> Self:  # type: ignore[override]
        draft, counters = Draft(), parser.enclosed("()", lambda: parser.argument(INDEX))
        normalized = parser.token.text == "in"
        parts = (
            ("=", "lower_bounds", 0),
            ("in" if normalized else "to", "upper_bounds", None),
            ("step", "steps", 1),
        )
        for key, (keyword, field, usual) in zip(cls._KEYS, parts, strict=True):
            numbers: Sequence[int]
            if normalized and usual is not None:
                numbers = [usual] * len(counters)
            else:
                parser.require(keyword)
                numbers, draft.operands[field] = parser.mixed_list("()")
            draft.properties[key] = kinds.I64_ARRAY.encode(numbers)
        body = parser.region(counters, InParallel.name)
        for block in body.blocks:
            if block.last_op and block.last_op.regions and not block.last_op.regions[0].blocks:
                block.last_op.regions[0].add_block(Block())
        draft.parts["body"], draft.types["shared"] = [body], []
        draft.attributes = parser.dictionary()
        return cls.from_draft(parser, draft)

    def _ranges(self) -> list[tuple[Sequence[int], Sequence[SSAValue]]]:
        numbers = (self.static_lower_bounds, self.static_upper_bounds, self.static_steps)
        return list(zip(numbers, (self.lower_bounds, self.upper_bounds, self.steps), strict=True))

    def print(self, printer: Printer) -> None:  # type: ignore[override]
        start, stop, step = (f"({printer.mixed_list(*pair)})" for pair in self._ranges())
        normalized = not any(self.static_lower_bounds) and set(self.static_steps) <= {1}
        printer.write(f" ({printer.values(self.body.block.args)}) ")
        printer.write(f"in {stop} " if normalized else f"= {start} to {stop} step {step} ")
        printer.region(self.body, arguments=False, ends_with=InParallel.name)
        printer.attributes(self.unspoken(*self._KEYS))

    def fits_syntax(self) -> bool:
        inside = self.body.block.last_op
        return (
            super().fits_syntax()
            and not self.shared
            and len(list(inside.walk() if inside else ())) == 1
        )

    def check(self, symbols: Symbols) -> None:
        rank = len(self.static_steps)
        if any((len(n), n.count(DYNAMIC_INDEX)) != (rank, len(v)) for n, v in self._ranges()):
            raise self.error("needs two bounds and a step for each dimension")
        check_block(self, self.body, [INDEX] * rank + list(self.result_types), None)
