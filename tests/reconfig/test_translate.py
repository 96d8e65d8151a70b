"""`aiekit translate`."""

import json
import struct

import pytest

from aiekit import Error, driver
from aiekit.txn import ops
from reconfig.builders import device, load, sequence

PRELUDE = """%t = aie.tile(1, 2) {controller_id = #aie.packet_info<pkt_type = 1, pkt_id = 27>}
aie.buffer(%t) {address = 1024 : i32, sym_name = "buf"} : memref<8xi32>
aie.buffer(%t) {sym_name = "homeless"} : memref<8xi32>
memref.global "private" constant @words : memref<2xi32> = dense<[1, -1]>
memref.global "private" constant @halves : memref<2xi16> = dense<1>
memref.global "private" constant @huge : memref<9999999999xi32> = dense<1>
"""
VALUES = """%c4 = arith.constant 4 : i32
%ones = arith.constant -1 : i32
%wide = arith.constant 0x100000000 : i64
%words = memref.get_global @words : memref<2xi32>
"""
TILE = 1 << 25 | 2 << 20
NPU = "--aie-npu-to-binary"


def module(body):
    return device(PRELUDE + sequence(VALUES + body))


def blockwrite(name, type, attributes="address = 0 : ui32"):
    got = f"%g = memref.get_global @{name} : memref<{type}>\n"
    return f"{got}aiex.npu.blockwrite(%g) {{{attributes}}} : memref<{type}>"


PATCH = "aiex.npu.address_patch(%c4 : i32) {addr = 8 : ui32, arg_idx = 5 : i32}"
WRITE = "aiex.npu.write32(%c4, %ones) : i32, i32"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (WRITE, ops.Write32(4, 0xFFFF_FFFF)),
        ("aiex.npu.write32 {address = 4 : ui32, value = 5 : ui32}", ops.Write32(4, 5)),
        (
            "aiex.npu.write32(%ones, %c4) {column = 100 : i32, row = 31 : i32} : i32, i32",
            ops.Write32(100 << 25 | 0x1FF_FFFF, 4),
        ),
        ("aiex.npu.write32(%c4, %c4) {column = 1 : i32} : i32, i32", ops.Write32(4, 4)),
        (
            "aiex.npu.maskwrite32(%c4, %c4, %ones) : i32, i32, i32",
            ops.MaskWrite32(4, 4, 0xFFFF_FFFF),
        ),
        ("aiex.npu.maskpoll(%c4, %c4, %ones) : i32, i32, i32", ops.MaskPoll32(4, 4, 0xFFFF_FFFF)),
        (
            blockwrite("words", "2xi32", "address = 2 : ui32, buffer = @buf"),
            ops.BlockWrite(TILE + 1032, data=(1, 0xFFFF_FFFF)),
        ),
        (
            blockwrite("words", "2xi32", "address = 8 : ui32, column = 1 : i32, row = 2 : i32"),
            ops.BlockWrite(TILE + 8, (1, 0xFFFF_FFFF), col=1, row=2),
        ),
        (
            "aiex.npu.sync {column = 9 : i32, row = 8 : i32, direction = 1 : i32,"
            " channel = 7 : i32, column_num = 2 : i32, row_num = 3 : i32}",
            ops.Sync(9, 8, 1, 7, 2, 3),
        ),
        (PATCH, ops.AddressPatch(8, 5, 0x8000_0004)),
        (PATCH.replace("%c4 : i32", "%wide : i64"), ops.AddressPatch(8, 5, 0x1_8000_0000)),
        (PATCH.replace("%c4", "%ones").replace("= 5", "= 4"), ops.AddressPatch(8, 4, 0xFFFF_FFFF)),
        (
            "aiex.npu.load_pdi {id = 3 : i32, size = 16 : i32, address = 4294967296 : ui64}",
            ops.LoadPdi(3, 16, 1 << 32),
        ),
        ("aiex.npu.preempt {level = 2 : ui8}", ops.Preempt(2)),
        ("aiex.npu.create_scratchpad {size = 8 : ui32}", ops.CreateScratchpad(8)),
        (
            "aiex.npu.update_from_scratchpad<mul> {address = 1 : ui32, buffer = @buf,"
            " state_table_idx = 3 : ui8, func_arg = 6 : ui32}",
            ops.UpdateReg(TILE + 1028, 3, 0, 6),
        ),
    ],
)
def test_each_instruction(text, expected):
    assert list(driver.translate(module(text)).ops) == [expected]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (WRITE.replace("%ones", "%word"), "write32 with non-constant address or value"),
        (PATCH.replace("%c4", "%word"), "non-constant arg_plus"),
        (PATCH.replace(") {", ") addr %word : i32 {"), "runtime register address"),
        (WRITE.replace(" :", " {buffer = @buf} :"), "Cannot translate symbolic address"),
        (WRITE.replace(" :", " {column = 128 : i32, row = 0 : i32} :"), "no address holds"),
        (WRITE.replace(" :", " {column = 0 : i32, row = 32 : i32} :"), "no address holds"),
        (blockwrite("halves", "2xi16"), "32-bit integers"),
        (blockwrite("huge", "9999999999xi32"), "limit of 64 MiB"),
        (blockwrite("words", "2xi32", "address = 0 : ui32, buffer = @no"), "'no' not found"),
        (blockwrite("words", "2xi32", "address = 0 : ui32, buffer = @homeless"), "an address"),
        (f"aiex.npu.sync({'%c4, ' * 5}%ones) : {'i32, ' * 5}i32", "sync' op cannot be encoded"),
        ("aiex.npu.load_pdi {id = 65536 : i32}", "load_pdi' op cannot be encoded"),
    ],
)
def test_what_cannot_be_encoded(text, message):
    with pytest.raises(driver.MlirError, match=message):
        driver.translate(module(text))


def packet(fields, address=TILE + 16):
    return f"aiex.control_packet {{address = {address} : ui32, {fields}}}\n"


POKE = packet("opcode = 0 : i32, stream_id = 0 : i32, data = array<i32: -1, 2>")


def test_packets_are_routed_by_their_tile_and_have_odd_parity():
    peek = packet("opcode = 1 : i32, stream_id = 2 : i32, length = 3 : i32", address=4)
    packets = driver.translate(module(POKE + peek), "ctrlpkt-to-bin")
    words = (0x101B, 0x8010_0010, 0xFFFF_FFFF, 2, 0x8000_0000, 0x8260_0004)
    assert bytes(packets) == struct.pack("<6I", *words)
    entries = json.loads(packets.location_map())["operations"]
    assert [(entry["byte_offset"], entry["byte_size"]) for entry in entries] == [(0, 16), (16, 8)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (POKE.replace("-1", "1, 1, 1, 1"), "--aie-legalize-ctrl-packet"),
        (POKE + POKE.replace("stream_id = 0", "stream_id = 32"), ":14:1: .*cannot be encoded"),
    ],
)
def test_packets_that_cannot_be_encoded(text, message):
    with pytest.raises(driver.MlirError, match=message):
        driver.translate(module(text), "ctrlpkt-to-bin")


def test_skipped_ops_get_one_warning_for_each_kind():
    text = module(POKE * 3 + WRITE + f"\nscf.if %flag {{ {WRITE} }}\n" + load("main"))
    said = []
    assert len(driver.translate(text, on_warning=said.append).ops) == 2
    assert len(said) == 3
    assert "skipped, with 2 more like it: it needs --aie-ctrl-packet-to-dma" in said[0]
    assert "'scf.if' op is skipped" in said[1]
    assert "load of PDI 0" in said[2]
    with pytest.warns(UserWarning, match="only control packets are encoded"):
        assert len(driver.translate(text, "ctrlpkt-to-bin")) == 3


TWO = device(sequence("", "one") + sequence(VALUES.partition("%words")[0] + WRITE, "two"), "a")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "No 'main' device in module; --aie-device-name takes a, b"),
        ({"device": "c"}, "No such device: c"),
        ({"device": "b"}, "No runtime sequence in device"),
        ({"device": "a", "sequence": "x"}, "sequence: x; --aie-sequence-name takes one, two"),
        ({"write_order": "any"}, "write_order must be 'switches-first' or 'dmas-first'"),
    ],
)
def test_choosing_wrongly(options, message):
    with pytest.raises(Error, match=message):
        driver.translate(TWO + device("", "b"), **options)


def test_the_first_sequence_is_the_default():
    assert len(driver.translate(TWO, device="a").ops) == 0
    assert len(driver.translate(TWO, device="a", sequence="two").ops) == 1


def test_location_map():
    where = 'loc(callsite("name" at fused["a\\22.py":1:2, "b.py":3:4]))'
    write = "aiex.npu.write32 {address = 2301952 : ui32, value = 1 : ui32}"
    text = driver.translate(module(f"{write} {where}"), device="main").location_map("x.bin")
    files = [
        {"kind": "file", "file": 'a".py', "line": 1, "col": 2},
        {"kind": "file", "file": "b.py", "line": 3, "col": 4},
    ]
    entry = {
        "address": "0x232000",
        "byte_offset": 16,
        "byte_size": 24,
        "opcode": "WRITE32",
        "source_op": "aiex.npu.write32",
        "register": "Core_Control",
        "register_module": "core",
        "loc": {
            "kind": "callsite",
            "callee": {"kind": "name", "name": "name", "child": {"kind": "unknown"}},
            "caller": {"kind": "fused", "children": files},
        },
    }
    whole = {"version": 1, "device": "main", "binary": "x.bin", "operations": [entry]}
    assert text == json.dumps(whole, indent=2, sort_keys=True) + "\n"
    assert json.loads(driver.translate(module("")).location_map())["operations"] == []


def test_command_line(cli, tmp_path):
    text = module(PATCH)
    assert cli("translate", NPU, stdin=text).raw == bytes(driver.translate(text))
    flags = ["-aie-output-binary=false", "--aie-npu-fold-ddr-addr-offset=false"]
    lines = cli("translate", NPU, *flags, stdin=text).stdout.splitlines()
    assert lines == [f"{word:08X}" for word in driver.translate(text, fold=False).words]
    out, locmap = tmp_path / "out.txt", tmp_path / "map.json"
    cli("translate", NPU, *flags, "-o", out, f"--aie-npu-emit-locmap={locmap}", stdin=text)
    assert out.read_text().splitlines() == lines
    assert json.loads(locmap.read_text())["operations"][0]["opcode"] == "ADDRESS_PATCH"
    assert cli("translate", stdin=text).returncode == 2


def test_either_both_files_are_written_or_neither(cli, tmp_path):
    flags = ["-o", tmp_path / "no" / "out.bin", f"--aie-npu-emit-locmap={tmp_path / 'map.json'}"]
    done = cli("translate", NPU, *flags, stdin=module(WRITE))
    assert (done.returncode, list(tmp_path.iterdir())) == (1, [])
    assert "out.bin" in done.stderr
