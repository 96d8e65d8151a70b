"""The kernel checker and the cycle model, on a stored kernel.

It runs the DMA and the loops on labels, each input byte's label being its address. The code does
not branch, so that proves it right for all data. Limits on sizes are left to the native checker.
"""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Any

from aiekit._native.kernel import LOOP_ENTRY_CYCLES, REGISTERS
from aiekit.errors import KernelError
from aiekit.hw.modes import REGISTER_BYTES, Target
from aiekit.reference.lanes import UNKNOWN, positions_read

_Fields = Mapping[str, Any]
_HALF = REGISTER_BYTES // 2
_WORD = 4
_UNTOUCHED = -2


def check_kernel(kernel: _Fields) -> int:
    """The modelled cycles of `json.loads(kernel.to_json())`. Raises if it does not do its job."""
    width, axes = kernel["job"]["elem_bytes"], kernel["job"]["axes"]
    reads, writes = (_visit([(axis[0], axis[side]) for axis in axes], width) for side in (1, 2))
    wanted = dict(zip(writes, reads, strict=True))
    arriving = _transfer(kernel["dma_in"], max(reads) + 1)
    leaving = _transfer(kernel["dma_out"], max(writes) + 1)
    memory = {
        "in": arriving,
        "out": [_UNTOUCHED] * len(leaving) if kernel["nests"] else arriving,
        "scratch": [UNKNOWN] * kernel["scratch_bytes"],
    }
    for nest in kernel["nests"]:
        for counters in product(*map(range, nest["trips"])):
            _iterate(nest["body"], counters, memory, kernel["target"])
    _require(len(memory["out"]) == len(leaving), "the two transfers differ in length")
    found = dict(zip(leaving, memory["out"], strict=True))
    for byte in range(max(writes) + 1):
        right = found.get(byte, _UNTOUCHED) == wanted.get(byte, _UNTOUCHED)
        _require(right, f"byte {byte} of the output is wrong")
    return sum(_cycles(nest, kernel["target"]) for nest in kernel["nests"])


def _require(condition: bool, problem: str) -> None:
    if not condition:
        raise KernelError(problem)


def _visit(dims: Sequence[Sequence[int]], width: int) -> list[int]:
    """The bytes of the elements that (size, stride) pairs walk over, outermost first."""
    starts = product(*([at * stride for at in range(size)] for size, stride in dims))
    return [sum(start) * width + byte for start in starts for byte in range(width)]


def _transfer(dims: Sequence[Sequence[int]] | None, size: int) -> list[int]:
    order = list(range(size)) if dims is None else _visit(dims, _WORD)
    _require(max(order) < size, "the DMA leaves its buffer")
    return order


def _iterate(
    body: Sequence[_Fields], counters: Sequence[int], memory: dict[str, list[int]], target: Target
) -> None:
    def place(address: _Fields, size: int) -> slice:
        steps = zip(counters, address["strides"], strict=True)
        start = address["offset"] + sum(count * stride for count, stride in steps)
        _require(start % min(size, _widest(target)) == 0, "an access is not aligned")
        _require(0 <= start <= len(memory[address["buffer"]]) - size, "an access leaves its buffer")
        return slice(start, start + size)

    def load(address: _Fields, size: int) -> list[int]:
        return [max(byte, UNKNOWN) for byte in memory[address["buffer"]][place(address, size)]]

    def store(address: _Fields, data: list[int]) -> None:
        _require(address["buffer"] != "in", "the input is read-only")
        memory[address["buffer"]][place(address, len(data))] = data

    def read(register: int) -> list[int]:
        _require(register in registers, f"nothing has set register {register}")
        return registers[register]

    registers: dict[int, list[int]] = {}
    for step in body:
        _require(step.get("reg", 0) in range(REGISTERS), "there is no such register")
        if step["op"] == "copy":
            store(step["to"], load(step["from"], step["bytes"]))
        elif step["op"] in ("load", "store"):
            size, at = step["bytes"], step["at"]
            _require((size, at) in ((64, 0), (32, 0), (32, 32), (16, 0)), "there is no such access")
            if step["op"] == "store":
                store(step, read(step["reg"])[at : at + size])
                continue
            data = load(step, size) + [UNKNOWN] * (_HALF - size)
            held = registers.setdefault(step["reg"], [UNKNOWN] * REGISTER_BYTES)
            held[at : at + len(data)] = data
        else:
            both = read(step["lhs"]) + read(step.get("rhs", step["lhs"]))
            registers[step["reg"]] = [both[at] for at in positions_read(step, target)]


def _widest(target: Target) -> int:
    return _HALF if target == "aie2" else REGISTER_BYTES


def _cycles(nest: _Fields, target: Target) -> int:
    """An iteration takes as long as its busiest slot or bank."""
    busy = Counter(name for step in nest["body"] for name in _resources(step, target))
    busy["move"] += _mask_reloads(nest["body"], target)
    busy["load"] = math.ceil(busy["load"] / 2)
    trips: list[int] = nest["trips"]
    return math.prod(trips) * max(busy.values()) + math.prod(trips[:-1]) * LOOP_ENTRY_CYCLES


def _resources(step: _Fields, target: Target) -> Iterator[str]:
    if step["op"] == "copy":
        yield from ("load", step["from"]["buffer"], "store", step["to"]["buffer"])
    elif step["op"] in ("load", "store"):
        yield from (step["op"], step["buffer"]) * math.ceil(step["bytes"] / _widest(target))
    else:
        yield "move"


def _mask_reloads(body: Sequence[_Fields], target: Target) -> int:
    """The most used masks get the 16 registers. One of bytes takes two, and two cycles to load."""
    selects = (step for step in body if step["op"] == "select")
    uses = Counter(
        sorted((2 if step["bits"] == 8 else 1, int(step["mask"], 16)) for step in selects)
    )
    kept: list[int] = []
    cycles = 0
    for (size, _), count in uses.most_common():
        held = [*kept, size]
        if sum(held) <= 16 and held.count(1) <= (8 if target == "aie2" else 16):
            kept = held
        else:
            cycles += count * size
    return cycles
