"""Every example in docs/mlir.md is run."""

import doctest
import re
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner

from aiekit.cli import main

PAGE = (Path(__file__).parents[2] / "docs/mlir.md").read_text(encoding="utf-8")


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```$", PAGE, re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("block", blocks("console"), ids=lambda block: block.split()[2])
def test_commands_print_what_is_shown(block, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE):
        program, *arguments = shlex.split(command)
        if program == "cat":
            Path(*arguments).write_text(shown)
        else:
            assert CliRunner().invoke(main, arguments, catch_exceptions=False).output == shown


def test_python_gives_what_is_shown():
    examples = doctest.DocTestParser().get_doctest("\n".join(blocks("pycon")), {}, "page", None, 0)
    assert doctest.DocTestRunner().run(examples) == (0, 4)
