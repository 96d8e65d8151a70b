"""Reading types, and the attributes of dialects, which have the same syntax."""

import re
from typing import cast

from xdsl.dialects.builtin import (
    AffineMapAttr,
    FunctionType,
    IntegerAttr,
    IntegerType,
    MemRefType,
    NoneAttr,
    TensorType,
    VectorType,
    i1,
    i8,
    i16,
    i32,
    i64,
)
from xdsl.ir import Attribute, Data, ParametrizedAttribute, TypeAttribute
from xdsl.ir.affine import AffineMap
from xdsl.utils.mlir_lexer import MLIRTokenKind as Kind

from aiekit.ir.declare import registry
from aiekit.ir.read.alias_parser import AliasParser
from aiekit.ir.read.source import Source
from aiekit.ir.read.token_parser import MAX_DEPTH
from aiekit.ir.values.attributes import INDEX, OpaqueAttr, OpaqueType, ui8, ui32, ui64

MAX_INTEGER_BITS = 4096
_LONGEST_SHAPE = 2000

# Guesses for `remembered`. They leave out aliases, whose every use must be counted.
_TYPE = r'(?:!\w++\.)?[\w.]++(?:<[^<>"#!]{0,200}+(?:<[^<>"#!]{0,200}+>)?>)?+(?!<)'
_TYPE_SHAPE = re.compile(_TYPE)
_SIGNATURE_SHAPE = re.compile(rf"\([^()#!]{{0,400}}+\) -> (?:\(\)|{_TYPE})")
# `#arith<fastmath<fast>>` is an older way to write `#arith.fastmath<fast>`.
_PRETTY_FORM = re.compile(r"\W\w++<([A-Za-z]\w*+<[^<>]*+>)>", re.ASCII)


def _without_defaults(type: MemRefType[Attribute]) -> MemRefType[Attribute]:
    """As in MLIR, an identity layout and memory space 0 are the same as none."""
    layout, space = type.layout, type.memory_space
    if isinstance(layout, AffineMapAttr) and layout.data == AffineMap.identity(len(type.shape)):
        layout = NoneAttr()
    if isinstance(space, IntegerAttr) and space.value.data == 0:
        space = NoneAttr()
    return MemRefType(type.element_type, type.shape, layout, space)


class TypeParser(AliasParser):
    """xDSL reads the builtin types, once for each distinct text."""

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        common = (INDEX, i1, i8, i16, i32, i64, ui8, ui32, ui64)
        self._types: dict[str, TypeAttribute | None] = {str(type): type for type in common}
        self._signatures: dict[str, FunctionType | None] = {}

    def _dialect_item(self) -> Attribute:
        token = self.advance()
        name = token.text
        has_body = self.token.text == "<" and self.token.start == token.end
        if "." not in name and not has_body:
            return self._alias(name, token.start)
        if "." in name:
            if known := registry.attribute_class(name):
                return self.parse_body(known)
        else:
            bracket = self.advance()
            if known := registry.attribute_class(f"{name}.{self.token.text}"):
                self.advance()
                value = self.parse_body(known)
                self.require(">")
                return value
            self.token = bracket
        text = name + (self.raw_brackets() if has_body else "")
        if "." not in name and (pretty := _PRETTY_FORM.fullmatch(text)):
            text = f"{name}.{pretty[1]}"
        return OpaqueType(text) if name[0] == "!" else OpaqueAttr(text)

    def parse_body(self, cls: type[Attribute]) -> Attribute:
        """A registered type or attribute without its `#dialect.name`."""
        if issubclass(cls, ParametrizedAttribute):
            start = self.token.start
            parameters = cls.parse_parameters(self)
            if len(parameters) != len(cls.get_irdl_definition().parameters):
                self.fail(f"wrong number of parameters for '{cls.name}'", start)
            return cls.new(parameters)
        assert issubclass(cls, Data)
        return cls.new(cls.parse_parameter(self))

    def parse_type(self) -> TypeAttribute:
        type = self.parse_optional_type()
        if type is None:
            self.expected("a type")
        return type

    def parse_optional_type(self) -> TypeAttribute | None:
        if self.token.kind is Kind.BARE_IDENT and (known := self._types.get(self.token.text)):
            self.advance()
            return known
        return self.remembered(_TYPE_SHAPE, self._types, lambda: self._nested(self._new_type))

    def _new_type(self) -> TypeAttribute | None:
        if self.token.kind is Kind.EXCLAMATION_IDENT:
            return cast(TypeAttribute, self._dialect_item())
        start = self.token.start
        type = super().parse_optional_type()
        if isinstance(type, IntegerType) and type.bitwidth > MAX_INTEGER_BITS:
            self.fail(f"integer types are limited to {MAX_INTEGER_BITS} bits", start)
        if isinstance(type, VectorType | TensorType | MemRefType):
            if len(type.shape) > MAX_DEPTH or max(type.get_shape(), default=0) >> 63 > 0:
                self.fail("this shape is too large", start)
            if isinstance(type, VectorType) and 0 in type.get_shape():
                self.fail("vector types must have positive constant sizes", start)
        return _without_defaults(type) if isinstance(type, MemRefType) else type

    def parse_ranked_shape(self) -> tuple[list[int], Attribute]:
        """xDSL's own fails on `memref<16 x i32>`."""
        sizes = []
        while self.token.kind in (Kind.INTEGER_LIT, Kind.QUESTION):
            sizes.append(self.parse_shape_dimension())
            self.parse_shape_delimiter()
        return sizes, self.parse_type()

    def parse_shape_delimiter(self) -> None:
        # The rest of the shape is one token, which is scanned again after every size.
        if len(self.token.text) > _LONGEST_SHAPE:
            self.fail("this shape is too large")
        super().parse_shape_delimiter()

    def parse_optional_function_type(self) -> FunctionType | None:
        parse = super().parse_optional_function_type
        return self.remembered(_SIGNATURE_SHAPE, self._signatures, parse)

    def parse_result_types(self) -> list[TypeAttribute]:
        """What follows an arrow: one type, or a list in parentheses."""
        if self.token.text == "(":
            return self.enclosed("()", self.parse_type)
        return [self.parse_type()]
