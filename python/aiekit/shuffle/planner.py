"""Finding plans: for one gather, for many at once, and for a module whose plans share constants."""

import operator
from collections.abc import Iterable
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from aiekit._native import shuffle as native
from aiekit.errors import ShuffleError
from aiekit.hw.modes import Target
from aiekit.quoting import excerpt
from aiekit.shuffle.gathers import Gather, estimate_llvm_cost, require_gather
from aiekit.shuffle.options import Effort, Ops, make_options
from aiekit.shuffle.plan_values import Constant
from aiekit.shuffle.plans import Plan
from aiekit.shuffle.shapes import Source

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, DTypeLike


class Planner:
    """Searches each gather once, and prefers the scalar constants of plans already used."""

    def __init__(
        self, target: Target = "aie2p", *, ops: Ops = None, effort: Effort = "default"
    ) -> None:
        self._options = make_options(target, ops, effort)
        self._cache: dict[Gather, tuple[Plan, ...]] = {}
        self._loaded: set[Constant] = set()

    def candidates(self, gather: Gather) -> tuple[Plan, ...]:
        """Plans, cheapest first. A longer one is listed only if it needs other constants.

        With all ops there is always one; with fewer there may be none.
        """
        plans = self._cache.get(require_gather(gather))
        if plans is None:
            plans = self._cache[gather] = Plan._search(gather, self._options)
        return plans

    def explain(self, gather: Gather) -> str:
        """Search again, and say which strategy won, why the search stopped and what each gave."""
        from aiekit.shuffle.text import format_report

        return format_report(native.explain(require_gather(gather)._native, self._options))

    def choose(self, gather: Gather) -> Plan | None:
        """The best ranked candidate that is shorter than the estimate for LLVM, if any."""
        estimate = estimate_llvm_cost(gather)
        shorter = (
            [plan for plan in self.candidates(gather) if plan.cost < estimate] if estimate else []
        )
        return min(shorter, key=self.rank, default=None)

    def rank(self, plan: Plan) -> tuple[int, int, int]:
        """What `choose` minimises: (instructions + new constants, new constants, instructions)."""
        new = len(_require_plan(plan).constants - self._loaded)
        return plan.cost + new, new, plan.cost

    def note_used(self, plan: Plan) -> None:
        """Record that the plan was emitted, so that its constants are free from now on."""
        self._loaded |= _require_plan(plan).constants

    def __getstate__(self) -> dict[str, Any]:
        """A copy starts from the same constants, and goes its own way from there."""
        options = self._options
        return vars(self) | {
            "_options": (options.target, options.ops, options.effort),
            "_cache": dict(self._cache),
            "_loaded": set(self._loaded),
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _options=make_options(*state["_options"]))


def plan(
    gather: "Gather | ArrayLike | str",
    *,
    dtype: "DTypeLike | None" = None,
    sources: Iterable[Source] | None = None,
    target: Target = "aie2p",
    ops: Ops = None,
    effort: Effort = "default",
    **axes: int,
) -> Plan:
    """The shortest plan found for a `Gather`, an index array or an einops pattern.

    The last two need `dtype`, and a pattern takes the sizes of its axes as keywords. A plan that
    fits the registers is preferred to a shorter one that does not.
    """
    checked = _as_gather(gather, dtype, sources, axes)
    if (ops is None or type(ops) is str) and type(target) is str and type(effort) is str:
        return _shortest_by_names(checked, target, ops, effort)
    return _shortest(checked, make_options(target, ops, effort))


def plan_many(
    gathers: "Iterable[Gather | ArrayLike]",
    jobs: int | None = None,
    *,
    dtype: "DTypeLike | None" = None,
    sources: Iterable[Source] | None = None,
    target: Target = "aie2p",
    ops: Ops = None,
    effort: Effort = "default",
) -> list[Plan]:
    """`plan` for each gather in order, on `jobs` threads (by default, one for each core)."""
    options = make_options(target, ops, effort)
    if not np.iterable(gathers):
        raise ShuffleError(f"expected a list of gathers, not {type(gathers).__name__}")
    sources = list(sources) if np.iterable(sources) else sources
    checked = [_as_gather(gather, dtype, sources, {}) for gather in gathers]
    distinct = list(dict.fromkeys(checked))
    answers = start_batch(options, jobs).plan([gather._native for gather in distinct])
    shortest = {
        gather: _first(Plan._from_answer(gather, options, answer), gather, options)
        for gather, answer in zip(distinct, answers, strict=True)
    }
    return [shortest[gather] for gather in checked]


def start_batch(options: native.Options, jobs: int | None) -> native.Batch:
    try:
        if jobs is None or operator.index(jobs) >= 1:
            return native.Batch(options, jobs)
    except (TypeError, OverflowError):
        pass
    raise ShuffleError(f"jobs must be a number of threads, 1 or more, not {excerpt(jobs)}")


def _require_plan(plan: object) -> Plan:
    if not isinstance(plan, Plan):
        raise ShuffleError(f"expected a Plan, not {type(plan).__name__}")
    return plan


def _as_gather(
    gather: "Gather | ArrayLike",
    dtype: "DTypeLike | None",
    sources: Iterable[Source] | None,
    axes: dict[str, int],
) -> Gather:
    if axes and not isinstance(gather, str):
        raise ShuffleError(f"unknown keywords {excerpt(list(axes))}: only a pattern has axes")
    if isinstance(gather, Gather):
        if dtype is not None or sources is not None:
            raise ShuffleError("a Gather already has its dtype and sources")
        return gather
    if dtype is None:
        raise ShuffleError('give the type of the data, such as dtype="u8"')
    if isinstance(gather, str):
        return Gather._from_pattern(gather, axes, sources, dtype)
    return Gather(gather, sources, dtype=dtype)


@lru_cache(maxsize=4096)
def _shortest_by_names(gather: Gather, target: str, ops: str | None, effort: str) -> Plan:
    """Keeps the making of options off the path of a repeated call."""
    return _shortest(gather, make_options(target, ops, effort))


@lru_cache(maxsize=4096)
def _shortest(gather: Gather, options: native.Options) -> Plan:
    return _first(Plan._search(gather, options), gather, options)


def _first(plans: tuple[Plan, ...], gather: Gather, options: native.Options) -> Plan:
    if not plans:
        raise ShuffleError(f"found no plan for {gather!r} with only these ops: {options.ops}")
    return preferred(plans)


def preferred(plans: tuple[Plan, ...]) -> Plan:
    """The shortest that fits the registers, or else the shortest."""
    return next((plan for plan in plans if plan.fits), plans[0]) if plans[1:] else plans[0]
