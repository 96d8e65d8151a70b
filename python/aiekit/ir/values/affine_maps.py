"""Affine maps and sets as text. xDSL's own text has brackets that MLIR's has not."""

from collections.abc import Sequence

from xdsl.ir.affine import (
    AffineBinaryOpExpr,
    AffineConstantExpr,
    AffineDimExpr,
    AffineExpr,
    AffineMap,
    AffineSymExpr,
)
from xdsl.ir.affine import AffineBinaryOpKind as Operator

TIGHT_OPERATORS = {
    "*": Operator.Mul,
    "floordiv": Operator.FloorDiv,
    "ceildiv": Operator.CeilDiv,
    "mod": Operator.Mod,
}
_SPELLING = {operator: text for text, operator in TIGHT_OPERATORS.items()}


def negated(expression: AffineExpr) -> AffineExpr:
    match expression:
        case AffineConstantExpr(value):
            return AffineConstantExpr(-value)
        case AffineBinaryOpExpr(Operator.Mul, left, AffineConstantExpr(-1)):
            return left
        case AffineBinaryOpExpr(Operator.Mul, left, AffineConstantExpr(factor)):
            return AffineBinaryOpExpr(Operator.Mul, left, AffineConstantExpr(-factor))
    return AffineBinaryOpExpr(Operator.Mul, expression, AffineConstantExpr(-1))


def expression_text(
    expression: AffineExpr, dimensions: Sequence[str], symbols: Sequence[str]
) -> str:
    """An expression with the given names for its variables."""

    def text(node: AffineExpr, tight: bool = False) -> str:
        match node:
            case AffineDimExpr(position):
                return dimensions[position]
            case AffineSymExpr(position):
                return symbols[position]
            case AffineConstantExpr(value):
                return str(value)
        assert isinstance(node, AffineBinaryOpExpr)
        return f"({binary(node)})" if tight else binary(node)

    def is_sum(node: AffineExpr) -> bool:
        return isinstance(node, AffineBinaryOpExpr) and node.kind is Operator.Add

    def binary(node: AffineBinaryOpExpr) -> str:
        if node.kind is not Operator.Add:
            if node.kind is Operator.Mul and node.rhs == AffineConstantExpr(-1):
                return f"-{text(node.lhs, True)}"
            return f"{text(node.lhs, True)} {_SPELLING[node.kind]} {text(node.rhs, True)}"
        sign, right = "+", node.rhs
        match right:
            case AffineConstantExpr(k) | AffineBinaryOpExpr(Operator.Mul, _, AffineConstantExpr(k)):
                if k < 0:
                    sign, right = "-", negated(right)
        return f"{text(node.lhs)} {sign} {text(right, is_sum(right))}"

    return text(expression)


def map_text(affine_map: AffineMap) -> str:
    dimensions = [f"d{index}" for index in range(affine_map.num_dims)]
    symbols = [f"s{index}" for index in range(affine_map.num_symbols)]
    results = ", ".join(expression_text(e, dimensions, symbols) for e in affine_map.results)
    bound = f"[{', '.join(symbols)}]" if symbols else ""
    return f"affine_map<({', '.join(dimensions)}){bound} -> ({results})>"
