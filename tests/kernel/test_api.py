"""`aiekit.plan_kernel` and `aiekit.Kernel`."""

import copy
import json
import pickle
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import aiekit
from aiekit import Kernel, KernelError, plan_kernel
from kernel.sample_jobs import EXAMPLES, expected, plan, random_tile

STORED = (
    Path(__file__).with_name("data").joinpath("kernels-format-1.jsonl").read_text().splitlines()
)


def test_the_figures_of_a_channel_split():
    kernel = plan_kernel("p c -> c p", p=512, c=2, dtype="bfloat16")
    assert (kernel.cycles, kernel.lower_bound, kernel.scratch_bytes) == (42, 42, 0)
    assert (kernel.dma_in, kernel.dma_out, kernel.needs_core) == (None, None, True)
    assert (kernel.in_shape, kernel.out_shape, kernel.dtype) == ((512, 2), (2, 512), "bf16")
    assert repr(kernel) == "<Kernel for aie2p: 42 modelled cycles, optimal>"


def test_apply_takes_tiles_in_their_shape_or_flat_and_in_batches():
    kernel = plan_kernel("r c -> c r", r=4, c=8, dtype="f32", in_stride=16, out_stride=12)
    tiles = np.arange(96, dtype=np.float32).reshape(3, 4, 8)
    assert np.array_equal(kernel.apply(tiles), tiles.transpose(0, 2, 1))
    assert np.array_equal(kernel.apply(range(32)), tiles[0].T)
    assert kernel.apply(tiles[:0]).shape == (0, 8, 4)
    masked = np.ma.masked_greater(tiles[0], 20)
    assert kernel.apply(masked).tolist() == masked.T.tolist()
    for wrong in (tiles[:, :3], "text", None, tiles.astype(np.float64) + 0.1):
        with pytest.raises(KernelError):
            kernel.apply(wrong)


def test_an_axis_may_have_the_name_of_an_option():
    kernel = plan_kernel("target dma -> dma target", {"target": 4, "dma": 16}, dtype="u8")
    assert kernel.out_shape == (16, 4)


@pytest.mark.parametrize("line", STORED)
def test_kernels_stored_in_format_1_open_whole(line):
    kernel = Kernel.from_json("\ufeff" + line + "\r\n")
    tile = random_tile(kernel, np.random.default_rng(0))
    assert np.array_equal(kernel.apply(tile), expected(kernel, tile))
    worked_out_anew = {"id": None, "lower_bound": kernel.lower_bound}
    assert json.loads(kernel.to_json()) == json.loads(line) | worked_out_anew


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 2}, "format"),
        ({"cycles": 1}, "cycles"),
        ({"nests": []}, "byte 2"),
        ({"pattern": "p c -> p c"}, "not what its pattern"),
        ({"dtype": "u8"}, "not what its pattern"),
        ({"sizes": None}, "sizes must"),
        ({"dma_in": [[513, 1]]}, "dma_in"),
        ({"error": "line 1: no"}, "is an error"),
    ],
)
def test_a_stored_kernel_is_checked(change, message):
    fields = json.loads(plan_kernel("p c -> c p", p=512, c=2, dtype="bf16").to_json())
    with pytest.raises(KernelError, match=message):
        Kernel.from_json(fields | change)


def test_plans_and_kernels_are_told_apart():
    with pytest.raises(KernelError, match=r"Plan\.from_json"):
        Kernel.from_json(aiekit.plan([1, 0], dtype="u8").to_json())
    with pytest.raises(aiekit.ShuffleError, match="kernel --stored"):
        aiekit.Plan.from_json(STORED[0])


def test_nests_are_plain_values():
    [nest] = nests = plan_kernel("p c -> c p", p=512, c=2, dtype="bf16").nests
    assert (nest.trips, nest.interval, nest.limit, nest.cycles) == ((16,), 2, "store", 42)
    assert [step["op"] for step in nest.body].count("shuffle") == 2
    assert "t16_32x2_lo" in repr(nest)
    assert pickle.loads(pickle.dumps(nests)) == copy.deepcopy(nests) == nests


def test_a_fault_in_a_stored_file_is_placed_by_its_key_and_not_by_a_column():
    edited = json.loads(STORED[0]) | {"scratch_bytes": "none"}
    with pytest.raises(KernelError, match=r'"none".* near `scratch_bytes`$'):
        Kernel.from_json(json.dumps(edited, indent=2))
    with pytest.raises(KernelError, match=r"missing field `format`$"):
        Kernel.from_json("{}")


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_whole_batch_of_answers_is_not_one_kernel(line_end):
    with pytest.raises(KernelError, match="line 2 starts another; give one line"):
        Kernel.from_json(line_end.join(STORED[:2]))


def test_kernels_are_values():
    kernel = plan(EXAMPLES[-2], dma=True)
    copies = [copy.copy(kernel), copy.deepcopy(kernel), pickle.loads(pickle.dumps(kernel))]
    assert {*copies} == {kernel}
    assert kernel != plan(EXAMPLES[-2], target="aie2", dma=True)


@pytest.mark.parametrize(
    ("pattern", "keywords", "message"),
    [
        ("r c -> r", {"r": 2, "c": 2}, "cannot reduce"),
        ("r c -> r+c", {"r": 2, "c": 2}, "cannot parse"),
        (None, {}, "cannot parse"),
        ("... c -> c ...", {"c": 2}, "name the axes in place of"),
        ("r" + " 1" * 70 + " -> r", {"r": 2}, "71 axes: the limit is 24"),
        ("r -> r", {"r": 0}, "1 or more"),
        ("r -> r", {"r": 4, "k": 2}, "no axis 'k'"),
        ("r -> r", {"r": 4, "dtype": "c64"}, "unsupported element type"),
        ("r -> r", {"r": 4, "dtype": None}, "give the type"),
        ("r -> r", {"r": 4, "target": "npu9"}, "unknown target"),
        ("r -> r", {"r": 4, "dma": np.arange(2)}, "True or False"),
        ("r -> r 99999", {"r": 4}, "65536 bytes for both$"),
        ("(r c) -> c r", {"r": 4, "c": 4, "in_stride": 8}, "no rows"),
        ("r c -> c r", {"r": 4, "c": 8, "in_stride": 7}, "rows have 8 elements"),
        ("r c -> c r", {"r": 4, "c": 8, "out_stride": 0}, "1 or more elements"),
        ("r c -> c r", {"r": 4, "c": 8, "out_stride": 4.5}, "1 or more elements"),
    ],
)
def test_bad_input_is_told_why(pattern, keywords, message):
    with pytest.raises(KernelError, match=message):
        plan_kernel(pattern, **{"dtype": "u8"} | keywords)


@pytest.mark.parametrize(
    ("pattern", "keywords", "fitting"),
    [
        ("r c -> c r", {"r": 256, "c": 256}, "r=128 c=128"),
        ("r c -> c r", {"r": 10**5000, "c": 3}, "r=4096 c=3"),
        ("r c -> c r", {"r": 64}, "r=64 c=256"),
        ("r c -> c r", {}, "r=128 c=128"),
        ("n -> n k", {"n": 4, "k": 2**20}, "n=4 k=4096"),
        ("r c -> c r", {"r": 64, "c": 64, "in_stride": 4096}, "r=8 c=64"),
        ("r c -> c r", {"r": 4, "in_stride": 64}, "r=4 c=64"),
        ("r c -> c r", {"r": 2, "c": 2, "in_stride": 10**30}, "r=1 c=2"),
    ],
)
def test_a_size_that_is_missing_or_too_large_gets_the_limit_and_one_that_fits(
    pattern, keywords, fitting
):
    with pytest.raises(KernelError, match=f"65536 bytes.*, and {fitting} would fit"):
        plan_kernel(pattern, dtype="bf16", **keywords)
    sizes = {name: int(size) for name, size in re.findall(r"(\w)=(\d+)", fitting)}
    assert plan_kernel(pattern, dtype="bf16", **keywords | sizes).cycles


def test_the_text_says_what_limits_a_kernel_and_what_dma_would_give():
    text = str(plan_kernel("r c -> c r", r=16, c=16, dtype="f32"))
    assert re.search(r"cycles +\d+ in a model", text)
    assert re.search("limited by the (move|store) slot", text)
    assert re.search("with --dma +no core is needed", text)
    assert len(text.splitlines()) < 16


@pytest.mark.parametrize("dma", [False, True])
@pytest.mark.parametrize("job", EXAMPLES)
def test_the_picture_gives_each_element_the_colour_of_its_origin(job, dma):
    kernel = plan(job, dma=dma)
    picture = ElementTree.fromstring(kernel._repr_svg_())
    before, after = (colours(panel) for panel in picture.findall("{*}g"))
    assert len(set(before)) > 1
    assert after.tolist() == expected(kernel, before.reshape(kernel.in_shape)).ravel().tolist()
    captions = [text.text for text in picture.findall("{*}text")]
    assert captions.count("move") == len(kernel.nests)


def colours(panel):
    """Of each cell, in reading order."""
    cells = {
        (top + down, left + along): path.get("fill")
        for path in panel
        for box in re.findall(r"M(\d+) (\d+)h(\d+)v(\d+)h", path.get("d"))
        for left, top, width, height in [map(int, box)]
        for down in range(height)
        for along in range(width)
    }
    return np.array([cells[place] for place in sorted(cells)])
