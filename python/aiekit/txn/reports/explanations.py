"""Why a run may have stopped at an op."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from aiekit._native import txn as _native
from aiekit.errors import Error
from aiekit.files import StrPath, path_text
from aiekit.quoting import excerpt
from aiekit.txn import ops
from aiekit.txn.decoded import DecodedStream
from aiekit.txn.design.chains import Chain, chain_at, draw
from aiekit.txn.design.settings import DesignSource, setting_of
from aiekit.txn.files.locations import Locations
from aiekit.txn.reports import wording
from aiekit.txn.reports.driver_logs import NOT_RECORDED, DriverReport
from aiekit.txn.reports.findings import ArgBytes, Finding, findings, report
from aiekit.txn.reports.listing import describe
from aiekit.txn.transfers import Flow, transfer_from

_SHOWN_CHANNELS = 12
_SHOWN_LATE_PUSHES = 3
_UNSERVED = ("sync-without-token", "outside-array")
_OUTSIDE = (
    "  a stalled core: it waits on a lock, makes or takes too little data, or has crashed",
    "  a slow kernel, still running at the driver's timeout (2 s by default): try less work",
    "  a wrong xclbin or PDI, whose routes and BDs belong to another design or another build",
    "  host buffers in the wrong order or too small (`txn info` gives their sizes)",
)
_NO_OP = (
    "The firmware recorded no op (0xffffffff). That is also its value before a stream starts and",
    "after it ends, so this one may never have run: check the kernel's name, opcode and arguments,",
    "that the xclbin loaded, and that a full ELF's stream loads a PDI. If it did run, any wait may",
    "be the one that hung.",
)


def explanation(
    stream: DecodedStream,
    stop: DriverReport,
    flow: Flow | None,
    arg_bytes: ArgBytes,
    location_map: StrPath | None,
    design: DesignSource = None,
    svg: StrPath | None = None,
) -> str:
    setting = setting_of(stream, design)
    count, index, found = len(stream.ops), stop.op, findings(stream, flow, arg_bytes, None, setting)
    lines = list(stop.lines())
    if index == NOT_RECORDED:
        near, related = range(count), found
        lines += [*_NO_OP, *_all_waits(stream, flow)]
    elif 0 <= index <= count:
        near = range(max(index - 1, 0), min(index + 2, count))
        moments = {at: _native.moment(stream, at, flow) for at in {*near, index}}
        related = _related(found, near, list(moments.values()))
        lines += _surroundings(stream, index, moments, found, location_map)
    else:
        raise Error(
            f"there is no op {excerpt(index)} in a stream of {wording.counted(count, 'op')}; "
            "is this the stream that ran?" + "".join(f"\n{line}" for line in lines)
        )
    causes = list(_late_pushes(stream, near))
    chain = chain_at(stream, setting, None if index == NOT_RECORDED else index)
    lines += chain.lines() if chain else ()
    if svg is not None:
        draw(stream, setting, chain, svg)
    return "\n".join([*lines, *_verdict(found, related, causes, stop, chain)])


def _surroundings(
    stream: DecodedStream,
    index: int,
    moments: Mapping[int, _native.MomentFacts],
    found: Sequence[Finding],
    location_map: StrPath | None,
) -> Iterator[str]:
    path = None if location_map is None else path_text("locations", location_map)
    try:
        locations = Locations.load(path, stream.words.nbytes) if path else None
    except Error as error:
        yield f"Source lines are left out: {error}."
        locations = None
    yield "The firmware's index may be off by one, so the neighbours are shown too."
    for op in stream.ops[max(index - 1, 0) : index + 2]:
        mark = ">" if op.index == index else " "
        yield f"{mark} op {op.index}  {describe(op, wording.family(stream))}"
        if source := locations and locations.at(op.offset or 0):
            yield f"    from {source}"
        yield from (f"    {line}" for line in _awaited(op, moments[op.index or 0], found))
    if index == len(stream.ops):
        yield f"> op {index} is just past the last op"
    yield from _pending(moments[index], f"op {index}")


def _late_pushes(stream: DecodedStream, waits: range) -> Iterator[str]:
    found = _native.late_pushes(stream, waits.start, waits.stop)
    for late in found[:_SHOWN_LATE_PUSHES]:
        awaited = wording.channel(late["awaited"])
        yield f"  {_lateness(late)}; if {awaited} depends on that, the wait never ends"
    if more := found[_SHOWN_LATE_PUSHES:]:
        yield f"  and likewise {wording.counted(len(more), 'more channel')}"


def _lateness(late: _native.LatePushFacts) -> str:
    side = "input" if late["channel"]["direction"] == "MM2S" else "output"
    what = f"the {side} on {wording.channel(late['channel'])}"
    push, wait = late["push_op"], late["wait_op"]
    if push < wait:
        return f"{what} (op {push}) is dropped by a PDI load before the wait at op {wait}"
    rest = late["bytes"] - late["bytes_before"]
    what = (
        f"{rest} of the {late['bytes']} bytes of {what} are"
        if late["bytes_before"]
        else f"{what} is"
    )
    return f"{what} pushed only after the wait at op {wait}, from op {push} on"


def _awaited(op: ops.Op, moment: _native.MomentFacts, found: Sequence[Finding]) -> Iterator[str]:
    if moment["starved"]:
        if any(each.code in _UNSERVED and op.index in each.ops for each in found):
            yield "waits for a token that no earlier push asks for, so it never ends"
        else:
            yield "waits for the token of a task that the design starts"
    elif moment["awaited"]["count"]:
        yield "waits for:"
        yield from _tasks(moment["awaited"], moment)
    elif task := moment["dropped"]:
        yield f"waits for the token of the task pushed at op {task['op']}, from before a reset"
    elif isinstance(op, ops.Sync) and (op.ncol, op.nrow) != (1, 1):
        yield "waits on several tiles, and which tokens that takes is not documented"
    elif isinstance(op, ops.Sync):
        yield "waits for the token of a task that is already over"
    elif isinstance(op, ops.MaskPoll32):
        yield "waits for a value that depends on the design, and on no task that the stream pushed"
    elif isinstance(op, ops.MergeSync):
        yield f"waits for {wording.counted(op.tokens, 'token')} from channels that it does not name"
    else:
        yield "does not wait"


def _tasks(tasks: _native.TasksFacts, moment: _native.MomentFacts) -> Iterator[str]:
    for task in tasks["oldest"]:
        owned = zip(moment["transfers"], moment["owners"], strict=True)
        own = [transfer for transfer, owner in owned if owner == task["id"]]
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


def _verdict(
    found: Sequence[Finding],
    related: Sequence[Finding],
    causes: Sequence[str],
    stop: DriverReport,
    chain: Chain | None,
) -> Iterator[str]:
    """`causes` are the lines about what lies in the stream, yet is no finding of lint."""
    if related:
        yield "Related findings:"
        yield from (f"  {line}" for line in report(related))
    if causes:
        yield "Possible causes in the stream:"
        yield from causes
    if others := len(found) - len(related):
        yield f"`txn lint` has {wording.counted(others, 'other finding')}."
    if any(finding.severity == "error" for finding in related):
        return
    if stop.fatal_type:
        yield (
            "A crash is not a stall: suspect an op that this firmware does not have, a stream "
            "built for another device, or an instruction buffer cut short or not synced."
        )
    elif (
        causes
        or (chain and chain.names_cause)
        or any(finding.severity == "warning" for finding in related)
    ):
        yield "If that is not it, the cause may lie outside the stream:"
    elif found:
        yield "No error in the stream explains a stop here. The cause may lie outside it:"
    else:
        yield "The stream is clean: lint finds nothing in it. The cause probably lies outside it:"
    yield from () if stop.fatal_type else _OUTSIDE
