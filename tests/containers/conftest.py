"""The real files, and the outside tools that judge what we write."""

import json
import shutil
import subprocess

import pytest

BIF = """all: {{ id_code = 0x14ca8093
extended_id_code = 0x01
image {{ name=aie_image, id=0x1c000000
{{ type=cdo {files} }} }} }}
"""


@pytest.fixture(scope="session")
def real(corpus):
    """The folder of real containers."""
    return corpus / "data" / "containers"


@pytest.fixture(scope="session")
def manifest(real):
    """Gives the entries of some kinds, of which there must be several."""
    text = (real / "manifest.jsonl").read_text(encoding="utf-8")
    entries = [json.loads(line) for line in text.splitlines()]

    def of(*kinds):
        found = [entry for entry in entries if entry["kind"] in kinds]
        assert found
        return found

    return of


@pytest.fixture
def bootgen(missing, tmp_path):
    """Gives the PDI that bootgen makes of these CDOs."""
    if not shutil.which("bootgen"):
        missing("bootgen is not installed (Debian: xilinx-bootgen)")

    def run(cdos):
        for index, cdo in enumerate(cdos):
            (tmp_path / f"{index}.cdo").write_bytes(bytes(cdo))
        files = " ".join(f"file={index}.cdo" for index in range(len(cdos)))
        (tmp_path / "x.bif").write_text(BIF.format(files=files))
        command = ["bootgen", "-arch", "versal", "-image", "x.bif", "-o", "x.pdi", "-w"]
        subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
        return (tmp_path / "x.pdi").read_bytes()

    return run
