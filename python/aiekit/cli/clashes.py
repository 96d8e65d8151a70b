"""Keeping a command from writing over its own input."""

import os
import stat
import sys
from collections.abc import Hashable, Sequence

import click


def _identity(name: str) -> Hashable:
    """Equal for all names of one file, and None for a device or pipe, where nothing is lost."""
    try:
        status = os.stat(sys.stdin.fileno() if name == "-" else name)  # noqa: PTH116
    except (OSError, ValueError):
        return None if name == "-" else os.path.realpath(name)
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None


def refuse_clashes(inputs: str | Sequence[str | None], *outputs: str | None) -> None:
    """No output may be an input, or another output. `-` is standard input or output."""
    taken = {_identity(name) for name in ([inputs] if isinstance(inputs, str) else inputs) if name}
    for name in outputs:
        if name and name != "-" and (identity := _identity(name)):
            if identity in taken:
                raise click.UsageError(f"{name} is named twice among the inputs and the outputs")
            taken.add(identity)
    if outputs.count("-") > 1:
        raise click.UsageError("only one output can go to stdout")
