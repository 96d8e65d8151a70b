"""A short round of the fuzzer, and what long rounds have found."""

import random

import pytest

from ir.mutations import check, mutant, seeds


def test_damaged_modules_are_refused_with_a_position_or_survive_printing():
    rng, pool = random.Random(5), seeds(7)
    accepted = sum(check(mutant(rng, pool)) for _ in range(1500))
    assert 150 < accepted < 1350


SURVIVORS = {
    "an empty block is not the same as none": """
        aie.device(npu1) {
          %t = aie.tile(0, 2)
          aie.mem(%t) { aie.dma(MM2S, 0) [{ ^bb0: }] aie.end }
          aie.runtime_sequence() { ^bb0: }
        }""",
    "flags with odd spacing and order": """
        %0 = arith.constant 1.0 : f32
        "arith.negf"(%0) <{fastmath = #arith.fastmath<ninf , nnan >}> : (f32) -> f32""",
    "argument attributes that are all empty": """
        "func.func"() <{arg_attrs = [{}], function_type = (i8) -> (), sym_name = "f",
                        sym_visibility = "private"}> ({}) : () -> ()""",
    "subscripts that name one value twice": """
        func.func @f(%m: memref<2x2xi8>, %i: index) {
          "affine.load"(%m, %i, %i) <{map = affine_map<(d0, d1) -> (d0, d1)>}>
            : (memref<2x2xi8>, index, index) -> i8
          return
        }""",
}


@pytest.mark.parametrize("name", SURVIVORS)
def test_an_odd_module_survives_printing(name):
    assert check(SURVIVORS[name])
