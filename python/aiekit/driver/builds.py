"""Finding the file to compile in the folder that a build has left."""

import re
from pathlib import Path

from aiekit.driver.compilation import BUILD_FILE
from aiekit.errors import Error
from aiekit.ir.read.source import Source

_WITH_CORES = "physical_with_elfs.mlir"
_NAMES = (BUILD_FILE, "input_physical.mlir", _WITH_CORES, "npu_lowered.mlir")
"""The earliest stage first."""
_LOADS = re.compile(r"aiex\.(configure|npu\.load_pdi)\b")


def design_in(folder: Path, *, for_loads: bool, for_host: bool = False) -> Path:
    """The design in aiecc's work folder, in an entry of IRON's cache, or in its one `*.prj`.

    A configuration takes routes and core programs, so a later stage is preferred where one is
    needed: `for_host`, or `for_loads` if there are any.
    """
    found = {
        place: files
        for place in (folder, *sorted(folder.glob("*.prj")))
        if (files := [place / name for name in _NAMES if (place / name).is_file()])
    }
    if not found:
        raise Error(
            f"{folder} is a folder with no {BUILD_FILE}; IRON leaves one in each entry of its "
            "cache, and aiecc with --get-input-with-addresses"
        )
    if folder not in found and len(found) > 1:
        raise Error(f"{folder} holds several builds; give one of {', '.join(map(str, found))}")
    files = next(iter(found.values()))
    complete = files[0].with_name(_WITH_CORES)
    if complete in files[1:] and (
        for_host or (for_loads and _LOADS.search(Source.read(files[0]).text))
    ):
        return complete
    return files[0]
