"""Reading affine maps and expressions."""

from collections.abc import Callable

from xdsl.ir.affine import (
    AffineBinaryOpExpr,
    AffineConstantExpr,
    AffineDimExpr,
    AffineExpr,
    AffineMap,
    AffineSymExpr,
)
from xdsl.ir.affine import AffineBinaryOpKind as Operator

from aiekit.ir.read.lexer import Kind
from aiekit.ir.read.token_parser import MAX_DEPTH, TokenParser
from aiekit.ir.values.affine_maps import TIGHT_OPERATORS, negated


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
            return negated(atom())
        if parser.accept("("):
            inner = total()
            parser.require(")")
            return inner
        if parser.token.kind is Kind.INTEGER_LIT:
            return AffineConstantExpr(parser.integer())
        return variable()

    def product() -> AffineExpr:
        left = atom()
        while parser.token.text in TIGHT_OPERATORS:
            left = AffineBinaryOpExpr(TIGHT_OPERATORS[parser.advance().text], left, atom())
        return left

    def total() -> AffineExpr:
        left = product()
        while parser.token.text in ("+", "-"):
            right = product() if parser.advance().text == "+" else negated(product())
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
