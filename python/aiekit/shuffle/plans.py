"""Plans: the vector instructions that carry out a gather."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, Self, TypeAlias

from aiekit._native import shuffle as native
from aiekit.errors import ShuffleError
from aiekit.hw.modes import Target
from aiekit.quoting import excerpt
from aiekit.shuffle.documents import FORMAT, Document, format_object, parse_object
from aiekit.shuffle.gathers import Gather, estimate_llvm_cost, require_gather

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

DEFAULT_NAME = "planned_shuffle"
# A row takes up to 7 kB, and a notebook saves every picture that it shows.
_MOST_ROWS_IN_NOTEBOOK = 200

Op: TypeAlias = Literal["shuffle", "splat", "shift", "select", "broadcast"]
Constant: TypeAlias = tuple[Literal["mode", "shift", "mask"], int]


@dataclass(frozen=True, repr=False)
class Plan:
    """Instructions for one gather on one target. Plans come from the planner or `from_json`."""

    gather: Gather
    lower_bound: int
    """No plan over `ops` has fewer instructions."""
    _native: native.Plan
    _options: native.Options

    @property
    def target(self) -> Target:
        return self._options.target

    @property
    def ops(self) -> tuple[Op, ...]:
        """The kinds of instruction that the search was allowed."""
        return tuple(self._options.ops)

    @property
    def cost(self) -> int:
        """The number of vector instructions."""
        return self._native.cost

    @property
    def optimal(self) -> bool:
        """Whether the cost meets the lower bound, which proves that no plan is shorter."""
        return self.cost == self.lower_bound

    @property
    def nodes(self) -> list[dict[str, Any]]:
        """A copy of the nodes as the JSON format has them, operands first."""
        nodes: list[dict[str, Any]] = json.loads(self._native.to_json())["nodes"]
        return nodes

    @property
    def results(self) -> tuple[int | None, ...]:
        """The node that holds each result register; None for one that is all poison."""
        return tuple(json.loads(self._native.to_json())["results"])

    @property
    def modes(self) -> tuple[str, ...]:
        """The distinct shuffle modes, in order of first use."""
        return tuple(dict.fromkeys(node["mode"] for node in self.nodes if "mode" in node))

    @property
    def constants(self) -> frozenset[Constant]:
        """The mode numbers, shift counts and select masks. Each takes a scalar register."""
        return frozenset(self._native.constants)

    # Each output format is imported on first use, so that a command loads only the one it needs.

    def apply(self, *sources: "ArrayLike") -> Any:
        """Run the instructions on arrays, one for each source or one with all of them end to end.

        Axes before a source's own are a batch, and broadcast. Gives an array in the target's
        shape, or a tuple for several outputs. Lanes that accept anything hold anything.
        """
        from aiekit.shuffle.arrays import join_sources, split_outputs

        rows = join_sources(self.gather, sources)
        lanes = self._native.apply(self.gather._native, self._options, rows.tobytes())
        outputs = split_outputs(self.gather, lanes, like=rows)
        return tuple(outputs) if outputs[1:] else outputs[0]

    def to_text(self) -> str:
        """The instructions, what each register then holds, and the plan's figures."""
        from aiekit.shuffle.text import format_text

        return format_text(self)

    def to_cpp(self, name: str = DEFAULT_NAME, *, kernel: bool = False) -> str:
        """A header for Peano with the inline function `name` on registers.

        `kernel` adds `extern "C" void name_kernel(...)` on pointers and row strides.
        """
        from aiekit.shuffle.cpp import format_cpp

        return format_cpp(self, name, kernel)

    def to_mlir(self, name: str = DEFAULT_NAME) -> str:
        """A `func.func` of aievec and vector ops on flat vectors.

        aievec cannot broadcast lanes wider than 32 bits, so a plan that does is made again without.
        """
        from aiekit.shuffle.mlir import format_mlir

        return format_mlir(self, name)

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
        """Read the first plan of an answer. Its form is checked; `simulate` checks its result."""
        fields = parse_object(text, "a plan")
        if "error" in fields:
            raise ShuffleError(f"this answer is an error, not a plan: {excerpt(fields['error'])}")
        if fields.get("format") != FORMAT:
            raise ShuffleError(f"plan format {excerpt(fields.get('format'))} is not {FORMAT}")
        match fields:
            case {
                "target": str(target),
                "ops": list(ops),
                "gather": dict(stored),
                "lower_bound": int(lower_bound),
                "plans": [dict(first), *_],
            }:
                gather = Gather.from_json(stored)
                options = make_options(target, ops, "default")
                steps = native.Plan.from_json(format_object(first))
                steps.check_form(gather._native, options)
                if not 0 <= lower_bound <= steps.cost:
                    raise ShuffleError(
                        f"lower_bound {excerpt(lower_bound)} is outside 0 to the cost, {steps.cost}"
                    )
                return cls(gather, lower_bound, steps, options)
        raise ShuffleError("an answer needs target, ops, gather, lower_bound and one or more plans")

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).from_json, (self.to_json(),)

    def __str__(self) -> str:
        return self.to_text().rstrip()

    def __repr__(self) -> str:
        bound = "optimal" if self.optimal else f"lower bound {self.lower_bound}"
        return f"<Plan for {self.target}: cost {self.cost}, {bound}>"


def format_answer(plans: Sequence[Plan], name: str | None = None) -> str:
    """The JSON answer that holds these plans for one gather."""
    first = plans[0]
    return format_object(
        {
            "format": FORMAT,
            "id": name,
            "target": first.target,
            "ops": first.ops,
            "gather": json.loads(first.gather.to_json()),
            "llvm_cost": estimate_llvm_cost(first.gather),
            "lower_bound": first.lower_bound,
            "plans": [json.loads(plan._native.to_json()) for plan in plans],
        }
    )


def make_options(target: object, ops: object, effort: object) -> native.Options:
    """`ops` is None for all, a collection of names, or names with commas between them."""
    if isinstance(ops, str):
        ops = [name.strip() for name in ops.split(",") if name.strip()]
    if not isinstance(ops, list | tuple | set | frozenset | None):
        raise ShuffleError(f"ops must be a list of names, not {excerpt(ops)}")
    return native.Options(_word(target), None if ops is None else [*map(_word, ops)], _word(effort))


def _word(choice: object) -> str:
    """Rust takes no lone surrogate, which is how Python holds a byte of argv that is not UTF-8."""
    return str(choice).encode(errors="backslashreplace").decode()


def simulate(
    gather: Gather, plan: Plan | Mapping[str, Any], *, target: Target | None = None
) -> bool:
    """Whether the plan, run on lane labels, gives every lane that the gather asks for.

    A plan of your own is a mapping with `nodes` and `results`, as in the JSON format. It runs on
    `target`, by default aie2p; a `Plan` runs on its own target by default.
    """
    if isinstance(plan, Plan):
        steps, target = plan._native, target or plan.target
    else:
        steps = native.Plan.from_json(format_object(parse_object(plan, "a plan")))
    options = make_options(target or "aie2p", None, "default")
    return steps.simulate(require_gather(gather)._native, options)
