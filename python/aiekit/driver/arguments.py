"""Checks on what callers give the driver's functions."""

import os
from collections.abc import Callable, Iterable
from typing import get_args

from aiekit.errors import Error
from aiekit.files import StrPath, path_text
from aiekit.ir.read.source import Source
from aiekit.quoting import excerpt


def source_of(text: object, filename: StrPath) -> Source:
    if not isinstance(text, str):
        hint = "; read the file, and give its path as filename" * isinstance(text, os.PathLike)
        raise Error(f"text must be MLIR as a str, not {type(text).__name__}{hint}")
    return Source(text, path_text("filename", filename))


def pass_requests(passes: object) -> list[str]:
    requests = (
        [passes] if isinstance(passes, str) or not isinstance(passes, Iterable) else [*passes]
    )
    if not all(isinstance(request, str) for request in requests):
        raise Error(f"passes must be a str or a list of them, not {excerpt(passes)}")
    return list(map(str, requests))


def check_choice(name: str, value: object, choices: object) -> None:
    """Refuse a value that a `Literal` type does not list."""
    if not isinstance(value, str) or value not in get_args(choices):
        listed = " or ".join(map(repr, get_args(choices)))
        raise Error(f"{name} must be {listed}, not {excerpt(value)}")


def check_names(**names: object) -> None:
    for name, value in names.items():
        if not isinstance(value, str | None):
            raise Error(f"{name} must be a name, as a str, not {excerpt(value)}")


def check_callback(on_warning: Callable[[str], object]) -> None:
    if not callable(on_warning):
        raise Error(f"on_warning must be a function, not {excerpt(on_warning)}")
