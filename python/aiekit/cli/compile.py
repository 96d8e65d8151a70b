"""`aiekit compile`."""

from functools import partial
from pathlib import Path
from typing import Any, get_args

import click

from aiekit import driver
from aiekit.cli.clashes import refuse_clashes
from aiekit.cli.llvm_flags import LlvmCommand
from aiekit.cli.sequence_options import sequence_options, write_outputs
from aiekit.ir.read.source import Source
from aiekit.txn.files.locations import SUFFIX
from aiekit.txn.transfers import Flow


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
    """Compile a lowered design to a stream that is safe to dispatch in any order.

    Expands each load_pdi with the safe scheme, assigns PDI ids, checks every order of dispatches,
    encodes one sequence and lints it. Prints the PDIs that the stream loads. After an error,
    nothing is written.

    \b
    Example:
      aiekit compile npu_lowered.mlir -o insts.bin
    """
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
    texts = {locmap: stream.location_map(Path(output).name)} if locmap else {}
    if emit_mlir and stream.expanded_mlir:
        texts[emit_mlir] = stream.expanded_mlir
    write_outputs(stream, output, texts, hex=False)
    lines = [f"{len(stream.ops)} ops, {stream.words.nbytes} bytes, for the {stream.flow} flow"]
    for number, device in stream.pdis:
        name = "" if device is None else f": @{device if device.isprintable() else ascii(device)}"
        lines.append(f"loads PDI {number}{name}")
    if not stream.pdis:
        lines.append("loads no PDI")
    click.echo("\n".join(lines), err="-" in (output, emit_mlir))
