"""NumPy arrays as the rows of bytes that the native simulator runs plans on."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from aiekit.errors import ShuffleError
from aiekit.hw.dtypes import ElementType
from aiekit.shuffle.gathers import Gather
from aiekit.shuffle.plan_values import PlanValue
from aiekit.shuffle.shapes import Shape, count_registers, format_shape, output_starts


def apply_plan(plan: PlanValue, inputs: Sequence[ArrayLike]) -> list[NDArray[Any]]:
    """The plan's outputs. The masks of masked arrays move with their lanes."""
    gather = plan.gather
    match inputs:
        case [list(parts) | tuple(parts)] if len(parts) == len(gather.source_shapes) > 1:
            # As one array, these could be mistaken for a batch.
            inputs = parts if any(isinstance(part, np.ndarray) for part in parts) else inputs
    rows = _join_sources(gather, inputs)
    lanes = plan._native.apply(gather._native, plan._options, rows.tobytes())
    outputs = _split_outputs(gather, lanes, like=rows)
    if not any(map(is_masked, inputs)):
        return outputs
    masks = [mask_lanes(given, rows.itemsize) for given in inputs]
    return list(map(np.ma.MaskedArray, outputs, apply_plan(plan, masks)))


def is_masked(given: object) -> bool:
    """NumPy imports its masked arrays on first use, which takes a while."""
    return hasattr(given, "mask") and isinstance(given, np.ma.MaskedArray)


def mask_lanes(given: ArrayLike, width: int) -> NDArray[Any]:
    """A mask as lanes of `width` bytes, so that it can take the same way as its data."""
    return np.ma.getmaskarray(np.ma.asarray(given)).astype(f"u{width}")


def as_lanes(inputs: Sequence[ArrayLike], kind: ElementType) -> list[NDArray[Any]]:
    """Arrays of one dtype, as wide as a lane."""
    try:
        arrays = [np.asarray(given) for given in inputs]
    except (TypeError, ValueError) as error:
        raise ShuffleError(f"a source is not an array: {error}") from None
    dtype = _lane_dtype(kind, inputs)
    return [_convert(array, dtype, index) for index, array in enumerate(arrays)]


def _join_sources(gather: Gather, inputs: Sequence[ArrayLike]) -> NDArray[Any]:
    """One array whose last axis holds the lanes of all sources, in order of label."""
    shapes = gather.source_shapes
    if len(inputs) == 1 < len(shapes):
        shapes = ((sum(map(math.prod, shapes)),),)
    if len(inputs) != len(shapes) or not shapes:
        raise ShuffleError(f"the plan takes {len(shapes)} sources, not {len(inputs)}")
    arrays = as_lanes(inputs, gather._type)
    rows = [
        _rows(array, shape, gather, index)
        for index, (array, shape) in enumerate(zip(arrays, shapes, strict=True))
    ]
    try:
        batch = np.broadcast_shapes(*(part.shape[:-1] for part in rows))
    except ValueError:
        found = ", ".join(str(part.shape[:-1]) for part in rows)
        raise ShuffleError(f"the leading axes of the sources do not match: {found}") from None
    spread = [np.broadcast_to(part, (*batch, part.shape[-1])) for part in rows]
    return np.concatenate(spread, axis=-1, dtype=arrays[0].dtype)


def _split_outputs(gather: Gather, lanes: bytearray, like: NDArray[Any]) -> list[NDArray[Any]]:
    """The outputs in the target's bytes, with the leading axes and dtype of the joined sources."""
    batch, shapes = like.shape[:-1], gather.output_shapes
    rows = np.frombuffer(lanes, like.dtype).reshape(*batch, math.prod(gather.shape))
    return [
        rows[..., start : start + math.prod(shape)].reshape(batch + shape)
        for start, shape in zip(output_starts(shapes, gather._type), shapes, strict=True)
    ]


def _lane_dtype(kind: ElementType, inputs: Sequence[ArrayLike]) -> np.dtype[Any]:
    """That of the first array as wide as a lane, since lanes move as bits; else their own."""
    dtypes: list[np.dtype[Any]] = [x.dtype for x in inputs if isinstance(x, np.ndarray)]
    for dtype in dtypes:
        if dtype.itemsize * 8 == kind.bits and not dtype.hasobject:
            return dtype
    try:
        return np.dtype(kind.long_name)
    except TypeError:
        raise ShuffleError(
            f"NumPy has no {kind.name}: pass an array of ml_dtypes.bfloat16, or of uint16 bits"
        ) from None


def _convert(array: NDArray[Any], dtype: np.dtype[Any], index: int) -> NDArray[Any]:
    if array.dtype == dtype:
        return array
    # A float would turn into other bits in integers that stand for bf16.
    if array.dtype.kind in ("iub" if dtype.kind in "iu" else "iubf") and dtype.kind in "iufV":
        with np.errstate(all="ignore"):
            converted = array.astype(dtype)
            if np.all((converted == array) | (array != array)):
                return converted
    raise ShuffleError(f"source {index} has {array.dtype} values that {dtype} lanes cannot hold")


def _rows(array: NDArray[Any], shape: Shape, gather: Gather, index: int) -> NDArray[Any]:
    """The trailing axes are the source: in its own shape, another, or as whole registers."""
    lanes = math.prod(shape)
    padded = count_registers(shape, gather._type) * gather._type.lanes_per_register
    split = array.ndim - len(shape)
    if split >= 0 and array.shape[split:] == shape:
        return array.reshape(*array.shape[:split], lanes)
    for size in (lanes, padded):
        for split in reversed(range(array.ndim)):
            if math.prod(array.shape[split:]) == size:
                return array.reshape(*array.shape[:split], size)[..., :lanes]
    raise ShuffleError(
        f"source {index} has {format_shape(shape)} lanes, but the last axes of an array of shape "
        f"{array.shape} do not hold that many; `sources` says how large a gather's inputs are"
    )
