"""Kernels beside a baseline, a plain copy and hand-written code. All cycles are the model's.

    AIEKIT_CORPUS=... python benches/kernels.py [families] [variants] [by_hand] [awkward] [threads]

With no argument all parts run.
"""

import json
import os
import re
import sys
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from statistics import geometric_mean, median
from time import perf_counter
from typing import Any, NamedTuple

import aiekit
import layout_jobs
from aiekit._native import kernel as native
from measure import cpu_seconds

Job = dict[str, Any]


def corpus(name: str = "kernels/jobs.jsonl") -> list[Job]:
    path = Path(os.environ["AIEKIT_CORPUS"], "data", name)
    return [json.loads(line) for line in path.read_text().splitlines()]


def make_job(pattern: str, dtype: str, **sizes: int) -> Job:
    return {"pattern": pattern, "dtype": dtype, "sizes": sizes}


class Planned(NamedTuple):
    job: Job
    kernel: aiekit.Kernel
    milliseconds: float


def plan(job: Job, **options: Any) -> Planned:
    kernels: list[aiekit.Kernel] = []

    def work() -> None:
        pattern, sizes, dtype = job["pattern"], job["sizes"], job["dtype"]
        kernels.append(aiekit.plan_kernel(pattern, sizes, dtype=dtype, **options))

    seconds = cpu_seconds(work)
    return Planned(job, kernels[0], 1000 * seconds)


def table(header: str, rows: Iterable[Iterable[object]]) -> None:
    print(f"| {header} |\n|---" + "|--:" * header.count("|") + "|")
    for row in rows:
        print("|", " | ".join(map(str, row)), "|")


def mean(ratios: Iterable[float]) -> str:
    values = list(ratios)
    return f"{geometric_mean(values):.2f}" if values else "-"


def of_copy(planned: list[Planned]) -> str:
    return mean(kernel.cycles / kernel.copy_cycles for _, kernel, _ in planned if kernel.cycles)


def of_baseline(planned: list[Planned]) -> str:
    pairs = ((kernel.cycles, job["baseline"][kernel.target]) for job, kernel, _ in planned)
    return mean(cycles / baseline for cycles, baseline in pairs if cycles and baseline)


def times(planned: list[Planned]) -> list[str]:
    return [f"{pick([one.milliseconds for one in planned]):.1f}" for pick in (median, max)]


def with_dma(planned: list[Planned]) -> list[object]:
    return [sum(not kernel.needs_core for _, kernel, _ in planned), of_copy(planned)]


def by_family(jobs: list[Job]) -> dict[str, list[Job]]:
    groups = defaultdict(list)
    for job in jobs:
        groups[job["family"]].append(job)
    return groups


def families() -> None:
    groups = by_family(corpus()) | {"all": corpus()}

    def row(family: str, jobs: list[Job]) -> list[object]:
        alone, split = ([plan(job, dma=dma) for job in jobs] for dma in (False, True))
        figures = [of_baseline(alone), of_copy(alone), *with_dma(split)]
        return [family, len(jobs), *figures, *times(alone)]

    table(
        "family | jobs | x baseline | x copy | `--dma`: no core | x copy on the rest "
        "| median ms | most ms",
        (row(*group) for group in groups.items()),
    )


def variants() -> None:
    def row(name: str, **options: Any) -> list[object]:
        planned = [plan(job, **options) for job in corpus()]
        optimal = sum(kernel.optimal for _, kernel, _ in planned)
        gap = mean(one.cycles / one.lower_bound for _, one, _ in planned if one.lower_bound)
        return [name, of_baseline(planned), of_copy(planned), optimal, gap, *times(planned)]

    table(
        "options | x baseline | x copy | at their bound | x bound | median ms | most ms",
        [
            row("default"),
            row("`--effort max`", effort="max"),
            row("`--target aie2`", target="aie2"),
            row("`--dma`", dma=True),
            row("`--dma --target aie2`", dma=True, target="aie2"),
        ],
    )


class ByHand(NamedTuple):
    """A hand-written loop, as one iteration's instructions on aie2p."""

    source: str
    job: Job
    iterations: int
    loads: int
    moves: int
    stores: int

    @property
    def cycles(self) -> int:
        return self.iterations * max(self.loads, self.moves, self.stores) + native.LOOP_ENTRY_CYCLES


BLOCKS = "(a r) (b c) -> (a c) (b r)"
# Counted from mlir-aie at 3ca0193c. The last three lose their arithmetic, and store every channel.
# Each is given one loop entry, free renaming of registers and no spills.
MLIR_AIE = [
    ByHand("`shuffle_16x16.cc`", make_job("r c -> c r", "u8", r=16, c=16), 1, 4, 12, 4),
    ByHand("`transpose.cc`, 4x4", make_job(BLOCKS, "i16", a=8, r=4, b=8, c=4), 8, 4, 16, 4),
    ByHand("`transpose.cc`, 8x8", make_job(BLOCKS, "i16", a=4, r=8, b=4, c=8), 4, 8, 40, 8),
    ByHand("`gray2rgba.cc`", make_job("n -> (n k)", "u8", n=1920, k=4), 120, 1, 2, 1),
    ByHand("`rgba2gray.cc`", make_job("p c -> c p", "u8", p=1920, c=4), 60, 4, 6, 4),
    ByHand("`rope.cc`", make_job("(d t) -> t d", "bf16", d=512, t=2), 64, 1, 2, 2),
]


def aie_api_transposes(tiles: int = 32) -> Iterable[ByHand]:
    """`aie::transpose` in a loop, for each shape of a register or more whose cost is recorded."""
    for line in corpus("shuffle/corpus.jsonl"):
        shape = re.fullmatch(r"transpose2d/(i\d+)/(\d+)x(\d+)", line["id"])
        registers = len(line["target"]) * line["elem_bits"] // 512
        if shape and registers and "aie_api_cost" in line:
            job = make_job("b r c -> b c r", shape[1], b=tiles, r=int(shape[2]), c=int(shape[3]))
            yield ByHand("aie_api", job, tiles, registers, line["aie_api_cost"], registers)


def by_hand() -> None:
    def cycles(loop: ByHand) -> tuple[int, int, int]:
        kernel = plan(loop.job).kernel
        return loop.cycles, kernel.cycles, kernel.copy_cycles

    def row(loop: ByHand) -> list[object]:
        sizes = " ".join(f"{name}={size}" for name, size in loop.job["sizes"].items())
        return [
            f"{loop.source}: `{loop.job['pattern']}` {sizes}, {loop.job['dtype']}",
            *cycles(loop),
        ]

    each = list(map(cycles, aie_api_transposes()))
    name = f"`aie::transpose` on 32 tiles, summed over {len(each)} shapes"
    library = [name, *map(sum, zip(*each, strict=True))]
    table("hand-written | its cycles | ours | a copy", [*map(row, MLIR_AIE), library])


def is_slower_than_its_stream(kernel: aiekit.Kernel) -> bool:
    registers = kernel.copy_cycles - native.LOOP_ENTRY_CYCLES
    return kernel.cycles > native.STREAM_CYCLES * registers + native.LOOP_ENTRY_CYCLES


def awkward() -> None:
    def row(family: str, jobs: list[Job]) -> list[object]:
        alone, split = ([plan(job, dma=dma) for job in jobs] for dma in (False, True))
        slower = sum(is_slower_than_its_stream(kernel) for _, kernel, _ in alone)
        return [family, of_copy(alone), slower, *with_dma(split), *times(alone)]

    groups = by_family(layout_jobs.jobs(40) + layout_jobs.transposes(40))
    table(
        "40 jobs of | x copy | slower than a stream | `--dma`: no core | x copy on the rest "
        "| median ms | most ms",
        (row(*group) for group in groups.items()),
    )


def threads() -> None:
    sides = [(rows, columns) for rows in range(8, 100, 8) for columns in range(8, 100, 8)]
    jobs = [native.Job(2, [(rows, columns, 1), (columns, 1, rows)]) for rows, columns in sides]

    def seconds(count: int) -> float:
        start = perf_counter()
        native.plan_many(jobs, native.Options("aie2p", False, "default"), count)
        return perf_counter() - start

    one, two = (min(seconds(count) for _ in range(2)) for count in (1, 2))
    print(f"{len(jobs)} transposes on two threads: {one / two:.2f}x one")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (families, variants, by_hand, awkward, threads)}
    for name in sys.argv[1:] or parts:
        parts[name]()
        print()
