"""The native check of waits against the forward reference, on random designs without cores."""

import random
from collections import Counter
from dataclasses import replace

import pytest

from aiekit import hw, txn
from aiekit.hw.switches import SWITCHES
from aiekit.reference.flow import first_endless_wait
from aiekit.reference.routes import trace
from aiekit.txn.build.descriptor import Descriptor, encode_fields

SHIM, MEM = hw.Tile(0, 0), hw.Tile(0, 1)
UNIT = 192


def connect(builder, tile, source, dest):
    switch = SWITCHES[tile.kind]
    number = list(switch.slaves).index(source)
    builder.write32(tile.address(switch.masters[dest]), 1 << 31 | number)
    builder.write32(tile.address(switch.slaves[source]), 1 << 31)


def random_design(rng):
    """Three receivers and three senders of a mem tile, of which the last two are joined."""
    builder = txn.Builder("npu2")
    builder.write32(0x1F000, 1 << 10 | 1 << 14)
    builder.write32(0x1F004, 1 << 4 | 1 << 6)
    for channel in (0, 1):
        connect(builder, SHIM, ("South", (3, 7)[channel]), ("North", channel))
        connect(builder, SHIM, ("North", channel), ("South", 2 + channel))
        connect(builder, MEM, ("South", rng.choice([channel] * 5 + [0])), ("DMA", channel))
        connect(builder, MEM, ("DMA", channel), ("South", channel))
    connect(builder, MEM, ("DMA", 2), ("DMA", 2))
    # A buffer has a lock for its empty and one for its full halves. Some are shared.
    buffers = [
        rng.sample(range(3), 3) if rng.random() < 0.8 else rng.choices(range(3), k=3) for _ in "ab"
    ]
    for buffer in range(3):
        builder.write32(
            MEM.address(hw.MEM.lock_offsets[2 * buffer]), rng.choice([0, 1, 2, 2, 2, 4, 4])
        )
    sizes = [UNIT * rng.choice([1, 1, 2, 4]) for _ in range(3)]
    for direction in (0, 1):
        for channel, buffer in enumerate(buffers[direction]):
            first = 24 * (channel % 2) + 12 * direction + 3 * channel
            count, ring = rng.randint(1, 3), rng.random() < 0.85
            for index in range(count):
                last = index == count - 1
                words = Descriptor(
                    elem_bytes=4,
                    length=sizes[buffer],
                    address_bytes=hw.MEM.memory_bytes,
                    acquire=(64 + 2 * buffer + direction, -rng.choice([1] * 19 + [2])),
                    release=(65 + 2 * buffer - direction, rng.choice([1] * 29 + [0, 2])),
                    next_bd=None if last and not ring else first + (index + 1) % count,
                ).encode(hw.MEM, "npu2")
                builder.blockwrite(MEM.address(hw.MEM.bd_offsets[first + index]), words)
            queue = MEM.address(hw.MEM.queue_offsets[direction][channel])
            builder.write32(queue, rng.randint(0, 20) << 16 | first)
    return builder.finish()


def random_stream(rng):
    builder = txn.TransferBuilder("npu2")
    for _ in range(rng.randint(1, 3)):
        words, tickets = UNIT * 4 * rng.randint(1, 4), []
        for start in (builder.fill, builder.drain):
            for channel in (0, 1):
                size = words + rng.choice([0] * 12 + [-1, UNIT, -UNIT])
                tickets.append(start(arg=0, col=0, channel=channel, dtype="i32", sizes=[size]))
        for ticket in rng.sample(tickets, rng.randint(1, 4)):
            builder.wait(ticket)
    return builder.finish()


def verdicts(seeds):
    for seed in seeds:
        rng = random.Random(seed)
        configuration, stream = random_design(rng), random_stream(rng)
        found = stream.lint(design=txn.Design(configuration))
        native = next((each.op for each in found if each.code == "endless-wait"), None)
        yield seed, native, first_endless_wait(configuration, stream)


@pytest.fixture(scope="module")
def results():
    return list(verdicts(range(400)))


def test_no_wait_is_called_endless_that_the_reference_ends(results):
    assert sum(reference is None for _, _, reference in results) > 50
    for seed, native, reference in results:
        assert native is None or (reference is not None and reference <= native), seed


def test_nearly_every_endless_wait_is_found(results):
    endless = [(native, reference) for _, native, reference in results if reference is not None]
    assert len(endless) > 100
    assert sum(native == reference for native, reference in endless) > 0.85 * len(endless)


def test_any_locks_and_lengths_are_judged_in_time_and_without_a_false_stall():
    """Each BD's lock fields, its length and its successor are scrambled."""
    for seed in range(300):
        rng, builder = random.Random(seed), txn.Builder("npu2")
        for op in random_design(rng).ops:
            if isinstance(op, txn.ops.BlockWrite) and rng.random() < 0.4:
                fields = {name: f.of(op.data[f.word]) for name, f in hw.MEM.bd_fields.items()}
                fields |= {f"{role}_id": 64 + rng.randrange(4) for role in ("acquire", "release")}
                fields |= {"acquire_value": -rng.randint(1, 3), "release_value": rng.randint(0, 3)}
                fields |= {"length": rng.choice([0, 1, UNIT]), "valid": int(rng.random() < 0.95)}
                op = replace(op, data=tuple(encode_fields(hw.MEM, fields)))
            builder.append(op)
        configuration, stream = builder.finish(), random_stream(rng)
        design = txn.Design(configuration)
        stream.explain(design=design)
        if any(each.code == "endless-wait" for each in stream.lint(design=design)):
            assert first_endless_wait(configuration, stream) is not None, seed


def test_the_reference_traces_the_same_routes_in_real_designs(corpus):
    paths = sorted((corpus / "data/designs").glob("*/config*.bin"))
    paths = [path for path in paths if "ctrlpkt" not in path.name]
    assert len(paths) > 50
    for path in paths:
        writes = txn.load(path)
        registers = Counter()
        for op in writes.ops:
            if isinstance(op, txn.ops.Write32 | txn.ops.MaskWrite32):
                registers[op.addr] = registers[op.addr] & ~getattr(op, "mask", -1) | op.val
        native, traced = (
            {(each.source, each.sink, id) for each in routes for id in each.packet_ids or [None]}
            for routes in (txn.Design(writes).routes, trace(registers))
        )
        assert native == traced, path
