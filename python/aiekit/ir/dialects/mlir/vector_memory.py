"""The vector dialect's loads and stores."""

from __future__ import annotations

from xdsl.dialects.builtin import AffineMapAttr, ArrayAttr, TensorType, VectorType, i1
from xdsl.ir import Attribute
from xdsl.ir.affine import AffineDimExpr, AffineMap

from aiekit.ir.declare import kinds
from aiekit.ir.declare.fields import (
    like,
    operand,
    operands,
    optional_operand,
    optional_result,
    prop,
    result,
)
from aiekit.ir.declare.op import Op, define
from aiekit.ir.declare.symbols import Symbols
from aiekit.ir.declare.template import Draft
from aiekit.ir.declare.type_rules import RANKED, RANKED_MEMREF, VECTOR, element, shape
from aiekit.ir.dialects.mlir.memref import HINTS, Access, check_indices
from aiekit.ir.read.parser import Parser
from aiekit.ir.values.attributes import INDEX
from aiekit.ir.write.printer import Printer


class Load(Access):
    name = "vector.load"
    syntax = f"$base[$indices]{HINTS} attr-dict : type($base), type($result)"
    base = operand(RANKED_MEMREF)
    indices = operands(INDEX)
    result = result(VECTOR)


class Store(Access):
    name = "vector.store"
    syntax = f"$value, $base[$indices]{HINTS} attr-dict : type($base), type($value)"
    value = operand(VECTOR)
    base = operand(RANKED_MEMREF)
    indices = operands(INDEX)


class _Masked(Access):
    base = operand(RANKED_MEMREF)
    indices = operands(INDEX)
    mask = operand(VECTOR)
    value = operand(VECTOR)


_MASKED = (
    f"$base[$indices], $mask, $value{HINTS} attr-dict : type($base), type($mask), type($value)"
)
for _name in ("maskedload", "expandload"):
    define(
        f"vector.{_name}", _MASKED + " into type($result)", _Masked, result=result(like("value"))
    )
for _name in ("maskedstore", "compressstore"):
    define(f"vector.{_name}", _MASKED, _Masked)


class _Indexed(Access):
    base = operand(RANKED)
    indices = operands(INDEX)
    offsets = operand(VECTOR)
    mask = operand(VECTOR)
    value = operand(VECTOR)


_INDEXED = (
    f"$base[$indices] [$offsets], $mask, $value{HINTS} attr-dict"
    " : type($base), type($offsets), type($mask), type($value)"
)
define("vector.gather", _INDEXED + " into type($result)", _Indexed, result=result(like("value")))
define("vector.scatter", _INDEXED + "` -> type($result)`", _Indexed, result=optional_result())
define(
    "vector.type_cast",
    "$base attr-dict : type($base) to type($result)",
    base=operand(RANKED_MEMREF),
    result=result(RANKED_MEMREF),
)


def _usual_map(base: Attribute, vector: Attribute) -> AffineMapAttr:
    """The vector runs along the last dimensions of the base."""
    rank = len(shape(base))
    own = len(shape(vector)) - len(shape(element(base)))
    return AffineMapAttr(AffineMap(rank, 0, tuple(map(AffineDimExpr, range(rank)))[rank - own :]))


def _unchecked_bounds(permutation: AffineMapAttr) -> Attribute:
    return ArrayAttr([kinds.BOOL.encode(False)] * len(permutation.data.results))


def _mask_type(vector: Attribute, permutation: AffineMapAttr) -> Attribute:
    """A mask follows the dimensions of the base, not those of the vector."""
    pairs = zip(permutation.data.results, shape(vector), strict=False)
    sizes = sorted((axis.position, size) for axis, size in pairs if isinstance(axis, AffineDimExpr))
    return VectorType(i1, [size for _, size in sizes] or [1])


class _Transfer(Op):
    permutation_map = prop(kinds.AFFINE_MAP)
    in_bounds = prop(kinds.LIST)

    def _type_of(self, field: str) -> Attribute:
        return self.values_of(field)[0].type

    @classmethod
    def parse_implied(cls, parser: Parser, draft: Draft) -> None:
        (base,), (vector,) = draft.types["base"], draft.types["vector"]
        permutation = draft.attributes.setdefault("permutation_map", _usual_map(base, vector))
        if not isinstance(permutation, AffineMapAttr):
            parser.fail("'permutation_map' must be an affine map")
        draft.attributes.setdefault("in_bounds", _unchecked_bounds(permutation))
        if "mask" in draft.operands:
            draft.types["mask"] = [_mask_type(vector, permutation)]
        draft.types["updated"] = [base] if isinstance(base, TensorType) else []

    def print_implied(self, printer: Printer) -> None:
        """What `parse_implied` fills in has no text."""

    def unspoken(self, *spoken: str) -> dict[str, Attribute]:
        implied = {
            "permutation_map": _usual_map(self._type_of("base"), self._type_of("vector")),
            "in_bounds": _unchecked_bounds(self.permutation_map),
        }
        return super().unspoken(*(key for key in implied if implied[key] == self.properties[key]))

    def fits_syntax(self) -> bool:
        implied = _mask_type(self._type_of("vector"), self.permutation_map)
        return super().fits_syntax() and all(m.type == implied for m in self.values_of("mask"))

    def check(self, symbols: Symbols) -> None:
        check_indices(self)


class TransferRead(_Transfer):
    name = "vector.transfer_read"
    syntax = "$base[$indices], $padding`, $mask` attr-dict : type($base), type($vector)@implied"
    base = operand(RANKED)
    indices = operands(INDEX)
    padding = operand(like("base", element))
    mask = optional_operand(VECTOR)
    vector = result(VECTOR)


class TransferWrite(_Transfer):
    name = "vector.transfer_write"
    syntax = "$vector, $base[$indices]`, $mask` attr-dict : type($vector), type($base)@implied"
    vector = operand(VECTOR)
    base = operand(RANKED)
    indices = operands(INDEX)
    mask = optional_operand(VECTOR)
    updated = optional_result(like("base"))

    def check(self, symbols: Symbols) -> None:
        super().check(symbols)
        if isinstance(self.base.type, TensorType) != bool(self.results):
            raise self.error("has a result exactly when it writes to a tensor")
