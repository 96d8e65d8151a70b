"""Checks on what callers give the driver's functions."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from numbers import Integral
from typing import get_args

from aiekit.errors import Error
from aiekit.files import StrPath, path_text
from aiekit.ir.read.source import Source
from aiekit.quoting import excerpt

# The surrogates between stand for the bytes of a file that are not UTF-8.
_LONE_SURROGATE = re.compile(r"[\ud800-\udc7f\udd00-\udfff]")


def source_of(text: object, filename: StrPath) -> Source:
    if not isinstance(text, str):
        hint = "; read the file, and give its path as filename" * isinstance(text, os.PathLike)
        raise Error(f"text must be MLIR as a str, not {type(text).__name__}{hint}")
    if not text.isascii() and (half := _LONE_SURROGATE.search(text)):
        raise Error(f"text holds U+{ord(half[0]):04X}, which is not a character")
    return Source(text, path_text("filename", filename))


def pass_requests(passes: object) -> list[str]:
    requests = [passes]
    if isinstance(passes, Iterable) and not isinstance(passes, str):
        with suppress(TypeError):  # an array of no dimensions
            requests = [*passes]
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


def check_callback(function: Callable[[str], object], name: str = "on_warning") -> None:
    if not callable(function):
        raise Error(f"{name} must be a function, not {excerpt(function)}")


def check_values(values: object) -> dict[str | int, int]:
    """Values for a sequence's scalars, with NumPy's integers made plain."""
    if values is None:
        return {}
    if not isinstance(values, Mapping) or not all(
        isinstance(key, str | Integral) and isinstance(value, Integral)
        for key, value in values.items()
    ):
        raise Error(f"values must map names or positions to integers, not {excerpt(values)}")
    return {key if isinstance(key, str) else int(key): int(value) for key, value in values.items()}
