"""Copying ops, with their regions, locations and places in the input."""

from collections.abc import Callable, MutableMapping
from typing import Any, TypeVar

from xdsl.ir import Block, Region, SSAValue

from aiekit.ir.declare.op import Op
from aiekit.ir.nesting import children, descendants
from aiekit.ir.xdsl_internals import operands_of, successors_of

Copied = TypeVar("Copied", bound=Op)


class Cloner:
    """Records in `values` what stands for each value that it copies.

    An operand of a copy is what `values` holds for the original's, or else the same value.
    A caller that keeps other things in `values` gives a `resolve` that makes values of them.
    """

    def __init__(
        self,
        values: MutableMapping[SSAValue, Any],
        resolve: Callable[[SSAValue], SSAValue] | None = None,
    ) -> None:
        self.values = values
        self._resolve = resolve or (lambda value: values.get(value, value))
        self._blocks: dict[Block, Block] = {}

    def op(self, op: Copied) -> Copied:
        copy = op.from_generic(
            [self._resolve(value) for value in operands_of(op)],
            op.result_types,
            dict(op.properties),
            dict(op.attributes),
            [self._blocks.get(block, block) for block in successors_of(op)],
            [self.region(region) for region in op.regions],
        )
        self.values.update(zip(op.results, copy.results, strict=True))
        return placed_like(op, copy)

    def region(self, region: Region, *, keep_arguments: bool = True) -> Region:
        """Without `keep_arguments`, `values` must already hold those of the entry block."""
        blocks = list(region.blocks)
        for block in blocks:
            arguments = block.args if keep_arguments or block is not blocks[0] else ()
            copy = self._blocks[block] = Block(arg_types=[value.type for value in arguments])
            self.values.update(zip(arguments, copy.args, strict=True))
        for block in blocks:
            for op in block.ops:
                assert isinstance(op, Op)
                self._blocks[block].add_op(self.op(op))
        copied = Region([self._blocks[block] for block in blocks])
        if len(blocks) > 1:  # a block may use what a later one defines
            for old, new in zip(region.walk(), copied.walk(), strict=True):
                operands = [self._resolve(value) for value in operands_of(old)]
                if operands != list(operands_of(new)):
                    new.operands = operands
        return copied


def placed_like(origin: Op, op: Copied) -> Copied:
    """Give `op` the place of `origin`, in its location and in diagnostics."""
    op.location, op.written_at = origin.location, origin.written_at
    return op


def captured(owner: Op) -> list[SSAValue]:
    """The values from outside that the regions of `owner` use, in order of first use."""
    inside = descendants(owner, Op)
    holders = {owner, *inside}
    used = dict.fromkeys(value for op in inside for value in operands_of(op))
    return [value for value in used if value.owner.parent_op() not in holders]


def size_of(op: Op) -> int:
    """How many ops a copy has."""
    return 1 + sum(map(size_of, children(op, Op))) if op.regions else 1
