"""The examples in docs/reconfiguration.md are run, in order, in one folder."""

import doctest
import re
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner

from aiekit import driver
from aiekit.cli import main
from reconfig.builders import program

PAGE = (Path(__file__).parents[2] / "docs/reconfiguration.md").read_text(encoding="utf-8")


def examples(language):
    return "".join(re.findall(rf"^```{language}\n(.*?)^```$", PAGE, re.MULTILINE | re.DOTALL))


def run(command):
    return CliRunner().invoke(main, shlex.split(command), catch_exceptions=False)


def test_the_examples_give_what_is_shown(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for entry in examples("console").split("$ ")[1:]:
        (tool, _, rest), shown = entry.split("\n")[0].partition(" "), entry.partition("\n")[2]
        if tool == "cat":
            Path(rest).write_text(shown)
        else:
            assert run(rest).output == shown
    session = doctest.DocTestParser().get_doctest(examples("pycon"), {}, "page", None, 0)
    assert doctest.DocTestRunner().run(session) == (0, 6)

    steps = re.findall(r"^aiekit ([^>\n]*)", examples("sh").replace("FILE", "design.mlir"), re.M)
    assert [run(step).exit_code for step in steps] == [0, 0]
    assert "aiex.npu.write32" in Path("design.mlir").read_text()


ROWS = re.findall(r"^\| `([WNf][^`]*)` \| `([^`]*)`(.*?) \| `([^`]*)` \|$", PAGE, re.MULTILINE)


@pytest.mark.parametrize("row", range(6))
def test_the_table_of_schemes(row):
    notation, alternate, remark, safe = ROWS[row]
    text = program(notation.replace("{", "{ ").replace("}", " }"))
    for scheme, shown in (("alternate", alternate), ("safe", safe)):
        expand = f"--aie-expand-load-pdi=pdi-scheme={scheme}"
        inlined = driver.opt(text, [f"{expand} inline-config=true"])
        loaded = re.findall(r"device_ref = @(?:empty_(?:npu2_)?(\d)|b)", inlined)
        assert loaded == re.findall(r"e(\d)|N", shown)
        if scheme == "alternate" and "unsafe" in remark:
            with pytest.raises(driver.MlirError, match="not reset"):
                driver.opt(text, [expand, "--aie-verify-dispatch"])
        else:
            driver.opt(text, [expand, "--aie-verify-dispatch"])
