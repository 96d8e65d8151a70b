"""`aiekit plan --batch`: JSON Lines in, JSON Lines out, as the lines arrive."""

import io
import json
import os
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import BinaryIO

from aiekit._native.shuffle import MAX_LINE_BYTES, Options
from aiekit.file_kinds import advice
from aiekit.shuffle.gathers import describe_low_label
from aiekit.shuffle.planner import start_batch

# Cores idle at the end of each block, so blocks grow until one takes long enough to show progress.
_BLOCK_BYTES = 1 << 16
_MAX_BLOCK_BYTES = 1 << 22
_BLOCK_SECONDS = 0.4
# Only a failure ends in a text field. Its `id` is the user's, and may be too deep to parse here.
_ERROR = re.compile(rb'"error":("(?:[^"\\]|\\.)*+")}$', re.MULTILINE)


def answer_batch(
    lines: io.BufferedIOBase, out: BinaryIO, options: Options, jobs: int | None
) -> str | None:
    """Write an answer for each line. If some are errors, return a summary of those."""
    batch, first_error, hint = start_batch(options, jobs), None, None
    with _progress(lines, out) as advance:
        for block in _whole_lines(lines):
            answers = batch.plan_lines(block)
            out.write(_for_terminal(answers) if out.isatty() else answers)
            out.flush()
            advance(len(block))
            if batch.failures and first_error is None:
                first_error = next(_ERROR.finditer(answers))[1]
                hint = advice(block, unless=("a gather",))
    if low := batch.first_low_label:
        print(f"warning: line {low[0]}: {describe_low_label(low[1])}", file=sys.stderr)
    if first_error is None:
        return None
    if hint:
        return f"--batch reads one gather a line, but {hint}"
    return (
        f"{batch.failures} of the lines could not be read as one JSON object that holds a gather; "
        f"the first is {json.loads(first_error)}"
    )


def _for_terminal(answers: bytes) -> bytes:
    """An `id` is copied as it was written, and JSON lets most control characters stand in it."""
    return re.sub("[^\0-~]", lambda found: json.dumps(found[0])[1:-1], answers.decode()).encode()


def _whole_lines(stream: io.BufferedIOBase) -> Iterator[bytes]:
    """Takes what has arrived without waiting for more, so a pipe gets each answer at once."""
    # No `readline`: it would fill the stream's small buffer, and `read1` then gives only that.
    size, pending = _BLOCK_BYTES, bytearray()
    while block := stream.read1(size):
        lines, newline, rest = block.rpartition(b"\n")
        if newline:
            start = time.monotonic()
            yield b"".join([pending, lines, newline])
            if time.monotonic() - start < _BLOCK_SECONDS:
                size = min(2 * size, _MAX_BLOCK_BYTES)
            pending.clear()
        pending += rest
        if len(pending) > MAX_LINE_BYTES:
            # The planner refuses a line this long, so dots can stand for the rest of it.
            pending[MAX_LINE_BYTES:] = b"..."
    if pending:
        yield bytes(pending)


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
