"""Following integer arithmetic and scf control flow as far as values are known."""

from collections.abc import Iterator, Sequence
from typing import cast

from xdsl.dialects.builtin import FloatAttr, MemRefType
from xdsl.ir import Block, Operation, Region, SSAValue

from aiekit.ir.declare.op import Op
from aiekit.ir.diagnostics import IRError
from aiekit.ir.dialects.mlir import scf
from aiekit.ir.dialects.mlir.arith import Constant, constant_value
from aiekit.ir.rewrite.arithmetic import COMPUTABLE, compute, signed, width_of
from aiekit.ir.rewrite.cloning import size_of
from aiekit.ir.values.dense import is_plain_float, pack_float
from aiekit.ir.xdsl_internals import operands_of

LOOPS = (scf.For, scf.While)
BRANCHES = (scf.If, scf.IndexSwitch)
CONTROL_FLOW = (*LOOPS, *BRANCHES)

_OF_OTHER_TYPES = ("memref.dim", "arith.bitcast")
_EVALUATED = COMPUTABLE.union(_OF_OTHER_TYPES)


class UndecidedError(Exception):
    """An `scf.while` turned out to depend on a value that is not known."""


class Evaluation:
    """`values` holds, for a value that has been reached, a number or a value that stands for it."""

    def __init__(self) -> None:
        self.values: dict[SSAValue, int | SSAValue] = {}

    def get(self, value: SSAValue) -> int | SSAValue:
        found = self.values.get(value)
        if found is None:
            found = constant_value(value)
        return value if found is None else found

    def numbers(self, values: Sequence[SSAValue]) -> list[int] | None:
        """The values, if all are known."""
        known = [number for number in map(self.get, values) if isinstance(number, int)]
        return known if len(known) == len(values) else None

    def computes(self, op: Op) -> bool:
        """Record the result of `op`, if it is arithmetic on known values."""
        if op.name not in _EVALUATED:
            return False
        operands = operands_of(op)
        if op.name in _OF_OTHER_TYPES and (number := self._of_other_type(op)) is not None:
            self.values[op.results[0]] = number
            return True
        if op.name not in COMPUTABLE:
            return False
        if op.name == "arith.select" and (condition := self.numbers(operands[:1])):
            self.values[op.results[0]] = self.get(operands[1 if condition[0] else 2])
            return True
        numbers = self.numbers(operands)
        result = None if numbers is None else compute(op, numbers)
        if result is not None:
            self.values[op.results[0]] = result
        return result is not None

    def _of_other_type(self, op: Op) -> int | None:
        """A size of a buffer's static shape, or the bits of a float constant."""
        source, bits = op.operands[0], width_of(op.results[0].type)
        if isinstance(source.type, MemRefType):
            shape, axis = source.type.get_shape(), self.get(op.operands[-1])
            known = isinstance(axis, int) and 0 <= axis < len(shape) and shape[axis] >= 0
            return shape[cast(int, axis)] if known else None
        value = source.owner.value if isinstance(source.owner, Constant) else None
        if bits and isinstance(value, FloatAttr) and is_plain_float(value.type):
            return signed(int.from_bytes(pack_float(value.value.data, value.type), "little"), bits)
        return None

    def blocks(self, op: Op) -> Iterator[Block] | None:
        """The blocks that a loop or a branch runs, in order; None if that is not known.

        Each has its arguments set. The caller evaluates its ops before it asks for the next, and
        after the last the results of `op` are set.
        """
        if isinstance(op, scf.While):
            return self._while(op)
        if isinstance(op, scf.For):
            indices = self.indices(op)
            return None if indices is None else self._for(op, indices)
        if not isinstance(op, BRANCHES) or not (choice := self.numbers(operands_of(op))):
            return None
        if isinstance(op, scf.If):
            return self._once(op, op.then_region if choice[0] else op.else_region)
        cases = dict(zip(op.cases, op.bodies, strict=True))
        return self._once(op, cases.get(choice[0], op.default))

    def indices(self, loop: scf.For) -> range | None:
        bounds = self.numbers(operands_of(loop)[:3])
        if bounds is None:
            return None
        if loop.unsigned:
            bounds = [bound % (1 << (width_of(loop.step.type) or 0)) for bound in bounds]
        if bounds[2] <= 0:
            raise loop.error(f"has a step of {bounds[2]}, but a step must be positive")
        return range(*bounds)

    def _bind(self, targets: Sequence[SSAValue], values: Sequence[int | SSAValue]) -> None:
        self.values.update(zip(targets, values, strict=True))

    def _yielded(self, block: Block) -> list[int | SSAValue]:
        assert block.last_op is not None
        return [self.get(value) for value in operands_of(block.last_op)]

    def _once(self, op: Op, region: Region) -> Iterator[Block]:
        if region.first_block is not None:
            yield region.first_block
            self._bind(op.results, self._yielded(region.first_block))

    def _for(self, loop: scf.For, indices: range) -> Iterator[Block]:
        carried, body = [self.get(value) for value in loop.init_args], loop.body.block
        half = 1 << (width_of(loop.step.type) or 1) - 1
        for index in indices:
            self._bind(body.args, [index if index < half else index - 2 * half, *carried])
            yield body
            carried = self._yielded(body)
        self._bind(loop.results, carried)

    def _while(self, loop: scf.While) -> Iterator[Block]:
        carried = [self.get(value) for value in loop.inits]
        test, body = loop.before.block, loop.after.block
        while True:
            self._bind(test.args, carried)
            yield test
            again, *carried = self._yielded(test)
            if not isinstance(again, int):
                raise UndecidedError
            if not again:
                break
            self._bind(body.args, carried)
            yield body
            carried = self._yielded(body)
        self._bind(loop.results, carried)


class Rehearsal(Evaluation):
    """Counts the ops that unrolling would go through, without making any."""

    def __init__(self, limit: int) -> None:
        super().__init__()
        self.limit = limit
        self.count = 0
        self._bodies: dict[Block, tuple[int, list[Op]]] = {}

    def follows(self, op: Op) -> bool:
        """Whether the path through `op` is known. Raises an `IRError` past the limit."""
        blocks = self.blocks(op)
        if blocks is None:
            return False
        if isinstance(op, scf.For) and self.count + self._least(op) > self.limit:
            raise self._too_many(op)
        for block in blocks:
            size, deciding = self._body(block)
            self.count += size
            if self.count > self.limit:
                raise self._too_many(op)
            for inner in deciding:
                if not self.computes(inner) and not self.follows(inner):
                    self.count += size_of(inner) - 1
                    self._bind(inner.results, inner.results)
        return True

    def _too_many(self, op: Op) -> IRError:
        return op.error(f"unrolls to more than the limit of {self.limit:,} ops in a sequence")

    def _least(self, loop: scf.For) -> int:
        """The ops of a loop, with those of the loops inside it that have constant bounds."""
        size, deciding = self._body(loop.body.block)
        for inner in deciding:
            if isinstance(inner, scf.For):
                lower, upper, step = map(constant_value, operands_of(inner)[:3])
                if lower is not None and upper is not None and (step or 0) > 0:
                    size += self._least(inner)
        indices = self.indices(loop) or range(0)
        return size * max(0, -((indices.start - indices.stop) // indices.step))

    def _body(self, block: Block) -> tuple[int, list[Op]]:
        """How many ops a block has outside control flow, and those that can decide a path."""
        if block not in self._bodies:
            ops = [op for op in block.ops if isinstance(op, Op)]
            self._bodies[block] = (
                sum(1 if isinstance(op, CONTROL_FLOW) else size_of(op) for op in ops),
                [op for op in ops if _decides(op)],
            )
        return self._bodies[block]


def _decides(op: Operation) -> bool:
    return op.name in _EVALUATED or isinstance(op, CONTROL_FLOW)
