"""Kernels for real layouts, judged by the corpus's own checker and cycle count."""

import json
import statistics
import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    ("flags", "most"),
    [
        ([], 0.785),
        (["--target", "aie2"], 0.875),
        (["--dma"], 0.44),
        (["--dma", "--target", "aie2"], 0.705),
    ],
)
def test_every_job_meets_every_bar(corpus, cli, flags, most):
    path = corpus / "data/kernels/jobs.jsonl"
    answers = cli("kernel", "--batch", path, *flags).stdout
    command = [sys.executable, corpus / "tools/score_kernels.py", path, *flags]
    scored = subprocess.run(command, input=answers, capture_output=True, text=True, check=False)
    assert scored.returncode == 0, scored.stdout + scored.stderr

    jobs, kernels = (map(json.loads, text.splitlines()) for text in (path.read_text(), answers))
    pairs = [
        (kernel["cycles"], job["baseline"][kernel["target"]])
        for job, kernel in zip(jobs, kernels, strict=True)
    ]
    assert len(pairs) == 159
    ratios = [cycles / baseline for cycles, baseline in pairs if cycles and baseline]
    assert statistics.geometric_mean(ratios) <= most
