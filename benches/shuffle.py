"""The shuffle planner beside upstream's recorded results and the Python reference.

    AIEKIT_CORPUS=... python benches/shuffle.py [limits] [quality] [variants] [instructions]

With no argument all four parts run. `instructions` needs valgrind.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
import timeit
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

import aiekit
from aiekit import reference
from measure import cpu_seconds, process_usage

# callgrind's count for upstream on every 15th gather, from the corpus's README.
UPSTREAM_INSTRUCTIONS = 44_005_111_323
AIEKIT = [sys.executable, "-m", "aiekit"]
Line = dict[str, Any]


def corpus() -> list[Line]:
    path = Path(os.environ["AIEKIT_CORPUS"], "data/shuffle/corpus.jsonl")
    return [json.loads(line) for line in path.read_text().splitlines()]


def plan_all(gathers: list[aiekit.Gather], **options: Any) -> tuple[list[aiekit.Plan], float]:
    """The plans, and the CPU milliseconds for each."""
    plans: list[aiekit.Plan] = []
    seconds = cpu_seconds(lambda: plans.extend(aiekit.plan_many(gathers, **options)))
    return plans, 1000 * seconds / len(plans)


def upstream_cost(line: Line) -> int:
    return min((int(plan["cost"]) for plan in line["upstream"]), default=0)


def quality() -> None:
    families = defaultdict(list)
    for line in corpus():
        families[line["family"]].append(line)
    families["all"] = corpus()
    print(
        "| family | gathers | upstream plans | its instructions | ours on those | ours on all "
        "| proved | upstream ms | our ms | reference ms |"
    )
    print("|---" + "|--:" * 9 + "|")
    for family, lines in families.items():
        gathers = [aiekit.Gather.from_json(line) for line in lines]
        plans, milliseconds = plan_all(gathers, jobs=1)
        # The reference only tries single instructions here: a second takes it seconds a gather.
        sample = gathers[::10]
        plain = cpu_seconds(lambda sample=sample: [reference.shortest_cost(g, 1) for g in sample])
        both = [plan.cost for plan, line in zip(plans, lines, strict=True) if line["upstream"]]
        cells = [
            family,
            len(lines),
            len(both),
            sum(map(upstream_cost, lines)),
            sum(both),
            sum(plan.cost for plan in plans),
            f"{sum(plan.optimal for plan in plans) / len(plans):.0%}",
            f"{sum(line['upstream_us'] for line in lines) / len(lines) / 1000:.0f}",
            f"{milliseconds:.2f}",
            f"{1000 * plain / len(sample):.0f}",
        ]
        print("|", " | ".join(map(str, cells)), "|")


def variants() -> None:
    lines = corpus()
    gathers = [aiekit.Gather.from_json(line) for line in lines]
    print("| options | instructions | on those upstream plans | proved | ms a gather |")
    print("|---" + "|--:" * 4 + "|")
    choices: list[dict[str, Any]] = [
        {},
        {"effort": "max"},
        {"target": "aie2"},
        {"ops": "shuffle,splat"},
    ]
    for options in choices:
        plans, milliseconds = plan_all(gathers, jobs=1, **options)
        both = sum(plan.cost for plan, line in zip(plans, lines, strict=True) if line["upstream"])
        name = " ".join(f"`--{key} {value}`" for key, value in options.items()) or "default"
        total, proved = sum(plan.cost for plan in plans), sum(plan.optimal for plan in plans)
        print(f"| {name} | {total} | {both} | {proved} | {milliseconds:.2f} |")


def write_batch(folder: str, lines: Iterable[Line]) -> str:
    path = Path(folder, "batch.jsonl")
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return str(path)


def instructions() -> None:
    def count(lines: list[Line]) -> int:
        with tempfile.TemporaryDirectory() as folder:
            tool = ["valgrind", "--tool=callgrind", f"--callgrind-out-file={folder}/out"]
            command = [*tool, *AIEKIT, "plan", "--batch", write_batch(folder, lines), "--jobs", "1"]
            # Hash seeds and idle BLAS threads would make the two counts differ by chance.
            steady = {**os.environ, "PYTHONHASHSEED": "0", "OPENBLAS_NUM_THREADS": "1"}
            log = subprocess.run(command, capture_output=True, text=True, check=True, env=steady)
        return int(re.findall(r"Collected : (\d+)", log.stderr)[0])

    spent = count(corpus()[14::15]) - count([])
    ratio = UPSTREAM_INSTRUCTIONS / spent
    print(f"100 gathers: {spent / 1e6:.0f} million instructions, {ratio:.0f}x fewer than upstream")


def distinct_lines(rounds: int) -> Iterable[Line]:
    """The corpus many times over, with another unused source each time so that none repeats."""
    lines = corpus()
    for lanes in range(1, rounds + 1):
        yield from ({**line, "sources": [*line["sources"], {"lanes": lanes}]} for line in lines)


def wall_seconds(command: list[str]) -> float:
    start = time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


def best_ratio(first: list[str], second: list[str], repeats: int) -> float:
    """Turn about, so that both meet the same load."""
    times = [(wall_seconds(first), wall_seconds(second)) for _ in range(repeats)]
    return float(np.divide(*np.min(times, axis=0)))


def limits() -> None:
    gather = aiekit.Gather(np.arange(256).reshape(16, 16).T, dtype="u8")
    planner = aiekit.Planner()
    for name, call in ("plan", aiekit.plan), ("candidates", planner.candidates):
        seconds = min(timeit.repeat(lambda call=call: call(gather), number=10_000, repeat=5))
        print(f"a cached {name}: {seconds * 100:.2f} microseconds")
    one = [*AIEKIT, "plan", "(r c) -> (c r)", "r=16", "c=16", "--dtype", "u8"]
    ratio = best_ratio(one, [sys.executable, "-c", "import numpy"], 20)
    print(f"one command: {ratio:.2f}x importing NumPy")
    with tempfile.TemporaryDirectory() as folder:
        batch = [*AIEKIT, "plan", "--batch", write_batch(folder, distinct_lines(10))]
        ratio = best_ratio([*batch, "--jobs", "1"], [*batch, "--jobs", "2"], 3)
        print(f"15,000 gathers on two threads: {ratio:.2f}x one")
        print(f"15,000 gathers: {process_usage(*batch).megabytes:.0f} MB at the peak")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (limits, quality, variants, instructions)}
    for name in sys.argv[1:] or parts:
        parts[name]()
        print()
