"""Reading types, and the attributes of dialects, which have the same syntax."""

import re
from typing import TypeVar, cast

from xdsl.dialects import builtin
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    AffineMapAttr,
    AnyFloat,
    ArrayAttr,
    BoolAttr,
    ComplexType,
    FunctionType,
    IntegerAttr,
    IntegerType,
    MemRefLayoutAttr,
    MemRefType,
    NoneAttr,
    NoneType,
    Signedness,
    TensorType,
    TupleType,
    UnrankedMemRefType,
    UnrankedTensorType,
    VectorType,
    i1,
    i8,
    i16,
    i32,
    i64,
)
from xdsl.ir import Attribute, ParametrizedAttribute, TypeAttribute
from xdsl.ir.affine import AffineMap

from aiekit.ir.read.alias_parser import AliasParser
from aiekit.ir.read.lexer import Kind
from aiekit.ir.read.source import Source
from aiekit.ir.read.token_parser import MAX_DEPTH, TokenParser
from aiekit.ir.values.attributes import INDEX, OpaqueAttr, OpaqueType, SelfPrinting, ui8, ui32, ui64
from aiekit.ir.write.attribute_printer import AttributePrinter

MAX_INTEGER_BITS = 4096
_LONGEST_SHAPE = 2000

# Guesses for `remembered`. They leave out aliases, whose every use must be counted.
_TYPE = r'(?:!\w++\.)?[\w.]++(?:<[^<>"#!]{0,200}+(?:<[^<>"#!]{0,200}+>)?>)?+(?!<)'
_TYPE_SHAPE = re.compile(_TYPE)
_SIGNATURE_SHAPE = re.compile(rf"\([^()#!]{{0,400}}+\) -> (?:\(\)|{_TYPE})")
# `#arith<fastmath<fast>>` is an older way to write `#arith.fastmath<fast>`.
_PRETTY_FORM = re.compile(r"\W\w++<([A-Za-z]\w*+<[^<>]*+>)>", re.ASCII)
_INTEGER_TYPE = re.compile(r"([su]?)i(\d+)", re.ASCII)
_SIGNEDNESS = {"": Signedness.SIGNLESS, "s": Signedness.SIGNED, "u": Signedness.UNSIGNED}
_NAMED_TYPES: dict[str, TypeAttribute] = {
    "none": NoneType(),
    **{type.name: type for type in vars(builtin).values() if isinstance(type, AnyFloat)},
    **{AttributePrinter().text(t): t for t in (INDEX, i1, i8, i16, i32, i64, ui8, ui32, ui64)},
}

T = TypeVar("T")


class DialectData(SelfPrinting[T]):
    """A dialect's attribute with a syntax of its own. `text` is what follows its name."""

    @classmethod
    def read(cls, parser: TokenParser) -> T:
        raise NotImplementedError


class TypeParser(AliasParser):
    """Each distinct text is read once."""

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self._types: dict[str, TypeAttribute | None] = dict(_NAMED_TYPES)
        self._signatures: dict[str, FunctionType] = {}

    def _dialect_item(self) -> Attribute:
        token = self.advance()
        name = token.text
        has_body = self.token.text == "<" and self.token.start == token.end
        if "." not in name and not has_body:
            return self._alias(name, token.start)
        if "." in name:
            if known := self.attribute_class(name):
                return self.parse_body(known)
        else:
            bracket = self.advance()
            if known := self.attribute_class(f"{name}.{self.token.text}"):
                self.advance()
                value = self.parse_body(known)
                self.require(">")
                return value
            self.token = bracket
        text = name + (self.raw_brackets() if has_body else "")
        if "." not in name and (pretty := _PRETTY_FORM.fullmatch(text)):
            text = f"{name}.{pretty[1]}"
        return OpaqueType(text) if name[0] == "!" else OpaqueAttr(text)

    def attribute_class(self, name: str) -> type[Attribute] | None:
        """The class that a dialect declares for `#dialect.name` or `!dialect.name`."""
        raise NotImplementedError

    def parse_body(self, cls: type[Attribute]) -> Attribute:
        """A registered type or attribute without its `#dialect.name`."""
        if issubclass(cls, DialectData):
            return cls.new(cls.read(self))
        assert issubclass(cls, ParametrizedAttribute)
        start, count = self.token.start, len(cls.get_irdl_definition().parameters)
        listed = count and self.token.text == "<"
        parameters = self.enclosed("<>", self.parse_attribute) if listed else []
        if len(parameters) != count:
            self.fail(f"wrong number of parameters for '{cls.name}'", start)
        return cls.new(parameters)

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
        text, start = self.token.text, self.token.start
        if self.token.kind is Kind.EXCLAMATION_IDENT:
            return cast(TypeAttribute, self._dialect_item())
        if text == "(":
            return self.parse_function_type()
        if integer := _INTEGER_TYPE.fullmatch(text):
            if len(integer[2]) > 9 or int(integer[2]) > MAX_INTEGER_BITS:
                self.fail(f"integer types are limited to {MAX_INTEGER_BITS} bits")
            self.advance()
            return IntegerType(int(integer[2]), _SIGNEDNESS[integer[1]])
        parse = _BRACKETED_TYPES.get(text)
        if parse is None:
            return None
        self.require(text, "<")
        type = parse(self)
        self.require(">")
        if isinstance(type, VectorType | TensorType | MemRefType):
            if len(type.shape) > MAX_DEPTH or max(type.get_shape(), default=0) >> 63 > 0:
                self.fail("this shape is too large", start)
            if isinstance(type, VectorType) and 0 in type.get_shape():
                self.fail("vector types must have positive constant sizes", start)
        return type

    def _size(self) -> int:
        if self.token.text.startswith("0x"):  # `0x4xi8` is no hexadecimal number
            self.seek(self.token.start + 1)
            return 0
        return self.natural("a size")

    def _times(self) -> None:
        # The rest of the shape is one token, which is scanned again after every size.
        if len(self.token.text) > _LONGEST_SHAPE:
            self.fail("this shape is too large")
        if not self.token.text.startswith("x"):
            self.expected("'x'")
        self.seek(self.token.start + 1)

    def _sizes(self) -> list[int] | None:
        """`4x?x`, or None for `*x`."""
        if self.accept("*"):
            self._times()
            return None
        sizes = []
        while self.token.kind is Kind.INTEGER_LIT or self.token.text == "?":
            sizes.append(DYNAMIC_INDEX if self.accept("?") else self._size())
            self._times()
        return sizes

    def _vector(self) -> TypeAttribute:
        sizes, scalable = [], []
        while self.token.kind is Kind.INTEGER_LIT or self.token.text == "[":
            scalable.append(self.accept("["))
            sizes.append(self._size())
            if scalable[-1]:
                self.require("]")
            self._times()
        return VectorType(self.parse_type(), sizes, ArrayAttr(map(BoolAttr.from_bool, scalable)))

    def _tensor(self) -> TypeAttribute:
        sizes, element = self._sizes(), self.parse_type()
        if sizes is None:
            return UnrankedTensorType(element)
        return TensorType(element, sizes, self._next_parameter())

    def _memref(self) -> TypeAttribute:
        sizes, element = self._sizes(), self.parse_type()
        space = self._next_parameter()
        if sizes is None:
            return UnrankedMemRefType.from_type(element, space)
        layout: MemRefLayoutAttr | NoneAttr = NoneAttr()
        if isinstance(space, MemRefLayoutAttr):
            layout, space = space, self._next_parameter()
        elif self.token.text == ",":
            self.fail("expected a strided layout or an affine map before the memory space")
        # As in MLIR, an identity layout and memory space 0 are the same as none.
        if isinstance(layout, AffineMapAttr) and layout.data == AffineMap.identity(len(sizes)):
            layout = NoneAttr()
        if isinstance(space, IntegerAttr) and space.value.data == 0:
            space = NoneAttr()
        return MemRefType(element, sizes, layout, space)

    def _next_parameter(self) -> Attribute:
        return self.parse_attribute() if self.accept(",") else NoneAttr()

    def _complex(self) -> TypeAttribute:
        start, part = self.token.start, self.parse_attribute()
        if not isinstance(part, IntegerType | AnyFloat):
            self.fail("the parts of a complex number are integers or floats", start)
        return ComplexType(part)

    def _tuple(self) -> TypeAttribute:
        return TupleType(
            ArrayAttr([] if self.token.text == ">" else self.separated(self.parse_type))
        )

    def parse_function_type(self) -> FunctionType:
        if self.token.text != "(":
            self.expected("a function type")
        return self.remembered(_SIGNATURE_SHAPE, self._signatures, self._new_function_type)

    def _new_function_type(self) -> FunctionType:
        inputs = self.enclosed("()", self.parse_type)
        self.require("->")
        return FunctionType.from_lists(inputs, self.parse_result_types())

    def parse_result_types(self) -> list[TypeAttribute]:
        """What follows an arrow: one type, or a list in parentheses."""
        if self.token.text == "(":
            return self.enclosed("()", self.parse_type)
        return [self.parse_type()]


_BRACKETED_TYPES = {
    "vector": TypeParser._vector,
    "tensor": TypeParser._tensor,
    "memref": TypeParser._memref,
    "complex": TypeParser._complex,
    "tuple": TypeParser._tuple,
}
