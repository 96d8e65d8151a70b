"""What the integer ops of arith, index and affine compute. Values are kept signed."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

from xdsl.dialects.builtin import IndexType, IntegerAttr, IntegerType
from xdsl.ir import Attribute
from xdsl.ir.affine import AffineBinaryOpExpr, AffineConstantExpr, AffineDimExpr, AffineExpr
from xdsl.ir.affine import AffineBinaryOpKind as Operator

from aiekit.ir.declare.op import Op

_INDEX_BITS = 64


def width_of(type: Attribute) -> int | None:
    """The bits of an integer or index type; None for any other."""
    if isinstance(type, IntegerType):
        return type.bitwidth
    return _INDEX_BITS if isinstance(type, IndexType) else None


def signed(number: int, bits: int) -> int:
    half = 1 << bits >> 1
    return (number + half) % (1 << bits) - half


def _ceiling(a: int, b: int) -> int:
    return -(-a // b)


def _towards_zero(a: int, b: int) -> int:
    return a // b if (a < 0) == (b < 0) else _ceiling(a, b)


def _by_name(table: dict[str, Callable[..., int]]) -> dict[str, Callable[..., int]]:
    """Keys list an op's names in the two dialects."""
    return {
        f"{dialect}.{name}": function
        for names, function in table.items()
        for dialect, name in zip(("arith", "index"), names.split(), strict=False)
    }


_SIGNED = _by_name(
    {
        "addi add": operator.add,
        "subi sub": operator.sub,
        "muli mul": operator.mul,
        "andi and": operator.and_,
        "ori or": operator.or_,
        "xori xor": operator.xor,
        "divsi divs": _towards_zero,
        "floordivsi floordivs": operator.floordiv,
        "ceildivsi ceildivs": _ceiling,
        "remsi rems": lambda a, b: a - b * _towards_zero(a, b),
        "maxsi maxs": max,
        "minsi mins": min,
        "shli shl": operator.lshift,
        "shrsi shrs": operator.rshift,
        "index_cast casts": int,
        "extsi": int,
        "trunci": int,
        "bitcast": int,
        "select": lambda condition, a, b: a if condition else b,
    }
)
_UNSIGNED = _by_name(
    {
        "divui divu": operator.floordiv,
        "ceildivui ceildivu": _ceiling,
        "remui remu": operator.mod,
        "maxui maxu": max,
        "minui minu": min,
        "shrui shru": operator.rshift,
        "index_castui castu": int,
        "extui": int,
    }
)
_PREDICATES = {"arith.cmpi": "predicate", "index.cmp": "pred"}
_CONSTANTS = ("arith.constant", "index.constant", "index.bool.constant")
_AFFINE: dict[str, Callable[[list[int]], int]] = {
    "affine.apply": operator.itemgetter(0),
    "affine.min": min,
    "affine.max": max,
}
_AFFINE_OPERATORS: dict[Operator, Callable[[int, int], int]] = {
    Operator.Add: operator.add,
    Operator.Mul: operator.mul,
    Operator.Mod: operator.mod,
    Operator.FloorDiv: operator.floordiv,
    Operator.CeilDiv: _ceiling,
}

COMPUTABLE = frozenset({*_SIGNED, *_UNSIGNED, *_PREDICATES, *_CONSTANTS, *_AFFINE})
"""The names of the ops that `compute` takes."""


def compute(op: Op, operands: Sequence[int]) -> int | None:
    """The result for these operands. None if it is no integer, or undefined as for `x / 0`."""
    bits = width_of(op.results[0].type)
    if not bits:
        return None
    try:
        number = _exact(op, operands, bits)
    except ZeroDivisionError:
        return None
    return None if number is None else signed(number, bits)


def _exact(op: Any, operands: Sequence[int], bits: int) -> int | None:
    name = op.name
    if name in _CONSTANTS:
        value = op.properties["value"]
        return value.value.data if isinstance(value, IntegerAttr) else None
    if name in _AFFINE:
        mapping = op.map.data
        results = [_affine(result, operands, mapping.num_dims) for result in mapping.results]
        return _AFFINE[name](results) if results else None
    predicate = getattr(op, _PREDICATES[name]) if name in _PREDICATES else ""
    if name in _UNSIGNED or predicate.startswith("u"):
        modulus = 1 << (width_of(op.operands[0].type) or 0)
        operands = [number % modulus for number in operands]
    if predicate:
        return int(getattr(operator, predicate[-2:])(*operands))
    function = _SIGNED.get(name) or _UNSIGNED[name]
    if function in (operator.lshift, operator.rshift) and not 0 <= operands[1] < bits:
        return None
    return function(*operands)


def _affine(expression: AffineExpr, inputs: Sequence[int], dims: int) -> int:
    if isinstance(expression, AffineConstantExpr):
        return expression.value
    if isinstance(expression, AffineBinaryOpExpr):
        sides = (_affine(side, inputs, dims) for side in (expression.lhs, expression.rhs))
        return _AFFINE_OPERATORS[expression.kind](*sides)
    first = 0 if isinstance(expression, AffineDimExpr) else dims
    return inputs[first + expression.position]  # type: ignore[attr-defined]
