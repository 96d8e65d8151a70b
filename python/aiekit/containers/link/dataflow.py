"""No step may read a byte of a temporary that nothing has written.

Temporaries share space, so such a byte would hold another's data. A write counts from the op that
waits for it, or else from the end of its step.
"""

from collections.abc import Iterator

from aiekit.containers.link.errors import mistake
from aiekit.containers.link.kernels import Kernel, Step
from aiekit.containers.link.ranges import Range, Ranges, ranges_of
from aiekit.containers.link.streams import Footprint, writes
from aiekit.txn.reports.wording import listed

_ALL = 1 << 62


def check_temporaries(kernel: Kernel) -> Iterator[str]:
    """Raises at the first read before a write, and yields the warnings."""
    used = {each.name for step in kernel.steps for _, each in step.bound()}
    if unused := [name for name in kernel.temporaries if name not in used]:
        yield f"temporaries: no step uses {listed(unused)}"
    written = {name: Ranges() for name in kernel.temporaries}
    # What is written stays so, so a footprint at one place needs no second look.
    seen: set[tuple[int, str, int]] = set()
    unchecked: set[str] = set()
    for number, step in enumerate(kernel.steps, 1):
        fresh: list[tuple[int, Footprint, str, int]] = []
        for index, (name, offset) in step.bound():
            if name in written:
                footprint = step.stream.footprints[index]
                if (id(footprint), name, offset) not in seen:
                    seen.add((id(footprint), name, offset))
                    fresh.append((index, footprint, name, offset))
        for index, footprint, name, offset in fresh:
            if not footprint.known:
                written[name].add(offset, _ALL)
                if name not in unchecked:
                    unchecked.add(name)
                    reason = f"what it touches of {name} cannot be listed, so {name} is not checked"
                    yield str(mistake(number, f"args[{index}]", reason))
        if any(_gap(written[name], it.reads, offset) for _, it, name, offset in fresh):
            _follow(number, step, written)
        for _, footprint, name, offset in fresh:
            for start, end in footprint.writes:
                written[name].add(start + offset, end + offset)


def _gap(written: Ranges, reads: Ranges | list[Range], offset: int) -> Range | None:
    gaps = (written.first_gap(start + offset, end + offset) for start, end in reads)
    return next(filter(None, gaps), None)


def _follow(number: int, step: Step, written: dict[str, Ranges]) -> None:
    """Goes through a step op by op, since it may read what it has itself written."""
    events = [
        (op, transfer)
        for transfer in step.stream.transfers()
        if (op := transfer.waited_at if writes(transfer) else transfer.op) is not None
    ]
    for _, transfer in sorted(events, key=lambda event: event[0]):
        given = None if transfer.arg is None else step.args[transfer.arg]
        if given is None or given.name not in written:
            continue
        (name, offset), ranges = given, sorted(ranges_of(transfer) or ())
        if writes(transfer):
            for start, end in ranges:
                written[name].add(start + offset, end + offset)
        elif gap := _gap(written[name], ranges, offset):
            state = "nothing has written those" if written[name] else "no earlier step writes it"
            raise mistake(
                number,
                f"args[{transfer.arg}]",
                f"the temporary {name} is read before it is written: op {transfer.op} of the "
                f"stream reads its bytes {gap[0]:#x} to {gap[1]:#x}, and {state}",
            )
