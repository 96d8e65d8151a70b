"""The firmware's report on a run that did not end, in each form in which a user meets it.

The kernel driver logs it, the driver's debugfs file `get_app_health` shows it, XRT puts it into an
exception, and `xrt-smi` prints it as a table or as JSON. The spellings are those of amd/xdna-driver
and Xilinx/XRT.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from numbers import Integral

from aiekit import file_kinds
from aiekit._native import txn as _native
from aiekit.errors import Error
from aiekit.quoting import excerpt
from aiekit.txn.reports.wording import counted

NOT_RECORDED = 0xFFFF_FFFF

_NO_REPORT = "give the index with --op, or --op 0xffffffff if the driver reports none"
_SPELLINGS = {
    "context": r"(?:context|ctx)[ _]id",
    "op": r"txn[ _]op[ _]idx?",
    "fatal_type": r"fatal[ _]err(?:or)?[ _]type",
    "exception_type": r"(?:fatal[ _]err(?:or)?[ _])?ex(?:ception)?[ _]type",
    "exception_pc": r"(?:fatal[ _]err(?:or)?[ _])?ex(?:ception)?[ _]pc",
    "module": r"(?:fatal[ _](?:error[ _])?)?app[ _]module",
    "sub_command": r"sub[ _-]?command[ _]id|run[ _]?list[ _]id",
}
_NAME = r"\b(?:" + "|".join(f"(?P<{name}>{text})" for name, text in _SPELLINGS.items()) + r")\b"
_NUMBER = r"(?P<number>0x[0-9a-f]{1,8}|-1|[0-9]{1,10})\b"
_FIELD = re.compile(rf"""{_NAME}[ \t"':=]{{1,40}}{_NUMBER}""", re.IGNORECASE)
# Colours, and the escapes of syslog, /dev/kmsg, JSON and Python's repr, which touch a field's name.
_COLOUR = re.compile(r"\x1b\[[0-9;]*[mK]")
_BLANK = re.compile(r"#011|\\x09|\\[tr]|[\xa0`*]")
_STARTS_REPORT = re.compile(r"timeout state capture|ERT_CMD_STATE_", re.IGNORECASE)


@dataclass(frozen=True)
class DriverReport:
    op: int = NOT_RECORDED
    context: int | None = None
    fatal_type: int = 0
    exception_type: int = 0
    exception_pc: int = 0
    module: int = 0
    sub_command: int = NOT_RECORDED
    """The entry of a run list that ran last."""
    others: int = 0
    """How many more reports the log holds."""

    def lines(self) -> Iterator[str]:
        """What the report says beyond the op."""
        if self.others:
            which = "one" if self.context is None else f"that of context {self.context}"
            yield f"The log holds {self.others + 1} reports; this is {which}, the last of a stop."
        if self.fatal_type:
            yield (
                f"The firmware crashed: fatal error type {self.fatal_type:#x} (exception type "
                f"{self.exception_type:#x}, pc {self.exception_pc:#x}, module {self.module:#x})."
            )
        if self.sub_command != NOT_RECORDED:
            yield (
                f"The run stopped in sub-command {self.sub_command}, counted from 0. If it was a "
                "run list, the op is one of that command's stream."
            )


def driver_report(op: object, log: object, op_count: int) -> DriverReport:
    """What a caller knows of a stop. An `op` overrides the log's."""
    if not isinstance(log, str | bytes | None):
        raise Error(f"log must be the text of the driver's report, not {excerpt(log)}")
    if not isinstance(op, Integral | None):
        raise Error(f"there is no op {excerpt(op)} in a stream of {counted(op_count, 'op')}")
    report = DriverReport() if log is None else _last_report(log)
    return report if op is None else replace(report, op=int(op))


def _last_report(log: str | bytes) -> DriverReport:
    """The last report in a log. Of a table's contexts, that is the last that has stopped."""
    text = log if isinstance(log, str) else _native.to_text(log)
    groups = [[DriverReport(**row) for row in group if "op" in row] for group in _groups(text)]
    if not (groups := list(filter(None, groups))):
        advice = file_kinds.advice(log, unless=("the driver's log",)) or _NO_REPORT
        raise Error(f"the log has no line like `TXN OP ID: 0x2a`; {advice}")
    chosen = max(reversed(groups[-1]), key=lambda r: (r.fatal_type > 0, r.op != NOT_RECORDED))
    return replace(chosen, others=sum(map(len, groups)) - 1)


def _groups(text: str) -> list[list[dict[str, int]]]:
    """The fields of each report. Those of one moment, as `xrt-smi` lists them, form a group."""
    groups: list[list[dict[str, int]]] = [[{}]]
    columns: list[str | None] = []
    plain = _BLANK.sub(" ", _COLOUR.sub("", text)).replace("\\n", "\n")
    for line in plain.splitlines():
        cells = [cell.strip() for cell in line.split("|")] if "|" in line else []
        names = [
            found.lastgroup if (found := re.fullmatch(_NAME, cell, re.I)) else None
            for cell in cells
        ]
        if "op" in names:
            if not columns:
                groups.append([])
            columns = names
        elif cells and len(cells) == len(columns):
            pairs = zip(columns, cells, strict=True)
            groups[-1].append(
                {n: _value(c) for n, c in pairs if n and re.fullmatch(_NUMBER, c, re.I)}
            )
        else:
            if _STARTS_REPORT.search(line):
                groups.append([{}])
                columns = []
            for found in _FIELD.finditer(line):
                name = next(name for name in _SPELLINGS if found[name])
                current = groups[-1][-1] if groups[-1] else None
                if current is None or name in current or (name == "context" and "op" in current):
                    if '"' not in found[0]:
                        groups.append([])
                        columns = []
                    groups[-1].append({})
                groups[-1][-1][name] = _value(found["number"])
    return groups


def _value(number: str) -> int:
    """The driver prints a field that is not set as -1."""
    return NOT_RECORDED if number == "-1" else int(number, 16 if "x" in number.lower() else 10)
