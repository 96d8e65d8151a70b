"""`aiekit link`."""

import sys
from pathlib import Path
from typing import get_args

import click

from aiekit.cli.clashes import refuse_clashes
from aiekit.containers.link.fusion import Linked
from aiekit.containers.link.linker import Linker
from aiekit.containers.link.maps import SUFFIX
from aiekit.containers.link.merging import Merged
from aiekit.containers.link.schedule import Mode
from aiekit.files import beside
from aiekit.quoting import printable


@click.command()
@click.argument("plan")
@click.option(
    "-o",
    "--output",
    required=True,
    metavar="FILE",
    help="The full ELF, whose map goes beside it; or a merged xclbin, if FILE ends in .xclbin.",
)
@click.option(
    "--mode",
    type=click.Choice(get_args(Mode)),
    help="Load each design's PDI, or expand it into writes. [default: the plan's, else load]",
)
@click.option("-q", "--quiet", is_flag=True, help="Do not print the map.")
def command(plan: str, output: str, mode: Mode | None, quiet: bool) -> None:
    """Fuse designs that are already built into one full ELF, and print its map.

    PLAN is TOML, with paths relative to it. After an error, nothing is written.

    \b
      buffers = ["x", "weights", "y"]   # the ELF's arguments, in order
      temporaries = ["h"]               # placed by the linker, in one more argument
      [[step]]
      design = "gemm/final.xclbin"
      stream = "gemm/insts.bin"
      args = ["x", "weights+0x100000", "h"]
      [[step]]
      design = "gelu/final.xclbin"
      stream = "gelu/insts.bin"
      args = ["h", "y"]

    \b
    Example:
      aiekit link plan.toml -o model.elf
    """
    suffix = Path(output).suffix.lower()
    if suffix in (".pdi", ".cdo"):
        raise click.UsageError(f"link writes an ELF or an xclbin, not a {suffix} file")
    merges = suffix == ".xclbin"
    if merges and mode:
        raise click.UsageError("--mode has no use for an xclbin")
    map_path = beside(output, SUFFIX)
    refuse_clashes(plan, output, None if merges else map_path)
    linker = Linker.from_plan(sys.stdin.buffer if plan == "-" else plan)
    result: Linked | Merged = linker.merge() if merges else linker.link(mode=mode)
    for warning in result.warnings:
        click.echo(printable(f"warning: {warning}"), err=True)
    if isinstance(result, Linked) and output == "-":
        sys.stdout.buffer.write(result.elf.data)
    else:
        result.save(output)
    if not quiet:
        shown = sys.stderr if map_path is None else sys.stdout
        shown.writelines(f"{line}\n" for line in result.map.lines())
