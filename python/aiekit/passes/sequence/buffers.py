"""The buffer of a transfer: the size of its elements, and its place in an argument."""

from math import prod
from typing import NamedTuple

from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    IntegerType,
    MemRefType,
    StridedLayoutAttr,
)
from xdsl.ir import Attribute, BlockArgument, SSAValue

from aiekit.config.device import storage
from aiekit.config.device.writes import WORD_BYTES
from aiekit.ir.declare.op import Op
from aiekit.ir.declare.type_rules import element
from aiekit.ir.dialects.aie import aie, aiex
from aiekit.ir.dialects.aie.aie_dma import AnyDmaBd
from aiekit.ir.dialects.aie.aiex_dma import Memcpy
from aiekit.ir.dialects.mlir import memref
from aiekit.ir.dialects.mlir.arith import constant_value, filled
from aiekit.passes.sequence.emitter import Emitter
from aiekit.passes.sequence.host import Host
from aiekit.txn.build.decomposition import is_contiguous

_SAME_START = ("memref.cast", "memref.collapse_shape", "memref.expand_shape")


class HostBuffer(NamedTuple):
    argument: int
    offset_bytes: int


def elem_bytes_of(user: Op, buffer: SSAValue) -> int:
    type = element(buffer.type)
    if isinstance(type, IntegerType) and type.bitwidth % 8:
        raise user.error(f"moves elements of type {type}, which are not whole bytes")
    return storage.size_of_element(user, type)


def host_buffer(user: Op, value: SSAValue, host: Host) -> HostBuffer | None:
    """The argument that `value` is a view of; None if it is a view of something else."""
    views = []
    while isinstance(view := value.owner, Op) and (
        isinstance(view, memref.Strided | memref.View) or view.name in _SAME_START
    ):
        views.append(view)
        value = view.operands[0]
    sequence = value.owner.parent_op()
    if not isinstance(value, BlockArgument) or not isinstance(sequence, aie.RuntimeSequence):
        return None
    start = 0
    for view in reversed(views):
        if isinstance(view, memref.View):
            shift, *_ = (_known(user, view, constant_value(each)) for each in view.operands[1:])
            start += shift
        elif isinstance(view, memref.Subview):
            start += _subview_start(user, view) * elem_bytes_of(user, view.base)
        elif isinstance(view, memref.ReinterpretCast):
            offsets = filled(view.static_offsets, view.offsets)
            if not offsets or offsets[0] * elem_bytes_of(user, view.base) not in (0, start):
                host.warn(view, "has its offset ignored, as upstream does; use a memref.subview")
    return HostBuffer(value.index, start)


def _known(user: Op, view: Op, number: int | None) -> int:
    if number is None:
        error = user.error("needs to know where its buffer starts")
        raise error.note(view, "this view's place is known only at run time")
    return number


def _strides_of(type: Attribute) -> list[int | None]:
    assert isinstance(type, MemRefType)
    if isinstance(type.layout, StridedLayoutAttr):
        return list(type.layout.get_strides())
    inner = [type.get_shape()[axis + 1 :] for axis in range(type.get_num_dims())]
    return [None if DYNAMIC_INDEX in sizes else prod(sizes) for sizes in inner]


def _subview_start(user: Op, view: memref.Subview) -> int:
    """In elements. A BD's own pattern counts from there, so the view has to be contiguous."""
    parts = [
        filled(view.static_offsets, view.offsets),
        filled(view.static_sizes, view.sizes),
        filled(view.static_strides, view.strides),
    ]
    strides = _strides_of(view.base.type) if isinstance(view.base.type, MemRefType) else []
    if any(len(part) != len(strides) for part in parts if part):
        raise view.error(f"needs an offset, a size and a stride for each of {len(strides)} axes")
    start, dims = 0, []
    for axis, stride in enumerate(strides):
        offset, size, step = (_known(user, view, part[axis] if part else None) for part in parts)
        if offset or size != 1:
            start += offset * _known(user, view, stride)
            dims.append((size, step * _known(user, view, stride)))
    if not is_contiguous([*dims, (1, 1)]):
        raise user.error("needs a contiguous buffer").note(view, "this view leaves gaps")
    return start


def patch_address(emit: Emitter, register: int, buffer: HostBuffer, offset_bytes: int) -> None:
    offset_bytes += buffer.offset_bytes
    if not 0 <= offset_bytes < 1 << 32 or offset_bytes % WORD_BYTES:
        raise emit.origin.error(
            f"starts at byte {offset_bytes} of argument {buffer.argument}, but an address patch "
            "takes a multiple of 4 from 0 to under 4 GiB"
        )
    plus = emit.word(offset_bytes)
    emit.add(aiex.AddressPatch(addr=register, arg_idx=buffer.argument, arg_plus=plus))


def add_parameter(emit: Emitter, op: AnyDmaBd | Memcpy, register: int, elem_bytes: int) -> None:
    """Have the firmware add a scratchpad parameter, which counts elements, to a BD's address."""
    if op.offset_state_table_idx is not None:
        emit.add(
            aiex.UpdateFromScratchpad(
                state_table_idx=op.offset_state_table_idx,
                func="mul",
                func_arg=elem_bytes,
                address=register,
            )
        )
    elif op.offset_parameter is not None:
        raise op.error(
            "has an offset_parameter with no index; "
            "run upstream's --aie-lower-scratchpad-parameters first"
        )
