"""The parts of an op, declared as class attributes and read as plain Python values."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Any, Generic, TypeAlias, TypeVar, cast

from xdsl.ir import Attribute, Block, Operation, OpResult, Region, SSAValue

from aiekit.ir.declare import kinds
from aiekit.ir.xdsl_internals import operands_of, successors_of

T = TypeVar("T")

SEGMENT_SIZES = "operandSegmentSizes"


class Count(Enum):
    ONE = "one"
    OPTIONAL = "optional"
    MANY = "many"


@dataclass(frozen=True)
class Like:
    """The type of another operand or result, perhaps passed through a function."""

    source: str
    derive: Callable[[Any], Attribute] | None = None


@dataclass(frozen=True)
class Constraint:
    """A test of a type, and what to call the types that pass."""

    description: str
    allows: Callable[[Any], bool]


like = Like
TypeRule: TypeAlias = Attribute | Like | Constraint | None


class Field:
    name: str

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name


class Group(Field, Generic[T]):
    """Some of an op's operands, results, regions or successors."""

    def __init__(self, count: Count) -> None:
        self.count = count

    def everything(self, op: Operation) -> Sequence[Any]:
        raise NotImplementedError

    def items(self, op: Operation) -> Sequence[Any]:
        """This field's share of `everything`."""
        return self.everything(op)[op.shape.share(op, self)]  # type: ignore[attr-defined, no-any-return]

    def __get__(self, op: Operation, owner: type | None = None) -> T:
        items = self.items(op)
        if self.count is Count.MANY:
            return cast(T, tuple(items))
        return cast(T, items[0] if items else None)


class Typed(Group[T]):
    def __init__(self, count: Count, rule: TypeRule) -> None:
        super().__init__(count)
        self.rule = rule


class Operands(Typed[T]):
    def everything(self, op: Operation) -> Sequence[SSAValue]:
        return tuple(operands_of(op))


class Results(Typed[T]):
    def everything(self, op: Operation) -> Sequence[OpResult]:
        return tuple(op.results)


class Regions(Group[T]):
    """`ends_with` names a terminator that custom syntax may leave out of the one block."""

    def __init__(self, count: Count, ends_with: str | None = None) -> None:
        super().__init__(count)
        self.ends_with = ends_with

    def everything(self, op: Operation) -> Sequence[Region]:
        return op.regions


class Successors(Group[T]):
    def everything(self, op: Operation) -> Sequence[Block]:
        return successors_of(op)


class Property(Field, Generic[T]):
    """`key` is upstream's name. A required property with a default is filled in when absent."""

    def __init__(
        self, kind: kinds.Kind[Any], key: str | None, required: bool, default: Any = None
    ) -> None:
        self.kind = kind
        self.key = key or ""
        self.required = required
        self.default = default
        self.filler = kind.encode(default) if required and default is not None else None

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name
        self.key = self.key or name

    def __get__(self, op: Operation, owner: type | None = None) -> T:
        attribute = op.properties.get(self.key)
        return cast(T, self.default if attribute is None else self.kind.decode(attribute))

    def __set__(self, op: Operation, value: T) -> None:
        if value is None or (value is False and self.kind is kinds.UNIT):
            op.properties.pop(self.key, None)
        else:
            op.properties[self.key] = self.kind.encode(value)


def operand(rule: TypeRule = None) -> Operands[SSAValue]:
    return Operands(Count.ONE, rule)


def optional_operand(rule: TypeRule = None) -> Operands[SSAValue | None]:
    return Operands(Count.OPTIONAL, rule)


def operands(rule: TypeRule = None) -> Operands[tuple[SSAValue, ...]]:
    return Operands(Count.MANY, rule)


def result(rule: TypeRule = None) -> Results[OpResult]:
    return Results(Count.ONE, rule)


def optional_result(rule: TypeRule = None) -> Results[OpResult | None]:
    return Results(Count.OPTIONAL, rule)


def results(rule: TypeRule = None) -> Results[tuple[OpResult, ...]]:
    return Results(Count.MANY, rule)


def region(ends_with: str | None = None) -> Regions[Region]:
    return Regions(Count.ONE, ends_with)


def regions(ends_with: str | None = None) -> Regions[tuple[Region, ...]]:
    return Regions(Count.MANY, ends_with)


def successor() -> Successors[Block]:
    return Successors(Count.ONE)


def successors() -> Successors[tuple[Block, ...]]:
    return Successors(Count.MANY)


def prop(kind: kinds.Kind[T], default: T | None = None, *, key: str | None = None) -> Property[T]:
    """A property that is always there. Custom syntax leaves out one that has its default."""
    return Property(kind, key, True, default)


def optional_prop(kind: kinds.Kind[T], *, key: str | None = None) -> Property[T | None]:
    """A property that reads as None when absent."""
    return Property(kind, key, False)


def implied_prop(kind: kinds.Kind[T], default: T, *, key: str | None = None) -> Property[T]:
    """A property that reads as `default` when absent, and is not filled in."""
    return Property(kind, key, False, default)


def flag(*, key: str | None = None) -> Property[bool]:
    """A unit property: true when present."""
    return Property(kinds.UNIT, key, False, False)
