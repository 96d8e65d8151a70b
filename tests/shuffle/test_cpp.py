"""Generated C++ is compiled with g++ against a host model of Peano, and run against NumPy."""

import json
import math
import re
import subprocess
from itertools import product

import numpy as np
import pytest

import aiekit
from aiekit.hw.modes import modes_of
from host_cpp import ARCHES, Compiler
from shuffle.sample_plans import (
    assert_lanes,
    expected_outputs,
    random_sources,
    sample_plans,
    stored_plan,
)

GAP_BYTES = 64
GAP = 0xA5


@pytest.fixture
def compile_cpp(missing, tmp_path):
    return Compiler(tmp_path, missing)


def places(shape, width, gap_bytes):
    """The index in memory of each element, with a gap after each row; and the row stride."""
    size = math.prod(shape)
    row = shape[-1] if shape[1:] else min(size, 64 // width)
    stride = row + gap_bytes // width
    return np.arange(size) // row * stride + np.arange(size) % row, stride if size > row else None


@pytest.fixture
def check_kernels(compile_cpp):
    """Sanitizers catch any access past an array or off its alignment, and gaps must stay whole."""

    def check(plans, target):
        rng = np.random.default_rng(0)
        text = [plan.to_cpp(f"plan{n}", kernel=True) for n, plan in enumerate(plans)]
        calls, given, wanted = [], [], []
        for (number, plan), gap_bytes in product(enumerate(plans), (GAP_BYTES, 0)):
            gather, width = plan.gather, plan.gather.elem_bits // 8
            sources = random_sources(gather, rng)
            arrays = [*sources, *expected_outputs(gather, sources)]
            body, arguments, writes = [], [], []
            for at, shape in enumerate(gather.source_shapes + gather.output_shapes):
                index, stride = places(shape, width, gap_bytes)
                memory = np.full((index[-1] + 1) * width, GAP, np.uint8).view(arrays[at].dtype)
                if at < len(sources):
                    memory[index] = arrays[at].ravel()
                else:
                    writes.append(f"b{at}.write();")
                    whole = np.ma.array(memory.copy())
                    whole[index] = arrays[at]
                    wanted.append((whole, plan))
                given.append(memory.tobytes())
                body.append(f"Buffer b{at}({memory.nbytes});")
                arguments.append(f"{'Pointer' if shape else 'Scalar'}{{b{at}.data}}")
                arguments += [str(stride)] if stride else []
            call = f"plan{number}_kernel({', '.join(arguments)});"
            calls.append(" ".join([*body, call, *writes]))
        written = compile_cpp.run(text, calls, b"".join(given), target)
        offset = 0
        for expected, plan in wanted:
            found = np.frombuffer(written, expected.dtype, expected.size, offset)
            assert_lanes(found, expected, plan)
            offset += found.nbytes
        assert offset == len(written)

    return check


def one_mode(mode, target):
    gather = {"elem_bits": 8, "sources": [{"lanes": 128}], "target": list(mode.permutation)}
    nodes = [{"op": "source", "source": 0, "chunk": chunk} for chunk in (0, 1)]
    nodes.append({"op": "shuffle", "mode": mode.name, "lhs": 0, "rhs": mode.inputs - 1})
    return stored_plan(gather, nodes, [2], target)


@pytest.mark.parametrize("target", ARCHES)
def test_random_plans_and_every_mode_match_numpy(check_kernels, target):
    plans = sample_plans(target, 240) + [one_mode(m, target) for m in modes_of(target).values()]
    text = "".join(plan.to_cpp(kernel=True) for plan in plans)
    used = [
        "shift_bytes",
        "sel",
        "broadcast_elem",
        "broadcast_s8",
        "broadcast_v2s32",
        "ext_v2int32",
    ]
    used += ["concat", "extract_v4int32", "extract_v8int32", "__builtin_memcpy", "undef_v16int32"]
    used += ["broadcast_elem_s64", "broadcast_elem_128"] * (target == "aie2p")
    assert [name for name in used if f"{name}(" not in text] == []
    check_kernels(plans, target)


def test_the_reported_mask_compiles_for_aie2(check_kernels):
    mask = [3, 0, 7, 7, 12, 1, 9, 4, 15, 2, 8, 5, 14, 6, 11, 10]
    check_kernels([aiekit.plan(mask, dtype="i32", target="aie2")], "aie2")


def test_the_function_on_registers_may_work_in_place(compile_cpp, tmp_path):
    swap = aiekit.plan([*range(16, 32), *range(16), *range(47, 31, -1)], dtype="i32")
    main = """
    int main() {
      v16int32 r[3];
      for (int i = 0; i < 48; ++i) r[i / 16][i % 16] = i;
      exchange(r, r);
      return !(r[0][0] == 16 && r[1][0] == 0 && r[2][0] == 47);
    }"""
    assert compile_cpp(swap.to_cpp("exchange") * 2 + main, "aie2p").stderr == ""
    assert subprocess.run([tmp_path / "kernels"], check=False).returncode == 0


def test_a_kernel_stores_as_it_goes_and_keeps_no_array():
    text = aiekit.plan("p c -> (c p)", p=128, c=2, dtype="f32").to_cpp("f", kernel=True)
    kernel = text[text.index('extern "C"') :]
    assert "[" not in kernel
    contiguous = kernel[: kernel.index("return;")]
    assert "memcpy" not in contiguous
    assert contiguous.count("*(const v16float *)") == 16
    assert contiguous.index("*(v16float *)") < contiguous.rindex("*(const v16float *)")


@pytest.mark.parametrize(
    ("pattern", "shape"), [("r c -> c r", (32, 2)), ("(r c) -> (c r)", (2, 32))]
)
def test_a_kernel_works_in_place_where_it_says_so(compile_cpp, pattern, shape):
    plan = aiekit.plan(pattern, r=shape[0], c=shape[1], dtype="i32")
    text, data = plan.to_cpp("f", kernel=True), np.arange(64, dtype=np.int32)
    assert "out may be in" in text
    strides = (16, 16) if "(" in pattern else shape[::-1]
    call = "Buffer b(256); f_kernel(Pointer{b.data}, %d, Pointer{b.data}, %d); b.write();"
    written = compile_cpp.run([text], [call % strides], data.tobytes(), "aie2p")
    assert written == data.reshape(shape).T.tobytes()


def test_a_header_for_aie2p_does_not_compile_for_aie2(compile_cpp):
    def errors(planned, compiled):
        header = aiekit.plan("(r c) -> (c r)", r=4, c=4, dtype="i32", target=planned).to_cpp("f")
        return compile_cpp(header, compiled, "-fsyntax-only").stderr

    assert "f was planned for aie2p" in errors("aie2p", "aie2")
    assert errors("aie2", "aie2p") == ""


def test_the_kernel_comes_only_on_request_and_states_its_iron_types():
    plan = aiekit.plan(aiekit.Gather.trace(lambda a, s: a.T, [(4, 8), "scalar"], dtype="bf16"))
    assert "extern" not in plan.to_cpp("f")
    assert "v32bfloat16 f(v32bfloat16 in0, bfloat16 in1) {" in plan.to_cpp("f")
    text = plan.to_cpp("f", kernel=True)
    parameters = re.search(r'extern "C" void f_kernel\(([^)]*)\)', text)[1].split(",")
    assert [" ".join(parameter.split()) for parameter in parameters] == [
        "const bfloat16 *in0",
        "int32_t in0_stride",
        "bfloat16 in1",
        "bfloat16 *out",
        "int32_t out_stride",
    ]
    memory = "np.ndarray[(32,), np.dtype[bfloat16]]"
    types = re.findall(r"^// {7}(.*),$", text, re.MULTILINE)
    assert types == [memory, "np.int32", "bfloat16", memory, "np.int32"]


@pytest.mark.parametrize("target", ARCHES)
def test_mode_macros_are_peanos(corpus, target):
    recorded = json.loads((corpus / "data/shuffle/modes.json").read_text())[target]
    assert [m.c_name for m in modes_of(target).values()] == [m["c_name"] for m in recorded]


@pytest.mark.parametrize(
    "name", ["", "2x", "a-b", "f\n", "f(){}//", "é", "</svg>", '"', "\x1b[2J", "\uff46", None]
)
def test_a_name_must_be_an_identifier_in_every_format(name):
    plan = aiekit.plan([1, 0], dtype="u8")
    for emit in [plan.to_cpp, plan.to_mlir, plan.to_svg][: 2 if name is None else 3]:
        with pytest.raises(aiekit.Error, match="not a C identifier") as caught:
            emit(name)
        assert str(caught.value).isprintable()


@pytest.mark.parametrize(
    "name",
    [
        "int",
        "restrict",
        "main",
        "__x",
        "shuffle",
        "v64int8",
        "T8_8x8",
        "unpack",
        "set_v16int32",
        "mac_elem_32",
        "chess_copy",
        "rnd_floor",
        "size_t",
        "NULL",
    ],
)
def test_a_name_that_would_not_compile_is_refused(name):
    with pytest.raises(aiekit.Error, match="is taken"):
        aiekit.plan([1, 0], dtype="u8").to_cpp(name)


def test_every_name_of_this_c_library_is_refused(compile_cpp):
    headers = "assert ctype float limits math stdarg stddef stdint stdio stdlib string time"
    text = "".join(f"#include <{header}.h>\n" for header in headers.split())
    command = ["g++", "-xc", "-std=c11", "-E", "-P", "-dD", "-"]
    defined = subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout
    macros = re.findall(r"^#define ([a-zA-Z]\w*)", defined, re.MULTILINE)
    code = re.sub(r"^#.*", "", defined, flags=re.MULTILINE)
    functions = re.findall(r"\b([a-zA-Z]\w*) ?\(", code)
    types = re.findall(r"\b[a-z]\w*_t\b", code)
    assert min(len(macros), len(functions)) > 100
    assert [name for name in {*macros, *functions, *types} if is_allowed(name)] == []


def test_the_names_that_people_give_to_shuffles_are_allowed():
    names = (
        "transpose interleave zip16 pack_a shuffle8 reverse rotate copy to_rgba transpose_v16int32"
    )
    assert all(map(is_allowed, names.split()))


def is_allowed(name):
    try:
        return aiekit.plan([1, 0], dtype="u8").to_cpp(name)
    except aiekit.Error:
        return False
