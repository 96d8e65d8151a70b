"""Which PDIs an expansion loads: a pure function of the module's loads, in text order.

The firmware skips a load of the PDI that it loaded last, so the reset ahead of a configuration
needs several interchangeable PDIs and a rule for picking one. Nothing here knows the IR.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Literal, NamedTuple

Scheme = Literal["alternate", "safe"]


class Mode(IntEnum):
    """What becomes of a load. The values are those of its `expand_mode`."""

    NONE = 0
    WRITE32 = 1
    CTRLPKT = 2


class Load(NamedTuple):
    """One `load_pdi`. `sequence` and its `host` device are told apart by number."""

    mode: Mode
    sequence: int | None
    host: int = 0
    device_type: str = ""
    nested: bool = False


class Pdi(NamedTuple):
    """An empty device (for `WRITE32`) or a control-packet overlay, and which of its kind."""

    kind: Mode
    number: int
    device_type: str


@dataclass
class Preloads:
    """The PDIs to load in place of each load, and at the end of sequences."""

    before: list[tuple[Pdi, ...]]
    appended: list[tuple[int, Pdi]] = field(default_factory=list)
    init_hosts: list[int] = field(default_factory=list)
    """Devices whose sequences leave their first reset to an init entry."""


def plan_preloads(
    loads: Sequence[Load], scheme: Scheme, *, teardown: bool = False, init_entry: bool = False
) -> Preloads:
    """Choose the preloads. `safe` with `teardown` holds only if no expanded load is nested."""
    if teardown:
        hosts = _torn_down_hosts(loads, one_context=scheme == "safe") if init_entry else []
        return Preloads(_after_teardown(loads, hosts), init_hosts=hosts)
    if scheme == "safe":
        return Preloads(_safe(loads))
    return Preloads(
        [_pdis(load, [index % 2]) for index, load in enumerate(loads)], _parity_fixes(loads)
    )


def _pdis(load: Load, numbers: Iterable[int]) -> tuple[Pdi, ...]:
    if load.mode is Mode.NONE:
        return ()
    return tuple(Pdi(load.mode, number, load.device_type) for number in numbers)


def _parity_fixes(loads: Sequence[Load]) -> list[tuple[int, Pdi]]:
    """One more load wherever a sequence would end on the PDI that it starts with."""
    positions: dict[int, dict[Mode, list[int]]] = {}
    for index, load in enumerate(loads):
        if load.sequence is not None:
            positions.setdefault(load.sequence, {}).setdefault(load.mode, []).append(index)
    return [
        (sequence, Pdi(kind, 1 - found[-1] % 2, loads[found[-1]].device_type))
        for sequence, by_mode in positions.items()
        for kind in (Mode.WRITE32, Mode.CTRLPKT)
        if (found := by_mode.get(kind)) and found[0] % 2 == found[-1] % 2
    ]


def _safe(loads: Sequence[Load]) -> list[tuple[Pdi, ...]]:
    """Number 0 only starts sequences and never ends one; any other follows a different PDI.

    Nothing is known of what precedes a nested load, so it loads 1 and then 3: the second always
    runs, and no top-level load names it.
    """
    top_level = Counter(load.sequence for load in loads if not load.nested)
    started: set[int | None] = set()
    later: Counter[tuple[int | None, Mode]] = Counter()
    before = []
    for load in loads:
        if load.nested:
            numbers = [1, 3]
        elif load.sequence not in started:
            started.add(load.sequence)
            numbers = [0, 1] if top_level[load.sequence] == 1 else [0]
        else:
            numbers = [1 + later[load.sequence, load.mode] % 2]
            later[load.sequence, load.mode] += 1
        before.append(_pdis(load, numbers))
    return before


def _torn_down_hosts(loads: Sequence[Load], *, one_context: bool) -> list[int]:
    """The devices whose sequences always start on an array that was torn down."""
    last = {load.sequence: load for load in loads if load.sequence is not None}
    leaving_state = {load.host for load in last.values() if load.mode is not Mode.WRITE32}
    if one_context and leaving_state:
        return []
    hosts = dict.fromkeys(load.host for load in last.values())
    return [host for host in hosts if host not in leaving_state]


def _after_teardown(loads: Sequence[Load], init_hosts: list[int]) -> list[tuple[Pdi, ...]]:
    """A reset only where the array was not just torn down."""
    torn_down: dict[int | None, bool] = {}
    before = []
    for index, load in enumerate(loads):
        starts_clean = load.sequence is not None and load.host in init_hosts
        clean = torn_down.get(load.sequence, starts_clean)
        before.append(() if clean else _pdis(load, [index % 2]))
        torn_down[load.sequence] = load.mode is Mode.WRITE32
    return before
