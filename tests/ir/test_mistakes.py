"""The wrong file, or the wrong argument, given to an MLIR command or function."""

import copy
import pickle

import numpy as np
import pytest
from click.testing import CliRunner

import aiekit
from aiekit import driver
from aiekit.cli import main

DESIGN = "aie.device(npu2) { aie.runtime_sequence() {} }"
COMMANDS = (["opt"], ["translate", "--aie-npu-to-binary"], ["compile"])


def stream():
    return driver.translate(
        "aie.device(npu2) { aie.runtime_sequence() {"
        " aiex.npu.write32 {address = 4 : ui32, value = 1 : ui32} } }"
    )


OTHER_KINDS = {
    "stream": (lambda: bytes(stream()), "aiekit txn dump"),
    "ELF": (lambda: b"\x7fELF\x01\x01\x01" + bytes(45), "aiekit txn dump"),
    "assembler text": (lambda: stream().to_text().encode(), "aiekit txn asm"),
    "plan": (lambda: aiekit.plan([1, 0], dtype="i32", sources=[2]).to_json().encode(), "from_json"),
}


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command[0])
@pytest.mark.parametrize("kind", OTHER_KINDS)
def test_another_kind_of_file_is_sent_to_what_reads_it(tmp_path, command, kind):
    content, reader = OTHER_KINDS[kind]
    path = tmp_path / "design.mlir"
    path.write_bytes(content())
    done = CliRunner().invoke(main, [*command, str(path), "-o", str(tmp_path / "out")])
    assert done.exit_code == 1
    assert done.stderr.startswith(f"{path}: error: this is ")
    assert reader in done.stderr


FUNCTIONS = {
    driver.opt: (
        "passes generic debuginfo split_input_file verify_diagnostics verify_each after_each"
    ),
    driver.translate: "translation device sequence fold write_order elf_dir",
    driver.compile: "device sequence flow lint expanded_mlir write_order elf_dir",
}


@pytest.mark.parametrize("function", FUNCTIONS)
def test_an_array_for_any_argument_is_an_error_that_names_it(function):
    for name in ["text", "filename", "on_warning", *FUNCTIONS[function].split()]:
        with pytest.raises(aiekit.Error, match=f"^{name} must be"):
            function(**{"text": DESIGN, name: np.arange(2)})


def test_passes_of_no_dimensions_and_text_with_half_a_character_are_errors():
    with pytest.raises(aiekit.Error, match="passes must be"):
        driver.opt(DESIGN, np.array(1))
    with pytest.raises(aiekit.Error, match=r"U\+D800"):
        driver.opt('module attributes {a.b = "\ud800"} {}')


@pytest.mark.parametrize(
    "duplicate", [copy.copy, copy.deepcopy, lambda error: pickle.loads(pickle.dumps(error))]
)
def test_an_mlir_error_keeps_its_place_when_copied(duplicate):
    with pytest.raises(driver.MlirError) as caught:
        driver.opt("\naie.tile(0, two)", filename="tiles.mlir")
    twin = duplicate(caught.value)
    assert (type(twin), str(twin)) == (driver.MlirError, str(caught.value))
    assert (twin.file, twin.line, twin.column) == ("tiles.mlir", 2, 13)
