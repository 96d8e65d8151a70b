"""Every binary of the corpus's designs, made by the steps in its manifest and compared exactly.

The files come from mlir-aie of August 2026. Where the version that we match differs, the expected
bytes are worked out from those files and the difference.
"""

import json
import os
import re
import struct
from functools import cache
from pathlib import Path

import pytest

from aiekit import driver, txn
from aiekit.config.checks.overlay import Overlay

FOLDER = Path(os.environ.get("AIEKIT_CORPUS", ""), "data", "designs")
MANIFEST = FOLDER / "manifest.jsonl"
DESIGNS = [json.loads(line) for line in MANIFEST.open()] if MANIFEST.is_file() else [None]
ORDER = "write-order=dmas-first"
LOAD_PDI_BYTES = 16


def quiet(_warning):
    pass


def without_repeated_packets(text):
    """As `collapsed_across_loads`, on the ops."""
    kept, previous = [], None
    for line in text.splitlines():
        packet = re.search(r"aiex.control_packet {address = (\d+)", line)
        if not packet or packet[1] != previous:
            kept.append(line)
        previous = packet[1] if packet else previous
    return "\n".join(kept)


@cache
def run_opt(text, flag, filename):
    """One of the manifest's `aie-opt` flags, asking for August's write order and inlining."""
    if flag.startswith("--aie-expand-load-pdi"):
        flag += f"{' ' if '=' in flag else '='}inline-config=true {ORDER}"
    if "ctrl-packet-to-dma" in flag:
        text = without_repeated_packets(text)
    flag = flag.replace("{elf-dir=.", "{" + ORDER).replace("aiecc-assign", "aie-assign")
    return driver.opt(text, [flag], filename=filename, on_warning=quiet)


def produce(design, name):
    """What our tools make in place of a file of the design."""
    filename = str(FOLDER / design["name"] / "input.mlir")
    if name == "input.mlir":
        return Path(filename).read_text()
    recipe = design["files"][name]
    result = produce(design, recipe["input"])
    for tool, flag, *more in recipe["steps"]:
        if tool == "aie-opt":
            result = run_opt(result, flag, filename)
            continue
        options = dict(option.split("=") for option in more)
        result = driver.translate(
            result,
            flag.removeprefix("--aie-"),
            device=options["--aie-device-name"],
            sequence=options["--aie-sequence-name"],
            fold=options.get("--aie-npu-fold-ddr-addr-offset") != "false",
            filename=filename,
            on_warning=quiet,
        )
    return result


def with_appended_load(design, golden, *, with_ids):
    """August's stream as the later version writes it, with the parity fix at its end."""
    if design["loads"] % 2 == 0:
        return golden
    stream = bytearray(golden)
    if with_ids and design["loads"] == 1:
        # The appended load brings @empty_1, which goes first and moves every id up.
        for op in txn.Stream(golden).ops:
            if isinstance(op, txn.ops.LoadPdi):
                struct.pack_into("<H", stream, op.offset + 2, op.id + 1)
    stream += struct.pack("<HH12x", 8, 1 if with_ids else 0)
    count, size = struct.unpack_from("<II", stream, 8)
    struct.pack_into("<II", stream, 8, count + 1, size + LOAD_PDI_BYTES)
    return bytes(stream)


def without_pdi_ids(stream):
    words = bytearray(bytes(stream))
    for op in txn.Stream(bytes(stream)).ops:
        if isinstance(op, txn.ops.LoadPdi):
            struct.pack_into("<H", words, op.offset + 2, 0)
    return words


def collapsed_across_loads(packets):
    """August also ORs a reload's first packet into the last of the reload before."""
    addresses = [entry["address"] for entry in json.loads(packets.location_map())["operations"]]
    kept, dropped = [], []
    for packet, address, previous in zip(packets, addresses, [None, *addresses], strict=False):
        (dropped if address == previous else kept).append(packet)
    assert all(packet.data == (0,) for packet in dropped), "only a core's disable is dropped"
    return bytes(txn.ControlPackets(kept))


@pytest.mark.parametrize("design", DESIGNS, ids=lambda design: design and design["name"])
def test_binaries_are_identical(corpus, design, monkeypatch):
    run_opt.cache_clear()
    if design.get("overlay_conflict"):
        with pytest.raises(driver.MlirError, match="a control-packet reload"):
            produce(design, "expanded.mlir")
        # August did not check, so its bytes can be compared all the same.
        monkeypatch.setattr(Overlay, "check_kept_by", lambda *_: None)
        monkeypatch.setattr(Overlay, "check_delivers", lambda *_: None)
    names = {path.name for path in (FOLDER / design["name"]).glob("*.bin")}
    names -= {"config.txn2ctrlpkt.bin"}
    assert names
    for name in sorted(names):
        made, expected = produce(design, name), (FOLDER / design["name"] / name).read_bytes()
        if name in ("expanded.bin", "final.bin"):
            expected = with_appended_load(design, expected, with_ids=name == "final.bin")
        if name == "final.bin" and design["expand_mode"] == "ctrlpkt" and design["loads"] % 2:
            # The appended load is of an overlay, whose copy moves the PDI ids about.
            made, expected = without_pdi_ids(made), without_pdi_ids(expected)
        actual = collapsed_across_loads(made) if name == "expanded.ctrlpkt.bin" else bytes(made)
        assert actual == expected, name
