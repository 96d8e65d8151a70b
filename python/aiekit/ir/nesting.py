"""Finding ops inside and around an op."""

from typing import Any, TypeVar

from xdsl.ir import Operation

from aiekit.ir.declare.op import Op

Found = TypeVar("Found", bound=Op)


def children(owner: Operation, kind: type[Found]) -> list[Found]:
    """The ops of a kind directly inside `owner`, in text order."""
    return _gather(owner, kind, [], deep=False)


def descendants(owner: Operation, kind: type[Found]) -> list[Found]:
    """The ops of a kind at any depth inside `owner`, in text order."""
    return _gather(owner, kind, [], deep=True)


def _gather(owner: Operation, kind: type[Found], found: list[Any], *, deep: bool) -> list[Found]:
    # Every pass walks so. xDSL's iterators, and `isinstance` of its abstract classes, cost more
    # than many a pass's own work.
    for region in owner.regions:
        block = region.first_block
        while block is not None:
            op = block.first_op
            while op is not None:
                if kind in type(op).__mro__:
                    found.append(op)
                if deep and op.regions:
                    _gather(op, kind, found, deep=True)
                op = op.next_op
            block = block.next_block
    return found


def enclosing(op: Operation, kind: type[Found]) -> Found | None:
    """The nearest op of a kind around `op`."""
    owner = op.parent_op()
    while owner is not None and not isinstance(owner, kind):
        owner = owner.parent_op()
    return owner
