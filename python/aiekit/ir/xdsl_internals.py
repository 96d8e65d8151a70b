"""All that we use of xDSL beyond its public interface. Read this first when its range moves.

Each entry is here because the public way is missing, is quadratic, or costs too much on a path
that every op takes.
"""

from collections.abc import Callable, Iterable, Sequence
from operator import attrgetter

from xdsl.dialects.builtin import UNKNOWN_LOC, FileLineColLoc, IntAttr, LocationAttr, StringAttr
from xdsl.ir import (
    Attribute,
    Block,
    BlockArgument,
    Operation,
    OpResult,
    Region,
    SSAValue,
    SSAValues,
    Use,
)

# The public properties wrap these in a new view on every access.
operands_of: Callable[[Operation], Sequence[SSAValue]] = attrgetter("_operands")
successors_of: Callable[[Operation], Sequence[Block]] = attrgetter("_successors")


def operand_use(op: Operation, index: int) -> Use:
    """The use that an operand is. The public way is to search all the uses of its value."""
    return op._operand_uses[index]


def retype(value: SSAValue, type: Attribute) -> None:
    """Change a value's type in place. The public way copies all its siblings, and its users."""
    value._type = type


def give_arguments(block: Block, arguments: Iterable[tuple[Attribute, LocationAttr]]) -> None:
    """Give a block that has none all its arguments. `insert_arg` copies the earlier ones."""
    block._args = tuple(
        BlockArgument(type, block, index, location)
        for index, (type, location) in enumerate(arguments)
    )


def initialise(
    op: Operation,
    operands: Sequence[SSAValue],
    result_types: Sequence[Attribute],
    properties: dict[str, Attribute],
    attributes: dict[str, Attribute],
    successors: Sequence[Block],
    regions: Sequence[Region],
) -> None:
    """`Operation.__init__`, skipping the parts that an op does not have."""
    op.properties = properties
    op.attributes = attributes
    op.location = UNKNOWN_LOC
    if operands:
        op.operands = operands
    if result_types:
        op.results = SSAValues([OpResult(t, op, i) for i, t in enumerate(result_types)])
    if successors:
        op.successors = successors
    for region in regions:
        op.add_region(region)


def unchecked_location(file: StringAttr, line: IntAttr, column: IntAttr) -> FileLineColLoc:
    """`FileLineColLoc(...)` without the check of its parameters' classes."""
    location = FileLineColLoc.__new__(FileLineColLoc)
    location.__dict__.update(filename=file, line=line, column=column)
    return location
