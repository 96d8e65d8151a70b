"""How `aiekit opt` with an `aie.device(...)` pipeline grows with devices and sequences.

    python benches/pipelines.py [--size 500]

The figures are ratios of process CPU time and of peak memory, at ten times the size, with start-up
taken off both. Linear is 10 and quadratic is 100. Exits with 1 if a time ratio is above 20.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from measure import process_usage

LIMIT = 20
CONVERT = "convert-aie-to-transaction"
RUNS = {
    "to a transaction": [f"-p=aie.device({CONVERT})"],
    "one named device": [f"-p=aie.device({CONVERT}{{device-name=main}})"],
    "to packets, legalized, `--verify-each`": [
        "-p=aie.device(convert-aie-to-control-packets,aie-legalize-ctrl-packet)",
        "--verify-each",
    ],
    "on each sequence, `--verify-each`": [
        "-p=aie.device(aie.runtime_sequence(aie-legalize-ctrl-packet))",
        "--verify-each",
    ],
}


def design(count: int) -> str:
    """`count` devices, and a last one with `count` sequences that each load one of them."""
    lock = "%t = aie.tile(0, 2)\n%l = aie.lock(%t, 0) {init = 1 : i32}"
    devices = "".join(f"aie.device(npu2) @d{k} {{\n{lock}\n}}\n" for k in range(count))
    sequences = "".join(
        f"aie.runtime_sequence @s{k}() {{\naiex.npu.load_pdi {{device_ref = @d{k}}}\n}}\n"
        for k in range(count)
    )
    return f"{devices}aie.device(npu2) @main {{\n{sequences}}}\n"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--size", type=int, default=500, help="the smaller size")
    size = parser.parse_args().size
    print(f"| pipeline | n = {10 * size:,} | growth of time | growth of memory |")
    print("|---|---|---|---|")
    worst = 0.0
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{count}.mlir") for count in (1, size, 10 * size)]
        for path in paths:
            path.write_text(design(int(path.stem)), encoding="utf-8")
        for label, flags in RUNS.items():
            command = (sys.executable, "-m", "aiekit", "opt", *flags)
            idle, small, large = (
                min(process_usage(*command, path) for _ in range(3)) for path in paths
            )
            time, memory = ((large[k] - idle[k]) / (small[k] - idle[k]) for k in range(2))
            worst = max(worst, time)
            cost = f"{large.seconds:.1f} s, {large.megabytes:.0f} MB"
            print(f"| {label} | {cost} | {time:.1f}x | {memory:.1f}x |", flush=True)
    return int(worst > LIMIT)


if __name__ == "__main__":
    sys.exit(main())
