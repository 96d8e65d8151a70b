"""Finding the indices that an `scf.for` carries through a buffer, and that can be pointers.

A carried index's chain is itself and all that the body derives from it by adding or subtracting.
A chain can be a pointer if it only addresses one buffer, and is yielded in its own position.
"""

from dataclasses import dataclass, field

from xdsl.dialects.builtin import AffineMapAttr, AnyFloat, IntegerType, MemRefType
from xdsl.ir import Attribute, BlockArgument, Operation, SSAValue, Use
from xdsl.ir.affine import (
    AffineBinaryOpExpr,
    AffineBinaryOpKind,
    AffineConstantExpr,
    AffineDimExpr,
    AffineExpr,
)

from aiekit.ir.dialects.mlir import arith, scf
from aiekit.ir.dialects.mlir.vector_memory import Load, Store
from aiekit.ir.values.attributes import INDEX
from aiekit.ir.xdsl_internals import operand_use


@dataclass(frozen=True)
class Walk:
    """A chain that can be a pointer into `memref`."""

    carried: BlockArgument
    memref: SSAValue
    element_bytes: int
    steps: list[Use]
    """The chain's side of each addition and subtraction, in the order of the body."""
    accesses: list[Load | Store]


@dataclass(eq=False)
class _Chain:
    values: list[SSAValue]
    steps: list[Use] = field(default_factory=list)
    tangled: bool = False
    """Whether it is added to a chain, or is the offset of another."""


def find_walks(loop: scf.For) -> list[Walk]:
    """The loop's convertible indices, in the order of `iter_args`."""
    walks = (_as_walk(loop, carried, chain) for carried, chain in _chains(loop).items())
    return [walk for walk in walks if walk]


def defined_in(loop: scf.For, value: SSAValue) -> bool:
    """Whether a value that the loop's body can see is one of the body's own."""
    owner = value.owner
    return (owner.parent if isinstance(owner, Operation) else owner) is loop.body.block


def _access(use: Use) -> Load | Store | None:
    """The user, if it is a vector load or store with this as its only index."""
    op = use.operation
    return op if isinstance(op, Load | Store) and len(op.indices) == 1 else None


def _chains(loop: scf.For) -> dict[BlockArgument, _Chain]:
    """Assign each derived index to one chain, in one sweep of the body.

    Where two chains meet, a value that is plainly an address keeps the sum, and the other is its
    offset. It is plainly an address if additions alone derive it from a carried index that is
    itself accessed. Between equals there is no telling, and both stay indices.
    """
    body = loop.body.block
    chains = {value: _Chain([value]) for value in body.args[1:] if value.type == INDEX}
    chain_of: dict[SSAValue, _Chain] = dict(chains.items())
    addresses: set[SSAValue] = {value for value in chains if any(map(_access, value.uses))}
    for op in body.ops if chains else ():
        if not isinstance(op, arith.AddI | arith.SubI):
            continue
        adds = isinstance(op, arith.AddI)
        lhs, rhs = op.operands
        side = int(adds and (lhs not in chain_of or (rhs in addresses and lhs not in addresses)))
        base, offset = (rhs, lhs) if side else (lhs, rhs)
        if base not in chain_of:
            continue
        chain = chain_of[op.result] = chain_of[base]
        chain.values.append(op.result)
        chain.steps.append(operand_use(op, side))
        if adds and base in addresses:
            addresses.add(op.result)
        if offset in chain_of:
            chain_of[offset].tangled = True
            chain.tangled |= base not in addresses or offset in addresses
    return chains


def _as_walk(loop: scf.For, carried: BlockArgument, chain: _Chain) -> Walk | None:
    body, position = loop.body.block, carried.index - 1
    terminator = body.last_op
    assert terminator is not None
    if chain.tangled or loop.results[position].first_use is not None:
        return None
    if terminator.operands[position] not in chain.values:
        return None
    steps, accesses = {step.operation for step in chain.steps}, []
    for use in (use for value in chain.values for use in value.uses):
        if use.operation.parent is not body:
            return None
        if access := _access(use):
            accesses.append(access)
        elif not (use.operation in steps or (use.operation, use.index) == (terminator, position)):
            return None
    if len({access.base for access in accesses}) != 1:
        return None
    memref = accesses[0].base
    size = _step_bytes(memref.type)
    if size is None or defined_in(loop, memref):
        return None
    return Walk(carried, memref, size, chain.steps, accesses)


def _step_bytes(memref: Attribute) -> int | None:
    """How far one index moves through a one-dimensional memref, if every target agrees.

    Targets pad or pack other widths as they like, and a one-lane access may have any stride.
    """
    assert isinstance(memref, MemRefType)
    element = memref.element_type
    if not isinstance(element, IntegerType | AnyFloat) or element.bitwidth not in (8, 16, 32, 64):
        return None
    if isinstance(memref.layout, AffineMapAttr):
        strides = [_slope(result) for result in memref.layout.data.results]
    else:
        strides = list(memref.get_strides() or ())
    return element.bitwidth // 8 if strides == [1] else None


def _slope(expression: AffineExpr) -> int | None:
    """What one step of the dimension adds to a layout, if that is a constant."""
    if not isinstance(expression, AffineBinaryOpExpr):
        return int(isinstance(expression, AffineDimExpr))
    lhs, rhs = _slope(expression.lhs), _slope(expression.rhs)
    if lhs is None or rhs is None:
        return None
    if expression.kind is AffineBinaryOpKind.Add:
        return lhs + rhs
    if expression.kind is AffineBinaryOpKind.Mul and isinstance(expression.rhs, AffineConstantExpr):
        return lhs * expression.rhs.value
    return None
