"""No step may read a byte of a temporary that nothing has written.

Temporaries share space, so such a byte would hold another's data. A write counts from the op that
waits for it, or else from the end of its step.
"""

from collections.abc import Iterator

from aiekit.containers.link.errors import mistake
from aiekit.containers.link.kernels import Kernel, Step
from aiekit.containers.link.layout import Layout
from aiekit.containers.link.ranges import Range, Ranges, ranges_of
from aiekit.containers.link.streams import Footprint, writes
from aiekit.txn.reports.wording import listed

_ALL = 1 << 62


def check_temporaries(kernel: Kernel, layout: Layout) -> Iterator[str]:
    """Raises at the first read before a write, and yields the warnings."""
    if unused := [name for name in kernel.temporaries if name not in layout.temporaries]:
        yield f"temporaries: no step uses {listed(unused)}"
    written: dict[str, Ranges] = {}
    # What is written stays so, so a footprint at one place needs no second look.
    seen: dict[str, set[tuple[Footprint, int]]] = {}
    unchecked: set[str] = set()
    for number, step in enumerate(kernel.steps, 1):
        uses = [
            (index, *given) for index, given in step.bound() if given.name in kernel.temporaries
        ]
        fresh: list[tuple[Footprint, str, int]] = []
        for index, name, offset in uses:
            footprint = step.stream.footprints[index]
            if name not in written:
                written[name], seen[name] = Ranges(), set()
            if (footprint, offset) not in seen[name]:
                seen[name].add((footprint, offset))
                fresh.append((footprint, name, offset))
            if not footprint.known and name not in unchecked:
                unchecked.add(name)
                written[name].add(0, _ALL)
                reason = f"what it touches of {name} cannot be listed, so {name} is not checked"
                yield str(mistake(number, f"args[{index}]", reason))
        if any(_gap(written[name], each.reads, offset) for each, name, offset in fresh):
            _follow(number, step, written)
        for footprint, name, offset in fresh:
            for start, end in footprint.writes:
                written[name].add(start + offset, end + offset)
        for name in {name for _, name, _ in uses}:
            if (life := layout.temporaries[name].steps) and life[1] == number:
                del written[name], seen[name]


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
        if transfer.arg is None or (given := step.args[transfer.arg]) is None:
            continue
        if given.name not in written or not step.stream.footprints[transfer.arg].known:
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
