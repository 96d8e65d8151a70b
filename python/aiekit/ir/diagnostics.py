"""Errors, warnings and notes about IR, and their `file:line:col: error: ...` text."""

from dataclasses import dataclass
from typing import Literal, Self

from xdsl.ir import Operation

from aiekit.errors import Error
from aiekit.ir.read.source import Source
from aiekit.ir.values.locations import Position, file_position

Severity = Literal["error", "warning", "note", "remark"]

_SHOWN_COLUMNS = 160
_SHOWN_MESSAGE = 2000


def _printable(text: str) -> str:
    """Keep a file's control characters away from the terminal."""
    return "".join(c if c.isprintable() else " " if c == "\t" else "?" for c in text)


@dataclass(frozen=True)
class Diagnostic:
    """One message. `stated` is the op's own `loc(...)`, if that is not its place in the input."""

    severity: Severity
    message: str
    position: Position | None
    stated: Position | None = None

    @classmethod
    def at(cls, op: Operation, severity: Severity, message: str) -> Self:
        stated = file_position(op.location)
        written = getattr(op, "written_at", None)
        if written is None:
            return cls(severity, message, stated)
        return cls(severity, message, written, stated)

    def render(self, source: Source) -> str:
        """The message, then the source line with a caret under the column."""
        where = ":".join(map(str, self.position or [source.name]))
        message = self.message[:_SHOWN_MESSAGE] + "..." * (len(self.message) > _SHOWN_MESSAGE)
        lines = [f"{where}: {self.severity}: {message}"]
        if self.position and self.position.file == source.name:
            text = source.line(self.position.line)
            if text is not None:
                column = min(max(self.position.column - 1, 0), len(text))
                start = column - _SHOWN_COLUMNS // 2 if column >= _SHOWN_COLUMNS else 0
                lines += [text[start : start + _SHOWN_COLUMNS], " " * (column - start) + "^"]
        if self.stated:
            lines.append("{}:{}:{}: note: the op's own location".format(*self.stated))
        return "\n".join(map(_printable, lines))


class IRError(Error):
    """One or more errors with their notes. A `Session` turns it into text."""

    def __init__(self, *diagnostics: Diagnostic) -> None:
        super().__init__(diagnostics[0].message)
        self.diagnostics = list(diagnostics)

    def note(self, op: Operation, message: str) -> Self:
        self.diagnostics.append(Diagnostic.at(op, "note", message))
        return self


def error_at(op: Operation, message: str) -> IRError:
    """An error at an op, with the message as given."""
    return IRError(Diagnostic.at(op, "error", message))
