"""Reading attributes and locations."""

import re

from xdsl.dialects.builtin import (
    UNKNOWN_LOC,
    AffineMapAttr,
    ArrayAttr,
    CallSiteLoc,
    DictionaryAttr,
    LocationAttr,
    NameLoc,
    NoneAttr,
    StridedLayoutAttr,
    StringAttr,
    SymbolRefAttr,
    UnknownLoc,
    i1,
)
from xdsl.ir import Attribute

from aiekit.ir.read.affine_parser import parse_map
from aiekit.ir.read.constant_parser import ConstantParser
from aiekit.ir.read.lexer import Kind
from aiekit.ir.read.source import Source
from aiekit.ir.values.attributes import UNIT, OpaqueAttr, TypedLiteral, integer_attr
from aiekit.ir.values.locations import file_location, fuse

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
        if self.accept("unit"):
            return UNIT
        if text == "{":
            return DictionaryAttr(self.dictionary())
        if self.accept("strided"):
            return self._strided_layout()
        return self.parse_optional_location() or self.parse_optional_type()

    def _strided_layout(self) -> Attribute:
        def step() -> int | None:
            return None if self.accept("?") else self.integer()

        self.require("<")
        strides = self.enclosed("[]", step)
        offset: int | None = 0
        if self.accept(","):
            self.require("offset", ":")
            offset = step()
        self.require(">")
        return StridedLayoutAttr(strides, offset)

    def _typed_literal(self, text: str) -> Attribute:
        self.require(":")
        return TypedLiteral((text, self.parse_type()))

    def _symbol_reference(self) -> SymbolRefAttr:
        names = [self.symbol()]
        while self.source.text.startswith("::", self.token.start):
            self.require(":", ":")
            names.append(self.symbol())
        return SymbolRefAttr(names[0], names[1:])

    def dictionary(self, *, keyword: bool = False) -> dict[str, Attribute]:
        """An optional `{...}`, or `attributes {...}`."""
        if not (self.accept("attributes") if keyword else self.token.text == "{"):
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
        location = self._location()
        self.require(")")
        return location

    def _location(self) -> LocationAttr:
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
            return fuse(self.enclosed("[]", self._location), metadata)
        if self.accept("unknown"):
            return UNKNOWN_LOC
        if self.accept("callsite"):
            self.require("(")
            callee = self._location()
            self.require("at")
            caller = self._location()
            self.require(")")
            return CallSiteLoc(callee, caller)
        if first.kind is not Kind.STRING_LIT:
            self.expected("a location")
        name = self.string()
        if self.accept(":"):
            return self._file_range(name)
        inner: LocationAttr = UNKNOWN_LOC
        if self.accept("("):
            inner = self._location()
            self.require(")")
        return NameLoc(StringAttr(name), NoneAttr() if isinstance(inner, UnknownLoc) else inner)

    def _file_range(self, file: str) -> LocationAttr:
        """`1`, `1:2`, `1:2 to :4` or `1:2 to 3:4`. xDSL has no ranges, so the start is kept."""
        line = self.natural("a line number")
        column = self.natural("a column number") if self.accept(":") else 0
        if self.accept("to"):
            if self.token.text != ":":
                self.integer()
            self.require(":")
            self.integer()
        return file_location(StringAttr(file), line, column)
