"""Outputs never destroy an input or a file that others write to, and our files are told apart."""

import os
import subprocess
import sys
from pathlib import Path

import click
import pytest

import aiekit
from aiekit import files, txn
from aiekit.cli.clashes import refuse_clashes
from aiekit.containers import Pdi
from aiekit.file_kinds import advice

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs links and /dev/fd")
RELEASED = Path(__file__).parent / "release" / "274e5ec"


@pytest.fixture(autouse=True)
def given(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").write_text("kept")


@posix_only
@pytest.mark.parametrize("other_name", ["in", "./in", "symbolic", "hard"])
def test_an_input_is_known_by_any_name(other_name):
    Path("symbolic").symlink_to("in")
    Path("hard").hardlink_to("in")
    with pytest.raises(click.UsageError, match="named twice"):
        refuse_clashes(["first", "in"], other_name)
    with files.keeping_inputs(), pytest.raises(aiekit.Error, match="one of the inputs"):
        files.note_input("in")
        with files.replacing(other_name) as file:
            file.write(b"lost")
    assert Path("in").read_text() == "kept"


@pytest.mark.parametrize("outputs", [("new", "./new"), ("-", "-")])
def test_two_outputs_cannot_be_one(outputs):
    with pytest.raises(click.UsageError):
        refuse_clashes("in", *outputs)


@posix_only
@pytest.mark.parametrize("name", ["/dev/stdout", "/dev/fd/1"])
def test_the_file_behind_a_descriptor_keeps_what_others_wrote(name):
    command = [sys.executable, "-m", "aiekit", "txn", "asm", RELEASED / "raw.txn", "-o", name]
    with Path("log").open("wb", buffering=0) as log:
        log.write(b"before")
        subprocess.run(command, stdout=log, check=True)
        log.write(b"after")
    stream = bytes.fromhex((RELEASED / "raw.bytes").read_text())
    assert Path("log").read_bytes() == b"before" + stream + b"after"


def test_a_failed_write_changes_nothing():
    with pytest.raises(KeyError), files.replacing("in") as file:
        file.write(b"half")
        raise KeyError
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [("in", "kept")]


@pytest.mark.parametrize(
    ("content", "kind"),
    [
        (bytes(txn.Builder("npu2").finish()), "a TXN stream"),
        ((RELEASED / "raw.txn").read_bytes(), "assembler text"),
        ((RELEASED / "plans.jsonl").read_bytes(), "a stored plan"),
        (b"\xef\xbb\xbf" + (RELEASED / "patch-table.json").read_bytes(), "a patch table"),
        (aiekit.Gather([1, 0], [16], dtype="i32").to_json(), "a gather"),
        ("// a design\r\naie.device(npu2) {}\r\n", "MLIR"),
        ('buffers = ["x"]\nstep = [{ design = "a.pdi" }]\n', "a link plan"),
        ("[ 51.4] amdxdna 0000:c5:00.1: [drm] *ERROR* TXN OP ID: 0x7\n", "the driver's log"),
        (Pdi.empty().data, "a PDI"),
        (Pdi.empty().data.decode(errors="surrogateescape"), "a PDI"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_each_kind_of_file_is_named(content, kind):
    assert advice(content).startswith(f"this is {kind}: ")
    assert advice(content, unless=(kind,)) is None


def test_a_foreign_file_gets_no_advice():
    assert advice(b"\x89PNG\r\n") is None
