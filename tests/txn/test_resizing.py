"""`Patcher.size`, one row, and the bounds of several sites together."""

import itertools
import json
import pickle
import warnings
from copy import copy

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aiekit import txn
from txn.addresses import BYTES, moved, wanted

CACHE = [4096 * 128, 128, 1]


def built(sizes, strides=None, dtype="bf16", offset=0):
    builder = txn.TransferBuilder("npu2")
    pattern = {"dtype": dtype, "sizes": sizes, "strides": strides, "offset": offset}
    builder.wait(builder.fill(arg=0, col=0, channel=0, **pattern))
    return builder.finish()


def from_file(stream):
    return txn.load(bytes(stream))


def sized(stream, **options):
    patcher = txn.Patcher(stream)
    patcher.size("n", patcher.transfers(), **options)
    return patcher


def end(stream):
    return max(each.offset_bytes + each.span_bytes for each in stream.transfers())


def by_table(data, table, values):
    """A host written to the manual. None if it refuses the values."""
    words, sites = np.frombuffer(data, np.uint32).tolist(), {s["name"]: s for s in table["sites"]}
    for limit in table.get("limits", ()):
        steps = [(values[t["site"]] // sites[t["site"]]["step"], t) for t in limit["terms"]]
        if sum(count * term["bytes_per_step"] for count, term in steps) > limit["max_bytes"]:
            return None
    for name, value in values.items():
        site = sites[name]
        if not site["min"] <= value <= site.get("full_max", site["max"]) or value % site["step"]:
            return None
        for p in (site["wide"] if value >= site.get("wide", {}).get("min", 1 << 64) else site)[
            "places"
        ]:
            bits = (value * p["scale"] + p["bias"]) // p["divisor"] << p["shift"]
            at = p["byte_offset"] // 4
            words[at] = words[at] & ~p["mask"] | bits & p["mask"]
    return np.array(words, np.uint32).tobytes()


@pytest.mark.parametrize("start", [1, 4, 1023, 1024, 2000])
@pytest.mark.parametrize("is_loaded", [False, True])
def test_a_cache_grows_by_tokens_and_not_by_heads(start, is_loaded):
    first = built([8, start, 128], CACHE)
    pattern = {"dtype": "bf16", "sizes": [8, start, 128], "strides": CACHE} if is_loaded else {}
    patcher = sized(from_file(first) if is_loaded else first, dim=1, **pattern)
    for tokens in (8, 1023, 1024, 1031, 4095, 1, 2):
        patcher.bind(n=tokens)
        fresh = built([8, tokens, 128], CACHE)
        assert patcher.stream().diff(fresh) == []
        assert patcher.stream().lint() == []
        assert tokens == 1 or patcher.stream() == fresh


def test_a_full_cache_moves_the_words_of_the_one_run_that_a_fresh_build_makes():
    patcher = sized(built([2, 4, 4], [4 * 2048, 4, 1]), dim=1)
    patcher.bind(n=2048)
    assert np.array_equal(moved(patcher.stream().transfers()), np.arange(2 * 2 * 2048 * 4))


@settings(max_examples=400)
@given(st.data(), st.sampled_from(sorted(BYTES)), st.integers(1, 4), st.booleans())
def test_any_dimension_that_is_a_site_moves_numpys_addresses(data, dtype, rank, is_loaded):
    sizes = [data.draw(st.sampled_from([1, 2, 3, 5])) for _ in range(rank - 1)]
    sizes.append(data.draw(st.sampled_from([4, 8, 12])))
    strides = [data.draw(st.sampled_from([0, 4, 8, 16, 64, 512, 1 << 24])) for _ in sizes[1:]]
    strides.append(data.draw(st.sampled_from([1, 1, 2] if BYTES[dtype] >= 4 else [1])))
    dim = data.draw(st.integers(0, rank - 1))
    stream = built(sizes, strides, dtype, 8)
    pattern = {"dtype": dtype, "sizes": sizes, "strides": strides} if is_loaded else {}
    try:
        patcher = sized(from_file(stream) if is_loaded else stream, dim=dim, **pattern)
    except txn.EncodeError:
        assert 0 in strides or 1 << 24 in strides or (dtype == "i64" and strides[-1] > 1)
        return
    table, values = json.loads(patcher.to_json()), patcher.ranges["n"]
    assert sizes[dim] in values
    for value in (*values[:2], *values[63:65], *values[1022:1024], values[:1100][-1]):
        patcher.bind(n=value)
        sizes[dim] = value
        assert np.array_equal(moved(patcher.stream().transfers()), wanted(dtype, sizes, strides, 8))
        assert by_table(bytes(stream), table, {"n": value}) == patcher.to_bytes()


@pytest.mark.parametrize("dim", [0, 1, 2, -1])
def test_without_strides_it_stays_contiguous(dim):
    patcher, sizes = sized(built([8, 4, 128]), dim=dim), [8, 4, 128]
    patcher.bind(n=2000)
    sizes[dim] = 2000
    assert patcher.stream() == built(sizes)


def test_a_file_needs_only_the_sizes_where_it_shows_the_strides():
    patcher = sized(from_file(built([8, 4, 128], CACHE)), dim=1, dtype="bf16", sizes=[8, 4, 128])
    patcher.bind(n=8)
    assert patcher.stream() == built([8, 8, 128], CACHE)


def test_each_piece_of_a_split_transfer_grows():
    strides = [1 << 24, 128, 1]
    patcher = sized(built([8, 4, 128], strides), dim=1)
    patcher.bind(n=3000)
    assert patcher.stream() == built([8, 3000, 128], strides)


def test_with_a_max_one_encoding_holds_every_size():
    patcher = sized(built([8, 4, 128], CACHE), dim=1, max=4096)
    [site] = json.loads(patcher.to_json())["sites"]
    assert (site["max"], site.keys() & {"wide", "full_max"}) == (4096, set())
    patcher.bind(n=4095)
    assert patcher.stream().diff(built([8, 4095, 128], CACHE)) == []


def test_a_patched_stream_and_copies_remember_their_dimensions():
    first = sized(pickle.loads(pickle.dumps(built([8, 4, 128], CACHE))), dim=1)
    twin = pickle.loads(pickle.dumps(first))
    twin.bind(n=2)
    copy(twin).bind(n=9)
    second = sized(twin.stream(), dim=0)
    second.bind(n=3)
    assert second.stream() == built([3, 2, 128], CACHE)
    assert first.stream() == built([8, 4, 128], CACHE)


@pytest.mark.parametrize(
    ("stream", "options", "message"),
    [
        (built([8, 4, 128], CACHE), {"dim": 3}, r"dim is 3, .* sizes \[8, 4, 128\]"),
        (built([8, 4, 128], CACHE), {"dim": 1, "dtype": "i32"}, "elements of 2 bytes"),
        (built([8, 4, 128], CACHE), {"dim": 1, "max": 0}, "max must be at least 1"),
        (built([8, 4, 128], CACHE), {"dim": 1, "max": 3}, "built with 4, above max"),
        (built([8, 4, 128], CACHE), {"dim": 1, "max": 1 << 40}, "no BD holds"),
        (built([8, 4, 128], CACHE), {"dim": 1, "sizes": [8, 4, 128]}, "need the dtype"),
        (built([8, 4, 128], CACHE), {"dim": 1, "strides": CACHE}, "strides need sizes"),
        (built([8, 128], [1 << 24, 1]), {"dim": 0}, "does not have all of dimension 0"),
        (from_file(built([8, 4, 128], CACHE)), {"dim": 1}, "give the dtype and the sizes"),
    ],
)
def test_what_cannot_be_a_size(stream, options, message):
    with pytest.raises(txn.EncodeError, match=message):
        sized(stream, **options)


@pytest.mark.parametrize(
    ("sizes", "strides", "said", "message"),
    [
        ([8, 4, 128], CACHE, [8, 5, 128], "does not have the sizes"),
        ([8, 4, 128], CACHE, [4, 128], "does not have the sizes"),
        ([8, 4, 128], CACHE, [9, 8, 4, 128], "does not have the sizes"),
        ([8, 1, 128], CACHE, [8, 1, 128], "of size 1; give strides"),
        ([8, 4, 128], None, [8, 4, 128], "give strides if it stays in place"),
    ],
)
def test_sizes_that_a_file_belies_or_leaves_open(sizes, strides, said, message):
    with pytest.raises(txn.EncodeError, match=message):
        sized(from_file(built(sizes, strides)), dim=-2, dtype="bf16", sizes=said)


ONE_ROW = [
    ([1, 128], [512, 1]),
    ([1, 1, 128], [0, 512, 1]),
    ([1, 1, 128], [512, 0, 1]),
    ([1, 1, 1, 128], [512, 0, 0, 1]),
    ([1, 4, 32], [512, 32, 1]),
    ([2, 1, 1, 128], [4096, 0, 512, 1]),
]


@pytest.mark.parametrize(("sizes", "strides"), ONE_ROW)
def test_a_length_never_makes_one_row_contiguous(sizes, strides):
    patcher = txn.Patcher(built(sizes, strides))
    patcher.length("n", patcher.transfers(), dtype="bf16")
    with pytest.raises(txn.EncodeError, match=r"n: 256 is above 128: .* one row.* use a size"):
        patcher.bind(n=256)
    assert json.loads(patcher.to_json())["sites"][0]["max"] == 128
    patcher.bind(n=64)


def test_a_stream_with_a_patched_offset_still_knows_its_one_row():
    first = txn.Patcher(built([1, 128], [512, 1]))
    first.offset("at", first.transfers())
    first.bind(at=8)
    second = txn.Patcher(first.stream())
    second.length("n", second.transfers(), dtype="bf16")
    assert second.ranges["n"][-1] == 128


def test_a_size_grows_one_row_into_rows():
    patcher = sized(built([1, 128], [512, 1]), dim=0)
    patcher.bind(n=32)
    assert patcher.stream() == built([32, 128], [512, 1])


def test_in_a_file_one_row_looks_contiguous_so_growing_warns_once():
    def patcher(**options):
        found = txn.Patcher(from_file(built([1, 128], [512, 1])))
        found.length("n", found.transfers(), dtype="bf16", **options)
        return found

    doubtful = patcher()
    with warnings.catch_warnings(action="error"):
        doubtful.bind(n=128)
        patcher(contiguous=True).bind(n=256)
    for call in (lambda: doubtful.bind(n=256), patcher().to_json, patcher().to_c):
        with pytest.warns(UserWarning, match="above 128, 'n' grows as one contiguous run"):
            call()
    with warnings.catch_warnings(action="error"):
        doubtful.bind(n=512)


@pytest.mark.parametrize("strides", [None, [0, 128, 1], [128, 0, 1]])
def test_a_contiguous_transfer_with_leading_ones_grows(strides):
    patcher = txn.Patcher(built([1, 1, 128], strides))
    patcher.length("n", patcher.transfers(), dtype="bf16")
    patcher.bind(n=4096)
    assert patcher.stream() == built([4096])


def test_the_pieces_of_a_pattern_have_no_length():
    patcher = txn.Patcher(built([4, 128], [1 << 24, 1]))
    with pytest.raises(txn.EncodeError, match=r"\[4, 128\] were cut to fit BDs.* use a size"):
        patcher.length("n", patcher.transfers())


def bounded(kind, order, where, arg_bytes):
    """An offset and a count of rows, named in either order, with the buffer's size given once."""
    patcher = txn.Patcher(
        built([2, 8], [16, 1], offset=4), arg_bytes={0: arg_bytes} if where == "patcher" else None
    )
    for name in order:
        options = {"dtype": "bf16", "arg_bytes": arg_bytes if where == name else None}
        if name == "at":
            patcher.offset(name, patcher.transfers(), **options)
        elif kind == "size":
            patcher.size(name, patcher.transfers(), dim=0, **options)
        else:
            patcher.length(name, patcher.transfers(), **options)
    return patcher


@pytest.mark.parametrize("kind", ["length", "size"])
@pytest.mark.parametrize("order", [("at", "n"), ("n", "at")])
@pytest.mark.parametrize("where", ["at", "n", "patcher"])
def test_exactly_the_values_that_stay_in_the_buffer_are_taken(kind, order, where):
    patcher, unit = bounded(kind, order, where, 200), 8 if kind == "length" else 1
    data, table = patcher.to_bytes(), json.loads(patcher.to_json())
    for at, rows in itertools.product(range(0, 104, 2), range(1, 9)):
        fresh, values = built([rows, 8], [16, 1], offset=at), {"at": at, "n": rows * unit}
        before = patcher.to_bytes()
        if end(fresh) <= 200:
            patcher.bind(**values)
            assert patcher.stream().diff(fresh) == []
            assert by_table(data, table, values) == patcher.to_bytes()
        else:
            with pytest.raises(txn.EncodeError):
                patcher.bind(**values)
            assert (patcher.to_bytes(), by_table(data, table, values)) == (before, None)


def test_a_value_is_checked_against_those_set_before():
    patcher = bounded("size", ("at", "n"), "at", 200)
    patcher.bind(n=6)
    with pytest.raises(txn.EncodeError, match=r"at = 14 and n = 6, .* byte 204 of a buffer of 200"):
        patcher.bind(at=14)
    patcher.bind(n=1)
    patcher.bind(at=92)
    with pytest.raises(txn.EncodeError, match="at = 92 and n = 2"):
        copy(patcher).bind(n=2)


@given(
    st.sampled_from(["length", "size"]),
    st.sampled_from(["at", "n", "patcher"]),
    st.integers(48, 100_000),
)
def test_a_host_that_knows_only_max_stays_in_the_buffer(kind, where, arg_bytes):
    patcher = bounded(kind, ("at", "n"), where, arg_bytes)
    data, table = patcher.to_bytes(), json.loads(patcher.to_json())
    known = ("name", "min", "max", "step", "places")
    released = {"sites": [{key: site[key] for key in known} for site in table["sites"]]}
    largest = {site["name"]: site["max"] for site in table["sites"]}
    assert end(txn.Stream(by_table(data, released, largest))) <= arg_bytes


@given(st.lists(st.tuples(st.integers(0, 1500), st.integers(1, 1500)), max_size=8))
def test_bounds_hold_for_every_transfer_of_both_sites(steps):
    def step(at, tokens):
        builder = txn.TransferBuilder("npu2")
        for col in (0, 1):
            cache = {"sizes": [2, tokens, 8], "strides": [16384, 8, 1]}
            builder.fill(arg=0, col=col, channel=0, dtype="i32", **cache, offset=at + 32768 * col)
        return builder.finish()

    patcher = txn.Patcher(step(0, 4), arg_bytes={0: 240_000})
    patcher.size("tokens", patcher.transfers(), dim=1)
    patcher.offset("at", patcher.transfers(), dtype="i32")
    for at, tokens in steps:
        if end(step(at, tokens)) <= 240_000:
            patcher.bind(at=at, tokens=tokens)
            assert patcher.stream().diff(step(at, tokens)) == []
        else:
            with pytest.raises(txn.EncodeError):
                patcher.bind(at=at, tokens=tokens)


def test_one_sites_buffer_size_bounds_the_other_sites_of_that_argument():
    builder = txn.TransferBuilder("npu2")
    for arg in (0, 0, 1):
        builder.fill(arg=arg, col=0, channel=0, dtype="i32", sizes=[4])
    patcher = txn.Patcher(builder.finish())
    first, second, other = patcher.transfers()
    patcher.length("before", first, dtype="i32")
    patcher.length("other", other, dtype="i32")
    twin = copy(patcher)
    with pytest.raises(txn.EncodeError, match="does not fit"):
        patcher.offset("at", second, arg_bytes=8)
    patcher.offset("at", second, arg_bytes=64)
    assert [each[-1] for each in patcher.ranges.values()] == [16, (1 << 32) - 1, 48]
    with pytest.raises(txn.EncodeError, match="17 is outside the range of 1 to 16"):
        patcher.bind(before=17)
    twin.bind(before=17)
