"""Kinds of property: which attributes each allows, its Python value and its custom syntax."""

from collections.abc import Iterable, Sequence
from typing import Generic, TypeVar

from xdsl.dialects.builtin import (
    AffineMapAttr,
    ArrayAttr,
    DenseArrayBase,
    FunctionType,
    IndexType,
    IntegerAttr,
    IntegerType,
    StringAttr,
    SymbolRefAttr,
    UnitAttr,
    i1,
    i8,
    i16,
    i32,
    i64,
)
from xdsl.ir import Attribute, TypeAttribute

from aiekit.ir.read.attribute_parser import AttributeParser
from aiekit.ir.read.lexer import Kind as Token
from aiekit.ir.values import attributes
from aiekit.ir.values.attributes import OpaqueAttr, integer_attr
from aiekit.ir.values.strings import bare_or_quoted
from aiekit.ir.write.attribute_printer import AttributePrinter

T = TypeVar("T")
A = TypeVar("A", bound=Attribute)


class Kind(Generic[T]):
    """A kind whose Python value is a `T`. By default it is written as in a dictionary."""

    description = "an attribute"

    def allows(self, attribute: Attribute) -> bool:
        raise NotImplementedError

    def decode(self, attribute: Attribute) -> T:
        raise NotImplementedError

    def encode(self, value: T) -> Attribute:
        raise NotImplementedError

    def starts(self, parser: AttributeParser) -> bool:
        """Whether the current token may begin a value; asked at the head of an optional group."""
        return True

    def parse(self, parser: AttributeParser) -> Attribute:
        return parser.parse_attribute()

    def text(self, printer: AttributePrinter, attribute: Attribute) -> str:
        return printer.text(attribute)


class Plain(Kind[A]):
    """Any attribute of a class, as it is."""

    def __init__(self, cls: type[A], description: str) -> None:
        self.cls = cls
        self.description = description

    def allows(self, attribute: Attribute) -> bool:
        return isinstance(attribute, self.cls)

    def decode(self, attribute: Attribute) -> A:
        assert isinstance(attribute, self.cls)
        return attribute

    def encode(self, value: A) -> Attribute:
        return value


class Body(Plain[A]):
    """A dialect's attribute, written without its `#dialect.name`."""

    def __init__(self, cls: type[A]) -> None:
        super().__init__(cls, f"a #{cls.name}")

    def starts(self, parser: AttributeParser) -> bool:
        return parser.token.text[:1] in ("<", "[", "#")

    def parse(self, parser: AttributeParser) -> Attribute:
        if parser.token.kind in (Token.HASH_IDENT, Token.EXCLAMATION_IDENT):
            return parser.parse_attribute()
        return parser.parse_body(self.cls)

    def text(self, printer: AttributePrinter, attribute: Attribute) -> str:
        return printer.body(attribute)


class _Integral(Kind[T]):
    def __init__(self, type: IntegerType | IndexType) -> None:
        self.type = type
        self.description = f"an integer of type {AttributePrinter().text(type)}"

    def allows(self, attribute: Attribute) -> bool:
        return type(attribute) is IntegerAttr and (
            attribute.type is self.type or attribute.type == self.type
        )

    def number(self, attribute: Attribute) -> int:
        value: int = attribute.value.data  # type: ignore[attr-defined]
        return value


class Integer(_Integral[int]):
    """An integer of a fixed type, written without it. Signless values read as signed."""

    decode = _Integral.number

    def encode(self, value: int) -> Attribute:
        return integer_attr(value, self.type)

    def starts(self, parser: AttributeParser) -> bool:
        return parser.token.kind in (Token.INTEGER_LIT, Token.MINUS)

    def parse(self, parser: AttributeParser) -> Attribute:
        start = parser.token.start
        if parser.token.kind is Token.HASH_IDENT:
            return parser.parse_attribute()
        try:
            return integer_attr(parser.integer(), self.type)
        except ValueError as error:
            parser.fail(str(error), start)

    def text(self, printer: AttributePrinter, attribute: Attribute) -> str:
        return str(self.number(attribute))


class _Boolean(_Integral[bool]):
    def decode(self, attribute: Attribute) -> bool:
        return bool(self.number(attribute))

    def encode(self, value: bool) -> Attribute:
        return integer_attr(int(value), i1)


class Enum(_Integral[str]):
    """Keywords that are stored as integers, numbered from `first`."""

    def __init__(self, keywords: str, first: int = 0, type: IntegerType = i32) -> None:
        super().__init__(type)
        self.keywords = dict(enumerate(keywords.split(), first))
        self.numbers = {keyword: number for number, keyword in self.keywords.items()}
        self.description = f"one of {', '.join(self.numbers)}"

    def allows(self, attribute: Attribute) -> bool:
        return super().allows(attribute) and self.number(attribute) in self.keywords

    def decode(self, attribute: Attribute) -> str:
        return self.keywords[self.number(attribute)]

    def encode(self, value: str) -> Attribute:
        return integer_attr(self.numbers[value], self.type)

    def starts(self, parser: AttributeParser) -> bool:
        return parser.token.text.strip('"') in self.numbers

    def parse(self, parser: AttributeParser) -> Attribute:
        if not self.starts(parser):
            parser.expected(self.description)
        return self.encode(parser.advance().text.strip('"'))

    def text(self, printer: AttributePrinter, attribute: Attribute) -> str:
        return bare_or_quoted(self.decode(attribute))


class Flags(Kind[str]):
    """An upstream enum such as `#arith.fastmath<nnan,ninf>`, written as `<nnan,ninf>`."""

    def __init__(self, name: str, keywords: str, separator: str = ", ") -> None:
        self.name = name
        self.keywords = keywords.split()
        self.separator = separator
        self.description = f"a {name}<...> of {', '.join(self.keywords)}"

    def allows(self, attribute: Attribute) -> bool:
        return (
            type(attribute) is OpaqueAttr
            and attribute.data.startswith(self.name + "<")
            and all(word.strip() in self.keywords for word in self.decode(attribute).split(","))
        )

    def decode(self, attribute: Attribute) -> str:
        assert isinstance(attribute, OpaqueAttr)
        return attribute.data[len(self.name) + 1 : -1]

    def encode(self, value: str) -> Attribute:
        return OpaqueAttr(f"{self.name}<{value}>")

    def starts(self, parser: AttributeParser) -> bool:
        return parser.token.text in ("<", self.name)

    def parse(self, parser: AttributeParser) -> Attribute:
        parser.accept(self.name)
        words = parser.enclosed("<>", lambda: parser.keyword(self.keywords))
        return self._joined(words)

    def _joined(self, words: Iterable[str]) -> Attribute:
        return self.encode(self.separator.join(sorted(set(words), key=self.keywords.index)))

    def respelled(self, attribute: Attribute) -> Attribute:
        """The same flags in MLIR's order and spacing, so that equal ones compare equal."""
        if not self.allows(attribute):
            return attribute
        return self._joined(map(str.strip, self.decode(attribute).split(",")))

    def text(self, printer: AttributePrinter, attribute: Attribute) -> str:
        return f"<{self.decode(attribute)}>"


class Keyword(Kind[str]):
    """An upstream enum that is stored like `#index<cmp_predicate eq>` and written as `eq`."""

    def __init__(self, pattern: str, keywords: str) -> None:
        self.pattern = pattern
        self.keywords = {pattern.format(word).replace(" ", ""): word for word in keywords.split()}
        self.description = f"one of {', '.join(self.keywords.values())}"

    def allows(self, attribute: Attribute) -> bool:
        return type(attribute) is OpaqueAttr and attribute.data.replace(" ", "") in self.keywords

    def decode(self, attribute: Attribute) -> str:
        assert isinstance(attribute, OpaqueAttr)
        return self.keywords[attribute.data.replace(" ", "")]

    def encode(self, value: str) -> Attribute:
        return OpaqueAttr(self.pattern.format(value))

    def respelled(self, attribute: Attribute) -> Attribute:
        return self.encode(self.decode(attribute)) if self.allows(attribute) else attribute

    def parse(self, parser: AttributeParser) -> Attribute:
        if parser.token.text not in self.keywords.values():
            parser.expected(self.description)
        return self.encode(parser.advance().text)

    def text(self, printer: AttributePrinter, attribute: Attribute) -> str:
        return self.decode(attribute)


class _Unit(Kind[bool]):
    description = "a unit attribute"

    def allows(self, attribute: Attribute) -> bool:
        return isinstance(attribute, UnitAttr)

    def decode(self, attribute: Attribute) -> bool:
        return True

    def encode(self, value: bool) -> Attribute:
        return attributes.UNIT

    # In a template it has no text: its optional group's keyword stands for it.
    def parse(self, parser: AttributeParser) -> Attribute:
        return attributes.UNIT

    def text(self, printer: AttributePrinter, attribute: Attribute) -> str:
        return ""


class _String(Kind[str]):
    description = "a string"

    def allows(self, attribute: Attribute) -> bool:
        return type(attribute) is StringAttr

    def decode(self, attribute: Attribute) -> str:
        assert isinstance(attribute, StringAttr)
        return attribute.data

    def encode(self, value: str) -> Attribute:
        return StringAttr(value)

    def starts(self, parser: AttributeParser) -> bool:
        return parser.token.kind is Token.STRING_LIT


class _SymbolName(_String):
    def starts(self, parser: AttributeParser) -> bool:
        return parser.token.kind is Token.AT_IDENT

    def parse(self, parser: AttributeParser) -> Attribute:
        return StringAttr(parser.symbol())

    def text(self, printer: AttributePrinter, attribute: Attribute) -> str:
        return "@" + bare_or_quoted(self.decode(attribute))


class _Symbol(Kind[str]):
    description = "a flat symbol reference"

    def allows(self, attribute: Attribute) -> bool:
        return isinstance(attribute, SymbolRefAttr) and not attribute.nested_references.data

    def decode(self, attribute: Attribute) -> str:
        assert isinstance(attribute, SymbolRefAttr)
        return attribute.root_reference.data

    def encode(self, value: str) -> Attribute:
        return SymbolRefAttr(value)

    def starts(self, parser: AttributeParser) -> bool:
        return parser.token.kind is Token.AT_IDENT


class _IntegerSequence(Kind[Sequence[int]]):
    """Written `[1, 2]`."""

    def starts(self, parser: AttributeParser) -> bool:
        return parser.token.text == "["

    def parse(self, parser: AttributeParser) -> Attribute:
        return self.encode(parser.enclosed("[]", parser.integer))

    def text(self, printer: AttributePrinter, attribute: Attribute) -> str:
        return str(list(self.decode(attribute)))


class _DenseArray(_IntegerSequence):
    def __init__(self, type: IntegerType) -> None:
        self.type = type
        self.description = f"an array<{AttributePrinter().text(type)}>"

    def allows(self, attribute: Attribute) -> bool:
        return isinstance(attribute, DenseArrayBase) and attribute.elt_type == self.type

    def decode(self, attribute: Attribute) -> Sequence[int]:
        assert isinstance(attribute, DenseArrayBase)
        return self.type.unpack(attribute.data.data, len(attribute))

    def encode(self, value: Sequence[int]) -> Attribute:
        return DenseArrayBase.from_list(self.type, value)


class _IntegerList(_IntegerSequence):
    description = "a list of i64 integers"

    def allows(self, attribute: Attribute) -> bool:
        return isinstance(attribute, ArrayAttr) and all(map(I64.allows, attribute.data))

    def decode(self, attribute: Attribute) -> Sequence[int]:
        assert isinstance(attribute, ArrayAttr)
        return tuple(map(I64.decode, attribute.data))

    def encode(self, value: Sequence[int]) -> Attribute:
        return ArrayAttr(map(I64.encode, value))

    def parse(self, parser: AttributeParser) -> Attribute:
        return parser.parse_attribute()


I8 = Integer(i8)
I16 = Integer(i16)
I32 = Integer(i32)
I64 = Integer(i64)
UI8 = Integer(attributes.ui8)
UI32 = Integer(attributes.ui32)
UI64 = Integer(attributes.ui64)
BOOL = _Boolean(i1)
UNIT = _Unit()
STRING = _String()
SYMBOL_NAME = _SymbolName()
SYMBOL = _Symbol()
I32_ARRAY = _DenseArray(i32)
I64_ARRAY = _DenseArray(i64)
I64_LIST = _IntegerList()
ANY = Plain(Attribute, "an attribute")
TYPE = Plain(TypeAttribute, "a type")
FUNCTION_TYPE = Plain(FunctionType, "a function type")
LIST: Plain[ArrayAttr[Attribute]] = Plain(ArrayAttr, "a list")
AFFINE_MAP = Plain(AffineMapAttr, "an affine map")
NESTED_SYMBOL = Plain(SymbolRefAttr, "a symbol reference")
