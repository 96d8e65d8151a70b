"""The last mile of compiling for AMD Ryzen AI NPUs."""

import importlib
from typing import TYPE_CHECKING, Any

from aiekit._native import __version__
from aiekit.errors import Error, KernelError, ShuffleError
from aiekit.shuffle.gathers import Gather, estimate_llvm_cost
from aiekit.shuffle.planner import Planner, plan, plan_many
from aiekit.shuffle.plans import Plan, simulate, verify

if TYPE_CHECKING:
    from aiekit.kernel.kernels import Kernel, plan_kernel

__all__ = [
    "Error",
    "Gather",
    "Kernel",
    "KernelError",
    "Plan",
    "Planner",
    "ShuffleError",
    "__version__",
    "estimate_llvm_cost",
    "plan",
    "plan_kernel",
    "plan_many",
    "simulate",
    "verify",
]


def __getattr__(name: str) -> Any:
    """These are imported on first use, so that other commands start sooner."""
    if name in ("Kernel", "plan_kernel"):
        return getattr(importlib.import_module("aiekit.kernel.kernels"), name)
    if name not in ("containers", "driver", "reference", "txn"):
        raise AttributeError(f"module 'aiekit' has no attribute {name!r}")
    return importlib.import_module(f"aiekit.{name}")
