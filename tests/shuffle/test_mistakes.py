"""Mistakes that would silently give another result, lose something, or raise a raw error."""

import copy
import json
import pickle
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import aiekit
from aiekit import Gather, Plan, Planner, ShuffleError

LINE = '{"elem_bits": 32, "sources": [{"lanes": 16}], "target": [1, %d]}\n'
MLIR = "module {\n}\n"
COPIES = [copy.copy, copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))]


@pytest.mark.parametrize("dtype", ["u16", "bf16", "f32"])
@pytest.mark.parametrize(
    "function",
    [
        lambda a: a.byteswap(),
        lambda a: a.reshape(-1, 16 // a.itemsize).T,
        lambda a: np.roll(a, np.asarray(a).dtype.itemsize),
        lambda a: a[: a.nbytes // 16],
        lambda a: np.roll(a, a.strides[0]),
        lambda a: np.pad(np.roll(a, len(a.tobytes()) // 32), 1, constant_values=-1),
        lambda a: a.view(np.uint8),
    ],
)
def test_a_traced_function_may_not_read_bytes_or_sizes(function, dtype):
    with pytest.raises(ShuffleError, match="may only move"):
        Gather.trace(function, [32], dtype=dtype)


def test_a_traced_function_may_draw_a_random_order():
    gather = Gather.trace(np.random.default_rng(1).permutation, [16], dtype="i32")
    assert gather.lanes == tuple(np.random.default_rng(1).permutation(16))


def test_a_label_below_minus_one_warns_and_accepts_anything(cli):
    with warnings.catch_warnings(action="error"):
        usual = Gather([1, -1], [16], dtype="i32")
    for make in (
        lambda: aiekit.plan([1, -3], sources=[16], dtype="i32").gather,
        lambda: aiekit.plan_many([[1, -3]], sources=[16], dtype="i32")[0].gather,
        lambda: Gather.from_json(LINE % -3),
    ):
        with pytest.warns(UserWarning, match="-3 accepts anything") as said:
            assert make().lanes == usual.lanes
        assert said[0].filename == __file__
    done = cli("plan", "--mask", "1,-3", "--dtype", "i32")
    assert (done.returncode, done.stderr[:21]) == (0, "warning: the label -3")
    done = cli("plan", "--batch", "-", stdin=LINE % -1 + LINE % -3)
    assert (done.returncode, done.stderr[:29]) == (0, "warning: line 2: the label -3")


def test_masked_labels_accept_anything():
    labels = np.ma.masked_equal(np.array([3, 99, 1], np.uint8), 99)
    assert Gather(labels, dtype="i32") == Gather([3, -1, 1], dtype="i32")
    traced = Gather.trace(lambda a: np.ma.array(a, mask=[0, 1, 0]), [3], dtype="i32")
    assert traced.lanes == (0, -1, 2)


def test_a_mask_moves_with_its_lanes():
    data = np.ma.masked_greater(np.arange(16, dtype=np.float32).reshape(4, 4), 12)
    assert aiekit.plan("r c -> c r", r=4, c=4, dtype="f32").apply(data).tolist() == data.T.tolist()


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
def test_a_matrix_is_an_index_array():
    assert Gather(np.matrix([[0, 1], [2, 3]]).T, dtype="u8").lanes == (0, 2, 1, 3)


@pytest.mark.parametrize("array", [np.arange(3), np.array(3.5), np.array(["a", "b"])])
def test_an_array_in_the_wrong_place_is_our_error(array):
    plan = aiekit.plan([1, 0], dtype="i32")
    calls = [
        lambda: plan.to_cpp(array),
        lambda: plan.to_mlir(array),
        lambda: plan.to_svg(array),
        lambda: aiekit.simulate(plan.gather, plan, target=array),
        lambda: aiekit.plan_many([plan.gather], array),
        lambda: aiekit.plan("a -> a", a=array, dtype="u8"),
        lambda: aiekit.plan([0], dtype=array),
        lambda: Gather.from_json(array),
        lambda: Gather.trace(array, [4], dtype="u8"),
        lambda: Plan.from_json({"format": array}),
        *(
            lambda key=key: aiekit.plan(plan.gather, **{key: array})
            for key in ("target", "ops", "effort")
        ),
        lambda: plan.to_cpp(kernel=array) if array.ndim else aiekit.plan_many(array),
    ]
    for call in calls:
        with pytest.raises(ShuffleError):
            call()


@pytest.mark.parametrize("duplicate", COPIES)
def test_copies_keep_every_field(duplicate):
    gather = Gather.trace(lambda a, b: (a.T, b[None]), [(4, 8), "scalar"], dtype="bf16")
    planner = Planner("aie2", ops="shuffle,splat", effort="max")
    plan = planner.candidates(gather)[0]
    assert (duplicate(gather), duplicate(plan)) == (gather, plan)
    planner.note_used(plan)
    other = duplicate(planner)
    rotation = aiekit.plan([1, 2, 3], dtype="i32")
    assert other.rank(plan) == planner.rank(plan)
    assert other.candidates(rotation.gather) == planner.candidates(rotation.gather)
    other.note_used(rotation)
    assert (other.rank(rotation)[1], planner.rank(rotation)[1]) == (0, 1)


def test_threads_may_share_a_planner():
    gathers = [Gather(np.roll(np.arange(64), n % 16), dtype="i16") for n in range(64)]
    planner = Planner()

    def use(gather):
        planner.note_used(plan := planner.candidates(gather)[0])
        return plan, planner.rank(plan)[1]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(use, gathers)) == [(aiekit.plan(each), 0) for each in gathers]


@pytest.mark.parametrize(
    "flags", [["--batch", "both"], ["--batch", "-"], ["--mask", "-", "--dtype", "u8"]]
)
def test_the_output_may_not_be_the_input(tmp_path, flags):
    both, text = tmp_path / "both", "1,0" if "--mask" in flags else LINE % 0
    both.write_text(text)
    with both.open() as stdin:
        command = [sys.executable, "-m", "aiekit", "plan", *flags, "-o", both]
        done = subprocess.run(command, stdin=stdin, cwd=tmp_path, capture_output=True, check=False)
    assert (done.returncode, both.read_text()) == (2, text)


def test_a_file_of_another_kind_names_what_reads_it(cli, tmp_path):
    stored = aiekit.plan([1, 0], dtype="i32").to_json()
    (tmp_path / "g.jsonl").write_text(LINE % 0)
    assert "plan --batch" in cli("plan", "g.jsonl", cwd=tmp_path).stderr
    assert "Plan.from_json" in cli("plan", "--batch", "-", stdin=stored).stderr
    assert "aiekit opt" in cli("plan", "--batch", "-", stdin=MLIR).stderr
    assert "aiekit opt" in cli("plan", "--mask", "-", "--dtype", "u8", stdin=MLIR).stderr
    with pytest.raises(ShuffleError, match=r"Plan\.from_json"):
        Gather.from_json(stored)
    with pytest.raises(ShuffleError, match="plan --batch"):
        Plan.from_json(LINE % 0)


def test_nodes_and_results_are_what_a_batch_writes(cli):
    gather = Gather(np.random.default_rng(3).integers(-1, 65, 70), [64, "scalar"], dtype="i16")
    plan = aiekit.plan(gather)
    written = json.loads(cli("plan", "--batch", "-", stdin=gather.to_json()).stdout)["plans"][0]
    assert json.dumps([plan.nodes, plan.results]) == json.dumps([*written.values()][1:])
