"""The C++ of kernels is compiled with g++, and run under AddressSanitizer against einops."""

import json
import re

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import aiekit
from host_cpp import ARCHES, Compiler
from kernel.sample_jobs import EXAMPLES, expected, in_memory, jobs, plan, random_tile, visited


@pytest.fixture
def check_cpp(missing, tmp_path):
    """Buffers have exactly their size, and a window's gaps must stay as they were."""

    def check(kernels, target, *flags):
        rng = np.random.default_rng(0)
        kernels = [kernel for kernel in kernels if kernel.needs_core]
        sources, calls, given, wanted = [], [], [], []
        for number, kernel in enumerate(kernels):
            tile = random_tile(kernel, rng)
            source = in_memory(tile, kernel.in_stride, gap=0x3C)
            result = in_memory(expected(kernel, tile), kernel.out_stride)
            wanted.append(result[visited(kernel.dma_out, len(result))].tobytes())
            buffers = [source[visited(kernel.dma_in, len(source))].tobytes()]
            buffers += [b"\xa5" * len(wanted[-1])]
            buffers += [rng.bytes(kernel.scratch_bytes)] * bool(kernel.scratch_bytes)
            made = " ".join(f"Buffer b{at}({len(data)});" for at, data in enumerate(buffers))
            arguments = ", ".join(f"Pointer{{b{at}.data}}" for at in range(len(buffers)))
            sources.append(kernel.to_cpp(f"kernel{number}"))
            calls.append(f"{made} kernel{number}({arguments}); b1.write();")
            given += buffers
        text = "".join(sources)
        assert "memcpy" not in text
        assert "[" not in re.sub("//.*", "", text)
        written = Compiler(tmp_path, missing).run(sources, calls, b"".join(given), target, *flags)
        for kernel, data in zip(kernels, wanted, strict=True):
            assert written[: len(data)] == data, kernel.to_text()
            written = written[len(data) :]
        assert not written
        return text

    return check


def test_the_examples_match_einops_when_optimised(check_cpp):
    """The optimiser relies on `__restrict` and on the rules of aliasing."""
    text = check_cpp([plan(job) for job in EXAMPLES], "aie2p", "-O1", "-fstrict-aliasing")
    used = ["shuffle(", "sel(", "insert(", "set_v16int32(", "scratch_bytes", "bits8"]
    assert [name for name in used if name not in text] == []


@pytest.mark.parametrize("target", ARCHES)
def test_random_patterns_match_einops(check_cpp, target):
    kernels = []

    @settings(max_examples=40, phases=[Phase.generate])
    @given(jobs(), st.booleans())
    def draw(job, dma):
        kernels.append(plan(job, target=target, dma=dma))

    draw()
    check_cpp(kernels, target)


@pytest.mark.parametrize("target", ARCHES)
def test_every_job_of_the_corpus_matches_einops(check_cpp, cli, corpus, target):
    command = ["kernel", "--batch", corpus / "data/kernels/jobs.jsonl", "--target", target]
    answers = (cli(*command).stdout + cli(*command, "--dma").stdout).splitlines()
    assert len(answers) == 2 * 159
    check_cpp(map(aiekit.Kernel.from_json, dict.fromkeys(answers)), target)


def test_a_kernel_for_aie2_also_runs_on_aie2p(check_cpp):
    """There a whole register may lie at a multiple of 32 bytes, and here it may not."""
    kernel = aiekit.plan_kernel("r c -> r c", r=4, c=16, dtype="i32", in_stride=24, target="aie2")
    fields = json.loads(kernel.to_json())
    access = {"reg": 0, "bytes": 64, "at": 0, "offset": 0}
    body = [
        {"op": "load", "buffer": "in", "strides": [96], **access},
        {"op": "store", "buffer": "out", "strides": [64], **access},
    ]
    fields |= {"nests": [{"trips": [4], "body": body}], "cycles": 18, "scratch_bytes": 0}
    assert "concat(" in check_cpp([aiekit.Kernel.from_json(fields)], "aie2p")


def test_the_signature_has_scratch_only_where_it_is_used():
    def parameters(kernel):
        return " ".join(re.search(r'extern "C" void f\(([^)]*)\)', kernel.to_cpp("f"))[1].split())

    plain = "const uint8_t *__restrict in, uint8_t *__restrict out"
    kernels = [plan(job) for job in EXAMPLES if job["dtype"] == "u8"]
    assert {(kernel.scratch_bytes > 0, parameters(kernel)) for kernel in kernels} == {
        (False, plain),
        (True, f"{plain}, uint8_t *__restrict scratch"),
    }


def test_there_is_no_function_where_dma_does_it_all():
    text = aiekit.plan_kernel("r c -> c r", r=8, c=8, dtype="f32", dma=True).to_cpp()
    assert "no core is needed" in text
    assert "extern" not in text


@pytest.mark.parametrize("name", ["pack", "memcpy", "int", "f()", "é", 3])
def test_a_taken_or_malformed_name_is_refused(name):
    kernel = aiekit.plan_kernel("r c -> c r", r=8, c=8, dtype="u8")
    for emit in (kernel.to_cpp, kernel.to_iron):
        with pytest.raises(aiekit.KernelError, match=r"is taken|not a C identifier"):
            emit(name)
