"""`--verify-diagnostics`: comparing diagnostics with `expected-error @+1 {{text}}` comments."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from aiekit.ir.diagnostics import Diagnostic, IRError
from aiekit.ir.read.source import Source
from aiekit.ir.values.locations import Position

_COMMENT = re.compile(
    r"expected-(error|warning|note|remark)(-re)? *+(?:@([+-]\d{1,9}|above|below|unknown))? *+\{\{"
)
_HOLE = re.compile(r"\{\{(.*?)\}\}")


@dataclass
class _Expectation:
    severity: str
    text: str
    pattern: re.Pattern[str]
    written_at: Position
    line: int | None
    met: bool = False


def _pattern(text: str, has_holes: bool, where: Position) -> re.Pattern[str]:
    parts = _HOLE.split(text) if has_holes else [text]
    try:
        return re.compile(
            "".join(f"(?:{p})" if i % 2 else re.escape(p) for i, p in enumerate(parts))
        )
    except (re.error, OverflowError) as error:
        raise IRError(Diagnostic("error", f"invalid regular expression: {error}", where)) from None


def _expectations(source: Source) -> Iterator[_Expectation]:
    waiting: list[_Expectation] = []
    above = None
    for number, line in enumerate(source.lines, source.first_line):
        match = _COMMENT.search(line)
        if match is None or not line.rstrip().endswith("}}"):
            above = number
            while waiting:
                waiting.pop().line = number
            continue
        severity, has_holes, target = match.groups()
        where = Position(source.name, number, match.start() + 1)
        text = line.rstrip()[match.end() : -2]
        expectation = _Expectation(
            severity, text, _pattern(text, bool(has_holes), where), where, None
        )
        if target == "below":
            waiting.append(expectation)
        elif target != "unknown":
            expectation.line = above if target == "above" else number + int(target or 0)
        yield expectation


def unmet(source: Source, diagnostics: Sequence[Diagnostic]) -> list[Diagnostic]:
    """An error for each diagnostic that was not expected, and each expectation that was not met."""
    expectations = list(_expectations(source))
    complaints = []
    for diagnostic in diagnostics:
        position = diagnostic.position
        line = position.line if position and position.file == source.name else None
        matching = [
            expectation
            for expectation in expectations
            if (expectation.line, expectation.severity) == (line, diagnostic.severity)
            and expectation.pattern.search(diagnostic.message)
        ]
        if matching:
            next((e for e in matching if not e.met), matching[0]).met = True
        else:
            message = f"unexpected {diagnostic.severity}: {diagnostic.message}"
            complaints.append(Diagnostic("error", message, position))
    return complaints + [
        Diagnostic("error", f'expected {e.severity} "{e.text}" was not produced', e.written_at)
        for e in expectations
        if not e.met
    ]
