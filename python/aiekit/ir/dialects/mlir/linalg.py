"""The linalg ops that IRON and mlir-air leave in core bodies."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar, Self

from xdsl.dialects.builtin import AffineMapAttr, AnyFloat, ArrayAttr, IntegerType, i1
from xdsl.ir import Attribute, Block, Region, SSAValue
from xdsl.ir.affine import AffineDimExpr, AffineMap

from aiekit.ir.declare import kinds, registry
from aiekit.ir.declare.fields import operands, optional_prop, prop, region, result
from aiekit.ir.declare.op import Op, define
from aiekit.ir.declare.template import Draft
from aiekit.ir.declare.type_rules import element
from aiekit.ir.dialects.mlir.scf import WithArrow
from aiekit.ir.dialects.mlir.vector import IteratorList
from aiekit.ir.read.parser import Parser
from aiekit.ir.values.attributes import INDEX, OpaqueAttr
from aiekit.ir.write.printer import Printer

_SIGNED = OpaqueAttr("#linalg.type_fn<cast_signed>")
_ITERATORS = IteratorList("#linalg.iterator_type")

Yield = define(
    "linalg.yield",
    "` $values` attr-dict` : type($values)`",
    values=operands(),
    is_terminator=True,
)
define("linalg.index", "$dim attr-dict : type($result)", dim=prop(kinds.I64), result=result(INDEX))

_OPERANDS = "` ins($ins : type($ins))`` outs($outs : type($outs))`"


class _Structured(WithArrow):
    ins = operands()
    outs = operands()
    body = region()

    def argument_names(self, region: Region) -> Sequence[str]:
        return ["in"] * len(self.ins) + ["out"] * len(self.outs)


class Generic(_Structured):
    name = "linalg.generic"
    syntax = f" @traits{_OPERANDS}@extra $body@outputs"
    indexing_maps = prop(kinds.LIST)
    iterator_types = prop(_ITERATORS)
    doc = optional_prop(kinds.STRING)
    library_call = optional_prop(kinds.STRING)

    @classmethod
    def parse_traits(cls, parser: Parser, draft: Draft) -> None:
        draft.attributes = _ITERATORS.parse_traits(parser)

    def print_traits(self, printer: Printer) -> None:
        printer.write(_ITERATORS.traits_text(printer, self))

    @classmethod
    def parse_extra(cls, parser: Parser, draft: Draft) -> None:
        if parser.accept("attrs"):
            parser.require("=")
            draft.attributes |= parser.dictionary()

    def print_extra(self, printer: Printer) -> None:
        printer.write(f" attrs =  {printer.dictionary(self.attributes)}" if self.attributes else "")


def _arith(name: str, **fields: Any) -> Op:
    return registry.spellings(f"arith.{name}")[0](**fields)


def _signed_cast(source: Attribute, target: Attribute) -> str | None:
    """The arith op that converts one scalar type to another, if we know one."""
    if isinstance(source, IntegerType) and isinstance(target, IntegerType):
        return "extsi" if source.bitwidth < target.bitwidth else "trunci"
    if isinstance(source, AnyFloat) and isinstance(target, AnyFloat):
        return "extf" if source.bitwidth < target.bitwidth else "truncf"
    if isinstance(source, IntegerType) and isinstance(target, AnyFloat):
        return "sitofp"
    return "fptosi" if isinstance(source, AnyFloat) and isinstance(target, IntegerType) else None


class _Named(_Structured):
    """An op whose body follows from its name. Custom syntax leaves it out; generic form has it."""

    syntax = f"attr-dict{_OPERANDS}@outputs"
    arity: ClassVar[int] = 1

    @classmethod
    def compute(cls, block: Block, inputs: Sequence[SSAValue], output: SSAValue) -> SSAValue:
        return inputs[0]

    @staticmethod
    def apply(block: Block, operator: str, left: SSAValue, right: SSAValue) -> SSAValue:
        if isinstance(left.type, AnyFloat):
            block.add_op(op := _arith(operator + "f", a=left, b=right, result=left.type))
        else:
            block.add_op(op := _arith(operator + "i", lhs=left, rhs=right, result=left.type))
        return op.results[0]

    @classmethod
    def implied_body(cls, ins: Sequence[Attribute], outs: Sequence[Attribute]) -> Region | None:
        block = Block(arg_types=map(element, [*ins, *outs]))
        if (len(ins), len(outs)) != (cls.arity, 1) or i1 in block.arg_types:
            return None
        *arguments, output = block.args
        inputs: list[SSAValue] = []
        for argument in arguments:
            if argument.type == output.type:
                inputs.append(argument)
            elif name := _signed_cast(argument.type, output.type):
                block.add_op(cast := _arith(name, source=argument, result=output.type))
                inputs.append(cast.results[0])
            else:
                return None
        block.add_op(Yield(values=[cls.compute(block, inputs, output)]))
        return Region(block)

    @classmethod
    def from_draft(cls, parser: Parser, draft: Draft) -> Self:
        body = cls.implied_body(draft.types.get("ins", ()), draft.types.get("outs", ()))
        if body is None or draft.attributes.get("cast", _SIGNED) != _SIGNED:
            parser.fail(
                f"'{cls.name}' with these operands can be read only in generic form;"
                " print the file with --mlir-print-op-generic",
                parser.token.previous_end - 1,
            )
        for part in (*body.block.args, *body.block.ops):
            part.location = parser.op_location
        draft.parts["body"] = [body]
        return super().from_draft(parser, draft)

    def fits_syntax(self) -> bool:
        ins, outs = ([value.type for value in values] for values in (self.ins, self.outs))
        body = self.implied_body(ins, outs)
        return (
            super().fits_syntax()
            and self.get_attr_or_prop("cast") in (None, _SIGNED)
            and body is not None
            and body.is_structurally_equivalent(self.body)
        )


class _Elementwise(_Named):
    arity = 2

    @classmethod
    def compute(cls, block: Block, inputs: Sequence[SSAValue], output: SSAValue) -> SSAValue:
        return cls.apply(block, cls.name.partition(".")[2], *inputs)


class Matmul(_Named):
    name = "linalg.matmul"
    arity = 2
    cast = optional_prop(kinds.ANY)
    indexing_maps = prop(
        kinds.LIST,
        ArrayAttr(
            AffineMapAttr(AffineMap(3, 0, (AffineDimExpr(row), AffineDimExpr(column))))
            for row, column in ((0, 2), (2, 1), (0, 1))
        ),
    )

    @classmethod
    def compute(cls, block: Block, inputs: Sequence[SSAValue], output: SSAValue) -> SSAValue:
        return cls.apply(block, "add", output, cls.apply(block, "mul", *inputs))

    def fits_syntax(self) -> bool:
        return super().fits_syntax() and "indexing_maps" not in self.unspoken()


define("linalg.fill", None, _Named)
define("linalg.copy", None, _Named, cast=optional_prop(kinds.ANY))
for _name in ("add", "sub", "mul"):
    define(f"linalg.{_name}", None, _Elementwise)
