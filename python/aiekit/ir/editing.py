"""Putting ops into blocks and taking them out."""

from xdsl.ir import Block, Operation

from aiekit.ir.declare.op import Op


def insert_before(anchor: Operation, op: Operation) -> None:
    assert anchor.parent is not None
    anchor.parent.insert_op_before(op, anchor)


def insert_at_start(block: Block, op: Operation) -> None:
    if block.first_op is None:
        block.add_op(op)
    else:
        insert_before(block.first_op, op)


def insert_at_end(block: Block, op: Operation) -> None:
    """Ahead of the block's terminator, if it has one."""
    last = block.last_op
    if isinstance(last, Op) and last.is_terminator:
        insert_before(last, op)
    else:
        block.add_op(op)


def remove(op: Operation) -> None:
    """Take `op` out of its block. It keeps its operands, so it can be put elsewhere."""
    assert op.parent is not None
    op.parent.detach_op(op)


def erase(op: Operation) -> None:
    """Take `op` out for good. Nothing outside it may use its results."""
    remove(op)
    op.drop_all_references()
