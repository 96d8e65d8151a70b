"""Generated C++ is compiled with g++ against a host model of Peano, and run against NumPy."""

import json
import math
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import aiekit
from aiekit.hw.modes import modes_of
from shuffle.sample_plans import (
    assert_lanes,
    expected_outputs,
    random_sources,
    sample_plans,
    stored_plan,
)

ARCHES = {"aie2": 20, "aie2p": 21}
GAP_BYTES = 64
GAP = 0xA5
HARNESS = """
#include <stdio.h>
#include <stdlib.h>
// Memory of exactly this size, filled from standard input.
struct Buffer {
  void *data;
  size_t size;
  Buffer(size_t size) : size(size) {
    if (posix_memalign(&data, 64, size) || fread(data, size, 1, stdin) != 1) abort();
  }
  ~Buffer() { free(data); }
  void write() { fwrite(data, size, 1, stdout); }
};
struct Pointer {
  void *data;
  template <class T> operator T *() { return (T *)data; }
};
struct Scalar {
  void *data;
  template <class T> operator T() { return model::load<T>(data); }
};
"""


@pytest.fixture
def compile_cpp(missing, tmp_path):
    if not shutil.which("g++"):
        missing("g++ is not installed")

    def run(text, target, *flags):
        model = Path(__file__).with_name("peano_model.h")
        options = ["-std=c++20", "-Wall", "-Werror", "-Wno-psabi", "-Wno-unused", *flags]
        options += [
            f"-D__AIEARCH__={ARCHES[target]}",
            "-include",
            model,
            "-o",
            tmp_path / "kernels",
        ]
        return subprocess.run(
            ["g++", *options, "-xc++", "-"], input=text, capture_output=True, text=True, check=False
        )

    return run


def places(shape, width):
    """The index in memory of each element, with a gap after each row; and the row stride."""
    size = math.prod(shape)
    row = shape[-1] if shape[1:] else min(size, 64 // width)
    stride = row + GAP_BYTES // width
    return np.arange(size) // row * stride + np.arange(size) % row, stride if size > row else None


@pytest.fixture
def check_kernels(compile_cpp, tmp_path):
    """Sanitizers catch any access past an array or off its alignment, and gaps must stay whole."""

    def check(plans, target):
        rng = np.random.default_rng(0)
        text, given, wanted = [HARNESS], [], []
        for number, plan in enumerate(plans):
            gather, width = plan.gather, plan.gather.elem_bits // 8
            sources = random_sources(gather, rng)
            arrays = [*sources, *expected_outputs(gather, sources)]
            body, arguments, writes = [], [], []
            for at, shape in enumerate(gather.source_shapes + gather.output_shapes):
                index, stride = places(shape, width)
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
            text.append(plan.to_cpp(f"plan{number}", kernel=True))
            text.append(f"void run{number}() {{ {' '.join([*body, call, *writes])} }}")
        text.append(f"int main() {{ {' '.join(f'run{n}();' for n in range(len(plans)))} }}")
        checks = ["-fsanitize=address,alignment", "-fno-sanitize-recover", "--param=asan-stack=0"]
        built = compile_cpp("\n".join(text), target, *checks)
        assert built.returncode == 0, built.stderr[:3000]
        done = subprocess.run(
            [tmp_path / "kernels"],
            input=b"".join(given),
            capture_output=True,
            env={"ASAN_OPTIONS": "detect_leaks=0"},
            check=False,
        )
        assert done.returncode == 0, done.stderr.decode()
        offset = 0
        for expected, plan in wanted:
            found = np.frombuffer(done.stdout, expected.dtype, expected.size, offset)
            assert_lanes(found, expected, plan)
            offset += found.nbytes
        assert offset == len(done.stdout)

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
    "name", ["int", "restrict", "main", "__x", "shuffle", "v64int8", "T8_8x8", "out", "in0_regs"]
)
def test_a_name_that_would_not_compile_is_refused(name):
    with pytest.raises(aiekit.Error, match="is taken"):
        aiekit.plan([1, 0], dtype="u8").to_cpp(name)
