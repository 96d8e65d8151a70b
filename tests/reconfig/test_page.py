"""The build steps and the table of schemes in docs/reconfiguration.md."""

import re
from pathlib import Path

import pytest

from aiekit import driver
from manual import Page, run
from reconfig.builders import program

PAGE = Page("docs/reconfiguration.md")
ROWS = re.findall(r"^\| `([WNf][^`]*)` \| `([^`]*)`(.*?) \| `([^`]*)` \|$", PAGE.text, re.MULTILINE)


def test_our_steps_of_an_upstream_build_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    PAGE.run_examples()
    script = "".join(PAGE.blocks("sh")).replace("FILE", "design.mlir")
    steps = re.findall(r"^aiekit [^>\n]*", script, re.MULTILINE)
    assert [run(step).exit_code for step in steps] == [0, 0]
    assert "aiex.npu.write32" in Path("design.mlir").read_text()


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
