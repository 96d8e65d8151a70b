"""Short, plain Python twins of the native code, for tests and benchmarks."""

from aiekit.reference.txn import BdPool, Builder

__all__ = ["BdPool", "Builder"]
