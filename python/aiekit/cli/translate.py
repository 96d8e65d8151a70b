"""`aiekit translate`."""

from functools import partial
from typing import Any

import click

from aiekit import driver
from aiekit.cli.clashes import refuse_clashes
from aiekit.cli.llvm_flags import LlvmCommand
from aiekit.cli.sequence_options import sequence_options, write_outputs
from aiekit.ir.read.source import Source


@click.command("translate", cls=LlvmCommand)
@click.argument("file", default="-")
@click.option("-o", "output", default="-", metavar="FILE", help="Write here instead of stdout.")
@click.option("--aie-npu-to-binary", "to_stream", is_flag=True, help="Encode the TXN stream.")
@click.option("--aie-ctrlpkt-to-bin", "to_packets", is_flag=True, help="Encode control packets.")
@sequence_options
@click.option(
    "--aie-output-binary/--hex",
    "binary",
    default=True,
    help="Write bytes (the default), or a word of hex on each line.",
)
@click.option(
    "--aie-npu-fold-ddr-addr-offset/--no-fold",
    "fold",
    default=True,
    help="Add 0x80000000 to patches from the sixth argument on (the default), as an xclbin "
    "needs and a full ELF must not have.",
)
@click.option("--aie-npu-emit-locmap", "locmap", metavar="FILE", help="Write the location map.")
def command(
    file: str,
    output: str,
    to_stream: bool,
    to_packets: bool,
    binary: bool,
    locmap: str | None,
    **options: Any,
) -> None:
    """Encode a runtime sequence as it stands, like aie-translate.

    FILE defaults to standard input. Flags take one dash or two, and =true or =false.

    \b
    Example:
      aiekit translate --aie-npu-to-binary lowered.mlir -o insts.bin
    """
    if to_stream == to_packets:
        raise click.UsageError("give one of --aie-npu-to-binary and --aie-ctrlpkt-to-bin")
    refuse_clashes(file, output, locmap)
    source = Source.read(file)
    result = driver.translate(
        source.text,
        "npu-to-binary" if to_stream else "ctrlpkt-to-bin",
        filename=source.name,
        on_warning=partial(click.echo, err=True),
        **options,
    )
    write_outputs(result, output, {locmap: result.location_map()} if locmap else {}, hex=not binary)
