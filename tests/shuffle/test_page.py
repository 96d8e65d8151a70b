"""The example in docs/shuffles.md that needs IRON."""

import re
import sys
from types import SimpleNamespace

from manual import Page


def test_the_iron_example_names_the_kernel_and_all_its_parameters(monkeypatch):
    def external_function(name, source_string, arg_types):
        parameters = re.search(rf'extern "C" void {name}\(([^)]*)\)', source_string)[1].split(",")
        return ["*" in parameter for parameter in parameters], arg_types

    monkeypatch.setitem(
        sys.modules, "aie.iron", SimpleNamespace(ExternalFunction=external_function)
    )
    names = {}
    exec(*Page("docs/shuffles.md").blocks("python"), names)
    pointers, types = names["transpose16"]
    assert pointers == [type is names["tile"] for type in types]
