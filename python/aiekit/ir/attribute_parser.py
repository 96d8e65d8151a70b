"""Reading types, attributes, locations and aliases, where xDSL's way is slow or falls short."""

import math
import re
from collections.abc import Callable
from typing import TypeVar, cast

from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    UNKNOWN_LOC,
    AffineMapAttr,
    AnyFloat,
    ArrayAttr,
    BytesAttr,
    DenseArrayBase,
    FloatAttr,
    FunctionType,
    IndexType,
    IntegerAttr,
    IntegerType,
    LocationAttr,
    MemRefType,
    NameLoc,
    NoneAttr,
    StringAttr,
    SymbolRefAttr,
    TensorType,
    UnknownLoc,
    VectorType,
    f64,
    i1,
    i8,
    i16,
    i32,
    i64,
)
from xdsl.ir import Attribute, Data, ParametrizedAttribute, TypeAttribute
from xdsl.ir.affine import AffineMap
from xdsl.utils.mlir_lexer import MLIRTokenKind as Kind

from aiekit.ir import dense, registry
from aiekit.ir.affine_maps import parse_map
from aiekit.ir.attribute_printer import AttributePrinter
from aiekit.ir.attributes import (
    INDEX,
    UNIT,
    OpaqueAttr,
    OpaqueType,
    TypedLiteral,
    integer_attr,
    ui8,
    ui32,
    ui64,
)
from aiekit.ir.lexer import STRING
from aiekit.ir.locations import children, file_location, fuse
from aiekit.ir.source import MAX_BYTES, Source
from aiekit.ir.token_parser import MAX_DEPTH, TokenParser

T = TypeVar("T")

MAX_INTEGER_BITS = 4096
_MAX_ALIAS_GROWTH = 1_000_000

# Guesses for `remembered`. They leave out aliases, whose every use must be counted.
_TYPE = r'(?:!\w++\.)?[\w.]++(?:<[^<>"#!]{0,200}+(?:<[^<>"#!]{0,200}+>)?>)?+(?!<)'
_TYPE_SHAPE = re.compile(_TYPE)
_SIGNATURE_SHAPE = re.compile(rf"\([^()#!]{{0,400}}+\) -> (?:\(\)|{_TYPE})")
_DICTIONARY_SHAPE = re.compile(r"\{[^{}\n#!]{0,600}+\}")

_BODY_PART = re.compile(rf'{STRING}|->|[#!][A-Za-z_][\w$]*+(?![.<])|[<>()\[\]{{}}"]', re.ASCII)
_LOCATION_ALIAS = re.compile(r"^[ \t]*+(#[\w$.-]++)\s*+=\s*+(?=loc\b)", re.MULTILINE)
# `#arith<fastmath<fast>>` is an older way to write `#arith.fastmath<fast>`.
_PRETTY_FORM = re.compile(r"\W\w++<([A-Za-z]\w*+<[^<>]*+>)>", re.ASCII)
_FLAT_LIST = re.compile(r"\[((?:-?\d{1,20}+, ?)*+-?\d{1,20}+)\]", re.ASCII)
_NUMBER_START = (Kind.INTEGER_LIT, Kind.FLOAT_LIT, Kind.MINUS)
_KEPT_AS_TEXT = ("sparse", "dense_resource", "affine_set")


def _without_defaults(type: MemRefType[Attribute]) -> MemRefType[Attribute]:
    """As in MLIR, an identity layout and memory space 0 are the same as none."""
    layout, space = type.layout, type.memory_space
    if isinstance(layout, AffineMapAttr) and layout.data == AffineMap.identity(len(type.shape)):
        layout = NoneAttr()
    if isinstance(space, IntegerAttr) and space.value.data == 0:
        space = NoneAttr()
    return MemRefType(type.element_type, type.shape, layout, space)


class AttributeParser(TokenParser):
    """Everything below ops and regions."""

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        common = (INDEX, i1, i8, i16, i32, i64, ui8, ui32, ui64)
        self._types: dict[str, TypeAttribute | None] = {str(type): type for type in common}
        self._signatures: dict[str, FunctionType | None] = {}
        self._dictionaries: dict[str, dict[str, Attribute]] = {}
        self._depth = self._deepest = 0
        # An alias's value, with its length and depth when written out.
        self._aliases: dict[str, tuple[Attribute, int, int]] = {}
        self._defined_aliases: set[str] = set()
        self._later_locations: dict[str, int] | None = None
        self._written_out = 0

    def _nested(self, parse: Callable[[], T]) -> T:
        self._depth += 1
        try:
            if self._depth > self._deepest:
                self._reach(self._depth)
            return parse()
        finally:
            self._depth -= 1

    def _reach(self, depth: int) -> None:
        # The innermost value is a level here, but opens no bracket.
        if depth > MAX_DEPTH + 1:
            self.too_deep()
        self._deepest = max(depth, self._deepest)

    # Aliases

    def parse_alias_definition(self) -> None:
        name = self.advance()
        if name.text in self._defined_aliases:
            self.fail(f"redefinition of alias '{name.text}'", name.start)
        self._defined_aliases.add(name.text)
        self.require("=")
        self._read_alias(name.text)

    def _read_alias(self, name: str) -> None:
        start, before = self.token.start, self._written_out
        outer, self._deepest = self._deepest, self._depth
        value = self.parse_type() if name[0] == "!" else self.parse_attribute()
        length = self.token.previous_end - start + self._written_out - before
        if length > len(self.source.text) + _MAX_ALIAS_GROWTH:
            self.fail(f"alias '{name}' is too large when written out", start)
        self._aliases[name] = (value, length, self._deepest - self._depth)
        self._written_out, self._deepest = before, max(outer, self._deepest)

    def _alias(self, name: str, offset: int) -> Attribute:
        if name not in self._aliases:
            if self._later_locations is None:
                found = _LOCATION_ALIAS.finditer(self.source.text)
                self._later_locations = {match[1]: match.end() for match in found}
            if name not in self._later_locations:
                self.fail(f"undefined symbol alias id '{name[1:]}'", offset)
            resume = self.token
            self.seek(self._later_locations.pop(name))
            self._read_alias(name)
            self.token = resume
        value, length, depth = self._aliases[name]
        self._reach(self._depth + depth - 1)
        self._written_out += length
        if self._written_out > MAX_BYTES:
            self.fail("the input is too large when its aliases are written out", offset)
        return value

    # Dialects' own types and attributes

    def raw_brackets(self) -> str:
        """The text from the current bracket to its partner, with aliases written out."""
        text, start = self.source.text, self.token.start
        parts: list[str] = []
        closers: list[str] = []
        copied = start
        for match in _BODY_PART.finditer(text, start):
            part = match[0]
            if part in "<>" and text.startswith("=", match.end()) and closers[-1:] == [")"]:
                continue  # a comparison in an affine set
            if part in ("<", "(", "[", "{"):
                closers.append(">)]}"["<([{".index(part)])
                self._reach(len(closers))
            elif part in (">", ")", "]", "}", '"'):
                if closers.pop() != part:
                    self.fail(f"unbalanced '{part}'", match.start())
                if not closers:
                    self.seek(match.end())
                    return "".join([*parts, text[copied : match.end()]])
            elif part in self._aliases:
                value = self._alias(part, match.start())
                parts += [text[copied : match.start()], AttributePrinter().text(value)]
                copied = match.end()
        self.fail("this bracket is never closed")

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

    # Types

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

    def parse_optional_function_type(self) -> FunctionType | None:
        parse = super().parse_optional_function_type
        return self.remembered(_SIGNATURE_SHAPE, self._signatures, parse)

    def parse_result_types(self) -> list[TypeAttribute]:
        """What follows an arrow: one type, or a list in parentheses."""
        if self.token.text == "(":
            return self.enclosed("()", self.parse_type)
        return [self.parse_type()]

    # Attributes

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

    def _bracketed(self, opener: str) -> str:
        if self.token.text != opener:
            self.expected(f"'{opener}'")
        return self.raw_brackets()

    def _typed_literal(self, text: str) -> Attribute:
        self.require(":")
        return TypedLiteral((text, self.parse_type()))

    def _symbol_reference(self) -> SymbolRefAttr:
        names = [self.symbol()]
        while self.source.text.startswith("::", self.token.start):
            self.require(":", ":")
            names.append(self.symbol())
        return SymbolRefAttr(names[0], names[1:])

    def _number(self) -> Attribute:
        start, literal = self.token.start, self.number_literal()
        type = self.parse_type() if self.accept(":") else f64 if "." in literal else i64
        try:
            if isinstance(type, IntegerType | IndexType):
                return integer_attr(dense.integer_literal(literal), type)
            if not isinstance(type, AnyFloat):
                raise ValueError("a number needs an integer, index or float type")
            if not dense.is_plain_float(type):
                return TypedLiteral((literal, type))
            data = dense.pack_literals([literal], type)
        except ValueError as error:
            self.fail(str(error), start)
        (value,) = type.unpack(data, 1)
        if math.isnan(value):  # a Python float would lose the payload
            return TypedLiteral((dense.float_text(data, type), type))
        return FloatAttr(value, type)

    def _dense_array(self) -> Attribute:
        self.require("<")
        type = self.parse_type()
        size = dense.element_bytes(type)
        if size not in (1, 2, 4, 8) or not isinstance(type, IntegerType | AnyFloat):
            self.fail("an array holds integers or floats of 1, 8, 16, 32 or 64 bits")
        literals = self.separated(self.number_literal) if self.accept(":") else []
        data = dense.pack_literals(literals, type)
        self.require(">")
        return DenseArrayBase(type, BytesAttr(data))

    def parse_elements(self, type: Attribute) -> Attribute:
        """A constant whose type is implied, and so not written."""
        if self.token.text == "dense":
            return self.parse_dense(type)
        if self.token.text in ("sparse", "dense_resource"):
            return TypedLiteral((self.advance().text + self._bracketed("<"), type))
        if self.token.kind is not Kind.HASH_IDENT:
            self.expected("a dense constant")
        return self.parse_attribute()

    def parse_dense(self, type: Attribute | None = None) -> Attribute:
        """`dense<...>`, followed by its type unless that is given."""
        start = self.token.start
        self.require("dense")
        bracket = self.token
        self.require("<")
        literals: list[str] = []
        blob = self.string() if self.token.text.startswith('"0x') else None
        shape = None if blob or self.token.text == ">" else self._dense_rows(literals)
        readable = self.accept(">")
        if not readable:  # complex numbers and strings
            self.token = bracket
            self.raw_brackets()
        end = self.token.previous_end
        if type is None:
            self.require(":")
            type = self.parse_type()
        if not isinstance(type, TensorType | VectorType | MemRefType):
            self.fail("a dense constant needs a tensor or vector type", start)
        if DYNAMIC_INDEX in type.get_shape():
            self.fail("a dense constant needs a static shape", start)
        if dense.element_bytes(type.element_type) is None:
            return TypedLiteral((self.source.text[start:end], type))
        try:
            if not readable:
                raise ValueError("expected numbers in this dense constant")
            if shape and shape != type.get_shape():
                raise ValueError(f"this literal has the shape {list(shape)}, not that of {type}")
            if blob is None:
                return dense.Dense.of(type, dense.pack_literals(literals, type.element_type))
            return dense.Dense.from_hex(type, blob[2:])
        except ValueError as error:
            self.fail(str(error), start)

    def _dense_rows(self, literals: list[str]) -> tuple[int, ...] | None:
        """Collect nested lists of numbers and give their shape, or stop at anything else."""
        if self.token.text != "[":
            if self.token.text == "(" or self.token.kind is Kind.STRING_LIT:
                return None
            literals.append(self.number_literal())
            return ()
        if flat := _FLAT_LIST.match(self.source.text, self.token.start):
            row = flat[1].split(",")
            literals += row
            self.seek(flat.end())
            return (len(row),)
        self.advance()
        shapes: list[tuple[int, ...] | None] = []
        while self.token.text != "]":
            if shapes:
                self.require(",")
            shapes.append(self._nested(lambda: self._dense_rows(literals)))
            if shapes[-1] is None:
                return None
            if shapes[-1] != shapes[0]:
                self.fail("the rows of this literal differ in length")
        self.advance()
        return (len(shapes), *(shapes[0] or () if shapes else ()))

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

    # Locations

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
