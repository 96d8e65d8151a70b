from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aiekit import txn
from aiekit.txn import ops
from txn.samples import (
    BD0,
    CLEAN,
    COMPACT,
    CORE,
    MM2S0_QUEUE,
    TOKEN,
    bd,
    build,
    changed,
    singly,
    transfer,
    visited,
)

RTP, LOCK, RESET = ops.Write32(CORE | 0x400, 7), ops.Write32(CORE | 0x1F000, 1), CORE | 0x1DE00


def diff(a, b):
    return [str(difference) for difference in build(a).diff(build(b))]


def waited(offsets, **fields):
    sync = ops.Sync(0, 0, 1, 0)
    return [op for at in offsets for op in (*transfer(offset=at, push=TOKEN, **fields), sync)]


@pytest.mark.parametrize(
    "same",
    [
        [*singly(CLEAN[0])[::-1], *CLEAN[1:]],
        changed(0, col=3, row=9, padding=((0, 0xAB00),)),
        changed(0, data=bd(address=0x40)),
        changed(0, data=bd(d0=(8, 1), d1=(8, 8))),
        changed(0, data=bd(d0=(64, 1), d1=(1, 999), d2=5, iteration=(1, 77, 0))),
        [ops.Noop(), ops.BlockWrite(BD0, data=bd(1)), *CLEAN],
        [
            ops.MaskWrite32(BD0, 64, 0xFF),
            ops.MaskWrite32(BD0, 0, ~0xFF % 2**32),
            *singly(CLEAN[0])[1:],
            *CLEAN[1:],
        ],
    ],
    ids=["singles", "padding", "offset copy", "8x8", "idle fields", "dead write", "masks"],
)
def test_other_bytes_with_the_same_effect(same):
    assert build(same) != build(CLEAN)
    assert diff(CLEAN, same) == diff(same, CLEAN) == []


def test_versions_and_the_order_of_settings_do_not_matter():
    other = ops.Write32(CORE | 0x404, 8)
    assert build(CLEAN).diff(build(CLEAN, COMPACT)) == []
    assert diff([RTP, other, LOCK], [other, RTP, LOCK]) == []
    assert diff([RTP, other], [ops.BlockWrite(RTP.addr, data=(7, 8))]) == []


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        (waited([0] * 7 + [128, 0]), waited([0] * 7 + [512, 0]), ["transfer 7: offset 128 -> 512"]),
        (CLEAN, changed(4, arg_idx=2), ["transfer 1: arg 1 -> 2"]),
        (
            CLEAN,
            changed(0, data=bd(d0=(8, 1), d1=(8, 9))),
            ["transfer 0: sizes 64 -> 8x8, strides 1 -> 9,1"],
        ),
        (CLEAN, changed(2, val=TOKEN | 1 << 16), ["transfer 0: repeat 1 -> 2, token no -> yes"]),
        (CLEAN, changed(0, data=bd(last=1 << 25 | 1 << 12)), ["transfer 0: acquire 0 -> 1"]),
        (CLEAN, [*transfer(5), *CLEAN[3:]], ["transfer 0: bd 0 -> 5"]),
        (
            changed(1, arg_idx=5),
            changed(1, arg_idx=5, arg_plus=1 << 31),
            ["transfer 0: fold no -> yes"],
        ),
        (CLEAN, changed(6, channel=1), ["op 6: sync shim(0,0) S2MM0 -> sync shim(0,0) S2MM1"]),
        (CLEAN, CLEAN[:6], ["op 6: sync shim(0,0) S2MM0 is only in the first stream"]),
        (CLEAN, changed(2, val=1 << 8), ["op 2: shim(0,0) DMA_MM2S_0_TASK_QUEUE 0x0 -> 0x100"]),
        (
            [RTP, LOCK],
            [replace(RTP, val=8), LOCK],
            ["before op 1: core(0,2) DATAMEMORY+0x400 0x7 -> 0x8"],
        ),
        ([LOCK], [LOCK, RTP], ["before the end: core(0,2) DATAMEMORY+0x400 not written -> 0x7"]),
        (
            [ops.BlockWrite(CORE | BD0, data=(4,))],
            [ops.BlockWrite(CORE | BD0, data=(8,))],
            ["before the end: core(0,2) bd 0 length 4 -> 8"],
        ),
        (
            waited(range(0, 400, 4)),
            waited([*range(0, 200, 4), 9000, *range(200, 400, 4)]),
            [
                "transfer 50: arg0[+0x2328] sizes 64 strides 1 -> shim(0,0) MM2S0, bd 0 "
                "is only in the second stream",
                "op 203: sync shim(0,0) MM2S0 is only in the second stream",
            ],
        ),
    ],
    ids=lambda value: value[0][:40] if isinstance(value[0], str) else "",
)
def test_a_change_reads_by_its_meaning(a, b, expected):
    assert diff(a, b) == expected


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ([RTP, LOCK], [LOCK, RTP]),
        ([RTP, *CLEAN], [*CLEAN, RTP]),
        ([LOCK, *CLEAN, LOCK], [LOCK, *CLEAN]),
        ([LOCK, LOCK], [LOCK]),
        (
            [ops.MaskWrite32(RESET, 2, 2), ops.MaskWrite32(RESET, 0, 2)],
            [ops.MaskWrite32(RESET, 0, 2)],
        ),
        (CLEAN, [CLEAN[1], CLEAN[0], *CLEAN[2:]]),
        (CLEAN, [CLEAN[0], CLEAN[2], CLEAN[1], *CLEAN[3:]]),
        ([RTP, ops.LoadPdi(1)], [ops.LoadPdi(1), RTP]),
        ([RTP], [replace(RTP, addr=RTP.addr | 1 << 32)]),
        ([ops.MaskWrite32(RTP.addr, 7, 7)], [RTP]),
        ([ops.Custom(134, (1,))], [ops.Custom(134, (2,))]),
        (CLEAN, changed(1, action=1)),
    ],
)
def test_what_the_hardware_could_tell_apart_is_different(a, b):
    assert diff(a, b)
    assert diff(b, a)


def test_another_array_is_a_difference():
    [difference] = build(CLEAN, "npu1").diff(build(CLEAN, "npu2"))
    assert str(difference).startswith("device: npu1, 4 columns")


def test_huge_patterns_are_compared_at_once_and_the_limit_holds():
    linear = transfer(length=4_000_000_000)
    nested = transfer(length=4_000_000_000, d0=(1000, 1), d1=(1000, 1000), d2=1_000_000)
    assert diff(linear, nested) == []
    a, b = build(waited(range(0, 400, 4))), build(waited(range(400, 800, 4)))
    assert (len(a.diff(b)), a.diff(b, limit=3)) == (100, a.diff(b)[:3])
    with pytest.raises(txn.EncodeError, match="limit is 0"):
        a.diff(b, limit=0)


def test_scattered_insertions_are_each_found():
    offsets = list(range(0, 4000, 4))
    fewer = [offset for offset in offsets if offset % 400 != 200]
    assert len(diff(waited(offsets), waited(fewer))) == 2 * 10


PATTERNS = st.fixed_dictionaries(
    {
        "length": st.sampled_from([8, 12]),
        "d0": st.tuples(st.sampled_from([0, 1, 2, 4]), st.integers(1, 2)),
        "d1": st.tuples(st.sampled_from([0, 1, 2]), st.sampled_from([1, 2, 4])),
        "d2": st.sampled_from([1, 2, 4, 8]),
    }
)


@settings(max_examples=400)
@given(PATTERNS, PATTERNS)
def test_patterns_are_equal_exactly_if_their_addresses_are(a, b):
    assert (diff(transfer(**a), transfer(**b)) == []) == (visited(bd(**a)) == visited(bd(**b)))


def observations(op_list):
    """Every push, wait and poll, and the end, each with all that has been written by then."""
    bits, seen = {}, []
    for op in op_list:
        if isinstance(op, ops.BlockWrite):
            bits |= {(w.addr, bit): w.val >> bit & 1 for w in singly(op) for bit in range(4)}
        elif isinstance(op, ops.AddressPatch):
            bits |= {(op.addr, bit): (op.arg_idx, op.arg_plus) for bit in range(4)}
        elif isinstance(op, ops.Write32 | ops.MaskWrite32) and op.addr != MM2S0_QUEUE:
            mask = getattr(op, "mask", 15) | op.val
            bits |= {(op.addr, bit): op.val >> bit & 1 for bit in range(4) if mask >> bit & 1}
        else:
            seen.append((op, dict(bits)))
    return [*seen, bits]


ADDRESSES = st.sampled_from([BD0, BD0 + 4, BD0 + 0x20, RTP.addr, RTP.addr + 4, LOCK.addr])
VALUES = st.sampled_from([0, 4, 8])
OPS = st.one_of(
    st.builds(ops.Write32, ADDRESSES, VALUES),
    st.builds(ops.MaskWrite32, ADDRESSES, VALUES, st.sampled_from([4, 12])),
    st.builds(ops.BlockWrite, ADDRESSES, st.tuples(VALUES, VALUES)),
    st.builds(ops.AddressPatch, st.just(BD0 + 4), st.integers(0, 1), VALUES, st.just(0)),
    st.sampled_from(
        [ops.Write32(MM2S0_QUEUE, 0), ops.Sync(0, 0, 1, 0), ops.MaskPoll32(CORE, 0, 1)]
    ),
)


@settings(max_examples=400)
@given(st.lists(OPS, min_size=1, max_size=7), st.data())
def test_streams_are_never_equal_if_a_push_wait_or_poll_sees_other_state(a, data):
    b = list(a)
    moved = b.pop(data.draw(st.integers(0, len(a) - 1)))
    b.insert(data.draw(st.integers(0, len(b))), data.draw(st.just(moved) | OPS))
    assert diff(a, b) or observations(a) == observations(b)


def test_real_streams_equal_their_other_version_without_padding(corpus):
    for name in ("dd-batch_matmul_4x4_a16w8acc16_12_64_64_512.bin", "xdna-emu-insts.bin"):
        stream = txn.load(corpus / "data/txn/files" / name)
        plain = [replace(op, op_size=None, padding=()) for op in stream.ops]
        plain = [w for op in plain for w in (singly(op) if op.name == "blockwrite" else [op])]
        compact = replace(stream.header, major=1, minor=0)
        assert stream.diff(build(plain, compact)) == []
        assert stream.diff(build(plain[1:], compact))


@pytest.mark.parametrize("address", [0x1A0636, 0x1A0634, 0x1F00000])
def test_a_block_of_one_word_is_a_write_even_where_no_register_is(address):
    block = build([ops.BlockWrite(address, (3,))])
    assert block.diff(build([ops.Write32(address, 3)])) == []
    assert block.diff(build([ops.Write32(address, 4)])) != []
