"""The builtin dialect."""

from __future__ import annotations

from xdsl.ir import Block, Region

from aiekit.ir.declare import kinds
from aiekit.ir.declare.fields import operands, optional_prop, region, results
from aiekit.ir.declare.op import Op
from aiekit.ir.declare.symbols import Symbols
from aiekit.ir.declare.template import Draft
from aiekit.ir.read.parser import Parser
from aiekit.ir.write.printer import Printer


class Module(Op):
    name = "builtin.module"
    syntax = "` $sym_name` attr-dict-with-keyword @body"
    isolated = graph_regions = symbol_table = True
    needs_terminator = False
    default_dialect = "builtin"
    sym_name = optional_prop(kinds.SYMBOL_NAME)
    sym_visibility = optional_prop(kinds.STRING)
    body = region()

    resources = ""
    """The file's `{-# ... #-}` section, as it was written."""

    @classmethod
    def parse_body(cls, parser: Parser, draft: Draft) -> None:
        body = parser.region()
        draft.parts["body"] = [body if body.first_block else Region(Block())]

    def print_body(self, printer: Printer) -> None:
        printer.region(self.body)

    def check(self, symbols: Symbols) -> None:
        if len(self.body.blocks) != 1 or self.body.block.args:
            raise self.error("needs one block, without arguments")


class UnrealizedConversionCast(Op):
    name = "builtin.unrealized_conversion_cast"
    syntax = "` $inputs : type($inputs)` to type($outputs) attr-dict"
    inputs = operands()
    outputs = results()

    def fits_syntax(self) -> bool:
        return bool(self.results) and super().fits_syntax()
