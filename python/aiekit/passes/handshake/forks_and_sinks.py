"""Giving each value of a handshake function exactly one consumer, and undoing that.

A new op goes directly after the definition of its value, so later ones land above earlier ones.
Values that are defined inside an op's region are left alone.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from xdsl.ir import Block, BlockArgument, Operation, OpResult, Region, SSAValue, Use
from xdsl.rewriter import Rewriter

from aiekit.ir.declare.op import Op
from aiekit.ir.dialects.circt.handshake import Fork, Func, LazyFork, Sink
from aiekit.ir.rewiring import rewire
from aiekit.ir.session import Session
from aiekit.passes.base import Pass


@dataclass(frozen=True)
class MaterializeForksSinks(Pass):
    """Give each value in a handshake.func one use, by adding forks and sinks."""

    def apply(self, root: Op, session: Session) -> None:
        for function in _functions(root):
            for op in function.body.block.ops:
                if any(region.first_block for region in op.regions):
                    session.warn(op, f"values defined inside '{op.name}' get no forks or sinks")
            add_forks(function.body)
            add_sinks(function.body)
            verify_one_use(function)


@dataclass(frozen=True)
class DematerializeForksSinks(Pass):
    """Remove the forks and sinks from each handshake.func."""

    def apply(self, root: Op, session: Session) -> None:
        ops = [op for function in _functions(root) for op in function.body.block.ops]
        # This may fail, so it comes before any change.
        origins = _origins([op for op in ops if isinstance(op, Fork)])
        removed = [op for op in ops if isinstance(op, Fork | Sink)]
        for op in removed:
            op.operands = ()
        rewire(
            (use, origin)
            for fork, origin in origins.items()
            for output in fork.results
            for use in output.uses
        )
        for op in removed:
            Rewriter.erase_op(op)


def insert_fork(value: SSAValue, lazy: bool = False) -> Fork | LazyFork:
    """Give each use of `value`, which must have one, its own result of a new fork."""
    if value.first_use is None:
        raise ValueError("a value without uses needs a sink, not a fork")
    fork, changes = _fork(value, lazy, _positions(_block_of(value)))
    rewire(changes)
    return fork


def add_forks(region: Region) -> None:
    """`insert_fork` for each value with several uses, in one walk of the region."""
    block = region.block
    positions = _positions(block)
    shared = [value for value in (*_results(block), *block.args) if value.has_more_than_one_use()]
    rewire([change for value in shared for change in _fork(value, False, positions)[1]])


def add_sinks(region: Region) -> None:
    """Give a sink to each value without uses."""
    block = region.block
    for value in (*block.args, *_results(block)):
        if value.first_use is None:
            _insert_after(value, Sink(input=value))


def verify_one_use(function: Func) -> None:
    """Raise an `IRError` at the first result or argument that has no use, or several."""
    block = function.body.first_block
    for value in (*_results(block), *block.args) if block else ():
        if not value.has_one_use():
            fault = "no uses" if value.first_use is None else "multiple uses"
            if isinstance(value, BlockArgument):
                raise function.error(f"argument {value.index} has {fault}.")
            assert isinstance(value, OpResult) and isinstance(value.op, Op)
            raise value.op.error(f"result {value.index} has {fault}.")


def _functions(root: Op) -> list[Func]:
    return [op for op in root.walk() if isinstance(op, Func) and op.body.first_block]


def _results(block: Block) -> Iterator[OpResult]:
    return (value for op in block.ops for value in op.results)


def _block_of(value: SSAValue) -> Block:
    block = value.owner if isinstance(value.owner, Block) else value.owner.parent
    assert block is not None
    return block


def _positions(block: Block) -> dict[Operation, int]:
    """The order in which a parser finishes the ops: one with regions after those inside it."""
    return {op: position for position, op in enumerate(block.walk(region_first=True))}


def _fork(
    value: SSAValue, lazy: bool, positions: Mapping[Operation, int]
) -> tuple[Fork | LazyFork, list[tuple[Use, SSAValue]]]:
    """A new fork of `value`, and the result that each use is to take.

    CIRCT numbers the uses by MLIR's use list. This is that list's order after parsing, which
    depends on the text alone: the users below the definition from the bottom up, then the others
    from the top down, and within one user from left to right.
    """
    defined = positions[value.op] if isinstance(value, OpResult) else -1

    def rank(use: Use) -> tuple[int, int]:
        position = positions[use.operation]
        return (-1 - position if position > defined else position), use.index

    uses = sorted(value.uses, key=rank)
    fork = (LazyFork if lazy else Fork)(input=value, outputs=[value.type] * len(uses))
    _insert_after(value, fork)
    return fork, list(zip(uses, fork.results, strict=True))


def _insert_after(value: SSAValue, op: Op) -> None:
    block = _block_of(value)
    if isinstance(value, OpResult):
        op.location = value.op.location
        block.insert_op_after(op, value.op)
    else:
        assert isinstance(value, BlockArgument) and block.first_op is not None
        op.location = value.location
        block.insert_op_before(op, block.first_op)


def _origins(forks: list[Fork]) -> dict[Fork, SSAValue]:
    """The value that each fork copies, through any chain of forks."""
    origins: dict[Fork, SSAValue] = {}
    for fork in forks:
        chain, value = {fork: None}, fork.input
        while isinstance(feeder := value.owner, Fork):
            if feeder in chain:
                raise feeder.error("is fed by its own result, so no value can take its place")
            chain[feeder] = None
            value = origins.get(feeder, feeder.input)
        origins.update(dict.fromkeys(chain, value))
    return origins
