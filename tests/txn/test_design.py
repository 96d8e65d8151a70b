"""The model of a configured array."""

import json
import pickle
import re
from xml.etree import ElementTree

import pytest

from aiekit import Error, driver, hw, txn
from reconfig.builders import device, sequence
from txn.arrays import RELAY, design_of

SHIM = "%s = aie.tile(0, 0)\n"
MUX = "aie.shim_mux(%s) { aie.connect<DMA : 0, North : 3> aie.connect<North : 2, DMA : 0> }\n"


def test_routes_tasks_and_locks():
    design = design_of(RELAY)
    assert design.route_texts() == [
        "shim(0,0) MM2S0 -> mem(0,1) S2MM0",
        "mem(0,1) MM2S0 -> shim(0,0) S2MM0",
    ]
    assert [str(route) for route in design.routes] == design.route_texts()
    assert design.routes[0].hops == (
        ((0, 0), ("South", 3), ("North", 0)),
        ((0, 1), ("South", 0), ("DMA", 0)),
    )
    mem = hw.Tile(0, 1)
    assert (design.tiles, design.locks) == (((0, 0), mem), {(mem, 0): 2})
    inward = design.tasks[0]
    assert (str(inward.channel), inward.ring) == ("mem(0,1) S2MM0", True)
    assert inward.bds[1] == (1, 4096, (mem, 0, -1), (mem, 1, 1), None)
    assert design.is_routed(col=0, direction="MM2S", channel=0)
    assert not design.is_routed(col=0, direction="S2MM", channel=1)
    assert pickle.loads(pickle.dumps(design)).routes == design.routes


def test_a_shim_channel_needs_its_mux():
    box = "aie.switchbox(%s) { aie.connect<South : 3, South : 2> }\n"
    assert design_of(SHIM + box + MUX).route_texts() == ["shim(0,0) MM2S0 -> shim(0,0) S2MM0"]
    assert design_of(SHIM + box).routes == ()


def test_a_packet_takes_the_first_rule_that_matches():
    box = """aie.switchbox(%s) {
      %a = aie.amsel<0> (0)
      %b = aie.amsel<0> (1)
      aie.masterset(South : 2, %a)
      aie.masterset(TileControl : 0, %b)
      aie.packet_rules(South : 3) { aie.rule(31, 5, %a) aie.rule(28, 4, %b) }
    }
    """
    assert design_of(SHIM + box + MUX).route_texts() == [
        "shim(0,0) MM2S0 -> shim(0,0) TileControl0 (packets 4, 6, 7)",
        "shim(0,0) MM2S0 -> shim(0,0) S2MM0 (packet 5)",
    ]


def test_packets_that_go_round_in_a_loop_are_followed_once():
    box = """aie.switchbox(%s) {
      %a = aie.amsel<0> (0)
      aie.masterset(FIFO : 0, %a)
      aie.packet_rules(South : 3) { aie.rule(0, 0, %a) }
      aie.packet_rules(FIFO : 0) { aie.rule(0, 0, %a) }
    }
    """
    assert design_of(SHIM + box + MUX).routes == ()


def test_programs_and_running_cores():
    builder = txn.Builder("npu2")
    builder.blockwrite(hw.Tile(1, 2).address(0x20010), [1, 2, 3])
    builder.write32(hw.Tile(1, 3).address(0x20000), 1)
    builder.maskwrite32(hw.Tile(1, 3).address(0x32000), 1, 1)
    design = txn.Design(builder.finish())
    assert (design.programs, design.running) == ({(1, 2): 28, (1, 3): 4}, ((1, 3),))


def test_a_teardown_leaves_no_route_and_no_task():
    steps = "aiex.npu.write_config @a\naiex.npu.write_teardown @a"
    design = txn.Design(driver.translate(device(RELAY, "a") + device(sequence(steps))))
    assert (design.routes, design.tasks) == ((), ())


def test_the_picture_names_each_route_and_keeps_its_title_text():
    title = '</text><script>&"\0'
    root = ElementTree.fromstring(design_of(RELAY).to_svg(title))
    texts = [each.text for each in root.iter()]
    assert title[:-1] + "\ufffd" in texts
    assert "shim(0,0) MM2S0 -> mem(0,1) S2MM0" in texts
    ElementTree.fromstring(txn.Design(txn.Builder("npu2").finish()).to_svg())


@pytest.mark.parametrize(
    "given", [{"col": -1}, {"col": "0"}, {"channel": 1 << 70}, {"direction": "up"}]
)
def test_a_slip_is_an_error(given):
    with pytest.raises(Error):
        design_of(RELAY).is_routed(**{"col": 0, "direction": "MM2S", "channel": 0} | given)
    with pytest.raises(Error, match="Stream of writes"):
        txn.Design(given)


def test_upstreams_router_has_routed_every_channel_that_a_design_names(corpus):
    checked = 0
    for line in (corpus / "data/designs/manifest.jsonl").read_text().splitlines():
        folder = corpus / "data/designs" / json.loads(line)["name"]
        if not (folder / "config.bin").exists():
            continue
        design, text = (
            txn.Design(txn.load(folder / "config.bin")),
            (folder / "input.mlir").read_text(),
        )
        # Two designs declare @ctrl0 for replies that they never ask for.
        named = re.findall(r"shim_dma_allocation @(?!ctrl0)\S+\(%\w+_(\d)_0, (\w+), (\d)", text)
        for col, direction, channel in named:
            assert design.is_routed(col=int(col), direction=direction, channel=int(channel)), folder
            checked += 1
    assert checked > 100
