"""The planner on real gathers, judged by the corpus's own checker."""

import json
import subprocess
import sys

import pytest

from aiekit.hw.modes import TARGETS, modes_of


@pytest.fixture
def score(corpus, cli):
    def run(name, plan_flags=(), score_flags=()):
        gathers = corpus / "data/shuffle" / name
        answers = cli("plan", "--batch", gathers, *plan_flags).stdout
        command = [sys.executable, corpus / "tools/score_plans.py", gathers, *score_flags]
        scored = subprocess.run(command, input=answers, capture_output=True, text=True, check=False)
        assert scored.returncode == 0, scored.stdout + scored.stderr
        return [json.loads(line)["plans"][0]["cost"] for line in answers.splitlines()]

    return run


def test_both_targets_meet_every_bar(score):
    aie2p = score("corpus.jsonl")
    aie2 = score("corpus.jsonl", ["--target", "aie2"], ["--target", "aie2"])
    assert len(aie2p) == len(aie2) == 1500
    assert sum(aie2) <= 1.25 * sum(aie2p)


def test_never_longer_than_upstream_with_its_own_ops(score):
    assert len(score("corpus.jsonl", ["--ops", "shuffle,splat"], ["--upstream-ops"])) == 1500


def test_no_bound_exceeds_a_witness(score):
    assert len(score("witnessed.jsonl")) == 400


def test_never_longer_than_the_vendors_library(score, corpus):
    lines = (corpus / "data/shuffle/corpus.jsonl").read_text().splitlines()
    for gather, cost in zip(map(json.loads, lines), score("corpus.jsonl"), strict=True):
        assert cost <= gather.get("aie_api_cost", cost), gather["id"]


def test_answers_do_not_depend_on_the_thread_count(corpus, cli):
    gathers = corpus / "data/shuffle/corpus.jsonl"
    one, two = (cli("plan", "--batch", gathers, "--jobs", jobs).raw for jobs in (1, 2))
    assert one.count(b"\n") == 1500
    assert one == two


@pytest.mark.parametrize("target", TARGETS)
def test_modes_derived_from_their_names_match_the_recorded_tables(corpus, target):
    recorded = json.loads((corpus / "data/shuffle/modes.json").read_text())[target]
    ours = [
        (m.number, m.name, m.elem_bits, m.inputs, [*m.permutation])
        for m in modes_of(target).values()
    ]
    assert ours == [
        (m["number"], m["aievec"], m["elem_bits"], m["inputs"], m["perm"]) for m in recorded
    ]
