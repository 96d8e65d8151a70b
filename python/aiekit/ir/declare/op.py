"""The base class of our ops.

They are xDSL operations, but declared with `fields` and a `syntax` template in place of xDSL's
IRDL, whose checks cost about half a millisecond for each op read.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from copy import copy
from functools import cache, lru_cache
from typing import Any, ClassVar, Self

from xdsl.dialects.builtin import LocationAttr
from xdsl.ir import Attribute, Block, Region, SSAValue

from aiekit.ir.declare.fields import SEGMENT_SIZES, Count, Field, Group, Property, Results, Typed
from aiekit.ir.declare.shape import Misfit, Shape, ShapedOp
from aiekit.ir.declare.symbols import Symbols
from aiekit.ir.declare.template import Draft, Template
from aiekit.ir.read.parser import Parser
from aiekit.ir.values.attributes import i32_array
from aiekit.ir.values.locations import Position
from aiekit.ir.write.naming import NameHints
from aiekit.ir.write.printer import Printer
from aiekit.ir.xdsl_internals import initialise

DECLARED: dict[str, list[type[Op]]] = {}
"""The classes of each name, in the dialects that are loaded so far."""


class Op(ShapedOp, NameHints):
    """A subclass that has a `name` registers itself. See `Template` for `syntax`."""

    syntax: ClassVar[str | None] = None
    spoken_by_pieces: ClassVar[tuple[str, ...]] = ()
    """The property keys that `@piece`s show, and `attr-dict` must not."""
    registered: ClassVar[bool] = True
    carried: ClassVar[bool] = False
    """Whether a generic op that does not fit the fields passes through as an unknown one."""

    pure: ClassVar[bool] = False
    """Whether it only makes its results, so that leaving it out changes nothing else."""
    lowered_by: ClassVar[str | None] = None
    """The pass of ours that replaces it on the way to a stream."""

    is_terminator: ClassVar[bool] = False
    parents: ClassVar[tuple[str, ...]] = ()
    """The ops that may hold this one; any if empty."""
    needs_terminator: ClassVar[bool] = True
    isolated: ClassVar[bool] = False
    """Whether values from outside are hidden from its regions."""
    graph_regions: ClassVar[bool] = False
    """Whether a use in its regions may come before the definition."""
    default_dialect: ClassVar[str] = ""
    """The dialect whose prefix is left out directly inside it."""

    written_at: Position | None = None
    """The op's place in the input, if a `loc(...)` there says something else."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.shape = Shape(cls)
        if "name" in vars(cls) and cls.registered:
            DECLARED.setdefault(cls.name, []).append(cls)

    def __init__(
        self,
        *,
        location: LocationAttr | None = None,
        attributes: Mapping[str, Attribute] | None = None,
        **fields: Any,
    ) -> None:
        """Give each field by name: a result by its type, a property by its Python value."""
        shape = self.shape
        parts: dict[str, Sequence[Any]] = {}
        types: dict[str, Sequence[Attribute]] = {}
        self.properties = dict(shape.fillers)
        for name, value in fields.items():
            field = shape.fields[name]
            if isinstance(field, Property):
                field.__set__(self, value)
            elif isinstance(field, Group) and value is not None:
                items = tuple(value) if field.count is Count.MANY else (value,)
                (types if isinstance(field, Results) else parts)[name] = items
        operands = [parts.get(field.name, ()) for field in shape.operands]
        for operand_field, values in zip(shape.operands, operands, strict=True):
            types[operand_field.name] = [value.type for value in values]
        self._assemble(operands, types, parts, self.properties, dict(attributes or {}))
        if location is not None:
            self.location = location

    def _assemble(
        self,
        operands: Sequence[Sequence[SSAValue]],
        types: dict[str, Sequence[Attribute]],
        parts: Mapping[str, Sequence[Any]],
        properties: dict[str, Attribute],
        attributes: dict[str, Attribute],
    ) -> None:
        shape = self.shape
        result_types: list[Attribute] = []
        for field in shape.results:
            if field.name in types:
                result_types += types[field.name]
            elif field.count is Count.ONE or shape.is_pairwise(field):
                result_types += shape.infer(field, types)
        if shape.segmented:
            properties[SEGMENT_SIZES] = i32_array(tuple(map(len, operands)))
        regions: list[Region] = []
        for slot in shape.regions:
            regions += parts.get(slot.name, [Region()] if slot.count is Count.ONE else [])
        initialise(
            self,
            [value for values in operands for value in values],
            result_types,
            properties,
            attributes,
            [block for field in shape.successors for block in parts.get(field.name, ())],
            regions,
        )

    @classmethod
    def from_draft(cls, parser: Parser, draft: Draft) -> Self:
        """Finish an op whose custom syntax has been read."""
        shape = cls.shape
        operands: list[Sequence[SSAValue]] = []
        for field in shape.operands:
            uses = draft.operands.get(field.name, ())
            types = draft.types.get(field.name)
            if types is None and uses:
                types = shape.infer(field, draft.types)
                if not shape.is_pairwise(field):
                    types = types * len(uses)
            operands.append(parser.values(uses, types or ()))
        cls._move_properties(draft.attributes, draft.properties)
        op = cls.__new__(cls)
        op._assemble(operands, draft.types, draft.parts, draft.properties, draft.attributes)
        return op

    @classmethod
    def from_generic(
        cls,
        operands: Sequence[SSAValue],
        result_types: Sequence[Attribute],
        properties: dict[str, Attribute],
        attributes: dict[str, Attribute],
        successors: Sequence[Block],
        regions: Sequence[Region],
    ) -> Self:
        cls._move_properties(attributes, properties)
        op = cls.__new__(cls)
        initialise(op, operands, result_types, properties, attributes, successors, regions)
        return op

    @classmethod
    def recognizes(cls, operands: Sequence[SSAValue], entries: Mapping[str, Attribute]) -> bool:
        """Whether a generic op is in this class's spelling, where a name has several."""
        shape = cls.shape
        least = sum(field.count is Count.ONE for field in shape.operands)
        return (
            (len(operands) == least or (len(operands) > least < len(shape.operands)))
            and all(key in entries or key in shape.fillers for key in shape.required)
            and shape.segmented == (SEGMENT_SIZES in entries)
        )

    @classmethod
    def admits(
        cls,
        operands: Sequence[SSAValue],
        result_types: Sequence[Attribute],
        entries: dict[str, Attribute],
        regions: Sequence[Region],
    ) -> bool:
        """Whether a generic op with these parts would fit the fields."""
        trial = cls.from_generic(
            operands, result_types, {}, entries, (), [Region() for _ in regions]
        )
        try:
            cls.shape.check(trial)
        except Misfit:
            return False
        finally:
            trial.drop_all_references()
        return True

    @classmethod
    def _move_properties(
        cls, attributes: dict[str, Attribute], properties: dict[str, Attribute]
    ) -> None:
        if attributes:
            for key in cls.shape.keys & attributes.keys():
                properties.setdefault(key, attributes.pop(key))
        for key, kind in cls.shape.kept_as_text.items():
            if key in properties:
                properties[key] = kind.respelled(properties[key])
        for key, filler in cls.shape.fillers.items():
            properties.setdefault(key, filler)

    @classmethod
    @cache
    def template(cls) -> Template:
        assert cls.syntax is not None
        return Template(cls, cls.syntax, cls.spoken_by_pieces)

    @classmethod
    def parse(cls, parser: Parser) -> Self:  # type: ignore[override]
        return cls.from_draft(parser, cls.template().parse(parser))

    def print(self, printer: Printer) -> None:  # type: ignore[override]
        self.template().print(printer, self)

    @classmethod
    def has_syntax(cls) -> bool:
        return cls.syntax is not None or cls.print is not Op.print

    def fits_syntax(self) -> bool:
        """Whether custom syntax can say all of this op. If not, it is printed in generic form."""
        return self.properties.keys() <= self.shape.keys

    def values_of(self, field: str) -> Sequence[SSAValue]:
        """The operands or results of a field that a subclass declares."""
        declared = self.shape.fields[field]
        assert isinstance(declared, Typed)
        return declared.items(self)

    def check(self, symbols: Symbols) -> None:
        """The op's own rules. Every op in the module is known to fit its fields by now."""


def define(op_name: str, syntax: str | None, base: type[Op] = Op, /, **members: Any) -> type[Op]:
    """Declare an op in one call, as a subclass of `base` with these fields and flags."""
    syntaxes = {} if syntax is None else {"syntax": syntax}
    fresh = {
        key: copy(member) if isinstance(member, Field) else member
        for key, member in members.items()
    }
    return type(base.__name__, (base,), {"name": op_name, **syntaxes, **fresh})


def carry(op_name: str, syntax: str | None, base: type[Op] = Op, /, **members: Any) -> None:
    """Declare an mlir-aie op that we only pass on. Its generic form is read from any release."""
    define(op_name, syntax, base, carried=True, **members)


@lru_cache(maxsize=1 << 10)
def unregistered(name: str) -> type[Op]:
    """A class for an op that we do not know; it passes through in generic form."""
    return define(name, None, registered=False, needs_terminator=False, graph_regions=True)
