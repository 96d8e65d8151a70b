"""`TransferBuilder` beyond one BD of a shim: splitting, freeing, other tiles, and designs."""

import json
from copy import copy
from math import prod

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from aiekit import hw, txn
from aiekit.txn import ops
from txn.addresses import BYTES, moved, moved_on_tile, tile_bds, wanted
from txn.arrays import RELAY, SHIM_LOOP, design_of

SHIM = {"col": 0, "channel": 0}
FAR = 1 << 22
"""A stride in words that no BD can step."""


@st.composite
def patterns(draw, sizes, strides, most):
    """Of up to six dimensions, some of which carry on where the next ends."""
    dims = [(draw(st.sampled_from(sizes)), draw(st.sampled_from([1, 1, 1, *strides])))]
    for _ in range(draw(st.integers(0, 5))):
        room = most // prod(size for size, _ in dims)
        size = draw(st.sampled_from([each for each in sizes if each <= room] or [1]))
        dims.insert(0, (size, draw(st.sampled_from([prod(dims[0]), *strides]))))
    offset = -sum((size - 1) * min(stride, 0) for size, stride in dims)
    given = dict(zip(("sizes", "strides"), zip(*dims, strict=True), strict=True))
    return given | {"dtype": draw(st.sampled_from(sorted(BYTES))), "offset": offset + -offset % 4}


def is_whole_words(addresses):
    words = addresses[: len(addresses) // 4 * 4].reshape(-1, 4)
    return len(addresses) % 4 == 0 and (words == words[:, :1] // 4 * 4 + range(4)).all()


@settings(max_examples=200)
@given(
    patterns(
        [1, 2, 3, 4, 8, 65, 300, 1024, 1031, 4124], [0, 1, 2, 4, 12, 512, -8, 4 * FAR], most=9000
    )
)
def test_any_pattern_of_whole_words_moves_numpys_addresses(pattern):
    builder, expected = txn.TransferBuilder("npu2"), wanted(**pattern)
    if not is_whole_words(expected):
        with pytest.raises(txn.EncodeError, match="whole 32-bit words"):
            builder.fill(arg=0, **SHIM, **pattern)
        return
    builder.wait(builder.fill(arg=0, **SHIM, **pattern))
    stream = builder.finish()
    assert np.array_equal(moved(stream.transfers()), expected)
    assert all(each.waited_at is not None for each in stream.transfers())
    assert stream.lint() == []


@pytest.mark.parametrize(
    ("sizes", "strides", "bds"),
    [
        ([8, 1024, 128], [524288, 128, 1], 1),
        ([8, 1031, 128], [524288, 128, 1], 1),
        ([32, 64, 64], [64 * 128512, 128512, 1], 1),
        ([130, 4, 64, 64], [64, 64 * 128512, 128512, 1], 1),
        ([130, 4, 8, 64], [64, 16 * 128512, 128512, 1], 3),
        ([300, 2, 64], [0, 128, 1], 2),
        ([3, 128], [2 * FAR, 1], 3),
    ],
)
def test_the_shapes_of_a_language_model_take_few_bds(sizes, strides, bds):
    builder = txn.TransferBuilder("npu2")
    builder.wait(builder.drain(arg=0, **SHIM, dtype="bf16", sizes=sizes, strides=strides))
    transfers = builder.finish().transfers()
    assert len(transfers) == bds
    assert np.array_equal(moved(transfers), wanted("bf16", sizes, strides))


def test_a_run_beyond_the_length_field_is_cut():
    builder = txn.TransferBuilder("npu2")
    builder.fill(arg=0, **SHIM, dtype="i32", sizes=[1 << 20, 1 << 13])
    pieces = [(each.offset_bytes // 4, *each.sizes) for each in builder.finish().transfers()]
    most = (1 << 32) - 1
    assert pieces == [(0, most), (most, most), (2 * most, 2)]


@pytest.mark.parametrize("drain_first", [False, True])
@pytest.mark.parametrize(("inputs", "outputs"), [(24, 24), (24, 1), (1, 24), (6, 48), (48, 6)])
def test_split_inputs_and_outputs_go_in_step_and_do_not_hang(inputs, outputs, drain_first):
    design = design_of(RELAY)
    builder, tickets = txn.TransferBuilder("npu2", design=design), {}
    calls = [(builder.fill, 0, inputs), (builder.drain, 1, outputs)]
    for start, arg, pieces in calls[:: -1 if drain_first else 1]:
        sizes = [pieces, 48 * 1024 // pieces]
        tickets[arg] = start(arg=arg, **SHIM, dtype="i32", sizes=sizes, strides=[FAR, 1])
    builder.wait(tickets[1])
    stream = builder.finish()
    assert len(stream.transfers()) == inputs + outputs
    assert [each for each in stream.lint(design=design) if each.severity != "note"] == []


def split(builder, pieces=9, **given):
    return builder.fill(arg=0, **SHIM, dtype="i32", sizes=[pieces, 4], strides=[FAR, 1], **given)


def test_finish_has_every_piece_and_building_goes_on():
    builder = txn.TransferBuilder("npu2")
    ticket = split(builder)
    twin, early = copy(builder), builder.finish()
    assert len(early.transfers()) == 9
    builder.wait(ticket)
    twin.wait(ticket)
    assert builder.finish() == twin.finish()
    assert len(builder.finish().transfers()) == 9


def test_one_free_bd_is_enough_for_any_number_of_pieces():
    builder = txn.TransferBuilder("npu2")
    for bd in range(1, 16):
        builder.reserve(col=0, bd=bd)
    builder.wait(split(builder))
    assert [each.bd for each in builder.finish().transfers()] == [0] * 9
    assert builder.finish().lint() == []


def test_too_many_pieces_are_refused_at_once():
    builder = txn.TransferBuilder("npu2")
    with pytest.raises(txn.EncodeError, match="more than the limit of 131072 BDs"):
        split(builder, 1 << 40)
    assert len(builder.finish().ops) == 0


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(1, 7), st.booleans())))
def test_any_order_of_split_transfers_and_waits_keeps_each_channels_order(steps):
    builder, tickets, expected = txn.TransferBuilder("npu2"), [], {0: [], 1: []}
    for bd in range(5, 16):
        builder.reserve(col=0, bd=bd)
    for index, (choice, pieces, token) in enumerate(steps):
        pattern = {"dtype": "i32", "sizes": [pieces, 2], "strides": [FAR, 1], "offset": index}
        try:
            if choice < 2 or not tickets:
                where = {"col": 0, "channel": choice % 2, "token": None if token else False}
                tickets.append(builder.fill(arg=0, **where, **pattern))
                expected[choice % 2] += wanted(**pattern).tolist()
            else:
                builder.wait(tickets[-pieces % len(tickets)])
        except txn.EncodeError:
            pass
    stream = builder.finish()
    assert stream.lint() == []
    for channel, addresses in expected.items():
        own = [each for each in stream.transfers() if each.channel == channel]
        assert (moved(own).tolist() if own else []) == addresses


def test_waiting_only_for_outputs():
    design = design_of(RELAY)
    builder = txn.TransferBuilder("npu2", design=design)
    for row in range(40):
        tile = {**SHIM, "dtype": "i32", "sizes": [1024], "offset": 1024 * row}
        sent = builder.fill(arg=0, **tile)
        builder.wait(builder.drain(arg=1, **tile))
        builder.free(sent)
    stream = builder.finish()
    assert {op.direction for op in stream.ops if isinstance(op, ops.Sync)} == {0}
    assert len({each.bd for each in stream.transfers()}) == 2
    assert [each for each in stream.lint(design=design) if each.severity != "note"] == []


def test_a_later_wait_takes_the_token_of_a_freed_transfer():
    builder = txn.TransferBuilder("npu2")
    builder.free(split(builder, 1, token=True))
    builder.wait(split(builder, 1))
    assert [op.name for op in builder.finish().ops][-2:] == ["sync", "sync"]


def test_what_cannot_be_freed():
    builder = txn.TransferBuilder("npu2")
    ticket = split(builder)
    with pytest.raises(txn.EncodeError, match="transfer 0 cannot have finished"):
        builder.free(ticket)
    with pytest.raises(txn.EncodeError, match="free takes what this builder's"):
        txn.TransferBuilder("npu2").free(ticket)


@settings(max_examples=300)
@given(
    patterns([1, 2, 3, 4, 8, 65, 257, 1028], [0, 1, 2, 4, 12, -4, 512], most=3000),
    st.sampled_from([1, 2]),
    st.booleans(),
)
def test_mem_and_core_tiles_move_numpys_addresses_under_their_locks(pattern, row, locked):
    kind, expected = hw.Tile(0, row).kind, wanted(**pattern)
    assume(is_whole_words(expected) and expected.max() < (60_000 if row == 2 else 500_000))
    builder = txn.TransferBuilder("npu2")
    locks = {"acquire": (3, 2), "release": (4, 1)} if locked else {}
    builder.wait(builder.send(col=1, row=row, channel=1, address=64, **pattern, **locks))
    stream = builder.finish()
    # A mem tile's own memory and locks come after those of its western neighbour.
    base, first_lock = (0x80000, 64) if kind is hw.MEM else (0, 0)
    assert np.array_equal(moved_on_tile(stream, kind), base + 64 + expected)
    assert [each for each in stream.lint() if each.severity == "error"] == []
    taken, given = [], []
    for index, (bd, runs) in enumerate(tile_bds(stream, kind)):
        taken += [(index, bd["acquire_id"], bd["acquire_value"])] * runs * bd["acquire"]
        given += [(index, bd["release_id"], bd["release_value"])] * runs * bool(bd["release_value"])
    assert taken == [(0, first_lock + 3, -2 & 0x7F)] * locked
    assert given == [(index, first_lock + 4, 1)] * locked


def test_a_mem_tiles_odd_channels_take_the_upper_bds():
    builder = txn.TransferBuilder("npu2")
    where = {"col": 0, "row": 1, "address": 0, "dtype": "i32", "sizes": [4]}
    assert [builder.receive(**where, channel=channel).bd for channel in range(4)] == [0, 24, 1, 25]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"row": 0}, "row is 0"),
        ({"row": 6}, "row is 6"),
        ({"channel": 2}, "channel is 2"),
        ({"address": 2}, "not a word boundary"),
        ({"address": 65532}, "reaches byte 65548 of core"),
        ({"acquire": (16, 1)}, "a lock is 16"),
        ({"release": (0, 0)}, "a lock's amount is 0"),
        ({"acquire": (1,)}, "a lock and an amount"),
        ({"acquire": 1}, "acquire must be a list of integers"),
        ({"strides": [-1]}, "before its buffer's start"),
    ],
)
def test_what_a_tile_cannot_do_is_refused(given, message):
    builder = txn.TransferBuilder("npu2")
    defaults = {"col": 0, "row": 2, "channel": 0, "address": 0, "dtype": "i32", "sizes": [4]}
    with pytest.raises(txn.EncodeError, match=message):
        builder.send(**defaults | given)
    assert len(builder.finish().ops) == 0


def test_a_design_refuses_what_it_does_not_route_or_runs_itself():
    builder = txn.TransferBuilder("npu2", design=design_of(RELAY))
    words = {"dtype": "i32", "sizes": [4]}
    for col, channel in [(0, 1), (1, 0)]:
        with pytest.raises(txn.EncodeError, match=r"does not route .* are: shim\(0,0\) MM2S0$"):
            builder.fill(arg=0, col=col, channel=channel, **words)
    with pytest.raises(txn.EncodeError, match=r"runs a ring of BDs on mem\(0,1\) S2MM0"):
        builder.receive(**SHIM, row=1, address=0, **words)
    assert len(builder.finish().ops) == 0


def test_a_designs_own_bds_are_left_alone():
    spare = "aie.connect<DMA : 0, South : 0> aie.connect<DMA : 2, DMA : 2>"
    design = design_of(RELAY.replace("aie.connect<DMA : 0, South : 0>", spare))
    builder = txn.TransferBuilder("npu2", design=design)
    assert builder.send(col=0, row=1, channel=2, address=0, dtype="i32", sizes=[4]).bd == 4


def test_a_stream_alone_can_relay_through_a_mem_tile():
    ends = "aie.connect<South : 0, DMA : 0> aie.connect<DMA : 0, South : 0>"
    design = design_of(f"{SHIM_LOOP} aie.switchbox(%mem) {{ {ends} }}")

    def errors(full_lock):
        builder = txn.TransferBuilder("npu2", design=design)
        words = {**SHIM, "dtype": "i32", "sizes": [32, 32]}
        builder.fill(arg=0, **words)
        builder.receive(row=1, address=0, **words, release=(1, 1))
        builder.send(row=1, address=0, **words, strides=[1, 32], acquire=(full_lock, 1))
        builder.wait(builder.drain(arg=1, **words))
        findings = builder.finish().lint(design=design)
        return [each.code for each in findings if each.severity == "error"]

    assert errors(1) == []
    assert errors(2) == ["endless-wait"]


def test_real_designs_take_the_channels_of_their_own_streams(corpus):
    checked = 0
    for xclbin in sorted((corpus / "data/containers/files").glob("*/*.xclbin")):
        if (xclbin.parent / "ctrlpkt.bin").exists():
            continue  # Its routes come with the packets.
        for path in xclbin.parent.glob("insts.*"):
            for each in {(t.col, t.direction, t.channel) for t in txn.load(path).transfers()}:
                builder = txn.TransferBuilder("npu2", design=xclbin)
                start = builder.fill if each[1] == "MM2S" else builder.drain
                start(arg=0, col=each[0], channel=each[2], dtype="i32", sizes=[4])
                checked += 1
    assert checked > 20


def test_what_upstream_refuses_is_split_or_is_part_of_a_word(corpus):
    lines = (corpus / "data/txn/transfers.jsonl").read_text().splitlines()
    built = 0
    for case in (case for case in map(json.loads, lines) if case["words"] is None):
        pattern = {key: case[key] for key in ("dtype", "sizes", "strides", "offset")}
        pattern["dtype"] = {"i16": "bf16", "f32": "i32"}.get(case["dtype"], case["dtype"])
        builder = txn.TransferBuilder(case["device"])
        if min(case["sizes"]) > 0 and is_whole_words(wanted(**pattern)):
            builder.fill(arg=0, **SHIM, **pattern)
            assert np.array_equal(moved(builder.finish().transfers()), wanted(**pattern)), case
            built += 1
        else:
            with pytest.raises(txn.EncodeError):
                builder.fill(arg=0, **SHIM, **pattern)
    assert built
