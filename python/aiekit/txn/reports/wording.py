"""Words for the things that listings, findings and explanations all mention."""

from collections.abc import Mapping, Sequence

from aiekit import hw
from aiekit._native import txn as _native
from aiekit.hw.registers import signed_lock_value
from aiekit.txn.decoded import DecodedStream

_LISTED = 6


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def listed(items: Sequence[object]) -> str:
    return ", ".join(map(str, items[:_LISTED])) + (", ..." if len(items) > _LISTED else "")


def family(stream: DecodedStream) -> str:
    """The family whose register names apply. The two differ in few."""
    return stream._device()[0] or "npu2"


def device(stream: DecodedStream) -> str:
    name, (_, _, generation, rows, cols, _, _) = stream._device()
    return f"{name or f'generation {generation}'}, {counted(cols, 'column')}, {rows} rows"


def tile(facts: "_native.TileFacts") -> hw.Tile:
    return hw.Tile(facts["col"], facts["row"])


def channel(facts: "_native.ChannelFacts") -> str:
    return f"{tile(facts)} {facts['direction']}{facts['channel']}"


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
