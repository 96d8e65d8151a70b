"""Whatever is done to a sequence's text, the lowering gives a result or an error at an op."""

import random
import re

import pytest

from aiekit import driver
from sequence.designs import compiled

NUMBERS = (-(1 << 63), -(1 << 31), -1, 0, 1, 3, 16, 64, 255, 1024, 70, 1 << 30, 1 << 31, 1 << 40)
PIPELINES = (
    "aie-materialize-runtime-sequences",
    "aie-materialize-bd-chains,aie-substitute-shim-dma-allocations,aie-decompose-large-dma-bd",
    "aie-unroll-runtime-sequence-loops,canonicalize,aie-assign-runtime-sequence-bd-ids",
    "aie-dma-tasks-to-npu,aie-lower-dma-channel-reset,aie-ctrl-packet-to-dma,aie-dma-to-npu",
)


def mutated(text, rng):
    """With a number, a value's name or a line changed, once or twice."""
    for _ in range(rng.randint(1, 2)):
        pattern = rng.choice([r"(?<![\w%@^#])\d+\b"] * 3 + [r"%\w+", r"@\w+", r"(?m)^.*\n"])
        spots = list(re.finditer(pattern, text))
        if spots:
            spot = rng.choice(spots)
            others = [str(rng.choice(NUMBERS))] if spot[0].isdigit() else [rng.choice(spots)[0]]
            new = rng.choice([*others, "", spot[0] * 2]) if "\n" in spot[0] else others[0]
            text = text[: spot.start()] + new + text[spot.end() :]
    return text


def parts_of(corpus):
    paths = sorted((corpus / "data/sequences/lit").glob("*/*.mlir"))
    parts = (part for path in paths for part in path.read_text().split("// -----"))
    return [re.sub(r" *//.*\n|^\s*\n", "", part) for part in parts if "runtime_sequence" in part]


def attempt(text, rng):
    try:
        if rng.random() < 0.6:
            compiled(
                text, expanded_mlir=True, values=rng.choice([{}, {}, {1: rng.choice(NUMBERS)}])
            )
        else:
            driver.opt(text, rng.choice(PIPELINES), on_warning=len)
    except driver.MlirError as error:
        assert error.line is not None, text
        return False
    return True


@pytest.mark.parametrize("seed", range(2))
def test_no_other_error_comes_out(corpus, seed):
    rng, parts = random.Random(seed), parts_of(corpus)
    accepted = [attempt(mutated(rng.choice(parts), rng), rng) for _ in range(300)]
    assert 30 < sum(accepted) < 270
