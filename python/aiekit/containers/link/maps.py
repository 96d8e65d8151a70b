"""The map of a link: which ops are which step's, and where each buffer lies.

It is printed for people, and stored beside the ELF so that `explain` can name a stalled step.
"""

import hashlib
import json
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

from aiekit import file_kinds
from aiekit.containers.link.kernels import UNUSED, Kernel
from aiekit.containers.link.layout import Buffer, Layout
from aiekit.errors import Error
from aiekit.quoting import printable
from aiekit.txn import Stream
from aiekit.txn.files.containers import read_bytes
from aiekit.txn.reports.wording import counted

SUFFIX = ".linkmap.json"
FORMAT = 1

_ROLES = {
    "load": "is the load before {step}",
    "configuration": "is write {op} of the configuration for {step}",
    "stream": "is op {op} of the stream of {step}",
    "padding": "is a noop that the linker added in {step}",
}


class Span(NamedTuple):
    """The ops from `first_op` up to the next span."""

    first_op: int
    step: int
    """0 in a kernel that only loads."""
    role: str
    """`load`, `configuration`, `stream` or `padding`."""
    source_op: int
    """The index that its first op has in the step's stream."""


class StepRow(NamedTuple):
    design: str | None
    """None for an input that was no file."""
    stream: str | None
    args: tuple[str, ...]
    loads: str
    """Such as `PDI 2` or `empty 1, writes`; in a merged xclbin, the kernel to call."""


@dataclass(frozen=True)
class KernelMap:
    name: str
    buffers: Sequence[Buffer]
    temporaries: Sequence[Buffer]
    steps: Sequence[StepRow]
    spans: Sequence[Span] = ()
    ops: int = 0
    sha256: str = ""
    """Of its stream as the ELF holds it."""

    @classmethod
    def of(cls, kernel: Kernel, layout: Layout, loads: Sequence[str]) -> Self:
        """`loads` has an entry for each step."""
        rows = []
        for step, own in zip(kernel.steps, loads, strict=True):
            args = tuple(str(each or UNUSED) for each in step.args)
            rows.append(StepRow(step.design_name, step.stream_name, args, own))
        return cls(kernel.name, [*layout.buffers.values()], [*layout.temporaries.values()], rows)

    @property
    def temporary_bytes(self) -> int:
        """The size of the last argument, which holds the temporaries."""
        return max((each.offset_bytes + each.size_bytes for each in self.temporaries), default=0)

    def describe(self, op: int) -> list[str]:
        """Lines that name the step of an op."""
        if not 0 <= op < self.ops:
            return []
        span = self.spans[bisect_right(self.spans, op, key=lambda span: span.first_op) - 1]
        step = f"step {span.step} of {self.name}" if span.step else self.name
        role = _ROLES[span.role].format(op=span.source_op + op - span.first_op, step=step)
        lines = [f"Op {op} {role}."]
        if span.step:
            design, stream, args, _ = self.steps[span.step - 1]
            files = {"design": design, "stream": stream, "args": ", ".join(args)}
            lines += (f"  {key}: {value}" for key, value in files.items() if value)
        return list(map(printable, lines))

    def lines(self) -> Iterator[str]:
        firsts = {span.step: span.first_op for span in reversed(self.spans)}
        rows = [
            ["step", "first op", "loads" if self.spans else "kernel", "design", "stream", "args"]
        ]
        for number, (design, stream, args, loads) in enumerate(self.steps, 1):
            first = str(firsts.get(number, ""))
            rows.append([str(number), first, loads, design or "", stream or "", ", ".join(args)])
        yield from _table(rows)
        rows = [["argument", "buffer", "offset", "bytes", "steps"]]
        rows += (_buffer_row(each, str(each.argument), "") for each in self.buffers)
        if self.temporaries:
            rows.append([str(len(self.buffers)), "temporaries", "", str(self.temporary_bytes), ""])
            rows += (_buffer_row(it, "", hex(it.offset_bytes)) for it in self.temporaries)
        yield from _table(rows)


@dataclass(frozen=True)
class LinkMap:
    kernels: Sequence[KernelMap]

    def __str__(self) -> str:
        lines = []
        for kernel in self.kernels:
            figures = [counted(len(kernel.steps), "step") if kernel.steps else "only loads"]
            figures += [counted(kernel.ops, "op")] * bool(kernel.spans)
            lines += [f"{kernel.name}: {', '.join(figures)}", *kernel.lines()]
        return "\n".join(lines)

    def to_json(self) -> str:
        kernels = [
            vars(kernel)
            | {
                key: [row._asdict() for row in getattr(kernel, key)]
                for key in ("buffers", "temporaries", "steps")
            }
            | {"temporary_bytes": kernel.temporary_bytes}
            for kernel in self.kernels
        ]
        return json.dumps({"link_map": FORMAT, "kernels": kernels}) + "\n"


def step_of(elf_path: str, stream: Stream, op: int) -> list[str]:
    """Lines that name the step of an op, if a map lies beside the stream's ELF."""
    if not Path(elf_path + SUFFIX).is_file():
        return []
    try:
        return _described(elf_path + SUFFIX, hashlib.sha256(stream.words.data).hexdigest(), op)
    except Error as error:
        return [f"The step is left out: {error}."]


def _described(path: str, sha256: str, op: int) -> list[str]:
    name, data = read_bytes(path)
    try:
        stored = json.loads(data)
        if stored["link_map"] != FORMAT:
            raise Error(f"{name} is a link map of another version than {FORMAT}")
        for kernel in stored["kernels"]:
            if kernel["sha256"] == sha256:
                return _restored(kernel).describe(op)
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        why = file_kinds.advice(data, unless=("a link map",)) or repr(error)
        raise Error(f"{name} is no link map ({why})") from None
    raise Error(f"the map {name} is that of another ELF")


def _restored(kernel: dict[str, Any]) -> KernelMap:
    steps = [StepRow(**step) for step in kernel["steps"]]
    spans = [Span(*span) for span in kernel["spans"]]
    return KernelMap(kernel["name"], (), (), steps, spans, kernel["ops"])


def _buffer_row(buffer: Buffer, argument: str, offset: str) -> list[str]:
    size = f"{buffer.size_bytes}{'' if buffer.exact else ' or more'}"
    steps = "-".join(map(str, dict.fromkeys(buffer.steps))) if buffer.steps else "none"
    return [argument, f"{'' if argument else '  '}{buffer.name}", offset, size, steps]


def _table(rows: list[list[str]]) -> Iterator[str]:
    """Without the columns that have only a heading."""
    columns = [column for column in zip(*rows, strict=True) if any(column[1:])]
    widths = [max(map(len, column)) for column in columns]
    for row in zip(*columns, strict=True):
        yield "  " + "  ".join(map(str.ljust, row, widths)).rstrip()
