"""The public `Kernel`, which ties a kernel's value to the modules that format it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

from aiekit._native import kernel as native
from aiekit.errors import KernelError
from aiekit.hw.modes import Target
from aiekit.kernel.layouts import Layout, as_kernel_errors
from aiekit.kernel.stored import format_kernel, parse_kernel
from aiekit.kernel.values import KernelValue
from aiekit.shuffle.documents import Document
from aiekit.shuffle.options import Effort, check_flag, make_options

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, DTypeLike, NDArray

DEFAULT_NAME = "planned_kernel"


@dataclass(frozen=True, repr=False)
class Kernel(KernelValue):
    """Loops that change a tile's layout. They come, checked, from `plan_kernel` or `from_json`."""

    # Each output format is imported on first use, so that a command loads only the one it needs.

    def apply(self, tiles: "ArrayLike") -> "NDArray[Any]":
        """Run the DMA and the loops on an array of `in_shape`. Axes before those are a batch."""
        from aiekit.kernel.arrays import apply_kernel

        return apply_kernel(self, tiles)

    def to_text(self) -> str:
        """The figures, and a line for each loop nest."""
        from aiekit.kernel.text import format_text

        return format_text(self)

    def to_cpp(self, name: str = DEFAULT_NAME) -> str:
        """A source file for Peano with `extern "C" void name(in, out)`, and `scratch` if needed."""
        from aiekit.kernel.cpp import format_cpp

        with as_kernel_errors():
            return format_cpp(self, name)

    def to_iron(self, name: str = DEFAULT_NAME) -> str:
        """Lines for an IRON program: the function, the FIFOs with their dimensions, the worker."""
        from aiekit.kernel.iron import format_iron

        with as_kernel_errors():
            return format_iron(self, name)

    def to_svg(self, name: str | None = None) -> str:
        """A picture of where the elements go, and of the slots that an iteration fills."""
        from aiekit.kernel.svg import format_svg

        with as_kernel_errors():
            return format_svg(self, name)

    def _repr_svg_(self) -> str:
        return self.to_svg()

    def to_json(self) -> str:
        """An answer as `aiekit kernel --batch` writes it."""
        return format_kernel(self)

    @classmethod
    def from_json(cls, text: Document) -> Self:
        """Read a stored kernel, and run the checker on it."""
        return parse_kernel(cls, text)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).from_json, (self.to_json(),)

    def __str__(self) -> str:
        return self.to_text().rstrip()


def plan_kernel(
    pattern: str,
    sizes: Mapping[str, int] | None = None,
    /,
    *,
    dtype: "DTypeLike | None" = None,
    target: Target = "aie2p",
    dma: bool = False,
    effort: Effort = "default",
    in_stride: int | None = None,
    out_stride: int | None = None,
    **axes: int,
) -> Kernel:
    """The fastest kernel found for an einops `rearrange` or `repeat` pattern.

    The sizes of its axes are keywords, or a mapping. With `dma`, a memory tile does what it can.
    A stride counts elements from one row to the next, for a window of a larger buffer.
    """
    if dtype is None:
        raise KernelError('give the type of the data, such as dtype="u8"')
    options = kernel_options(target, dma, effort)
    if sizes is not None and axes:
        raise KernelError("give the sizes as keywords or as a mapping, not both")
    layout = Layout.parse(pattern, axes if sizes is None else sizes, dtype, in_stride, out_stride)
    return Kernel(layout, native.plan(layout.job, options))


def kernel_options(target: object, dma: object, effort: object) -> native.Options:
    with as_kernel_errors():
        checked = make_options(target, None, effort)
        return native.Options(checked.target, check_flag("dma", dma), checked.effort)
