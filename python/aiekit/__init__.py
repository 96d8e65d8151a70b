"""The last mile of compiling for AMD Ryzen AI NPUs."""

import importlib
from types import ModuleType

from aiekit._native import __version__
from aiekit.errors import Error

__all__ = ["Error", "__version__"]


def __getattr__(name: str) -> ModuleType:
    """`aiekit.txn` is imported on first use, so that other commands start sooner."""
    if name != "txn":
        raise AttributeError(f"module 'aiekit' has no attribute {name!r}")
    return importlib.import_module("aiekit.txn")
