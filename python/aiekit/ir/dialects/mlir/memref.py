"""The memref dialect."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.dialects.builtin import MemRefType, UnitAttr
from xdsl.ir import Attribute

from aiekit.ir.declare import kinds
from aiekit.ir.declare.fields import (
    Property,
    flag,
    implied_prop,
    like,
    operand,
    operands,
    optional_prop,
    prop,
    result,
    results,
)
from aiekit.ir.declare.op import Op, define
from aiekit.ir.declare.symbols import Symbols
from aiekit.ir.declare.template import Draft
from aiekit.ir.declare.type_rules import MEMREF, RANKED_MEMREF, element, shape, tensor_of
from aiekit.ir.dialects.mlir.arith import Cast, Pure
from aiekit.ir.read.parser import Parser
from aiekit.ir.values.attributes import INDEX, UNIT, TypedLiteral
from aiekit.ir.values.dense import Dense
from aiekit.ir.write.printer import Printer


class Moving(Op):
    """An op with properties that MLIR 22 writes as `{key = value}` and MLIR 24 as `key = value`.

    Both are read. Only generic form suits both versions, so that is printed if one is set.
    """

    def fits_syntax(self) -> bool:
        return super().fits_syntax() and not self.properties.keys() & {"alignment", "nontemporal"}


class Access(Moving):
    """A load or store of `base[indices]`."""

    alignment = optional_prop(kinds.I64)
    nontemporal = implied_prop(kinds.BOOL, False)

    def check(self, symbols: Symbols) -> None:
        check_indices(self)


HINTS = "` alignment = $alignment`` nontemporal = $nontemporal`"


def check_indices(op: Op) -> None:
    """The field `indices` must match the rank of the field `base`."""
    rank = len(shape(op.values_of("base")[0].type))
    if len(op.values_of("indices")) != rank:
        raise op.error(f"requires {rank} indices")


def _named(name: str) -> object:
    return lambda op: [name]


def _metadata_names(op: Op) -> list[str | None]:
    return ["base_buffer", "offset", "sizes", *[None] * (len(op.results) // 2 - 2), "strides"]


class Load(Access):
    name = "memref.load"
    syntax = f"$base[$indices]{HINTS} attr-dict : type($base)"
    base = operand(RANKED_MEMREF)
    indices = operands(INDEX)
    result = result(like("base", element))


class Store(Access):
    name = "memref.store"
    syntax = f"$value, $base[$indices]{HINTS} attr-dict : type($base)"
    value = operand(like("base", element))
    base = operand(RANKED_MEMREF)
    indices = operands(INDEX)


def parse_initial_value(parser: Parser, memref: Attribute) -> Attribute:
    """A constant whose type follows from the memref that it fills."""
    if not isinstance(memref, MemRefType):
        parser.fail("only a ranked memref can have an initial value")
    return parser.parse_elements(tensor_of(memref))


def fills(value: Attribute | None, memref: Attribute) -> bool:
    """Whether `parse_initial_value` would give the value's own type."""
    return isinstance(value, Dense | TypedLiteral) and value.type == tensor_of(memref)


class Global(Moving):
    name = "memref.global"
    syntax = (
        "` $sym_visibility`` constant$constant` $sym_name : $type@initial_value"
        "` alignment = $alignment` attr-dict"
    )
    spoken_by_pieces = ("initial_value",)
    sym_name = prop(kinds.SYMBOL_NAME)
    sym_visibility = optional_prop(kinds.STRING)
    type: Property[MemRefType[Attribute]] = prop(kinds.Plain(MemRefType, "a ranked memref"))
    initial_value = optional_prop(kinds.ANY)
    """`Dense` data, or a unit attribute for `uninitialized`."""
    constant = flag()
    alignment = optional_prop(kinds.I64)

    @classmethod
    def parse_initial_value(cls, parser: Parser, draft: Draft) -> None:
        if parser.accept("="):
            draft.properties["initial_value"] = (
                UNIT
                if parser.accept("uninitialized")
                else parse_initial_value(parser, draft.properties["type"])
            )

    def print_initial_value(self, printer: Printer) -> None:
        if (value := self.initial_value) is not None:
            printer.write(" = " + ("uninitialized" if value == UNIT else printer.untyped(value)))

    def check(self, symbols: Symbols) -> None:
        value = self.initial_value
        if not (value is None or isinstance(value, UnitAttr) or fills(value, self.type)):
            raise self.error("needs an initial value with the shape and elements of its type")


class GetGlobal(Pure):
    name = "memref.get_global"
    syntax = "$symbol : type($result) attr-dict"
    symbol = prop(kinds.SYMBOL, key="name")
    result = result(RANKED_MEMREF)

    def check(self, symbols: Symbols) -> None:
        target = symbols.nearest(self, self.symbol)
        if not isinstance(target, Global):
            raise self.error(f"'{self.symbol}' does not reference a valid global memref")
        if target.type is not self.result.type and target.type != self.result.type:
            raise self.error(f"result type does not match that of @{self.symbol}")


for _name in ("alloc", "alloca"):
    define(
        f"memref.{_name}",
        "($sizes)`[$symbols]`` alignment = $alignment` attr-dict : type($result)",
        Moving,
        sizes=operands(INDEX),
        symbols=operands(INDEX),
        alignment=optional_prop(kinds.I64),
        result=result(RANKED_MEMREF),
        result_names=_named(_name),
    )

define("memref.dealloc", "$base attr-dict : type($base)", base=operand(MEMREF))
define("memref.cast", None, Cast, result_names=_named("cast"))
define("memref.memory_space_cast", None, Cast, result_names=_named("memspacecast"))
define("memref.rank", "$base attr-dict : type($base)", base=operand(MEMREF), result=result(INDEX))
define(
    "memref.copy",
    "$source, $target attr-dict : type($source) to type($target)",
    source=operand(MEMREF),
    target=operand(MEMREF),
)
define(
    "memref.dim",
    "attr-dict $base, $index : type($base)",
    Pure,
    base=operand(MEMREF),
    index=operand(INDEX),
    result=result(INDEX),
    result_names=_named("dim"),
)
define(
    "memref.reshape",
    "$base($sizes) attr-dict : (type($base), type($sizes)) -> type($result)",
    base=operand(MEMREF),
    sizes=operand(RANKED_MEMREF),
    result=result(MEMREF),
    result_names=_named("reshape"),
)
define(
    "memref.extract_aligned_pointer_as_index",
    "$base : type($base) -> type($result) attr-dict",
    base=operand(MEMREF),
    result=result(INDEX),
    result_names=_named("intptr"),
)
define(
    "memref.extract_strided_metadata",
    "$base : type($base) -> type($parts) attr-dict",
    base=operand(RANKED_MEMREF),
    parts=results(),
    result_names=_metadata_names,
    fits_syntax=lambda op: bool(op.results) and Op.fits_syntax(op),
)
define(
    "memref.assume_alignment",
    "$base, $alignment attr-dict : type($base)",
    base=operand(MEMREF),
    alignment=prop(kinds.I32),
    result=result(like("base")),
    result_names=_named("assume_align"),
)


class View(Pure):
    name = "memref.view"
    syntax = "$base[$shift][$sizes] attr-dict : type($base) to type($result)"
    base = operand(RANKED_MEMREF)
    shift = operand(INDEX)
    sizes = operands(INDEX)
    result = result(RANKED_MEMREF)

    def result_names(self) -> Sequence[str]:
        return ["view"]


class Strided(Pure):
    base = operand(MEMREF)
    offsets = operands(INDEX)
    sizes = operands(INDEX)
    strides = operands(INDEX)
    static_offsets = prop(kinds.I64_ARRAY)
    static_sizes = prop(kinds.I64_ARRAY)
    static_strides = prop(kinds.I64_ARRAY)
    result = result(RANKED_MEMREF)

    def result_names(self) -> Sequence[str]:
        return [self.name.partition(".")[2]]


class Subview(Strided):
    name = "memref.subview"
    syntax = (
        "${base}mixed($offsets, $static_offsets) mixed($sizes, $static_sizes)"
        " mixed($strides, $static_strides) attr-dict : type($base) to type($result)"
    )


class ReinterpretCast(Strided):
    name = "memref.reinterpret_cast"
    syntax = (
        "$base to offset: mixed($offsets, $static_offsets), sizes: mixed($sizes, $static_sizes),"
        " strides: mixed($strides, $static_strides) attr-dict : type($base) to type($result)"
    )


define(
    "memref.collapse_shape",
    "$base $reassociation attr-dict : type($base) into type($result)",
    Pure,
    base=operand(RANKED_MEMREF),
    reassociation=prop(kinds.LIST),
    result=result(RANKED_MEMREF),
    result_names=_named("collapse_shape"),
)
define(
    "memref.expand_shape",
    "$base $reassociation output_shape mixed($sizes, $static_output_shape) attr-dict"
    " : type($base) into type($result)",
    Pure,
    base=operand(RANKED_MEMREF),
    sizes=operands(INDEX),
    reassociation=prop(kinds.LIST),
    static_output_shape=prop(kinds.I64_ARRAY),
    result=result(RANKED_MEMREF),
    result_names=_named("expand_shape"),
)
