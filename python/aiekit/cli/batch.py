"""`aiekit plan --batch`: JSON Lines in, JSON Lines out, as the lines arrive."""

import io
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import BinaryIO

from aiekit._native.shuffle import MAX_LINE_BYTES, Options
from aiekit.shuffle.planner import start_batch

# A few hundred gathers: enough to keep every core busy, and few enough to show progress.
_BLOCK_BYTES = 1 << 18


def answer_batch(
    lines: io.BufferedIOBase, out: BinaryIO, options: Options, jobs: int | None
) -> int:
    """Write an answer for each line, and return how many of them are errors."""
    batch = start_batch(options, jobs)
    with _progress(lines, out) as advance:
        for block in _whole_lines(lines):
            out.write(batch.plan_lines(block))
            out.flush()
            advance(len(block))
    return batch.failures


def _whole_lines(stream: io.BufferedIOBase) -> Iterator[bytes]:
    """Takes what has arrived without waiting for more, so a pipe gets each answer at once."""
    while block := stream.read1(_BLOCK_BYTES):
        if not block.endswith(b"\n"):
            rest = stream.readline(MAX_LINE_BYTES + 1)
            block += rest
            if len(rest) > MAX_LINE_BYTES and not rest.endswith(b"\n"):
                # The planner refuses a line this long, so dots can stand for the rest of it.
                block += b"..."
                while rest and not rest.endswith(b"\n"):
                    rest = stream.readline(_BLOCK_BYTES)
        yield block


@contextmanager
def _progress(lines: io.BufferedIOBase, out: BinaryIO) -> Iterator[Callable[[int], None]]:
    """A bar on a terminal, unless the answers go there too."""
    if not sys.stderr.isatty() or out.isatty():
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import Progress

    size = os.fstat(lines.fileno()).st_size or None
    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("planning", total=size)
        yield lambda done: bar.advance(task, done)
