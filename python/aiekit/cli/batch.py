"""`--batch`, for plans and kernels: JSON Lines in, JSON Lines out, as the lines arrive."""

import io
import json
import os
import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import BinaryIO, Protocol, cast

import click
from click.core import ParameterSource

from aiekit._native.shuffle import MAX_LINE_BYTES
from aiekit.errors import Error
from aiekit.file_kinds import advice
from aiekit.files import replacing

# Cores idle at the end of each block, so blocks grow until one takes long enough to show progress.
_BLOCK_BYTES = 1 << 16
_MAX_BLOCK_BYTES = 1 << 22
_BLOCK_SECONDS = 0.4
# Only a failure ends in a text field. Its `id` is the user's, and may be too deep to parse here.
_ERROR = re.compile(rb'"error":("(?:[^"\\]|\\.)*+")}$', re.MULTILINE)


class _Planner(Protocol):
    @property
    def failures(self) -> int: ...

    def plan_lines(self, text: bytes) -> bytes: ...


def open_output(output: str) -> AbstractContextManager[BinaryIO]:
    return nullcontext(sys.stdout.buffer) if output == "-" else replacing(output)


def refuse_flags(flags: Iterable[str], *, beside: str) -> None:
    context = click.get_current_context()
    for flag in flags:
        if context.get_parameter_source(flag) is not ParameterSource.DEFAULT:
            raise click.UsageError(f"--{flag.replace('_', '-')} does not go with {beside}")


def answer_file(name: str, output: str, emit: str | None, batch: _Planner, kind: str) -> None:
    """Write an answer for each line, which should hold `kind`. Raise at the end if some did not."""
    if emit not in (None, "json"):
        raise click.UsageError("--batch writes only JSON Lines")
    # Opened here, since click would call a missing file wrong usage.
    with click.open_file(name, "rb") as file, open_output(output) as out:
        failures = _answer(cast("io.BufferedIOBase", file), out, batch, kind)
    if failures:
        raise Error(failures)  # only now, so that the answers are saved


def _answer(lines: io.BufferedIOBase, out: BinaryIO, batch: _Planner, kind: str) -> str | None:
    """If some answers are errors, return a summary of those."""
    first_error, hint = None, None
    with _progress(lines, out) as advance:
        for block in _whole_lines(lines):
            answers = batch.plan_lines(block)
            out.write(_for_terminal(answers) if out.isatty() else answers)
            out.flush()
            advance(len(block))
            if batch.failures and first_error is None:
                first_error = next(_ERROR.finditer(answers))[1]
                hint = advice(block, unless=(kind,))
    if first_error is None:
        return None
    if hint:
        return f"--batch reads {kind} from each line, but {hint}"
    return (
        f"{batch.failures} of the lines failed, where each must be one JSON object that holds "
        f"{kind}; the first is {json.loads(first_error)}"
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
