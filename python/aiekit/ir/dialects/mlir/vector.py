"""The vector dialect's ops on values."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import Self

from xdsl.dialects.builtin import DYNAMIC_INDEX, ArrayAttr, DictionaryAttr, StringAttr, VectorType
from xdsl.ir import Attribute

from aiekit.ir.declare import kinds
from aiekit.ir.declare.fields import (
    Constraint,
    like,
    operand,
    operands,
    optional_operand,
    optional_prop,
    prop,
    result,
    results,
)
from aiekit.ir.declare.op import Op, define
from aiekit.ir.declare.symbols import Symbols
from aiekit.ir.declare.template import Draft
from aiekit.ir.declare.type_rules import INTEGER, VECTOR, element, shape
from aiekit.ir.dialects.mlir.arith import FAST_MATH, Cast
from aiekit.ir.read.parser import Parser
from aiekit.ir.values.attributes import INDEX
from aiekit.ir.write.printer import Printer

_COMBINING = kinds.Flags(
    "#vector.kind",
    "add mul minui minsi minnumf maxui maxsi maxnumf and or xor maximumf minimumf",
)
POISON_INDEX = -1
_MOST_ELEMENTS = 1 << 12


def _scaled(type: VectorType[Attribute], times: int, over: int) -> Attribute:
    *outer, last = type.get_shape() or (1,)
    scalable = type.scalable_dims if type.shape.data else None
    return VectorType(type.element_type, [*outer, last * times // over], scalable)


def _check_position(op: Op, whole: Attribute, part: Attribute, position: Sequence[int]) -> None:
    sizes = shape(whole)
    if len(position) > len(sizes):
        raise op.error("expected position attribute of rank no greater than vector rank")
    for index, size in zip(position, sizes, strict=False):
        if index != DYNAMIC_INDEX and not POISON_INDEX <= index < size:
            raise op.error(f"position {index} is outside a dimension of size {size}")
    if element(part) != element(whole) or shape(part) not in (
        rest := sizes[len(position) :],
        rest or (1,),
    ):
        raise op.error("the position does not select a value of the given type")


class Broadcast(Cast):
    name = "vector.broadcast"

    def check(self, symbols: Symbols) -> None:
        source, target = self.source.type, self.result.type
        pairs = zip(reversed(shape(source)), reversed(shape(target)), strict=False)
        if (
            not isinstance(target, VectorType)
            or element(source) != element(target)
            or len(shape(source)) > len(shape(target))
            or any(have not in (1, want) for have, want in pairs)
        ):
            raise self.error("source type is not broadcastable to the result type")


class _Reshaping(Op):
    syntax = "$source attr-dict : type($source) to type($result)"
    source = operand(VECTOR)
    result = result(VECTOR)


class ShapeCast(_Reshaping):
    name = "vector.shape_cast"

    def check(self, symbols: Symbols) -> None:
        source, target = self.source.type, self.result.type
        if element(source) != element(target) or prod(shape(source)) != prod(shape(target)):
            raise self.error("source and result must have the same element type and count")


class BitCast(_Reshaping):
    name = "vector.bitcast"

    def check(self, symbols: Symbols) -> None:
        source, target = (
            (shape(t)[:-1], prod(shape(t)) * getattr(element(t), "bitwidth", 64))
            for t in (self.source.type, self.result.type)
        )
        if source != target:
            raise self.error("source and result may differ only in how the last dimension is cut")


class Shuffle(Op):
    name = "vector.shuffle"
    syntax = "$v1, $v2 $mask attr-dict : type($v1), type($v2)@result"
    v1 = operand(VECTOR)
    v2 = operand(VECTOR)
    mask = prop(kinds.I64_ARRAY)
    result = result(VECTOR)

    @staticmethod
    def result_type(source: Attribute, count: int) -> Attribute:
        return VectorType(element(source), [count, *shape(source)[1:]])

    @classmethod
    def parse_result(cls, parser: Parser, draft: Draft) -> None:
        count = len(kinds.I64_ARRAY.decode(draft.properties["mask"]))
        draft.types["result"] = [cls.result_type(draft.types["v1"][0], count)]

    def print_result(self, printer: Printer) -> None:
        """The result's type is implied."""

    def check(self, symbols: Symbols) -> None:
        first, second, picks = self.v1.type, self.v2.type, self.mask
        if not picks:
            raise self.error("invalid mask length")
        if len(shape(first)) != len(shape(second)) or any(
            self.result.type != self.result_type(type, len(picks)) for type in (first, second)
        ):
            raise self.error("operands and result may differ only in their first dimension")
        limit = sum((shape(type) or (1,))[0] for type in (first, second))
        for number, pick in enumerate(picks, 1):
            if not POISON_INDEX <= pick < limit:
                raise self.error(f"mask index #{number} out of range")


class Interleave(Op):
    name = "vector.interleave"
    syntax = "$lhs, $rhs attr-dict : type($lhs) -> type($result)"
    lhs = operand(VECTOR)
    rhs = operand(like("lhs"))
    result = result(like("lhs", lambda type: _scaled(type, 2, 1)))


class Deinterleave(Op):
    name = "vector.deinterleave"
    syntax = "$source attr-dict : type($source) -> type($even)"
    source = operand(
        Constraint(
            "a vector whose last dimension is even",
            lambda type: VECTOR.allows(type) and (shape(type) or (1,))[-1] % 2 == 0,
        )
    )
    even = result(like("source", lambda type: _scaled(type, 1, 2)))
    odd = result(like("even"))

    def result_names(self) -> Sequence[str]:
        return ["res1", "res2"]


class Transpose(Op):
    name = "vector.transpose"
    syntax = "$source, $permutation attr-dict : type($source) to type($result)"
    source = operand(VECTOR)
    permutation = prop(kinds.I64_ARRAY)
    result = result(VECTOR)

    def check(self, symbols: Symbols) -> None:
        source, target = self.source.type, self.result.type
        if sorted(self.permutation) != list(range(len(shape(source)))):
            raise self.error("needs a permutation of the source's dimensions")
        moved = tuple(shape(source)[axis] for axis in self.permutation)
        if shape(target) != moved or element(target) != element(source):
            raise self.error("result type is not the transposed source type")


class Extract(Op):
    name = "vector.extract"
    syntax = (
        "${source}mixed($dynamic_position, $static_position) attr-dict"
        " : type($result) from type($source)"
    )
    source = operand(VECTOR)
    dynamic_position = operands(INDEX)
    static_position = prop(kinds.I64_ARRAY)
    result = result()

    def check(self, symbols: Symbols) -> None:
        _check_position(self, self.source.type, self.result.type, self.static_position)


class Insert(Op):
    name = "vector.insert"
    syntax = (
        "$value, $dest mixed($dynamic_position, $static_position) attr-dict"
        " : type($value) into type($dest)"
    )
    value = operand()
    dest = operand(VECTOR)
    dynamic_position = operands(INDEX)
    static_position = prop(kinds.I64_ARRAY)
    result = result(like("dest"))

    def check(self, symbols: Symbols) -> None:
        _check_position(self, self.dest.type, self.value.type, self.static_position)


class _StridedSlice(Op):
    """MLIR 22 and 24 each reject the other's custom syntax for these."""

    offsets = prop(kinds.I64_LIST)
    strides = prop(kinds.I64_LIST)

    def fits_syntax(self) -> bool:
        return False


class ExtractStridedSlice(_StridedSlice):
    name = "vector.extract_strided_slice"
    syntax = (
        "$source` offsets = $offsets, sizes = $sizes, strides = $strides` attr-dict"
        " : type($source) to type($result)"
    )
    source = operand(VECTOR)
    sizes = prop(kinds.I64_LIST)
    result = result(VECTOR)


class InsertStridedSlice(_StridedSlice):
    name = "vector.insert_strided_slice"
    syntax = (
        "$value, $dest` offsets = $offsets, strides = $strides` attr-dict"
        " : type($value) into type($dest)"
    )
    value = operand(VECTOR)
    dest = operand(VECTOR)
    result = result(like("dest"))


class FromElements(Op):
    name = "vector.from_elements"
    syntax = "$elements attr-dict : type($result)"
    elements = operands(like("result", element))
    result = result(VECTOR)

    def check(self, symbols: Symbols) -> None:
        if len(self.elements) != prod(shape(self.result.type)):
            raise self.error("needs one operand for each element")


class ToElements(Op):
    name = "vector.to_elements"
    syntax = "$source attr-dict : type($source)"
    source = operand(VECTOR)
    elements = results(like("source", element))

    @classmethod
    def from_draft(cls, parser: Parser, draft: Draft) -> Self:
        (type,) = draft.types["source"]
        if prod(shape(type)) > _MOST_ELEMENTS:
            parser.fail(f"'{cls.name}' is limited to {_MOST_ELEMENTS} elements")
        draft.types["elements"] = [element(type)] * prod(shape(type))
        return super().from_draft(parser, draft)

    def check(self, symbols: Symbols) -> None:
        if len(self.results) != prod(shape(self.source.type)):
            raise self.error("needs one result for each element")


class IteratorList(kinds.Plain[ArrayAttr[Attribute]]):
    """`iterator_types`: enums in generic form, but strings in the dictionary that leads the op."""

    def __init__(self, name: str) -> None:
        super().__init__(ArrayAttr, "a list of parallel and reduction")
        self._item = kinds.Flags(name, "parallel reduction")

    def allows(self, attribute: Attribute) -> bool:
        return isinstance(attribute, ArrayAttr) and all(map(self._item.allows, attribute))

    def parse_traits(self, parser: Parser) -> dict[str, Attribute]:
        written = parser.parse_attribute()
        if not isinstance(written, DictionaryAttr):
            parser.fail("expected a dictionary of indexing maps and iterator types")
        traits = dict(written.data)
        if isinstance(iterators := traits.get("iterator_types"), ArrayAttr):
            traits["iterator_types"] = ArrayAttr(
                self._item.encode(item.data) if isinstance(item, StringAttr) else item
                for item in iterators
            )
        return traits

    def traits_text(self, printer: Printer, op: Op) -> str:
        traits = {key: op.properties[key] for key in op.shape.properties.keys() & op.properties}
        traits["iterator_types"] = ArrayAttr(
            StringAttr(self._item.decode(item)) for item in self.decode(traits["iterator_types"])
        )
        return printer.dictionary(traits)


_ITERATORS = IteratorList("#vector.iterator_type")


class Contract(Op):
    name = "vector.contract"
    syntax = " @traits $lhs, $rhs, $acc attr-dict : type($lhs), type($rhs) into type($acc)"
    spoken_by_pieces = ("indexing_maps", "iterator_types", "kind")
    lhs = operand(VECTOR)
    rhs = operand(VECTOR)
    acc = operand()
    indexing_maps = prop(kinds.LIST)
    iterator_types = prop(_ITERATORS)
    kind = prop(_COMBINING, "add")
    result = result(like("acc"))

    @classmethod
    def parse_traits(cls, parser: Parser, draft: Draft) -> None:
        draft.properties |= _ITERATORS.parse_traits(parser)

    def print_traits(self, printer: Printer) -> None:
        printer.write(_ITERATORS.traits_text(printer, self))


class OuterProduct(Op):
    name = "vector.outerproduct"
    syntax = "$lhs, $rhs`, $acc` attr-dict : type($lhs), type($rhs)@result"
    lhs = operand(VECTOR)
    rhs = operand()
    acc = optional_operand(like("result"))
    kind = prop(_COMBINING, "add")
    result = result(VECTOR)

    @staticmethod
    def _product(lhs: Attribute, rhs: Attribute) -> Attribute:
        return VectorType(element(lhs), shape(lhs) + shape(rhs))

    @classmethod
    def parse_result(cls, parser: Parser, draft: Draft) -> None:
        draft.types["result"] = [cls._product(*draft.types["lhs"], *draft.types["rhs"])]

    def print_result(self, printer: Printer) -> None:
        """The result's type is implied."""

    def unspoken(self, *spoken: str) -> dict[str, Attribute]:
        return super().unspoken(*spoken) | ({"kind": self.properties["kind"]} if self.acc else {})

    def fits_syntax(self) -> bool:
        implied = self._product(self.lhs.type, self.rhs.type)
        return super().fits_syntax() and self.result.type == implied


class Print(Op):
    name = "vector.print"
    syntax = "` $source : type($source)`` str $text`` punctuation $punctuation` attr-dict"
    source = optional_operand()
    text = optional_prop(kinds.STRING, key="stringLiteral")
    punctuation = prop(
        kinds.Flags("#vector.punctuation", "no_punctuation newline comma open close"), "newline"
    )


define(
    "vector.fma",
    "$lhs, $rhs, $acc attr-dict : type($lhs)",
    lhs=operand(VECTOR),
    rhs=operand(like("lhs")),
    acc=operand(like("lhs")),
    result=result(like("lhs")),
)
define(
    "vector.reduction",
    "$kind, $source`, $acc`` fastmath$fastmath` attr-dict : type($source) into type($result)",
    kind=prop(_COMBINING),
    source=operand(VECTOR),
    acc=optional_operand(like("result")),
    fastmath=prop(FAST_MATH, "none"),
    result=result(like("source", element)),
)
define(
    "vector.multi_reduction",
    "$kind, $source, $acc attr-dict $reduction_dims : type($source) to type($result)",
    kind=prop(_COMBINING),
    source=operand(VECTOR),
    acc=operand(like("result")),
    reduction_dims=prop(kinds.I64_ARRAY),
    result=result(),
)
define(
    "vector.scan",
    "$kind, $source, $initial attr-dict : type($source), type($initial)",
    kind=prop(_COMBINING),
    source=operand(VECTOR),
    initial=operand(VECTOR),
    reduction_dim=prop(kinds.I64),
    inclusive=prop(kinds.BOOL),
    dest=result(like("source")),
    accumulated=result(like("initial")),
    result_names=lambda op: ["dest", "accumulated_value"],
)
define("vector.step", "attr-dict : type($result)", result=result(VECTOR))
define(
    "vector.constant_mask",
    "$mask_dim_sizes attr-dict : type($result)",
    mask_dim_sizes=prop(kinds.I64_ARRAY),
    result=result(VECTOR),
)
define(
    "vector.create_mask",
    "$sizes attr-dict : type($result)",
    sizes=operands(INDEX),
    result=result(VECTOR),
)

# Gone from MLIR 22, but still in the files of older mlir-aie releases.
define(
    "vector.splat",
    "$source attr-dict : type($result)",
    source=operand(like("result", element)),
    result=result(VECTOR),
)
define(
    "vector.extractelement",
    "$source[`$position : type($position)`] attr-dict : type($source)",
    source=operand(VECTOR),
    position=optional_operand(INTEGER),
    result=result(like("source", element)),
)
define(
    "vector.insertelement",
    "$value, $dest[`$position : type($position)`] attr-dict : type($dest)",
    value=operand(like("dest", element)),
    dest=operand(VECTOR),
    position=optional_operand(INTEGER),
    result=result(like("dest")),
)
