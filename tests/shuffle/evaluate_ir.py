"""Evaluates a function of vector and aievec ops on bytes, with -1 for poison.

It also holds each aievec op to the types that mlir-aie can lower to LLVM.
"""

import math
import subprocess

import numpy as np

from aiekit.driver import opt
from aiekit.hw.modes import modes_of
from aiekit.ir.declare.type_rules import element, shape
from aiekit.ir.dialects.mlir.arith import constant_value
from aiekit.ir.read.source import Source
from aiekit.ir.session import Session

POISON = -1


def functions_of(text):
    with Session(Source(text, "test.mlir")) as session:
        return [op for op in session.read().walk() if op.name == "func.func"]


def width(type):
    return element(type).bitwidth // 8


def random_arguments(function, rng):
    types = [argument.type for argument in function.regions[0].block.args]
    return [rng.integers(256, size=math.prod(shape(type)) * width(type)) for type in types]


def evaluate(function, arguments, target):
    """The bytes of each result."""
    block = function.regions[0].block
    values = dict(zip(block.args, arguments, strict=True))
    for op in block.ops:
        if op.name == "func.return":
            return [values[value] for value in op.operands]
        operands = [
            values[value].reshape(*shape(value.type), width(value.type)) for value in op.operands
        ]
        results = _run(op, operands, target)
        if op.name != "vector.deinterleave":
            results = [results]
        for value, data in zip(op.results, results, strict=True):
            assert data.size == math.prod(shape(value.type)) * width(value.type), op.name
            values[value] = data.ravel()
    raise AssertionError("no return")


def _run(op, operands, target):
    type = op.results[0].type
    match op.name, operands:
        case "arith.constant", []:
            return np.array(list((constant_value(op.result) % 2**32).to_bytes(4, "little")))
        case "ub.poison", []:
            return np.full((*shape(type), width(type)), POISON)
        case name, [source] if name.endswith(("bitcast", "_cast")):
            return source
        case "vector.broadcast", [source]:
            return np.broadcast_to(source, (*shape(type), width(type)))
        case "vector.extract", [source]:
            return source[tuple(op.static_position)]
        case "vector.transpose", [source]:
            return source.transpose(*op.permutation, len(op.permutation))
        case "vector.interleave", pair:
            return np.stack(pair, axis=-2)
        case "vector.deinterleave", [source]:
            return source[..., 0::2, :], source[..., 1::2, :]
        case "vector.shuffle", [first, second]:
            return np.concatenate([first, second, np.full_like(first[:1], POISON)])[list(op.mask)]
    assert len(shape(type)) == 1
    assert shape(type)[0] * width(type) == 64
    lane = str(element(type))
    match op.name, operands:
        case "aievec.shuffle", _:
            mode = modes_of(target)[op.mode]
            assert lane in (f"i{mode.elem_bits}", {16: "bf16", 32: "f32"}.get(mode.elem_bits))
            return np.concatenate(operands).ravel()[list(mode.permutation)]
        case "aievec.broadcast_scalar", [scalar]:
            assert lane in ("i8", "i16", "i32", "bf16", "f32")
            return np.tile(scalar, shape(type))
        case "aievec.shift", [lhs, rhs, amount]:
            assert _number(amount) < 64
            return np.concatenate([lhs, rhs]).ravel()[_number(amount) :][:64]
        case "aievec.sel", [lhs, rhs, mask]:
            assert lane in ("i16", "i32", "bf16")
            assert str(op.sel.type) == "ui32"
            return np.where(_number(mask) >> np.arange(len(lhs))[:, None] & 1, rhs, lhs)
    raise AssertionError(f"unexpected op {op.name}")


def _number(data):
    return int.from_bytes(bytes(data.tolist()), "little")


def assert_mlir_accepts(mlir_opt, text):
    """Real MLIR verifies all but the aievec ops, which it carries in generic form."""
    done = subprocess.run(
        [mlir_opt, "--allow-unregistered-dialect"],
        input=opt(text, generic=True),
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr[:3000]
