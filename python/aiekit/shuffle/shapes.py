"""The shapes of a gather's arrays, and the size limit that is checked before any is made."""

import math
import operator
from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise, starmap
from typing import Literal, TypeAlias

from aiekit._native.shuffle import MAX_REGISTERS
from aiekit.errors import ShuffleError
from aiekit.hw.dtypes import ElementType
from aiekit.quoting import excerpt

Shape: TypeAlias = tuple[int, ...]
"""A scalar's shape is empty."""
Source: TypeAlias = int | Sequence[int] | Literal["scalar"]

# NumPy 1 allows 32 axes, and `Plan.apply` needs room for those of a batch.
MAX_AXES = 24
USE_A_KERNEL = "for a tile in memory, `aiekit kernel` or `aiekit.plan_kernel` makes loops that fit"


def source_shapes(sources: Iterable[Source], kind: ElementType) -> tuple[Shape, ...]:
    """Each source is a lane count, a shape or "scalar"."""
    shapes: list[Shape] = []
    try:
        for source in sources:
            shapes.append(_shape(source))
            if len(shapes) > MAX_REGISTERS:
                raise ShuffleError(f"too many sources: the limit is {MAX_REGISTERS} registers")
    except (TypeError, ValueError):
        raise ShuffleError(
            f'sources must be a list of lane counts, shapes and "scalar", not {excerpt(sources)}'
        ) from None
    for index, shape in enumerate(shapes):
        if min(shape, default=1) < 1:
            raise ShuffleError(
                f"source {index} has {format_shape(shape)} lanes: it needs at least 1"
            )
    check_size("the sources take", shapes, kind)
    return tuple(shapes)


def _shape(source: Source) -> Shape:
    if isinstance(source, str) and source == "scalar":
        return ()
    sizes = source if isinstance(source, list | tuple) else [source]
    return tuple(map(operator.index, sizes))  # type: ignore[arg-type]


def count_registers(shape: Shape, kind: ElementType) -> int:
    return -(-math.prod(shape) // kind.lanes_per_register)


def check_axes(axes: int) -> None:
    if axes > MAX_AXES:
        raise ShuffleError(f"an array has {axes} axes: the limit is {MAX_AXES}")


def check_size(subject: str, shapes: Sequence[Shape], kind: ElementType) -> None:
    check_axes(max(map(len, shapes), default=0))
    registers = sum(count_registers(shape, kind) for shape in shapes)
    if registers > MAX_REGISTERS:
        raise ShuffleError(
            f"{subject} {excerpt(registers)} registers of 512 bits: the limit is {MAX_REGISTERS}"
        )


def output_starts(shapes: Sequence[Shape], kind: ElementType) -> list[int]:
    """The lane of the target at which each output starts. Each starts a new register."""
    starts = [0]
    for shape in shapes[:-1]:
        starts.append(starts[-1] + count_registers(shape, kind) * kind.lanes_per_register)
    return starts


def source_labels(shapes: Sequence[Shape]) -> list[range]:
    """Sources take labels in order from 0."""
    return list(starmap(range, pairwise(accumulate(map(math.prod, shapes), initial=0))))


def locate(label: int, shapes: Sequence[Shape]) -> tuple[int, int]:
    """The source that has this label, and its lane there."""
    ranges = enumerate(source_labels(shapes))
    return next((source, label - labels.start) for source, labels in ranges if label in labels)


def format_shape(shape: Shape) -> str:
    return "x".join(map(excerpt, shape)) or "scalar"
