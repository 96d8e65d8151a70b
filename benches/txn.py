"""`python benches/txn.py`: streams from Python, as ratios of CPU time in one run.

`cargo bench --bench txn` measures the Rust core.
"""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np

import measure
from aiekit import reference, txn

race = partial(measure.race, pick=median)

BD = [64, 0, 0, 0, 3 << 30, 2 << 24, 0, 1 << 25]

# Linux counts a child's peak from its parent's size, so the child reads its own high-water mark.
PEAK = """
import re, sys, pathlib, aiekit.txn
def peak():
    status = pathlib.Path("/proc/self/status").read_text()
    return 1024 * int(re.search(r"VmHWM:\\s*(\\d+)", status)[1])
before = peak()
stream = aiekit.txn.load(sys.argv[1])
stream.words, stream.ops[-1], stream.lint()
print(peak() - before)
"""


def mix(builder, col, tile, offset):
    """2 block writes of 8 words, 2 patches, 2 writes, a mask write and a sync."""
    for side in (0, 1):
        builder.blockwrite(tile | 0x1D000 + 0x20 * side, BD)
        builder.arg_patch(tile | 0x1D004 + 0x20 * side, side, offset)
    builder.maskwrite32(tile | 0x1D200, 0xF00, 0x1F00)
    builder.write32(tile | 0x1D214, 0)
    builder.write32(tile | 0x1D204, 1 << 31 | 1)
    builder.sync(col, 0, 0, 0)


def looped(kind, ops):
    builder = kind(txn.Builder("npu2").finish().header)
    for index in range(ops // 8):
        mix(builder, index % 8, index % 8 << 25, 256 * index)
    return builder.finish()


def bulk(ops):
    builder, index = txn.Builder("npu2"), np.arange(ops // 8, dtype=np.uint32)
    with builder.interleaved():
        mix(builder, index & 7, (index & 7) << 25, 256 * index)
    return builder.finish()


def encoding():
    assert bytes(bulk(8000)) == looped(reference.Builder, 8000) == bytes(looped(txn.Builder, 8000))
    print("       ops   ns/op: reference   one call each   arrays   reference / arrays")
    for ops in (100_000, 1_000_000):
        plain, single, arrays = race(
            5,
            lambda ops=ops: looped(reference.Builder, ops),
            lambda ops=ops: looped(txn.Builder, ops),
            lambda ops=ops: bulk(ops),
        )
        each = 1e9 / ops
        print(
            f"{ops:>10} {plain * each:>18.0f} {single * each:>15.0f} {arrays * each:>8.1f}"
            f" {plain / arrays:>20.0f}"
        )
    [arrays] = race(3, lambda: bulk(10_000_000))
    print(f"{10_000_000:>10} {arrays * 100:>43.1f}")


def reading():
    print("\n       ops   load MB/s   peak memory / file")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "insts.bin")
        for ops in (100_000, 1_000_000, 10_000_000):
            bulk(ops).save(path)
            size, [seconds] = path.stat().st_size, race(5, lambda: txn.load(path))
            peak = float("nan")
            if sys.platform == "linux":
                peak = int(subprocess.check_output([sys.executable, "-c", PEAK, path]))
            print(f"{ops:>10} {size / seconds / 1e6:>11.0f} {peak / size:>20.2f}")


def linting():
    builder = txn.TransferBuilder("npu2")
    for index in range(100_000):
        where = {"arg": index % 3, "col": index % 8, "channel": 0, "offset": 64 * index}
        builder.wait(builder.drain(**where, dtype="i32", sizes=[64, 64], strides=[256, 1]))
    stream = builder.finish()
    data = bytes(stream)
    decode, lint = race(21, lambda: txn.Stream(data), lambda: stream.lint(flow="xclbin"))
    print(f"\nlint of 100,000 transfers: {lint * 1e3:.1f} ms, {lint / decode:.1f} x decoding")


def binding():
    builder = txn.TransferBuilder("npu2")
    builder.drain(arg=1, col=0, channel=0, dtype="bf16", sizes=[64])
    patcher, bounded = (txn.Patcher(builder.finish(), arg_bytes=n) for n in (None, {1: 1 << 30}))
    for each in (patcher, bounded):
        each.offset("position", each.transfers(), dtype="bf16")
        each.length("count", each.transfers(), dtype="bf16")
    values = range(64, 64 * 100_001, 64)
    one, two, together = race(
        5,
        lambda: [patcher.bind(position=value) for value in values],
        lambda: [patcher.bind(position=value, count=value) for value in values],
        lambda: [bounded.bind(position=value, count=value) for value in values],
    )
    print(f"bind: {one * 10:.2f} us for one site, {two * 10:.2f} us for two")
    print(f"bind: {together * 10:.2f} us for two that share a bound")


if __name__ == "__main__":
    encoding()
    reading()
    linting()
    binding()
