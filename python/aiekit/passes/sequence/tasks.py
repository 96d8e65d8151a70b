"""Reading a task: the one that an op names, and the chain of BDs in its body."""

from typing import NamedTuple

from xdsl.ir import Block

from aiekit.ir.declare.op import Op
from aiekit.ir.declare.symbols import Symbols
from aiekit.ir.dialects.aie import aie
from aiekit.ir.dialects.aie.aie_dma import AnyDmaBd, NextBd
from aiekit.ir.dialects.aie.aiex_tasks import AnyConfigureTask, Task, TaskUse, TaskWithBody
from aiekit.ir.dialects.mlir.arith import Constant


class Link(NamedTuple):
    """One block of a task. `locks` is empty, or an acquire and then a release."""

    bd: AnyDmaBd
    locks: list[aie.AnyUseLock]
    following: Block | None


def task_of(user: TaskUse) -> AnyConfigureTask:
    task = user.task.owner
    if isinstance(task, AnyConfigureTask):
        return task
    error = user.error("needs the result of an 'aiex.dma_configure_task'")
    raise error.note(task, f"run --{task.lowered_by} first") if isinstance(task, Task) else error


def chain_of(task: TaskWithBody) -> dict[Block, Link]:
    """The blocks that hold a BD, in text order."""
    task.check(Symbols())
    blocks = list(task.body.blocks)
    if blocks and isinstance(blocks[0].first_op, NextBd):
        del blocks[0]
    if not blocks:
        raise task.error("has no BD")
    return {block: _link(task, block) for block in blocks}


def head_of(task: TaskWithBody) -> Block | None:
    """The block that runs first."""
    entry = task.body.first_block
    first = entry and entry.first_op
    return first.dest if isinstance(first, NextBd) else entry


def _link(task: Op, block: Block) -> Link:
    bds, locks, last = [], [], block.last_op
    assert isinstance(last, Op)
    for op in block.ops:
        if isinstance(op, AnyDmaBd):
            bds.append(op)
        elif isinstance(op, aie.AnyUseLock):
            locks.append(op)
        elif not isinstance(op, Constant | NextBd | aie.End):
            raise task.error(f"cannot hold an '{op.name}'").note(op, "it stands here")
    if len(bds) != 1:
        raise last.error(f"ends a block with {len(bds)} BDs, but a task's blocks hold one each")
    if locks and sorted(use.action == "Release" for use in locks) != [False, True]:
        raise locks[0].error("must be one of a pair: a task's BD has an acquire and a release")
    locks.sort(key=lambda use: use.action == "Release")
    return Link(bds[0], locks, last.dest if isinstance(last, NextBd) else None)
