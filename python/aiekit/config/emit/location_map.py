"""The location map: which op, and which source location, each part of a stream came from.

The JSON is upstream's, key for key.
"""

import json
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from xdsl.dialects.builtin import (
    UNKNOWN_LOC,
    CallSiteLoc,
    FileLineColLoc,
    FusedLoc,
    LocationAttr,
    NameLoc,
)

from aiekit import hw
from aiekit.errors import Error
from aiekit.hw.register_names import manual_spelling
from aiekit.ir.declare.op import Op
from aiekit.ir.values.locations import children

_MODULES = {"mem_tile": "memory_tile", "noc": "shim", "pl": "shim"}
_MOST_PARTS = 10_000
"""Aliases let a short file describe a location whose tree is enormous."""
_NEXT_KEY = ",\n      "


class Entry(NamedTuple):
    """One op of a stream, or one packet."""

    offset_bytes: int
    size_bytes: int
    opcode: str
    source_op: str
    address: int | None
    location: LocationAttr
    origin: Op
    """Where a message about it should point."""


def format_location_map(entries: Sequence[Entry], family: str, device: str, binary: str) -> str:
    """Written by pieces, as `json.dumps` with an indent takes longer than the whole compilation."""

    @cache
    def about_address(address: int | None) -> tuple[str, str]:
        if address is None:
            return "", ""
        before = f'"address": "0x{address:X}"{_NEXT_KEY}'
        register = hw.register_at(family, address)
        if register is None or register.offset != hw.Tile.split(address)[1]:
            return before, ""
        name, module = (
            manual_spelling(register.name),
            _MODULES.get(register.module, register.module),
        )
        return before, f'"register": "{name}"{_NEXT_KEY}"register_module": "{module}"{_NEXT_KEY}'

    locations: dict[int, str] = {}
    items = []
    for offset, size, opcode, source_op, address, location, _ in entries:
        if id(location) not in locations:
            text = json.dumps(_Tree().of(location), indent=2, sort_keys=True)
            locations[id(location)] = text.replace("\n", "\n      ")
        before, register = about_address(address)
        items.append(
            f'\n    {{\n      {before}"byte_offset": {offset}{_NEXT_KEY}"byte_size": {size}'
            f'{_NEXT_KEY}"loc": {locations[id(location)]}{_NEXT_KEY}"opcode": "{opcode}"'
            f'{_NEXT_KEY}{register}"source_op": "{source_op}"\n    }}'
        )
    operations = ",".join(items) + "\n  " * bool(items)
    return (
        f'{{\n  "binary": {json.dumps(binary)},\n  "device": {json.dumps(device)},\n'
        f'  "operations": [{operations}],\n  "version": 1\n}}\n'
    )


class _Tree:
    def __init__(self) -> None:
        self._parts = 0

    def of(self, location: LocationAttr) -> dict[str, object]:
        self._parts += 1
        if self._parts > _MOST_PARTS:
            raise Error(
                f"a location has more than {_MOST_PARTS} parts, too many for a location map"
            )
        inner = [self.of(child) for child in children(location)]
        if isinstance(location, FileLineColLoc):
            place = location.filename.data, location.line.data, location.column.data
            return {"kind": "file", **dict(zip(("file", "line", "col"), place, strict=True))}
        if isinstance(location, NameLoc):
            child = inner[0] if inner else self.of(UNKNOWN_LOC)
            return {"kind": "name", "name": location.desc.data, "child": child}
        if isinstance(location, FusedLoc):
            return {"kind": "fused", "children": inner}
        if isinstance(location, CallSiteLoc):
            return {"kind": "callsite", "callee": inner[0], "caller": inner[1]}
        return {"kind": "unknown"}
