"""Running a kernel's DMA and instructions on NumPy arrays."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from aiekit.errors import KernelError
from aiekit.kernel.layouts import Window, as_kernel_errors
from aiekit.kernel.values import KernelValue
from aiekit.shuffle.arrays import as_lanes, is_masked, mask_lanes


def apply_kernel(kernel: KernelValue, given: ArrayLike) -> NDArray[Any]:
    source, result = kernel._layout.source, kernel._layout.result
    with as_kernel_errors():
        (array,) = as_lanes([given], kernel._layout.kind)
    batch = _batch_shape(array.shape, source.shape)
    memory = np.zeros((math.prod(batch), source.span), array.dtype)
    memory[:, places(source)] = array.reshape(len(memory), math.prod(source.shape))
    written = np.frombuffer(kernel._native.apply(memory.tobytes()), array.dtype)
    output = written.reshape(-1, result.span)[:, places(result)].reshape(batch + result.shape)
    if is_masked(given):
        return np.ma.MaskedArray(output, apply_kernel(kernel, mask_lanes(given, array.itemsize)))
    return output


def places(window: Window) -> NDArray[np.int64]:
    """The index in memory of each element, in order."""
    starts = np.arange(window.rows, dtype=np.int64) * window.pitch
    return np.add.outer(starts, np.arange(window.shape[-1])).ravel()


def _batch_shape(given: tuple[int, ...], tile: tuple[int, ...]) -> tuple[int, ...]:
    """The last axes are a tile: in its own shape, or else in another of that size."""
    if given[-len(tile) :] == tile:
        return given[: -len(tile)]
    for split in reversed(range(len(given))):
        if math.prod(given[split:]) == math.prod(tile):
            return given[:split]
    raise KernelError(
        f"the kernel takes tiles of shape {tile}, which the last axes of {given} do not hold"
    )
