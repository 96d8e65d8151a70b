"""The search for an unsafe order leaves dispatches out. Trying them all finds no shorter one."""

import itertools
import random

from aiekit.dispatch import firmware
from aiekit.dispatch.firmware import Action, Entry, Step, find_unsafe_order

# Mostly pairs that are safe alone, so that it takes several dispatches to go wrong.
PHRASES = [
    [Action.LOAD_EMPTY, Action.CONFIGURE],
    [Action.LOAD_EMPTY, Action.CONFIGURE, Action.LOAD_DESIGN],
    [Action.LOAD_EMPTY, Action.CONFIGURE, Action.TEAR_DOWN],
    [Action.LOAD_OVERLAY, Action.WRITE_PACKETS, Action.LOAD_DESIGN],
    [Action.CONFIGURE, Action.TEAR_DOWN],
    *([action] for action in Action),
]


def random_entry(rng):
    steps = [Step(None)]
    for phrase in rng.choices(PHRASES, k=rng.randint(1, 2)):
        subject = rng.randrange(3)
        steps += [Step(None, action, subject) for action in phrase]
    for step, following in itertools.pairwise(steps):
        step.successors = [following, *rng.sample(steps, k=rng.random() < 0.1)]
    return Entry(steps[0], is_init=rng.random() < 0.3, needs_init=rng.random() < 0.5)


class TriesEverything:
    def __init__(self, entries):
        self.entries = entries

    def dispatches(self, state):
        return [
            (entry.start, state._replace(initialised=state.initialised or entry.is_init))
            for entry in self.entries
            if state.initialised or not entry.needs_init
        ]


def length(run):
    return run and (len(run), sum(t.step.action is not Action.NOTHING for d in run for t in d))


def test_it_finds_what_trying_every_dispatch_finds(monkeypatch):
    rng = random.Random(0)
    programs = [[random_entry(rng) for _ in range(rng.randint(1, 5))] for _ in range(3000)]
    found = [length(find_unsafe_order(entries)) for entries in programs]
    monkeypatch.setattr(firmware, "_Host", TriesEverything)
    assert found == [length(find_unsafe_order(entries)) for entries in programs]
    assert {each and each[0] for each in found} >= {None, 1, 2, 3}
