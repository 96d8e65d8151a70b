"""The func dialect."""

from __future__ import annotations

from xdsl.dialects.builtin import FunctionType

from aiekit.ir.declare import kinds
from aiekit.ir.declare.fields import (
    Constraint,
    flag,
    operand,
    operands,
    optional_prop,
    prop,
    result,
    results,
)
from aiekit.ir.declare.op import Op, define
from aiekit.ir.declare.signature import Function
from aiekit.ir.declare.symbols import Symbols
from aiekit.ir.declare.template import Draft
from aiekit.ir.read.parser import Parser
from aiekit.ir.write.printer import Printer


class Func(Function):
    name = "func.func"
    default_dialect = "func"
    no_inline = flag()


class Return(Op):
    name = "func.return"
    syntax = "attr-dict` $values : type($values)`"
    is_terminator = True
    parents = (Func.name,)
    values = operands()

    def check(self, symbols: Symbols) -> None:
        function = self.parent_op()
        assert isinstance(function, Func)
        if tuple(self.operand_types) != function.function_type.outputs.data:
            raise self.error(f"operands do not match the result types of @{function.sym_name}")


class Call(Op):
    name = "func.call"
    syntax = "$callee($arguments) attr-dict : functional-type($arguments, $outputs)"
    callee = prop(kinds.SYMBOL)
    arg_attrs = optional_prop(kinds.LIST)
    res_attrs = optional_prop(kinds.LIST)
    no_inline = flag()
    arguments = operands()
    outputs = results()

    def check(self, symbols: Symbols) -> None:
        function = symbols.nearest(self, self.callee)
        if not isinstance(function, Func):
            raise self.error(f"'{self.callee}' does not reference a valid function")
        type = function.function_type
        if (self.operand_types, self.result_types) != (type.inputs.data, type.outputs.data):
            raise self.error(f"types do not match those of @{self.callee}")


class CallIndirect(Op):
    name = "func.call_indirect"
    syntax = "$callee($arguments) attr-dict : @signature"
    callee = operand(Constraint("a function", lambda type: isinstance(type, FunctionType)))
    arguments = operands()
    outputs = results()

    @classmethod
    def parse_signature(cls, parser: Parser, draft: Draft) -> None:
        type = parser.parse_function_type()
        draft.types.update(callee=[type], arguments=type.inputs.data, outputs=type.outputs.data)

    def print_signature(self, printer: Printer) -> None:
        printer.write(printer.text(self.callee.type))

    def check(self, symbols: Symbols) -> None:
        if self.callee.type != FunctionType.from_lists(self.operand_types[1:], self.result_types):
            raise self.error("types do not match those of the callee")


define(
    "func.constant",
    "attr-dict $value : type($result)",
    value=prop(kinds.SYMBOL),
    result=result(),
    result_names=lambda op: ["f"],
)
