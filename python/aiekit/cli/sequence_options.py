"""What `translate` and `compile` share: their options, and how they write their files."""

import sys
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from typing import TypeVar, get_args

import click

from aiekit import files, txn
from aiekit.config.configuration import WriteOrder
from aiekit.containers import Elf

Command = TypeVar("Command", bound=Callable[..., None])

_OPTIONS = (
    click.option("--aie-device-name", "device", metavar="NAME", help="The device. [default: main]"),
    click.option(
        "--aie-sequence-name",
        "sequence",
        metavar="NAME",
        help="The runtime sequence. [default: the device's first]",
    ),
    click.option(
        "--write-order",
        type=click.Choice(get_args(WriteOrder)),
        default="switches-first",
        show_default=True,
        help="What a configuration sets up first; mlir-aie of August 2026 has dmas-first.",
    ),
    click.option(
        "--elf-dir", metavar="DIR", help="Where a relative elf_file is. [default: beside FILE]"
    ),
)


def sequence_options(command: Command) -> Command:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def write_outputs(
    result: txn.Stream | txn.ControlPackets | Elf,
    path: str,
    texts: Mapping[str, str | bytes],
    *,
    hex: bool,
) -> None:
    """Write the result and each text to its path, or to stdout for `-`: all files, or none."""
    encoded = {
        name: text.encode(errors="surrogateescape") if isinstance(text, str) else text
        for name, text in texts.items()
    }
    printed = encoded.pop("-", b"")
    with ExitStack() as drafts:
        for name, data in encoded.items():
            draft = drafts.enter_context(files.replacing(name))
            draft.write(data)
            draft.flush()  # so that a full disk shows before any file is replaced
        if isinstance(result, Elf):
            result.save(path)
        else:
            result.save(sys.stdout.buffer if path == "-" else path, hex=hex)
    sys.stdout.buffer.write(printed)
