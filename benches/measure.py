"""How every benchmark takes its times."""

import gc
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from typing import NamedTuple


def cpu_seconds(work: Callable[[], object]) -> float:
    """The process's CPU time for one call, with the collector paused."""
    gc.collect()
    gc.disable()
    try:
        start = time.process_time()
        work()
        return time.process_time() - start
    finally:
        gc.enable()


def race(
    rounds: int, *jobs: Callable[[], object], pick: Callable[[Iterable[float]], float] = min
) -> list[float]:
    """The best CPU seconds of each job. They take turns, so that all meet the same noise."""
    times = [[cpu_seconds(job) for job in jobs] for _ in range(rounds)]
    return [pick(own) for own in zip(*times, strict=True)]


class Usage(NamedTuple):
    seconds: float
    megabytes: float


def process_usage(*command: str | os.PathLike[str], quiet: bool = False) -> Usage:
    """A command's CPU time and peak size, which starts from this process's. POSIX only."""
    stderr = subprocess.DEVNULL if quiet else None
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=stderr) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    unit = 1 if sys.platform == "darwin" else 1024
    return Usage(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * unit / 1e6)
