"""A plan as the text of a `func.func`."""

from aiekit.shuffle.cpp_names import check_identifier
from aiekit.shuffle.listing import Listing
from aiekit.shuffle.lowering import Step, can_lower, lower
from aiekit.shuffle.options import AIEVEC_OPS, Effort, make_options
from aiekit.shuffle.plan_values import PlanValue


def lowerable(plan: PlanValue, effort: Effort = "default") -> PlanValue:
    """The plan, or if aievec cannot express it another, over the same ops where they suffice."""
    plan._verify()
    if can_lower(plan):
        return plan
    kept = [op for op in plan.ops if op in AIEVEC_OPS]
    searches = (make_options(plan.target, ops, effort) for ops in (kept, AIEVEC_OPS))
    return next(found for each in searches for found in PlanValue._search(plan.gather, each))


def describe_stand_in(asked: PlanValue) -> str:
    return (
        f"not the plan of cost {asked.cost}, whose broadcast of over 32 bits aievec lacks, "
        "but another, planned without broadcasts"
    )


def format_mlir(plan: PlanValue, name: str, asked: PlanValue) -> str:
    """`plan` is what `lowerable` gave for `asked`."""
    check_identifier(name)
    listing = Listing(plan)
    heading = [f"// Written by aiekit. {listing.title()}: {listing.verdict()}."]
    if plan is not asked:
        heading = [
            f"// Written by aiekit. {listing.title()}: {plan.cost} instructions.",
            f"// This is {describe_stand_in(asked)}.",
        ]
    lowered = lower(plan, plan.gather.dtype.replace("u", "i"))
    inputs = [f"%{source.name}" for source in listing.sources]
    names = inputs + [f"%{number}" for number in range(len(lowered.steps))]
    types = [*map(str, lowered.inputs), *(str(step.type) for step in lowered.steps)]
    arguments = ", ".join(f"{value}: {types[at]}" for at, value in enumerate(inputs))
    results = ", ".join(types[value] for value in lowered.outputs)
    signature = f"({arguments}) -> {f'({results})' if lowered.outputs[1:] else results}"
    lines = [
        *heading,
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
