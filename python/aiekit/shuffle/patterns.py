"""einops patterns, for gathers and for kernels.

einops parses them. Sizes are worked out here, so that a huge one is refused before it is made.
"""

import math
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import numpy as np
from einops import EinopsError
from einops.parsing import ParsedExpression
from numpy.typing import NDArray

from aiekit.errors import ShuffleError
from aiekit.hw.dtypes import ElementType
from aiekit.quoting import excerpt, printable
from aiekit.shuffle.shapes import USE_A_KERNEL, Shape, check_axes, check_size

Axis: TypeAlias = object
"""A name, or einops's object for a number."""
Groups: TypeAlias = list[list[Axis]]


@dataclass(frozen=True)
class Pattern:
    """A `rearrange` or `repeat`: every axis on the left is also on the right."""

    left: Groups
    right: Groups

    @classmethod
    def parse(cls, text: str) -> Self:
        pattern = cls(*_parse(text))
        check_axes(max(len(written := pattern.written), len(pattern.left), len(pattern.right)))
        for axis in pattern.read:
            if axis not in written:
                raise ShuffleError(
                    f"the axis {_spell(axis)} is only on the left of the pattern: "
                    "name each axis on both sides, since moving data cannot reduce one"
                )
        return pattern

    @property
    def read(self) -> list[Axis]:
        return [axis for group in self.left for axis in group]

    @property
    def written(self) -> list[Axis]:
        return [axis for group in self.right for axis in group]

    def known_sizes(self, axes: Mapping[Any, Any]) -> dict[Axis, int]:
        """Those in `axes`, and those that the pattern has as numbers."""
        written = self.written
        sizes = {axis: axis.value for axis in written if hasattr(axis, "value")}
        for name, size in axes.items():
            if name not in written:
                raise ShuffleError(f"the pattern has no axis {excerpt(name)}")
            if not isinstance(size, int | np.integer) or size < 1:
                raise ShuffleError(
                    f"the size of {name} must be a whole number, 1 or more, not {excerpt(size)}"
                )
            sizes[name] = int(size)
        return sizes

    @staticmethod
    def shape(side: Groups, sizes: Mapping[Axis, int]) -> Shape:
        return tuple(math.prod(sizes[axis] for axis in group) for group in side) or (1,)


def pattern_labels(
    pattern: str, axes: Mapping[str, int], lanes: int | None, kind: ElementType
) -> tuple[Shape, NDArray[np.int64]]:
    """The shape of the pattern's input, and the labels of its result.

    `lanes` is the size of the input, if known. Then one axis on the left may go without a size.
    """
    parsed = Pattern.parse(pattern)
    read, written = parsed.read, parsed.written
    sizes = _complete(read, written, parsed.known_sizes(axes), lanes)
    source, result = (parsed.shape(side, sizes) for side in (parsed.left, parsed.right))
    try:
        check_size("the sources take", [source], kind)
        check_size("the target takes", [result], kind)
    except ShuffleError as error:
        raise ShuffleError(f"{error}; {USE_A_KERNEL}") from None
    at = dict(zip(written, np.indices([sizes[axis] for axis in written]), strict=True))
    labels = np.zeros([sizes[axis] for axis in written], np.int64)
    for axis in read:
        labels = labels * sizes[axis] + at[axis]
    return source, np.reshape(labels, result)


def _parse(pattern: str) -> tuple[Groups, Groups]:
    try:
        if not isinstance(pattern, str) or pattern.count("->") != 1:
            raise EinopsError('It needs one "->", as in "(r c) -> (c r)"')
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about names that are Python keywords
            left, right = (ParsedExpression(" ".join(side.split())) for side in pattern.split("->"))
        if left.has_ellipsis or right.has_ellipsis:
            raise EinopsError("Every size is fixed, so name the axes in place of ...")
    except (EinopsError, ValueError) as error:
        reason = ": ".join(printable(error).splitlines())
        raise ShuffleError(f"cannot parse the pattern {excerpt(pattern)}. {reason}") from None
    return [[*group] for group in left.composition], [[*group] for group in right.composition]


def _spell(axis: Axis) -> str:
    return excerpt(getattr(axis, "value", axis))


def _complete(
    read: list[Axis], written: list[Axis], sizes: dict[Axis, int], lanes: int | None
) -> dict[Axis, int]:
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
