"""Finding a register by name, and the spelling of AMD's register reference (AM025)."""

import re
from functools import cache

from aiekit.hw.registers import Register, register_map
from aiekit.hw.tiles import TileKind

_CAPITALS = re.compile(
    r"AIE|[AB]M[HL][HL]|AXIMM|BD|BISR|CR|CSSD|D[CJNP]|DMA|ECC|FC|FIFO|L[CERS]|ME|MM2S|P[CL]|S2MM"
    r"|S[PR]|W[HL]"
)
_MIXED_CASE = {"DATAMEMORY": "DataMemory", "FOT": "FoT", "NOC": "NoC", "WATCHPOINT": "WatchPoint"}
_LOWER_CASE_AFTER = re.compile(
    r"(COMBO|EDGE_DETECTION|INTERRUPT|LOCK\d+|STREAM_SWITCH_DETERMINISTIC_MERGE)_"
)


@cache
def register_named(family: str, kind: TileKind, name: str) -> Register | None:
    """A tile kind's register, by aie-rt's name."""
    return next((found for found in register_map(family, kind) if found.name == name), None)


@cache
def manual_spelling(name: str) -> str:
    """`Core_Control` for aie-rt's `CORE_CONTROL`. mlir-aie names registers this way."""
    split = found.end() if (found := _LOWER_CASE_AFTER.match(name)) else len(name)
    head = "_".join(map(_spell_word, name[:split].split("_")))
    tail = "_".join(word if len(word) == 1 else word.lower() for word in name[split:].split("_"))
    return head + tail


def _spell_word(word: str) -> str:
    if word == "WATCHPOINT":  # the event group; the numbered registers differ
        return word.capitalize()
    stem = word.rstrip("0123456789")
    if _CAPITALS.fullmatch(stem):
        return word
    return _MIXED_CASE.get(stem, stem.capitalize()) + word[len(stem) :]
