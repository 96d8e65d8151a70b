"""Each search on the kind of gather that it is for. The limits follow from its construction."""

import itertools
import re

import numpy as np
import pytest

import aiekit
from aiekit import reference

both_targets = pytest.mark.parametrize("target", ["aie2p", "aie2"])


def planned(lanes, dtype, **options):
    plan = aiekit.plan(lanes, dtype=dtype, **options)
    assert reference.simulate(plan.gather, plan)
    return plan


def transposed(rows, columns):
    return np.arange(rows * columns).reshape(rows, columns).T


@both_targets
def test_a_transpose_of_whole_registers_meets_the_entropy_bound(target):
    plan = planned(transposed(16, 16), "i32", target=target)
    assert (plan.cost, plan.lower_bound) == (64, 64)


@both_targets
def test_every_order_of_five_axes_takes_at_most_five_stages(target):
    for order in itertools.permutations(range(5)):
        lanes = np.arange(256).reshape(2, 4, 2, 4, 4).transpose(order)
        assert planned(lanes, "u8", target=target).cost <= 5 * 4


@both_targets
@pytest.mark.parametrize(
    ("rows", "columns", "most"),
    [(64, 3, 6 * 5), (3, 64, 6 * 4), (128, 3, 7 * 6), (32, 12, 5 * 6), (5, 64, 6 * 6)],
)
def test_odd_transposes_take_one_round_of_zips_for_each_factor_of_two(target, rows, columns, most):
    assert planned(transposed(rows, columns), "u8", target=target).cost <= most


@pytest.mark.parametrize("stride", [3, 5, 7, 9])
def test_an_odd_stride_is_selects_and_a_logarithmic_shifter(stride):
    assert planned(np.arange(64) * stride, "u8").cost <= stride - 1 + 2 * 5


def test_an_even_stride_unzips_its_sources_first():
    assert planned(np.arange(64) * 6, "u8").cost <= 3 + 2 + 2 * 5


def test_dropping_alpha_packs_each_source_once():
    assert planned(np.arange(256).reshape(64, 4)[:, :3], "u8").cost <= 4 * 9 + 3


def test_a_reversal_at_an_offset_reverses_each_source_once():
    assert planned(np.arange(150)[::-1], "u8").cost <= 3 * 2 + 3


@pytest.mark.parametrize(("registers", "most"), [(1, 24), (2, 2 * 26), (8, 8 * 30)])
def test_a_random_permutation_costs_no_more_than_its_benes_network(registers, most):
    lanes = np.random.default_rng(registers).permutation(64 * registers)
    assert planned(lanes, "u8").cost <= most


@both_targets
@pytest.mark.parametrize("dtype", ["u8", "i64"])
def test_the_largest_gathers_get_plans(target, dtype):
    size = 64 * 64 // np.dtype({"u8": "uint8", "i64": "int64"}[dtype]).itemsize
    rng = np.random.default_rng(0)
    for lanes in rng.permutation(size), rng.integers(size, size=size), transposed(64, size // 64):
        plan = planned(lanes, dtype, sources=[size], target=target)
        assert 64 <= plan.lower_bound <= plan.cost


@pytest.mark.parametrize("ops", ["shuffle", "shift,select", "select,broadcast"])
def test_small_instruction_sets_still_plan_anything(ops):
    lanes = np.random.default_rng(1).integers(96, size=48)
    plan = planned(lanes, "i16", ops=ops)
    assert {node["op"] for node in plan.nodes} == {"source", *ops.split(",")}


def test_candidates_trade_instructions_for_modes():
    gather = aiekit.Gather(transposed(8, 16), dtype="i16")
    sizes = [(plan.cost, len(plan.modes)) for plan in aiekit.Planner().candidates(gather)]
    assert sizes[0] == (8, 4)
    assert (12, 2) in sizes


def test_selects_use_the_widest_lanes_and_share_masks():
    keep = np.arange(128) % 64 // 4 % 3 == 0
    plan = planned(np.arange(128) + 128 * keep, "u8", sources=[128, 128])
    assert [node["bits"] for node in plan.nodes if node["op"] == "select"] == [32, 32]
    assert len(plan.constants) == 1


def test_max_effort_proves_more_and_finds_shorter_plans():
    rng = np.random.default_rng(2)
    gathers = [aiekit.Gather(rng.permutation(16), dtype="i32") for _ in range(6)]
    default, best = (aiekit.plan_many(gathers, effort=effort) for effort in ("default", "max"))
    assert {plan.lower_bound for plan in default} == {3}
    assert {plan.lower_bound for plan in best} == {4}
    assert sum(plan.cost for plan in best) < sum(plan.cost for plan in default)


def test_three_instructions_that_start_with_a_select_are_not_ruled_out():
    chosen = np.arange(64) + 64 * np.random.default_rng(3).integers(2, size=64)
    lanes = np.roll(chosen.reshape(8, 8).T.ravel(), 5)
    plan = planned(lanes, "u8", sources=[64, 64], effort="max")
    assert plan.lower_bound == 3


def test_a_transpose_with_no_side_a_power_of_two_is_unzips_after_an_odd_stride():
    stride_3, unzip = 2 + 2 * 3 + 1, 2
    assert planned(transposed(24, 6), "i32").cost <= 9 * (stride_3 + unzip)


@both_targets
@pytest.mark.parametrize("seed", range(5))
def test_free_lanes_do_not_hide_a_permutation_of_index_bits(target, seed):
    lanes = np.arange(256).reshape(2, 4, 2, 16).transpose(3, 0, 2, 1).ravel()
    is_free = np.random.default_rng(seed).random(256) < 0.5
    full = planned(lanes, "i16", target=target)
    partial = planned(np.where(is_free, -1, lanes), "i16", sources=[256], target=target)
    assert partial.cost <= full.cost


def test_a_single_lane_is_also_offered_as_a_splat():
    gather = aiekit.Gather([-1, 2], [16], dtype="i32")
    plans = aiekit.Planner(ops="shuffle,splat").candidates(gather)
    assert (1, 0) in [(plan.cost, len(plan.constants)) for plan in plans]


@pytest.mark.parametrize(("dtype", "period", "most"), [("i64", 5, 3), ("i32", 3, 6)])
def test_two_results_of_a_half_free_cycle_come_from_one_register(dtype, period, most):
    at = np.arange(2 * 512 // int(dtype[1:]))
    is_free = at % 2 == 1 if dtype == "i64" else at // 2 % 2 == 1
    gather = aiekit.Gather(np.where(is_free, -1, at % period), [len(at) // 2], dtype=dtype)
    assert aiekit.plan(gather).cost <= most
    assert re.search(r"winning strategy +pairs", aiekit.Planner().explain(gather))


def test_max_effort_is_never_longer_for_aie2p_than_for_aie2():
    windows = np.arange(16) * 2 + np.arange(4)[:, None]
    newer, older = (planned(windows, "i8", target=t, effort="max") for t in ("aie2p", "aie2"))
    assert newer.cost <= older.cost


def test_results_with_many_free_lanes_share_their_trees():
    is_wanted = np.isin(np.arange(32), [1, 2, 5, 7, 9, 12, 13, 19, 22, 24, 25, 26, 28, 30])
    lanes = np.where(is_wanted, np.arange(32) // 7, -1)
    assert planned(lanes, "i64", sources=[8]).cost <= 7
