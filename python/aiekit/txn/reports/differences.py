"""The wording of differences in effect. The comparison is in the Rust core."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from aiekit import hw
from aiekit._native import txn as _native
from aiekit.txn.decoded import DecodedStream
from aiekit.txn.reports import wording
from aiekit.txn.reports.listing import describe
from aiekit.txn.transfers import Transfer, transfer_from

_ORDINALS = ("first", "second")
_TRANSFER_FIELDS = {
    "arg": "arg",
    "offset": "offset_bytes",
    "fold": "folded",
    "run-time offset": "adjusted",
    "sizes": "sizes",
    "strides": "strides",
    "repeat": "repeat",
    "iteration": "iteration",
    "bd": "bd",
    "token": "token",
}
_PATTERN_FIELDS = ("length", "d0_", "d1_", "d2_", "iteration_")


@dataclass(frozen=True)
class Difference:
    """One way in which two streams act differently."""

    message: str
    ops: tuple[int | None, int | None]
    """In each stream, the op that differs or that first meets the different setting. The number
    of ops stands for the end of the stream, and None for a stream that has no such op."""

    def __str__(self) -> str:
        return self.message


def differences(a: DecodedStream, b: DecodedStream, limit: int | None) -> list[Difference]:
    found = _native.differences(a, b, limit)
    return [Difference(_message(facts, (a, b)), facts["ops"]) for facts in found]


def _message(facts: _native._Difference, streams: Sequence[DecodedStream]) -> str:
    family, where = wording.family(streams[0]), _where(facts["ops"], streams)
    if facts["kind"] == "device":
        return "device: " + " -> ".join(map(_array, streams))
    if facts["kind"] == "division":
        old, new = facts["transfers"]
        return (
            f"{wording.channel(facts['channel'])}: {wording.counted(old, 'transfer')} -> {new}, "
            f"which move the same bytes in the same order ({facts['bytes']} in all)"
        )
    if facts["kind"] == "transfer":
        return _transfer(facts["sides"])
    if facts["kind"] == "register":
        before = "before " if facts["settled"] else ""
        register = _native.register_name(family, facts["address"])
        return f"{before}{where}: {register} {' -> '.join(map(_written, facts['sides']))}"
    if facts["kind"] == "bd":
        tile = wording.tile(facts["tile"])
        return f"before {where}: {tile} bd {facts['bd']} {_bd(tile.kind, facts['sides'])}"
    ops = [None if at is None else s.ops[at] for s, at in zip(streams, facts["ops"], strict=True)]
    texts = [op and " ".join(describe(op, family).split()) for op in ops]
    if None in texts:
        return f"{where}: {texts[0] or texts[1]} is {_only(texts)}"
    unseen = " (they differ in what is not shown)" if texts[0] == texts[1] else ""
    return f"{where}: {texts[0]} -> {texts[1]}{unseen}"


def _array(stream: DecodedStream) -> str:
    _, (_, _, generation, _, _, memtile_rows, _) = stream._device()
    return f"{wording.device(stream)} (generation {generation}, {memtile_rows} of mem tiles)"


def _where(ops: Sequence[int | None], streams: Sequence[DecodedStream]) -> str:
    given = [(at, len(s.ops)) for at, s in zip(ops, streams, strict=True) if at is not None]
    if all(at == end for at, end in given):
        return "the end"
    return "op " + "/".join(dict.fromkeys(str(at) for at, _ in given))


def _only(sides: Sequence[object]) -> str:
    return f"only in the {_ORDINALS[sides[0] is None]} stream"


def _written(side: Sequence[int] | None) -> str:
    if side is None:
        return "not written"
    value, mask = side
    return f"{value:#x}" if mask.bit_count() == 32 else f"{value:#x} under mask {mask:#x}"


def _transfer(sides: Sequence[tuple[_native.TransferFacts, _native.BdFacts] | None]) -> str:
    first, second = sides
    if first is None or second is None:
        [(facts, _)] = filter(None, sides)
        what = str(transfer_from(facts)).removesuffix(", not waited for")
        return f"transfer {facts['index']}: {what} is {_only(sides)}"
    a, b = transfer_from(first[0]), transfer_from(second[0])
    changes = list(_transfer_changes(a, b))
    # Where the pattern is known on both sides, its raw fields would only say the same again.
    known = a.sizes and b.sizes and (a.sizes, a.strides) != (b.sizes, b.strides)
    raw = _field_changes(hw.SHIM, first[1], second[1])
    hidden = _PATTERN_FIELDS if known else _PATTERN_FIELDS[1:4] if a.sizes and b.sizes else ()
    changes += [change for change in raw if not change.startswith(hidden)]
    index = a.index if a.index == b.index else f"{a.index}/{b.index}"
    return f"transfer {index}: {', '.join(changes) or 'other bits of its BD differ'}"


def _transfer_changes(a: Transfer, b: Transfer) -> Iterator[str]:
    def shown(name: str, value: object) -> str:
        if isinstance(value, tuple):
            return ("x" if name == "sizes" else ",").join(map(str, value)) or "?"
        if isinstance(value, bool):
            return "yes" if value else "no"
        return str(value) if value is not None else "none" if name == "iteration" else "?"

    for name, attribute in _TRANSFER_FIELDS.items():
        old, new = getattr(a, attribute), getattr(b, attribute)
        if old != new:
            yield f"{name} {shown(name, old)} -> {shown(name, new)}"


def _bd(kind: hw.TileKind, sides: Sequence[_native.BdFacts | None]) -> str:
    a, b = sides
    if a is None or b is None:
        return f"is written {_only(sides)}"
    changes = list(_field_changes(kind, a, b))
    if a["patch"] != b["patch"]:
        patches = ("arg{} + {:#x}".format(*s["patch"]) if s["patch"] else "none" for s in (a, b))
        changes.append("patch " + " -> ".join(patches))
    if a["touched"] != b["touched"]:
        words = ([w for w in range(kind.bd_words) if s["touched"] >> w & 1] for s in (a, b))
        changes.append("words written " + " -> ".join(map(str, words)))
    return ", ".join(changes) or "differs in reserved bits"


def _field_changes(kind: hw.TileKind, a: _native.BdFacts, b: _native.BdFacts) -> Iterator[str]:
    def shown(side: _native.BdFacts) -> dict[str, str]:
        values = wording.field_values(kind.bd_fields, dict(enumerate(side["words"])))
        return {
            name: wording.field(name, values[name])
            if field.of(side["known"][field.word]) == field.max
            else "?"
            for name, field in kind.bd_fields.items()
        }

    old, new = shown(a), shown(b)
    return (f"{name} {old[name]} -> {new[name]}" for name in old if old[name] != new[name])
