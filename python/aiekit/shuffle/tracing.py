"""Running a NumPy function on lanes that can be moved and nothing else."""

import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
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
    labels = _trace(function, shapes, kind)
    if _differs_on_real_lanes(function, shapes, kind, labels) and _repeats(
        function, shapes, kind, labels
    ):
        raise ShuffleError(
            f"the traced function gives another result on real {kind.name} lanes than on "
            "stand-ins: it may only move whole lanes, and not read their bytes, size or type "
            "(byteswap, itemsize, nbytes, strides, dtype)"
        )
    return labels


def _differs_on_real_lanes(
    function: Callable[..., Any],
    shapes: Sequence[Shape],
    kind: ElementType,
    labels: Sequence[NDArray[np.int64]],
) -> bool:
    """Stand-ins are pointers, so NumPy answers questions about their bytes, and wrongly."""
    ranges = source_labels(shapes)
    # Multiplying by an odd number and keeping the high bits gives lanes with unrelated bytes.
    mixed = np.arange(1, sum(map(len, ranges)) + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    bits = (mixed >> np.uint64(64 - kind.bits)).astype(f"u{kind.bits // 8}")
    # NumPy may lack the lanes' own type, or refuse to put -1 in it.
    for dtype in (kind.long_name, f"int{kind.bits}"):
        with suppress(Exception), np.errstate(all="ignore"), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            data = bits.view(dtype)
            inputs = [data[at].reshape(shape) for at, shape in zip(ranges, shapes, strict=True)]
            outputs = [np.atleast_1d(output) for output in _separate(function(*inputs))]
            if [output.shape for output in outputs] != [each.shape for each in labels]:
                return True
            found = np.concatenate([out[at >= 0] for out, at in zip(outputs, labels, strict=True)])
            wanted = np.concatenate([data[at[at >= 0]] for at in labels])
            return bool(((found != wanted) & (wanted == wanted)).any())
    return False


def _repeats(
    function: Callable[..., Any],
    shapes: Sequence[Shape],
    kind: ElementType,
    labels: Sequence[NDArray[np.int64]],
) -> bool:
    """A function that draws a random order, or keeps state, differs from call to call anyway."""
    try:
        again = _trace(function, shapes, kind)
    except ShuffleError:
        return False
    return len(again) == len(labels) and all(map(np.array_equal, again, labels))


def _trace(
    function: Callable[..., Any], shapes: Sequence[Shape], kind: ElementType
) -> list[NDArray[np.int64]]:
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
        item = None if np.ma.is_masked(item) else item[()]
    if isinstance(item, _Lane):
        return item.label
    if item is None or (isinstance(item, int | np.integer) and item == -1):
        return -1
    constant = item.item() if isinstance(item, np.generic) else item
    raise ShuffleError(
        f"the traced function puts {excerpt(constant)} in a lane instead of moving one there: "
        'take a constant as a "scalar" source, or use -1 where any value will do'
    )
