"""einops patterns over a flat input.

einops parses them. Sizes are worked out here, so that a huge one is refused before it is made.
"""

import math
import warnings
from collections.abc import Mapping
from typing import TypeAlias

import numpy as np
from einops import EinopsError
from einops.parsing import ParsedExpression
from numpy.typing import NDArray

from aiekit.errors import ShuffleError
from aiekit.hw.dtypes import ElementType
from aiekit.quoting import excerpt, printable
from aiekit.shuffle.shapes import Shape, check_axes, check_size

_Axis: TypeAlias = object
"""A name, or einops's object for a number."""
_Groups: TypeAlias = list[list[_Axis]]


def pattern_labels(
    pattern: str, axes: Mapping[str, int], lanes: int | None, kind: ElementType
) -> tuple[Shape, NDArray[np.int64]]:
    """The shape of the pattern's input, and the labels of its result.

    `lanes` is the size of the input, if known. Then one axis on the left may go without a size.
    """
    left, right = _parse(pattern)
    read, written = ([axis for group in side for axis in group] for side in (left, right))
    for axis in read:
        if axis not in written:
            raise ShuffleError(
                f"the axis {_spell(axis)} is only on the left of the pattern: "
                "name each axis on both sides, since a shuffle cannot reduce one"
            )
    check_axes(len(written))
    sizes = _sizes(read, written, axes, lanes)
    source, result = (
        tuple(math.prod(sizes[axis] for axis in group) for group in side) or (1,)
        for side in (left, right)
    )
    check_size("the sources take", [source], kind)
    check_size("the target takes", [result], kind)
    at = dict(zip(written, np.indices([sizes[axis] for axis in written]), strict=True))
    labels = np.zeros([sizes[axis] for axis in written], np.int64)
    for axis in read:
        labels = labels * sizes[axis] + at[axis]
    return source, np.reshape(labels, result)


def _parse(pattern: str) -> tuple[_Groups, _Groups]:
    try:
        if not isinstance(pattern, str) or pattern.count("->") != 1:
            raise EinopsError('It needs one "->", as in "(r c) -> (c r)"')
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about names that are Python keywords
            left, right = (ParsedExpression(" ".join(side.split())) for side in pattern.split("->"))
        if left.has_ellipsis or right.has_ellipsis:
            raise EinopsError("A shuffle has a fixed size, so name the axes in place of ...")
    except (EinopsError, ValueError) as error:
        reason = ": ".join(printable(error).splitlines())
        raise ShuffleError(f"cannot parse the pattern {excerpt(pattern)}. {reason}") from None
    return [[*group] for group in left.composition], [[*group] for group in right.composition]


def _spell(axis: _Axis) -> str:
    return excerpt(getattr(axis, "value", axis))


def _sizes(
    read: list[_Axis], written: list[_Axis], axes: Mapping[str, int], lanes: int | None
) -> dict[_Axis, int]:
    sizes = {axis: axis.value for axis in written if hasattr(axis, "value")}
    for name, size in axes.items():
        if name not in written:
            raise ShuffleError(f"the pattern has no axis {excerpt(name)}")
        if not isinstance(size, int | np.integer) or size < 1:
            raise ShuffleError(f"the size of {name} must be 1 or more, not {excerpt(size)}")
        sizes[name] = int(size)
    unknown = [axis for axis in written if axis not in sizes]
    known = math.prod(sizes.get(axis, 1) for axis in read)
    if lanes is not None and len(unknown) == 1 and unknown[0] in read:
        if lanes % known:
            raise ShuffleError(
                f"the pattern does not divide the input: {lanes} lanes are not a multiple of "
                f"{excerpt(known)}, so the axis {_spell(unknown[0])} has no whole size"
            )
        return sizes | {unknown[0]: lanes // known}
    if unknown:
        names = " and ".join(map(_spell, unknown))
        raise ShuffleError(f"the pattern needs the size of {names}, as in {unknown[0]}=4")
    if lanes not in (None, known):
        raise ShuffleError(
            f"the pattern does not divide the input: it reads {excerpt(known)} lanes, "
            f"but the sources have {lanes}"
        )
    return sizes
