"""Reading attributes and locations, where xDSL's way is slow or falls short."""

import re

from xdsl.dialects.builtin import (
    UNKNOWN_LOC,
    AffineMapAttr,
    ArrayAttr,
    LocationAttr,
    NameLoc,
    NoneAttr,
    StringAttr,
    SymbolRefAttr,
    UnknownLoc,
    i1,
)
from xdsl.ir import Attribute
from xdsl.utils.mlir_lexer import MLIRTokenKind as Kind

from aiekit.ir.read.constant_parser import ConstantParser
from aiekit.ir.read.source import Source
from aiekit.ir.values.affine_maps import parse_map
from aiekit.ir.values.attributes import UNIT, OpaqueAttr, TypedLiteral, integer_attr
from aiekit.ir.values.locations import children, file_location, fuse

# A guess for `remembered`. It leaves out aliases, whose every use must be counted.
_DICTIONARY_SHAPE = re.compile(r"\{[^{}\n#!]{0,600}+\}")
_NUMBER_START = (Kind.INTEGER_LIT, Kind.FLOAT_LIT, Kind.MINUS)
_KEPT_AS_TEXT = ("sparse", "dense_resource", "affine_set")


class AttributeParser(ConstantParser):
    """Everything below ops and regions."""

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self._dictionaries: dict[str, dict[str, Attribute]] = {}

    def parse_attribute(self) -> Attribute:
        attribute = self.parse_optional_attribute()
        if attribute is None:
            self.expected("an attribute")
        return attribute

    def parse_optional_attribute(self) -> Attribute | None:
        if self.token.kind in _NUMBER_START:
            return self._number()
        return self._nested(self._new_attribute)

    def _new_attribute(self) -> Attribute | None:
        kind, text = self.token.kind, self.token.text
        if kind is Kind.STRING_LIT:
            return StringAttr(self.string())
        if kind is Kind.AT_IDENT:
            return self._symbol_reference()
        if kind is Kind.HASH_IDENT:
            value = self._dialect_item()
            if isinstance(value, OpaqueAttr) and "." in text and self.token.text == ":":
                return self._typed_literal(value.data)
            return value
        if text == "[":
            return ArrayAttr(self.enclosed("[]", self.parse_attribute))
        if text in ("true", "false"):
            return integer_attr(int(self.advance().text == "true"), i1)
        if text == "dense":
            return self.parse_dense()
        if self.accept("array"):
            return self._dense_array()
        if self.accept("affine_map"):
            self.require("<")
            affine_map = parse_map(self)
            self.require(">")
            return AffineMapAttr(affine_map)
        if text in _KEPT_AS_TEXT:
            self.advance()
            text += self._bracketed("<")
            return OpaqueAttr(text) if text.startswith("affine") else self._typed_literal(text)
        if self.accept("distinct"):
            return OpaqueAttr(text + self._bracketed("[") + self._bracketed("<"))
        return None if text == "opaque" else super().parse_optional_attribute()

    def _typed_literal(self, text: str) -> Attribute:
        self.require(":")
        return TypedLiteral((text, self.parse_type()))

    def _symbol_reference(self) -> SymbolRefAttr:
        names = [self.symbol()]
        while self.source.text.startswith("::", self.token.start):
            self.require(":", ":")
            names.append(self.symbol())
        return SymbolRefAttr(names[0], names[1:])

    def parse_optional_dictionary_attr_dict(self) -> dict[str, Attribute]:
        if self.token.text != "{":
            return {}
        return dict(self.remembered(_DICTIONARY_SHAPE, self._dictionaries, self._new_dictionary))

    def _new_dictionary(self) -> dict[str, Attribute]:
        entries: dict[str, Attribute] = {}

        def entry() -> None:
            start = self.token.start
            key = self.keyword_or_string("an attribute name")
            if key in entries:
                self.fail(f"duplicate key '{key}' in dictionary attribute", start)
            entries[key] = self.parse_attribute() if self.accept("=") else UNIT

        self.enclosed("{}", entry)
        return entries

    def parse_optional_location(self) -> LocationAttr | None:
        if not self.accept("loc"):
            return None
        self.require("(")
        location = self._parse_location()
        self.require(")")
        return location

    def _parse_location(self) -> LocationAttr:
        return self._nested(self._new_location)

    def _new_location(self) -> LocationAttr:
        first = self.token
        if first.kind is Kind.HASH_IDENT:
            value = self._alias(self.advance().text, first.start)
            if not isinstance(value, LocationAttr):
                self.fail(f"'{first.text}' is not a location", first.start)
            return value
        if self.accept("fused"):
            metadata = None
            if self.accept("<"):
                metadata = self.parse_attribute()
                self.require(">")
            return fuse(self.enclosed("[]", self._parse_location), metadata)
        if first.kind is Kind.STRING_LIT:
            name = self.string()
            if self.accept(":"):
                return self._file_range(name)
            self.token = first
        location = super()._parse_location()
        if isinstance(location, NameLoc) and children(location) == (UNKNOWN_LOC,):
            return NameLoc(location.desc, NoneAttr())
        return UNKNOWN_LOC if isinstance(location, UnknownLoc) else location

    def _file_range(self, file: str) -> LocationAttr:
        """`1`, `1:2`, `1:2 to :4` or `1:2 to 3:4`. xDSL has no ranges, so the start is kept."""
        line = self.parse_integer(False, False)
        column = self.parse_integer(False, False) if self.accept(":") else 0
        if self.accept("to"):
            if self.token.text != ":":
                self.integer()
            self.require(":")
            self.integer()
        return file_location(StringAttr(file), line, column)
