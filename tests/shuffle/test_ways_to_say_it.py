"""Index arrays, traced functions and einops patterns, held to NumPy and einops on real data."""

import einops
import numpy as np
import pytest

import aiekit
from aiekit import Gather


def random_array(shape, dtype=np.int16):
    return (
        np.random.default_rng(np.prod(shape, dtype=int)).integers(2**15, size=shape).astype(dtype)
    )


def assert_same(found, expected):
    np.testing.assert_array_equal(found, expected, strict=True)


@pytest.mark.parametrize(
    ("short", "spellings"),
    [
        ("u8", ["uint8", "uint8_t", " U8", np.uint8, np.dtype("u1")]),
        ("i8", ["i8", "int8", np.int8]),
        ("bf16", ["bfloat16", "BF16"]),
        ("f16", ["float16", "fp16", np.float16]),
        ("f32", ["float32", np.dtype(">f4")]),
        ("i64", ["int64", np.dtype("i8")]),
    ],
)
def test_element_types_go_by_their_usual_names(short, spellings):
    assert {Gather([0], dtype=spelling).dtype for spelling in spellings} == {short}


def filled(a, b):
    out = np.empty_like(a, shape=64)
    out[0::2], out[1::2] = a, b
    return out


@pytest.mark.parametrize(
    ("function", "sources"),
    [
        (lambda a, b: np.stack([a, b], -1), [32, 32]),
        (lambda a: a.T, [(8, 12)]),
        (lambda a: np.roll(a[::-1], 3, axis=1), [(3, 20)]),
        (lambda a, b: np.where(np.arange(32) % 3, a, b), [32, 32]),
        (lambda a, s: np.pad(a, 1, constant_values=s), [(4, 6), "scalar"]),
        (lambda s, a: np.concatenate([np.full(5, s), a]), ["scalar", 27]),
        (lambda a: np.pad(a, 2, mode="reflect"), [28]),
        (lambda a: np.lib.stride_tricks.sliding_window_view(a, 3), [18]),
        (lambda a: einops.rearrange(a, "(h p) w -> h w p", p=2), [(4, 8)]),
        (lambda a, s: [a[3], s, a[0]], [8, "scalar"]),
        (filled, [32, 32]),
    ],
)
def test_a_traced_plan_does_what_the_function_does(function, sources):
    gather = Gather.trace(function, sources, dtype="i16")
    inputs = [random_array(shape) + np.int16(at) for at, shape in enumerate(gather.source_shapes)]
    assert_same(aiekit.plan(gather).apply(*inputs), np.asarray(function(*inputs)))


def test_several_outputs_each_start_a_register():
    gather = Gather.trace(lambda rgb: tuple(rgb.T), [(20, 3)], dtype="i16")
    assert gather.output_shapes == ((20,),) * 3
    assert gather.lanes[19:33] == (57, *[-1] * 12, 1)
    pixels = random_array((5, 20, 3))
    for channel, plane in enumerate(aiekit.plan(gather).apply(pixels)):
        assert_same(plane, pixels[..., channel])


def test_several_outputs_share_work():
    both = Gather.trace(lambda a: (a.T, a.T.ravel()[:20]), [(4, 8)], dtype="i16")
    assert aiekit.plan(both).cost == 1


def test_a_traced_function_may_leave_lanes_open():
    gather = Gather.trace(lambda a: np.concatenate([a[::-1], [-1, None]]), [2], dtype="u8")
    assert gather.lanes == (1, 0, -1, -1)


@pytest.mark.parametrize(
    "function",
    [
        lambda a: a + 1,
        lambda a: a * 1,
        lambda a: 0 - a,
        lambda a: -a,
        lambda a: a.sum(),
        lambda a: a ^ 1,
        lambda a: a @ a,
        lambda a: np.maximum(a, a[::-1]),
        lambda a: np.sort(a),
        lambda a: np.where(a == 0, a, a),
        lambda a: np.where(a, a, a),
        lambda a: np.sqrt(a),
        lambda a: a.astype(np.int8),
        lambda a: a[a],
        lambda a: a.view(np.int8),
    ],
)
def test_a_function_that_computes_is_told_so(function):
    with pytest.raises(aiekit.Error, match=r"computes instead of moving lanes|may only move lanes"):
        Gather.trace(function, [16], dtype="i32")


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda a: np.pad(a, 1), 'puts 0 in a lane.*"scalar" source'),
        (lambda a: None, "returns nothing"),
        (lambda a, b: a, r"shape \(16,\): TypeError"),
        (lambda a: a.reshape(5, 5), "cannot reshape"),
        (lambda a: (a, a[:0]), "at least 1 lane"),
        (lambda a: np.broadcast_to(a, (10**9, 16)), "limit is 64"),
        (lambda a: [a[:1]] * 65, "65 registers"),
    ],
)
def test_other_faults_of_a_traced_function_are_named(function, message):
    with pytest.raises(aiekit.Error, match=message):
        Gather.trace(function, [16], dtype="i32")


@pytest.mark.parametrize(
    ("pattern", "axes", "shape"),
    [
        ("(r c) -> (c r)", {"r": 6, "c": 16}, (96,)),
        ("r c -> c r", {"r": 8, "c": 4}, (8, 4)),
        ("(m r) (n c) -> m n (r c)", {"m": 2, "r": 4, "n": 2, "c": 4}, (8, 8)),
        ("n -> (n k)", {"n": 16, "k": 3}, (16,)),
        ("n c -> 2 c (n 2) 1", {"n": 5, "c": 3}, (5, 3)),
        ("() n 1 -> k n ()", {"n": 7, "k": 2}, (1, 7, 1)),
        ("(höhe b) -> b höhe", {"höhe": 4, "b": np.int8(2)}, (8,)),
    ],
)
def test_a_pattern_does_what_einops_does(pattern, axes, shape):
    data = random_array(shape)
    plan = aiekit.plan(pattern, dtype="i16", **axes)
    assert plan.gather == Gather.from_pattern(pattern, dtype="i16", **axes)
    assert plan.gather.source_shapes == (shape,)
    assert_same(plan.apply(data), einops.repeat(data, pattern, **axes))


def test_sources_give_a_pattern_its_missing_size_and_split_its_input():
    zipped = Gather.from_pattern("(k n) -> (n k)", [16, 16], dtype="i32", k=2)
    assert zipped == Gather.trace(lambda a, b: np.stack([a, b], -1).ravel(), [16, 16], dtype="i32")
    assert Gather.from_pattern("n c -> c n", [48], dtype="u8", c=3).source_shapes == ((16, 3),)


@pytest.mark.parametrize(
    ("pattern", "options", "message"),
    [
        ("(r c) (c r)", {}, 'cannot parse.*one "->"'),
        ("(r c -> c r", {}, "cannot parse.*parentheses"),
        ("r, c -> c, r", {}, "cannot parse.*Unknown character ','"),
        ("r r -> r", {}, "cannot parse.*duplicate"),
        ("... c -> c ...", {}, "name the axes"),
        ("r -> r 0", {"r": 2}, "cannot parse"),
        (f"r -> r {'9' * 5000}", {"r": 2}, "cannot parse"),
        ("r c -> r", {"r": 2, "c": 2}, "'c' is only on the left"),
        ("(n 3) -> 3 n", {"n": 2}, "name each axis"),
        ("r c -> c r", {"r": 2}, "needs the size of 'c'"),
        ("r c -> c r", {"sources": [16]}, "needs the size of 'c' and 'r'"),
        ("r -> r k", {"r": 4, "sources": [4]}, "needs the size of 'k'"),
        ("r -> r", {"r": 2, "x": 2}, "no axis 'x'"),
        ("r -> r", {"r": 0}, "1 or more, not 0"),
        ("r -> r", {"r": 2.0}, "1 or more, not 2.0"),
        ("(r c) -> (c r)", {"r": 5, "sources": [64]}, "does not divide.*64.*multiple of 5"),
        ("(r c) -> (c r)", {"r": 5, "c": 5, "sources": [64]}, "does not divide.*25.*64"),
        ("(r c) -> (c r)", {"r": 100_000, "c": 100_000}, "156250000 registers.*limit is 64"),
        ("r -> r k", {"r": 1, "k": 10**5000}, "limit is 64"),
        ("r -> (r 99999999999999)", {"r": 1}, "limit is 64"),
        ("r -> (r" + " 2" * 40 + ")", {"r": 1}, "41 axes"),
        ("r\x1b[2J -> r", {}, "cannot parse"),
    ],
)
def test_a_bad_pattern_is_told_why(pattern, options, message):
    with pytest.raises(aiekit.Error, match=message) as caught:
        aiekit.plan(pattern, dtype="u8", **options)
    assert str(caught.value).isprintable()
