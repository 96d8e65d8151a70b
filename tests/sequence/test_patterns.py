"""Random tasks and transfers, large ones too, move NumPy's addresses in NumPy's order."""

import random
from collections import Counter
from math import prod

import numpy as np
import pytest

from aiekit import driver, hw
from aiekit.txn.build.decomposition import decompose, fewest_pieces, limits_of
from sequence.designs import bd, compiled, design, free, memcpy, task, wait
from sequence.dma_model import Dma

SHIM, MEM, CORE = hw.Tile(0, 0), hw.Tile(0, 1), hw.Tile(0, 2)
ELEMENT_BYTES = {"i8": 1, "bf16": 2, "i32": 4, "i64": 8}
SIZES = (
    1,
    1,
    1,
    2,
    2,
    3,
    4,
    7,
    16,
    64,
    65,
    100,
    255,
    256,
    1023,
    1024,
    1031,
    2048,
    2062,
    3072,
    5000,
)
STRIDES = (1, 2, 3, 5, 8, 64, 1000, 4096, 8192, 8193, 131072, 1 << 20, (1 << 20) + 1)
TOO_MANY = r"fits no chain|does not fit \d+ BDs|needs \d+ BDs|finds all \d+ BDs"


def elements_of(offset, dims):
    grid = np.indices([size for size, _ in dims]).reshape(len(dims), -1)
    return offset + np.array([stride for _, stride in dims]) @ grid


def words_of(elements, elem_bytes):
    if elem_bytes >= 4:
        return (elements[:, None] * (elem_bytes // 4) + np.arange(elem_bytes // 4)).ravel()
    return elements[:: 4 // elem_bytes] * elem_bytes // 4


def pattern(rng, elem_bytes, *, words=1 << 26, most=100_000):
    """An offset and four dimensions that move whole words, within so many words of memory."""
    unit = max(1, 4 // elem_bytes)
    while True:
        dims = [(rng.choice(SIZES), rng.choice(STRIDES) * unit) for _ in range(4)]
        if unit > 1 or rng.random() < 0.7:
            dims[3] = dims[3][0] * unit, 1
        for axis in (2, 1, 0):
            if rng.random() < 0.15:
                dims[axis] = dims[axis][0], rng.choice([0, prod(dims[axis + 1])])
        offset = unit * rng.choice([0, 1, 77])
        end = offset + sum((size - 1) * stride for size, stride in dims) + 1
        if prod(size for size, _ in dims) <= most and end * elem_bytes <= 4 * words:
            return offset, dims


def layout(offset, dims):
    sizes, strides = map(list, zip(*dims, strict=True))
    return f"offset = {offset} len = {prod(sizes[1:])} sizes = {sizes} strides = {strides}"


def replayed(stream, direction, channel):
    """The addresses by the replay, which lists each BD of a chain with all its repeats."""
    pushes = {}
    for transfer in stream.transfers():
        if (transfer.direction, transfer.channel) == (direction, channel):
            once = elements_of(0, list(zip(transfer.sizes, transfer.strides, strict=True)))
            size, stride, first = transfer.iteration or (1, 0, 0)
            starts = (first + np.arange(transfer.repeat)) % size * stride
            moved = transfer.offset_bytes // 4 + (starts[:, None] + once).ravel()
            pushes.setdefault(transfer.op, []).append(moved.reshape(-1, transfer.length_words))
    return np.concatenate([np.hstack(chain).ravel() for chain in pushes.values()])


def attempt(text, outcomes):
    """A pattern may need more BDs than a tile has. Nothing else may be refused."""
    try:
        stream = compiled(text)
    except driver.MlirError as error:
        assert error.line is not None
        with pytest.raises(driver.MlirError, match=TOO_MANY):
            raise
        outcomes["refused"] += 1
        return None
    blocks = sum(op.name == "blockwrite" for op in stream.ops)
    outcomes["split" if blocks > text.count("dma_bd") + text.count("memcpy") else "whole"] += 1
    return stream


def check_shim(stream, expected):
    dma = Dma(stream)
    assert dma.unwaited_tokens == 0
    assert "bd-rewritten" not in {finding.code for finding in stream.lint()}
    for (direction, channel), parts in expected.items():
        assert np.array_equal(dma.addresses(SHIM, direction, channel), np.concatenate(parts))
        assert np.array_equal(replayed(stream, direction, channel), np.concatenate(parts))


CHANNELS = {"in": ("MM2S", 0), "in1": ("MM2S", 1), "out": ("S2MM", 0)}


@pytest.mark.parametrize("type", ELEMENT_BYTES)
def test_tasks_on_a_shim(type):
    rng, outcomes, size = random.Random(type), Counter(), ELEMENT_BYTES[type]
    buffer = f"memref<1073741824x{type}>"
    for _ in range(60):
        body, expected, flying, done = "", {}, [], []
        for name in (f"t{number}" for number in range(rng.randint(1, 4))):
            to, (offset, dims) = rng.choice(list(CHANNELS)), pattern(rng, size)
            if dims[0][0] > 256:
                dims[0] = 100, dims[0][1]
            rounds = rng.choice([1, 1, 2]) if dims[0][0] <= 128 else 1
            attributes = f"issue_token = true, repeat_count = {rounds * dims[0][0] - 1} : i32"
            inside = bd(layout(offset, dims), f"%a : {buffer}")
            body += task(name, inside, on=f"_for @{to}", attributes=attributes)
            moved = words_of(elements_of(offset, dims), size)
            expected.setdefault(CHANNELS[to], []).extend([moved] * rounds)
            flying.append(name)
            if done and rng.random() < 0.5:
                body += free(done.pop())
            while flying and rng.random() < 0.6:
                body += wait(flying[0])
                done.append(flying.pop(0))
        body += "".join(map(wait, flying))
        if stream := attempt(design(body, f"%a: {buffer}"), outcomes):
            check_shim(stream, expected)
    assert outcomes["split"] >= 8
    assert outcomes["whole"] >= 8


@pytest.mark.parametrize("type", ["i8", "bf16", "i32"])
def test_memcpys(type):
    rng, outcomes, size = random.Random(type), Counter(), ELEMENT_BYTES[type]
    buffer = f"memref<1073741824x{type}>"
    for _ in range(60):
        body, expected = "", {}
        for _ in range(rng.randint(1, 2)):
            channels = rng.sample(list(CHANNELS), rng.randint(1, 2))
            for to, number in zip(channels, rng.sample(range(16), 2), strict=False):
                _, dims = pattern(rng, size)
                offsets = [rng.choice([0, 0, 4]) for _ in dims]
                sizes, strides = zip(*dims, strict=True)
                body += memcpy(
                    sizes, strides, offsets=offsets, id=number, to=to, buffer=f"%a : {buffer}"
                )
                moved = elements_of(int(np.dot(offsets, strides)), dims)
                expected.setdefault(CHANNELS[to], []).append(words_of(moved, size))
            body += "".join(f"aiex.npu.dma_wait {{symbol = @{to}}}\n" for to in channels)
        if stream := attempt(design(body, f"%a: {buffer}"), outcomes):
            check_shim(stream, expected)
    assert outcomes["split"] >= 8
    assert outcomes["whole"] >= 8


@pytest.mark.parametrize(
    ("tile", "name", "buffer", "words", "base"),
    [(MEM, "mem", "%m", 65536, (0x80000 + 1024) // 4), (CORE, "core", "%c", 8192, 2048 // 4)],
)
def test_tasks_on_other_tiles(tile, name, buffer, words, base):
    rng, outcomes = random.Random(name), Counter()
    for _ in range(150):
        offset, dims = pattern(rng, 4, words=words, most=16000)
        dims[0] = min(dims[0][0], 256), dims[0][1]
        channel = rng.randrange(len(tile.kind.channel_bds))
        body = task(
            "t",
            bd(layout(offset, dims), f"{buffer} : memref<{words}xi32>"),
            on=f"(%{name}, MM2S, {channel})",
            attributes=f"repeat_count = {dims[0][0] - 1} : i32",
        )
        if stream := attempt(design(body), outcomes):
            moved = Dma(stream).addresses(tile, "MM2S", channel)
            assert np.array_equal(moved, base + elements_of(offset, dims))
    assert outcomes["split"] >= 8
    assert outcomes["whole"] >= 8


@pytest.mark.parametrize("split", [decompose, fewest_pieces])
@pytest.mark.parametrize("iterate", [False, True])
def test_pieces_of_any_number_of_dimensions(split, iterate):
    rng, found = random.Random(1), 0
    for _ in range(150):
        size = rng.choice(list(ELEMENT_BYTES.values()))
        _, dims = pattern(rng, size, most=20_000)
        dims = [(rng.choice([1, 2, 3]), rng.choice([-64, 0, 4096])), *dims][rng.randrange(3) :]
        limits = limits_of(rng.choice([hw.SHIM, hw.MEM, hw.CORE]), size)
        if pieces := split(dims, limits, iterate=iterate, most=64):
            found += 1
            moved = np.concatenate([elements_of(*piece) for piece in pieces])
            assert np.array_equal(moved, elements_of(0, dims))
            for (runs, leap), *run in (piece.dims for piece in pieces):
                is_linear = run[:2] == [(1, 0)] * 2 and run[2][1] == 1
                assert is_linear or limits.fits([(1, 0), *run])
                assert limits.can_iterate(runs, leap) if iterate else runs == 1
    assert found > 100


def test_a_hopeless_pattern_is_given_up_quickly():
    dims = [(735134400, 1 << 22), (735134400, 1 << 21), (735134400, 3)]
    assert decompose(dims, limits_of(hw.SHIM, 4), iterate=True, most=16) is None
