"""Every stream that upstream's passes make of the corpus's designs, byte for byte."""

import json
import os
import re
from pathlib import Path

import pytest

from aiekit import driver
from sequence.designs import compiled

FOLDER = Path(os.environ.get("AIEKIT_CORPUS", ""), "data", "sequences")
MANIFEST = FOLDER / "manifest.jsonl"
DESIGNS = [json.loads(line) for line in MANIFEST.open()] if MANIFEST.is_file() else [None]
STEPS = """aie-materialize-runtime-sequences,aie.device(aie-materialize-bd-chains,
    aie-substitute-shim-dma-allocations,aie-unroll-runtime-sequence-loops,canonicalize,
    aie-decompose-large-dma-bd,canonicalize,aie-assign-runtime-sequence-bd-ids,aie-dma-tasks-to-npu,
    aie-lower-dma-channel-reset,aie-dma-to-npu,aie-lower-set-lock,aie-lower-core-reset),
    aie-assign-pdi-ids"""
STILL_HAS_FIFOS = {"user_ternary_32core"}
SUSPECT = {
    "written_padding": "without its padding",
    "xrt_memtile_dmas_dma_configure_task_lock_npu1": "on npu1",
}
"""The designs whose streams hold a fault of upstream's, and our warning."""


def options_of(stream):
    return {key: stream[key] for key in ("device", "sequence", "flow")}


@pytest.mark.parametrize("design", DESIGNS, ids=lambda design: design and design["name"])
def test_streams_are_identical_and_have_no_lint_error(corpus, design):
    name = design["name"]
    text = (FOLDER / name / "input.mlir").read_text()
    for stream in design["streams"]:
        made = compiled(text, **options_of(stream))
        assert bytes(made) == (FOLDER / name / stream["file"]).read_bytes()
        ours = [line for line in made.said if re.search("warning: '[a-z_.]+' op", line)]
        assert all(SUSPECT[name] in line for line in ours)
        assert bool(ours) == (name in SUSPECT)


def test_older_spellings_give_the_same_bytes(corpus):
    older = [design for design in DESIGNS if (FOLDER / design["name"] / "original.mlir").exists()]
    assert older
    for design in older:
        text = (FOLDER / design["name"] / "original.mlir").read_text()
        if design["name"] in STILL_HAS_FIFOS:
            with pytest.raises(driver.MlirError, match=r"give the input_with_addresses\.mlir"):
                compiled(text)
            continue
        for stream in design["streams"]:
            expected = (FOLDER / design["name"] / stream["file"]).read_bytes()
            assert bytes(compiled(text, **options_of(stream))) == expected, design["name"]


def test_the_passes_one_by_one_give_the_same_bytes(corpus):
    small = [d for d in DESIGNS if d["name"].startswith("written_") and "gemm" not in d["name"]]
    assert small
    for design in small:
        text = (FOLDER / design["name"] / "input.mlir").read_text()
        lowered = driver.opt(text, STEPS, verify_each=True, on_warning=len)
        for stream in design["streams"]:
            options = {key: stream[key] for key in ("device", "sequence")}
            made = driver.translate(lowered, fold=stream["flow"] == "xclbin", **options)
            assert bytes(made) == (FOLDER / design["name"] / stream["file"]).read_bytes()
