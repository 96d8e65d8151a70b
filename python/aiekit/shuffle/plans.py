"""The public `Plan`: the one place that ties a plan's value to the modules that format it."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

from aiekit._native import shuffle as native
from aiekit.hw.modes import Target
from aiekit.shuffle.answers import format_answer, parse_answer
from aiekit.shuffle.documents import Document, parse_object, read_fields
from aiekit.shuffle.gathers import Gather, require_gather
from aiekit.shuffle.options import check_flag, make_options
from aiekit.shuffle.plan_values import PlanValue

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

DEFAULT_NAME = "planned_shuffle"
# A row takes up to 7 kB, and a notebook saves every picture that it shows.
_MOST_ROWS_IN_NOTEBOOK = 200


@dataclass(frozen=True, repr=False)
class Plan(PlanValue):
    """Instructions for one gather on one target. Plans come from the planner or `from_json`."""

    # Each output format is imported on first use, so that a command loads only the one it needs.

    def apply(self, *sources: "ArrayLike") -> Any:
        """Run the instructions on arrays, one for each source or one with all of them end to end.

        Axes before a source's own are a batch, and broadcast. Gives an array in the target's
        shape, or a tuple for several outputs. Lanes that accept anything hold anything.
        """
        from aiekit.shuffle.arrays import apply_plan

        outputs = apply_plan(self, sources)
        return tuple(outputs) if outputs[1:] else outputs[0]

    def to_text(self, *, lanes: bool | None = None) -> str:
        """The plan's figures and instructions, and for a small plan what each register holds.

        `lanes` shows or hides the latter at any size.
        """
        from aiekit.shuffle.text import format_text

        return format_text(self, None if lanes is None else check_flag("lanes", lanes))

    def to_cpp(self, name: str = DEFAULT_NAME, *, kernel: bool = False) -> str:
        """A header for Peano with the inline function `name` on registers.

        `kernel` adds `extern "C" void name_kernel(...)` on pointers and row strides.
        """
        from aiekit.shuffle.cpp import format_cpp

        return format_cpp(self, name, check_flag("kernel", kernel))

    def to_mlir(self, name: str = DEFAULT_NAME) -> str:
        """A `func.func` of aievec and vector ops on flat vectors.

        aievec cannot broadcast lanes wider than 32 bits. For a plan that does, this warns and
        writes another, marked as such. Planning with `ops="mlir"` avoids that.
        """
        from aiekit.shuffle.mlir import describe_stand_in, format_mlir, lowerable

        if (written := lowerable(self)) is not self:
            advice = 'plan with ops="mlir" to get the plan that is written'
            warnings.warn(f"this MLIR is {describe_stand_in(self)}; {advice}", stacklevel=2)
        return format_mlir(written, name, self)

    def to_svg(self, name: str | None = None) -> str:
        """A picture with a row of lanes for each register, coloured by origin."""
        from aiekit.shuffle.svg import format_svg

        return format_svg(self, name)

    def _repr_svg_(self) -> str | None:
        return self.to_svg() if self.cost <= _MOST_ROWS_IN_NOTEBOOK else None

    def to_json(self) -> str:
        """An answer as `aiekit plan --batch` writes it, with this as its only plan."""
        return format_answer([self])

    @classmethod
    def from_json(cls, text: Document) -> Self:
        """Read the first plan of an answer.

        Its form is checked now, its result before code is written.
        """
        return parse_answer(cls, text)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).from_json, (self.to_json(),), {"_stored": self._stored}

    def __str__(self) -> str:
        return self.to_text().rstrip()


def simulate(
    gather: Gather, plan: Plan | Mapping[str, Any], *, target: Target | None = None
) -> bool:
    """Whether the plan, run on lane labels, gives every lane that the gather asks for.

    A plan of your own is a mapping with `nodes` and `results`, as in the JSON format. It runs on
    `target`, by default aie2p; a `Plan` runs on its own target by default.
    """
    steps, options = _steps(plan, target)
    return steps.simulate(require_gather(gather)._native, options)


def verify(gather: Gather, plan: Plan | Mapping[str, Any], *, target: Target | None = None) -> None:
    """Raise where `simulate` gives False, naming the result, the lane, and what it should hold."""
    steps, options = _steps(plan, target)
    steps.verify(require_gather(gather)._native, options)


def _steps(
    plan: Plan | Mapping[str, Any], target: Target | None
) -> tuple[native.Plan, native.Options]:
    if isinstance(plan, Plan):
        steps, usual = plan._native, plan.target
    else:
        steps, usual = read_fields(native.Plan.from_json, parse_object(plan, "a plan")), "aie2p"
    return steps, make_options(usual if target is None else target, None, "default")
