"""The lane simulator, on byte labels: byte `b` of label `l` is `l * width + b`."""

from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any

from aiekit.hw.modes import REGISTER_BYTES, Target, modes_of
from aiekit.shuffle.gathers import Gather
from aiekit.shuffle.plans import Plan

UNKNOWN = -1


def first_labels(gather: Gather) -> list[int]:
    """The first label of each source, and then the number of labels."""
    return [0, *accumulate(1 if size == "scalar" else size for size in gather.sources)]


def label_bytes(gather: Gather, labels: Sequence[int]) -> list[list[int]]:
    """Lanes cut into registers of byte labels, the last padded with unknown bytes."""
    width = gather.elem_bits // 8
    data = [UNKNOWN if label < 0 else label * width + b for label in labels for b in range(width)]
    data += [UNKNOWN] * (-len(data) % REGISTER_BYTES)
    return [data[at : at + REGISTER_BYTES] for at in range(0, len(data), REGISTER_BYTES)]


def source_registers(gather: Gather, source: int) -> list[list[int]]:
    return label_bytes(gather, range(*first_labels(gather)[source : source + 2]))


def splat(gather: Gather, label: int) -> list[int]:
    return label_bytes(gather, [label] * (8 * REGISTER_BYTES // gather.elem_bits))[0]


def positions_read(node: Mapping[str, Any], target: Target) -> Sequence[int]:
    """For each result byte of an instruction, the byte of `lhs:rhs` that it takes."""
    everywhere = range(REGISTER_BYTES)
    match node["op"]:
        case "shuffle":
            return modes_of(target)[node["mode"]].permutation
        case "shift":
            return [at + node["bytes"] for at in everywhere]
        case "select":
            mask, step = int(node["mask"], 16), node["bits"] // 8
            return [at + REGISTER_BYTES * (mask >> at // step & 1) for at in everywhere]
        case _:
            step = node["bits"] // 8
            return [node["index"] * step + at % step for at in everywhere]


def simulate(gather: Gather, plan: Plan) -> bool:
    """Whether a plan for these sources yields every lane that the gather asks for."""
    registers: list[list[int]] = []
    for node in plan.nodes:
        if node["op"] == "source":
            registers.append(source_registers(gather, node["source"])[node["chunk"]])
        elif node["op"] == "splat":
            registers.append(splat(gather, node["label"]))
        else:
            both = registers[node["lhs"]] + registers[node.get("rhs", node["lhs"])]
            registers.append([both[at] for at in positions_read(node, plan.target)])
    wants = label_bytes(gather, gather.lanes)
    return len(wants) == len(plan.results) and all(
        byte == UNKNOWN or (result is not None and registers[result][at] == byte)
        for want, result in zip(wants, plan.results, strict=True)
        for at, byte in enumerate(want)
    )
