"""`aiekit compile` of unlowered sequences: against `aiekit opt`, and at ten times the tasks.

    AIEKIT_CORPUS=... python benches/lowering.py [--tasks 500]

Times are CPU times, the best of several. "Work" is measured inside one process; "process" is a
whole new one on both sides. Growth has start-up taken off. Exits with 1 if `compile` takes twice
what `opt` takes to read and print, or if anything grows more than twelve times. Needs POSIX.
"""

import argparse
import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from measure import process_usage, race

DESIGN = Path(os.environ["AIEKIT_CORPUS"], "data/sequences/written_gemm_whole_array/input.mlir")
MOST_AGAINST_OPT = 2
MOST_GROWTH = 12
BUFFER = "memref<16777216xi32>"


def device(name: str, body: str) -> str:
    return f"""aie.device(npu2) @{name} {{
      %shim = aie.tile(0, 0) {{controller_id = #aie.packet_info<pkt_type = 0, pkt_id = 15>}}
      aie.shim_dma_allocation @in(%shim, MM2S, 0)
      aie.runtime_sequence(%a: {BUFFER}) {{ {body} }}
    }}
    """


def task(name: str, offset: object) -> str:
    return f"""%{name} = aiex.dma_configure_task_for @in {{
      aie.dma_bd(%a : {BUFFER} offset = {offset} len = 64 sizes = [8, 8] strides = [64, 1])
      aie.end
    }} {{issue_token = true}}
    aiex.dma_start_task(%{name})
    aiex.dma_await_task(%{name})
    """


def written_out(count: int) -> str:
    return device("main", "".join(task(f"t{k}", 8 * k) for k in range(count)))


def in_a_loop(count: int) -> str:
    bounds = {"first": 0, "end": 8 * count, "step": 8}
    constants = "".join(f"%{name} = arith.constant {n} : i32\n" for name, n in bounds.items())
    loop = f"scf.for %i = %first to %end step %step : i32 {{ {task('t', '%i')} }}"
    return device("main", constants + loop)


def in_calls(count: int) -> str:
    calls = f"aiex.run @sequence(%a) : ({BUFFER})\n" * count
    return device("main", f"aiex.configure @callee {{ {calls} }}") + device("callee", task("t", 0))


def against_opt(folder: str) -> float:
    commands = [
        ["opt", DESIGN, "-o", f"{folder}/out.mlir"],
        ["compile", DESIGN, "-o", f"{folder}/o"],
    ]
    usages = [
        [process_usage(sys.executable, "-m", "aiekit", *c, quiet=True) for c in commands]
        for _ in range(7)
    ]
    processes = [min(column).seconds for column in zip(*usages, strict=True)]
    from aiekit import driver  # only now: a child's peak size starts from its parent's

    text = DESIGN.read_text(encoding="utf-8")
    works = race(
        7, lambda: driver.opt(text), lambda: driver.compile(text, on_warning=len).location_map()
    )
    print(f"\n| {DESIGN.parent.name} | `opt` | `compile` | ratio |\n|---|---|---|---|")
    for label, (opt, compile) in {"work": works, "process": processes}.items():
        print(f"| {label} | {opt:.2f} s | {compile:.2f} s | {compile / opt:.2f}x |")
    return max(works[1] / works[0], processes[1] / processes[0])


def growth(folder: str, label: str, design: Callable[[int], str], tasks: int) -> float:
    paths = [Path(folder, f"{count}.mlir") for count in (1, tasks, 10 * tasks)]
    for path in paths:
        path.write_text(design(int(path.stem)), encoding="utf-8")
    command = (sys.executable, "-m", "aiekit", "compile", "--no-expand", "-o", f"{folder}/o")
    usages = [[process_usage(*command, path, quiet=True) for path in paths] for _ in range(5)]
    idle, small, large = map(min, zip(*usages, strict=True))
    time, memory = ((large[k] - idle[k]) / (small[k] - idle[k]) for k in range(2))
    cost = f"{large.seconds:.1f} s, {large.megabytes:.0f} MB"
    print(f"| {label} | {cost} | {time:.1f}x | {memory:.1f}x |", flush=True)
    return max(time, memory)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--tasks", type=int, default=500, help="the smaller number of tasks")
    tasks = parser.parse_args().tasks
    print(f"| tasks | n = {10 * tasks:,} | growth of time | growth of memory |\n|---|---|---|---|")
    designs = {"written out": written_out, "in a loop": in_a_loop, "in calls": in_calls}
    with tempfile.TemporaryDirectory() as folder:
        worst = max(growth(folder, label, design, tasks) for label, design in designs.items())
        return int(against_opt(folder) >= MOST_AGAINST_OPT or worst > MOST_GROWTH)


if __name__ == "__main__":
    sys.exit(main())
