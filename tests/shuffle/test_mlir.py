"""`Plan.to_mlir` is read back, evaluated against NumPy, and given to real MLIR."""

import re
from functools import cache

import numpy as np
import pytest

import aiekit
from aiekit.driver import opt
from shuffle.evaluate_ir import assert_mlir_accepts, evaluate, functions_of
from shuffle.sample_plans import expected_outputs, random_sources, sample_plans, stored_plan


@cache
def samples(target):
    plans = sample_plans(target, 160)
    return plans, "".join(plan.to_mlir(f"plan{number}") for number, plan in enumerate(plans))


@pytest.mark.parametrize("target", ["aie2", "aie2p"])
@pytest.mark.filterwarnings("ignore:this MLIR is not")
def test_random_plans_match_numpy(target):
    plans, text = samples(target)
    assert len(set(re.findall(r"= (\w+\.\w+)", text))) == 12
    rng = np.random.default_rng(0)
    for plan, function in zip(plans, functions_of(text), strict=True):
        sources = random_sources(plan.gather, rng)
        found = evaluate(function, [x.ravel().view(np.uint8).astype(int) for x in sources], target)
        for data, expected in zip(found, expected_outputs(plan.gather, sources), strict=True):
            wanted = np.repeat(~np.ma.getmaskarray(expected), expected.itemsize)
            assert np.array_equal(data[wanted], expected.data.view(np.uint8)[wanted]), plan


@pytest.mark.parametrize("target", ["aie2", "aie2p"])
@pytest.mark.filterwarnings("ignore:this MLIR is not")
def test_real_mlir_accepts_them(llvm_tool, target):
    assert_mlir_accepts(llvm_tool("mlir-opt"), samples(target)[1])


def test_one_instruction_keeps_the_element_type():
    text = aiekit.plan("(r c) -> (c r)", r=4, c=8, dtype="bf16").to_mlir("transpose")
    assert text.splitlines()[1:] == [
        "func.func @transpose(%in: vector<32xbf16>) -> vector<32xbf16> {",
        "  %0 = aievec.shuffle %in [t16_4x8] : vector<32xbf16>",
        "  return %0 : vector<32xbf16>",
        "}",
    ]


def test_a_wide_broadcast_is_planned_again_without_one():
    gather = {"elem_bits": 32, "sources": [{"lanes": 16}], "target": [4, 5, 6, 7] * 4}
    nodes = [
        {"op": "source", "source": 0, "chunk": 0},
        {"op": "broadcast", "lhs": 0, "bits": 128, "index": 1},
    ]
    with pytest.warns(UserWarning, match='not the plan of cost 1.*ops="mlir"'):
        text = stored_plan(gather, nodes, [1]).to_mlir()
    first, second, body = text.split("\n", 2)
    assert ("optimal" in first, "not the plan of cost 1" in second) == (False, True)
    assert "broadcast" not in body
    [found] = evaluate(functions_of(text)[0], [np.arange(64)], "aie2p")
    assert found.tolist() == list(range(16, 32)) * 4


@pytest.mark.filterwarnings("error")
def test_a_plan_over_the_mlir_ops_is_written_as_it_is():
    plan = aiekit.plan([0, 1, 2, 3] * 4, dtype="i32", sources=[16], ops="mlir")
    assert plan.ops == ("shuffle", "splat", "shift", "select")
    assert plan.to_mlir().count("= aievec.") == plan.cost == 2


def test_joins_take_operands_of_one_type():
    text = aiekit.plan(np.arange(75)[::-1], dtype="i32").to_mlir()
    pairs = re.findall(r"vector.shuffle .* : (\S+), (\S+)", text)
    assert len(pairs) > 5
    assert all(first == second for first, second in pairs)


def test_the_pass_makes_the_same_ops_as_to_mlir():
    mask = np.arange(32).reshape(4, 8).T.ravel().tolist()
    written = f"""func.func @f(%a: vector<32xf32>) -> vector<32xf32> {{
      %0 = vector.shuffle %a, %a {mask} : vector<32xf32>, vector<32xf32>
      return %0 : vector<32xf32>
    }}"""
    assert opt(written, "aievec-plan-shuffles") == opt(aiekit.plan(mask, dtype="f32").to_mlir("f"))
