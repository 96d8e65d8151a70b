"""The lists in docs/passes.md are compared with the code."""

import re

import pytest

from aiekit.ir.declare import registry
from manual import Page

PAGE = Page("docs/passes.md").text


@pytest.mark.parametrize("dialect", ["ptr", "handshake"])
def test_the_listed_ops_have_custom_syntax(dialect):
    row = re.search(rf"^\| `{dialect}`, [^|]*\|(.*)", PAGE, re.MULTILINE)[1]
    names = re.findall(r"`(\w+)`", row)
    assert names
    assert all(registry.spellings(f"{dialect}.{name}")[0].has_syntax() for name in names)
