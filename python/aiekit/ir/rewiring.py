"""Changing many operands at once."""

from collections.abc import Iterable

from xdsl.ir import Operation, SSAValue, Use


def rewire(changes: Iterable[tuple[Use, SSAValue]]) -> None:
    """Make each use take its new value.

    xDSL copies all of an op's operands to change one, which is quadratic for a wide op.
    """
    operands: dict[Operation, list[SSAValue]] = {}
    for use, value in changes:
        if use.operation not in operands:
            operands[use.operation] = list(use.operation.operands)
        operands[use.operation][use.index] = value
    for op, values in operands.items():
        op.operands = values
