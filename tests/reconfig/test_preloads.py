"""The choice of PDIs against the firmware model, without any IR.

Programs are written as in docs/reconfiguration.md: W, C and N are loads in mode write32, ctrlpkt
and none, U has no `device_ref`, and `;` separates sequences.
"""

from itertools import pairwise, product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aiekit.dispatch.firmware import Action, Entry, Step, find_unsafe_order
from aiekit.dispatch.preloads import Load, Mode, plan_preloads

MODES = {"W": Mode.WRITE32, "C": Mode.CTRLPKT, "N": Mode.NONE, "U": Mode.NONE}
ACTIONS = {
    "e": Action.LOAD_EMPTY,
    "o": Action.LOAD_OVERLAY,
    "N": Action.LOAD_DESIGN,
    "U": Action.LOAD_DESIGN,
}
WRITES = {"cfg": Action.CONFIGURE, "td": Action.TEAR_DOWN, "pkt": Action.WRITE_PACKETS}


def name(pdi):
    return f"{'e' if pdi.kind is Mode.WRITE32 else 'o'}{pdi.number}"


def expand(program, scheme="alternate", *, teardown=False, init_entry=False, one_host=True):
    """The expanded sequences as lists of words, and the hosts that get an init entry."""
    sequences = [text.split() for text in program.split(";")]
    flat = [(number, letter) for number, letters in enumerate(sequences) for letter in letters]
    loads = [Load(MODES[letter], number, 0 if one_host else number) for number, letter in flat]
    plan = plan_preloads(loads, scheme, teardown=teardown, init_entry=init_entry)
    out = [[] for _ in sequences]
    for (number, letter), pdis in zip(flat, plan.before, strict=True):
        out[number] += [*map(name, pdis), {"W": "cfg", "C": "pkt"}.get(letter, letter)]
        out[number] += ["td"] * (teardown and letter == "W")
    for number, pdi in plan.appended:
        out[number].append(name(pdi))
    return out, plan.init_hosts


def chain(words):
    steps = [Step(None)] + [
        Step(word, WRITES[word], "design") if word in WRITES else Step(word, ACTIONS[word[0]], word)
        for word in words
    ]
    for step, following in pairwise(steps):
        step.successors.append(following)
    return steps[0]


def unsafe_order(sequences, init_hosts):
    entries = [Entry(chain(words), needs_init=bool(init_hosts)) for words in sequences]
    entries += [Entry(chain(["e0"]), is_init=True) for _ in init_hosts]
    return find_unsafe_order(entries)


def programs(letters, sequences, longest=4):
    one = [" ".join(p) for n in range(1, longest + 1) for p in product(letters, repeat=n)]
    return [";".join(p) for p in product(one, repeat=sequences)]


@pytest.mark.parametrize(
    ("program", "scheme", "expected"),
    [
        ("W", "alternate", "e0 cfg e1"),
        ("W W", "alternate", "e0 cfg e1 cfg"),
        ("N W", "alternate", "N e1 cfg e0"),
        ("W N", "alternate", "e0 cfg N e1"),
        ("W C", "alternate", "e0 cfg o1 pkt e1 o0"),
        ("W ; W W", "alternate", "e0 cfg e1 ; e1 cfg e0 cfg"),
        ("W", "safe", "e0 e1 cfg"),
        ("W W W", "safe", "e0 cfg e1 cfg e2 cfg"),
        ("W W W W", "safe", "e0 cfg e1 cfg e2 cfg e1 cfg"),
        ("N W", "safe", "N e1 cfg"),
        ("W N", "safe", "e0 cfg N"),
        ("W C", "safe", "e0 cfg o1 pkt"),
        ("W ; W W", "safe", "e0 e1 cfg ; e0 cfg e1 cfg"),
    ],
)
def test_worked_examples(program, scheme, expected):
    assert " ; ".join(map(" ".join, expand(program, scheme)[0])) == expected


@pytest.mark.parametrize(
    ("letters", "sequences", "total", "unsafe"),
    [("WCNU", 1, 340, 0), ("W", 2, 16, 4), ("W", 3, 64, 40)],
)
def test_upstream_is_unsafe_as_often_as_an_independent_model_found(
    letters, sequences, total, unsafe
):
    results = [unsafe_order(*expand(program)) for program in programs(letters, sequences)]
    assert (len(results), sum(result is not None for result in results)) == (total, unsafe)


def test_the_order_found_is_a_shortest_one():
    run = unsafe_order(*expand("W W W W ; W ; W W"))
    assert [[(t.step.origin, t.skipped) for t in taken[1:]] for taken in run] == [
        [("e1", False), ("cfg", False), ("e0", False), ("cfg", False)],
        [("e0", True), ("cfg", False)],
    ]


random_programs = st.lists(
    st.lists(st.sampled_from("WCNU"), min_size=1, max_size=7).map(" ".join), min_size=1, max_size=4
).map(";".join)


@settings(max_examples=400)
@given(random_programs)
def test_safe_is_safe_with_the_fewest_loads(program):
    sequences, _ = expanded = expand(program, "safe")
    assert unsafe_order(*expanded) is None
    for given_loads, words in zip(map(str.split, program.split(";")), sequences, strict=True):
        fewest = 2 if given_loads in (["W"], ["C"]) else len(given_loads)
        assert sum(word not in WRITES for word in words) == fewest


@pytest.mark.parametrize("init_entry", [False, True])
def test_teardown_is_safe_in_one_device(init_entry):
    for program in programs("WNU", 2, longest=3):
        assert unsafe_order(*expand(program, teardown=True, init_entry=init_entry)) is None, program


def test_safe_gives_init_entries_to_all_devices_or_to_none():
    options = {"teardown": True, "init_entry": True, "one_host": False}
    assert expand("W ; N", "alternate", **options) == ([["cfg", "td"], ["N"]], [0])
    assert expand("W ; N", "safe", **options) == ([["e0", "cfg", "td"], ["N"]], [])
    assert expand("W ; N W", "safe", **options)[1] == [0, 1]
