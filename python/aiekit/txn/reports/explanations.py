"""Why a run may have stopped at an op."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from numbers import Integral

from aiekit import file_kinds
from aiekit._native import txn as _native
from aiekit.errors import Error
from aiekit.files import StrPath, path_text
from aiekit.quoting import excerpt
from aiekit.txn import ops
from aiekit.txn.decoded import DecodedStream
from aiekit.txn.files.locations import Locations
from aiekit.txn.reports import wording
from aiekit.txn.reports.findings import ArgBytes, Finding, findings, report
from aiekit.txn.reports.listing import describe
from aiekit.txn.transfers import Flow, transfer_from

NOT_RECORDED = 0xFFFF_FFFF

# As the kernel driver logs it, and as XRT's exception has it.
_LOGGED = re.compile(r"txn[ _]op[ _]idx?\s*[:=]\s*(0x[0-9a-f]{1,8}|\d{1,10})\b", re.IGNORECASE)
_SHOWN_CHANNELS = 12
_OUTSIDE = (
    "  a stalled core: it waits on a lock, makes or takes too little data, or has crashed",
    "  a wrong xclbin or PDI, whose routes and BDs belong to another design or another build",
    "  host buffers in the wrong order or too small (`txn info` gives their sizes)",
)


def logged_op(log: bytes) -> int:
    """The op index in the last report of a driver's log."""
    found = _LOGGED.findall(_native.to_text(log))
    if not found:
        advice = file_kinds.advice(log) or "give the index with --op"
        raise Error(f"the log has no line like `TXN OP ID: 0x2a`; {advice}")
    return int(found[-1], 16 if "x" in found[-1].lower() else 10)


def explanation(
    stream: DecodedStream,
    index: int | None,
    flow: Flow | None,
    arg_bytes: ArgBytes,
    location_map: StrPath | None,
) -> str:
    count, found = len(stream.ops), findings(stream, flow, arg_bytes)
    if index is None or (isinstance(index, Integral) and index == NOT_RECORDED):
        lines = ["The firmware recorded no op (0xffffffff), so any wait may be the one that hung."]
        lines += _all_waits(stream, flow)
        return "\n".join([*lines, *_verdict(found, found)])
    if not isinstance(index, Integral) or not 0 <= index <= count:
        raise Error(
            f"there is no op {excerpt(index)} in a stream of {wording.counted(count, 'op')}; "
            "is this the stream that ran?"
        )
    lines = []
    location_map = None if location_map is None else path_text("locations", location_map)
    try:
        locations = Locations.load(location_map, stream.words.nbytes) if location_map else None
    except Error as error:
        lines.append(f"Source lines are left out: {error}.")
        locations = None

    near = range(max(index - 1, 0), min(index + 2, count))
    moments = {at: _native.moment(stream, at, flow) for at in {*near, index}}
    lines.append("The firmware's index may be off by one, so the neighbours are shown too.")
    for op in stream.ops[near.start : near.stop]:
        mark = ">" if op.index == index else " "
        lines.append(f"{mark} op {op.index}  {describe(op, wording.family(stream))}")
        source = locations and locations.at(op.offset or 0)
        details = [f"from {source}"] if source else []
        details += _awaited(op, moments[op.index or 0])
        lines += (f"    {line}" for line in details)
    if index == count:
        lines.append(f"> op {index} is just past the last op")
    lines += _pending(moments[index], f"op {index}")
    return "\n".join([*lines, *_verdict(found, _related(found, near, list(moments.values())))])


def _awaited(op: ops.Op, moment: _native.MomentFacts) -> Iterator[str]:
    if moment["starved"]:
        yield "waits for a token that no earlier push asks for, so it never ends"
    elif moment["awaited"]["count"]:
        yield "waits for:"
        yield from _tasks(moment["awaited"], moment)
    elif isinstance(op, ops.Sync):
        yield "waits for the token of a task that is already over, or that a reset has dropped"
    elif isinstance(op, ops.MaskPoll32):
        yield "waits for a value that depends on the design, and on no task that the stream pushed"
    elif isinstance(op, ops.MergeSync):
        yield f"waits for {wording.counted(op.tokens, 'token')} from channels that it does not name"
    else:
        yield "does not wait"


def _tasks(tasks: _native.TasksFacts, moment: _native.MomentFacts) -> Iterator[str]:
    for task in tasks["oldest"]:
        push = task["op"], wording.channel(task)
        own = [t for t in moment["transfers"] if (t["op"], wording.channel(t)) == push]
        for facts in own:
            yield f"  transfer {facts['index']} (op {task['op']}): {transfer_from(facts)}"
        if not own:
            yield f"  the task pushed at op {task['op']}: {wording.channel(task)}, bd {task['bd']}"
    if more := tasks["count"] - len(tasks["oldest"]):
        yield f"  and {wording.counted(more, 'later task')} on that channel"


def _pending(moment: _native.MomentFacts, when: str) -> Iterator[str]:
    # The host's transfers say most about a hang.
    channels = sorted(moment["pending"], key=lambda tasks: tasks["oldest"][0]["row"] > 0)
    yield f"Pending at {when} (pushed, and not proved finished):{'' if channels else ' nothing'}"
    for tasks in channels[:_SHOWN_CHANNELS]:
        yield from _tasks(tasks, moment)
    if more := channels[_SHOWN_CHANNELS:]:
        yield f"  and tasks on {wording.counted(len(more), 'more channel')}"


def _all_waits(stream: DecodedStream, flow: Flow | None) -> Iterator[str]:
    counts = _native.summarize(stream, flow)["op_counts"]
    waits = [
        f"{count} {name}" for name, count in counts.items() if "sync" in name or "poll" in name
    ]
    yield f"The stream's waits: {', '.join(waits) or 'none'}."
    yield from _pending(_native.moment(stream, len(stream.ops), flow), "the end")


def _related(
    found: Sequence[Finding], near: range, moments: Sequence[_native.MomentFacts]
) -> list[Finding]:
    """Errors and warnings up to here, and notes on these ops or on a channel that is busy."""
    lists = [tasks for moment in moments for tasks in (*moment["pending"], moment["awaited"])]
    channels = {wording.channel(task) for tasks in lists for task in tasks["oldest"]}
    return [
        finding
        for finding in found
        if finding.ops[0] < near.stop
        and (
            finding.severity != "note"
            or any(op in finding.ops for op in near)
            or any(channel in finding.message for channel in channels)
        )
    ]


def _verdict(found: Sequence[Finding], related: Sequence[Finding]) -> Iterator[str]:
    if related:
        yield "Related findings:"
        yield from (f"  {line}" for line in report(related))
    if not found:
        yield "The stream is clean: lint finds nothing in it. The cause probably lies outside it:"
    elif others := len(found) - len(related):
        yield f"`txn lint` has {wording.counted(others, 'other finding')}."
    if not any(finding.severity == "error" for finding in related):
        if found:
            yield "No error in the stream explains a stop here. The cause may lie outside it:"
        yield from _OUTSIDE
