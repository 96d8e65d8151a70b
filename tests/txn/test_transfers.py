"""What a stream moves, and building one from that."""

import itertools
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aiekit import txn
from aiekit.txn import ops
from txn.addresses import BYTES
from txn.samples import (
    BD0,
    CLEAN,
    IDLE,
    MM2S0_QUEUE,
    MM2S0_STATUS,
    TOKEN,
    VALID,
    bd,
    build,
    transfer,
    visited,
)

SMALL = st.integers(1, 5)


def nest(sizes, strides):
    indices = itertools.product(*map(range, sizes))
    return [sum(i * stride for i, stride in zip(index, strides, strict=True)) for index in indices]


def waits(op_list):
    return [each.waited_at for each in build(op_list).transfers()]


def test_a_transfer_reads_as_a_sentence():
    builder = txn.TransferBuilder("npu2")
    where = {"arg": 1, "col": 2, "channel": 0, "dtype": "i32", "bd": 3}
    builder.wait(builder.fill(**where, sizes=[64, 64], strides=[256, 1], offset=256))
    builder.drain(**where, sizes=[3, 1, 2, 8], strides=[0, 0, 8, 1])
    assert list(map(str, builder.finish().transfers())) == [
        "arg1[+0x400] sizes 64x64 strides 256,1 -> shim(2,0) MM2S0, bd 3, waited at op 3",
        "arg1[+0x0] sizes 16 strides 1 repeat 3 <- shim(2,0) S2MM0, bd 3, not waited for",
    ]


@given(
    length=st.integers(0, 70),
    d0=st.tuples(st.integers(0, 5), SMALL),
    d1=st.tuples(st.integers(0, 5), st.integers(1, 12)),
    d2=st.integers(1, 30),
    iteration=st.tuples(SMALL, st.integers(1, 40), st.integers(0, 4)),
    runs=st.integers(1, 8),
)
def test_any_bd_is_described_as_the_address_generator_runs_it(runs, **fields):
    pushed = transfer(push=runs - 1 << 16, **fields)
    both = visited(bd(**fields), 2 * runs)
    halves = both[: len(both) // 2], both[len(both) // 2 :]
    for found, expected in zip(build([*pushed, pushed[-1]]).transfers(), halves, strict=True):
        size, stride, first = found.iteration or (1, 0, 0)
        once = nest(found.sizes, found.strides)[: len(expected) // found.repeat]
        starts = [(first + k) % size * stride for k in range(found.repeat)]
        assert [start + at for start in starts for at in once] == expected
        assert found.moved_bytes == 4 * len(expected)
        assert found.span_bytes == 4 * (max(expected, default=-1) + 1)


def test_unknown_stays_unknown():
    push = ops.Write32(MM2S0_QUEUE, 0)
    never, reset = build([push]), build([*transfer()[:2], ops.LoadPdi(1), push])
    for stream in (never, reset):
        assert str(stream.transfers()[0]).startswith("arg? sizes ? -> shim(0,0) MM2S0, bd 0")
    [patched] = build(transfer(offset=8)[1:]).transfers()
    assert (patched.arg, patched.offset_bytes, patched.sizes) == (0, 8, ())
    [overwritten] = build([*transfer()[:2], ops.Write32(BD0 + 4, 0), push]).transfers()
    assert (overwritten.arg, overwritten.sizes) == (None, (64,))
    [moved] = build([*transfer()[:2], ops.UpdateReg(BD0 + 4, 0, 0, 4), push]).transfers()
    assert str(moved).startswith("arg0[+0x0+?]")


def test_the_copy_of_the_offset_in_the_bd_is_not_added():
    assert build(transfer(offset=128, address=128)).transfers()[0].offset_bytes == 128


def test_the_fold_is_not_part_of_the_offset():
    stream = build(transfer(arg=5, offset=0x8000_0010))
    assert [(t.offset_bytes, t.folded) for t in stream.transfers()] == [(16, True)]
    assert stream.transfers(flow="elf")[0].offset_bytes == 0x8000_0010


def test_each_bd_of_a_chain_is_a_transfer_once():
    def then(id):
        return VALID | 1 << 26 | id << 27

    looped = [*transfer(3, arg=1, last=then(0))[:2], *transfer(0, last=then(3))]
    assert [(t.bd, t.next_bd, t.arg) for t in build(looped).transfers()] == [(0, 3, 0), (3, 0, 1)]


def test_what_proves_a_transfer_finished():
    plain, token = ops.Write32(MM2S0_QUEUE, 0), ops.Write32(MM2S0_QUEUE, TOKEN)
    sync = ops.Sync(0, 0, 1, 0)
    assert waits(CLEAN) == [None, 6]
    assert waits([plain, token, token, plain, sync, sync]) == [4, 4, 5, None]
    assert waits([token, plain, ops.MaskPoll32(MM2S0_STATUS, 0, IDLE), token, sync]) == [2, 2, None]
    assert waits([plain] * 5 + [ops.MaskPoll32(MM2S0_STATUS, 0, 1 << 22)]) == [5] + [None] * 4
    assert waits([token, token, ops.MergeSync(2, 1)]) == [2, 2]
    assert waits([token, token, ops.MergeSync(1, 1)]) == [None, None]


def test_upstreams_words_for_every_transfer_that_it_accepts(corpus):
    lines = (corpus / "data/txn/transfers.jsonl").read_text().splitlines()
    assert len(lines) == 206
    for case, token in itertools.product(map(json.loads, lines), [{}, {"token": True}]):
        builder, words = txn.TransferBuilder(case["device"]), case["words"]
        start = builder.fill if case["direction"] == "MM2S" else builder.drain
        given = {key: case[key] for key in case.keys() - {"device", "direction", "words"}} | token
        if words is not None:
            builder.wait(start(**given))
            assert builder.finish().words.tolist() == words, case


@given(st.data(), st.sampled_from(sorted(BYTES)), st.integers(1, 4))
def test_a_built_transfer_moves_exactly_the_bytes_asked_for(data, dtype, rank):
    counts = st.sampled_from([1, 1, 2, 3, 4, 8])
    sizes = data.draw(st.lists(counts, min_size=rank, max_size=rank))
    strides = [data.draw(st.sampled_from([0, 1, 2, 4, 4, 8, 8, 32])) for _ in sizes[1:]]
    strides.append(data.draw(st.sampled_from([1, 1, 1, 0, 2, 4])))
    builder, unit = txn.TransferBuilder("npu1"), BYTES[dtype]
    try:
        builder.fill(arg=0, col=0, channel=0, dtype=dtype, sizes=sizes, strides=strides, offset=8)
    except txn.EncodeError:
        assert len(builder.finish().ops) == 0
        assert unit < 4
        return
    moved, pieces = [], [op for op in builder.finish().ops if not isinstance(op, ops.Sync)]
    for block, patch, push in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=True):
        words = visited(block.data, (push.val >> 16 & 0xFF) + 1)
        moved += [patch.arg_plus + 4 * word + byte for word in words for byte in range(4)]
    assert moved == [(8 + at) * unit + byte for at in nest(sizes, strides) for byte in range(unit)]


def fill(builder, **given):
    defaults = {"arg": 0, "col": 0, "channel": 0, "dtype": "i32", "sizes": [16]}
    return builder.fill(**defaults | given)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"col": 4}, "col is 4, outside its range of 0 to 3"),
        ({"channel": 2}, "channel is 2, outside its range of 0 to 1"),
        ({"arg": 33}, "arg is 33, outside its range of 0 to 32"),
        ({"bd": 16}, "bd is 16, outside its range of 0 to 15"),
        ({"offset": -4}, "offset is -4"),
        ({"offset": 1 << 46}, "offset is 70368744177664, outside its range"),
        ({"offset": 1, "dtype": "bf16"}, "offset is 1, which is not a multiple of 2"),
        ({"dtype": "i4"}, "unsupported element type"),
        ({"sizes": 16}, "sizes must be a list of integers"),
        ({"sizes": []}, "a transfer has 1 to 64"),
        ({"sizes": [1] * 65}, "a transfer has 1 to 64"),
        ({"strides": [1, 1]}, "1 sizes and 2 strides"),
        ({"sizes": [0]}, "size of dimension 0 is 0"),
        ({"sizes": [3], "dtype": "i8"}, "size of dimension 0 is 3, not a multiple of 4"),
        ({"dtype": "i8", "strides": [4]}, "innermost stride is 4, but must be 1"),
    ],
)
def test_what_no_dma_can_do_is_refused_and_changes_nothing(given, message):
    builder = txn.TransferBuilder("npu1")
    with pytest.raises(txn.EncodeError, match=message):
        fill(builder, **given)
    assert len(builder.finish().ops) == 0
    assert (fill(builder).index, fill(builder).bd) == (0, 1)


def test_a_fifth_push_is_refused_until_a_wait():
    builder = txn.TransferBuilder("npu2")
    tickets = [fill(builder) for _ in range(4)]
    with pytest.raises(txn.EncodeError, match=r"queue of shim\(0,0\) MM2S0 is full.* transfer 0"):
        fill(builder)
    builder.wait(tickets[1])
    assert [fill(builder).bd, fill(builder).bd] == [0, 1]
    assert builder.finish().lint() == []


def test_bds_are_held_until_a_wait_proves_them_free():
    builder = txn.TransferBuilder("npu2")
    for id in range(1, 16):
        builder.reserve(col=0, bd=id)
    ticket = fill(builder)
    with pytest.raises(txn.EncodeError, match=r"BD pool of shim\(0,0\) is empty"):
        fill(builder, channel=1)
    with pytest.raises(txn.EncodeError, match=r"BD 0 of shim\(0,0\) is held by transfer 0"):
        fill(builder, bd=0)
    with pytest.raises(txn.EncodeError, match=r"BD 1 of shim\(0,0\) is reserved"):
        fill(builder, bd=1)
    assert fill(builder, col=1).bd == 0
    builder.wait(ticket)
    assert fill(builder, channel=1).bd == 0


def test_a_wait_needs_a_token_on_its_channel():
    builder = txn.TransferBuilder("npu2")
    silent = fill(builder, token=False)
    with pytest.raises(txn.EncodeError, match="transfer 0 issues no token"):
        builder.wait(silent)
    fill(builder, token=True)
    builder.wait(silent)
    builder.wait(silent)
    assert [t.waited_at for t in builder.finish().transfers()] == [6, 6]
    assert len(builder.finish().ops) == 7
    with pytest.raises(txn.EncodeError, match="this builder's fill or drain"):
        txn.TransferBuilder("npu2").wait(silent)


def test_flow_controller_and_raw_ops():
    builder = txn.TransferBuilder("npu2", flow="elf", controller_id=15)
    builder.raw.load_pdi(1)
    fill(builder, arg=5, dtype=np.float32, sizes=np.array([2, 8]), offset=1)
    load, block, patch, control, _ = builder.finish().ops
    assert (load, block.data[0], patch.arg_plus) == (ops.LoadPdi(1), 16, 4)
    assert control == ops.MaskWrite32(0x1D210, 0xF00, 0x1F00)
    with pytest.raises(txn.EncodeError, match="offset is 1073741824, outside its range"):
        fill(builder, offset=1 << 30)


@given(
    st.lists(st.tuples(st.integers(0, 3), st.sampled_from([None, True, False]), st.integers(0, 40)))
)
def test_whatever_the_builder_accepts_is_clean_and_waits_as_asked(steps):
    builder, tickets, waited = txn.TransferBuilder("npu2"), [], {}
    for choice, token, which in steps:
        try:
            if choice < 2 or not tickets:
                tickets.append(fill(builder, channel=choice % 2, token=token))
            else:
                builder.wait(ticket := tickets[which % len(tickets)])
                waited.setdefault(ticket.index, builder.raw.op_count)
        except txn.EncodeError:
            pass
    stream = builder.finish()
    assert stream.lint(flow="xclbin", arg_bytes=[64]) == []
    assert all(t.waited_at < waited[t.index] for t in stream.transfers() if t.index in waited)
