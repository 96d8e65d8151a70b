"""What the expansion and conversion passes do to the IR, and the verifiers of their ops."""

import re

import pytest

from aiekit import driver
from reconfig.builders import OVERLAY, ROUTED, device, load, program, sequence, writes

SAFE = "pdi-scheme=safe"
WORDS = {"write_config": "cfg", "write_teardown": "td", "control_packet": "pkt"}


def expand(text, options="", *more, **keywords):
    return driver.opt(text, [f"--aie-expand-load-pdi={options}", *more], **keywords)


def outline(text):
    """The loads and configurations of a module; a run of packets is one word."""
    found = re.findall(r"load_pdi \{.*?(?:@(\w+)|id = )|(" + "|".join(WORDS) + ")", text)
    words = " ".join(WORDS.get(op, name or "U") for name, op in found)
    return re.sub(r"pkt( pkt)+", "pkt", words).replace("ctrl_pkt_", "").replace("empty_", "e")


def device_names(text):
    return re.findall(r"aie\.device\((\w+)\) @(\w+)", text)


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("W", "", "e0 cfg e1"),
        ("U W W", "", "U e1 cfg e0 cfg"),
        ("W N", "ctrl-pkt=true", "overlay pkt b overlay_copy"),
        ("W C", "", "e0 cfg overlay_copy pkt e1 overlay"),
        ("W W N W", "teardown=true", "e0 cfg td cfg td b e1 cfg td"),
        ("W ; W", "teardown=true init-entry=true", "e0 cfg td cfg td"),
        ("W", SAFE, "enpu2_0 enpu2_1 cfg"),
        ("W X W", SAFE, "enpu2_0 cfg enpu1_1 cfg enpu2_2 cfg"),
        ("C C C", SAFE, "overlay pkt overlay_copy pkt overlay_copy_2 pkt"),
        ("O C", SAFE, "overlay overlay_copy_2 pkt"),
        ("W for{ W } W", SAFE, "enpu2_0 cfg enpu2_1 enpu2_3 cfg enpu2_1 cfg"),
    ],
)
def test_loads(text, options, expected):
    assert outline(expand(program(text), options)) == expected


def test_empty_devices_are_keyed_by_type_only_when_safe():
    assert device_names(expand(program("W W X")))[:2] == [("npu2", "empty_1"), ("npu2", "empty_0")]
    assert ("npu1", "empty_npu1_2") in device_names(expand(program("W W X"), SAFE))


def test_safe_never_takes_a_users_device_for_a_reset():
    text = device(ROUTED, "empty_npu2_0") + program("W W")
    assert outline(expand(text, SAFE)) == "enpu2_0_1 cfg enpu2_1 cfg"


def test_only_upstreams_scheme_hands_the_id_on():
    text = device("", "a") + device(sequence(load("a", ", id = 7 : i32, size = 9 : i32")))
    assert "@empty_0, expand_mode = 0 : i32, id = 7 : i32, size = 9 : i32}" in expand(text)
    assert "id = 7" not in expand(text, SAFE)


def test_pdi_ids_follow_the_modules_order():
    text = expand(program("W U N"), "", "--aie-assign-pdi-ids")
    assert re.findall(r"aiecc.pdi_id = (\d+)", text) == list("123456")
    ids = re.findall(r"load_pdi .*\bid = (\d+)", text)
    assert (outline(text), ids) == ("e0 cfg U b e1", ["2", "99", "4", "1"])


@pytest.mark.parametrize("text", ["W", "W W W ; W", "C N W", "for{ W if{ X } }"])
def test_the_output_fits_into_an_aiecc_build(text):
    before = program(text)
    after = expand(before, f"{SAFE} inline-config=true")
    added = {name for _, name in device_names(after)} - {name for _, name in device_names(before)}
    assert added
    assert all(name.startswith(("empty_", "ctrl_pkt_overlay")) for name in added)
    assert after.count("load_pdi") == after.count("expand_mode = 0 : i32")
    assert "write_config" not in after
    for second in ("", "ctrl-pkt=true", f"{SAFE} inline-config=true"):
        assert expand(after, second) == after


def test_unlowered_sequences_are_expanded_as_aiecc_needs(corpus):
    text = (corpus / "data/syntax/loadpdi-aie.mlir").read_text()
    after = expand(text, SAFE, "--aie-verify-dispatch")
    assert "write_config" in after
    assert after.count("aiex.dma_") == driver.opt(text).count("aiex.dma_")


FILLED = (
    ROUTED
    + """
aie.buffer(%t) {address = 0 : i32} : memref<4xi32> = dense<[1, 2, 3, -4]> loc("kernel.py":3:1)
aie.buffer(%t) {address = 64 : i32} : memref<4xi32> = dense<[1, 2, 3, -4]> loc(unknown)"""
)


@pytest.mark.parametrize("options", ["", "teardown=true"])
def test_lazy_and_inlined_forms_give_the_same_bytes_and_map(options):
    text = device(FILLED, "a") + device(sequence(load("a") * 2))
    lazy, inlined = (
        driver.translate(expand(text, f"{options} {form}", "--aie-assign-pdi-ids", debuginfo=True))
        for form in ("", "inline-config=true")
    )
    assert lazy == inlined
    assert lazy.location_map() == inlined.location_map()
    assert '"kernel.py"' in lazy.location_map()
    assert '"unknown"' not in lazy.location_map()


def test_inlining_shares_payloads_and_constants():
    own = 'memref.global "private" @loadpdi_7 : memref<4xi32> = dense<[1, 2, 3, -4]>\n'
    body = f"{load('a')} scf.if %flag {{ {load('a')} }}"
    text = expand(device(FILLED, "a") + device(own + sequence(body)), f"{SAFE} inline-config=true")
    assert re.findall(r"memref.global .*@(\w+)", text) == ["loadpdi_8", "loadpdi_7"]
    assert (text.count("get_global"), text.count("blockwrite")) == (1, 4)
    constants = re.findall(r"arith.constant (\S+)", text)
    assert len(constants) == len(set(constants)) == 4
    assert text.rindex("arith.constant") < text.index("load_pdi")


SHIM_DMA = """%t = aie.tile(0, 0)
%b = aie.external_buffer : memref<4xi32>
aie.shim_dma(%t) { %0 = aie.dma(MM2S, 0) [{ aie.dma_bd(%b : memref<4xi32>) }] aie.end }"""
CTRL = device(sequence(load("a", ", expand_mode = 2 : i32")))


def overlaid(body):
    return device(OVERLAY, "ctrl_pkt_overlay") + device(body, "a") + CTRL


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (program("W"), "init-entry=true", "init-entry requires teardown"),
        (program("C"), "teardown=true", "not implemented for control packet"),
        (program("W if{ W }"), f"teardown=true {SAFE}", "inside a loop or a branch"),
        (
            program("W").replace("@s0", "@reconfig_init"),
            "teardown=true init-entry=true",
            "reserves under init-entry",
        ),
        (device(SHIM_DMA, "a") + device(sequence(load("a"))), "teardown=true", "cannot stop"),
        ("func.func private @empty_0()\n" + program("W"), "", "needs for a device"),
        (device(ROUTED, "a") + CTRL, "", "requires a `@ctrl_pkt_overlay` device"),
        (overlaid(OVERLAY.replace("<5>", "<4>")), "", "TileControl : 0 differently"),
        (
            overlaid(OVERLAY.replace("TileControl", "DMA")),
            "",
            "not set tile (0, 2) master DMA",
        ),
        (overlaid(OVERLAY.replace("{is_ctrl_pkt_overlay}", "")), "", "reload rewrites tile (0, 2)"),
        (overlaid(ROUTED.replace("0, 2", "0, 3")), "", "configures tile (0, 3), but"),
        (program("for{ W }"), "", "follows a load_pdi the firmware skips"),
    ],
    ids=lambda value: value if len(value) < 50 else "",
)
def test_refusals(text, options, message):
    with pytest.raises(driver.MlirError, match=re.escape(message)):
        expand(text, options)


def packet(fields, address=0):
    return f"aiex.control_packet {{address = {address} : ui32, stream_id = 0 : i32, {fields}}}\n"


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (load("nothing"), "@nothing is not a device"),
        ("aiex.npu.write_config @a", "must follow the load_pdi that resets"),
        (load("a") + "aiex.npu.write_config @a", "must follow a load_pdi of an empty device"),
        (load("e") + "aiex.npu.write_config @a", "the firmware skips"),
        ("aiex.npu.write_teardown @a", "must follow the write_config of @a"),
        (packet("opcode = 3 : i32"), "opcode 3"),
        (packet("opcode = 0 : i32"), "at least one word"),
        (packet("opcode = 2 : i32, data = array<i32>"), "at least one word"),
        (packet("opcode = 1 : i32, length = 1 : i32, data = array<i32: 1>"), "cannot have data"),
        (packet("opcode = 1 : i32, length = 5 : i32"), "length from 1 to 4"),
        (packet("opcode = 1 : i32"), "length from 1 to 4"),
    ],
)
def test_verifiers(body, message):
    with pytest.raises(driver.MlirError, match=message):
        driver.opt(device("", "e") + device(ROUTED, "a") + device(sequence(body)))


def packets_in(text):
    found = re.findall(r"control_packet \{address = (\d+) : ui32, data = array<i32: (.*?)>", text)
    return [(int(address) & 0xFFFFF, list(map(int, data.split(",")))) for address, data in found]


def test_control_packets_split_blocks_and_merge_mask_writes():
    body = """%t = aie.tile(0, 2)
      aie.buffer(%t) {address = 16 : i32} : memref<5xi32> = dense<[1, 2, 3, 4, -5]>
      aie.core(%t) { aie.end }"""
    packets = packets_in(driver.opt(device(body), "convert-aie-to-control-packets"))
    assert packets[0] == (0x32000, [2])
    assert packets[17:] == [(16, [1, 2, 3, 4]), (32, [-5]), (0x32000, [1])]


def test_a_field_that_packets_would_lose_is_reported():
    body = """%t = aie.tile(0, 0)
      aie.shim_mux(%t) {
        aie.connect<DMA : 0, North : 3>
        aie.connect<North : 2, DMA : 0>
        aie.connect<DMA : 1, North : 7>
      }"""
    with pytest.warns(UserWarning, match=r":6:\d+: warning: .*clears the bits 0x400 at 0x1f000"):
        driver.opt(device(body), "convert-aie-to-control-packets")


def test_legalize():
    long = packet("opcode = 2 : i32, data = array<i32: 1, 2, 3, 4, 5, 6>", address=8)
    text = driver.opt(device(sequence(long)), "aie.device(aie-legalize-ctrl-packet)")
    assert packets_in(text) == [(8, [1, 2, 3, 4]), (24, [5, 6])]
    assert text.count("opcode = 2") == 2
    with pytest.raises(driver.MlirError, match="past the last 32-bit address"):
        driver.opt(
            device(sequence(long.replace("= 8", "= 4294967292"))), "aie-legalize-ctrl-packet"
        )


def test_conversion_picks_a_device_and_a_free_name():
    text = device(ROUTED, "a") + device(ROUTED + sequence("", "configure"))
    after = driver.opt(text, "convert-aie-to-transaction{device-name=main}")
    assert re.findall(r"runtime_sequence @(\w+)", after) == ["configure0", "configure"]
    with pytest.raises(driver.MlirError, match="No such device: b"):
        driver.opt(text, "aie.device(convert-aie-to-transaction{device-name=b})")


def test_conversion_takes_the_place_of_aiex_configure():
    inner = "aiex.npu.write32 {address = 4 : ui32, value = 5 : ui32}"
    text = device(ROUTED + sequence(f"aiex.configure @main {{ {inner} }}"))
    made = writes(driver.translate(driver.opt(text, "convert-aie-to-transaction")))
    assert made == [(0x23F004, 0x8000_0005), (0x23F114, 0x8000_0000), (4, 5)]
