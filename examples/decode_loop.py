"""Builds the stream of one decode step, and lets a C++ host patch it for each token.

    python decode_loop.py [FOLDER]

A step appends a token's keys to a cache, and then reads all that the cache holds.
data/transpose.mlir stands for the attention design: it takes a token's worth of words, and gives as
many back. The host, decode_loop.cpp, needs `c++`. The files go into FOLDER, by default a new
temporary one.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from aiekit import driver, txn

HERE = Path(__file__).resolve().parent

HEADS, CONTEXT, WIDTH = 16, 2048, 128
STRIDES = [CONTEXT * WIDTH, WIDTH, 1]
KEYS, CACHE, RESULT = range(3)
CACHE_BYTES = HEADS * CONTEXT * WIDTH * 2


def step(tokens, design):
    """The stream for the last of this many tokens."""
    q = txn.TransferBuilder("npu2_1col", controller_id=15, design=design)
    shim = {"col": 0, "channel": 0, "dtype": "bf16"}
    one, every = [HEADS, 1, WIDTH], [HEADS, tokens, WIDTH]

    keys = q.fill(arg=KEYS, **shim, sizes=one)
    q.wait(q.drain(arg=CACHE, **shim, sizes=one, strides=STRIDES, offset=(tokens - 1) * WIDTH))
    q.free(keys)

    q.fill(arg=CACHE, **shim, sizes=every, strides=STRIDES)
    q.wait(q.drain(arg=RESULT, **shim, sizes=every))
    return q.finish()


def main(folder):
    source = (HERE / "data/transpose.mlir").read_text(encoding="utf-8")
    xclbin = driver.compile(source, xclbin=True).xclbin
    xclbin.save(folder / "final.xclbin")
    design = txn.Design(xclbin.pdi().writes())

    # At build time: one stream, and a header that knows its two sites.
    first = step(1, design)
    first.save(folder / "insts.bin")
    patcher = txn.Patcher(first, arg_bytes={CACHE: CACHE_BYTES, RESULT: CACHE_BYTES})
    _, append, read, result = patcher.transfers()
    patcher.offset("position", append, dtype="bf16")
    patcher.size("tokens", [read, result], dim=1)
    (folder / "step.h").write_text(patcher.to_c("step"), encoding="utf-8")
    for name, values in patcher.ranges.items():
        print(f"{name}: {values[0]} to {values[-1]}")

    # At run time: no Python. Without an NPU, the host writes out each stream that it would run.
    host = subprocess.run([compile_host(folder), folder], capture_output=True, check=True)
    print(f"the host says: {host.stderr.decode().strip()}")

    size = len(bytes(first))
    for tokens, at in enumerate(range(0, len(host.stdout), size), 1):
        if moves(txn.Stream(host.stdout[at : at + size])) != moves(step(tokens, design)):
            sys.exit(f"the stream for {tokens} tokens differs from a fresh build")
    print(f"each of its {tokens} streams moves what a fresh build does")
    print(f"the files are in {folder}")


def moves(stream):
    """A full cache is one contiguous run, however its BD counts it."""
    return [
        (
            t.arg,
            t.offset_bytes,
            t.moved_bytes,
            t.moved_bytes < t.span_bytes and (t.sizes, t.strides),
        )
        for t in stream.transfers()
    ]


def compile_host(folder, *flags):
    host = folder.resolve() / "decode_loop"
    command = ["c++", "-std=c++17", "-Wall", "-I", folder, HERE / "decode_loop.cpp", "-o", host]
    subprocess.run([*command, *flags], check=True)
    return host


def run_on_npu(folder, xrt="/opt/xilinx/xrt"):
    """NOT RUN: this needs an npu2 and XRT. Its calls are at the end of decode_loop.cpp."""
    flags = ["-DWITH_XRT", f"-I{xrt}/include", f"-L{xrt}/lib", "-lxrt_coreutil", "-luuid"]
    subprocess.run([compile_host(folder, *flags), folder], check=True)


if __name__ == "__main__":
    folder = Path(sys.argv[1] if len(sys.argv) > 1 else tempfile.mkdtemp(prefix="aiekit-"))
    folder.mkdir(parents=True, exist_ok=True)
    main(folder)
