"""The vector unit's targets and `vshuffle` modes."""

from dataclasses import dataclass
from functools import cache
from typing import Literal, TypeAlias

from aiekit._native import shuffle as native

Target: TypeAlias = Literal["aie2p", "aie2"]
TARGETS = tuple(native.TARGETS)
REGISTER_BYTES = native.REGISTER_BYTES
widest_broadcast_bits = native.widest_broadcast_bits


@dataclass(frozen=True)
class Mode:
    """Result byte `i` is byte `permutation[i]` of `lhs:rhs`."""

    number: int
    name: str
    elem_bits: int
    inputs: int
    permutation: bytes


@cache
def modes_of(target: Target) -> dict[str, Mode]:
    """The target's modes by their aievec names, in order of number."""
    return {facts[1]: Mode(*facts) for facts in native.modes(target)}
