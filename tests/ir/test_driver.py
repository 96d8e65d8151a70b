"""`aiekit opt` and `aiekit.driver.opt`: flags, pipelines and expected diagnostics."""

import re
import subprocess
import sys
from dataclasses import dataclass
from typing import Literal

import pytest
from click.testing import CliRunner
from xdsl.dialects.builtin import StringAttr

from aiekit import Error
from aiekit.cli import main
from aiekit.driver import MlirError, opt
from aiekit.passes import PASSES
from aiekit.passes.base import Pass

DEVICES = "aie.device(npu1) @a {}\naie.device(npu2) @b {}\n"


@dataclass(frozen=True)
class Stamp(Pass):
    """Adds its options to an attribute of the op that it runs on."""

    count: int = 0
    loud: bool = False
    dir_name: str | None = None
    side: Literal["left", "right"] = "left"

    def apply(self, root, session):
        before = root.attributes.get("t.log", StringAttr("")).data
        entry = f"({self.count} {self.loud} {self.dir_name} {self.side})"
        root.attributes["t.log"] = StringAttr(before + entry)


@dataclass(frozen=True)
class Object(Pass):
    """Warns at the first op, and then fails at the last, or damages the module."""

    anchor = "builtin.module"
    how: Literal["warn", "fail", "damage"] = "fail"

    def apply(self, root, session):
        first, last = root.body.block.first_op, root.body.block.last_op
        session.warn(first, "watch out")
        if self.how == "fail":
            raise last.error("will not do").note(first, "because of this")
        if self.how == "damage":
            last.sym_name = first.sym_name


@dataclass(frozen=True)
class Rename(Pass):
    """Gives the symbols inside the op one name, or each its own."""

    to: str = ""

    def apply(self, root, session):
        for number, op in enumerate(root.body.block.ops):
            if hasattr(op, "sym_name"):
                op.sym_name = self.to or f"s{number}"


@pytest.fixture(autouse=True)
def _test_passes(monkeypatch):
    monkeypatch.setitem(sys.modules, "aiekit.passes.testing", sys.modules[__name__])
    monkeypatch.setitem(PASSES, "stamp", "testing:Stamp")
    monkeypatch.setitem(PASSES, "rename", "testing:Rename")
    monkeypatch.setitem(PASSES, "object", "testing:Object")


def run(*flags, text=DEVICES):
    return CliRunner().invoke(main, ["opt", *map(str, flags)], input=text, catch_exceptions=False)


def test_passes_run_in_order_with_their_options_under_one_dash_or_two():
    done = run("--stamp=count=0x10 loud dir-name='a b'", "-stamp", "-stamp=side=right loud=false")
    assert '"(16 True a b left)(0 False None left)(0 False None right)"' in done.stdout


@pytest.mark.parametrize(
    "passes",
    [
        "stamp{count=2 dir-name={x, y}},stamp",
        "builtin.module( stamp{count=2 dir-name='x, y'} , stamp )",
        ["--stamp=\"count=2 dir-name='x, y'\"", "stamp"],
        ['--pass-pipeline=any(stamp{count=2 dir-name="x, y"},stamp{})'],
    ],
)
def test_python_takes_pipelines_and_flags(passes):
    assert '"(2 False x, y left)(0 False None left)"' in opt(DEVICES, passes)


def test_a_nested_pipeline_runs_on_each_op_of_that_name():
    text = DEVICES + "func.func private @f()"
    done = run("--pass-pipeline", "builtin.module(aie.device(stamp{count=1}),stamp)", text=text)
    assert done.stdout.count("(1 False None left)") == 2
    assert done.stdout.startswith('module attributes {t.log = "(0 False None left)"}')


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--stamq"], "no pass is named 'stamq'; did you mean 'stamp'?"),
        (["--cse"], "the passes are "),
        (["--stamp=size=1"], "no option 'size'; its options are count, loud, dir-name, side"),
        (["--stamp=count=x"], "must be an integer"),
        (["--stamp=loud=yes"], "must be true or false"),
        (["--stamp=side=up"], "must be left or right"),
        (["-pass-pipeline=builtin.module(stamp"], "lacks a ')'"),
        (["--pass-pipeline=stamp stamp"], "cannot read the pass pipeline"),
        (["--pass-pipeline=aie.device(object)"], "runs on 'builtin.module', not on 'aie.device'"),
        (["--pass-pipeline=stamp", "--stamp"], "cannot be used together"),
        (["--split-input-file=maybe"], "takes true or false"),
    ],
)
def test_wrong_usage_exits_with_2(flags, message):
    done = run(*flags)
    assert (done.exit_code, done.stdout) == (2, "")
    assert message in done.stderr


def test_a_wrong_pass_from_python_is_an_aiekit_error():
    with pytest.raises(Error, match="no pass is named"):
        opt(DEVICES, "nothing")


def test_printing_flags_take_llvms_spellings():
    assert run("-mlir-print-op-generic", "-").stdout == opt(DEVICES, generic=True)
    assert run("--mlir-print-op-generic=false", "-allow-unregistered-dialect").stdout == opt(
        DEVICES
    )
    assert 'loc("<stdin>":2:1)' in run("--mlir-print-debuginfo=1").stdout


@pytest.mark.parametrize("how", ["fail", "damage"])
def test_a_pass_that_fails_writes_no_output(tmp_path, how):
    path = tmp_path / "design.mlir"
    path.write_text(DEVICES)
    output = tmp_path / "earlier.mlir"
    output.write_text("kept")
    done = run(f"--object=how={how}", path, "-o", output)
    assert (done.exit_code, done.stdout, output.read_text()) == (1, "", "kept")
    heads = [line.split(": ")[:2] for line in done.stderr.splitlines()[::3]]
    assert heads == [[f"{path}:1:1", "warning"], [f"{path}:2:1", "error"], [f"{path}:1:1", "note"]]


def test_a_file_can_be_rewritten_in_place(tmp_path):
    path = output = tmp_path / "design.mlir"
    path.write_bytes(b"\xef\xbb\xbf// caf\xe9\r\n" + DEVICES.encode())
    assert run(path, f"-o={output}").stdout == ""
    assert output.read_text() == opt(DEVICES)


@pytest.mark.parametrize("name", ["design.mlir", "./design.mlir", "linked.mlir"])
def test_checking_diagnostics_does_not_replace_the_input(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "design.mlir").write_text(DEVICES)
    (tmp_path / "linked.mlir").hardlink_to("design.mlir")
    done = run("design.mlir", "--verify-diagnostics", "-o", name)
    assert (done.exit_code, (tmp_path / name).read_text()) == (2, DEVICES)
    assert "named twice" in done.stderr


def test_verify_each_finds_damage_that_a_later_pass_hides():
    flags = ("--object=how=damage", "--rename")
    assert run(*flags).exit_code == run(*flags, "--verify-each=false").exit_code == 0
    done = run(*flags, "--verify-each")
    assert (done.exit_code, done.stdout) == (1, "")
    assert "error: redefinition of symbol named 'a'" in done.stderr
    assert "note: the IR became invalid in object" in done.stderr


SEQUENCES = """aie.device(npu2) @a {
  %one = arith.constant 1 : i32
  aie.runtime_sequence @s() { aiex.npu.write32(%one, %one) : i32, i32 }
  aie.runtime_sequence @t() {}
}"""


def test_verify_each_checks_a_nested_op_as_it_is_now():
    assert opt(SEQUENCES, "aie.device(aie.runtime_sequence(stamp),stamp)", verify_each=True)
    with pytest.raises(MlirError, match=r"(?s)redefinition .* invalid in rename"):
        opt(SEQUENCES, "aie.device(stamp,rename{to=same},rename)", verify_each=True)


def test_the_ir_is_printed_after_each_pass_on_the_op_that_it_ran_on():
    pipeline = "aie.device(stamp{count=1}),rename"
    done = run("-p", pipeline, "--mlir-print-ir-after-all")
    assert done.stdout == opt(DEVICES, pipeline)
    dumps = re.split(r"// -----// IR Dump After (.*) //----- //\n", done.stderr)[1:]
    assert dumps[::2] == ["Stamp (stamp)", "Stamp (stamp)", "Rename (rename)"]
    assert dumps[3] == 'aie.device(npu2) @b {\n} {t.log = "(1 False None left)"}\n\n'
    assert dumps[5] == done.stdout + "\n"


def test_an_op_that_uses_outer_values_is_printed_with_them():
    dumps = []
    opt(SEQUENCES, "aie.device(aie.runtime_sequence(stamp))", after_each=dumps.append)
    assert [opt(dump).count("t.log") for dump in dumps] == [1, 2]


def test_python_gets_warnings_as_warnings():
    with pytest.warns(UserWarning, match="<input>:1:1: warning: watch out"):
        opt(DEVICES, "object{how=warn}")


def test_every_failing_part_is_reported_at_its_line_in_the_whole_file():
    with pytest.raises(MlirError) as caught:
        opt("a.b\n// -----\nmodule {}\n// -----\r\n\nc.d", split_input_file=True)
    heads = [line.split(": ")[0] for line in str(caught.value).splitlines()[::3]]
    assert heads == ["<input>:1:1", "<input>:6:1"]


EXPECTING = """// expected-warning @below {{watch out}}
// expected-note@+1 {{because}}
aie.device(npu1) @a {}
aie.device(npu2) @b {} // expected-error-re {{'{{aie\\.[a-z]+}}' op will not}}
"""


def test_expected_diagnostics_are_not_failures():
    done = run("--object", "--verify-diagnostics", text=EXPECTING)
    assert (done.exit_code, done.stdout, done.stderr) == (0, "", "")
    text = "module {}\n// -----\nx.y\n// expected-error @above {{'x.y' is unknown}}"
    assert opt(text, split_input_file=True, verify_diagnostics=True).startswith("module {")


@pytest.mark.parametrize(
    ("old", "new", "messages"),
    [
        (
            "op will",
            "op can",
            ["4:1: error: unexpected error: 'aie.device' op", "was not produced"],
        ),
        ("@+1", "@+2", ["unexpected note: because", '2:4: error: expected note "because" was not']),
        (
            "expected-warning",
            "expected-error",
            ["unexpected warning", 'expected error "watch out"'],
        ),
        ("[a-z]", "[a-z", ["invalid regular expression"]),
    ],
)
def test_expectations_are_really_checked(old, new, messages):
    done = run("--object", "--verify-diagnostics", text=EXPECTING.replace(old, new))
    assert done.exit_code == 1
    for message in messages:
        assert message in done.stderr


def test_an_error_that_never_comes_is_a_failure():
    with pytest.raises(MlirError, match='expected error "boom" was not produced'):
        opt("module {} // expected-error {{boom}}", verify_diagnostics=True)


def test_help_lists_the_passes_and_their_options():
    text = " ".join(run("--help").stdout.split())
    assert "--stamp Adds its options" in text
    assert (
        "count=N Default: 0. loud=true|false Default: false. dir-name=TEXT side=left|right" in text
    )


def test_files_that_cannot_be_read_get_a_message(cli, tmp_path):
    assert "No such file" in cli("opt", tmp_path / "absent.mlir").stderr
    done = cli("opt", stdin=DEVICES.encode("utf-16"))
    assert done.returncode == 1
    assert "<stdin>:1:1: error: this is not UTF-8 text" in done.stderr


def test_xdsl_is_not_imported_for_planning():
    script = """
import sys, aiekit
from aiekit.cli import main
main(["plan", "--mask", "1,0", "--sources", "2", "--dtype", "i32"], standalone_mode=False)
assert not any(name.startswith("xdsl") for name in sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, check=False)
    assert done.returncode == 0, done.stderr
    assert done.stdout


def test_the_lit_harness_passes_and_fails_with_the_run_lines(run_lit, tmp_path):
    path = tmp_path / "source" / "example.mlir"
    path.parent.mkdir()
    path.write_text(
        "// RUN: aie-opt %s | FileCheck %s\n// RUN: absent-tool\n// CHECK: module\nmodule {}\n"
    )
    skip = {"absent-tool": "there is no such tool"}
    run_lit(path, skip=skip)
    with pytest.raises(AssertionError, match="expected string not found"):
        run_lit(path, skip=skip, edits={"CHECK: module": "CHECK: func"})
