"""The map of a link: which ops are which step's, and where each buffer lies.

It is printed for people, and stored beside the ELF so that `explain` can name a stalled step.
"""

import hashlib
import json
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

from aiekit import file_kinds
from aiekit.containers.link.kernels import UNUSED, Kernel, Slice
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


class Spans:
    """In the order of their ops. They are packed, since a step's stream may be as small."""

    def __init__(self, spans: Iterable[Sequence[Any]] = ()) -> None:
        self._words = array("I")
        for span in spans:
            self.add(*span)

    def add(self, first_op: int, step: int, role: str, source_op: int = 0) -> None:
        self._words.extend((first_op, step, list(_ROLES).index(role), source_op))

    def __iter__(self) -> Iterator[Span]:
        roles, words = list(_ROLES), iter(self._words)
        for first_op, step, role, source_op in zip(words, words, words, words, strict=True):
            yield Span(first_op, step, roles[role], source_op)

    def holding(self, op: int) -> Span:
        return [span for span in self if span.first_op <= op][-1]


class StepRow(NamedTuple):
    design: str | None
    """None for an input that was no file."""
    stream: str | None
    args: Sequence[Slice | None]
    loads: str
    """Such as `PDI 2` or `empty 1, writes`; in a merged xclbin, the kernel to call."""

    @property
    def arg_texts(self) -> list[str]:
        return [str(each or UNUSED) for each in self.args]


@dataclass(frozen=True)
class KernelMap:
    name: str
    buffers: Sequence[Buffer]
    temporaries: Sequence[Buffer]
    steps: Sequence[StepRow]
    spans: Spans | None = None
    """None in a merged xclbin."""
    ops: int = 0
    sha256: str = ""
    """Of its stream as the ELF holds it."""

    @classmethod
    def of(cls, kernel: Kernel, layout: Layout, loads: Sequence[str]) -> Self:
        """`loads` has an entry for each step."""
        rows = [
            StepRow(step.design_name, step.stream_name, step.args, own)
            for step, own in zip(kernel.steps, loads, strict=True)
        ]
        return cls(kernel.name, [*layout.buffers.values()], [*layout.temporaries.values()], rows)

    @property
    def temporary_bytes(self) -> int:
        """The size of the last argument, which holds the temporaries."""
        return max((each.offset_bytes + each.size_bytes for each in self.temporaries), default=0)

    def describe(self, op: int) -> list[str]:
        """Lines that name the step of an op."""
        if self.spans is None or not 0 <= op < self.ops:
            return []
        span = self.spans.holding(op)
        step = f"step {span.step} of {self.name}" if span.step else self.name
        role = _ROLES[span.role].format(op=span.source_op + op - span.first_op, step=step)
        lines = [f"Op {op} {role}."]
        if span.step:
            row = self.steps[span.step - 1]
            files = {"design": row.design, "stream": row.stream, "args": ", ".join(row.arg_texts)}
            lines += (f"  {key}: {value}" for key, value in files.items() if value)
        return list(map(printable, lines))

    def lines(self) -> Iterator[str]:
        figures = [counted(len(self.steps), "step") if self.steps else "only loads"]
        figures += [counted(self.ops, "op")] * bool(self.spans)
        yield f"{self.name}: {', '.join(figures)}"
        yield from _table(self._step_rows)
        yield from _table(self._buffer_rows)

    def _step_rows(self) -> Iterator[list[str]]:
        yield ["step", "first op", "loads" if self.spans else "kernel", "design", "stream", "args"]
        firsts = array("q", [-1]) * (len(self.steps) + 1)
        for span in self.spans or ():
            if firsts[span.step] < 0:
                firsts[span.step] = span.first_op
        for number, row in enumerate(self.steps, 1):
            first = "" if firsts[number] < 0 else str(firsts[number])
            files = row.design or "", row.stream or ""
            yield [str(number), first, row.loads, *files, ", ".join(row.arg_texts)]

    def _buffer_rows(self) -> Iterator[list[str]]:
        yield ["argument", "buffer", "offset", "bytes", "steps"]
        yield from (_buffer_row(each, str(each.argument), "") for each in self.buffers)
        if self.temporaries:
            yield [str(len(self.buffers)), "temporaries", "", str(self.temporary_bytes), ""]
            yield from (_buffer_row(it, "", hex(it.offset_bytes)) for it in self.temporaries)

    def json_pieces(self) -> Iterator[str]:
        head = {"name": self.name, "ops": self.ops, "sha256": self.sha256}
        yield json.dumps(head | {"temporary_bytes": self.temporary_bytes}).removesuffix("}")
        lists: dict[str, Iterable[object]] = {
            "buffers": map(Buffer._asdict, self.buffers),
            "temporaries": map(Buffer._asdict, self.temporaries),
            "steps": (row._asdict() | {"args": row.arg_texts} for row in self.steps),
            "spans": self.spans or (),
        }
        for key, rows in lists.items():
            yield f',\n"{key}": ['
            yield from (f"{',' * bool(at)}\n  {json.dumps(row)}" for at, row in enumerate(rows))
            yield "]"
        yield "}"


@dataclass(frozen=True)
class LinkMap:
    kernels: Sequence[KernelMap]

    def __str__(self) -> str:
        return "\n".join(self.lines())

    def lines(self) -> Iterator[str]:
        for kernel in self.kernels:
            yield from kernel.lines()

    def json_pieces(self) -> Iterator[str]:
        """The stored form, a row at a time."""
        yield f'{{"link_map": {FORMAT}, "kernels": [\n'
        for index, kernel in enumerate(self.kernels):
            yield ",\n" * bool(index)
            yield from kernel.json_pieces()
        yield "]}\n"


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
    except (ValueError, LookupError, TypeError, OverflowError, RecursionError) as error:
        why = file_kinds.advice(data, unless=("a link map",)) or repr(error)
        raise Error(f"{name} is no link map ({why})") from None
    raise Error(f"the map {name} is that of another ELF")


def _restored(kernel: dict[str, Any]) -> KernelMap:
    steps = [StepRow(**step) for step in kernel["steps"]]
    return KernelMap(kernel["name"], (), (), steps, Spans(kernel["spans"]), kernel["ops"])


def _buffer_row(buffer: Buffer, argument: str, offset: str) -> list[str]:
    size = f"{buffer.size_bytes}{'' if buffer.exact else ' or more'}"
    steps = "-".join(map(str, dict.fromkeys(buffer.steps))) if buffer.steps else "none"
    return [argument, f"{'' if argument else '  '}{buffer.name}", offset, size, steps]


def _table(rows: Callable[[], Iterator[list[str]]]) -> Iterator[str]:
    """The first row is the headings. A column with nothing under its heading is left out."""
    headings = next(body := rows())
    widths = [0] * len(headings)
    for row in body:
        widths = list(map(max, widths, map(len, row)))
    shown = {at: max(width, len(headings[at])) for at, width in enumerate(widths) if width}
    for row in rows() if shown else ():
        yield "  " + "  ".join(row[at].ljust(width) for at, width in shown.items()).rstrip()
