"""A plan as a value, below everything that formats, reads or runs one."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, Self, TypeAlias

from aiekit._native import shuffle as native
from aiekit.hw.modes import VECTOR_REGISTERS, Target
from aiekit.shuffle.gathers import Gather
from aiekit.shuffle.options import Op, make_options

Constant: TypeAlias = tuple[Literal["mode", "shift", "mask"], int]


@dataclass(frozen=True, repr=False)
class PlanValue:
    """Instructions for one gather on one target. `Plan` adds the ways to write and run them."""

    gather: Gather
    _bound: int
    _native: native.Plan
    _options: native.Options
    _stored: bool = field(default=False, compare=False)
    """Read from a file, whose bound is only a claim."""

    @classmethod
    def _search(cls, gather: Gather, options: native.Options) -> tuple[Self, ...]:
        return cls._from_answer(gather, options, native.candidates(gather._native, options))

    @classmethod
    def _from_answer(
        cls, gather: Gather, options: native.Options, answer: tuple[list[native.Plan], int]
    ) -> tuple[Self, ...]:
        found, lower_bound = answer
        # Equal plans are equal whatever effort found them.
        options = make_options(options.target, options.ops, "default")
        return tuple(cls(gather, lower_bound, steps, options) for steps in found)

    @property
    def target(self) -> Target:
        """The architecture that it was planned for."""
        return self._options.target

    @property
    def ops(self) -> tuple[Op, ...]:
        """The kinds of instruction that the search was allowed."""
        return tuple(self._options.ops)

    @property
    def cost(self) -> int:
        """The number of vector instructions."""
        return self._native.cost

    @cached_property
    def lower_bound(self) -> int:
        """No plan over `ops` has fewer instructions.

        A stored bound counts only as far as a search, made on first use, confirms it.
        """
        if not self._stored or self._bound == 0:
            return self._bound
        for effort in ("default", "max"):
            options = make_options(self.target, self.ops, effort)
            proved = native.candidates(self.gather._native, options)[1]
            if proved >= self._bound:
                break
        return min(proved, self._bound)

    @property
    def optimal(self) -> bool:
        """Whether the cost meets the lower bound, which proves that no plan is shorter."""
        return self.cost == self.lower_bound

    @property
    def nodes(self) -> list[dict[str, Any]]:
        """A copy of the nodes as the JSON format has them, operands first."""
        return self._native.nodes

    @property
    def results(self) -> tuple[int | None, ...]:
        """The node that holds each result register; None for one that is all poison."""
        return tuple(self._native.results)

    @property
    def modes(self) -> tuple[str, ...]:
        """The distinct shuffle modes, in order of first use."""
        return tuple(dict.fromkeys(node["mode"] for node in self.nodes if "mode" in node))

    @property
    def constants(self) -> frozenset[Constant]:
        """The mode numbers, shift counts and select masks. Each takes a scalar register."""
        return frozenset(self._native.constants)

    @property
    def live_registers(self) -> int:
        """The most at once, if a source is loaded when first read and a result stored at once."""
        return self._native.live_registers

    @property
    def fits(self) -> bool:
        """Whether a loop can run the plan with no spill and no mask loaded again."""
        return self.live_registers <= VECTOR_REGISTERS and self._native.masks_fit(self._options)

    def _verify(self) -> None:
        self._native.verify(self.gather._native, self._options)

    def __repr__(self) -> str:
        bound = "optimal" if self.optimal else f"lower bound {self.lower_bound}"
        return f"<Plan for {self.target}: cost {self.cost}, {bound}>"
