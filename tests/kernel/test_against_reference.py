"""Kernels against einops, and the native checker against its twin in Python."""

import json

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

import aiekit
from aiekit.reference import check_kernel
from kernel.sample_jobs import expected, jobs, plan, random_tile

TARGETS = st.sampled_from(["aie2", "aie2p"])


@settings(max_examples=120)
@given(jobs(), TARGETS, st.booleans())
def test_every_kernel_matches_einops_and_passes_the_twin(job, target, dma):
    kernel = plan(job, target=target, dma=dma)
    tile = random_tile(kernel, np.random.default_rng(0))
    assert np.array_equal(kernel.apply(tile), expected(kernel, tile))
    assert check_kernel(json.loads(kernel.to_json())) == kernel.cycles >= kernel.lower_bound
    assert aiekit.Kernel.from_json(kernel.to_json()) == kernel


def damage(fields, rng):
    """One small change to a stored kernel, which may or may not spoil it."""
    nest = rng.choice(fields["nests"])
    body = nest["body"]
    step = body[at := rng.randrange(len(body))]
    address = step[rng.choice(["from", "to"])] if step["op"] == "copy" else step
    match rng.randrange(7):
        case 0 if body[1:]:
            del body[at]
        case 1:
            body.insert(rng.randrange(len(body)), body.pop(at))
        case 2 if nest["trips"]:
            nest["trips"][-1] += 1 if nest["trips"][-1] == 1 else rng.choice([-1, 1])
        case 3 if "offset" in address:
            address["offset"] += rng.choice([1, 16, 32, 64])
        case 4 if "buffer" in address:
            address["buffer"] = rng.choice(["in", "out", "scratch"])
        case 5 if "reg" in step:
            step[rng.choice([key for key in ("reg", "lhs") if key in step])] = rng.randrange(13)
        case _:
            body.insert(at, dict(step))


def verdict(check, fields):
    try:
        return check(fields)
    except aiekit.KernelError:
        return None


def test_both_checkers_judge_damaged_kernels_alike():
    verdicts = []

    @settings(max_examples=60)
    @given(jobs(most_elements=256), TARGETS, st.randoms(use_true_random=True))
    def compare(job, target, rng):
        stored = plan(job, target=target).to_json()
        for _ in range(12):
            damage(fields := json.loads(stored), rng)
            cycles = verdict(check_kernel, fields)
            try:
                native = aiekit.Kernel.from_json(fields | {"cycles": cycles or 0}).cycles
            except aiekit.KernelError as error:
                # A wrong count is reported last, so by then the code has passed.
                native = "passed" if "cycles" in str(error) else None
            assert native == cycles
            verdicts.append(cycles is None)

    compare()
    assert 0.2 < np.mean(verdicts) < 0.9
