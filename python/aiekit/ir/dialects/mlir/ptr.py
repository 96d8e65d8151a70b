"""The ptr dialect, as of MLIR 22. xDSL's `ptr_xdsl` is another one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

from xdsl.dialects.builtin import (
    MemRefType,
    TensorType,
    UnrankedMemRefType,
    VectorType,
    i8,
)
from xdsl.ir import Attribute, ParametrizedAttribute, TypeAttribute

from aiekit.ir.declare import kinds, registry
from aiekit.ir.declare.fields import (
    Constraint,
    like,
    operand,
    optional_operand,
    optional_prop,
    prop,
    result,
)
from aiekit.ir.declare.op import Op, define
from aiekit.ir.declare.symbols import Symbols
from aiekit.ir.declare.template import Draft
from aiekit.ir.declare.type_rules import INTEGER, INTEGER_LIKE, MEMREF, element, mask, shape
from aiekit.ir.read.attribute_parser import AttributeParser
from aiekit.ir.read.parser import Parser
from aiekit.ir.values.attributes import UNIT, TypedLiteral
from aiekit.ir.write.attribute_printer import AttributePrinter
from aiekit.ir.write.printer import Printer


@registry.attribute
class GenericSpace(ParametrizedAttribute):
    name = "ptr.generic_space"


@registry.attribute
class Pointer(ParametrizedAttribute, TypeAttribute):
    name = "ptr.ptr"
    memory_space: Attribute


@registry.attribute
class Metadata(ParametrizedAttribute, TypeAttribute):
    """All that a memref holds besides its base address: offset, sizes and strides."""

    name = "ptr.ptr_metadata"
    described: Attribute


GENERIC_SPACE = GenericSpace()
GENERIC_POINTER = Pointer(GENERIC_SPACE)

_POINTER = Constraint("a pointer", lambda type: isinstance(type, Pointer))
_POINTERS = Constraint(
    "a pointer, or a vector or tensor of them",
    lambda type: _POINTER.allows(element(type)) and not MEMREF.allows(type),
)
_ROW = Constraint(
    "a vector or tensor of one dimension",
    lambda type: isinstance(type, VectorType | TensorType) and len(shape(type)) == 1,
)
_BARE_POINTER = kinds.Body(Pointer)


def _with_element(shaped: Attribute, scalar: Attribute) -> Attribute:
    if isinstance(shaped, VectorType):
        return VectorType(scalar, shaped.shape, shaped.scalable_dims)
    if isinstance(shaped, TensorType):
        return TensorType(scalar, shaped.shape, shaped.encoding)
    return scalar


class _Cast(Op):
    """Between a memref and a pointer, whose type is written without `!ptr.ptr`."""

    @classmethod
    def parse_pointer(cls, parser: Parser, draft: Draft) -> None:
        draft.types["pointer"] = [_BARE_POINTER.parse(parser)]

    def print_pointer(self, printer: Printer) -> None:
        printer.write(_BARE_POINTER.text(printer, self.values_of("pointer")[0].type))

    def check(self, symbols: Symbols) -> None:
        pointer, memref = (self.values_of(field)[0].type for field in ("pointer", "memref"))
        assert isinstance(pointer, Pointer) and isinstance(memref, MemRefType | UnrankedMemRefType)
        if pointer.memory_space != memref.memory_space:
            raise self.error("expected the input and output to have the same memory space")


class ToPtr(_Cast):
    """The base address of a memref, without its offset."""

    name = "ptr.to_ptr"
    syntax = "$memref attr-dict : type($memref) -> @pointer"
    memref = operand(MEMREF)
    pointer = result(_POINTER)


class FromPtr(_Cast):
    name = "ptr.from_ptr"
    syntax = "$pointer` metadata $metadata` attr-dict : @pointer -> type($memref)"
    pointer = operand(_POINTER)
    metadata = optional_operand(like("memref", Metadata))
    memref = result(MEMREF)


class GetMetadata(Op):
    name = "ptr.get_metadata"
    syntax = "$memref attr-dict : type($memref)"
    memref = operand(MEMREF)
    metadata = result(like("memref", Metadata))


class PtrAdd(Op):
    """`offset` counts bytes."""

    name = "ptr.ptr_add"
    syntax = "` $flags` $base, $offset attr-dict : type($base), type($offset)@result"
    flags = prop(kinds.Enum("none nusw nuw inbounds"), "none")
    base = operand(_POINTERS)
    offset = operand(INTEGER_LIKE)
    result = result(_POINTERS)

    @staticmethod
    def _sum_type(base: Attribute, offset: Attribute) -> Attribute:
        return _with_element(offset, base) if isinstance(base, Pointer) else base

    @classmethod
    def parse_result(cls, parser: Parser, draft: Draft) -> None:
        draft.types["result"] = [cls._sum_type(*draft.types["base"], *draft.types["offset"])]

    def print_result(self, printer: Printer) -> None:
        """The type is implied."""

    def check(self, symbols: Symbols) -> None:
        base, offset = self.operand_types
        if shape(base) and shape(offset) and mask(base) != mask(offset):
            raise self.error("shapes of base and offset must match")
        if self.result.type != self._sum_type(base, offset):
            raise self.error("result type does not follow from the operand types")


class _Wrapping(kinds.Enum):
    """`nuw`, `nsw` or both, with a bar between."""

    def __init__(self) -> None:
        super().__init__("none nuw nsw nuw|nsw", type=i8)

    def parse(self, parser: AttributeParser) -> Attribute:
        bits = self.number(super().parse(parser))
        while parser.accept("|"):
            bits |= self.number(super().parse(parser))
        return self.encode(self.keywords[bits])

    def text(self, printer: AttributePrinter, attribute: Attribute) -> str:
        return self.decode(attribute)


class PtrDiff(Op):
    name = "ptr.ptr_diff"
    syntax = "` $flags` $lhs, $rhs attr-dict : type($lhs) -> type($result)"
    flags = prop(_Wrapping(), "none")
    lhs = operand(_POINTERS)
    rhs = operand(like("lhs"))
    result = result(INTEGER_LIKE)

    def check(self, symbols: Symbols) -> None:
        if mask(self.lhs.type) != mask(self.result.type):
            raise self.error("requires the same shape for all operands and results")


class Constant(Op):
    name = "ptr.constant"
    syntax = "attr-dict $value@result"
    value = prop(kinds.Plain(TypedLiteral, "a #ptr.null or #ptr.address with its type"))
    result = result(_POINTER)

    @classmethod
    def parse_result(cls, parser: Parser, draft: Draft) -> None:
        value = draft.properties["value"]
        if not isinstance(value, TypedLiteral):
            parser.fail(f"expected {cls.shape.properties['value'].kind.description}")
        draft.types["result"] = [value.type]

    def print_result(self, printer: Printer) -> None:
        """The value has shown its type."""

    def check(self, symbols: Symbols) -> None:
        if self.value.type != self.result.type:
            raise self.error("failed to verify that all of {value, result} have same type")


define(
    "ptr.type_offset",
    "$elementType attr-dict : type($result)",
    elementType=prop(kinds.TYPE),
    result=result(INTEGER),
)


class _Switch(kinds.Kind[bool]):
    """A unit attribute when on and, unlike other flags, `false` when off."""

    description = "a unit attribute or a boolean"

    def allows(self, attribute: Attribute) -> bool:
        return kinds.UNIT.allows(attribute) or kinds.BOOL.allows(attribute)

    def decode(self, attribute: Attribute) -> bool:
        return kinds.UNIT.allows(attribute) or kinds.BOOL.decode(attribute)

    def encode(self, value: bool) -> Attribute:
        return UNIT if value else kinds.BOOL.encode(False)

    def parse(self, parser: AttributeParser) -> Attribute:
        return UNIT

    def text(self, printer: AttributePrinter, attribute: Attribute) -> str:
        return ""


class _Alignment(kinds.Kind[Sequence[int]]):
    """Written as a number, and stored as a list of none or one."""

    description = "a list of at most one power of two"
    decode = staticmethod(kinds.I64_LIST.decode)
    encode = staticmethod(kinds.I64_LIST.encode)

    def allows(self, attribute: Attribute) -> bool:
        if not kinds.I64_LIST.allows(attribute):
            return False
        sizes = self.decode(attribute)
        return len(sizes) <= 1 and all(size > 0 and size.bit_count() == 1 for size in sizes)

    def parse(self, parser: AttributeParser) -> Attribute:
        return self.encode([parser.integer()])

    def text(self, printer: AttributePrinter, attribute: Attribute) -> str:
        return str(self.decode(attribute)[0])


class _Aligned(Op):
    alignment = prop(_Alignment(), ())


_ORDERING = kinds.Enum("not_atomic unordered monotonic acquire release acq_rel seq_cst")


class _Access(_Aligned):
    """A load or store. Its `hints` and alignment may be written in any order."""

    hints: ClassVar[dict[str, str]] = {
        "nontemporal": "nontemporal",
        "invariant": "invariant",
        "invariant_group": "invariantGroup",
    }
    spoken_by_pieces = ("ordering", "syncscope", "alignment", *hints.values())
    volatile = prop(_Switch(), False, key="volatile_")
    nontemporal = prop(_Switch(), False)
    invariantGroup = prop(_Switch(), False)
    ordering = prop(_ORDERING, "not_atomic")
    syncscope = optional_prop(kinds.STRING)

    @classmethod
    def parse_options(cls, parser: Parser, draft: Draft) -> None:
        if parser.accept("atomic"):
            if parser.accept("syncscope"):
                parser.require("(")
                draft.properties["syncscope"] = kinds.STRING.encode(parser.string())
                parser.require(")")
            draft.properties["ordering"] = _ORDERING.parse(parser)
        while True:
            if parser.accept("alignment"):
                parser.require("=")
                draft.properties["alignment"] = _Alignment().parse(parser)
            elif cls.hints.get(parser.token.text) in cls.shape.keys:
                draft.properties[cls.hints[parser.advance().text]] = UNIT
            else:
                return

    def print_options(self, printer: Printer) -> None:
        if self.ordering != "not_atomic":
            scope = self.properties.get("syncscope")
            scoped = "" if scope is None else f" syncscope({printer.text(scope)})"
            printer.write(f" atomic{scoped} {self.ordering}")
        for keyword, key in self.hints.items():
            printer.write(f" {keyword}" * getattr(self, key, False))
        for size in self.alignment:
            printer.write(f" alignment = {size}")

    def check(self, symbols: Symbols) -> None:
        if self.ordering == "not_atomic" and self.syncscope is not None:
            raise self.error("expected syncscope to be null for non-atomic access")


define(
    "ptr.load",
    "` volatile$volatile` $pointer@options attr-dict : type($pointer) -> type($value)",
    _Access,
    invariant=prop(_Switch(), False),
    pointer=operand(_POINTER),
    value=result(),
)
define(
    "ptr.store",
    "` volatile$volatile` $value, $pointer@options attr-dict : type($value), type($pointer)",
    _Access,
    value=operand(),
    pointer=operand(_POINTER),
)

for _load, _store, _address in [
    ("masked_load", "masked_store", _POINTER),
    ("gather", "scatter", _POINTERS),
]:
    _REST = "` alignment = $alignment` attr-dict"
    define(
        f"ptr.{_load}",
        f"$pointer, $mask, $passthrough{_REST} : type($pointer) -> type($value)",
        _Aligned,
        pointer=operand(_address),
        mask=operand(like("value", mask)),
        passthrough=operand(like("value")),
        value=result(_ROW),
    )
    define(
        f"ptr.{_store}",
        f"$value, $pointer, $mask{_REST} : type($value), type($pointer)",
        _Aligned,
        value=operand(_ROW),
        pointer=operand(_address),
        mask=operand(like("value", mask)),
    )
