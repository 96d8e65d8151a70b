"""Words for the things that listings, findings and explanations all mention."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from aiekit import hw
from aiekit.hw.registers import signed_lock_value
from aiekit.hw.tiles import DIRECTIONS

if TYPE_CHECKING:
    from aiekit.txn.stream import Stream

Facts = Mapping[str, Any]
"""A JSON object from the extension."""

_LISTED = 6
_LAST_ADDRESS = 0xFFFF_FFFF


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def listed(items: Sequence[object]) -> str:
    return ", ".join(map(str, items[:_LISTED])) + (", ..." if len(items) > _LISTED else "")


def family(stream: "Stream") -> str:
    """The family whose register names apply. The two differ in few."""
    return stream._device()[0] or "npu2"


def device(stream: "Stream") -> str:
    name, (_, _, generation, rows, cols, _, _) = stream._device()
    return f"{name or f'generation {generation}'}, {counted(cols, 'column')}, {rows} rows"


def tile(facts: Facts) -> hw.Tile:
    return hw.Tile(facts["col"], facts["row"])


def channel(facts: Facts) -> str:
    return f"{tile(facts)} {facts['direction']}{facts['channel']}"


def sync_channel(on: hw.Tile, direction: int, index: int) -> str:
    """A sync can name a direction that does not exist."""
    if direction < len(DIRECTIONS):
        return f"{on} {DIRECTIONS[direction]}{index}"
    return f"{on} direction {direction} channel {index}"


def register(family: str, address: int) -> str:
    """Such as `shim(2,0) DMA_BD3_1` or `core(0,2) DATAMEMORY+0x400`."""
    if address > _LAST_ADDRESS:
        return f"{address:#x}"
    on, offset = hw.Tile.split(address)
    found = hw.register_at(family, address)
    if found is None:
        return f"{on} {offset:#x}"
    return f"{on} {found.name}" + (f"+{offset - found.offset:#x}" if offset > found.offset else "")


def field_values(fields: Mapping[str, hw.Field], words: Mapping[int, int]) -> dict[str, int]:
    """The fields of a BD or a register that lie in `words`, as they are stored."""
    values = {name: f.of(words[f.word]) for name, f in fields.items() if f.word in words}
    for name in values.keys() & {"acquire_value", "release_value"}:
        values[name] = signed_lock_value(values[name])
    if "address_low" in values:
        values["address_low"] <<= fields["address_low"].lsb
    return values


def field(name: str, value: int) -> str:
    """A stored value as it acts: steps and counts are stored less 1."""
    if name.startswith("address"):
        return f"{value:#x}"
    return str(value + name.endswith(("_step", "iteration_wrap", "repeat")))
