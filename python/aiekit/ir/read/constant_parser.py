"""Reading numbers, arrays and dense constants."""

import math
import re

from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    AnyFloat,
    BytesAttr,
    DenseArrayBase,
    FloatAttr,
    IndexType,
    IntegerType,
    MemRefType,
    TensorType,
    VectorType,
    f64,
    i64,
)
from xdsl.ir import Attribute

from aiekit.ir.read.lexer import Kind
from aiekit.ir.read.type_parser import TypeParser
from aiekit.ir.values import dense
from aiekit.ir.values.attributes import TypedLiteral, integer_attr

_FLAT_LIST = re.compile(r"\[((?:-?\d{1,20}+, ?)*+-?\d{1,20}+)\]", re.ASCII)


class ConstantParser(TypeParser):
    """Every value is checked against its type; none is masked to fit."""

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
