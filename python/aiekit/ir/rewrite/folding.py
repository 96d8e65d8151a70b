"""Simplifying the body of an op: constants, arithmetic, known branches and loops, dead ops."""

from xdsl.dialects.builtin import IndexType, IntegerAttr, IntegerType
from xdsl.ir import Attribute, Block, SSAValue

from aiekit.ir.declare.op import Op
from aiekit.ir.dialects.mlir import scf
from aiekit.ir.dialects.mlir.arith import Constant
from aiekit.ir.editing import erase, insert_at_start, insert_before, remove
from aiekit.ir.nesting import children
from aiekit.ir.rewiring import rewire
from aiekit.ir.rewrite.cloning import Cloner, placed_like
from aiekit.ir.rewrite.evaluation import BRANCHES, LOOPS, Evaluation, Rehearsal, UndecidedError

MOST_OPS = 500_000
"""What unrolling may go through in one body, and what inlining may add to a module."""


class Constants:
    """One integer constant for each value and type, at the head of a block."""

    def __init__(self, block: Block) -> None:
        self._block = block
        self._last: Op | None = None
        self._values: dict[tuple[int, Attribute], SSAValue] = {}

    def get(self, number: int, type: Attribute, origin: Op) -> SSAValue:
        found = self._values.get((number, type))
        if found is None:
            assert isinstance(type, IntegerType | IndexType)
            found = self._add(number, placed_like(origin, Constant.of(number, type)))
        return found

    def adopt(self, constant: Constant) -> None:
        """Move a constant here, or replace it by its equal."""
        if not isinstance(value := constant.value, IntegerAttr):
            return
        found = self._values.get((value.value.data, value.type))
        if found is None:
            remove(constant)
            self._add(value.value.data, constant)
        elif found is not constant.result:
            replace_uses(constant.result, found)
            erase(constant)

    def _add(self, number: int, constant: Constant) -> SSAValue:
        if self._last is None:
            insert_at_start(self._block, constant)
        else:
            self._block.insert_op_after(constant, self._last)
        self._last = constant
        result = self._values[number, constant.result.type] = constant.result
        return result


def replace_uses(old: SSAValue, new: SSAValue) -> None:
    rewire([(use, new) for use in old.uses])


def fold(owner: Op, *, branches: bool = False, loops: bool = False) -> None:
    """Compute what can be, and gather the constants at the head.

    With `branches`, one whose way is known is replaced by that way. With `loops`, one whose trips
    are known is unrolled, together with the branches inside it.
    """
    entry = owner.regions[0].first_block
    if entry is not None:
        _Folder(owner, entry, BRANCHES * branches + LOOPS * loops).inside(owner)


def simplify(owner: Op, *, branches: bool = False, loops: bool = False) -> None:
    """`fold`, and erase what then has no effect and no use."""
    fold(owner, branches=branches, loops=loops)
    erase_dead(owner)


def erase_dead(owner: Op) -> None:
    for op in reversed(children(owner, Op)):
        if op.regions:
            erase_dead(op)
        if _is_idle(op) and all(result.first_use is None for result in op.results):
            erase(op)


def _is_idle(op: Op) -> bool:
    if isinstance(op, (scf.For, *BRANCHES)):
        return all(inner.is_terminator or _is_idle(inner) for inner in children(op, Op))
    return op.pure and not op.is_terminator


class _Folder(Evaluation):
    def __init__(self, owner: Op, entry: Block, expanded: tuple[type[Op], ...]) -> None:
        super().__init__()
        self.owner = owner
        self.expanded = expanded
        self.constants = Constants(entry)
        self.cloner = Cloner(self.values, self._value)
        self.unrolled = 0

    def inside(self, owner: Op) -> None:
        for op in children(owner, Op):
            self.visit(op)

    def visit(self, op: Op) -> None:
        if isinstance(op, Constant):
            self.constants.adopt(op)
        elif self.computes(op) or (isinstance(op, self.expanded) and self._expand(op)):
            for result in op.results:
                replace_uses(result, self._value(result))
            erase(op)
        elif op.regions and not op.isolated:
            self.inside(op)

    def _value(self, value: SSAValue) -> SSAValue:
        found = self.values.get(value, value)
        return (
            self.constants.get(found, value.type, self.owner) if isinstance(found, int) else found
        )

    def _expand(self, op: Op) -> bool:
        """Put what `op` runs ahead of it, if that is known."""
        if isinstance(op, BRANCHES):
            blocks = self.blocks(op)
            for block in blocks or ():
                self._take(block, op)
            return blocks is not None
        rehearsal = Rehearsal(MOST_OPS)
        rehearsal.count = self.unrolled
        try:
            if not rehearsal.follows(op):
                return False
        except UndecidedError:
            return False
        self.unrolled = rehearsal.count
        self._unroll(op, op)
        return True

    def _take(self, block: Block, anchor: Op) -> None:
        """Move the ops of a branch's chosen way, which runs once."""
        for op in list(block.ops)[:-1]:
            remove(op)
            insert_before(anchor, op)
            assert isinstance(op, Op)
            self.visit(op)

    def _unroll(self, op: Op, anchor: Op) -> None:
        blocks = self.blocks(op)
        if blocks is None:
            copy = self.cloner.op(op)
            insert_before(anchor, copy)
            if copy.regions:
                self.inside(copy)
            return
        for block in blocks:
            for inner in block.ops:
                assert isinstance(inner, Op)
                if not inner.is_terminator and not self.computes(inner):
                    self._unroll(inner, anchor)
