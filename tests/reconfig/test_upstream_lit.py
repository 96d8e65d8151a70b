"""Upstream's own tests, with the adjustments that the corpus's READMEs ask for."""

import json
import re

import pytest

from aiekit import driver
from reconfig.builders import elf, writes

NO_CERT_OR_EMITC = {
    ".cert.mlir": "needs upstream's aie-npu-to-cert",
    ".cpp.mlir": "needs upstream's convert-aiex-to-emitc",
}
NO_DECOMPILER = {"txn2mlir.py": "needs upstream's txn2mlir.py"}
ADJUSTMENTS = {
    "expand-load-pdi/write_config.mlir": {"skip": NO_CERT_OR_EMITC},
    "expand-load-pdi/write_teardown.mlir": {"skip": NO_CERT_OR_EMITC},
    "expand-load-pdi/teardown.mlir": {
        "edits": {"needs for the device's init entry": "reserves under init-entry"}
    },
    "expand-load-pdi/loc_preservation.mlir": {
        "edits": {"--aie-expand-load-pdi ": "--aie-expand-load-pdi=inline-config=true "}
    },
    "npu-to-binary/txn2mlir/roundtrip_npu1_1col.mlir": {"skip": NO_DECOMPILER},
    "npu-to-binary/txn2mlir/roundtrip_npu1_4col.mlir": {"skip": NO_DECOMPILER},
    "npu-to-binary/txn2mlir/roundtrip_npu1_extras.mlir": {"skip": NO_DECOMPILER},
}
NOT_RUN = {
    "configuration/switches_before_dma_start.mlir": "needs aie-generate-cdo; its writes are below",
}
FILES = {
    "expand-load-pdi": """ctrlpkt_reload_keeps_overlay ctrlpkt_reload_skips_overlay_rules
        loc_preservation odd_reset_count_parity shared_blockwrite_data switchbox_config_multiple
        teardown teardown_shim_dma teardown_unnamed_load write_config write_teardown
        verifier/bad_load_pdi verifier/bad_write_config verifier/write_teardown""",
    "npu-to-binary": """loc_sidecar loc_sidecar_regdb npu2_1col_header npu2_instgen
        npu2_instgen_multiple_devices npu_address_patch_ddr_offset npu_instgen
        npu_blockwrite_instgen npu_runtime_operand_error txn2mlir/roundtrip_npu1_1col
        txn2mlir/roundtrip_npu1_4col txn2mlir/roundtrip_npu1_extras""",
    "configuration": """control_packets convert_aie_to_ctrl_pkts loc_merged_blockwrite
        loc_preservation loc_roundtrip""",
}
TESTS = [f"{folder}/{name}.mlir" for folder, names in FILES.items() for name in names.split()]


@pytest.fixture
def lit(corpus):
    return corpus / "data" / "lit"


def test_every_file_is_run_or_has_a_reason(lit):
    files = (path for folder in FILES for path in (lit / folder).rglob("*.mlir"))
    assert {path.relative_to(lit).as_posix() for path in files} == {*TESTS, *NOT_RUN}


@pytest.mark.parametrize("name", TESTS)
def test_lit(lit, run_lit, tmp_path, name):
    folder = tmp_path / "convert_aie_to_ctrl_pkts_elfs"
    folder.mkdir()
    (folder / "core_0_2.elf").write_bytes(elf((0x70800, bytes(range(0x24))), (0, b"code" * 0x94)))
    run_lit(lit / name, **ADJUSTMENTS.get(name, {}))


def test_switches_come_before_the_dma_starts(lit):
    text = (lit / "configuration/switches_before_dma_start.mlir").read_text()
    checks = re.findall(r"CHECK:.*Address: +(\w+).*Data: +(\w+)", text)
    expected = [(int(address, 16), int(value, 16)) for address, value in checks]
    made = writes(driver.translate(driver.opt(text, "convert-aie-to-transaction")))
    assert len(expected) == 4
    assert [write for write in made if write in expected] == expected


def test_location_map_is_upstreams(lit):
    text = (lit / "npu-to-binary/loc_sidecar.mlir").read_text()
    expected = (lit / "npu-to-binary/loc_sidecar.locmap.json").read_text()
    assert driver.translate(text).location_map() == expected
    assert len(json.loads(expected)["operations"]) == 3
