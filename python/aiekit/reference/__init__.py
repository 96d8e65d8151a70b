"""Short, plain Python twins of the native code, for tests and benchmarks."""

from aiekit.reference.estimate import estimate_llvm_cost
from aiekit.reference.exhaustive import shortest_cost
from aiekit.reference.kernels import check_kernel
from aiekit.reference.lanes import simulate
from aiekit.reference.patcher import relocate
from aiekit.reference.txn import BdPool, Builder

__all__ = [
    "BdPool",
    "Builder",
    "check_kernel",
    "estimate_llvm_cost",
    "relocate",
    "shortest_cost",
    "simulate",
]
