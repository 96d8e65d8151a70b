"""The base class of our ops.

They are xDSL operations, but declared with `fields` and a `syntax` template in place of xDSL's
IRDL, whose checks cost about half a millisecond for each op read.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from copy import copy
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any, ClassVar, Self

from xdsl.dialects.builtin import UNKNOWN_LOC, LocationAttr
from xdsl.ir import Attribute, Block, Operation, OpResult, OpTraits, Region, SSAValue, SSAValues

from aiekit.ir.declare import registry
from aiekit.ir.declare.fields import SEGMENT_SIZES, Count, Field, Group, Property, Results, Typed
from aiekit.ir.declare.shape import Misfit, Shape
from aiekit.ir.declare.template import Draft, Template
from aiekit.ir.diagnostics import IRError, error_at
from aiekit.ir.values.attributes import i32_array
from aiekit.ir.values.locations import Position

if TYPE_CHECKING:
    from aiekit.ir.read.parser import Parser
    from aiekit.ir.verify.symbols import Symbols
    from aiekit.ir.write.printer import Printer


class Op(Operation):
    """A subclass that has a `name` registers itself. See `Template` for `syntax`."""

    traits = OpTraits(tuple)
    shape: ClassVar[Shape]
    syntax: ClassVar[str | None] = None
    spoken_by_pieces: ClassVar[tuple[str, ...]] = ()
    """The property keys that `@piece`s show, and `attr-dict` must not."""
    registered: ClassVar[bool] = True
    carried: ClassVar[bool] = False
    """Whether a generic op that does not fit the fields passes through as an unknown one."""

    is_terminator: ClassVar[bool] = False
    parents: ClassVar[tuple[str, ...]] = ()
    """The ops that may hold this one; any if empty."""
    needs_terminator: ClassVar[bool] = True
    isolated: ClassVar[bool] = False
    """Whether values from outside are hidden from its regions."""
    graph_regions: ClassVar[bool] = False
    """Whether a use in its regions may come before the definition."""
    symbol_table: ClassVar[bool] = False
    default_dialect: ClassVar[str] = ""
    """The dialect whose prefix is left out directly inside it."""

    written_at: Position | None = None
    """The op's place in the input, if a `loc(...)` there says something else."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.shape = Shape(cls)
        if "name" in vars(cls) and cls.registered:
            registry.add_op(cls)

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
        self._fill(
            [value for values in operands for value in values],
            result_types,
            properties,
            attributes,
            [block for field in shape.successors for block in parts.get(field.name, ())],
            regions,
        )

    def _fill(
        self,
        operands: Sequence[SSAValue],
        result_types: Sequence[Attribute],
        properties: dict[str, Attribute],
        attributes: dict[str, Attribute],
        successors: Sequence[Block],
        regions: Sequence[Region],
    ) -> None:
        """`Operation.__init__`, skipping the parts that an op does not have."""
        self.properties = properties
        self.attributes = attributes
        self.location = UNKNOWN_LOC
        if operands:
            self.operands = operands
        if result_types:
            self.results = SSAValues([OpResult(t, self, i) for i, t in enumerate(result_types)])
        if successors:
            self.successors = successors
        for region in regions:
            self.add_region(region)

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
        op._fill(operands, result_types, properties, attributes, successors, regions)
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
        return Template(cls)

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

    def values_of(self, field: str) -> Sequence[SSAValue]:
        """The operands or results of a field that a subclass declares."""
        declared = self.shape.fields[field]
        assert isinstance(declared, Typed)
        return declared.items(self)

    def check(self, symbols: Symbols) -> None:
        """The op's own rules. Every op in the module is known to fit its fields by now."""

    def error(self, message: str) -> IRError:
        return error_at(self, f"'{self.name}' op {message}")

    def result_names(self) -> Sequence[str | None]:
        """Names for the printer. A result with None, or past the end, joins the group before."""
        return ()

    def argument_names(self, region: Region) -> Sequence[str]:
        """Names for the arguments of a region's entry block."""
        return ()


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
