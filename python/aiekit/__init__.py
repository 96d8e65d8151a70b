"""The last mile of compiling for AMD Ryzen AI NPUs."""

import importlib
from types import ModuleType

from aiekit._native import __version__
from aiekit.errors import Error, ShuffleError
from aiekit.shuffle.gathers import Gather, estimate_llvm_cost
from aiekit.shuffle.planner import Planner, plan, plan_many
from aiekit.shuffle.plans import Plan, simulate, verify

__all__ = [
    "Error",
    "Gather",
    "Plan",
    "Planner",
    "ShuffleError",
    "__version__",
    "estimate_llvm_cost",
    "plan",
    "plan_many",
    "simulate",
    "verify",
]


def __getattr__(name: str) -> ModuleType:
    """The subpackages are imported on first use, so that other commands start sooner."""
    if name not in ("containers", "driver", "reference", "txn"):
        raise AttributeError(f"module 'aiekit' has no attribute {name!r}")
    return importlib.import_module(f"aiekit.{name}")
