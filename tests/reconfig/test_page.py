"""The table of schemes in docs/reconfiguration.md."""

import re

import pytest

from aiekit import driver
from manual import Page
from reconfig.builders import program

PAGE = Page("docs/reconfiguration.md")
ROWS = re.findall(r"^\| `([WNf][^`]*)` \| `([^`]*)`(.*?) \| `([^`]*)` \|$", PAGE.text, re.MULTILINE)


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
