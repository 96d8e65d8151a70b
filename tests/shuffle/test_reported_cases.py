"""Shuffles that people have asked about in public bug reports."""

import numpy as np
import pytest

import aiekit

both_targets = pytest.mark.parametrize("target", ["aie2", "aie2p"])


def test_an_arbitrary_i32_mask_on_aie2_gives_a_plan_and_cpp(cli):
    mask = [3, 0, 7, 7, 12, 1, 9, 4, 15, 2, 8, 5, 14, 6, 11, 10]
    plan = aiekit.plan(mask, dtype="i32", target="aie2")
    assert plan.apply(np.arange(16, dtype=np.int32)).tolist() == mask
    flags = ["--dtype", "i32", "--target", "aie2", "--emit", "cpp", "--name", "scramble"]
    header = cli("plan", "--mask", ",".join(map(str, mask)), *flags).stdout
    assert "v16int32 scramble(v16int32 in) {" in header
    assert header.count("const v") == plan.cost


@both_targets
def test_an_8x4_i8_transpose_in_half_a_register_is_one_shuffle(target):
    plan = aiekit.plan(np.arange(32).reshape(8, 4).T, dtype="i8", target=target)
    assert (plan.cost, plan.modes) == (1, ("t8_8x4",))


@both_targets
def test_a_4x8_bf16_transpose_as_a_flat_mask_is_one_shuffle(target):
    mask = [row * 8 + column for column in range(8) for row in range(4)]
    plan = aiekit.plan(mask, dtype="bf16", target=target)
    assert (plan.cost, plan.modes) == (1, ("t16_4x8",))


@both_targets
def test_a_16x16_u8_transpose_is_no_longer_than_amds_kernel(target):
    plan = aiekit.plan("(r c) -> (c r)", r=16, c=16, dtype="u8", target=target)
    tile = np.arange(256, dtype=np.uint8).reshape(16, 16)
    assert np.array_equal(plan.apply(tile), tile.T.ravel())
    assert plan.cost <= 12


@both_targets
def test_grey_to_rgba(target):
    def to_rgba(grey, alpha):
        return np.stack([grey, grey, grey, np.full_like(grey, alpha)], -1)

    plan = aiekit.plan(aiekit.Gather.trace(to_rgba, [64, "scalar"], dtype="u8"), target=target)
    image = np.arange(192, dtype=np.uint8).reshape(3, 64)
    assert np.array_equal(plan.apply(image, 255), to_rgba(image, 255))
    # By hand: a splat, four zips of bytes and four zips of pairs.
    assert plan.cost <= 9
