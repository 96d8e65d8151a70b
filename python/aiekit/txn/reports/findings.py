"""Findings as objects. The Rust core has the rules and their wording; docs/lint.md lists them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from aiekit._native import txn as _native
from aiekit.errors import Error
from aiekit.txn.arguments import is_iterable
from aiekit.txn.decoded import DecodedStream
from aiekit.txn.design.settings import DesignSource, setting_of
from aiekit.txn.errors import DecodeError
from aiekit.txn.transfers import Flow

ArgBytes = Mapping[int, int] | Sequence[int | None]
Severity = Literal["error", "warning", "note"]


@dataclass(frozen=True)
class Finding:
    """The first op that breaks a rule for one channel, address or argument, and its repeats."""

    code: str
    severity: Severity
    """An error cannot work. A warning is almost certainly a mistake. A note has caused real
    faults, but working streams do it too."""
    op: int | None
    """None only if the header is malformed."""
    offset: int
    """Of the op, in bytes."""
    message: str
    cause: str = field(repr=False)
    fix: str = field(repr=False)
    ops: tuple[int, ...] = field(repr=False)
    """Every op of the group, starting with `op`."""

    def __str__(self) -> str:
        return "\n".join(report([self]))


def findings(
    stream: DecodedStream,
    flow: Flow | None,
    arg_bytes: ArgBytes,
    arg_count: int | None = None,
    design: DesignSource = None,
) -> list[Finding]:
    if not is_iterable(arg_bytes):
        raise Error("arg_bytes must be a list of sizes, or a dict of them by argument")
    given = arg_bytes.items() if isinstance(arg_bytes, Mapping) else enumerate(arg_bytes)
    sizes = [(arg, size) for arg, size in given if size is not None]
    return [
        Finding(*row[:-1], tuple(row[-1]))
        for row in _native.findings(stream, flow, sizes, arg_count, setting_of(stream, design))
    ]


def malformed(error: DecodeError) -> Finding:
    """A stream that cannot be decoded, as a finding."""
    (cause, fix), ops = _native.RULES["malformed"], () if error.op is None else (error.op,)
    offset = error.offset or 0
    return Finding("malformed", "error", error.op, offset, str(error), cause, fix, ops)


def report(found: Iterable[Finding]) -> Iterator[str]:
    """Lines for people: the findings of each rule together, and then its cause and fix."""
    rules: dict[tuple[str, str], list[Finding]] = {}
    for finding in found:
        rules.setdefault((finding.severity, finding.code), []).append(finding)
    for (severity, code), group in rules.items():
        for each in group:
            op = "" if each.op is None else f"op {each.op}, "
            yield f"{severity}[{code}] {op}byte {each.offset:#x}: {each.message}"
        yield f"  cause: {group[0].cause}"
        yield f"  fix: {group[0].fix}"
