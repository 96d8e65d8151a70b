"""Affine maps and sets as text. xDSL's reader rejects `d0 * s0`, and its writer adds brackets."""

from collections.abc import Callable, Sequence

from xdsl.ir.affine import (
    AffineBinaryOpExpr,
    AffineConstantExpr,
    AffineDimExpr,
    AffineExpr,
    AffineMap,
    AffineSymExpr,
)
from xdsl.ir.affine import AffineBinaryOpKind as Operator
from xdsl.utils.mlir_lexer import MLIRTokenKind as Kind

from aiekit.ir.read.token_parser import MAX_DEPTH, TokenParser

_TIGHT = {
    "*": Operator.Mul,
    "floordiv": Operator.FloorDiv,
    "ceildiv": Operator.CeilDiv,
    "mod": Operator.Mod,
}
_SPELLING = {operator: text for text, operator in _TIGHT.items()}


def _negated(expression: AffineExpr) -> AffineExpr:
    match expression:
        case AffineConstantExpr(value):
            return AffineConstantExpr(-value)
        case AffineBinaryOpExpr(Operator.Mul, left, AffineConstantExpr(-1)):
            return left
        case AffineBinaryOpExpr(Operator.Mul, left, AffineConstantExpr(factor)):
            return AffineBinaryOpExpr(Operator.Mul, left, AffineConstantExpr(-factor))
    return AffineBinaryOpExpr(Operator.Mul, expression, AffineConstantExpr(-1))


def parse_expression(parser: TokenParser, variable: Callable[[], AffineExpr]) -> AffineExpr:
    """One expression, not simplified. `variable` reads a dimension or a symbol."""
    budget = MAX_DEPTH

    def atom() -> AffineExpr:
        nonlocal budget
        # Each term of a sum is one more level of the tree.
        budget -= 1
        if budget < 0:
            parser.too_deep()
        if parser.accept("-"):
            return _negated(atom())
        if parser.accept("("):
            inner = total()
            parser.require(")")
            return inner
        if parser.token.kind is Kind.INTEGER_LIT:
            return AffineConstantExpr(parser.integer())
        return variable()

    def product() -> AffineExpr:
        left = atom()
        while parser.token.text in _TIGHT:
            left = AffineBinaryOpExpr(_TIGHT[parser.advance().text], left, atom())
        return left

    def total() -> AffineExpr:
        left = product()
        while parser.token.text in ("+", "-"):
            right = product() if parser.advance().text == "+" else _negated(product())
            left = AffineBinaryOpExpr(Operator.Add, left, right)
        return left

    return total()


def parse_map(parser: TokenParser) -> AffineMap:
    """`(d0, d1)[s0] -> (d0 + s0, d1)`."""

    def name() -> str:
        return parser.take(Kind.BARE_IDENT, "a dimension or symbol name").text

    def variable() -> AffineExpr:
        if parser.token.text not in variables:
            parser.expected("a dimension or symbol of this map")
        return variables[name()]

    dimensions = parser.enclosed("()", name)
    symbols = parser.enclosed("[]", name) if parser.token.text == "[" else []
    variables: dict[str, AffineExpr] = {d: AffineDimExpr(i) for i, d in enumerate(dimensions)}
    variables |= {s: AffineSymExpr(i) for i, s in enumerate(symbols)}
    parser.require("->")
    results = parser.enclosed("()", lambda: parse_expression(parser, variable))
    return AffineMap(len(dimensions), len(symbols), tuple(results))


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
                    sign, right = "-", _negated(right)
        return f"{text(node.lhs)} {sign} {text(right, is_sum(right))}"

    return text(expression)


def map_text(affine_map: AffineMap) -> str:
    dimensions = [f"d{index}" for index in range(affine_map.num_dims)]
    symbols = [f"s{index}" for index in range(affine_map.num_symbols)]
    results = ", ".join(expression_text(e, dimensions, symbols) for e in affine_map.results)
    bound = f"[{', '.join(symbols)}]" if symbols else ""
    return f"affine_map<({', '.join(dimensions)}){bound} -> ({results})>"
