"""The planner on real gathers, judged by the corpus's own checker, and on generated ones.

The totals are today's. Tighten them when the search improves.
"""

import json
import operator
import subprocess
import sys
from typing import NamedTuple

import pytest

from aiekit.hw.modes import TARGETS, modes_of
from shuffle.generated_gathers import generate


class Scores(NamedTuple):
    costs: list[int]
    proved: int

    @classmethod
    def of(cls, text):
        answers = [json.loads(line) for line in text.splitlines()]
        costs = [answer["plans"][0]["cost"] for answer in answers]
        bounds = [answer["lower_bound"] for answer in answers]
        return cls(costs, sum(map(operator.eq, costs, bounds)))


@pytest.fixture
def score(corpus, cli):
    def run(name, plan_flags=(), score_flags=()):
        gathers = corpus / "data/shuffle" / name
        answers = cli("plan", "--batch", gathers, *plan_flags).stdout
        command = [sys.executable, corpus / "tools/score_plans.py", gathers, *score_flags]
        scored = subprocess.run(command, input=answers, capture_output=True, text=True, check=False)
        assert scored.returncode == 0, scored.stdout + scored.stderr
        return Scores.of(answers)

    return run


def test_both_targets_meet_every_bar(score):
    aie2p = score("corpus.jsonl")
    aie2 = score("corpus.jsonl", ["--target", "aie2"], ["--target", "aie2"])
    assert len(aie2p.costs) == len(aie2.costs) == 1500
    assert sum(aie2p.costs) <= 15_873
    assert aie2p.proved >= 950
    assert sum(aie2.costs) <= 16_859
    assert sum(map(operator.gt, aie2p.costs, aie2.costs)) <= 2


def test_generated_gathers_keep_their_totals(cli, tmp_path):
    gathers = tmp_path / "gathers.jsonl"
    gathers.write_text("".join(json.dumps(line) + "\n" for line in generate(600, seed=1414)))
    scores = Scores.of(cli("plan", "--batch", gathers).stdout)
    assert len(scores.costs) == 600
    assert sum(scores.costs) <= 4_867
    assert scores.proved >= 387


def test_never_longer_than_upstream_with_its_own_ops(score):
    scores = score("corpus.jsonl", ["--ops", "shuffle,splat"], ["--upstream-ops"])
    assert len(scores.costs) == 1500
    assert sum(scores.costs) <= 37_620


def test_no_bound_exceeds_a_witness(score):
    assert len(score("witnessed.jsonl").costs) == 400


def test_never_longer_than_the_vendors_library(score, corpus):
    lines = (corpus / "data/shuffle/corpus.jsonl").read_text().splitlines()
    for gather, cost in zip(map(json.loads, lines), score("corpus.jsonl").costs, strict=True):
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
