"""All the fields of an op class: how they divide an op's parts, and whether an op fits them."""

from collections.abc import Sequence
from typing import Any, ClassVar

from xdsl.ir import Attribute, Operation, OpTraits

from aiekit.ir.declare import kinds
from aiekit.ir.declare.fields import (
    SEGMENT_SIZES,
    Constraint,
    Count,
    Field,
    Group,
    Like,
    Operands,
    Property,
    Regions,
    Results,
    Successors,
    Typed,
)
from aiekit.ir.diagnostics import IRError, error_at
from aiekit.ir.write.attribute_printer import AttributePrinter
from aiekit.ir.xdsl_internals import operands_of, successors_of


class Misfit(ValueError):
    """An op's parts do not fit its fields."""


class Shape:
    """The fields of one op class, in the order of their declaration."""

    def __init__(self, cls: type) -> None:
        self.fields: dict[str, Field] = {
            name: field
            for base in reversed(cls.__mro__)
            for name, field in vars(base).items()
            if isinstance(field, Field)
        }
        fields = self.fields.values()
        self.operands = [field for field in fields if isinstance(field, Operands)]
        self.results = [field for field in fields if isinstance(field, Results)]
        self.regions = [field for field in fields if isinstance(field, Regions)]
        self.successors = [field for field in fields if isinstance(field, Successors)]
        self.properties = {field.key: field for field in fields if isinstance(field, Property)}
        self.typed: list[Typed[Any]] = [*self.operands, *self.results]
        self.required = [key for key, field in self.properties.items() if field.required]
        self.fillers = {k: f.filler for k, f in self.properties.items() if f.filler is not None}
        self.kept_as_text = {
            key: field.kind
            for key, field in self.properties.items()
            if isinstance(field.kind, kinds.Flags | kinds.Keyword)
        }
        self.segmented = sum(field.count is not Count.ONE for field in self.operands) > 1
        self.keys = self.properties.keys() | ([SEGMENT_SIZES] if self.segmented else [])
        self._groups: dict[str, Sequence[Group[Any]]] = {
            "operands": self.operands,
            "results": self.results,
            "regions": self.regions,
            "successors": self.successors,
        }
        self._shares = {
            field.name: self._fixed_share(group, index)
            for group in self._groups.values()
            for index, field in enumerate(group)
        }
        self._exact = [
            len(group) if all(field.count is Count.ONE for field in group) else -1
            for group in self._groups.values()
        ]

    def _fixed_share(self, group: Sequence[Group[Any]], index: int) -> slice | int:
        """A slice that counts from the ends, or else the field's place in the segment sizes."""
        open_ended = [at for at, field in enumerate(group) if field.count is not Count.ONE]
        if not open_ended or index < open_ended[0]:
            return slice(index, index + 1)
        if len(open_ended) > 1 and group is self.operands:
            return index
        start = index if index == open_ended[0] else index - len(group)
        return slice(start, index + 1 - len(group) or None)

    def share(self, op: Operation, field: Group[Any]) -> slice:
        share = self._shares[field.name]
        if isinstance(share, slice):
            return share
        sizes = kinds.I32_ARRAY.decode(op.properties[SEGMENT_SIZES])
        start = sum(sizes[:share])
        return slice(start, start + sizes[share])

    def infer(self, field: Typed[Any], types: dict[str, Sequence[Attribute]]) -> list[Attribute]:
        """What a field's rule makes of the types so far: one for all its values, or one each."""
        rule = field.rule
        if not isinstance(rule, Like):
            if rule is None or isinstance(rule, Constraint):
                raise Misfit(f"needs a type for '{field.name}'")
            return [rule]
        source = self.fields[rule.source]
        assert isinstance(source, Typed)
        given = types[rule.source] if rule.source in types else self.infer(source, types)
        if rule.derive is None:
            return list(given)
        for type in given:
            self._check_constraint(source, type)
        return [rule.derive(type) for type in given]

    def check(self, op: Operation) -> None:
        """Raise `Misfit` unless the op has the counts, properties and types that are declared."""
        properties = op.properties
        for key in self.required:
            if key not in properties:
                raise Misfit(f"requires attribute '{key}'")
        for key, value in properties.items():
            field = self.properties.get(key)
            if field and not field.kind.allows(value):
                raise Misfit(f"attribute '{key}' must be {field.kind.description}")
        counts = [len(operands_of(op)), len(op.results), len(op.regions), len(successors_of(op))]
        if counts != self._exact:
            self._check_counts(op, counts)
        if self.typed:
            self._check_types(op)

    def _check_counts(self, op: Operation, counts: Sequence[int]) -> None:
        for (noun, group), count in zip(self._groups.items(), counts, strict=True):
            least = sum(field.count is Count.ONE for field in group)
            endless = any(field.count is Count.MANY for field in group)
            if count < least or (count > len(group) and not endless):
                bound = "" if least == len(group) else "at least " if count < least else "at most "
                wanted = least if count < least else len(group)
                raise Misfit(f"expected {bound}{wanted} {noun}, but found {count}")
        if self.segmented:
            stored = op.properties.get(SEGMENT_SIZES)
            if stored is None or not kinds.I32_ARRAY.allows(stored):
                raise Misfit(f"requires attribute '{SEGMENT_SIZES}', an array<i32>")
            sizes = kinds.I32_ARRAY.decode(stored)
            if len(sizes) != len(self.operands) or sum(sizes) != counts[0]:
                raise Misfit(f"has {counts[0]} operands, which '{SEGMENT_SIZES}' does not match")
            for field, size in zip(self.operands, sizes, strict=True):
                if size < (field.count is Count.ONE) or (size > 1 and field.count != Count.MANY):
                    raise Misfit(f"cannot have {size} operands for '{field.name}'")

    def _check_types(self, op: Operation) -> None:
        types: dict[str, Sequence[Attribute]] = {
            field.name: [value.type for value in field.items(op)] for field in self.typed
        }
        for field in self.typed:
            rule, found = field.rule, types[field.name]
            if rule is None:
                continue
            if isinstance(rule, Constraint):
                for type in found:
                    self._check_constraint(field, type)
                continue
            wanted = self.infer(field, types)
            if not self.is_pairwise(field):
                wanted *= len(found)
            if wanted != found:
                text = AttributePrinter().listed
                raise Misfit(f"'{field.name}' must be '{text(wanted)}', but got '{text(found)}'")

    def is_pairwise(self, field: Typed[Any]) -> bool:
        """Whether a field takes its types one by one from a variadic field."""
        if not isinstance(field.rule, Like):
            return False
        source = self.fields[field.rule.source]
        return isinstance(source, Typed) and source.count is Count.MANY

    def _check_constraint(self, field: Typed[Any], type: Attribute) -> None:
        rule = field.rule
        if isinstance(rule, Constraint) and not rule.allows(type):
            found = AttributePrinter().text(type)
            raise Misfit(f"'{field.name}' must be {rule.description}, but got '{found}'")


class ShapedOp(Operation):
    """As much of an op as templates and symbol tables need. Ops derive from `Op`."""

    traits = OpTraits(tuple)
    shape: ClassVar[Shape]
    symbol_table: ClassVar[bool] = False

    def unspoken(self, *spoken: str) -> dict[str, Attribute]:
        """What belongs in the op's dictionary when its syntax has shown the `spoken` keys."""
        fillers = self.shape.fillers
        return self.attributes | {
            key: value
            for key, value in self.properties.items()
            if key not in spoken
            and key != SEGMENT_SIZES
            and (key not in fillers or value != fillers[key])
        }

    def error(self, message: str) -> IRError:
        return error_at(self, f"'{self.name}' op {message}")
