"""Every example in docs/shuffles.md is run, and its picture is drawn again."""

import doctest
import re
import shlex
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from aiekit.cli import main

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/shuffles.md").read_text(encoding="utf-8")


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```$", PAGE, re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("block", blocks("console"), ids=lambda block: block[2:40])
def test_commands_print_what_is_shown(block, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("docs").mkdir()
    for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE):
        program, *arguments = shlex.split(command)
        if program == "cat":
            Path(*arguments).write_text(shown)
            continue
        output = CliRunner().invoke(main, arguments, catch_exceptions=False).output
        assert output.rstrip() == shown.rstrip()
        for written in Path("docs").iterdir():
            assert written.read_text() == (ROOT / written).read_text(), f"run again: {command}"


def test_python_gives_what_is_shown():
    examples = doctest.DocTestParser().get_doctest("\n".join(blocks("pycon")), {}, "page", None, 0)
    results = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(examples)
    assert results.attempted > 20
    assert results.failed == 0


def test_the_iron_example_names_the_kernel_and_all_its_parameters(monkeypatch):
    def external_function(name, source_string, arg_types):
        parameters = re.search(rf'extern "C" void {name}\(([^)]*)\)', source_string)[1].split(",")
        return ["*" in parameter for parameter in parameters], arg_types

    monkeypatch.setitem(
        sys.modules, "aie.iron", SimpleNamespace(ExternalFunction=external_function)
    )
    names = {}
    exec(*blocks("python"), names)
    pointers, types = names["transpose16"]
    assert pointers == [type is names["tile"] for type in types]


def test_the_examples_in_the_help_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("gathers.jsonl").touch()
    for name in ("plan", "modes"):
        examples = re.findall(
            r"^ {4}aiekit (.*)", CliRunner().invoke(main, [name, "-h"]).output, re.M
        )
        assert {CliRunner().invoke(main, shlex.split(line)).exit_code for line in examples} == {0}
