"""`Plan.apply`."""

import numpy as np
import pytest

import aiekit
from shuffle.sample_plans import (
    assert_lanes,
    expected_outputs,
    random_sources,
    sample_plans,
    stored_plan,
)

INDEX = np.arange(64).reshape(8, 8).T
TRANSPOSE = aiekit.plan(INDEX, dtype="i16")
ZIP = aiekit.plan(aiekit.Gather.trace(lambda a, b: np.stack([a, b], -1), [16, 16], dtype="f32"))


def assert_same(found, expected):
    np.testing.assert_array_equal(found, expected, strict=True)


@pytest.mark.parametrize("target", ["aie2", "aie2p"])
def test_random_plans_match_numpy(target):
    rng = np.random.default_rng(0)
    for plan in sample_plans(target, 100):
        sources = random_sources(plan.gather, rng)
        found = plan.apply(*sources)
        outputs = found if isinstance(found, tuple) else (found,)
        assert tuple(output.shape for output in outputs) == plan.gather.output_shapes
        for output, expected in zip(outputs, expected_outputs(plan.gather, sources), strict=True):
            assert_lanes(output, expected, plan)


def test_it_runs_the_instructions_and_not_the_gather():
    gather = {"elem_bits": 32, "sources": [{"lanes": 16}], "target": [0, 1]}
    nodes = [
        {"op": "source", "source": 0, "chunk": 0},
        {"op": "shift", "lhs": 0, "rhs": 0, "bytes": 8},
    ]
    assert stored_plan(gather, nodes, [1]).apply(np.arange(16)).tolist() == [2, 3]


@pytest.mark.parametrize("batch", [(), (1,), (64,), (3, 2), (0,), (2, 0)])
@pytest.mark.parametrize("lanes", [(64,), (8, 8)])
def test_leading_axes_are_a_batch(batch, lanes):
    data = np.random.default_rng(0).integers(999, size=(*batch, 64), dtype=np.int16)
    assert_same(TRANSPOSE.apply(data.reshape(batch + lanes)), data[..., INDEX])


def test_sources_broadcast_or_come_end_to_end():
    a, b = np.random.default_rng(0).random((2, 3, 16), np.float32)
    assert_same(ZIP.apply(a, b[0]), np.stack(np.broadcast_arrays(a, b[0]), -1))
    assert_same(ZIP.apply(np.concatenate([a, b], -1)), np.stack([a, b], -1))
    assert_same(ZIP.apply([a[:2], b[:2]]), np.stack([a, b], -1)[:2])


def test_a_source_that_is_just_long_enough_may_come_as_whole_registers():
    data = np.arange(128, dtype=np.uint8).reshape(2, 64)
    assert_same(aiekit.plan(range(0, 64, 2), dtype="u8").apply(data), data[:, ::2])


@pytest.mark.parametrize("dtype", ["<u2", ">i2", "f2", "V2"])
def test_lanes_move_as_bits_in_any_layout(dtype):
    data = np.frombuffer(np.random.default_rng(0).bytes(256), dtype).reshape(8, 16)[::-1, ::2]
    found = aiekit.plan(INDEX, dtype="bf16").apply(data)
    assert (found.dtype, found.tobytes()) == (data.dtype, data.T.tobytes())


def test_other_values_are_converted_if_they_fit():
    assert_same(TRANSPOSE.apply(list(range(64))), INDEX.astype(np.int16))
    assert np.isnan(ZIP.apply([np.nan] * 16, range(16))[:, 0]).all()


@pytest.mark.parametrize(
    ("plan", "sources", "message"),
    [
        (TRANSPOSE, [], "takes 1 sources, not 0"),
        (ZIP, [[0] * 16] * 3, "takes 2 sources, not 3"),
        (TRANSPOSE, [np.zeros((3, 60), np.int16)], r"64 lanes.*\(3, 60\)"),
        (TRANSPOSE, [np.arange(64) * 1000], "int64 values that int16 lanes cannot hold"),
        (TRANSPOSE, [np.full(64, 0.5)], "float64 values"),
        (TRANSPOSE, [[None] * 64], "object values"),
        (TRANSPOSE, ["text"], "cannot hold"),
        (TRANSPOSE, [[[0], [1, 2]]], "not an array"),
        (ZIP, [np.zeros((2, 16)), np.zeros((3, 16))], "leading axes"),
        (aiekit.plan([0], dtype="bf16"), [[1.0]], "uint16 bits"),
    ],
)
def test_wrong_data_is_told_why(plan, sources, message):
    with pytest.raises(aiekit.Error, match=message):
        plan.apply(*sources)
