"""Making and taking apart MLIR locations."""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple, cast

from xdsl.dialects.builtin import (
    UNKNOWN_LOC,
    ArrayAttr,
    CallSiteLoc,
    FileLineColLoc,
    FusedLoc,
    IntAttr,
    LocationAttr,
    NameLoc,
    NoneAttr,
    StringAttr,
    UnknownLoc,
)
from xdsl.ir import Attribute

from aiekit.ir.xdsl_internals import unchecked_location

_number = lru_cache(maxsize=1 << 12)(IntAttr)


class Position(NamedTuple):
    """A place in a file; lines and columns count from 1."""

    file: str
    line: int
    column: int


def file_location(file: StringAttr, line: int, column: int) -> FileLineColLoc:
    """`loc("file":line:column)`. Every op gets one, so xDSL's costly checks are skipped."""
    return unchecked_location(file, _number(line), _number(column))


def children(location: Attribute) -> tuple[LocationAttr, ...]:
    """The locations directly inside one."""
    inner: Iterable[Attribute] = ()
    if isinstance(location, FusedLoc):
        inner = cast(ArrayAttr[Attribute], location.locations).data
    elif isinstance(location, CallSiteLoc):
        inner = (location.callee, location.caller)
    elif isinstance(location, NameLoc) and not isinstance(location.location, NoneAttr):
        inner = (location.location,)
    return cast(tuple[LocationAttr, ...], tuple(inner))


def file_position(location: LocationAttr) -> Position | None:
    """The first `file:line:column` that a location holds."""
    if isinstance(location, FileLineColLoc):
        return Position(location.filename.data, location.line.data, location.column.data)
    return next(filter(None, map(file_position, children(location))), None)


def fuse(locations: Iterable[LocationAttr], metadata: Attribute | None = None) -> LocationAttr:
    """MLIR's fusion: flat, without repeats or unknowns, and no wrapper around a lone location."""
    tag = NoneAttr() if metadata is None else metadata
    parts: dict[LocationAttr, None] = {}
    for location in locations:
        if isinstance(location, FusedLoc) and location.metadata == tag:
            parts.update(dict.fromkeys(children(location)))
        elif not isinstance(location, UnknownLoc):
            parts[location] = None
    if metadata is None and len(parts) <= 1:
        return next(iter(parts), UNKNOWN_LOC)
    return FusedLoc(ArrayAttr(parts or [UNKNOWN_LOC]), tag)
