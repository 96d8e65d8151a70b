"""Layouts whose rows start anywhere in a register, on both sides."""

import pytest

from kernel.sample_jobs import job, plan

AWKWARD = [
    job("a b c -> a c b", "u8", a=64, b=10, c=10),
    job("a b c -> b a c", "u8", a=48, b=4, c=3),
    job("a b c -> a c b", "i16", a=8, b=100, c=5),
    job("a b c -> a c b", "u8", a=32, b=14, c=20),
    job("a b c -> a c b", "i16", a=48, b=7, c=10),
    job("(o a) (i b) k -> o i k b a", "u8", o=4, i=4, k=25, a=8, b=8),
    job("(c p q) h w -> c (h p) (w q)", "u8", h=2, w=28, c=16, p=3, q=3),
    job("c (h p) (w q) -> (h w) (p q c)", "u8", h=1, w=16, c=3, p=14, q=14),
]


def ops(kernel):
    return {step["op"] for nest in kernel.nests for step in nest.body}


@pytest.mark.parametrize("target", ["aie2p", "aie2"])
@pytest.mark.parametrize("awkward", AWKWARD, ids=lambda one: str(one["sizes"]))
def test_whole_registers_get_vector_code_that_keeps_up_with_its_stream(awkward, target):
    kernel = plan(awkward, target=target)
    registers = (kernel.copy_cycles - 10) // (2 if target == "aie2" else 1)
    assert "copy" not in ops(kernel)
    assert kernel.cycles <= 16 * registers + 10
    assert kernel.scratch_bytes <= 2 * 64 * registers


@pytest.mark.parametrize(("dtype", "rows", "columns"), [("u8", 79, 72), ("bf16", 51, 55)])
def test_rows_of_an_odd_pitch_keep_up_with_their_stream(dtype, rows, columns):
    kernel = plan(job("r c -> c r", dtype, r=rows, c=columns))
    assert kernel.cycles <= 16 * (kernel.copy_cycles - 10) + 10


@pytest.mark.parametrize(
    "repeat", [job(" -> n", "i8", n=65535), job("n -> k n", "bf16", n=3, k=1000)], ids=str
)
def test_a_source_too_short_for_a_vector_is_repeated_by_vectors(repeat):
    kernel = plan(repeat)
    assert kernel.cycles <= 3 * kernel.copy_cycles


@pytest.mark.parametrize(("rows", "has_scalars"), [(16, False), (15, True)])
def test_scalars_are_only_for_an_end_that_no_vector_can_reach(rows, has_scalars):
    kernel = plan(job("r c -> c r", "u8", r=rows, c=7))
    assert ("copy" in ops(kernel)) == has_scalars


def test_scratch_that_the_core_has_no_room_for_is_said_to_be_so():
    kernel = plan(job("a b c d -> a c b d", "f32", a=4, b=14, c=7, d=14))
    assert "copy" not in ops(kernel)
    assert "which need a neighbouring tile's memory" in kernel.to_text()
    assert "neighbouring" not in plan(AWKWARD[0]).to_text()
