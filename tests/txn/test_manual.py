"""Every example in docs/streams.md and docs/lint.md is run, in order, in one folder."""

import doctest
import re
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner

from aiekit.cli import main

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize("page", ["streams.md", "lint.md"])
def test_the_examples_give_what_is_shown(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"^```(\w*)\n(.*?)^```$", (DOCS / page).read_text(), re.M | re.S)
    assert {language for language, _ in blocks} == {"pycon", "console"}
    names = {}
    for language, block in blocks:
        if language == "pycon":
            examples = doctest.DocTestParser().get_doctest(block, names, page, None, 0)
            assert doctest.DocTestRunner().run(examples, clear_globs=False).failed == 0
            names = examples.globs
            continue
        for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.M):
            program, *arguments = shlex.split(command)
            if program == "cat":
                Path(*arguments).write_text(shown)
            else:
                assert CliRunner().invoke(main, arguments, catch_exceptions=False).output == shown
