"""The phrases that the text, the code and the picture of a kernel share."""

from aiekit._native import kernel as native
from aiekit.kernel.layouts import Window
from aiekit.kernel.values import Dims, KernelValue
from aiekit.shuffle.shapes import format_shape

RESOURCES = {
    "move": "the move slot",
    "store": "the store slot",
    "load": "the load slots",
    "in": "the input's bank",
    "out": "the output's bank",
    "scratch": "the scratch bank",
}


def title(kernel: KernelValue) -> str:
    sizes = "".join(f" {name}={size}" for name, size in kernel.sizes.items())
    return f'"{kernel.pattern}"{sizes} in {kernel.dtype}, on {kernel.target}'


def verdict(kernel: KernelValue) -> str:
    if not kernel.needs_core:
        return "DMA alone, no core is needed"
    bound = "optimal" if kernel.optimal else f"lower bound {kernel.lower_bound}"
    return f"{kernel.cycles} modelled cycles, {bound}"


def count(number: int, noun: str) -> str:
    plural = noun.removesuffix("y") + "ies" if noun.endswith("y") else noun + "s"
    return f"{number} {noun if number == 1 else plural}"


def describe_window(window: Window) -> str:
    gaps = f", rows {window.row_stride} elements apart" if window.row_stride else ""
    return format_shape(window.shape) + gaps


def describe_loop(nest: native.Nest) -> str:
    trips = " x ".join(map(str, nest.trips)) + " iterations" if nest.trips else "1 pass"
    return f"{trips} of {count(nest.interval, 'cycle')}, limited by {RESOURCES[nest.limit]}"


def format_dims(dims: Dims) -> str:
    return str(list(dims))
