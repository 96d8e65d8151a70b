"""`aiekit pack`: make a PDI, an xclbin or an ELF of other files."""

import sys
from pathlib import Path
from typing import Any, cast, get_args

import click

from aiekit import hw
from aiekit.cli.clashes import refuse_clashes
from aiekit.containers.formats.xclbin import Xclbin
from aiekit.containers.packing import Target, pack
from aiekit.quoting import printable
from aiekit.txn.transfers import Flow


@click.command()
@click.argument("inputs", nargs=-1, required=True, metavar="INPUT...")
@click.option("-o", "--output", required=True, help="The file to write; `-` is stdout.")
@click.option("--to", type=click.Choice(get_args(Target)), help="Default: the output's suffix.")
@click.option(
    "--kernel",
    "kernels",
    multiple=True,
    metavar="NAME[:INSTANCE]",
    help="Name each kernel of an xclbin, or each stream of a full ELF, in order.",
)
@click.option(
    "--device",
    type=click.Choice(list(hw.DEVICES)),
    metavar="DEVICE",
    help="An xclbin's width, such as npu2_4col (default: the columns that the PDI writes to), "
    "or the device of a stream whose header lies.",
)
@click.option("--buffers", type=click.IntRange(0), help="How many buffers a kernel declares.")
@click.option(
    "--flow",
    type=click.Choice(get_args(Flow)),
    help="What the stream was built for. Default: told from the offsets of its sixth argument on.",
)
@click.option(
    "--pdi-id",
    "pdi_ids",
    multiple=True,
    type=click.IntRange(0),
    help="The id by which a full ELF's streams load each PDI, in order. Default: 1, 2, ...",
)
@click.option("--patch-info", metavar="FILE", help="aiebu's JSON for the control packets.")
@click.option("--preemption-from", metavar="ELF", help="Take save and restore code from this ELF.")
def command(inputs: tuple[str, ...], output: str, to: Target | None, **options: Any) -> None:
    """Make a PDI, an xclbin or an ELF, in place of bootgen, xclbinutil and aiebu.

    \b
    CDOs, in order            give a PDI
    a PDI                     gives an xclbin
    several xclbins           give one xclbin with all their kernels
    a stream                  gives an instruction ELF
    streams and their PDIs    give a full ELF

    \b
    Example:
      aiekit pack elfs.cdo init.cdo enable.cdo -o design.pdi
      aiekit pack design.pdi --device npu2_4col -o design.xclbin
      aiekit pack insts.bin -o insts.elf
    """
    suffix = Path(output).suffix.lower().removeprefix(".")
    if to is None and suffix not in get_args(Target):
        raise click.UsageError("give --to, or an output that ends in .pdi, .xclbin or .elf")
    if to and suffix in get_args(Target) and to != suffix:
        raise click.UsageError(f"--to {to} contradicts the output's suffix .{suffix}")
    if inputs.count("-") > 1:
        raise click.UsageError("only one input can come from stdin")
    refuse_clashes([*inputs, options["patch_info"], options["preemption_from"]], output)
    sources = [sys.stdin.buffer if name == "-" else name for name in inputs]
    packed = pack(sources, to=to or cast(Target, suffix), **options)
    if output == "-":
        sys.stdout.buffer.write(packed.data)
    else:
        packed.save(output)
    if isinstance(packed, Xclbin) and len(inputs) > 1 and len(packed.kernels) > 1:
        names = ", ".join(kernel.name for kernel in packed.kernels)
        click.echo(printable(f"note: the kernels are {names}"), err=True)
