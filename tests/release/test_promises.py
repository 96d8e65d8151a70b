"""Programs written against a release keep working, and what it stored keeps opening.

Each folder here is what record.py wrote for one release.
"""

import json
from pathlib import Path

import numpy as np
import pytest

import aiekit
from aiekit import txn
from release import record

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/python.json"))


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def release(request):
    return request.param


def read(path):
    return json.loads(path.read_text(encoding="utf-8"))


def broken_calls(old, new):
    """How a call that suits the parameters `old` could fail, or change its meaning, with `new`."""
    if old is None:
        return []
    if new is None:
        return ["the signature is gone"]

    def parsed(parameters):
        split = (each.replace("=", " ", 1).split(" ", 2) for each in parameters)
        return {name: (kind, default) for kind, name, *default in split}

    def positional(parameters):
        return [name for name, (kind, _) in parameters.items() if "positional" in kind]

    old, new = parsed(old), parsed(new)
    faults = []
    if positional(new)[: len(positional(old))] != positional(old):
        faults.append("the positional parameters moved")
    for name, (kind, default) in old.items():
        new_kind, new_default = new.get(name, (None, None))
        if new_kind != kind and (kind, new_kind) != ("keyword_only", "positional_or_keyword"):
            faults.append(f"{name} is gone, or is passed in another way")
        elif default and new_default != default:
            faults.append(f"{name} has another default")
    takes_any_keyword = any(kind == "var_keyword" for kind, _ in old.values())
    for name in sorted(new.keys() - old.keys()):
        kind, default = new[name]
        if takes_any_keyword:
            faults.append(f"{name} could be the name of an axis or a site")
        elif not default and not kind.startswith("var_"):
            faults.append(f"{name} is new and required")
    return faults


def broken_flags(old, new):
    faults = [f"{flag} is gone" for flag in old if flag not in new]
    commands = {flag.split(" -")[0].split(" argument")[0] for flag in old}
    for flag, now in new.items():
        before = old.get(flag)
        if before is None:
            if now["required"] and flag.split(" -")[0].split(" argument")[0] in commands:
                faults.append(f"{flag} is new and required")
        elif (
            now["required"] > before["required"]
            or now["values"] not in (before["values"], -1)
            or (before["default"] is not None and now["default"] != before["default"])
            or (now["choices"] and not before["choices"])
            or (now["choices"] and not set(before["choices"]) <= set(now["choices"]))
        ):
            faults.append(f"{flag} was {before} and is {now}")
    return faults


def test_names_and_parameters_are_kept(release):
    old, new = read(release / "python.json"), record.python_names()
    assert [name for name in old if name not in new] == []
    assert {name: faults for name in old if (faults := broken_calls(old[name], new[name]))} == {}


def test_flags_are_kept(release):
    assert broken_flags(read(release / "commands.json"), record.command_line()) == []


def test_passes_and_their_options_are_kept(release):
    assert read(release / "passes.json").items() <= record.pass_options().items()


@pytest.mark.parametrize(
    ("old", "new", "breaks"),
    [
        (lambda a, *, b=1: 0, lambda a, c=2, *, b=1, d=3: 0, False),
        (lambda a, *, b: 0, lambda a, b=1: 0, False),
        (lambda a, b: 0, lambda b, a: 0, True),
        (lambda a: 0, lambda b: 0, True),
        (lambda a, b=1: 0, lambda a, *, b=1: 0, True),
        (lambda a=1: 0, lambda a=2: 0, True),
        (lambda a: 0, lambda a, *, b: 0, True),
        (lambda **axes: 0, lambda *, b=1, **axes: 0, True),
    ],
)
def test_a_broken_signature_is_noticed(old, new, breaks):
    assert bool(broken_calls(record.parameters(old), record.parameters(new))) == breaks


@pytest.mark.parametrize(
    "change", [{"required": True}, {"values": 0}, {"default": "b"}, {"choices": ["a"]}]
)
def test_a_broken_flag_is_noticed(change):
    facts = {"required": False, "values": 1, "default": "a", "choices": ["a", "b"]}
    assert broken_flags({"aiekit x --y": facts}, {"aiekit x --y": facts | change})
    assert broken_flags({"aiekit x --y": facts}, {})


def test_stored_plans_open_whole(release):
    lines = (release / "plans.jsonl").read_text(encoding="utf-8").splitlines()
    assert lines
    for line in lines:
        plan, stored = aiekit.Plan.from_json(line), json.loads(line)
        assert aiekit.simulate(plan.gather, plan)
        assert json.loads(plan.to_json()).items() >= stored.items()
        assert "planned_shuffle" in plan.to_cpp()


@pytest.mark.parametrize("name", ["transfers", "raw", "packets"])
def test_stored_assembler_text_gives_the_same_bytes(release, name):
    assembled = txn.assemble((release / f"{name}.txn").read_text(encoding="utf-8"))
    assert bytes(assembled) == bytes.fromhex((release / f"{name}.bytes").read_text())


@pytest.mark.filterwarnings("ignore:.*grows as one contiguous run")
def test_a_stored_patch_table_still_describes_its_stream(release):
    """A host's own code, written to the manual's formula, agrees with `bind`."""
    stream = txn.assemble((release / "transfers.txn").read_text(encoding="utf-8"))
    table, words = read(release / "patch-table.json"), stream.words.copy()
    values = {"position": 512, "count": 2048}
    for site in table["sites"]:
        for place in site["places"]:
            field = (values[site["name"]] * place["scale"] + place["bias"]) // place["divisor"]
            at, mask = place["byte_offset"] // 4, place["mask"]
            words[at] = int(words[at]) & ~mask | field << place["shift"] & mask
    patcher = record.patcher(stream)
    patcher.bind(**values)
    assert np.array_equal(words, patcher.words)
    assert not np.array_equal(words, stream.words)
    written = json.loads(patcher.to_json())
    assert written["format"] == table["format"]
    for now, before in zip(written["sites"], table["sites"], strict=True):
        assert (now["name"], now["places"]) == (before["name"], before["places"])
        assert now.keys() >= before.keys()
