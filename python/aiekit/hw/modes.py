"""The vector unit's targets and `vshuffle` modes."""

from dataclasses import dataclass
from functools import cache
from typing import Literal, TypeAlias

from aiekit._native import shuffle as native
from aiekit._native.kernel import REGISTERS

Target: TypeAlias = Literal["aie2p", "aie2"]
TARGETS = tuple(native.TARGETS)
REGISTER_BYTES = native.REGISTER_BYTES
VECTOR_REGISTERS = REGISTERS
widest_broadcast_bits = native.widest_broadcast_bits
TARGET_OF_FAMILY: dict[str, Target] = {"npu1": "aie2", "npu2": "aie2p"}
PEANO_ARCHES: dict[Target, tuple[int, ...]] = {"aie2": (20, 21), "aie2p": (21,)}
"""The values of Peano's `__AIEARCH__` for which all of a target's instructions exist."""


@dataclass(frozen=True)
class Mode:
    """Result byte `i` is byte `permutation[i]` of `lhs:rhs`."""

    number: int
    name: str
    elem_bits: int
    inputs: int
    permutation: bytes

    @property
    def c_name(self) -> str:
        """The macro in Peano's headers."""
        return self.name.capitalize()


@cache
def modes_of(target: Target) -> dict[str, Mode]:
    """The target's modes by their aievec names, in order of number."""
    return {facts[1]: Mode(*facts) for facts in native.modes(target)}
