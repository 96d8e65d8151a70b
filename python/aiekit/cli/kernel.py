"""`aiekit kernel`."""

import os
from typing import get_args

import click

from aiekit._native.shuffle import MAX_LINE_BYTES
from aiekit.cli.batch import answer_file, open_output, refuse_flags
from aiekit.cli.clashes import refuse_clashes
from aiekit.cli.gather_arguments import parse_axes, refuse_file
from aiekit.errors import KernelError
from aiekit.hw.modes import TARGETS, Target
from aiekit.kernel.kernels import DEFAULT_NAME, Kernel, kernel_options, plan_kernel
from aiekit.kernel.stored import format_kernel
from aiekit.shuffle.cpp_names import check_identifier
from aiekit.shuffle.options import Effort

_FORMATS = ("text", "json", "cpp", "iron", "svg")
_FOR_ONE_JOB = ("dtype", "in_stride", "out_stride", "name")


@click.command("kernel")
@click.argument("pattern", required=False)
@click.argument("axes", nargs=-1, metavar="[AXIS=SIZE]...")
@click.option("--dtype", metavar="TYPE", help="The element type: u8, i16, bf16, f32, ...")
@click.option("--in-stride", type=int, metavar="N", help="Elements from one input row to the next.")
@click.option("--out-stride", type=int, metavar="N", help="The same for the output.")
@click.option("--batch", metavar="FILE", help="Plan each line of a JSON Lines file; - is stdin.")
@click.option("--stored", metavar="FILE", help="Check and write a kernel saved by --emit json.")
@click.option("--target", type=click.Choice(TARGETS), default="aie2p", show_default=True)
@click.option("--dma", is_flag=True, help="Let a memory tile's DMA do what it can.")
@click.option(
    "--effort",
    type=click.Choice(get_args(Effort)),
    default="default",
    help="max spends more steps on faster kernels.",
)
@click.option("--emit", type=click.Choice(_FORMATS), help="[default: text; json with --batch]")
@click.option("--name", metavar="NAME", help="The function's name, a C identifier.")
@click.option(
    "--jobs", type=click.IntRange(min=1), help="Threads for --batch.  [default: all cores]"
)
@click.option("-o", "--output", metavar="FILE", default="-", help="Write to this file.")
def command(
    pattern: str | None,
    axes: tuple[str, ...],
    dtype: str | None,
    in_stride: int | None,
    out_stride: int | None,
    batch: str | None,
    stored: str | None,
    target: Target,
    dma: bool,
    effort: Effort,
    emit: str | None,
    name: str | None,
    jobs: int | None,
    output: str,
) -> None:
    """Plan a tile's layout change as loops that fit a core.

    Say it as an einops PATTERN, or a line at a time with --batch. Cycles are those of a model of
    the core's issue slots, not a measurement.

    \b
    Examples:
      aiekit kernel "r c -> c r" r=64 c=64 --dtype bf16
      aiekit kernel "p c -> c p" p=1024 c=3 --dtype u8 --emit cpp --name planes
      aiekit kernel "r c -> c r" r=64 c=64 --dtype bf16 --dma --emit iron
      aiekit kernel --batch jobs.jsonl -o kernels.jsonl
    """
    if [pattern, batch, stored].count(None) != 2:
        raise click.UsageError(
            "give one of a pattern, --batch and --stored; put a pattern in quotes"
        )
    refuse_clashes([batch, stored], output)
    if batch is not None:
        from aiekit.kernel.batch import Batch

        refuse_flags(_FOR_ONE_JOB, beside="--batch")
        threads = jobs and min(jobs, os.cpu_count() or 1)
        answer_file(
            batch, output, emit, Batch(kernel_options(target, dma, effort), threads), "a kernel job"
        )
        return
    if stored is not None:
        refuse_flags((*_FOR_ONE_JOB[:-1], "target", "dma", "effort"), beside="--stored")
        with click.open_file(stored, "rb") as file:
            saved = file.read(MAX_LINE_BYTES + 1)
        if len(saved) > MAX_LINE_BYTES:
            raise KernelError(f"{stored} is longer than the limit of {MAX_LINE_BYTES} bytes")
        kernel = Kernel.from_json(saved)
    else:
        refuse_file(pattern or "")
        if dtype is None:
            raise click.UsageError("give the element type, such as --dtype u8")
        kernel = plan_kernel(
            pattern or "",
            parse_axes(axes),
            dtype=dtype,
            target=target,
            dma=dma,
            effort=effort,
            in_stride=in_stride,
            out_stride=out_stride,
        )
    text = _format(kernel, emit, name)
    with open_output(output) as out:
        out.write(text.encode())


def _format(kernel: Kernel, emit: str | None, name: str | None) -> str:
    function = DEFAULT_NAME if name is None else check_identifier(name)
    match emit:
        case "json":
            return format_kernel(kernel, name) + "\n"
        case "cpp":
            return kernel.to_cpp(function)
        case "iron":
            return kernel.to_iron(function)
        case "svg":
            return kernel.to_svg(name)
        case _:
            return kernel.to_text()
