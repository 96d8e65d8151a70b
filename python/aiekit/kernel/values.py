"""A kernel as a value, below everything that formats, reads or runs one."""

import json
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

from aiekit._native import kernel as native
from aiekit.hw.modes import Target
from aiekit.kernel.layouts import Layout

Dims: TypeAlias = tuple[tuple[int, int], ...]
"""A DMA's (size, stride) pairs, outermost first."""
WORD_BYTES = 4


class Nest(NamedTuple):
    """Loops around straight-line code."""

    trips: tuple[int, ...]
    """Outermost first."""
    body: list[dict[str, Any]]
    """The steps, as the JSON format has them."""
    interval: int
    """The cycles of an iteration."""
    limit: str
    cycles: int


@dataclass(frozen=True, repr=False)
class KernelValue:
    """Checked loops for one layout change. `Kernel` adds the ways to write and run them."""

    _layout: Layout
    _native: native.Kernel = field(hash=False)

    @property
    def pattern(self) -> str:
        """The einops pattern of the job."""
        return self._layout.pattern

    @property
    def sizes(self) -> dict[str, int]:
        """The size of each axis of the pattern."""
        return dict(self._layout.sizes)

    @property
    def dtype(self) -> str:
        """The short name of the element type, such as `u8` or `bf16`."""
        return self._layout.kind.name

    @property
    def in_shape(self) -> tuple[int, ...]:
        """The input's shape: the left side of the pattern."""
        return self._layout.source.shape

    @property
    def out_shape(self) -> tuple[int, ...]:
        """The output's shape: the right side of the pattern."""
        return self._layout.result.shape

    @property
    def in_stride(self) -> int:
        """The elements from the start of one row of the input to the next."""
        return self._layout.source.pitch

    @property
    def out_stride(self) -> int:
        """Elements from the start of one output row to the next."""
        return self._layout.result.pitch

    @property
    def target(self) -> Target:
        """The architecture that it was planned for."""
        return self._native.target

    @property
    def cycles(self) -> int:
        """By a model of the core's issue slots, not a measurement. 0 if no core is needed."""
        return self._native.cycles

    @property
    def lower_bound(self) -> int:
        """No kernel for this job takes fewer cycles in the model."""
        return self._native.lower_bound

    @property
    def optimal(self) -> bool:
        """Whether it meets the lower bound, so that no kernel is faster in the model."""
        return self.cycles == self.lower_bound

    @property
    def copy_cycles(self) -> int:
        """What a plain copy of the output takes in the model."""
        return self._native.copy_cycles

    @property
    def limit(self) -> str | None:
        """The slot (`move`, `load`, `store`) or buffer's bank that limits most of the cycles."""
        return self._native.limit

    @property
    def instructions(self) -> int:
        """The size of the code: the steps in all loop bodies."""
        return self._native.instructions

    @property
    def scratch_bytes(self) -> int:
        """The size of the buffer that it needs besides `in` and `out`."""
        return self._native.scratch_bytes

    @property
    def dma_in(self) -> Dims | None:
        """The order in which a memory tile reads the input for the core, in 32-bit words."""
        return _dims(self._native.dma_in)

    @property
    def dma_out(self) -> Dims | None:
        """Where a memory tile puts each word that the core gives, in 32-bit words."""
        return _dims(self._native.dma_out)

    @property
    def needs_core(self) -> bool:
        """False if the DMA does the whole job."""
        return self.cycles > 0

    @property
    def nests(self) -> tuple[Nest, ...]:
        """The loop nests in order, each with `trips`, `body`, `interval`, `limit` and `cycles`."""
        stored = json.loads(self._native.to_json())["nests"]
        return tuple(
            Nest(tuple(nest.trips), fields["body"], nest.interval, nest.limit, nest.cycles)
            for nest, fields in zip(self._native.nests, stored, strict=True)
        )

    def __repr__(self) -> str:
        bound = "optimal" if self.optimal else f"lower bound {self.lower_bound}"
        cost = f"{self.cycles} modelled cycles, {bound}" if self.needs_core else "DMA alone"
        return f"<Kernel for {self.target}: {cost}>"


def _dims(pairs: list[tuple[int, int]] | None) -> Dims | None:
    return None if pairs is None else tuple(pairs)


def move_fields(
    step: native.Shuffle | native.Shift | native.Select | native.Broadcast,
) -> dict[str, Any]:
    """A move as the node of a plan that it is, with registers for operands."""
    match step:
        case native.Shuffle():
            return {"op": "shuffle", "lhs": step.lhs, "rhs": step.rhs, "mode": step.mode}
        case native.Shift():
            return {"op": "shift", "lhs": step.lhs, "rhs": step.rhs, "bytes": step.bytes}
        case native.Select():
            pair = {"lhs": step.lhs, "rhs": step.rhs}
            return {"op": "select", **pair, "bits": step.bits, "mask": hex(step.mask)}
        case native.Broadcast():
            return {"op": "broadcast", "lhs": step.lhs, "bits": step.bits, "index": step.index}
