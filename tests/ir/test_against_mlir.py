"""Every upstream op that we define, against the real `mlir-opt`."""

import re
import subprocess
from pathlib import Path

import pytest

from aiekit.driver import opt

CASES = Path(__file__).with_name("cases")
NAMES = ["attributes", "control_flow", "memory", "moving", "scalar", "vector"]
GENERIC = "--mlir-print-op-generic"


@pytest.fixture(scope="session")
def mlir_opt(llvm_tool):
    def run(text, *flags):
        command = [llvm_tool("mlir-opt"), "--allow-unregistered-dialect", *flags]
        done = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


@pytest.fixture(scope="session")
def inline(mlir_opt):
    """mlir-opt's output without aliases, which we never print for attributes."""
    return lambda text, *flags: mlir_opt(text, "--mlir-print-local-scope", *flags).strip()


def case(name):
    return (CASES / f"{name}.mlir").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", NAMES)
def test_mlir_reads_our_output_as_it_reads_the_input(mlir_opt, name):
    expected = mlir_opt(case(name), GENERIC)
    assert mlir_opt(opt(case(name)), GENERIC) == expected
    assert mlir_opt(opt(case(name), generic=True), GENERIC) == expected


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("flags", [(), (GENERIC,), ("--mlir-print-debuginfo",)])
def test_we_read_whatever_mlir_prints(mlir_opt, name, flags):
    expected = mlir_opt(case(name), GENERIC)
    assert mlir_opt(opt(mlir_opt(case(name), *flags), generic=True), GENERIC) == expected


@pytest.mark.parametrize("name", NAMES)
def test_the_generic_form_is_mlirs_to_the_letter(inline, name):
    # Attributes of other dialects stay as they were written, so start from MLIR's spelling.
    assert opt(inline(case(name)), generic=True).strip() == inline(case(name), GENERIC)


@pytest.mark.parametrize("name", [name for name in NAMES if name != "moving"])
def test_the_custom_form_is_mlirs_to_the_letter(inline, name):
    assert opt(inline(case(name), GENERIC)).strip() == inline(case(name))


def test_locations_are_printed_as_mlir_prints_them(mlir_opt):
    text = """
    #early = loc("early.py":1:2)
    func.func @f(%a: i32 loc("name"(#early)), %n: index) {
      %0 = arith.addi %a, %a : i32 loc(#late)
      %1 = arith.addi %a, %a : i32 loc(callsite(#early at "caller"))
      %2 = arith.addi %a, %a : i32 loc(fused<"pass">[#early, unknown, "b", #early])
      %3 = arith.addi %a, %a : i32 loc(fused[#early])
      %4 = arith.addi %a, %a : i32 loc(unknown)
      return
    }
    #late = loc(fused["a.py":3:4, fused["b.py":5:6, "a.py":3:4]])
    """
    for generic in (False, True):
        expected = mlir_opt(text, "--mlir-print-debuginfo", *[GENERIC] * generic)
        assert opt(text, debuginfo=True, generic=generic, filename="<stdin>") + "\n" == expected


def test_split_output_is_mlirs(mlir_opt):
    text = "module {}\n// -----\n\n// -----\nfunc.func private @f()\n"
    assert opt(text, split_input_file=True) + "\n" == mlir_opt(text, "--split-input-file")


def test_mlir_24s_spelling_gives_the_same_module_in_a_form_that_both_versions_read():
    newer = re.sub(
        r"\{(alignment|offsets)(.*?)\}",
        lambda match: (match[1] + match[2]).replace(" : i64,", "").replace(" : i64", ""),
        case("moving"),
    )
    assert "%m[%i] alignment = 64 nontemporal = true :" in newer
    assert opt(newer) == opt(case("moving"))
    for name in ("memref.global", "memref.alloc", "vector.load", "vector.extract_strided_slice"):
        assert f'"{name}"(' in opt(newer)
