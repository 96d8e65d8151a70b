"""A model of the firmware's PDI loading, and a search for a dispatch order that breaks.

The model: a load resets the array and applies its PDI, unless that PDI was the last one loaded,
even by an earlier dispatch. The array starts in an unknown state. Sequences are graphs of steps,
and every reachable state is visited, so the result covers orders of any length.
"""

import heapq
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import count
from typing import Generic, NamedTuple, TypeVar

Origin = TypeVar("Origin")


class Action(Enum):
    """What a step does."""

    NOTHING = auto()
    LOAD_EMPTY = auto()
    LOAD_OVERLAY = auto()
    LOAD_DESIGN = auto()
    CONFIGURE = auto()
    TEAR_DOWN = auto()
    WRITE_PACKETS = auto()
    """A configuration, if it is the first since an overlay's load in this dispatch."""


@dataclass(eq=False)
class Step(Generic[Origin]):
    """A node of a sequence. One without successors ends the dispatch."""

    origin: Origin
    action: Action = Action.NOTHING
    subject: Hashable = None
    """The PDI loaded, or the device configured or torn down."""
    successors: "list[Step[Origin]]" = field(default_factory=list, repr=False)


class Entry(NamedTuple, Generic[Origin]):
    """A sequence that the host may dispatch."""

    start: Step[Origin]
    is_init: bool = False
    needs_init: bool = False


class Taken(NamedTuple, Generic[Origin]):
    """A step of a run; `skipped` marks a reset that the firmware drops."""

    step: Step[Origin]
    skipped: bool


class _Array(Enum):
    RESET = auto()
    OVERLAY = auto()
    IN_USE = auto()


class _State(NamedTuple):
    last_pdi: Hashable = None
    array: _Array = _Array.IN_USE
    configured: Hashable = None
    """The device whose teardown would leave the array as if reset."""
    awaits_packets: bool = False
    initialised: bool = False


_AFTER_LOAD = {
    Action.LOAD_EMPTY: _Array.RESET,
    Action.LOAD_OVERLAY: _Array.OVERLAY,
}
_LOADS = (*_AFTER_LOAD, Action.LOAD_DESIGN)


def _execute(step: Step[Origin], state: _State) -> _State | None:
    """The state after `step`, or None if it configures an array that was not reset."""
    action = step.action
    if action is Action.LOAD_DESIGN:
        # Run or skipped, it leaves the array in use, so which design it was need not be kept.
        return _State(initialised=state.initialised)
    if action in _AFTER_LOAD:
        if step.subject != state.last_pdi:
            state = _State(step.subject, _AFTER_LOAD[action], initialised=state.initialised)
        return state._replace(awaits_packets=action is Action.LOAD_OVERLAY)
    if action is Action.CONFIGURE:
        if state.array is not _Array.RESET:
            return None
        return state._replace(array=_Array.IN_USE, configured=step.subject)
    if action is Action.WRITE_PACKETS and state.awaits_packets:
        if state.array is not _Array.OVERLAY:
            return None
        return state._replace(array=_Array.IN_USE, awaits_packets=False)
    if action is Action.TEAR_DOWN and step.subject == state.configured:
        return state._replace(array=_Array.RESET, configured=None)
    return state


def find_unsafe_order(entries: Sequence[Entry[Origin]]) -> list[list[Taken[Origin]]] | None:
    """The run with the fewest dispatches, then steps, whose last step is an unsafe configuration.

    Each dispatch is the list of its steps, from the entry's start on.
    """
    # A place is a step about to run, or None for the host between two dispatches.
    start: _Place[Origin] = (None, _State())
    came_from: dict[_Place[Origin], _Place[Origin] | None] = {}
    ties = count()
    host = _Host(entries)
    frontier: list[tuple[int, int, int, _Place[Origin], _Place[Origin] | None]]
    frontier = [(0, 0, next(ties), start, None)]
    while frontier:
        dispatches, steps, _, place, previous = heapq.heappop(frontier)
        if place in came_from:
            continue
        came_from[place] = previous
        step, state = place
        if step is None:
            following = list(host.dispatches(state))
            dispatches += 1
        elif (after := _execute(step, state)) is None:
            return _run_to(place, came_from)
        else:
            following = [(successor, after) for successor in step.successors]
            following = following or [(None, after._replace(awaits_packets=False))]
            steps += step.action is not Action.NOTHING
        for reached in following:
            if reached not in came_from:
                heapq.heappush(frontier, (dispatches, steps, next(ties), reached, place))
    return None


_Place = tuple[Step[Origin] | None, _State]


def _reachable(start: Step[Origin], *, past_loads: bool) -> Iterator[Step[Origin]]:
    seen, stack = {start}, [start]
    while stack:
        step = stack.pop()
        yield step
        if past_loads or step.action not in _LOADS:
            fresh = [following for following in step.successors if following not in seen]
            seen.update(fresh)
            stack += fresh


class _Host(Generic[Origin]):
    """Chooses what to dispatch from each state, leaving out what has nothing new to show.

    A sequence that never tears down the configured device either replaces that part of the state
    unread, or changes nothing. So does one that starts with a load, but never of the last PDI.
    From states that differ only there, one dispatch stands for all, which keeps the search linear.
    """

    def __init__(self, entries: Sequence[Entry[Origin]]) -> None:
        self._entries = entries
        self._inits = {number for number, entry in enumerate(entries) if entry.is_init}
        self._tearing_down: defaultdict[Hashable, set[int]] = defaultdict(set)
        self._loading: defaultdict[Hashable, set[int]] = defaultdict(set)
        self._writing_first: set[int] = set()
        for number, entry in enumerate(entries):
            for step in _reachable(entry.start, past_loads=True):
                if step.action is Action.TEAR_DOWN:
                    self._tearing_down[step.subject].add(number)
                elif step.action in _AFTER_LOAD:
                    self._loading[step.subject].add(number)
            first = {step.action for step in _reachable(entry.start, past_loads=False)}
            if first - {Action.NOTHING, *_LOADS}:
                self._writing_first.add(number)
        # The sequences still to be tried, by the part of the state that they can see.
        self._untried: dict[_State, set[int]] = {}
        self._untried_after_any_pdi: dict[_State, set[int]] = {}

    def dispatches(self, state: _State) -> Iterator[_Place[Origin]]:
        see_device = self._tearing_down[state.configured]
        any_device = state._replace(configured=None)
        if any_device not in self._untried:
            any_pdi = any_device._replace(last_pdi=None)
            see_pdi = self._loading[state.last_pdi] | self._writing_first
            rest = self._untried_after_any_pdi.get(any_pdi, range(len(self._entries)))
            self._untried[any_device] = see_pdi.union(rest)
            self._untried_after_any_pdi[any_pdi] = (see_pdi | see_device).intersection(rest)
        chosen = self._untried[any_device] | see_device
        self._untried[any_device] = self._untried[any_device] & see_device
        for number in sorted(chosen if state.initialised else chosen | self._inits):
            entry = self._entries[number]
            if state.initialised or not entry.needs_init:
                yield entry.start, state._replace(initialised=state.initialised or entry.is_init)


def _run_to(
    last: _Place[Origin], came_from: dict[_Place[Origin], _Place[Origin] | None]
) -> list[list[Taken[Origin]]]:
    places = [last]
    while (previous := came_from[places[-1]]) is not None:
        places.append(previous)
    run: list[list[Taken[Origin]]] = []
    for step, state in reversed(places):
        if step is None:
            run.append([])
        else:
            skipped = step.action in _AFTER_LOAD and step.subject == state.last_pdi
            run[-1].append(Taken(step, skipped))
    return run
