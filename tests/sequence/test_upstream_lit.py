"""Upstream's tests of the lowering. They run in this process, as a hundred `lit` runs are slow.

Where one checks the wording of an error, ours has to be at the same op.
"""

import re
import shlex
import subprocess

import pytest

from aiekit import driver

RUN_TIME_FIELDS = {
    "dma-tasks-to-npu/good-runtime-bdid.mlir",
    "dma-tasks-to-npu/runtime-len.mlir",
    "dma-tasks-to-npu/runtime-stride.mlir",
    "dma-to-npu/dma_to_npu_dynamic.mlir",
}
"""They want BD words computed by arith ops, which only upstream's C++ form can run."""
REFUSED_OPS = {
    "dma-tasks-to-npu/bad-17.mlir": ["aie.dma_bd.*burst"],
    "dma-tasks-to-npu/bad-18.mlir": ["aie.dma_bd.*packet_id"],
    "dma-tasks-to-npu/bad-19.mlir": ["aie.dma_bd.*packet_type"],
    "dma-to-npu/bad_dma_to_npu.mlir": ["dma_memcpy_nd.*at least 32 bits"],
    "dma-to-npu/bad_dma_to_npu_datatype.mlir": ["dma_memcpy_nd.*up to 32 bits"],
    "dma-to-npu/dma_to_npu_burst_length_invalid.mlir": [
        "writebd.*burst_length",
        "dma_memcpy_nd.*510",
        "dma_memcpy_nd.*512",
    ],
    "lower-set-lock/lower_set_lock_invalid.mlir": ["set_lock.*1024", "set_lock.*xcvc1902"],
}
"""For the files that look for an error with FileCheck, ours for each part."""
FOLDERS = """assign-runtime-sequence-bd-ids canonicalize ctrl-packet-to-dma decompose-large-dma-bd
    dma-tasks-to-npu dma-to-npu lower-core-reset lower-dma-channel-reset lower-set-lock
    materialize-bd-chains materialize-runtime-sequences substitute-shim-dma-allocations
    unroll-runtime-sequence-loops"""
OPTIONS = ("split-input-file", "verify-diagnostics")


@pytest.fixture
def lit(corpus):
    return corpus / "data" / "sequences" / "lit"


def run_lines(text):
    joined = " ".join(f"{line}\n" for line in re.findall(r"// RUN:(.*)", text))
    for line in re.sub(r"\\\s*\n", "", joined).splitlines():
        command, _, check = line.partition("|")
        yield shlex.split(command), shlex.split(check)


def errors_of(text, passes):
    """The line and the message of each part's error."""
    with pytest.raises(driver.MlirError) as raised:
        driver.opt(text, passes, split_input_file=True, on_warning=len)
    found = re.findall(r"(?m)^<input>:(\d+):\d+: error: (.*)", str(raised.value))
    return [(int(line), message) for line, message in found]


def expected_lines(text):
    lines = enumerate(text.splitlines(), start=1)
    found = ((number, re.search(r"expected-error *@([+-]\d+)", line)) for number, line in lines)
    return sorted({number + int(match[1]) for number, match in found if match})


def run(path, name, file_check):
    text = path.read_text(encoding="utf-8")
    for command, check in run_lines(text):
        flags = [word for word in command if word.startswith("-")]
        passes = [flag for flag in flags if flag.lstrip("-") not in OPTIONS]
        if name in RUN_TIME_FIELDS:
            assert all("constant" in message for _, message in errors_of(text, passes))
        elif command[0] == "not":
            messages = [message for _, message in errors_of(text, passes)]
            for message, pattern in zip(messages, REFUSED_OPS[name], strict=True):
                assert re.search(pattern, message), name
        elif lines := expected_lines(text):
            assert [line for line, _ in errors_of(text, passes)] == lines, name
        else:
            split = any(flag.endswith(OPTIONS[0]) for flag in flags)
            output = driver.opt(text, passes, split_input_file=split, on_warning=len)
            arguments = [str(path) if word == "%s" else word for word in check[1:]]
            done = subprocess.run(
                [file_check, *arguments], input=output, capture_output=True, text=True, check=False
            )
            assert done.returncode == 0, done.stderr


def test_every_folder_is_run(lit):
    assert sorted(path.name for path in lit.iterdir()) == FOLDERS.split()


@pytest.mark.parametrize("folder", FOLDERS.split())
def test_lit(lit, llvm_tool, folder):
    paths = sorted((lit / folder).glob("*.mlir"))
    assert paths
    for path in paths:
        run(path, f"{folder}/{path.name}", llvm_tool("FileCheck"))
