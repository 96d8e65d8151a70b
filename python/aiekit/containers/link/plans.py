"""Reading a link plan: TOML whose keys are the arguments of `Linker` and of its `add_step`."""

import os
import re
import tomllib
import unicodedata
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from aiekit import file_kinds
from aiekit._native.txn import to_text
from aiekit.containers.link.errors import LinkError, mistake, within
from aiekit.containers.link.kernels import suggestion
from aiekit.errors import Error
from aiekit.quoting import excerpt
from aiekit.txn.files.containers import Source, read_bytes

FORMAT = 1
MAX_PLAN_BYTES = 16 << 20

_KEYS = ("format", "kernel", "buffers", "temporaries", "bytes", "mode", "device", "step")
_REQUIRED_IN_STEP = ("design", "stream", "args")
_STEP_KEYS = (*_REQUIRED_IN_STEP, "kernel", "flow")
_ESCAPES = "between double quotes a backslash starts an escape, so write / or use single quotes"
_LOOKALIKE = re.compile("[\u00a0\u200b\u2018\u2019\u201c\u201d]")
"""What a plan picks up when it is pasted from a page."""
_POSITION = re.compile(r"\(at line (\d+), column \d+\)")
_STEP_HEADER = re.compile(r"\s*\[\[\s*step\s*\]\]")
_KEY = re.compile(r"\s*([\w-]{1,40})\s*=")


class Plan(NamedTuple):
    name: str
    folder: Path
    top: dict[str, Any]
    steps: list[dict[str, Any]]


def read(source: Source) -> Plan:
    """Checks the keys. The linker checks their values."""
    name, data = read_bytes(source)
    with within(name):
        top = _parse(data)
        version = top.pop("format", FORMAT)
        if version != FORMAT or isinstance(version, bool):
            raise mistake(None, "format", f"is {excerpt(version)}, but this release reads {FORMAT}")
        _check_keys(None, top, _KEYS, ())
        steps = top.pop("step", [])
        if not isinstance(steps, list) or not all(isinstance(step, dict) for step in steps):
            raise mistake(None, "step", "each step is a table that starts with the line [[step]]")
        if not steps:
            raise mistake(None, "step", "the plan has no [[step]], so there is nothing to link")
        for number, step in enumerate(steps, 1):
            _check_keys(number, step, _STEP_KEYS, _REQUIRED_IN_STEP)
            design = step["design"]
            step["design"] = (
                {key: _path(number, "design", each) for key, each in design.items()}
                if isinstance(design, dict)
                else _path(number, "design", design)
            )
            step["stream"] = _path(number, "stream", step["stream"])
        if "buffers" not in top:
            raise mistake(None, "buffers", "is missing; it lists the ELF's arguments, in order")
    is_path = isinstance(source, str | os.PathLike)
    return Plan(name, Path(source).parent if is_path else Path(), top, steps)  # type: ignore[arg-type]


def _parse(data: bytes) -> dict[str, Any]:
    text, reason = "", f"it is larger than the limit of {MAX_PLAN_BYTES >> 20} MiB"
    try:
        if len(data) <= MAX_PLAN_BYTES:
            text = to_text(data)
            return tomllib.loads(text)
    except RecursionError:
        reason = "it nests too deeply"
    except (Error, ValueError) as error:
        reason = str(error)[:200]
    if advice := file_kinds.advice(data, unless=("a link plan",)):
        raise LinkError(f"this is no link plan; {advice}")
    raise _syntax_error(text, reason)


def _syntax_error(text: str, reason: str) -> LinkError:
    position = _POSITION.search(reason)
    lines = text.split("\n")[: int(position[1])] if position else [""]
    step = sum(1 for line in lines if _STEP_HEADER.match(line))
    key = _KEY.match(lines[-1])
    advice = f"; {_ESCAPES}" if "\\" in lines[-1] else ""
    if odd := _LOOKALIKE.search(lines[-1]):
        advice = f"; the line holds a {unicodedata.name(odd[0]).lower()}"
    return mistake(
        step or None, key[1] if key else None, f"cannot be read as TOML: {reason}{advice}"
    )


def _check_keys(
    step: int | None, table: Mapping[str, object], known: Sequence[str], required: Sequence[str]
) -> None:
    for key in table:
        if key in known:
            continue
        if step and key in _KEYS:
            raise mistake(step, key, "belongs above the first [[step]]")
        advice = suggestion(key, known) or f"; the keys are {', '.join(known)}"
        shown = key if _KEY.fullmatch(f"{key}=") and key.isprintable() else excerpt(key)
        raise mistake(step, shown, f"is no key of a {'step' if step else 'plan'}{advice}")
    for key in required:
        if key not in table:
            raise mistake(step, key, "is missing")


def _path(step: int, key: str, value: object) -> str:
    """Either slash separates folders, so that a plan from Windows links anywhere."""
    if not isinstance(value, str) or not value:
        raise mistake(step, key, f"must be a path, not {excerpt(value)}")
    if any(character < " " for character in value):
        raise mistake(step, key, f"{excerpt(value)} holds a control character; {_ESCAPES}")
    return value.replace("\\", "/")
