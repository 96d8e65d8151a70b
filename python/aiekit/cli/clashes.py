"""Keeping a command from writing over its own input."""

from pathlib import Path

import click


def refuse_clashes(source: str, *outputs: str | None) -> None:
    """Each file may play one part."""
    paths = [Path(name).resolve() for name in (source, *outputs) if name and name != "-"]
    for path in paths:
        if paths.count(path) > 1 and (path.is_file() or not path.exists()):
            raise click.UsageError(f"{path} is named twice among the input and the outputs")
    if outputs.count("-") > 1:
        raise click.UsageError("only one output can go to stdout")
