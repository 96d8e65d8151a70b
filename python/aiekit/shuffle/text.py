"""A plan as text for people."""

import textwrap
from collections.abc import Sequence

from aiekit._native import shuffle as native
from aiekit.errors import ShuffleError
from aiekit.shuffle.gathers import estimate_llvm_cost
from aiekit.shuffle.listing import MIXED, UNKNOWN, Listing
from aiekit.shuffle.plan_values import PlanValue

_COLUMNS = 100
_MOST_LINES_WITH_LANES = 24


def format_text(plan: PlanValue, lanes: bool | None) -> str:
    """With `lanes` None, they are shown if they fit a screen."""
    listing = Listing(plan)
    figures = format_rows([*_figures(listing), *_fault(plan)])
    body = [listing.statement(at) for at in listing.instructions]
    hint = []
    if lanes is not False:
        held = _with_lanes(listing)
        if lanes or len(held) <= _MOST_LINES_WITH_LANES:
            body = held
        else:
            hint = ["", "--lanes, or to_text(lanes=True), shows what each register holds."]
    return "\n".join([listing.title(), "", *figures, "", *body, *listing.assignments(), *hint, ""])


def _with_lanes(listing: Listing) -> list[str]:
    contents = listing.contents()
    rows = [
        *listing.source_contents().items(),
        *((listing.statement(at), contents[at]) for at in listing.instructions),
    ]
    return "\n".join(format_rows([(left, format_labels(held)) for left, held in rows])).splitlines()


def _fault(plan: PlanValue) -> list[tuple[str, str]]:
    """A stored plan may be wrong, and its listing is how one finds out where."""
    try:
        plan._verify()
    except ShuffleError as error:
        return [("simulation", str(error))]
    return []


def _figures(listing: Listing) -> list[tuple[str, str]]:
    plan = listing.plan
    values = sorted(plan.constants)
    constants = [
        *plan.modes,
        *(f"shift {value}" for role, value in values if role == "shift"),
        *(f"{value:#x}" for role, value in values if role == "mask"),
    ]
    proof = ", so this plan is optimal" if plan.optimal else ""
    return [
        ("instructions", str(plan.cost)),
        ("lower bound", f"{plan.lower_bound}{proof}"),
        ("scalar constants", f"{len(constants)} ({', '.join(constants)})".removesuffix(" ()")),
        ("most live registers", str(plan.live_registers)),
        *([("does not fit", misfit)] if (misfit := listing.misfit()) else []),
        (
            "LLVM estimate",
            f"{estimate_llvm_cost(plan.gather)} (mlir-aie's estimate, not compiler output)",
        ),
    ]


def format_report(report: native.Report) -> str:
    """Which strategy won, why the search stopped, and what each strategy gave."""
    winner = (report.winner or "none") + ", then polished" * report.polished
    rows = [
        ("winning strategy", winner),
        ("search stopped", ": ".join(report.stop)),
        ("bound rests on", ": ".join(report.argument)),
    ]
    if report.wrong_plans:
        rows.append(("wrong plans", f"{report.wrong_plans} dropped, which is a bug in aiekit"))
    tried = [
        (strategy, f"{'no better' if cost is None else cost:>12}  {steps:>9}")
        for strategy, cost, steps in report.attempts
    ]
    table = [
        f"{left:<18} {right}" for left, right in [("tried", "instructions      steps"), *tried]
    ]
    return "\n".join([*format_rows(rows), "", *table, ""])


def format_rows(rows: Sequence[tuple[str, str]]) -> list[str]:
    """Two columns, the second wrapped."""
    indent = max((len(left) for left, _ in rows), default=0) + 3
    return [
        textwrap.fill(
            right,
            _COLUMNS,
            initial_indent=left.ljust(indent),
            subsequent_indent=" " * indent,
            break_on_hyphens=False,
        )
        for left, right in rows
    ]


def format_labels(labels: Sequence[int]) -> str:
    """Runs are shortened: `4..9` counts up or down, `0,2..14` steps, and `7*4` repeats."""
    words, at = [], 0
    while at < len(labels):
        first = labels[at]
        step = labels[at + 1] - first if first >= 0 and at + 1 < len(labels) else 0
        end = at + 1
        while (
            end < len(labels)
            and labels[end] == labels[end - 1] + step
            and (labels[end] >= 0 or first < 0)
        ):
            end += 1
        word = {UNKNOWN: "_", MIXED: "?"}.get(first, str(first))
        if end - at < 4:
            end = at + 1
        elif step == 0:
            word += f"*{end - at}"
        else:
            word += f"{'' if abs(step) == 1 else f',{first + step}'}..{labels[end - 1]}"
        words.append(word)
        at = end
    return " ".join(words)
