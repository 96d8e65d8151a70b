"""docs/passes.md: its examples are run, and its lists are compared with the code."""

import re
from pathlib import Path

import pytest

from aiekit.ir import registry

PAGE = (Path(__file__).parents[2] / "docs/passes.md").read_text(encoding="utf-8")
EXAMPLE = re.compile(r"```console\n\$ cat (\S+)\n(.*?)\$ aiekit ([^\n]*)\n(.*?)```", re.DOTALL)


def test_the_examples_print_what_is_shown(cli, tmp_path):
    examples = EXAMPLE.findall(PAGE)
    assert len(examples) == PAGE.count("```console") > 0
    for name, text, arguments, shown in examples:
        (tmp_path / name).write_text(text)
        done = cli(*arguments.split(), cwd=tmp_path)
        assert (done.stdout + done.stderr).splitlines() == shown.splitlines()


@pytest.mark.parametrize("dialect", ["ptr", "handshake"])
def test_the_listed_ops_have_custom_syntax(dialect):
    row = re.search(rf"^\| `{dialect}`, [^|]*\|(.*)", PAGE, re.MULTILINE)[1]
    names = re.findall(r"`(\w+)`", row)
    assert names
    assert all(registry.spellings(f"{dialect}.{name}")[0].has_syntax() for name in names)
