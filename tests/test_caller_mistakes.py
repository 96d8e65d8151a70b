"""Arguments of the wrong kind raise `aiekit.Error`, and name the argument."""

import io
import json
import pickle
import subprocess
import sys
from pathlib import Path

import pytest

import aiekit
from aiekit import driver, txn

DESIGN = "aie.device(npu2) {\naie.runtime_sequence() {\naiex.npu.load_pdi {id = 1 : i32}\n}\n}"


@pytest.mark.parametrize("function", [driver.opt, driver.translate, driver.compile])
@pytest.mark.parametrize(
    "wrong",
    [
        {"text": None},
        {"text": DESIGN.encode()},
        {"text": DESIGN.splitlines()},
        {"text": Path("design.mlir")},
        {"filename": None},
        {"filename": "a\0b"},
        {"on_warning": None},
    ],
)
def test_text_filename_and_callback_are_checked(function, wrong):
    with pytest.raises(aiekit.Error, match=f"^{next(iter(wrong))} must be"):
        function(**{"text": DESIGN, **wrong})


@pytest.mark.parametrize("function", [driver.translate, driver.compile])
@pytest.mark.parametrize(
    "wrong", [{"device": ["main"]}, {"sequence": 0}, {"elf_dir": 3}, {"write_order": None}]
)
def test_sequence_options_are_checked(function, wrong):
    with pytest.raises(aiekit.Error, match=f"^{next(iter(wrong))} must be"):
        function(DESIGN, **wrong)


@pytest.mark.parametrize("passes", [None, 3, b"aie-assign-pdi-ids", [["aie-assign-pdi-ids"]]])
def test_passes_are_text(passes):
    with pytest.raises(aiekit.Error, match=r"^passes must be"):
        driver.opt(DESIGN, passes)


def test_a_path_serves_as_a_file_name():
    stream = driver.compile(DESIGN, filename=Path("design.mlir"), lint=False)
    locations = json.loads(stream.location_map(Path("insts.bin")))
    assert locations["binary"] == "insts.bin"
    assert locations["operations"][0]["loc"]["file"] == "design.mlir"


@pytest.mark.parametrize("target", [None, 3, "a\0b", io.StringIO()])
def test_saving_needs_a_path_or_a_binary_file(target):
    with pytest.raises(aiekit.Error, match="a path"):
        txn.Builder("npu2").finish().save(target)


def one_write():
    builder = txn.Builder("npu2")
    builder.write32(0x21F000, 1)
    return builder.finish()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: txn.ControlPacket(0, 7), "sequence of words"),
        (lambda: txn.ControlPackets(txn.ControlPacket(0, (7,))), "a list of"),
        (lambda: txn.ControlPackets([], framing=None), "framing must be"),
        (lambda: txn.Builder().append(txn.ops.Write32(0, 0, padding=7)), "padding must be"),
        (lambda: txn.Patcher(one_write()).value(["a"], col=0, row=2, register=0x1F000), "a str"),
    ],
)
def test_stream_arguments_are_checked(call, message):
    with pytest.raises(aiekit.Error, match=message):
        call()


def test_a_file_must_be_open_in_the_right_direction(tmp_path):
    path = tmp_path / "insts.bin"
    for call, mode, other in ((txn.load, "wb", "rb"), (one_write().save, "rb", "wb")):
        with path.open(mode) as file, pytest.raises(aiekit.Error, match="not open for"):
            call(file)
        with path.open(other) as file:
            pass
        with pytest.raises(aiekit.Error, match="not open for"):
            call(file)


def test_ops_compare_by_value():
    ops = one_write().ops
    assert ops == one_write().ops == [txn.ops.Write32(0x21F000, 1)]
    assert ops != [txn.ops.Write32(0x21F000, 2)]
    assert ops != txn.Builder("npu2").finish().ops


@pytest.mark.parametrize("framing", ["packed", "padded32", "no_stream_header"])
def test_packets_compare_by_value_and_can_be_pickled(framing):
    packets = txn.ControlPackets([txn.ControlPacket(4, (7, 8))], framing=framing)
    assert pickle.loads(pickle.dumps(packets)) == packets
    assert packets != txn.ControlPackets([txn.ControlPacket(4, (7, 9))], framing=framing)


def test_subpackages_need_no_import_of_their_own():
    script = "import aiekit; aiekit.driver.opt, aiekit.txn.load, aiekit.reference.__all__"
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("closed", ["stdin", "stdout", "stderr"])
def test_a_closed_standard_stream_acts_as_an_empty_one(closed):
    script = f"import sys, aiekit.cli; sys.{closed} = None; aiekit.cli.main(['opt'])"
    done = subprocess.run(
        [sys.executable, "-c", script], input=b"", capture_output=True, check=True
    )
    assert done.stderr == b""


def test_asm_does_not_write_over_its_text(cli, tmp_path):
    text = tmp_path / "insts.txn"
    text.write_text(one_write().to_text())
    done = cli("txn", "asm", text.name, "-o", text, cwd=tmp_path)
    assert (done.returncode, text.read_text()) == (2, one_write().to_text())


def test_diff_cannot_read_stdin_twice(cli):
    assert "only one stream" in cli("txn", "diff", "-", "-", stdin=bytes(one_write())).stderr


@pytest.mark.parametrize("first", ["teardown=true", "pdi-scheme=safe"])
def test_commas_between_pass_options_are_named(first):
    with pytest.raises(aiekit.Error, match="by spaces, not by commas"):
        driver.opt(DESIGN, [f"--aie-expand-load-pdi={first},inline-config=true"])


@pytest.mark.parametrize("command", ["plan --batch", "opt", "txn info"])
@pytest.mark.parametrize("name", ["absent", "."])
def test_an_unreadable_input_is_bad_input_and_not_wrong_usage(cli, tmp_path, command, name):
    assert cli(*command.split(), name, cwd=tmp_path).returncode == 1
