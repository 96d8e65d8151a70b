"""The Rust extension. Import `aiekit` instead."""

from aiekit._native import configuration as configuration
from aiekit._native import containers as containers
from aiekit._native import design as design
from aiekit._native import device as device
from aiekit._native import kernel as kernel
from aiekit._native import txn as txn

__version__: str
