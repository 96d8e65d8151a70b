"""`--aievec-plan-shuffles`: static shuffles as the planner's aievec ops.

The rules for when a plan is used, and which, are those of mlir-aie's AIE2PShufflePlanner.
"""

from dataclasses import dataclass
from functools import cache
from typing import Literal

from xdsl.dialects.builtin import IntegerType, Signedness, VectorType, i32
from xdsl.ir import Attribute, Operation, OpResult, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from aiekit import hw
from aiekit.hw.modes import TARGET_OF_FAMILY, Target
from aiekit.ir.declare import registry
from aiekit.ir.declare.op import Op
from aiekit.ir.declare.type_rules import element
from aiekit.ir.dialects.aie import aie, aievec
from aiekit.ir.dialects.mlir import arith, builtin, ub, vector
from aiekit.ir.session import Session
from aiekit.passes.base import Pass
from aiekit.passes.vector.shuffle_gathers import (
    FOLDED_LEVELS,
    Request,
    feeders,
    is_plannable,
    request_for,
)
from aiekit.shuffle.gathers import estimate_llvm_cost
from aiekit.shuffle.lowering import Lowering, Step, Type, lower
from aiekit.shuffle.options import AIEVEC_OPS
from aiekit.shuffle.planner import Planner
from aiekit.shuffle.plans import Plan


@dataclass(frozen=True)
class PlanShuffles(Pass):
    """Lower vector.shuffle, transpose, interleave and deinterleave to planned aievec ops."""

    aie_target: Literal["auto", "aie2p", "aie2"] = "auto"

    def apply(self, root: Op, session: Session) -> None:
        target = _target_of_devices(root) if self.aie_target == "auto" else self.aie_target
        rewriter = _ShuffleRewriter(target)
        # A rewrite can leave a shuffle with one user, or a new shuffle in front of an op, and
        # either lets more be folded. Stopping early would leave work for a second run.
        while rewriter.rewrite_all(root):
            pass


def _target_of_devices(root: Op) -> Target:
    """aie2p, unless the module has an older device. Plans for aie2 run on both."""
    top: Operation = root
    while parent := top.parent_op():
        top = parent
    inside = (op for region in top.regions for block in region.blocks for op in block.ops)
    targets = set()
    for device in (op for op in inside if isinstance(op, aie.Device)):
        if device.device not in hw.DEVICES:
            raise device.error("is no NPU, so give aievec-plan-shuffles an aie-target")
        targets.add(TARGET_OF_FAMILY[hw.DEVICES[device.device].family])
    return "aie2" if "aie2" in targets else "aie2p"


class _ShuffleRewriter:
    def __init__(self, target: Target) -> None:
        self._planner = Planner(target, ops=AIEVEC_OPS)
        self._lower = cache(lower)

    def rewrite_all(self, root: Op) -> bool:
        """Whether anything changed."""
        changed = False
        for op in _users_first(root):
            for result in op.results:
                if op.parent is not None and result.first_use is not None:
                    changed |= self._rewrite(result)
        return changed

    def _rewrite(self, result: OpResult) -> bool:
        choice = self._choose(result)
        if choice is None:
            return False
        plan, request = choice
        self._planner.note_used(plan)
        lowered = self._lower(plan, str(element(result.type)))
        result.replace_all_uses_with(_build(lowered, request.sources, result))
        _erase_if_unused(result.op)
        return True

    def _choose(self, result: OpResult) -> tuple[Plan, Request] | None:
        """Folded plans come first, and all must beat the estimate for the op as it is written."""
        plain = request_for(result, 0)
        if plain is None or not (estimate := estimate_llvm_cost(plain.gather)):
            return None
        if any(plan.cost == 0 for plan in self._planner.candidates(plain.gather)):
            return None  # it only picks registers, as the ops around a lowered plan do
        folded = request_for(result, FOLDED_LEVELS) if any(feeders(result.op)) else None
        choices = [
            (plan, request)
            for request in (folded, plain)
            if request is not None
            for plan in self._planner.candidates(request.gather)
            if plan.cost < estimate
        ]
        return min(choices, key=lambda choice: self._planner.rank(choice[0]), default=None)


def _users_first(root: Op) -> list[Operation]:
    """In program order, except that an op comes before the shuffles that it may fold."""
    fed_by = {op: list(feeders(op)) for op in root.walk() if is_plannable(op)}
    feeding = {feeder for found in fed_by.values() for feeder in found}
    order, waiting = [], [op for op in reversed(fed_by) if op not in feeding]
    while waiting:
        order.append(waiting.pop())
        waiting += reversed(fed_by.get(order[-1], []))
    return order


def _erase_if_unused(op: Operation) -> None:
    """Also the shuffles, splats and poison that only it used."""
    waiting = [op]
    while waiting:
        op = waiting.pop()
        if op.parent is not None and all(result.first_use is None for result in op.results):
            makers = [value.owner for value in op.operands]
            Rewriter.erase_op(op)
            waiting += [
                maker
                for maker in makers
                if isinstance(maker, vector.Shuffle | vector.Broadcast | ub.Poison)
            ]


def _build(lowered: Lowering, sources: list[SSAValue], result: OpResult) -> SSAValue:
    """Inserts the steps before the op that they replace, and gives their result."""
    own = element(result.type)
    before = InsertPoint.before(result.op)

    def insert(op: Op) -> SSAValue:
        op.location = result.op.location
        Rewriter.insert_op(op, before)
        return op.results[0]

    def reshape(value: SSAValue, type: Attribute) -> SSAValue:
        return value if value.type == type else insert(vector.ShapeCast(source=value, result=type))

    values = [
        reshape(source, _ir_type(type, own))
        for source, type in zip(sources, lowered.inputs, strict=True)
    ]
    for step in lowered.steps:
        operands = [values[value] for value in step.operands]
        values.append(insert(_make_op(step, operands, _ir_type(step.type, own))))
    return reshape(values[lowered.outputs[0]], result.type)


@cache
def _ir_type(type: Type, own: Attribute) -> Attribute:
    """Every element type in a lowering is the gather's own, or an integer."""
    if type.element == str(own):
        lane = own
    else:
        sign = Signedness.UNSIGNED if type.element.startswith("u") else Signedness.SIGNLESS
        lane = IntegerType(int(type.element.lstrip("ui")), sign)
    return lane if type.lanes is None else VectorType(lane, [type.lanes])


def _make_op(step: Step, operands: list[SSAValue], type: Attribute) -> Op:
    match step.op, operands:
        case "aievec.shuffle", [lhs, *rhs]:
            return aievec.Shuffle(
                lhs=lhs, rhs=rhs[0] if rhs else None, mode=step.detail, result=type
            )
        case "aievec.shift", [lhs, rhs, amount]:
            return aievec.Shift(lhs=lhs, rhs=rhs, shift=amount)
        case "aievec.sel", [lhs, rhs, mask]:
            return aievec.Sel(lhs=lhs, rhs=rhs, sel=mask)
        case "arith.constant", _:
            return arith.Constant.of(step.detail, i32)
        case "builtin.unrealized_conversion_cast", _:
            return builtin.UnrealizedConversionCast(inputs=operands, outputs=[type])
        case "ub.poison", _:
            return ub.Poison(result=type)
        case "vector.extract", [source]:
            return vector.Extract(source=source, static_position=(step.detail,), result=type)
        case "vector.shuffle", [first, second]:
            return vector.Shuffle(v1=first, v2=second, mask=step.detail, result=type)
        case _:
            return registry.spellings(step.op)[0](source=operands[0], result=type)
