"""The cf dialect."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import islice

from xdsl.dialects.builtin import IntegerType, VectorType, i1
from xdsl.ir import Attribute, Block, SSAValue

from aiekit.ir.declare import kinds
from aiekit.ir.declare.fields import (
    Constraint,
    operand,
    operands,
    optional_prop,
    prop,
    successor,
    successors,
)
from aiekit.ir.declare.op import Op, define
from aiekit.ir.declare.symbols import Symbols
from aiekit.ir.declare.template import Draft
from aiekit.ir.read.parser import Parser, Use
from aiekit.ir.values.dense import Dense, pack_literals
from aiekit.ir.write.printer import Printer


def _check_edge(op: Op, target: Block, values: Sequence[SSAValue]) -> None:
    if tuple(value.type for value in values) != tuple(target.arg_types):
        raise op.error("branch operands do not match the arguments of the target block")


class Branch(Op):
    name = "cf.br"
    syntax = "$target`($values : type($values))` attr-dict"
    is_terminator = True
    values = operands()
    target = successor()

    def check(self, symbols: Symbols) -> None:
        _check_edge(self, self.target, self.values)


class ConditionalBranch(Op):
    name = "cf.cond_br"
    syntax = (
        "$condition` weights($branch_weights)`, $if_true`($true_values : type($true_values))`,"
        " $if_false`($false_values : type($false_values))` attr-dict"
    )
    is_terminator = True
    condition = operand(i1)
    true_values = operands()
    false_values = operands()
    branch_weights = optional_prop(kinds.I32_ARRAY)
    if_true = successor()
    if_false = successor()

    def check(self, symbols: Symbols) -> None:
        _check_edge(self, self.if_true, self.true_values)
        _check_edge(self, self.if_false, self.false_values)


class Switch(Op):
    name = "cf.switch"
    syntax = "$selector : type($selector), [@cases] attr-dict"
    spoken_by_pieces = ("case_values", "case_operand_segments")
    is_terminator = True
    selector = operand(Constraint("an integer", lambda type: isinstance(type, IntegerType)))
    default_values = operands()
    case_operands = operands()
    case_values = optional_prop(kinds.Plain(Dense, "a dense constant"))
    case_operand_segments = prop(kinds.I32_ARRAY)
    default = successor()
    cases = successors()

    @classmethod
    def parse_cases(cls, parser: Parser, draft: Draft) -> None:
        def edge() -> tuple[Block, Sequence[Use], Sequence[Attribute]]:
            parser.require(":")
            target = parser.parse_successor()
            if not parser.accept("("):
                return target, [], []
            uses = parser.uses()
            parser.require(":")
            types = parser.separated(parser.parse_type)
            parser.require(")")
            return target, uses, types

        parser.require("default")
        target, draft.operands["default_values"], draft.types["default_values"] = edge()
        literals, edges = [], []
        while parser.accept(","):
            literals.append(str(parser.integer()))
            edges.append(edge())
        draft.parts.update(default=[target], cases=[block for block, _, _ in edges])
        draft.operands["case_operands"] = [use for _, uses, _ in edges for use in uses]
        draft.types["case_operands"] = [type for _, _, types in edges for type in types]
        sizes = [len(uses) for _, uses, _ in edges]
        draft.properties["case_operand_segments"] = kinds.I32_ARRAY.encode(sizes)
        (type,) = draft.types["selector"]
        if literals and isinstance(type, IntegerType) and type.bitwidth:
            data = pack_literals(literals, type)
            draft.properties["case_values"] = Dense.of(VectorType(type, [len(edges)]), data)

    def _edges(self) -> list[tuple[Block, Sequence[SSAValue]]]:
        values = iter(self.case_operands)
        groups = (list(islice(values, size)) for size in self.case_operand_segments)
        return [(self.default, self.default_values), *zip(self.cases, groups, strict=True)]

    def print_cases(self, printer: Printer) -> None:
        values = self.case_values.values() if self.case_values else []
        bits = getattr(self.selector.type, "bitwidth", 0)
        keys = ["default", *(value % (1 << bits) for value in values)]
        with printer.indented():
            for key, (target, given) in zip(keys, self._edges(), strict=True):
                printer.write("" if key == "default" else ",")
                printer.break_line()
                passed = f"({printer.values(given)} : {printer.types(given)})" if given else ""
                printer.write(f"{key}: {printer.label(target)}{passed}")
        printer.break_line()

    def check(self, symbols: Symbols) -> None:
        sizes, values = self.case_operand_segments, self.case_values
        if (
            len(sizes) != len(self.cases)
            or min(sizes, default=0) < 0
            or sum(sizes) != len(self.case_operands)
            or (values and values.type)
            != (VectorType(self.selector.type, [len(sizes)]) if sizes else None)
        ):
            raise self.error(
                "needs one value of the flag's type and one operand group for each case"
            )
        for target, passed in self._edges():
            _check_edge(self, target, passed)


define("cf.assert", "$condition, $msg attr-dict", condition=operand(i1), msg=prop(kinds.STRING))
