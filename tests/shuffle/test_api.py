"""The public API: gathers, plans, the planner and their stored forms."""

import copy
import json
import pickle
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import aiekit
from aiekit import Gather, Plan, Planner
from shuffle.sample_plans import sample_plans, stored_plan

STORED = Path(__file__).with_name("data").joinpath("plan-format-1.json").read_text()
TRANSPOSE = Gather(np.arange(16).reshape(4, 4).T, dtype="i32")
SOURCE = {"op": "source", "source": 0, "chunk": 0}


def test_planning_and_every_output_leave_xdsl_unimported():
    program = """if True:
        import sys, aiekit.cli.plan
        plan = aiekit.plan("(r c) -> (c r)", r=4, c=4, dtype="i32")
        plan.to_cpp(), plan.to_mlir(), plan.to_svg(), plan.to_text(), plan.to_json()
        assert not {"xdsl", "rich"} & set(sys.modules)
    """
    subprocess.run([sys.executable, "-c", program], check=True)


def test_a_plan_states_its_figures():
    plan = aiekit.plan(TRANSPOSE, target="aie2")
    assert (plan.cost, plan.modes, plan.constants) == (1, ("t32_4x4",), {("mode", 34)})
    assert (plan.gather, plan.target, plan.results) == (TRANSPOSE, "aie2", (1,))
    assert plan.optimal == (plan.lower_bound == 1)
    assert aiekit.estimate_llvm_cost(TRANSPOSE) == 24


def test_a_stored_format_1_plan_opens_and_is_written_the_same():
    plan = Plan.from_json(STORED)
    assert (plan.cost, plan.lower_bound, plan.optimal, plan.results) == (5, 2, False, (6, None, 3))
    assert plan.constants == {("mode", 5), ("shift", 8), ("mask", 6)}
    assert (plan.gather.dtype, plan.gather.sources) == ("f32", (32, "scalar"))
    assert aiekit.simulate(plan.gather, plan)
    first, second = plan.apply(np.arange(32, dtype=np.float32).reshape(4, 8), 0.5)
    assert first[0].tolist() == [5, 3, 2, *range(11, 32, 2), 0.5, 0.5]
    assert second[[0, 1, 3]].tolist() == [1, 3, 7]
    assert json.loads(plan.to_json()) == json.loads(STORED)


@pytest.mark.parametrize("target", ["aie2", "aie2p"])
def test_gathers_and_plans_survive_json_pickle_and_copy(target):
    for plan in sample_plans(target, 30):
        for original in (plan, plan.gather):
            read = type(original).from_json
            text = original.to_json()
            twins = [read(text), read(text.encode()), read(json.loads(text)), read("\ufeff" + text)]
            twins += [pickle.loads(pickle.dumps(original)), copy.deepcopy(original)]
            assert all(twin == original and hash(twin) == hash(original) for twin in twins)


def test_gathers_differ_by_type_and_shapes():
    lanes = np.arange(16)
    gathers = [
        Gather(lanes, dtype="i32"),
        Gather(lanes, dtype="f32"),
        Gather(lanes.reshape(4, 4), dtype="i32"),
        Gather(lanes, [(4, 4)], dtype="i32"),
        Gather(lanes, [8, 8], dtype="i32"),
    ]
    assert len(set(gathers)) == len(gathers)
    assert [aiekit.plan(gather).gather for gather in gathers] == gathers


def test_a_repeated_gather_is_searched_once():
    again, planner = Gather(np.arange(16).reshape(4, 4).T, dtype="int32"), Planner()
    assert aiekit.plan(again) is aiekit.plan(TRANSPOSE)
    assert planner.candidates(again) is planner.candidates(TRANSPOSE)


def test_ops_limit_the_instructions():
    rotation = np.roll(np.arange(16), 3)
    for ops in ("shift", ["shift", "select"], {"shift"}, " shift, select,"):
        assert [node["op"] for node in aiekit.plan(rotation, dtype="i32", ops=ops).nodes[1:]] == [
            "shift"
        ]
    assert Planner(ops="select").candidates(TRANSPOSE) == ()
    assert Planner(ops="select").choose(TRANSPOSE) is None
    with pytest.raises(aiekit.Error, match="found no plan"):
        aiekit.plan(TRANSPOSE, ops="select")


def test_choose_takes_only_what_beats_the_estimate():
    planner = Planner()
    assert planner.choose(TRANSPOSE) == aiekit.plan(TRANSPOSE)
    for lanes in (range(16), range(8, 16), [3] * 16):
        assert planner.choose(Gather(lanes, [16], dtype="i32")) is None


def test_choose_prefers_a_longer_plan_on_constants_already_used(monkeypatch):
    def rotating(*counts):
        lanes = np.roll(np.arange(16), -sum(counts)).tolist()
        shifts = [{"op": "shift", "lhs": n, "rhs": n, "bytes": 4 * c} for n, c in enumerate(counts)]
        gather = {"elem_bits": 32, "sources": [{"lanes": 16}], "target": lanes}
        return stored_plan(gather, [SOURCE, *shifts], [len(counts)])

    short, long = rotating(1, 2, 3), rotating(2, 2, 1, 1)
    planner = Planner()
    monkeypatch.setattr(planner, "candidates", lambda _: (short, long))
    assert (planner.rank(short), planner.rank(long)) == ((6, 3, 3), (6, 2, 4))
    assert planner.choose(short.gather) is long
    planner.note_used(rotating(3))
    assert planner.choose(short.gather) is short
    planner.note_used(long)
    assert planner.rank(long) == (4, 0, 4)


def test_simulate_judges_a_callers_own_plan():
    def own(mode):
        return {
            "nodes": [SOURCE, {"op": "shuffle", "mode": mode, "lhs": 0, "rhs": 0}],
            "results": [1],
        }

    reverse = Gather(range(15, -1, -1), dtype="i32")
    assert aiekit.simulate(TRANSPOSE, own("t32_4x4"))
    assert not aiekit.simulate(TRANSPOSE, own("t32_8x2"))
    assert not aiekit.simulate(TRANSPOSE, own("t32_4x4") | {"results": [7]})
    assert not aiekit.simulate(reverse, aiekit.plan(TRANSPOSE))
    assert aiekit.simulate(reverse, own("t32_1x16_flip"))
    assert not aiekit.simulate(reverse, own("t32_1x16_flip"), target="aie2")


def test_plan_many_equals_plan_on_any_number_of_threads():
    rng = np.random.default_rng(0)
    masks = [rng.integers(-1, 32, 16) for _ in range(12)] * 2
    each = [aiekit.plan(mask, dtype="i32", sources=[16, 16], target="aie2") for mask in masks]
    for jobs in (1, 2, None, 10**6):
        many = aiekit.plan_many(
            iter(masks), jobs, dtype="i32", sources=iter([16, 16]), target="aie2"
        )
        assert many == each
        assert many[0] is many[12]
    assert aiekit.plan_many([]) == []


def test_plan_many_stops_on_ctrl_c(monkeypatch):
    rng = np.random.default_rng(0)
    gathers = [Gather(rng.permutation(1024), dtype="u8") for _ in range(4000)]
    finished = []
    start = aiekit.shuffle.planner.start_batch

    def start_then_interrupt(*arguments):
        threading.Timer(0.1, signal.raise_signal, [signal.SIGINT]).start()
        return start(*arguments)

    monkeypatch.setattr(aiekit.shuffle.planner, "start_batch", start_then_interrupt)
    monkeypatch.setattr(aiekit.Plan, "_from_answer", lambda *answer: finished.append(answer))
    with pytest.raises(KeyboardInterrupt):
        aiekit.plan_many(gathers, jobs=1)
    assert not finished


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Gather([16], [16], dtype="i32"), "label 16, but the sources have 16"),
        (lambda: Gather([], dtype="i32"), "target is empty"),
        (lambda: Gather([0], dtype="i4"), "'i4'.*8 to 64 bits"),
        (lambda: Gather([0], dtype=np.complex64), "unsupported element type"),
        (lambda: Gather([0], dtype=None), "unsupported element type"),
        (lambda: Gather([0] * 1025, dtype="i32"), "65 registers.*limit is 64"),
        (lambda: Gather([0], [1025], dtype="i32"), "65 registers.*limit is 64"),
        (lambda: Gather([10**18], dtype="u8"), "limit is 64"),
        (lambda: Gather([10**30], dtype="u8"), "64-bit integers"),
        (lambda: Gather(np.array([2**64 - 1], np.uint64), [4], dtype="u8"), "beyond the sources"),
        (lambda: Gather([0], [10**5000], dtype="u8"), "limit is 64"),
        (lambda: Gather(range(10**30), dtype="u8"), "limit is 64"),
        (lambda: Gather(np.broadcast_to(0, (10**6, 10**6)), dtype="u8"), "limit is 64"),
        (lambda: Gather(np.zeros((1,) * 30, int), dtype="u8"), "30 axes: the limit is 24"),
        (lambda: Gather([0], iter(lambda: 1, 0), dtype="u8"), "too many sources"),
        (lambda: Gather([0], [(-2, -8)], dtype="u8"), "-2x-8 lanes"),
        (lambda: Gather([0], [0], dtype="u8"), "at least 1"),
        (lambda: Gather([0], 16, dtype="u8"), "sources must be a list"),
        (lambda: Gather([0], "16", dtype="u8"), "sources must be a list"),
        (lambda: Gather([0.5], dtype="u8"), "not float64"),
        (lambda: Gather([True], dtype="u8"), "not bool"),
        (lambda: Gather([[0], [1, 2]], dtype="u8"), "do not form an array"),
        (lambda: aiekit.plan([0]), "dtype="),
        (lambda: aiekit.plan(TRANSPOSE, dtype="u8"), "already has"),
        (lambda: aiekit.plan(TRANSPOSE, taget="aie2"), "unknown keywords.*taget"),
        (lambda: aiekit.plan(TRANSPOSE, target="npu2"), "npu2.*aie2, aie2p"),
        (lambda: aiekit.plan(TRANSPOSE, target="\udcff"), "unknown target"),
        (lambda: aiekit.plan(TRANSPOSE, effort=3), "default, max"),
        (lambda: aiekit.plan(TRANSPOSE, ops="shufle"), "shufle.*shuffle, splat"),
        (lambda: aiekit.plan(TRANSPOSE, ops=3), "list of names"),
        (lambda: aiekit.plan_many(TRANSPOSE), "list of gathers"),
        (lambda: aiekit.plan_many([TRANSPOSE], 0), "1 or more"),
        (lambda: aiekit.plan_many([TRANSPOSE], 1.5), "1 or more"),
        (lambda: Planner().candidates([0]), "expected a Gather"),
        (lambda: Planner().note_used(None), "expected a Plan"),
        (lambda: aiekit.simulate(TRANSPOSE, {"nodes": 3}), "expected a sequence"),
        (lambda: Plan.from_json("{"), "not valid JSON"),
        (lambda: Plan.from_json("[" * 10**5), "not valid JSON"),
        (lambda: Plan.from_json('{"id": 1, "error": "bad"}'), "is an error"),
        (lambda: Plan.from_json(STORED.replace('"format":1', '"format":2')), "format 2 is not 1"),
        (lambda: Plan.from_json(STORED.replace('"lhs":4', '"lhs":9')), "not an earlier node"),
        (lambda: Plan.from_json(STORED.replace('"aie2p"', '"aie2"')), "no broadcast of 64-bit"),
        (lambda: Plan.from_json(STORED.replace('bound":2', 'bound":6')), "outside 0 to the cost"),
        (lambda: Plan.from_json(STORED.replace("[4,8]", "[4,4]")), "not those of the sources"),
        (lambda: Plan.from_json(STORED.replace("[2,16]", "[2,8]")), "do not hold the target"),
        (lambda: Plan.from_json(STORED.replace('"f32"', '"u8"')), "elem_bits = 32"),
    ],
)
def test_bad_input_is_an_error_that_names_the_cause(call, message):
    with pytest.raises(aiekit.Error, match=message):
        call()


def places_in(document):
    for key in document if isinstance(document, dict) else range(min(len(document), 8)):
        yield document, key
        if isinstance(document[key], dict | list):
            yield from places_in(document[key])


JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 70) | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=2),
    max_leaves=4,
)


@pytest.mark.filterwarnings("ignore:this MLIR is not")
@settings(max_examples=300)
@given(st.data(), JSON)
def test_a_damaged_plan_is_refused_or_can_be_written_in_every_format(data, value):
    document = json.loads(STORED)
    places = list(places_in(document))
    parent, key = places[data.draw(st.integers(0, len(places) - 1))]
    parent[key] = value
    try:
        plan = Plan.from_json(json.dumps(document))
    except aiekit.Error:
        return
    assert all([plan.to_text(), plan.to_svg()])
    for write_code in lambda: plan.to_cpp(kernel=True), plan.to_mlir:
        if aiekit.simulate(plan.gather, plan):
            assert write_code()
        else:
            with pytest.raises(aiekit.Error, match="the plan is wrong"):
                write_code()
    assert Plan.from_json(plan.to_json()) == plan
