"""A plan with names for its arrays and registers. The text, C++ and picture share them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from aiekit.hw.modes import REGISTER_BYTES, VECTOR_REGISTERS, Target, modes_of
from aiekit.shuffle.plan_values import PlanValue
from aiekit.shuffle.shapes import (
    USE_A_KERNEL,
    Shape,
    count_registers,
    format_shape,
    locate,
    source_labels,
)

Node: TypeAlias = dict[str, Any]

UNKNOWN = -1
MIXED = -2
"""A lane whose bytes are not those of one source lane in order."""


@dataclass(frozen=True)
class Array:
    """A source or an output."""

    name: str
    shape: Shape
    registers: int

    @property
    def lanes(self) -> int:
        return math.prod(self.shape)

    def register_name(self, chunk: int) -> str:
        return self.name if self.registers == 1 else f"{self.name}[{chunk}]"


class Listing:
    def __init__(self, plan: PlanValue) -> None:
        self.plan = plan
        self.kind = plan.gather._type
        self.nodes: list[Node] = plan.nodes
        self.sources = self._arrays("in", plan.gather.source_shapes)
        self.outputs = self._arrays("out", plan.gather.output_shapes)
        self.instructions = [at for at, node in enumerate(self.nodes) if node["op"] != "source"]
        numbers = {at: number for number, at in enumerate(self.instructions, 1)}
        self.names = [
            f"t{numbers[at]}"
            if at in numbers
            else self.sources[node["source"]].register_name(node["chunk"])
            for at, node in enumerate(self.nodes)
        ]
        registers = [out.register_name(n) for out in self.outputs for n in range(out.registers)]
        self.results = dict(zip(registers, plan.results, strict=True))
        """The node, if any, that holds each output register."""

    def _arrays(self, stem: str, shapes: tuple[Shape, ...]) -> list[Array]:
        return [
            Array(f"{stem}{at}" if shapes[1:] else stem, shape, count_registers(shape, self.kind))
            for at, shape in enumerate(shapes)
        ]

    def title(self) -> str:
        sources, outputs = (
            ", ".join(format_shape(array.shape) for array in arrays) or "nothing"
            for arrays in (self.sources, self.outputs)
        )
        return f"{self.kind.name}: {sources} -> {outputs}, on {self.plan.target}"

    def verdict(self) -> str:
        plan = self.plan
        bound = "optimal" if plan.optimal else f"lower bound {plan.lower_bound}"
        return f"{plan.cost} instruction{'s' * (plan.cost != 1)}, {bound}"

    def misfit(self) -> str | None:
        """Why the plan does not fit the core's registers, if it does not."""
        plan, reasons = self.plan, []
        if not plan._native.masks_fit(plan._options):
            masks = sum(plan._native.masks)
            reasons.append(
                f"its {masks} select masks exceed {plan.target}'s mask registers, so some are "
                "loaded again, in the slot of an instruction"
            )
        if plan.live_registers > VECTOR_REGISTERS:
            reasons.append(
                f"it keeps {plan.live_registers} registers live and the core has "
                f"{VECTOR_REGISTERS}, so it will spill; {USE_A_KERNEL}"
            )
        return ", and ".join(reasons) or None

    def locate(self, label: int) -> tuple[Array, int]:
        """The source that has this label, and its lane there."""
        source, lane = locate(label, self.plan.gather.source_shapes)
        return self.sources[source], lane

    def operands(self, node: Node) -> list[int]:
        """The nodes that an instruction reads."""
        return operands_of(node, self.plan.target)

    def statement(self, at: int) -> str:
        """An instruction as one line, such as `t3 = shift t1, t2, 6 bytes`."""
        node = self.nodes[at]
        op, detail = describe_instruction(node)
        operands = [self.names[operand] for operand in self.operands(node)]
        return f"{self.names[at]} = {op} {', '.join([*operands, detail])}"

    def assignments(self) -> list[str]:
        """A line such as `out[2] = t7` for each output register."""
        return [
            f"{register} = {'anything' if at is None else self.names[at]}"
            for register, at in self.results.items()
        ]

    def source_contents(self) -> dict[str, range]:
        """The labels in each register of each source."""
        step, ranges = self.kind.lanes_per_register, source_labels(self.plan.gather.source_shapes)
        return {
            source.register_name(chunk): labels[chunk * step :][:step]
            for source, labels in zip(self.sources, ranges, strict=True)
            for chunk in range(source.registers)
        }

    def contents(self) -> list[list[int]]:
        """The label in each lane of each node, or `UNKNOWN`, or `MIXED`."""
        plan, width = self.plan, self.kind.bits // 8
        held = plan._native.contents(plan.gather._native, plan._options)
        lanes = np.array(held, np.int64).reshape(len(held), REGISTER_BYTES // width, width)
        first = lanes[..., :1] // width
        whole = (lanes == first * width + np.arange(width)).all(axis=-1)
        others = np.where((lanes < 0).all(axis=-1), UNKNOWN, MIXED)
        labels: list[list[int]] = np.where(whole, first[..., 0], others).tolist()
        return labels


def operands_of(node: Mapping[str, Any], target: Target) -> list[int]:
    if node["op"] == "shuffle" and modes_of(target)[node["mode"]].inputs == 1:
        return [node["lhs"]]
    return [node[side] for side in ("lhs", "rhs") if side in node]


def describe_instruction(node: Mapping[str, Any]) -> tuple[str, str]:
    """What stands before and after an instruction's operands."""
    match node:
        case {"op": "splat", "label": label}:
            return "splat", f"label {label}"
        case {"op": "shuffle", "mode": mode}:
            return "shuffle", mode
        case {"op": "shift", "bytes": count}:
            return "shift", f"{count} byte{'s' * (count != 1)}"
        case {"op": "select", "bits": bits, "mask": mask}:
            return f"select.{bits}", mask
        case _:
            return f"broadcast.{node['bits']}", f"lane {node['index']}"
