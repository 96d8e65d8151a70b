"""A layout change as its author states it, and as the strided axes that the planner takes."""

import math
import operator
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

from aiekit._native import kernel as native
from aiekit.errors import KernelError, ShuffleError
from aiekit.hw.dtypes import ElementType, element_type
from aiekit.quoting import excerpt
from aiekit.shuffle.patterns import Axis, Groups, Pattern
from aiekit.shuffle.shapes import Shape


@contextmanager
def as_kernel_errors() -> Iterator[None]:
    """Patterns, types and documents are read by the shuffle planner's code."""
    try:
        yield
    except ShuffleError as error:
        raise KernelError(str(error)) from None


class Window(NamedTuple):
    """An array in memory. Its rows are its last axis, and lie `row_stride` elements apart."""

    shape: Shape
    row_stride: int | None = None
    """None for no gaps."""

    @property
    def rows(self) -> int:
        return math.prod(self.shape[:-1])

    @property
    def pitch(self) -> int:
        return self.row_stride or self.shape[-1]

    @property
    def span(self) -> int:
        """The elements from its first to its last."""
        return (self.rows - 1) * self.pitch + self.shape[-1]


@dataclass(frozen=True)
class Layout:
    pattern: str
    sizes: tuple[tuple[str, int], ...]
    """In the order of the pattern."""
    kind: ElementType
    source: Window
    result: Window
    job: native.Job = field(compare=False)

    @classmethod
    def parse(
        cls, pattern: Any, sizes: Any, dtype: Any, in_stride: Any = None, out_stride: Any = None
    ) -> Self:
        """Checks every argument, and the size before anything is made."""
        if not isinstance(sizes, Mapping):
            raise KernelError(f"sizes must give each axis its size, not {excerpt(sizes)}")
        with as_kernel_errors():
            parsed, kind = Pattern.parse(pattern), element_type(dtype)
            known = parsed.known_sizes(sizes)
        tile = _Tile(
            parsed,
            known,
            kind.bits // 8,
            _check_stride("input", in_stride),
            _check_stride("output", out_stride),
        )
        tile.check()
        names = dict.fromkeys(axis for axis in parsed.read + parsed.written if axis in sizes)
        named = tuple((str(axis), known[axis]) for axis in names)
        job = native.Job(tile.width, tile.strided_axes())
        return cls(" ".join(pattern.split()), named, kind, *tile.windows(), job)

    @classmethod
    def from_fields(cls, fields: Mapping[str, Any]) -> Self:
        """A line of a batch, or a stored kernel. Other fields are ignored."""
        if absent := [name for name in ("pattern", "sizes", "dtype") if name not in fields]:
            raise KernelError(f"a job needs pattern, sizes and dtype, and this has no {absent[0]}")
        if isinstance(sizes := fields["sizes"], Mapping):
            sizes = {name: _whole(size) for name, size in sizes.items()}
        strides = (_whole(fields.get(name)) for name in ("in_stride", "out_stride"))
        return cls.parse(fields["pattern"], sizes, fields["dtype"], *strides)

    def fields(self) -> dict[str, Any]:
        strides = {"in_stride": self.source.row_stride, "out_stride": self.result.row_stride}
        stated = {"pattern": self.pattern, "sizes": dict(self.sizes), "dtype": self.kind.name}
        return stated | {name: stride for name, stride in strides.items() if stride}

    @property
    def width(self) -> int:
        """The bytes of an element."""
        return self.kind.bits // 8


def _whole(number: Any) -> Any:
    """JSON has one kind of number, and some programs write 64 as 64.0."""
    return int(number) if isinstance(number, float) and number.is_integer() else number


def _check_stride(side: str, stride: Any) -> int | None:
    with suppress(TypeError):
        if stride is None or operator.index(stride) >= 1:
            return None if stride is None else int(stride)
    raise KernelError(f"the {side}'s row stride must be 1 or more elements, not {excerpt(stride)}")


@dataclass(frozen=True)
class _Tile:
    """A pattern with sizes, which may yet be incomplete or too large."""

    pattern: Pattern
    sizes: dict[Axis, int]
    width: int
    in_stride: int | None
    out_stride: int | None

    def check(self) -> None:
        limit = f"a core has {native.MEMORY_BYTES} bytes"
        if absent := [axis for axis in self.pattern.written if axis not in self.sizes]:
            guess = replace(self, sizes=self.sizes | dict.fromkeys(absent, native.MEMORY_BYTES))
            names = " and ".join(map(excerpt, absent))
            raise KernelError(
                f"the pattern needs the size of {names}; {limit}{guess._advice(absent)}"
            )
        strides = {"input": self.in_stride, "output": self.out_stride}
        for (side, stride), groups in zip(strides.items(), self._sides(), strict=True):
            row = self.pattern.shape(groups, self.sizes)[-1]
            if stride and len(groups) < 2:
                raise KernelError(
                    f"the {side} has a row stride but no rows: write its side of the pattern "
                    'with two axes or more, as "r c" and not "(r c)"'
                )
            if stride and stride < row:
                raise KernelError(
                    f"the {side}'s rows have {excerpt(row)} elements, so their stride cannot be "
                    f"{excerpt(stride)}: it counts elements, from one row's start to the next"
                )
        if self._bytes() > native.MEMORY_BYTES:
            source, result = (excerpt(window.span * self.width) for window in self.windows())
            raise KernelError(
                f"the input takes {source} bytes and the output {result}, but {limit} for both"
                f"{self._advice([])}"
            )

    def windows(self) -> tuple[Window, Window]:
        """A stride that leaves no gaps is dropped, so that equal layouts compare equal."""
        shapes = (self.pattern.shape(groups, self.sizes) for groups in self._sides())
        source, result = (
            Window(shape, stride if stride and stride > shape[-1] < math.prod(shape) else None)
            for shape, stride in zip(shapes, (self.in_stride, self.out_stride), strict=True)
        )
        return source, result

    def strided_axes(self) -> list[tuple[int, int, int]]:
        read, written = map(self._strides, self._sides(), self.windows())
        return [
            (self.sizes[axis], read.get(axis, 0), written[axis]) for axis in self.pattern.written
        ]

    def _sides(self) -> tuple[Groups, Groups]:
        return self.pattern.left, self.pattern.right

    def _strides(self, groups: Groups, window: Window) -> dict[Axis, int]:
        strides, step = {}, 1
        for depth, group in enumerate(reversed(groups)):
            step = window.pitch if depth == 1 else step
            for axis in reversed(group):
                strides[axis] = step
                step *= self.sizes[axis]
        return strides

    def _bytes(self) -> int:
        return sum(window.span for window in self.windows()) * self.width

    def _advice(self, first: list[Axis]) -> str:
        """Sizes that fit, found by shrinking the axes in `first` if that is enough, or else any."""
        named: list[Axis] = [axis for axis in self.pattern.written if isinstance(axis, str)]
        fitting = self._shrunk(first) or self._shrunk(named)
        if fitting is None:
            return ""
        ordered = dict.fromkeys(self.pattern.read + self.pattern.written)
        sizes = " ".join(f"{axis}={fitting.sizes[axis]}" for axis in ordered if axis in named)
        return f", and {sizes} would fit"

    def _shrunk(self, axes: list[Axis]) -> Self | None:
        """Halves the largest axis that matters, which keeps tiles square and dividing the whole."""
        clipped = {axis: min(self.sizes[axis], native.MEMORY_BYTES) for axis in axes}
        tile = replace(self, sizes=self.sizes | clipped)
        while (size := tile._bytes()) > native.MEMORY_BYTES or tile._rows_overlap():
            smaller = {axis: tile._halved(axis) for axis in axes if tile.sizes[axis] > 1}
            if not smaller:
                return None
            if tile._rows_overlap():
                useful = tile._rows_overlap()
            else:
                useful = [axis for axis in smaller if 8 * smaller[axis]._bytes() <= 7 * size]
            choices = [axis for axis in useful if axis in smaller] or smaller
            tile = smaller[max(choices, key=tile.sizes.__getitem__)]
        return tile

    def _rows_overlap(self) -> list[Axis]:
        """The axes of rows that are longer than their stride."""
        return [
            axis
            for groups, stride in zip(self._sides(), (self.in_stride, self.out_stride), strict=True)
            if stride and self.pattern.shape(groups, self.sizes)[-1] > stride
            for axis in groups[-1]
        ]

    def _halved(self, axis: Axis) -> Self:
        size = self.sizes[axis]
        half = 1 << (size.bit_length() - 1) if size % 2 else size // 2
        return replace(self, sizes=self.sizes | {axis: half})
