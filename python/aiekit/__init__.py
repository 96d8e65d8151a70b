"""The last mile of compiling for AMD Ryzen AI NPUs."""

from aiekit._native import __version__
from aiekit.errors import Error

__all__ = ["Error", "__version__"]
