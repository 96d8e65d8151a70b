"""Turning the indices that `index_chains` finds into carried pointers.

Loops are changed in place, so they and their accesses keep all attributes and locations. Nothing
else is folded, moved or removed.
"""

from collections import ChainMap
from dataclasses import dataclass
from typing import TypeAlias

from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Operation, OpResult, SSAValue, Use
from xdsl.rewriter import Rewriter

from aiekit.ir.declare.op import Op
from aiekit.ir.dialects.mlir import arith, ptr, scf
from aiekit.ir.dialects.mlir.builtin import UnrealizedConversionCast
from aiekit.ir.rewiring import rewire
from aiekit.ir.session import Session
from aiekit.ir.values.attributes import INDEX
from aiekit.ir.xdsl_internals import retype
from aiekit.passes.base import Pass
from aiekit.passes.vector.index_chains import Walk, defined_in, find_walks

_Constants: TypeAlias = ChainMap[int, SSAValue]
"""The index constants that can be used at some point of the IR."""


@dataclass(frozen=True)
class VectorToPointerLoops(Pass):
    """Carry pointers instead of indices through loops of vector loads and stores."""

    def apply(self, root: Op, session: Session) -> None:
        _convert_inside(root, ChainMap())


def _convert_inside(parent: Operation, outer: _Constants) -> None:
    # Other ops' regions, such as a core's, may be outlined later and cannot lean on outer values.
    if not parent.name.startswith(("scf.", "affine.")):
        outer = ChainMap()
    for region in parent.regions:
        entry = outer.new_child()
        for block in region.blocks:
            constants = entry if block is region.first_block else entry.new_child()
            for op in list(block.ops):
                if isinstance(op, arith.Constant) and op.result.type == INDEX:
                    if (number := arith.constant_value(op.result)) is not None:
                        constants.setdefault(number, op.result)
                elif isinstance(op, scf.For) and (walks := find_walks(op)):
                    _Conversion(op, constants).run(walks)
                if op.regions:
                    _convert_inside(op, constants)


def _insert(op: Op, before: Operation) -> OpResult:
    """Add an op with one result, at the place and with the location of `before`."""
    assert before.parent is not None
    op.location = before.location
    before.parent.insert_op_before(op, before)
    return op.results[0]


class _Conversion:
    """Rewrites one loop. Whatever does not change inside it is computed once, before it."""

    def __init__(self, loop: scf.For, constants: _Constants) -> None:
        self._loop = loop
        self._constants = constants
        self._bases: dict[SSAValue, tuple[SSAValue, SSAValue]] = {}
        self._products: dict[tuple[SSAValue, int], SSAValue] = {}

    def run(self, walks: list[Walk]) -> None:
        loop = self._loop
        bounds, starts = list(loop.operands[:3]), list(loop.init_args)
        pointers: dict[SSAValue, SSAValue] = {}
        for walk in walks:
            position = walk.carried.index - 1
            memref, base = self._base(walk.memref)
            offset = self._scaled(starts[position], walk.element_bytes, loop)
            starts[position] = self._add(base, offset, loop)
            retype(walk.carried, ptr.GENERIC_POINTER)
            retype(loop.results[position], ptr.GENERIC_POINTER)
            pointers[walk.carried] = walk.carried
            for step in walk.steps:
                pointers[step.operation.results[0]] = self._step(step, walk, pointers)
            for access in walk.accesses:
                metadata = _insert(ptr.GetMetadata(memref=memref), access)
                pointer = pointers[access.indices[0]]
                view = ptr.FromPtr(pointer=pointer, metadata=metadata, memref=memref.type)
                access.operands = [*access.operands[:-2], _insert(view, access), self._constant(0)]
        loop.operands = bounds + starts
        replaced = [step.operation for walk in walks for step in walk.steps]
        for op in replaced:
            op.operands = ()
        rewire((use, pointers[op.results[0]]) for op in replaced for use in op.results[0].uses)
        for op in replaced:
            Rewriter.erase_op(op)

    def _base(self, memref: SSAValue) -> tuple[SSAValue, SSAValue]:
        """The memref in the generic memory space, as `ptr.to_ptr` needs it, and its address."""
        if memref not in self._bases:
            generic, type = memref, memref.type
            assert isinstance(type, MemRefType)
            if type.memory_space != ptr.GENERIC_SPACE:
                type = MemRefType(type.element_type, type.shape, type.layout, ptr.GENERIC_SPACE)
                cast = UnrealizedConversionCast(inputs=[memref], outputs=[type])
                generic = _insert(cast, self._loop)
            address = ptr.ToPtr(memref=generic, pointer=ptr.GENERIC_POINTER)
            self._bases[memref] = generic, _insert(address, self._loop)
        return self._bases[memref]

    def _step(self, step: Use, walk: Walk, pointers: dict[SSAValue, SSAValue]) -> SSAValue:
        op = step.operation
        size = -walk.element_bytes if isinstance(op, arith.SubI) else walk.element_bytes
        offset = self._scaled(op.operands[1 - step.index], size, op)
        pointer = self._add(pointers[op.operands[step.index]], offset, op)
        pointer.op.attributes = op.attributes
        return pointer

    def _add(self, base: SSAValue, offset_bytes: SSAValue, before: Operation) -> OpResult:
        return _insert(ptr.PtrAdd(base=base, offset=offset_bytes, result=base.type), before)

    def _scaled(self, value: SSAValue, factor: int, user: Operation) -> SSAValue:
        if factor == 1:
            return value
        if (number := arith.constant_value(value)) is not None:
            # An index wraps, in the product as it did in the address.
            return self._constant((number * factor + (1 << 63)) % (1 << 64) - (1 << 63))
        inside = defined_in(self._loop, value)
        if inside or (value, factor) not in self._products:
            product = arith.MulI(lhs=value, rhs=self._constant(factor), result=INDEX)
            self._products[value, factor] = _insert(product, user if inside else self._loop)
        return self._products[value, factor]

    def _constant(self, number: int) -> SSAValue:
        if number not in self._constants:
            self._constants[number] = _insert(arith.Constant.of(number, INDEX), self._loop)
        return self._constants[number]
