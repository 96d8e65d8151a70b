"""Checking a module: first the structure of every op, then each op's own rules."""

from dataclasses import dataclass, field

from xdsl.ir import Block, Operation, OpResult, Region, SSAValue

from aiekit.ir.declare.op import Op
from aiekit.ir.declare.shape import Misfit
from aiekit.ir.declare.symbols import Symbols
from aiekit.ir.diagnostics import error_at
from aiekit.ir.verify.dominance import Dominance
from aiekit.ir.xdsl_internals import operands_of, successors_of


def verify(root: Op, symbols: Symbols | None = None) -> None:
    """Raise an `IRError` at the first op in `root` that is wrong. What is around it is trusted.

    Calls on siblings can share `symbols`, so that the tables around them are indexed once.
    """
    structure = _Structure(root)
    structure.op(root, None)
    symbols = symbols or Symbols()
    symbols.forget(op for op in structure.ops if op.symbol_table)
    for op in structure.ops:
        if op.symbol_table:
            symbols.table(op)
        op.check(symbols)


@dataclass
class _Frame:
    """A region that the walk is inside."""

    entry: Block
    block: Block
    isolator: Op | None
    is_graph: bool
    dominance: Dominance | None = None
    finished: set[int] = field(default_factory=set)


class _Structure:
    def __init__(self, root: Operation) -> None:
        self._root = root
        self.ops: list[Op] = []
        self._frames: dict[int, _Frame] = {}

    def op(self, op: Operation, isolator: Op | None) -> None:
        assert isinstance(op, Op)
        self.ops.append(op)
        if op.registered:
            self._declared(op)
        if op.is_terminator and op.next_op is not None:
            raise op.error("must be the last operation in the parent block")
        for block in successors_of(op):
            if op.next_op is not None:
                raise op.error("has successors, so it must be the last operation in its block")
            if block.prev_block is None:
                raise op.error("cannot branch to the entry block of a region")
        for index, value in enumerate(operands_of(op)):
            if not self._is_visible(value, op, isolator):
                raise error_at(op, f"operand #{index} does not dominate this use")
        for region in op.regions:
            self._region(op, region, op if op.isolated else isolator)

    def _declared(self, op: Op) -> None:
        try:
            op.shape.check(op)
        except Misfit as misfit:
            raise op.error(str(misfit)) from None
        if op.syntax:
            op.template().check(op)
        if op.parents and getattr(op.parent_op(), "name", None) not in op.parents:
            several = "to be one of " if len(op.parents) > 1 else ""
            raise op.error(f"expects parent op {several}'{', '.join(op.parents)}'")
        for slot in op.shape.regions:
            for region in slot.items(op) if slot.ends_with else ():
                if region.first_block is not region.last_block:
                    raise op.error(f"expects region '{slot.name}' to have 0 or 1 blocks")
                last = region.first_block and region.first_block.last_op
                if last and last.name != slot.ends_with:
                    raise op.error(
                        f"expects regions to end with '{slot.ends_with}', found '{last.name}'"
                    )

    def _region(self, owner: Op, region: Region, isolator: Op | None) -> None:
        if region.first_block is None:
            return
        single = region.first_block is region.last_block
        frame = _Frame(
            region.first_block, region.first_block, isolator, owner.graph_regions and single
        )
        self._frames[id(region)] = frame
        for block in region.blocks:
            frame.block = block
            for op in block.ops:
                self.op(op, isolator)
                frame.finished.add(id(op))
            last = block.last_op
            if owner.needs_terminator or not single:
                if not isinstance(last, Op):
                    raise error_at(owner, "empty block: expect at least a terminator")
                if last.registered and not last.is_terminator:
                    raise error_at(last, f"block with no terminator, has '{last.name}'")
        del self._frames[id(region)]

    def _is_visible(self, value: SSAValue, user: Op, isolator: Op | None) -> bool:
        definer = value.op if type(value) is OpResult else None
        block = definer.parent if definer else getattr(value, "block", None)
        if block is None:
            return False
        if (frame := self._frames.get(id(block.parent))) is None:
            around = block.parent
            return isolator is None and around is not None and around.is_ancestor(self._root)
        if frame.isolator is not isolator:
            assert isolator is not None
            error = user.error("using value defined outside the region")
            raise error.note(isolator, "required by region isolation constraints")
        if block is frame.block:
            return definer is None or frame.is_graph or id(definer) in frame.finished
        frame.dominance = frame.dominance or Dominance(frame.entry)
        return frame.dominance.dominates(block, frame.block)
