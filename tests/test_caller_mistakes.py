"""Arguments of the wrong kind raise `aiekit.Error`, and name the argument."""

import io
import json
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
