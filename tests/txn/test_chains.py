"""The rules along chains of BDs on every kind of tile, and the rules of order."""

import random

import pytest

from aiekit.txn import ops
from txn.samples import (
    BD0,
    CLEAN,
    CORE,
    IDLE,
    MEM,
    MM2S0_QUEUE,
    S2MM0_QUEUE,
    TOKEN,
    VALID,
    bd,
    build,
    tile_bd,
    transfer,
)

QUEUES = {0: MM2S0_QUEUE, MEM: MEM | 0xA0634, CORE: CORE | 0x1DE14}
STATUS = {0: 0x1D228, MEM: MEM | 0xA0680, CORE: CORE | 0x1DF10}
OUTPUT, SYNC = transfer(1, queue=S2MM0_QUEUE, push=TOKEN), ops.Sync(0, 0, 0, 0)
tiles = pytest.mark.parametrize("tile", QUEUES, ids=["shim", "mem", "core"])


def found(op_list, device="npu2", **options):
    return [(each.severity, each.code) for each in build(op_list, device).lint(**options)]


def link(tile, id, next=None, valid=1, length=4):
    if tile:
        return [tile_bd(tile, id, length, next=next, valid=valid)]
    last = valid * VALID | (0 if next is None else next << 27 | 1 << 26)
    return transfer(id, length=length, last=last)[:2]


def chain(tile, **last):
    push = ops.Write32(QUEUES[tile], TOKEN)
    return [*link(tile, 0, 1), *link(tile, 1, 2), *link(tile, 2, **last), push]


def sync(tile):
    return ops.Sync(0, tile >> 20, 1, 0)


@tiles
def test_the_last_bd_of_a_chain_is_checked(tile):
    assert found([*chain(tile), sync(tile)]) == []
    assert found(chain(tile, valid=0)) == [("error", "invalid-bd")]
    assert "goes on from BD 1 to BD 2" in build(chain(tile, valid=0)).lint()[0].message
    assert found(chain(tile, length=0)) == [("warning", "empty-bd")]
    assert found(chain(tile, next=9)) == []


@pytest.mark.parametrize("next", [24, 50])
def test_a_chain_may_not_leave_its_half(next):
    assert found(chain(MEM, next=next)) == [("error", "bd-out-of-reach")]


@tiles
def test_a_ring_never_ends(tile):
    ring, push = chain(tile, next=1), ops.Write32(QUEUES[tile], 5)
    assert found(ring) == []
    assert found([*ring, sync(tile)]) == [("error", "wait-on-ring")]
    assert found([*ring, ops.MaskPoll32(STATUS[tile], 0, IDLE)]) == [("error", "wait-on-ring")]
    assert found([*ring, ops.MaskPoll32(STATUS[tile], 0, 1 << 22)]) == []
    assert found([*ring, push]) == [("warning", "behind-ring")]
    assert found([*ring, *link(tile, 2), sync(tile)]) == [("note", "bd-rewritten")]
    assert found([ops.LoadPdi(1), *ring, ops.LoadPdi(2), push]) == []


@tiles
def test_every_queue_holds_four(tile):
    pushes = [ops.Write32(QUEUES[tile], id) for id in range(5)]
    assert found(pushes) == [("note", "queue-overflow")]
    assert found([*pushes[:4], ops.MaskPoll32(STATUS[tile], 0, IDLE), *pushes[1:]]) == []


@pytest.mark.parametrize(
    ("col", "channel", "window", "obstacle"),
    [
        (1, 0, 0, None),
        (1, 2, 2, None),
        (1, 4, 1, None),
        (0, 0, 0, "west neighbour"),
        (7, 0, 2, "east neighbour"),
        (1, 0, 3, "past all"),
        (1, 4, 0, "channels 4 and 5"),
        (1, 4, 2, "channels 4 and 5"),
    ],
)
@pytest.mark.parametrize("code", ["unreachable-memory", "unreachable-lock"])
def test_what_a_mem_tile_channel_reaches(col, channel, window, obstacle, code):
    tile = col << 25 | MEM
    used = {"word": window << 17} if "memory" in code else {"lock": 64 * window + 3}
    push = ops.Write32(tile | 0xA0634 + 8 * channel, 0)
    findings = build([tile_bd(tile, 0, next=1), tile_bd(tile, 1, **used), push]).lint()
    assert [(f.severity, f.code, obstacle in f.message) for f in findings] == [
        ("error", code, True)
    ] * bool(obstacle)


def test_the_end_of_a_buffer_counts_and_padding_does_not():
    def run(tile, *args, device="npu2", **fields):
        return found([tile_bd(tile, 0, *args, **fields), ops.Write32(QUEUES[tile], 0)], device)

    beyond = [("error", "unreachable-memory")]
    assert (run(CORE, 4, word=0x3FFC), run(CORE, 5, word=0x3FFC)) == ([], beyond)
    assert (run(CORE, 3, step=0x1FFF), run(CORE, 3, step=0x2000)) == ([], beyond)
    assert run(MEM, 5, word=0x3FFFC, device="npu2_1col") == beyond
    assert (run(MEM, 4, word=0, pad=4), run(MEM, 5, word=0, pad=4)) == ([], beyond)
    assert run(MEM, word=0, device="npu1") == [("warning", "unreachable-memory")]


def test_a_wait_for_a_task_that_a_reset_dropped():
    one, two = ops.LoadPdi(1), ops.LoadPdi(2)
    assert found([one, *OUTPUT, SYNC, two]) == []
    assert ("warning", "wait-after-reset") in found([one, *OUTPUT, two, SYNC])
    assert ("warning", "wait-after-reset") not in found([one, *OUTPUT, one, SYNC])
    assert found([one, *OUTPUT, two, *OUTPUT, SYNC]) == [("warning", "output-not-awaited")]
    for tile in (MEM, CORE):
        reset = ops.MaskWrite32(QUEUES[tile] - 4, 2, 2)
        assert found([*chain(tile), reset, sync(tile)]) == [("warning", "wait-after-reset")]
        assert found([*chain(tile), reset, *chain(tile), sync(tile)]) == []


def test_an_output_that_is_never_waited_for():
    silent, lost = transfer(2, queue=S2MM0_QUEUE), [("warning", "output-not-awaited")]
    assert found(OUTPUT) == found(silent) == found([*OUTPUT, *silent, SYNC]) == lost
    assert found([*silent, *transfer(0, push=TOKEN), sync(0)]) == lost
    assert found([*silent, *OUTPUT, SYNC]) == []
    assert found([*transfer(2, queue=S2MM0_QUEUE + 8), *CLEAN]) == [("note", "output-not-awaited")]
    assert found([*silent, ops.MaskPoll32(0x40200, 1, 1)]) == []
    trace = ops.BlockWrite(BD0 + 0x40, data=(64, 0, 1 << 30, *bd()[3:]))
    assert found([trace, *silent[1:]]) == []


def test_the_number_of_arguments():
    assert found(CLEAN, arg_count=2) == []
    assert found(CLEAN, arg_count=1) == [("error", "missing-argument")]
    trace = [ops.BlockWrite(BD0, data=(64, 0, 1 << 30, *bd()[3:])), ops.AddressPatch(BD0 + 4, 4, 0)]
    assert found(trace, arg_count=3) == [("warning", "missing-argument")]


def test_an_instruction_elf_is_a_flow_of_its_own():
    flow = {"flow": "instruction-elf"}
    assert found(transfer(arg=5), **flow) == []
    assert found(transfer(arg=5, offset=1 << 31), **flow) == [("error", "wrong-fold")]
    assert found([ops.LoadPdi(1), ops.LoadPdi(2)], **flow) == [("error", "load-in-instruction-elf")]


@pytest.mark.parametrize("address", [BD0, MEM | 0xA0000, MEM | 0xA0004])
def test_a_patch_of_a_number_is_not_misplaced(address):
    block, patch, push = transfer()
    stream = [block, tile_bd(MEM, 0), patch, ops.AddressPatch(address, 6, 1), push]
    assert found(stream) == found(stream, flow="elf") == []
    assert build(stream).transfers()[0].arg == 0
    assert ("warning", "misplaced-patch") in found(stream, flow="xclbin")


def test_the_highest_address_of_any_pattern_is_found():
    rng = random.Random(5)
    for _ in range(300):
        length, wraps = rng.randint(1, 90), [rng.randrange(6) for _ in range(3)]
        steps, highest = [rng.randint(1, 40) for _ in range(4)], 0
        for index in range(length):
            at, left = 0, index
            for wrap, step in zip([*wraps, 0], steps, strict=True):
                left, here = divmod(left, wrap or length)
                at += here * step
            highest = max(highest, at)
        dims = [wrap << 17 | step - 1 for wrap, step in zip([*wraps, 0], steps, strict=True)]
        for over in (0, 1):
            words = (length, 0x3FFFF - highest + over, *dims, 0, 1 << 31)
            op_list = [ops.BlockWrite(MEM | 0xA0000, words), ops.Write32(QUEUES[MEM], 0)]
            assert found(op_list, "npu2_1col") == [("error", "unreachable-memory")] * over


def test_an_output_through_a_pdis_bd_is_noted_if_it_asks_for_a_token():
    def codes(*op_list):
        return [(each.severity, each.code) for each in build(op_list).lint()]

    assert codes(ops.Write32(S2MM0_QUEUE, TOKEN | 3)) == [("note", "output-not-awaited")]
    assert codes(ops.Write32(S2MM0_QUEUE, TOKEN | 3), SYNC) == []
    assert codes(ops.Write32(S2MM0_QUEUE, 3)) == []
