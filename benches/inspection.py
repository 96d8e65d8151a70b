"""`python benches/inspection.py [FOLDER...]`: inspecting a file against reading and hashing it.

It reads the corpus's containers, and the xclbins under each folder that is given.
"""

import gc
import hashlib
import json
import os
import sys
import tempfile
from functools import partial
from pathlib import Path

import measure
from aiekit import containers, txn
from aiekit.containers.reports.text import report

LARGE_BYTES = 100_000
HASH = "import hashlib, sys; hashlib.sha256(open(sys.argv[1], 'rb').read()).hexdigest()"


def hashing(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


def row(name, paths):
    """The ratio of the sums, and that of the worst file, which has little but fixed costs."""
    times = [
        measure.race(
            9,
            partial(hashing, path),
            partial(containers.inspect, path),
            lambda path=path: list(report(containers.inspect(path))),
        )
        for path in paths
    ]
    hashed, inspected, worded = map(sum, zip(*times, strict=True))
    size = sum(path.stat().st_size for path in paths)
    print(
        f"| {name} | {len(paths)} | {size / len(paths) / 1e3:.0f} | "
        f"{1e3 * inspected / len(paths):.2f} | {inspected / hashed:.1f} | "
        f"{max(own[1] / own[0] for own in times):.1f} | {worded / hashed:.1f} |"
    )


def large_elf(files, path):
    """500 loads and runs of two real designs in one stream."""
    pdis = {
        id: containers.read(files / f"triton-{op}/design.pdi")
        for id, op in enumerate(("div", "mul"))
    }
    ops = txn.load(files / "triton-div/sequence.bin").ops
    builder = txn.Builder("npu2")
    for step in range(500):
        builder.load_pdi(step % 2)
        for op in ops:
            builder.append(op)
    containers.Elf.from_kernels({"main": builder.finish()}, pdis).save(path)
    return path


def commands(path):
    def seconds(*arguments):
        return min(measure.process_usage(sys.executable, *arguments).seconds for _ in range(7))

    ours, theirs = seconds("-m", "aiekit", "inspect", path), seconds("-c", HASH, path)
    print(f"\nas commands, on {path.name}: {1e3 * ours:.0f} ms, {ours / theirs:.1f} times the hash")


if __name__ == "__main__":
    gc.freeze()  # or each measurement would start by walking every module
    folder = Path(os.environ["AIEKIT_CORPUS"], "data/containers")
    entries = [json.loads(line) for line in (folder / "manifest.jsonl").read_text().splitlines()]
    kinds = ("cdo", "pdi", "xclbin", "instruction_elf", "full_elf")
    paths = [folder / entry["file"] for entry in entries if entry["kind"] in kinds]
    print("| files | count | mean kB | mean ms | ratio | worst file | ratio with the text |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for given in map(Path, sys.argv[1:]):
        row(given.name, sorted(given.rglob("*.xclbin")))
    row("the corpus", paths)
    row("those of 100 kB or more", [path for path in paths if path.stat().st_size >= LARGE_BYTES])
    row("the smaller ones", [path for path in paths if path.stat().st_size < LARGE_BYTES])
    with tempfile.TemporaryDirectory() as scratch:
        row("a full ELF of 500 steps", [large_elf(folder / "files", Path(scratch, "large.elf"))])
    commands(folder / "files/xclbins/vendor-SDSilu.xclbin")
