"""The native planner against the plain Python twins."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import aiekit
from aiekit import reference
from aiekit.hw.modes import modes_of, widest_broadcast_bits
from aiekit.reference.lanes import positions_read

targets = st.sampled_from(["aie2p", "aie2"])
dtypes = st.sampled_from(["i8", "i16", "f16", "i32", "i64"])
op_sets = st.sampled_from(
    [
        None,
        "shuffle,splat",
        "shuffle,splat,shift,select",
        "splat,shift,select",
        "splat,select,broadcast",
    ]
)


def lanes_in_register(dtype):
    return 512 // int(dtype[1:])


@st.composite
def gathers(draw, registers=3):
    """Runs with random starts, strides and lengths, so that some are regular and some are not."""
    dtype = draw(dtypes)
    size = lanes_in_register(dtype)
    source = st.just("scalar") | st.just(size) | st.integers(1, size * registers)
    sources = draw(st.lists(source, min_size=1, max_size=registers))
    labels = sum(1 if lanes == "scalar" else lanes for lanes in sources)
    length = draw(st.integers(1, size * registers) | st.just(size))
    rng = draw(st.randoms(use_true_random=False))
    longest = draw(st.sampled_from([1, 4, size // 2, 2 * size]))
    lanes = []
    while len(lanes) < length:
        start = rng.choice([0, len(lanes), size // 2, rng.randrange(labels)])
        stride = rng.choice([1, 1, 1, 0, -1, 2, 3])
        run = [
            (start + i * stride) % labels
            for i in range(rng.choice([longest, rng.randint(1, longest)]))
        ]
        lanes += [-1] * len(run) if rng.random() < 0.15 else run
    return aiekit.Gather(lanes[:length], sources, dtype=dtype)


@st.composite
def programs(draw, lengths, sources=(1, 2)):
    """A target, the gather that a random program carries out, and the program's length."""
    target, count, length = draw(targets), draw(st.sampled_from(sources)), draw(lengths)
    rng = draw(st.randoms(use_true_random=True))
    registers = [list(range(64 * k, 64 * k + 64)) for k in range(count)]
    for _ in range(length):
        bits = rng.choice([b for b in (8, 16, 32, 64, 128) if b <= widest_broadcast_bits(target)])
        shuffle = {"op": "shuffle", "mode": rng.choice(list(modes_of(target)))}
        node = rng.choice(
            [
                shuffle,
                shuffle,
                {"op": "shift", "bytes": rng.randrange(64)},
                {"op": "select", "bits": 8, "mask": hex(rng.getrandbits(64))},
                {"op": "broadcast", "bits": bits, "index": rng.randrange(512 // bits)},
            ]
        )
        lhs, rhs = rng.sample([registers[-1], rng.choice(registers)], 2)
        registers.append([(lhs + rhs)[at] for at in positions_read(node, target)])
    poison = rng.choice([0, 0, 0.3, 0.9])
    lanes = [-1 if rng.random() < poison else label for label in registers[-1]]
    return target, aiekit.Gather(lanes, [64] * count, dtype="i8"), length


@settings(max_examples=300)
@given(gathers(), targets, op_sets)
def test_every_gather_gets_right_plans_within_its_ops(gather, target, ops):
    plans = aiekit.Planner(target, ops=ops).candidates(gather)
    if ops is None or "shuffle" in ops or "shift" in ops:
        assert plans
    assert [plan.cost for plan in plans] == sorted(plan.cost for plan in plans)
    for plan in plans:
        assert reference.simulate(gather, plan)
        assert plan.lower_bound <= plan.cost
        assert {node["op"] for node in plan.nodes} <= {"source", *plan.ops}


@settings(max_examples=500)
@given(gathers())
def test_estimates_agree(gather):
    assert aiekit.estimate_llvm_cost(gather) == reference.estimate_llvm_cost(gather)


@settings(max_examples=200)
@given(gathers(), st.data())
def test_simulators_agree_on_damaged_plans(gather, data):
    answer = json.loads(aiekit.plan(gather).to_json())
    nodes = answer["plans"][0]["nodes"]
    for index, node in enumerate(nodes):
        if "lhs" in node and data.draw(st.integers(0, len(nodes))) == 0:
            node["lhs"] = data.draw(st.integers(0, index - 1))
    damaged = aiekit.Plan.from_json(answer)
    assert aiekit.simulate(gather, damaged) == reference.simulate(gather, damaged)


def test_both_simulators_reject_a_plan_for_another_gather():
    plan = aiekit.plan([1, 0, 2], dtype="i32")
    other = aiekit.Gather([1, 2, 0], dtype="i32")
    assert not aiekit.simulate(other, plan)
    assert not reference.simulate(other, plan)


@settings(max_examples=600)
@given(programs(st.integers(1, 4)))
def test_no_bound_exceeds_a_known_program_and_short_ones_are_found(program):
    target, gather, length = program
    plan = aiekit.plan(gather, target=target)
    assert plan.lower_bound <= length
    if length <= 2:
        assert plan.optimal


@settings(max_examples=40)
@given(programs(st.just(3)))
def test_max_effort_keeps_its_tighter_bound_sound(program):
    target, gather, length = program
    plan = aiekit.plan(gather, target=target, effort="max")
    assert plan.lower_bound <= length
    assert plan.cost <= aiekit.plan(gather, target=target).cost


def check_against_every_short_program(gather, target, ops):
    plans = aiekit.Planner(target, ops=ops).candidates(gather)
    shortest = reference.shortest_cost(gather, 2, target=target, ops=ops)
    if shortest is None:
        assert all(plan.cost > 2 for plan in plans)
    else:
        assert plans[0].lower_bound <= shortest == plans[0].cost


@settings(max_examples=15)
@given(programs(st.integers(2, 3), sources=[1]))
def test_no_program_is_shorter_than_the_bound(program):
    check_against_every_short_program(program[1], program[0], None)


@settings(max_examples=30)
@given(gathers(registers=1), targets, op_sets)
def test_no_program_is_shorter_than_the_bound_with_other_widths_and_ops(gather, target, ops):
    check_against_every_short_program(gather, target, ops)


@pytest.mark.parametrize(
    ("lanes", "sources", "cost"),
    [
        ([*range(16)], [16], 0),
        ([*range(3, 16), 0, 1, 2], [16], 1),
        ([0, 17, 2, 19], [16, 16], 1),
        ([0, 16, 2, 16], [16, "scalar"], 2),
        ([*range(15, -1, -1), *range(1, 17)], [32], 2),
    ],
)
def test_the_exhaustive_search_on_worked_examples(lanes, sources, cost):
    gather = aiekit.Gather(lanes, sources, dtype="i32")
    assert reference.shortest_cost(gather) == cost
    assert cost == 0 or reference.shortest_cost(gather, cost - 1) is None
