"""`aiekit compile`."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, get_args

import click

from aiekit import driver
from aiekit.cli.clashes import refuse_clashes
from aiekit.cli.llvm_flags import LlvmCommand
from aiekit.cli.sequence_options import sequence_options, write_outputs
from aiekit.driver.builds import design_in
from aiekit.errors import Error
from aiekit.ir.read.source import Source
from aiekit.quoting import excerpt
from aiekit.txn.files.locations import SUFFIX
from aiekit.txn.transfers import Flow

PACKETS_SUFFIX = ".ctrlpkt"
_TRUTHS = {"false": 0, "true": 1}


def _values(ctx: click.Context, param: click.Parameter, texts: Sequence[str]) -> dict[str, int]:
    values = {}
    for text in texts:
        name, _, written = (part.strip() for part in text.partition("="))
        try:
            base = 0 if written.lstrip("+-")[1:2].isalpha() else 10
            number = _TRUTHS[written.lower()] if written.lower() in _TRUTHS else int(written, base)
        except ValueError:
            raise click.BadParameter(f"{excerpt(text)} is not NAME=INTEGER") from None
        if name in values:
            raise click.BadParameter(f"{excerpt(name)} is set twice")
        values[name] = number
    return values


@click.command("compile", cls=LlvmCommand)
@click.argument("file")
@click.option(
    "-o",
    "output",
    required=True,
    metavar="FILE",
    help="The stream. Its location map goes beside it, as FILE.locmap.json.",
)
@sequence_options
@click.option(
    "--set",
    "values",
    multiple=True,
    callback=_values,
    metavar="NAME=VALUE",
    help="Fix a scalar argument of the sequence, by its name or its position from 0.",
)
@click.option(
    "--expand/--no-expand",
    default=True,
    help="Turn each load_pdi of a device into its writes (the default), or leave it a load.",
)
@click.option(
    "--ctrl-pkt",
    is_flag=True,
    help=f"Turn each load_pdi into control packets, which go to FILE{PACKETS_SUFFIX}.",
)
@click.option(
    "--flow",
    type=click.Choice(get_args(Flow)),
    help="How the stream will be run, which decides the offset of patches from the sixth "
    "argument on. [default: elf if the sequence loads a PDI, else xclbin]",
)
@click.option(
    "--emit-mlir", metavar="FILE", help="Also write the expanded module, for upstream's packager."
)
@click.option("--lint/--no-lint", default=True, help="Check the stream (the default).")
def command(file: str, output: str, emit_mlir: str | None, **options: Any) -> None:
    """Compile a placed design's runtime sequence to a stream, safe to dispatch in any order.

    FILE is a build's input_with_addresses.mlir, a later stage of it, or the folder that holds it.
    Lowers tasks, loops and transfers, expands each load_pdi with the safe scheme, checks every
    order of dispatches, encodes one sequence and lints it. Prints the PDIs that the stream loads.
    After an error, nothing is written.

    \b
    Examples:
      aiekit compile aie.mlir.prj -o insts.bin
      aiekit compile design.mlir --no-expand -o insts.bin
    """
    lines = []
    if file != "-" and Path(file).is_dir():
        file = str(design_in(Path(file), expand=options["expand"]))
        lines.append(f"read {file if file.isprintable() else ascii(file)}")
    is_file = output != "-" and (Path(output).is_file() or not Path(output).exists())
    locmap = output + SUFFIX if is_file else None
    refuse_clashes(file, output, locmap, emit_mlir)
    source = Source.read(file)
    stream = driver.compile(
        source.text,
        expanded_mlir=bool(emit_mlir),
        filename=source.name,
        on_warning=partial(click.echo, err=True),
        **options,
    )
    texts: dict[str, str | bytes] = (
        {locmap: stream.location_map(Path(output).name)} if locmap else {}
    )
    if emit_mlir and stream.expanded_mlir:
        texts[emit_mlir] = stream.expanded_mlir
    lines.append(f"{len(stream.ops)} ops, {stream.words.nbytes} bytes, for the {stream.flow} flow")
    if stream.control_packets is not None:
        if not is_file:
            raise Error("the sequence sends control packets, so -o has to name a file")
        beside = output + PACKETS_SUFFIX
        refuse_clashes(file, output, emit_mlir, beside)
        texts[beside] = bytes(stream.control_packets)
        lines.append(f"its last argument takes the control packets in {Path(beside).name}")
    write_outputs(stream, output, texts, hex=False)
    for number, device in stream.pdis:
        name = "" if device is None else f": @{device if device.isprintable() else ascii(device)}"
        lines.append(f"loads PDI {number}{name}")
    if not stream.pdis:
        lines.append("loads no PDI")
    click.echo("\n".join(lines), err="-" in (output, emit_mlir))
