"""`--aievec-plan-shuffles`: the IR is evaluated before and after, and the rules are checked."""

import math
import re
from functools import cache

import numpy as np
import pytest

import aiekit
from aiekit.driver import opt
from shuffle.evaluate_ir import (
    POISON,
    assert_mlir_accepts,
    evaluate,
    functions_of,
    random_arguments,
)

ELEMENTS = {"i8": 8, "ui8": 8, "f8E5M2": 8, "i16": 16, "si16": 16, "bf16": 16, "f16": 16}
ELEMENTS |= {"i32": 32, "f32": 32, "i64": 64, "f64": 64}
TRANSPOSE_4X4 = [0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15]
V16 = "vector<16xi32>"


def lowered(text, target=None):
    return opt(
        text, f"aievec-plan-shuffles{{aie-target={target}}}" if target else "aievec-plan-shuffles"
    )


def ops_of(text):
    return re.findall(r"= ((?:vector|aievec|ub)\.\w+)", text)


def function(arguments, body, results):
    """`results` maps each returned value to its type."""
    types = ", ".join(results.values())
    lines = "\n".join([*body, f"return {', '.join(results)} : {types}"])
    return f"func.func @f({arguments}) -> ({types}) {{\n{lines}\n}}\n"


def shuffle(result, first, second, mask, type=V16):
    return f"{result} = vector.shuffle {first}, {second} {[int(i) for i in mask]} : {type}, {type}"


class RandomFunction:
    """Shuffling ops on each other's results, so that many can be folded."""

    def __init__(self, rng):
        self.rng = rng
        self.element = str(rng.choice(list(ELEMENTS)))
        self.lanes = 512 // ELEMENTS[self.element]
        self.sizes = {f"%a{at}": self.size() for at in range(2)}
        self.arguments = [f"{name}: {self.type(size)}" for name, size in self.sizes.items()]
        self.body, self.unread = [], set()

    def size(self):
        quarters = self.rng.choice([1, 2, 4, 4, 4, 8, 12, 0])
        return int(self.lanes * quarters // 4 or self.rng.integers(1, 2 * self.lanes))

    def type(self, *sizes):
        return f"vector<{'x'.join(map(str, sizes))}x{self.element}>"

    def add(self, operation, *sizes):
        names = [f"%v{len(self.sizes) + at}" for at in range(len(sizes))]
        self.body.append(f"{', '.join(names)} = {operation}")
        self.sizes |= dict(zip(names, sizes, strict=True))
        self.unread |= set(names)
        return names[0]

    def operand(self, size=None):
        chance = self.rng.random()
        fitting = [name for name, lanes in self.sizes.items() if size in (None, lanes)]
        size = size or self.size()
        if chance < 0.08:
            name = self.add(f"ub.poison : {self.type(size)}", size)
        elif chance < 0.2:
            name = self.add(f"vector.broadcast %s : {self.element} to {self.type(size)}", size)
        else:
            name = fitting[-1] if chance < 0.7 else str(self.rng.choice(fitting))
        self.unread.discard(name)
        return name, self.sizes[name]

    def mask(self, labels):
        count, rng = self.size(), self.rng
        steps = np.arange(count) // rng.choice([1, 1, 2]) * rng.choice([0, 1, 1, 2, 3, -1])
        mask = (rng.choice([0, rng.integers(labels)]) + steps) % labels
        for _ in range(rng.choice([0, 0, 1, 3])):
            mask[rng.integers(count)] = rng.choice([-1, rng.integers(labels)])
        return mask.tolist()

    def grow(self):
        kind = self.rng.choice(["shuffle"] * 4 + ["transpose", "interleave", "deinterleave"])
        a, size = self.operand()
        flat = self.type(size)
        if kind == "transpose":
            shape = [math.gcd(size, int(self.rng.choice([2, 3, 4, 8])))]
            shape += [math.gcd(size // shape[0], int(self.rng.choice([1, 2, 4])))]
            shape += [size // math.prod(shape)]
            order = self.rng.permutation(3).tolist()
            before, after = self.type(*shape), self.type(*(shape[axis] for axis in order))
            self.body += [
                f"%cast{(at := len(self.sizes))} = vector.shape_cast {a} : {flat} to {before}",
                f"%moved{at} = vector.transpose %cast{at}, {order} : {before} to {after}",
            ]
            self.add(f"vector.shape_cast %moved{at} : {after} to {flat}", size)
        elif kind == "interleave" and size <= 2 * self.lanes:
            b, _ = self.operand(size)
            self.add(f"vector.interleave {a}, {b} : {flat} -> {self.type(2 * size)}", 2 * size)
        elif kind == "deinterleave" and size % 2 == 0:
            half = size // 2
            self.add(f"vector.deinterleave {a} : {flat} -> {self.type(half)}", half, half)
        else:
            b, other = self.operand()
            mask = self.mask(size + other)
            self.add(f"vector.shuffle {a}, {b} {mask} : {flat}, {self.type(other)}", len(mask))

    def text(self):
        for _ in range(self.rng.integers(1, 7)):
            self.grow()
        results = {name: self.type(self.sizes[name]) for name in sorted(self.unread)}
        return function(", ".join([*self.arguments, f"%s: {self.element}"]), self.body, results)


@cache
def generated(target):
    rng = np.random.default_rng(len(target))
    texts = [RandomFunction(rng).text().replace("@f", f"@f{number}") for number in range(150)]
    return "".join(texts), lowered("".join(texts), target)


def assert_same_lanes(before, after, target="aie2p"):
    rng = np.random.default_rng(0)
    for old, new in zip(functions_of(before), functions_of(after), strict=True):
        arguments = random_arguments(old, rng)
        results = (evaluate(each, arguments, target) for each in (old, new))
        for wanted, found in zip(*results, strict=True):
            assert np.array_equal(found[wanted != POISON], wanted[wanted != POISON]), old.sym_name


def checked(text, target="aie2p"):
    after = lowered(text, target)
    assert_same_lanes(text, after, target)
    assert lowered(after, target) == after
    return after


@pytest.mark.parametrize("target", ["aie2", "aie2p"])
class TestGeneratedFunctions:
    def test_they_compute_the_same_lanes(self, target):
        before, after = generated(target)
        assert_same_lanes(before, after, target)
        for name in ("transpose", "interleave", "deinterleave"):
            assert after.count(f"vector.{name}") < 0.6 * before.count(f"vector.{name}")
        assert {"shuffle", "shift", "sel", "broadcast_scalar"} == set(
            re.findall(r"aievec\.(\w+)", after)
        )

    def test_a_second_run_changes_nothing(self, target):
        after = generated(target)[1]
        assert lowered(after, target) == after

    def test_real_mlir_accepts_the_output(self, llvm_tool, target):
        assert_mlir_accepts(llvm_tool("mlir-opt"), generated(target)[1])


def test_a_transpose_of_any_rank_is_a_flat_shuffle():
    before, after = "vector<1x4x1x4xf32>", "vector<4x1x4x1xf32>"
    body = [f"%0 = vector.transpose %a, [3, 0, 1, 2] : {before} to {after}"]
    text = checked(function(f"%a: {before}", body, {"%0": after}))
    assert ops_of(text) == ["vector.shape_cast", "aievec.shuffle", "vector.shape_cast"]
    assert "[t32_4x4] : vector<16xf32>" in text


def test_only_the_read_half_of_a_deinterleave_is_made():
    body = [f"%0, %1 = vector.deinterleave %a : vector<32xi32> -> {V16}"]
    text = checked(function("%a: vector<32xi32>", body, {"%1": V16}))
    assert re.findall(r"\[(t\w+)\]", text) == ["t32_16x2_hi"]
    assert "deinterleave" not in text


@pytest.mark.parametrize(
    "mask",
    [range(8, 16), [*range(8), *range(24, 32)], [0, 17, *range(2, 16)], [5] * 16, [0], [-1]],
    ids=["a half", "halves in place", "a select", "a splat", "one low lane", "poison"],
)
def test_what_llvm_does_as_well_is_left_alone(mask):
    result = {"%0": f"vector<{len(mask)}xi32>"}
    text = function(f"%a: {V16}, %b: {V16}", [shuffle("%0", "%a", "%b", mask)], result)
    assert lowered(text) == opt(text)


@pytest.mark.parametrize(
    ("source", "result", "operation"),
    [
        ("vector<4x4xindex>", None, "transpose %a, [1, 0] : {0} to {1}"),
        ("vector<8x8xi1>", None, "transpose %a, [1, 0] : {0} to {1}"),
        ("vector<8x8xi4>", None, "transpose %a, [1, 0] : {0} to {1}"),
        ("vector<2x2xi128>", None, "transpose %a, [1, 0] : {0} to {1}"),
        ("vector<[4]x4xi32>", "vector<4x[4]xi32>", "transpose %a, [1, 0] : {0} to {1}"),
        ("vector<100000x100000xi8>", None, "transpose %a, [1, 0] : {0} to {1}"),
        ("vector<2x16xi32>", None, "shuffle %a, %a [1, 0] : {0}, {0}"),
        ("vector<i32>", "vector<2xi32>", "interleave %a, %a : {0} -> {1}"),
        ("vector<1024xi32>", "vector<3xi32>", "shuffle %a, %b [5, 1030, 1] : {0}, {0}"),
    ],
)
def test_what_the_planner_does_not_take_is_left_alone(source, result, operation):
    result = result or source
    body = [f"%0 = vector.{operation.format(source, result)}"]
    text = function(f"%a: {source}, %b: {source}", body, {"%0": result})
    assert lowered(text) == opt(text)


def chain(masks, *also):
    body = [shuffle(f"%v{at + 1}", f"%v{at}", f"%v{at}", mask) for at, mask in enumerate(masks)]
    return function(f"%v0: {V16}", body, dict.fromkeys([f"%v{len(masks)}", *also], V16))


def rotations(*counts):
    return [np.roll(np.arange(16), -count) for count in counts]


def test_feeding_shuffles_are_folded_three_levels_deep():
    assert ops_of(checked(chain(rotations(1, 2, 3, 10)))) == []
    assert re.findall(r"constant (\d+)", checked(chain(rotations(5, 1, 2, 3, 10)))) == ["20"]


def test_a_feeder_with_another_user_is_not_folded():
    assert ops_of(checked(chain(rotations(1, 15), "%v1"))) == ["aievec.shift"] * 2


def test_a_fold_that_a_later_rewrite_allows_is_made_in_the_same_run():
    body = [
        shuffle("%mixed", "%a", "%b", [16, *range(1, 16)]),
        shuffle("%restored", "%mixed", "%a", [16, *range(1, 16)]),
        shuffle("%other", "%a", "%mixed", TRANSPOSE_4X4),
    ]
    text = function(f"%a: {V16}, %b: {V16}", body, {"%restored": V16, "%other": V16})
    assert ops_of(checked(text)) == ["aievec.shuffle"]


def test_a_folded_plan_must_beat_the_estimate_of_the_unfolded_op():
    text = checked(chain([TRANSPOSE_4X4, [1] * 16]))
    assert ops_of(text) == ["aievec.shuffle", "vector.shuffle"]


def test_the_unfolded_plan_wins_where_it_is_shorter():
    scrambled = [3, 0, 7, 7, 12, 1, 9, 4, 15, 2, 8, 5, 14, 6, 11, 10]
    assert re.findall(r"aievec.*", checked(chain([scrambled, TRANSPOSE_4X4])))[-1].count("t32_4x4")


def test_a_broadcast_scalar_is_a_splat_source():
    body = [f"%b = vector.broadcast %s : i32 to {V16}", shuffle("%0", "%a", "%b", range(1, 17))]
    text = checked(function(f"%a: {V16}, %s: i32", body, {"%0": V16}))
    assert ops_of(text)[0] == "aievec.broadcast_scalar"
    assert len(ops_of(text)) == 2


def test_a_poison_source_frees_its_lanes():
    mask = [16 + at if at % 3 == 0 else label for at, label in enumerate(TRANSPOSE_4X4)]
    body = [f"%p = ub.poison : {V16}", shuffle("%0", "%a", "%p", mask)]
    assert ops_of(checked(function(f"%a: {V16}", body, {"%0": V16}))) == ["aievec.shuffle"]


def test_constants_that_an_earlier_function_loaded_decide_between_plans():
    def shifts(text):
        return re.findall(r"constant (\d+)", checked(text).split("func.func")[-1])

    earlier = chain(rotations(2)).replace("@f", "@earlier")
    assert shifts(chain(rotations(1, 2))) == ["12"]
    assert shifts(earlier + chain(rotations(1, 2))) == ["4", "8"]


def test_ops_in_loops_are_rewritten_in_place_with_their_location():
    text = f"""func.func @f(%m: memref<64xi32>, %n: index) {{
      scf.for %i = %n to %n step %n {{
        %0 = vector.load %m[%i] : memref<64xi32>, {V16}
        {shuffle("%1", "%0", "%0", TRANSPOSE_4X4)} loc("kernel.py":7:3)
        vector.store %1, %m[%i] : memref<64xi32>, {V16}
      }}
      return
    }}"""
    after = opt(text, "builtin.module(func.func(aievec-plan-shuffles))", debuginfo=True)
    alias = re.search(r"vector.load .*\n.*aievec.shuffle .* loc\((#\w+)\)\n.*vector.store", after)[
        1
    ]
    assert f'{alias} = loc("kernel.py":7:3)' in after


def test_shuffles_that_feed_each_other_in_a_graph_region_end():
    text = "\n".join(
        [shuffle("%0", "%1", "%1", TRANSPOSE_4X4), shuffle("%1", "%0", "%0", [0] * 16)]
    )
    assert lowered(text) == opt(text)


def test_a_long_chain_needs_no_deep_recursion():
    assert len(ops_of(checked(chain(rotations(1) * 2000)))) <= 500


def test_the_target_is_that_of_the_modules_devices_unless_given():
    reverse = chain([range(15, -1, -1)])

    def flips(device, target=None):
        return "t32_1x16_flip" in lowered(f"aie.device({device}) {{\n{reverse}}}", target)

    assert "t32_1x16_flip" in lowered(reverse)
    assert (flips("npu2"), flips("npu1_2col"), flips("npu2", "aie2")) == (True, False, False)
    with pytest.raises(aiekit.Error, match="give aievec-plan-shuffles an aie-target"):
        flips("xcve2802")


def test_the_flag_takes_upstreams_spelling(cli):
    text = chain([range(15, -1, -1)])
    assert cli("opt", "--aievec-plan-shuffles=aie-target=aie2", stdin=text).stdout.strip() == (
        lowered(text, "aie2").strip()
    )
    wrong = cli("opt", "--aievec-plan-shuffles=aie-target=aie9", stdin=text)
    assert wrong.returncode != 0
    assert "aie9" in wrong.stderr
