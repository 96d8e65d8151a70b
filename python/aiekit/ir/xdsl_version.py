"""The releases of xDSL that we work with. Nothing here imports it."""

import re
from functools import cache
from importlib import metadata

from aiekit.errors import Error

REQUIREMENT = "xdsl>=0.73,<0.76"
"""As in pyproject.toml."""


def _release(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version)[:2]))


@cache
def require_supported_xdsl() -> None:
    """pip only warns when another package moves xDSL, and another release may print wrong IR."""
    remedy = f"run `pip install '{REQUIREMENT}'`"
    try:
        found = metadata.version("xdsl")
    except metadata.PackageNotFoundError:
        raise Error(f"MLIR needs xDSL, which is not installed; {remedy}") from None
    oldest, beyond = map(_release, REQUIREMENT.split(","))
    if not oldest <= _release(found) < beyond:
        raise Error(f"aiekit does not work with xDSL {found}; {remedy}")
