"""A plan as a list of aievec and vector ops, free of any IR library.

`mlir.py` prints the list, and `--aievec-plan-shuffles` builds it in a module. The types are those
that mlir-aie's verifiers and its lowering to LLVM accept.
"""

import math
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeAlias

from aiekit.hw.modes import REGISTER_BYTES, modes_of
from aiekit.shuffle.plan_values import PlanValue
from aiekit.shuffle.shapes import count_registers, locate, output_starts

AIEVEC_ELEMENTS = ("i8", "i16", "i32", "bf16", "f32")
"""The scalars that `aievec.broadcast_scalar` takes."""

OpName: TypeAlias = Literal[
    "aievec.broadcast_scalar",
    "aievec.sel",
    "aievec.shift",
    "aievec.shuffle",
    "arith.bitcast",
    "arith.constant",
    "builtin.unrealized_conversion_cast",
    "ub.poison",
    "vector.bitcast",
    "vector.broadcast",
    "vector.extract",
    "vector.shuffle",
]


class Type(NamedTuple):
    element: str
    lanes: int | None = None
    """None for a scalar."""

    def __str__(self) -> str:
        return self.element if self.lanes is None else f"vector<{self.lanes}x{self.element}>"


class Step(NamedTuple):
    op: OpName
    operands: tuple[int, ...]
    type: Type
    detail: Any = None
    """A constant's value, a mode's name, an extract's lane or a `vector.shuffle`'s mask."""


@dataclass(frozen=True)
class Lowering:
    """Values are numbered from 0: the gather's sources, flat, and then the steps."""

    inputs: list[Type]
    steps: list[Step]
    outputs: list[int]


def can_lower(plan: PlanValue) -> bool:
    return all(node["op"] != "broadcast" or node["bits"] <= 32 for node in plan.nodes)


def lower(plan: PlanValue, element: str) -> Lowering:
    """`element` is the MLIR name of any type as wide as the gather's lanes."""
    return _Lowerer(plan, element).run()


class _Lowerer:
    def __init__(self, plan: PlanValue, element: str) -> None:
        self._plan, self._element = plan, element
        self._bits = plan.gather.elem_bits
        self._lanes = plan.gather._type.lanes_per_register
        self._inputs = [
            Type(element, math.prod(shape) if shape else None)
            for shape in plan.gather.source_shapes
        ]
        self._types = list(self._inputs)
        self._values: dict[Step, int] = {}
        self._nodes: list[int] = []

    def run(self) -> Lowering:
        gather = self._plan.gather
        for node in self._plan.nodes:
            self._nodes.append(self._node(node))
        results, shapes, outputs = self._plan.results, gather.output_shapes, []
        for start, shape in zip(output_starts(shapes, gather._type), shapes, strict=True):
            held = results[start // self._lanes :][: count_registers(shape, gather._type)]
            outputs.append(self._join([self._result(node) for node in held], math.prod(shape)))
        return Lowering(self._inputs, list(self._values), outputs)

    def _add(self, op: OpName, operands: list[int], result: Type, detail: object = None) -> int:
        """Equal steps are made once."""
        value = self._values.setdefault(Step(op, tuple(operands), result, detail), len(self._types))
        if value == len(self._types):
            self._types.append(result)
        return value

    def _register(self, bits: int) -> Type:
        """The gather's own type, where it has that width and aievec takes it."""
        own = bits == self._bits and self._element in AIEVEC_ELEMENTS
        return Type(self._element if own else f"i{bits}", REGISTER_BYTES * 8 // bits)

    def _cast(self, value: int, wanted: Type) -> int:
        if self._types[value] == wanted:
            return value
        return self._add(
            "arith.bitcast" if wanted.lanes is None else "vector.bitcast", [value], wanted
        )

    def _pair(self, node: dict[str, Any], register: Type) -> list[int]:
        return [self._cast(self._nodes[node[side]], register) for side in ("lhs", "rhs")]

    def _pick(self, lhs: int, rhs: int, mask: list[int]) -> int:
        result = Type(self._types[lhs].element, len(mask))
        return self._add("vector.shuffle", [lhs, rhs], result, tuple(mask))

    def _node(self, node: dict[str, Any]) -> int:
        match node:
            case {"op": "source", "source": source, "chunk": chunk}:
                return self._cut(source, chunk)
            case {"op": "splat", "label": label}:
                source, lane = locate(label, self._plan.gather.source_shapes)
                if self._types[source].lanes is None:
                    return self._splat(source, self._bits)
                chunk, lane = divmod(lane, self._lanes)
                return self._splat_lane(self._cut(source, chunk), lane, self._bits)
            case {"op": "shuffle", "mode": name}:
                mode = modes_of(self._plan.target)[name]
                register = self._register(mode.elem_bits)
                sides = ("lhs", "rhs")[: mode.inputs]
                operands = [self._cast(self._nodes[node[side]], register) for side in sides]
                return self._add("aievec.shuffle", operands, register, name)
            case {"op": "shift", "bytes": count}:
                register = self._register(min(self._bits, 32))
                operands = self._pair(node, register)
                amount = self._add("arith.constant", [], Type("i32"), count)
                return self._add("aievec.shift", [*operands, amount], register)
            case {"op": "select", "bits": bits, "mask": mask}:
                return self._select(node, bits, int(mask, 16))
            case _:
                return self._splat_lane(self._nodes[node["lhs"]], node["index"], node["bits"])

    def _cut(self, source: int, chunk: int) -> int:
        size = self._types[source].lanes or 0
        if size == self._lanes:
            return source
        lanes = range(chunk * self._lanes, (chunk + 1) * self._lanes)
        return self._pick(source, source, [lane if lane < size else -1 for lane in lanes])

    def _splat_lane(self, value: int, lane: int, bits: int) -> int:
        register = self._register(bits)
        vector = self._cast(value, register)
        return self._splat(
            self._add("vector.extract", [vector], Type(register.element), lane), bits
        )

    def _splat(self, scalar: int, bits: int) -> int:
        register = self._register(bits)
        operands = [self._cast(scalar, Type(register.element))]
        if register.element in AIEVEC_ELEMENTS:
            return self._add("aievec.broadcast_scalar", operands, register)
        return self._add("vector.broadcast", operands, register)

    def _select(self, node: dict[str, Any], bits: int, mask: int) -> int:
        lanes = REGISTER_BYTES * 8 // bits
        if bits == 8:
            # aievec.sel has no lowering for bytes. Peano makes a vsel.8 of this shuffle.
            lhs, rhs = self._pair(node, self._register(bits))
            return self._pick(lhs, rhs, [at + lanes * (mask >> at & 1) for at in range(lanes)])
        register = self._register(bits) if bits == 16 else Type("i32", lanes)
        operands = self._pair(node, register)
        # The mask must be unsigned, and arith.constant must be signless.
        signless = self._add("arith.constant", [], Type("i32"), mask - (mask >> 31 << 32))
        unsigned = self._add("builtin.unrealized_conversion_cast", [signless], Type("ui32"))
        return self._add("aievec.sel", [*operands, unsigned], register)

    def _result(self, node: int | None) -> int:
        own = Type(self._element, self._lanes)
        return (
            self._add("ub.poison", [], own) if node is None else self._cast(self._nodes[node], own)
        )

    def _join(self, parts: list[int], total: int) -> int:
        """Pair by pair and always of one type, or MLIR would lower the joins lane by lane."""
        size = self._lanes
        if total < size:
            return self._pick(parts[0], parts[0], list(range(total)))
        while parts[1:]:
            whole = list(range(min(2 * size, total)))
            joined = [
                self._pick(*pair, whole) for pair in zip(parts[::2], parts[1::2], strict=False)
            ]
            if len(parts) % 2:
                joined.append(self._pick(parts[-1], parts[-1], [*range(size), *[-1] * size]))
            parts, size = joined, 2 * size
        return parts[0]
