"""`aiekit plan`."""

import sys
from typing import get_args

import click

from aiekit._native.shuffle import OPS
from aiekit.cli.batch import answer_file, open_output, refuse_flags
from aiekit.cli.clashes import refuse_clashes
from aiekit.cli.gather_arguments import (
    MAX_MASK_BYTES,
    parse_axes,
    parse_mask,
    parse_sources,
    refuse_file,
)
from aiekit.errors import ShuffleError
from aiekit.hw.modes import TARGETS, Target
from aiekit.shuffle.answers import format_answer
from aiekit.shuffle.cpp_names import check_identifier
from aiekit.shuffle.documents import naming_kinds
from aiekit.shuffle.gathers import Gather, describe_low_label
from aiekit.shuffle.listing import Listing
from aiekit.shuffle.options import Effort, make_options
from aiekit.shuffle.planner import Planner, preferred, start_batch
from aiekit.shuffle.plans import DEFAULT_NAME, Plan

_FORMATS = ("text", "json", "cpp", "mlir", "svg")
_FOR_ONE_GATHER = ("mask", "sources", "dtype", "name", "kernel", "lanes", "explain")


@click.command("plan")
@click.argument("pattern", required=False)
@click.argument("axes", nargs=-1, metavar="[AXIS=SIZE]...")
@click.option("--mask", metavar="LABELS", help="The label of each result lane; _ accepts anything.")
@click.option(
    "--sources", metavar="SIZES", help="Each input's lanes (64), shape (8x8) or `scalar`."
)
@click.option("--dtype", metavar="TYPE", help="The element type: u8, i16, bf16, f32, ...")
@click.option("--batch", metavar="FILE", help="Plan each line of a JSON Lines file; - is stdin.")
@click.option("--target", type=click.Choice(TARGETS), default="aie2p", show_default=True)
@click.option(
    "--ops", metavar="OPS", help=f"Only these of {','.join(OPS)}; mlir for those that aievec has."
)
@click.option(
    "--effort",
    type=click.Choice(get_args(Effort)),
    default="default",
    help="max spends more steps on shorter plans and tighter bounds.",
)
@click.option("--emit", type=click.Choice(_FORMATS), help="[default: text; json with --batch]")
@click.option("--name", metavar="NAME", help="The function's name, a C identifier.")
@click.option("--kernel", is_flag=True, help='With --emit cpp, add an extern "C" NAME_kernel.')
@click.option(
    "--lanes/--no-lanes", default=None, help="List what each register holds.  [default: if short]"
)
@click.option("--explain", is_flag=True, help="Also say how the search went, and why it stopped.")
@click.option(
    "--jobs", type=click.IntRange(min=1), help="Threads for --batch.  [default: all cores]"
)
@click.option("-o", "--output", metavar="FILE", default="-", help="Write to this file.")
def command(
    pattern: str | None,
    axes: tuple[str, ...],
    mask: str | None,
    sources: str | None,
    dtype: str | None,
    batch: str | None,
    target: Target,
    ops: str | None,
    effort: Effort,
    emit: str | None,
    name: str | None,
    kernel: bool,
    lanes: bool | None,
    explain: bool,
    jobs: int | None,
    output: str,
) -> None:
    """Plan a static shuffle as the fewest vector instructions.

    Say it as an einops PATTERN over the flat input, as a --mask, or a line at a time with --batch.

    \b
    Examples:
      aiekit plan "(r c) -> (c r)" r=16 c=16 --dtype u8
      aiekit plan "r c -> c r" r=8 c=8 --dtype bf16 --emit cpp --name transpose8 --kernel
      aiekit plan --mask 3,0,7,7,_,1 --sources 16,16 --dtype i32
      aiekit plan --batch gathers.jsonl -o plans.jsonl
    """
    if [pattern, mask, batch].count(None) != 2:
        raise click.UsageError(
            "give one of a pattern, --mask and --batch; put a pattern or a mask in quotes"
        )
    refuse_clashes([batch, "-" if mask == "-" else None], output)
    if batch is not None:
        refuse_flags(_FOR_ONE_GATHER, beside="--batch")
        planner = start_batch(make_options(target, ops, effort), jobs)
        try:
            answer_file(batch, output, emit, planner, "a gather")
        finally:
            if low := planner.first_low_label:
                click.echo(f"warning: line {low[0]}: {describe_low_label(low[1])}", err=True)
        return
    refuse_file(pattern or "")
    if dtype is None:
        raise click.UsageError("give the element type, such as --dtype u8")
    if kernel and emit != "cpp":
        raise click.UsageError("--kernel needs --emit cpp")
    if lanes is not None and emit not in (None, "text"):
        raise click.UsageError("--lanes is for the text")
    inputs = None if sources is None else parse_sources(sources)
    if mask is None:
        gather = Gather._from_pattern(pattern or "", parse_axes(axes), inputs, dtype)
    else:
        gather = Gather(_labels(mask), inputs, dtype=dtype)
    search = Planner(target, ops=ops, effort=effort)
    plans = search.candidates(gather)
    report, is_text = search.explain(gather) if explain else "", emit in (None, "text")
    if not (plans and is_text):
        click.echo(report, err=True, nl=False)
    if not plans:
        raise ShuffleError(f"found no plan with only --ops {ops!r}")
    text = _format(plans, emit, name, kernel, lanes, effort)
    if is_text:
        text += report and f"\n{report}"
    elif not any(plan.fits for plan in plans):
        misfit = Listing(plans[0]).misfit()
        click.echo(
            f"warning: no plan found fits the registers. As for the shortest, {misfit}", err=True
        )
    with open_output(output) as out:
        out.write(text.encode())


def _labels(mask: str) -> list[int]:
    if mask == "-":
        data = sys.stdin.buffer.read(MAX_MASK_BYTES + 1)
        with naming_kinds(data, expected="a mask"):
            labels = parse_mask(_decode(data))
    else:
        labels = parse_mask(mask)
    if min(labels, default=0) < -1:
        click.echo(f"warning: {describe_low_label(min(labels))}", err=True)
    return [max(label, -1) for label in labels]


def _decode(data: bytes) -> str:
    if len(data) > MAX_MASK_BYTES:
        raise ShuffleError(f"the mask is longer than the limit of {MAX_MASK_BYTES} bytes")
    try:
        return data.decode()
    except UnicodeDecodeError:
        raise ShuffleError("the mask is not UTF-8 text; save the file as UTF-8") from None


def _format(
    plans: tuple[Plan, ...],
    emit: str | None,
    name: str | None,
    kernel: bool,
    lanes: bool | None,
    effort: Effort,
) -> str:
    best, function = preferred(plans), DEFAULT_NAME if name is None else check_identifier(name)
    match emit:
        case "json":
            return format_answer(plans, name) + "\n"
        case "cpp":
            return best.to_cpp(function, kernel=kernel)
        case "mlir":
            from aiekit.shuffle.mlir import format_mlir, lowerable

            return format_mlir(lowerable(best, effort), function, best)
        case "svg":
            return best.to_svg(name)
        case _:
            return best.to_text(lanes=lanes)
