"""Which PDIs each kernel loads, where, and under which ids.

An expanded configuration needs a reset that the firmware does not skip. The resets come from the
scheme that `compile` uses, and the result goes through the same search over orders of dispatches.
"""

from collections.abc import Hashable, Iterator, Sequence
from typing import Literal, NamedTuple

from aiekit.containers.formats.configuration import Pdi
from aiekit.containers.link.errors import LinkError, mistake, within
from aiekit.containers.link.kernels import Kernel, Step
from aiekit.containers.link.streams import Run
from aiekit.dispatch import firmware, preloads

Mode = Literal["load", "expand"]

_MAX_PDIS = 0xFFFF


class Load(NamedTuple):
    """One or two load ops, and then any configuration as writes."""

    ids: tuple[int, ...]
    resets: bool
    """Whether the PDIs are empty ones."""
    writes: Pdi | None


class Part(NamedTuple):
    """A step has one, or one more for each load that its stream holds."""

    step: int
    load: Load | None
    run: Run | None
    """Of the step's stream."""


class Schedule(NamedTuple):
    parts: list[list[Part]]
    """For each kernel."""
    pdis: dict[int, Pdi]


class _Wish(NamedTuple):
    """A part, before the PDI that it needs has an id."""

    step: int
    pdi: Pdi | None
    is_reset: bool
    run: Run | None


def schedule(kernels: Sequence[Kernel], mode: Mode) -> Schedule:
    wishes = [list(_wishes(kernel, mode)) for kernel in kernels]
    loads = [
        preloads.Load(preloads.Mode.WRITE32 if wish.is_reset else preloads.Mode.NONE, number)
        for number, own in enumerate(wishes)
        for wish in own
        if wish.pdi or wish.is_reset
    ]
    resets = iter(preloads.plan_preloads(loads, "safe").before)
    ids: dict[Hashable, int] = {}
    shared: dict[Load, Load] = {}

    def part(wish: _Wish) -> Part:
        if not (wish.pdi or wish.is_reset):
            return Part(wish.step, None, wish.run)
        numbers = tuple(ids.setdefault(pdi, len(ids) + 1) for pdi in next(resets) or [wish.pdi])
        load = Load(numbers, wish.is_reset, wish.pdi if wish.is_reset else None)
        return Part(wish.step, shared.setdefault(load, load), wish.run)

    parts = [list(map(part, own)) for own in wishes]
    if len(ids) > _MAX_PDIS:
        raise LinkError(f"these are {len(ids)} PDIs, and a load has ids for {_MAX_PDIS}")
    empty = Pdi.empty()
    result = Schedule(
        parts, {id: pdi if isinstance(pdi, Pdi) else empty for pdi, id in ids.items()}
    )
    _verify(kernels, result)
    return result


def _wishes(kernel: Kernel, mode: Mode) -> Iterator[_Wish]:
    expand = mode == "expand"
    if kernel.only_loads:
        yield _Wish(0, kernel.only_loads, expand, None)
    current = kernel.loader.only_loads if kernel.loader else None
    for number, step in enumerate(kernel.steps, 1):
        pieces = step.stream.pieces
        if kernel.loader and (len(pieces) > 1 or step.design.pdi is not current):
            reason = f"must be what {kernel.loader.name} loads, and the stream must load no other"
            with within(kernel.name):
                raise mistake(number, "design", reason)
        if len(pieces) > 1:
            own = list(_own_loads(number, step, expand))
            current = own[-1].pdi
            yield from own
        elif step.design.pdi is current:
            yield _Wish(number, None, False, pieces[0].run)
        else:
            current = step.design.pdi
            yield _Wish(number, current, expand, pieces[0].run)


def _own_loads(number: int, step: Step, expand: bool) -> Iterator[_Wish]:
    """The stream's loads stay where they are. Those of empty PDIs are resets in either mode."""
    wishes = []
    for pdi_id, run in step.stream.pieces:
        pdi = None if pdi_id is None else step.design.by_id.get(pdi_id, step.design.pdi)
        is_empty = pdi is not None and not pdi.word_writes
        is_reset = is_empty or (expand and pdi is not None)
        wishes.append(_Wish(number, None if is_empty else pdi, is_reset, run if run[2] else None))
    for wish, following in zip(wishes, [*wishes[1:], None], strict=True):
        # The scheme makes every reset run, so one that only precedes another is not needed.
        if wish.run or wish.pdi or (wish.is_reset and not (following and following.is_reset)):
            yield wish


def _verify(kernels: Sequence[Kernel], result: Schedule) -> None:
    if not any(part.load and part.load.resets for parts in result.parts for part in parts):
        return
    entries = []
    for kernel, parts in zip(kernels, result.parts, strict=True):
        last = firmware.Step((kernel.name, 0))
        entries.append(firmware.Entry(last))
        for step, action, subject in _actions(parts):
            last.successors.append(firmware.Step((kernel.name, step), action, subject))
            last = last.successors[0]
    if run := firmware.find_unsafe_order(entries):
        order = ", then ".join(dispatch[0].step.origin[0] for dispatch in run)
        reason = f"would configure an array that was not reset, when the host dispatches {order}"
        raise mistake(run[-1][-1].step.origin[1] or None, "design", reason)


def _actions(parts: Sequence[Part]) -> Iterator[tuple[int, firmware.Action, int | None]]:
    for step, load, run in parts:
        if load:
            action = firmware.Action.LOAD_EMPTY if load.resets else firmware.Action.LOAD_DESIGN
            yield from ((step, action, number) for number in load.ids)
            # What follows a stream's own reset is its configuration.
            if load.resets and (load.writes or run):
                yield step, firmware.Action.CONFIGURE, None
