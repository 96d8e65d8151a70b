"""The ops, types and attributes that we know, loaded a dialect at a time."""

import importlib
from typing import TYPE_CHECKING, TypeVar

from xdsl.ir import Attribute, TypeAttribute
from xdsl.irdl import irdl_attr_definition

from aiekit.ir.dialects import DIALECTS

if TYPE_CHECKING:
    from aiekit.ir.declare.op import Op

A = TypeVar("A", bound=type[Attribute])

_ops: dict[str, list[type["Op"]]] = {}
_attributes: dict[str, type[Attribute]] = {}


def add_op(op: type["Op"]) -> None:
    _ops.setdefault(op.name, []).append(op)


def attribute(cls: A) -> A:
    """Class decorator: completes an xDSL type or attribute class and registers it."""
    defined: A = irdl_attr_definition(cls)
    _attributes[("!" if issubclass(cls, TypeAttribute) else "#") + cls.name] = defined
    return defined


def _load(name: str) -> None:
    for module in DIALECTS.get(name.partition(".")[0], ()):
        importlib.import_module(f"aiekit.ir.dialects.{module}")


def spellings(name: str) -> list[type["Op"]]:
    """The classes for an op name: today's spelling first, then older ones."""
    _load(name)
    return _ops.get(name, [])


def attribute_class(name: str) -> type[Attribute] | None:
    """The class for `#dialect.name` or `!dialect.name`."""
    if name not in _attributes:
        _load(name[1:])
    return _attributes.get(name)
