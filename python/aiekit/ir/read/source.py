"""The text of one input file."""

import sys
from collections.abc import Iterator
from contextlib import nullcontext
from functools import cached_property
from pathlib import Path

from aiekit.errors import Error

MAX_BYTES = 200_000_000
SPLIT_MARKER = "// -----"


def _too_large(name: str) -> Error:
    return Error(f"{name} is larger than the limit of {MAX_BYTES // 1_000_000} MB")


class Source:
    """MLIR text with plain line ends, and the name and line number that diagnostics give it."""

    def __init__(self, text: str, name: str = "<input>", first_line: int = 1) -> None:
        if len(text) > MAX_BYTES:
            raise _too_large(name)
        self.text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
        self.name = name
        self.first_line = first_line
        self._cursor = (0, first_line, 0)

    @classmethod
    def read(cls, path: str | Path) -> "Source":
        """Read a file, or standard input for `-`."""
        name = "<stdin>" if path == "-" else str(path)
        if path != "-" and Path(path).stat().st_size > MAX_BYTES:
            raise _too_large(name)
        data = bytearray()
        with nullcontext(sys.stdin.buffer) if path == "-" else Path(path).open("rb") as file:
            while chunk := file.read(1 << 20):
                data += chunk
                if len(data) > MAX_BYTES:
                    raise _too_large(name)
        # MLIR allows any bytes in comments and strings.
        return cls(data.decode(errors="surrogateescape"), name)

    def position(self, offset: int) -> tuple[int, int]:
        """The line and column of an offset. Linear in all when offsets come in order."""
        last, line, line_start = self._cursor
        if offset < line_start:
            line -= self.text.count("\n", offset, line_start)
            line_start = self.text.rfind("\n", 0, offset) + 1
        elif breaks := self.text.count("\n", last, offset):
            line += breaks
            line_start = self.text.rfind("\n", last, offset) + 1
        self._cursor = (offset, line, line_start)
        return line, offset - line_start + 1

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    def line(self, number: int) -> str | None:
        """The text of a line, if it is in this source."""
        index = number - self.first_line
        return self.lines[index] if 0 <= index < len(self.lines) else None

    def split(self) -> Iterator["Source"]:
        """The parts between `// -----` lines, which keep the whole file's line numbers."""
        lines, start = self.lines, 0
        for index, line in enumerate([*lines, SPLIT_MARKER]):
            if line.strip() == SPLIT_MARKER:
                yield Source("\n".join(lines[start:index]), self.name, self.first_line + start)
                start = index + 1
