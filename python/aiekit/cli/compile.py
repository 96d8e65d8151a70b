"""`aiekit compile`."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, get_args

import click

from aiekit import driver
from aiekit.cli.clashes import refuse_clashes
from aiekit.cli.llvm_flags import LlvmCommand
from aiekit.cli.sequence_options import sequence_options, write_outputs
from aiekit.containers import Elf
from aiekit.driver.builds import design_in
from aiekit.errors import Error
from aiekit.files import beside
from aiekit.ir.read.source import Source
from aiekit.quoting import excerpt, printable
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
    help="The stream, or an ELF if FILE ends in .elf: a full one with its PDIs for the flow elf. "
    "The location map goes beside it, as FILE.locmap.json.",
)
@click.option("--xclbin", metavar="FILE", help="Also write the device's xclbin.")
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
def command(
    file: str, output: str, xclbin: str | None, emit_mlir: str | None, **options: Any
) -> None:
    """Compile a placed design's runtime sequence to a stream, safe to dispatch in any order.

    FILE is a build's input_with_addresses.mlir, a later stage of it, or the folder that holds it.
    Lowers tasks, loops and transfers, expands each load_pdi with the safe scheme, checks every
    order of dispatches, encodes one sequence and lints it. Prints the PDIs that the stream loads.
    After an error, nothing is written.

    \b
    Examples:
      aiekit compile aie.mlir.prj -o insts.bin
      aiekit compile design.mlir --no-expand -o insts.bin
      aiekit compile physical_with_elfs.mlir -o insts.bin --xclbin final.xclbin
      aiekit compile physical_with_elfs.mlir --flow elf -o design.elf
    """
    is_elf = Path(output).suffix.lower() == ".elf"
    lines = []
    if file != "-" and Path(file).is_dir():
        configures = bool(xclbin) or (is_elf and options["flow"] == "elf")
        loads = options["expand"] or is_elf
        file = str(design_in(Path(file), for_loads=loads, for_host=configures))
        lines.append(f"read {file if file.isprintable() else ascii(file)}")
    locmap = beside(output, SUFFIX)
    refuse_clashes(file, output, locmap, emit_mlir, xclbin)
    source = Source.read(file)
    with _leaving_garbage():
        stream = driver.compile(
            source.text,
            expanded_mlir=bool(emit_mlir),
            elf=is_elf,
            xclbin=bool(xclbin),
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
    if xclbin and stream.xclbin:
        texts[xclbin] = stream.xclbin.data
    if stream.elf:
        lines.append(_describe(stream.elf, has_xclbin=bool(xclbin)))
    elif stream.control_packets is not None:
        if not (packets := beside(output, PACKETS_SUFFIX)):
            raise Error("the sequence sends control packets, so -o has to name a file")
        refuse_clashes(file, output, emit_mlir, xclbin, packets)
        texts[packets] = bytes(stream.control_packets)
        lines.append(f"its last argument takes the control packets in {Path(packets).name}")
    write_outputs(stream.elf or stream, output, texts, hex=False)
    for number, device in stream.pdis:
        name = "" if device is None else f": @{device if device.isprintable() else ascii(device)}"
        lines.append(f"loads PDI {number}{name}")
    if not stream.pdis:
        lines.append("loads no PDI")
    click.echo("\n".join(lines), err="-" in (output, emit_mlir, xclbin))


@contextmanager
def _leaving_garbage() -> Iterator[None]:
    """Collecting a large module takes a fifth of the run, and the process is about to end."""
    gc.disable()
    try:
        yield
        gc.freeze()
    finally:
        gc.enable()


def _describe(elf: Elf, *, has_xclbin: bool) -> str:
    if elf.full:
        return printable(f"a full ELF with the kernel {', '.join(elf.instance_names.values())}")
    advice = "" if has_xclbin else "; --xclbin writes that, and --flow elf an ELF that needs none"
    return f"an instruction ELF, which runs with the device's xclbin{advice}"
