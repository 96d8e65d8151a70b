"""Finding ops inside and around an op."""

from typing import TypeVar

from xdsl.ir import Operation

from aiekit.ir.declare.op import Op

Found = TypeVar("Found", bound=Op)


def children(owner: Operation, kind: type[Found]) -> list[Found]:
    """The ops of a kind directly inside `owner`, in text order."""
    blocks = (block for region in owner.regions for block in region.blocks)
    return [op for block in blocks for op in block.ops if isinstance(op, kind)]


def descendants(owner: Operation, kind: type[Found]) -> list[Found]:
    """The ops of a kind at any depth inside `owner`, in text order."""
    found = []
    for op in children(owner, Op):
        if isinstance(op, kind):
            found.append(op)
        if op.regions:
            found += descendants(op, kind)
    return found


def enclosing(op: Operation, kind: type[Found]) -> Found | None:
    """The nearest op of a kind around `op`."""
    owner = op.parent_op()
    while owner is not None and not isinstance(owner, kind):
        owner = owner.parent_op()
    return owner
