"""`aiekit plan`."""

import io
import re
import sys
from contextlib import nullcontext

import click

from aiekit.cli.batch import answer_batch
from aiekit.errors import ShuffleError
from aiekit.files import replacing
from aiekit.hw.modes import TARGETS, Target
from aiekit.shuffle.gathers import Gather, Source
from aiekit.shuffle.planner import Effort, Planner
from aiekit.shuffle.plans import format_answer


@click.command("plan")
@click.option("--mask", help="The label of each result lane; _ accepts anything.")
@click.option("--sources", help="The lanes of each input, or `scalar`.")
@click.option("--dtype", help="The element type: u8, i16, bf16, f32, ...")
@click.option("--batch", type=click.File("rb"), help="Plan each line of a JSON Lines file.")
@click.option("--target", type=click.Choice(TARGETS), default="aie2p", show_default=True)
@click.option("--ops", help="Only these of shuffle,splat,shift,select,broadcast.")
@click.option("--effort", type=click.Choice(["default", "max"]), default="default")
@click.option(
    "--jobs", type=click.IntRange(min=1), help="Threads for --batch.  [default: all cores]"
)
@click.option("-o", "--output", default="-", help="Write to this file.")
def command(
    mask: str | None,
    sources: str | None,
    dtype: str | None,
    batch: io.BufferedIOBase | None,
    target: Target,
    ops: str | None,
    effort: Effort,
    jobs: int | None,
    output: str,
) -> None:
    """Plan a static shuffle as the fewest vector instructions.

    \b
    Examples:
      aiekit plan --mask 3,0,7,7,_,1 --sources 16,16 --dtype i32
      aiekit plan --batch gathers.jsonl
    """
    with nullcontext(sys.stdout.buffer) if output == "-" else replacing(output) as out:
        if batch is None:
            if mask is None or dtype is None:
                raise click.UsageError("give --mask and --dtype, or --batch")
            gather = Gather(_labels(mask), _sources(sources) if sources else None, dtype=dtype)
            plans = Planner(target, ops=ops, effort=effort).candidates(gather)
            if not plans:
                raise ShuffleError(f"found no plan with only --ops {ops}")
            out.write(format_answer(plans).encode() + b"\n")
            return
        failures = answer_batch(batch, out, target=target, ops=ops, effort=effort, jobs=jobs)
    if failures:
        raise ShuffleError(f"{failures} of the lines could not be read; their answers say why")


def _words(text: str) -> list[str]:
    return re.findall(r"[^\s,\[\]]+", text)


def _number(word: str, flag: str) -> int:
    try:
        return int(word)
    except ValueError:
        raise ShuffleError(f"{flag} holds {word!r}, which is not a whole number") from None


def _labels(mask: str) -> list[int]:
    return [-1 if word == "_" else _number(word, "--mask") for word in _words(mask)]


def _sources(text: str) -> list[Source]:
    return ["scalar" if word == "scalar" else _number(word, "--sources") for word in _words(text)]
