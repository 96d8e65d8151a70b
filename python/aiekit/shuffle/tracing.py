"""Running a NumPy function on lanes that can be moved and nothing else."""

from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from aiekit.errors import ShuffleError
from aiekit.hw.dtypes import ElementType
from aiekit.quoting import excerpt
from aiekit.shuffle.shapes import Shape, check_size, source_labels


class _Lane:
    """A source lane. Arrays of these are NumPy object arrays, which any indexing can rearrange."""

    __slots__ = ("label",)

    def __init__(self, label: int) -> None:
        self.label = label

    def __repr__(self) -> str:
        return f"<lane {self.label}>"

    def __getattr__(self, name: str) -> NoReturn:
        # On objects, np.sqrt and its like call the method of that name.
        if isinstance(getattr(np, name, None), np.ufunc):
            _refuse(f"np.{name}")(self)
        raise AttributeError(name)


def _refuse(action: str) -> Callable[..., NoReturn]:
    def method(*_: object) -> NoReturn:
        raise ShuffleError(
            f"the traced function computes instead of moving lanes: it uses {action}"
        )

    return method


def _forbid_computing() -> None:
    binary = "add sub mul matmul truediv floordiv mod divmod pow lshift rshift and or xor"
    actions = {
        "arithmetic": [side + name for name in binary.split() for side in ("", "r")]
        + ["neg", "pos", "abs", "invert", "round", "floor", "ceil", "trunc"],
        "a comparison": ["eq", "ne", "lt", "le", "gt", "ge", "bool"],
        "a lane as a number; give a new array the dtype of an input": ["int", "float", "index"],
    }
    for action, names in actions.items():
        for name in names:
            setattr(_Lane, f"__{name}__", _refuse(action))


_forbid_computing()


def trace_labels(
    function: Callable[..., Any], shapes: Sequence[Shape], kind: ElementType
) -> list[NDArray[np.int64]]:
    """The label in each lane of each array that the function returns."""
    inputs = [
        np.fromiter(map(_Lane, labels), object).reshape(shape)
        for labels, shape in zip(source_labels(shapes), shapes, strict=True)
    ]
    try:
        returned = function(*inputs)
        outputs = [np.atleast_1d(output) for output in _separate(returned)]
    except ShuffleError:
        raise
    except Exception as error:
        given = ", ".join(str(shape) for shape in shapes)
        raise ShuffleError(
            f"the traced function, which may only move lanes, failed on arrays of shape {given}: "
            f"{type(error).__name__}: {error}"
        ) from error
    if returned is None:
        raise ShuffleError("the traced function returns nothing")
    check_size("the target takes", [output.shape for output in outputs], kind)
    return [np.fromiter(map(_label, out.flat), np.int64).reshape(out.shape) for out in outputs]


def _separate(returned: Any) -> Sequence[Any]:
    """A tuple or list of arrays is several outputs; one of lanes is a single output."""
    if isinstance(returned, tuple | list) and any(np.ndim(item) for item in returned):
        return returned
    return [returned]


def _label(item: Any) -> int:
    if isinstance(item, np.ndarray) and item.ndim == 0:
        item = item[()]
    if isinstance(item, _Lane):
        return item.label
    if item is None or (isinstance(item, int | np.integer) and item == -1):
        return -1
    constant = item.item() if isinstance(item, np.generic) else item
    raise ShuffleError(
        f"the traced function puts {excerpt(constant)} in a lane instead of moving one there: "
        'take a constant as a "scalar" source, or use -1 where any value will do'
    )
