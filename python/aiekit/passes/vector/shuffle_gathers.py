"""Vector ops as gathers: which lane of which value each lane of a result holds."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from xdsl.dialects.builtin import AnyFloat, IntegerType, VectorType
from xdsl.ir import Operation, OpResult, SSAValue

from aiekit._native.shuffle import MAX_REGISTERS
from aiekit.errors import ShuffleError
from aiekit.hw.modes import REGISTER_BYTES
from aiekit.ir.declare.type_rules import element, shape
from aiekit.ir.dialects.mlir import ub, vector
from aiekit.shuffle.gathers import Gather
from aiekit.shuffle.lowering import AIEVEC_ELEMENTS

SHUFFLING_OPS = (vector.Shuffle, vector.Transpose, vector.Interleave, vector.Deinterleave)
FOLDED_LEVELS = 3

_Lane: TypeAlias = tuple[SSAValue, int] | None
"""A lane of a flattened vector, or a scalar with 0. None is poison."""


@dataclass(frozen=True)
class Request:
    """A gather, and the value behind each of its sources."""

    gather: Gather
    sources: list[SSAValue]


def is_plannable(op: Operation) -> bool:
    """Whether the op moves lanes of a width and a number that the planner takes.

    Only a transpose may have several axes: for the others LLVM moves whole rows, which the
    estimate does not know.
    """
    if not isinstance(op, SHUFFLING_OPS):
        return False
    for value in (*op.operands, *op.results):
        type = value.type
        if not isinstance(type, VectorType) or type.get_num_scalable_dims():
            return False
        if len(shape(type)) != 1 and not (shape(type) and isinstance(op, vector.Transpose)):
            return False
        bits = _element_bits(value)
        if bits not in (8, 16, 32, 64):
            return False
        if math.prod(shape(type)) * bits > MAX_REGISTERS * REGISTER_BYTES * 8:
            return False
    return True


def feeders(op: Operation) -> Iterator[vector.Shuffle]:
    """The shuffles that feed this op and no other, and so may be folded into it."""
    for value in dict.fromkeys(op.operands):
        maker = value.owner
        if (
            isinstance(maker, vector.Shuffle)
            and all(use.operation is op for use in value.uses)
            and is_plannable(maker)
        ):
            yield maker


def request_for(result: OpResult, folded_levels: int) -> Request | None:
    """The gather that makes a plannable op's result; None if its sources are over the limit."""
    splats = str(element(result.type)) in AIEVEC_ELEMENTS
    first_labels: dict[SSAValue, int] = {}
    target, labels = [], 0
    for lane in _lanes(result, folded_levels, splats):
        if lane is None:
            target.append(-1)
            continue
        value, index = lane
        if value not in first_labels:
            first_labels[value] = labels
            labels += math.prod(shape(value.type))
        target.append(first_labels[value] + index)
    sizes = [[math.prod(axes)] if (axes := shape(value.type)) else [] for value in first_labels]
    try:
        # Lanes move as bits, so any type of the width can be planned as the integer.
        gather = Gather(target, sizes, dtype=f"i{_element_bits(result)}")
    except ShuffleError:
        return None
    return Request(gather, list(first_labels))


def _element_bits(value: SSAValue) -> int | None:
    type = element(value.type)
    return type.bitwidth if isinstance(type, IntegerType | AnyFloat) else None


def _lanes(result: OpResult, folded_levels: int, splats: bool) -> list[_Lane]:
    op = result.op
    folded = list(feeders(op)) if folded_levels else []
    operands = {
        value: _lanes(value.owner.results[0], folded_levels - 1, splats)
        if isinstance(value.owner, Operation) and value.owner in folded
        else _own_lanes(value, splats)
        for value in dict.fromkeys(op.operands)
    }
    pool = [lane for value in op.operands for lane in operands[value]]
    return [None if pick < 0 else pool[pick] for pick in _mask(result, len(pool))]


def _own_lanes(value: SSAValue, splats: bool) -> list[_Lane]:
    count, maker = math.prod(shape(value.type)), value.owner
    if isinstance(maker, ub.Poison):
        return [None] * count
    if splats and isinstance(maker, vector.Broadcast) and maker.source.type == element(value.type):
        return [(maker.source, 0)] * count
    return [(value, index) for index in range(count)]


def _mask(result: OpResult, lanes: int) -> list[int]:
    """The op as a flat `vector.shuffle` of its operands' `lanes`."""
    op = result.op
    labels: NDArray[np.int_] = np.arange(lanes)
    if isinstance(op, vector.Shuffle):
        return list(op.mask)
    if isinstance(op, vector.Transpose):
        # Axes of one lane change no order, and there may be more of them than NumPy allows.
        sizes = shape(op.source.type)
        kept = [axis for axis, size in enumerate(sizes) if size > 1]
        order = [kept.index(axis) for axis in op.permutation if sizes[axis] > 1]
        labels = labels.reshape([sizes[axis] for axis in kept]).transpose(order)
    elif isinstance(op, vector.Interleave):
        labels = labels.reshape(2, -1).T
    else:
        labels = labels[result.index :: 2]
    mask: list[int] = labels.ravel().tolist()
    return mask
