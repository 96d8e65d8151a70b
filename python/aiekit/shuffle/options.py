"""What a search may use and spend."""

from collections.abc import Collection
from typing import Literal, TypeAlias

from aiekit._native import shuffle as native
from aiekit.errors import ShuffleError
from aiekit.quoting import excerpt

Op: TypeAlias = Literal["shuffle", "splat", "shift", "select", "broadcast"]
Ops: TypeAlias = Collection[Op] | str | None
Effort: TypeAlias = Literal["default", "max"]

AIEVEC_OPS: tuple[Op, ...] = ("shuffle", "splat", "shift", "select")
"""Every plan over these can be lowered. aievec cannot broadcast lanes wider than 32 bits."""


def make_options(target: object, ops: object, effort: object) -> native.Options:
    """`ops` is None for all, a collection of names, or names with commas between them.

    The name `mlir` stands for `AIEVEC_OPS`.
    """
    if isinstance(ops, str):
        ops = [name.strip() for name in ops.split(",") if name.strip()]
    if not isinstance(ops, list | tuple | set | frozenset | None):
        raise ShuffleError(f"ops must be a list of names, not {excerpt(ops)}")
    names = None
    if ops is not None:
        names = [
            op for name in map(_word, ops) for op in (AIEVEC_OPS if name == "mlir" else [name])
        ]
    return native.Options(_word(target), names, _word(effort))


def _word(choice: object) -> str:
    """Rust takes no lone surrogate, which is how Python holds a byte of argv that is not UTF-8."""
    return str(choice).encode(errors="backslashreplace").decode()


def check_flag(name: str, value: object) -> bool:
    try:
        return bool(value)
    except (TypeError, ValueError):
        raise ShuffleError(f"{name} must be True or False, not {excerpt(value)}") from None
