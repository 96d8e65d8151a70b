"""Attributes that xDSL lacks, and quick ways to make the common ones."""

from functools import lru_cache
from typing import TYPE_CHECKING, NoReturn, TypeVar

from xdsl.dialects.builtin import (
    DenseArrayBase,
    IndexType,
    IntegerAttr,
    IntegerType,
    Signedness,
    UnitAttr,
    i32,
)
from xdsl.ir import Attribute, Data, TypeAttribute

if TYPE_CHECKING:
    from xdsl.parser import AttrParser
    from xdsl.printer import Printer

T = TypeVar("T")

INDEX = IndexType()
UNIT = UnitAttr()
ui8 = IntegerType(8, Signedness.UNSIGNED)
ui32 = IntegerType(32, Signedness.UNSIGNED)
ui64 = IntegerType(64, Signedness.UNSIGNED)


class SelfPrinting(Data[T]):
    """An attribute that gives its own text. xDSL asks for the other two methods, for `str`."""

    def text(self) -> str:
        raise NotImplementedError

    @classmethod
    def parse_parameter(cls, parser: "AttrParser") -> NoReturn:
        raise NotImplementedError

    def print_parameter(self, printer: "Printer") -> None:
        printer.print_string(self.text())


class OpaqueAttr(SelfPrinting[str]):
    """An attribute carried as its text, with any aliases in it written out."""

    name = "opaque"

    def text(self) -> str:
        return self.data


class OpaqueType(OpaqueAttr, TypeAttribute):
    """A type carried as its text."""


class TypedLiteral(SelfPrinting[tuple[str, Attribute]]):
    """A value carried as text, with a type: a NaN, a sparse tensor, a resource."""

    name = "literal"

    @property
    def type(self) -> Attribute:
        return self.data[1]

    def text(self) -> str:
        return self.data[0]


_integers: dict[tuple[int, int], tuple[Attribute, IntegerAttr]] = {}


def integer_attr(value: int, type: IntegerType | IndexType) -> IntegerAttr:
    """`value : type`, shared between calls. Raises ValueError if the value does not fit."""
    # Hashing an xDSL type costs more than the rest of a hit. An entry keeps its type's id in use.
    key = (value, id(type))
    if known := _integers.get(key):
        return known[1]
    check_fits(value, value, type)
    if len(_integers) >= 1 << 16:
        _integers.clear()
    attribute = IntegerAttr(value, type)
    _integers[key] = (type, attribute)
    return attribute


def check_fits(least: int, most: int, type: IntegerType | IndexType) -> None:
    """Raise ValueError unless `type` holds both values."""
    low, high = type.value_range() if isinstance(type, IntegerType) else (-(1 << 63), 1 << 63)
    if least < low or most >= high:
        raise ValueError(f"integer {least if least < low else most} does not fit in {type}")


@lru_cache(maxsize=1 << 10)
def i32_array(values: tuple[int, ...]) -> DenseArrayBase[IntegerType]:
    """`array<i32: ...>`, shared between calls."""
    return DenseArrayBase.from_list(i32, values)
