"""`dense<...>` constants as bytes. Unlike in xDSL, a splat takes no room and any width works."""

import math
from collections.abc import Sequence
from typing import Self, TypeAlias

from xdsl.dialects.builtin import (
    AnyFloat,
    IndexType,
    IntegerType,
    MemRefType,
    Signedness,
    TensorType,
    VectorType,
    bf16,
)
from xdsl.ir import Attribute

from aiekit.ir.values.attributes import SelfPrinting, check_fits

Shaped: TypeAlias = TensorType[Attribute] | VectorType[Attribute] | MemRefType[Attribute]

# MLIR prints longer constants as one hexadecimal string.
_LONGEST_LIST = 100
_ENOUGH_DIGITS = {32: 9, 64: 17}
_BF16_DIGITS = 8
_BF16_LEAST_EXPONENT = -125


def is_plain_float(type: Attribute) -> bool:
    """Whether a Python float holds every value of the type."""
    return isinstance(type, AnyFloat) and type.bitwidth <= 64


def element_bytes(type: Attribute) -> int | None:
    """The room that an element takes, or None for a type that `Dense` does not hold."""
    if isinstance(type, IndexType):
        return 8
    if isinstance(type, IntegerType):
        return (type.bitwidth + 7) // 8 or None
    return type.compile_time_size if isinstance(type, AnyFloat) and is_plain_float(type) else None


def float_text(data: bytes, type: AnyFloat) -> str:
    """The shortest of MLIR's spellings that reads back to the same bits."""
    (value,) = type.unpack(data, 1)
    if math.isfinite(value):
        short = f"{value:.5e}".replace("e", "0e")
        for text in (short, f"{value:.{_ENOUGH_DIGITS.get(type.bitwidth, 9)}G}"):
            if "." in text and pack_float(float(text), type) == data:
                return text
    return f"0x{int.from_bytes(data, 'little'):0{2 * len(data)}X}"


def _nearest_bf16(value: float) -> float:
    """xDSL before 0.75 rounds to f32 first, which can turn a near tie into a tie."""
    if not math.isfinite(value):
        return value
    last_bit = max(math.frexp(value)[1], _BF16_LEAST_EXPONENT) - _BF16_DIGITS
    return math.copysign(math.ldexp(round(math.ldexp(value, -last_bit)), last_bit), value)


def pack_float(value: float, type: AnyFloat) -> bytes:
    """The bits of the nearest value; as in MLIR, one that is too large becomes infinite."""
    try:
        return type.pack((_nearest_bf16(value) if type == bf16 else value,))
    except OverflowError:
        return type.pack((math.copysign(math.inf, value),))


def pack_literals(literals: Sequence[str], type: Attribute) -> bytes:
    """The bytes of number literals. Raises ValueError for one that the type cannot hold."""
    size = element_bytes(type)
    assert size is not None
    if isinstance(type, AnyFloat):
        return b"".join(_pack_float_literal(literal, type, size) for literal in literals)
    assert isinstance(type, IntegerType | IndexType)
    values = list(map(integer_literal, literals))
    if values:
        check_fits(min(values), max(values), type)
    mask = (1 << _bits(type)) - 1
    return b"".join((value & mask).to_bytes(size, "little") for value in values)


def integer_literal(text: str) -> int:
    """The value of a decimal, hexadecimal or boolean literal."""
    if text in ("true", "false"):
        return int(text == "true")
    if "." in text:
        raise ValueError(f"expected an integer, not {text}")
    if len(text) > 1300:
        raise ValueError("this integer is too long")
    return int(text, 16 if "x" in text else 10)


def _pack_float_literal(text: str, type: AnyFloat, size: int) -> bytes:
    if "x" not in text and text not in ("true", "false"):
        return pack_float(float(text), type)
    if not text.startswith("0x") or int(text, 16) >> (8 * size):
        raise ValueError(f"{text} is not a value of type {type}")
    return int(text, 16).to_bytes(size, "little")


def _bits(type: IntegerType | IndexType) -> int:
    return type.bitwidth if isinstance(type, IntegerType) else 64


class Dense(SelfPrinting[tuple[Shaped, bytes]]):
    """A constant tensor or vector. The bytes are one element if all are equal."""

    name = "dense"

    @classmethod
    def of(cls, type: Shaped, data: bytes) -> Self:
        """From the little-endian bytes of every element, or of one that fills the shape."""
        size = element_bytes(type.element_type)
        assert size is not None
        count = math.prod(type.get_shape())
        if len(data) not in (size, size * count):
            raise ValueError(f"{len(data)} bytes of data do not fill {type}")
        first = data[:size] if count else b""
        return cls((type, first if data == first * (len(data) // size) or not count else data))

    @classmethod
    def from_hex(cls, type: Shaped, digits: str) -> Self:
        """From MLIR's hexadecimal form, in which booleans may be packed eight to a byte."""
        data = bytes.fromhex(digits)
        if type.element_type == IntegerType(1):
            count = math.prod(type.get_shape())
            if len(data) == (count + 7) // 8:
                data = bytes((data[index // 8] >> index % 8) & 1 for index in range(count))
            data = bytes(byte & 1 for byte in data)
        return cls.of(type, data)

    @property
    def type(self) -> Shaped:
        return self.data[0]

    @property
    def count(self) -> int:
        return math.prod(self.type.get_shape())

    @property
    def is_splat(self) -> bool:
        return len(self.data[1]) == element_bytes(self.type.element_type)

    def to_bytes(self) -> bytes:
        """Every element, little-endian. Check `count` first: a splat may be of any size."""
        return self.data[1] * self.count if self.is_splat else self.data[1]

    def values(self) -> list[int]:
        """Every element of an integer constant; signless ones are read as signed."""
        return self._integers() * (self.count if self.is_splat else 1)

    def _stored(self) -> list[bytes]:
        data, size = self.data[1], element_bytes(self.type.element_type) or 1
        return [data[start : start + size] for start in range(0, len(data), size)]

    def _integers(self) -> list[int]:
        element = self.type.element_type
        assert isinstance(element, IntegerType | IndexType)
        bits = _bits(element)
        unsigned = (
            isinstance(element, IntegerType) and element.signedness.data == Signedness.UNSIGNED
        )
        sign = 0 if unsigned else 1 << (bits - 1)
        mask = (1 << bits) - 1
        return [((int.from_bytes(item, "little") & mask) ^ sign) - sign for item in self._stored()]

    def text(self) -> str:
        element = self.type.element_type
        boolean = element == IntegerType(1)
        if self.count > _LONGEST_LIST and not self.is_splat and not boolean:
            return f'dense<"0x{self.data[1].hex().upper()}">'
        if isinstance(element, AnyFloat):
            items = [float_text(item, element) for item in self._stored()]
        elif boolean:
            items = ["true" if value else "false" for value in self._integers()]
        else:
            items = list(map(str, self._integers()))
        if len(items) > 1:
            for size in reversed(self.type.get_shape()):
                rows = (items[start : start + size] for start in range(0, len(items), size))
                items = [f"[{', '.join(row)}]" for row in rows]
        return f"dense<{''.join(items)}>"
