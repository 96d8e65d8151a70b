"""Plans as JSON, format 1."""

import json
from collections.abc import Sequence
from typing import TypeVar

from aiekit._native import shuffle as native
from aiekit.errors import ShuffleError
from aiekit.quoting import excerpt
from aiekit.shuffle.documents import (
    FORMAT,
    Document,
    format_object,
    naming_kinds,
    parse_object,
    read_fields,
)
from aiekit.shuffle.gathers import Gather, estimate_llvm_cost
from aiekit.shuffle.options import make_options
from aiekit.shuffle.plan_values import PlanValue

_Plan = TypeVar("_Plan", bound=PlanValue)


def format_answer(plans: Sequence[PlanValue], name: str | None = None) -> str:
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
            "lower_bound": first._bound,
            "plans": [
                {"cost": plan.cost, "nodes": plan.nodes, "results": plan.results} for plan in plans
            ],
        }
    )


def parse_answer(cls: type[_Plan], text: Document) -> _Plan:
    """The first plan of an answer."""
    with naming_kinds(text, expected="a stored plan"):
        return _first_plan(cls, text)


def _first_plan(cls: type[_Plan], text: Document) -> _Plan:
    fields = parse_object(text, "a plan")
    if "error" in fields:
        raise ShuffleError(f"this answer is an error, not a plan: {excerpt(fields['error'])}")
    if not isinstance(version := fields.get("format"), int | float) or version != FORMAT:
        raise ShuffleError(f"plan format {excerpt(version)} is not {FORMAT}")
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
            steps = read_fields(native.Plan.from_json, first)
            steps.check_form(gather._native, options)
            if not 0 <= lower_bound <= steps.cost:
                raise ShuffleError(
                    f"lower_bound {excerpt(lower_bound)} is outside 0 to the cost, {steps.cost}"
                )
            return cls(gather, lower_bound, steps, options, _stored=True)
    raise ShuffleError("an answer needs target, ops, gather, lower_bound and one or more plans")
