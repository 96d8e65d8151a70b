"""A plan as the text of a `func.func`."""

from aiekit.shuffle.listing import Listing, check_identifier
from aiekit.shuffle.lowering import AIEVEC_OPS, Step, can_lower, lower
from aiekit.shuffle.options import Effort, make_options
from aiekit.shuffle.plan_values import PlanValue


def format_mlir(plan: PlanValue, name: str, effort: Effort = "default") -> str:
    """A plan that aievec cannot express gives way to one that it can, searched with `effort`."""
    check_identifier(name)
    if not can_lower(plan):
        plan = PlanValue._search(plan.gather, make_options(plan.target, AIEVEC_OPS, effort))[0]
    listing = Listing(plan)
    lowered = lower(plan, plan.gather.dtype.replace("u", "i"))
    inputs = [f"%{source.name}" for source in listing.sources]
    names = inputs + [f"%{number}" for number in range(len(lowered.steps))]
    types = [*map(str, lowered.inputs), *(str(step.type) for step in lowered.steps)]
    arguments = ", ".join(f"{value}: {types[at]}" for at, value in enumerate(inputs))
    results = ", ".join(types[value] for value in lowered.outputs)
    signature = f"({arguments}) -> {f'({results})' if lowered.outputs[1:] else results}"
    lines = [
        f"// Written by aiekit. {listing.title()}: {listing.verdict()}.",
        f"func.func @{name}{signature} {{",
        *(
            f"  {names[value]} = {step.op} {_syntax(step, names, types)}"
            for value, step in enumerate(lowered.steps, len(inputs))
        ),
        f"  return {', '.join(names[value] for value in lowered.outputs)} : {results}",
        "}",
    ]
    return "\n".join(lines) + "\n"


def _syntax(step: Step, names: list[str], types: list[str]) -> str:
    operands = ", ".join(names[value] for value in step.operands)
    given = ", ".join(types[value] for value in step.operands)
    match step.op:
        case "aievec.shuffle":
            return f"{operands} [{step.detail}] : {step.type}"
        case "aievec.shift":
            return f"{operands} {{isAcc = false}} : {given}, {step.type}"
        case "aievec.sel" | "aievec.broadcast_scalar":
            return f"{operands} : {given}, {step.type}"
        case "arith.constant":
            return f"{step.detail} : {step.type}"
        case "ub.poison":
            return f": {step.type}"
        case "vector.extract":
            return f"{operands}[{step.detail}] : {step.type} from {given}"
        case "vector.shuffle":
            return f"{operands} {list(step.detail)} : {given}"
        case _:
            return f"{operands} : {given} to {step.type}"
