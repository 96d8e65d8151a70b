"""Kinds of layout whose cycles for each register were worked out from the modes."""

import pytest

from kernel.sample_jobs import job, plan

WEIGHTS = "(o a) (i b) k -> o i k b a"


def cycles_a_register(kernel):
    return (kernel.cycles - 10) / (kernel.copy_cycles - 10)


@pytest.mark.parametrize("dtype", ["u8", "bf16"])
@pytest.mark.parametrize("window", [7, 9, 25])
def test_dma_leaves_one_stage_where_words_straddle_an_odd_window(dtype, window):
    assert plan(job(WEIGHTS, dtype, o=2, i=2, k=window, a=8, b=8), dma=True).optimal


@pytest.mark.parametrize("pattern", ["p c -> c p", "c p -> p c"])
@pytest.mark.parametrize("channels", [3, 5, 9, 25])
@pytest.mark.parametrize(("dtype", "selects", "swaps"), [("bf16", 1, 1), ("u8", 2, 3)])
def test_odd_channels_take_selects_and_a_swap_for_every_other_plane(
    pattern, channels, dtype, selects, swaps
):
    kernel = plan(job(pattern, dtype, p=256, c=channels), dma=True)
    assert cycles_a_register(kernel) <= (selects * channels + swaps * (channels // 2)) / channels


@pytest.mark.parametrize(
    ("layout", "most"),
    [
        pytest.param(job("c p -> p c", "f32", c=4, p=384), 4 / 3, id="a trip for half loads"),
        pytest.param(job("b r c -> b c r", "i64", b=80, r=4, c=4), 9 / 5, id="quarters for a move"),
    ],
)
def test_spare_stores_relieve_the_other_slots(layout, most):
    assert cycles_a_register(plan(layout)) <= most
