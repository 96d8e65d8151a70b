"""Answering a JSON Lines file of jobs, a block of lines at a time."""

import json
from typing import Any

from aiekit._native import kernel as native
from aiekit._native.shuffle import MAX_LINE_BYTES
from aiekit.errors import Error, KernelError
from aiekit.kernel.layouts import Layout
from aiekit.kernel.stored import format_kernel
from aiekit.kernel.values import KernelValue
from aiekit.shuffle.documents import format_object, parse_object


class Batch:
    """Plans on `threads` cores. A bad line is answered with its error, and a blank one skipped."""

    def __init__(self, options: native.Options, threads: int | None) -> None:
        self._options, self._threads = options, threads
        self._lines_read = 0
        self.failures = 0

    def plan_lines(self, text: bytes) -> bytes:
        """Answer the next whole lines."""
        jobs = []
        for line in text.removesuffix(b"\n").split(b"\n"):
            self._lines_read += 1
            if line := line.removeprefix("\ufeff".encode()).strip():
                jobs.append(self._read(line))
        good = [job.job for _, job in jobs if isinstance(job, Layout)]
        kernels = iter(native.plan_many(good, self._options, self._threads))
        answers = (
            format_kernel(KernelValue(job, next(kernels)), name)
            if isinstance(job, Layout)
            else format_object({"id": name, "error": job})
            for name, job in jobs
        )
        return "".join(f"{answer}\n" for answer in answers).encode()

    def _read(self, line: bytes) -> tuple[Any, Layout | str]:
        """The line's id, and its layout or what is wrong with it."""
        name = None
        try:
            if len(line) > MAX_LINE_BYTES:
                raise KernelError(f"the line is longer than the limit of {MAX_LINE_BYTES} bytes")
            fields = parse_object(line.decode(), "the job")
            name = _copyable(fields.get("id"))
            return name, Layout.from_fields(fields)
        except UnicodeDecodeError:
            problem = "the line is not UTF-8 text; save the file as UTF-8"
        except Error as error:
            problem = str(error)
        self.failures += 1
        return name, f"line {self._lines_read}: {problem}"


def _copyable(name: Any) -> Any:
    """Python reads NaN, which is not JSON. The lists leave room for the calls that write the id."""
    try:
        json.dumps([[[[[[[[name]]]]]]]], allow_nan=False)
    except (ValueError, RecursionError):
        raise KernelError(
            "the id is nested too deeply, or holds a number that JSON lacks"
        ) from None
    return name
