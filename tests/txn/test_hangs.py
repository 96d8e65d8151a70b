"""Lint and explain that know the design."""

import json
import re
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner

from aiekit import Error, containers, driver, hw, txn
from aiekit.cli.txn import command
from aiekit.txn import ops
from reconfig.builders import device, load
from txn.arrays import RELAY, THROUGH_CORE, design_of, writes_of
from txn.samples import MEM, S2MM0_QUEUE, TOKEN, VALID, build, tile_bd, transfer

CHANNEL = {"col": 0, "channel": 0, "dtype": "i32"}


def round_trip(sent=4096, taken=4096, *, fill=None, drain=None, before=None):
    """Ops 0 to 2 send, 3 to 5 receive, and 6 waits."""
    builder = txn.TransferBuilder("npu2")
    if before:
        before(builder.raw)
    if sent:
        builder.fill(arg=0, sizes=[sent], **CHANNEL | (fill or {}))
    builder.wait(builder.drain(arg=1, sizes=[taken], **CHANNEL | (drain or {})))
    return builder.finish()


def found(stream, design, **options):
    design = design_of(design, **options) if isinstance(design, str) else design
    return [(each.severity, each.code, each.op) for each in stream.lint(design=design)]


def message(stream, body):
    return stream.lint(design=design_of(body))[0].message


@pytest.mark.parametrize("body", [RELAY, THROUGH_CORE], ids=["relay", "core"])
@pytest.mark.parametrize("words", [1024, 3072, 1 << 30])
def test_a_stream_that_suits_its_design_is_clean(body, words):
    assert found(round_trip(words, words), body) == []


def test_a_channel_without_a_route():
    stream = round_trip(drain={"channel": 1})
    assert found(stream, RELAY)[:2] == [
        ("error", "unrouted-channel", 5),
        ("error", "endless-wait", 6),
    ]
    assert "shim(0,0) S2MM1 has no route, as the mux of shim(0,0)" in message(stream, RELAY)
    assert stream.lint() == []


@pytest.mark.parametrize(
    ("dropped", "gap"),
    [
        ("<South : 0, DMA : 0>", "the switch of mem(0,1) passes nothing on from South : 0"),
        ("<DMA : 0, South : 0>", "the switch of mem(0,1) sends nothing to South : 0"),
        ("<South : 3, North : 0>", "the switch of shim(0,0) passes nothing on from South : 3"),
    ],
)
def test_the_gap_in_a_route_is_named(dropped, gap):
    assert gap in message(round_trip(), RELAY.replace(f"aie.connect{dropped}", ""))


def test_a_far_end_that_is_never_started():
    body = RELAY.replace("dma_start(S2MM, 0", "dma_start(S2MM, 2")
    assert found(round_trip(), body)[0] == ("error", "idle-far-end", 2)
    assert "mem(0,1) S2MM0 has been given no task" in message(round_trip(), body)


def test_a_gap_in_the_design_behind_a_core():
    body = THROUGH_CORE.replace("aie.connect<South : 0, DMA : 0>", "")
    assert found(round_trip(sent=0), body) == [("warning", "broken-path", 3)]


def test_a_column_outside_the_partition():
    stream = round_trip(fill={"col": 1})
    assert found(stream, THROUGH_CORE, columns=1)[0] == ("error", "outside-partition", 0)
    assert found(stream, THROUGH_CORE)[0] == ("error", "unrouted-channel", 2)


def test_a_bd_that_nobody_wrote():
    stream = round_trip(before=lambda raw: raw.write32(0x1D214, 9))
    assert ("error", "unwritten-bd", 0) in found(stream, THROUGH_CORE)


def test_a_partly_filled_buffer_is_blamed_on_the_push_that_leaves_it():
    builder = txn.TransferBuilder("npu2")
    for words in (512, 512, 1000, 1024):
        builder.fill(arg=0, sizes=[words], **CHANNEL)
    builder.wait(builder.drain(arg=1, sizes=[1024], **CHANNEL))
    assert found(builder.finish(), THROUGH_CORE) == [("warning", "partial-buffer", 8)]
    assert "BD 0 of core(0,2) S2MM0 has received only 4000 of its 4096 bytes" in message(
        builder.finish(), THROUGH_CORE
    )


def test_a_partly_drained_buffer():
    assert found(round_trip(1024, 1000), THROUGH_CORE) == [("warning", "partial-buffer", 5)]


@pytest.mark.parametrize(
    ("sent", "change", "cause"),
    [
        (4095, ("", ""), "shim(0,0) MM2S0 has no task after that of op 2"),
        (4096, ("init = 2", "init = 0"), "waits in a circle"),
        (4096, ("%empty, Release, 1", "%empty, Release, 0"), "lock 0 of mem(0,1) runs out"),
        (4096, ("%full, Release", "%empty, Release"), "lock 1 of mem(0,1) runs out"),
    ],
)
def test_a_wait_that_the_counts_cannot_end(sent, change, cause):
    first, *_ = round_trip(sent).lint(design=design_of(RELAY.replace(*change)))
    assert (first.severity, first.code, first.op) == ("error", "endless-wait", 6)
    assert cause in first.message


def test_waiting_for_an_input_that_overfills_the_buffers():
    def sent_first(words):
        builder = txn.TransferBuilder("npu2")
        builder.wait(builder.fill(arg=0, sizes=[words], **CHANNEL))
        builder.wait(builder.drain(arg=1, sizes=[words], **CHANNEL))
        return builder.finish()

    assert found(sent_first(2048), RELAY) == []
    assert found(sent_first(8192), RELAY) == [("error", "endless-wait", 3)]


def test_an_input_that_nothing_takes_in_full():
    assert found(round_trip(8192, 1024), RELAY) == [("warning", "stuck-transfer", 2)]


def test_a_core_may_give_any_lock_that_it_reaches():
    assert found(round_trip(1024, 8192), THROUGH_CORE.replace("init = 2", "init = 0")) == []
    idle = THROUGH_CORE.replace("aie.core(%tile) { aie.end }", "")
    assert found(round_trip(), idle) == [("error", "endless-wait", 6)]
    neighbour = "%{0} = aie.tile({1}, {2})\naie.core(%{0}) {{ aie.end }}"
    assert found(round_trip(), idle + neighbour.format("east", 1, 2)) == []
    assert found(round_trip(), idle + neighbour.format("far", 0, 4)) != []


def test_an_input_of_a_core_that_is_missing_or_late():
    assert found(round_trip(sent=0), THROUGH_CORE) == [("warning", "idle-channel", 3)]
    builder = txn.TransferBuilder("npu2")
    builder.wait(builder.drain(arg=1, sizes=[1024], **CHANNEL))
    builder.fill(arg=0, sizes=[1024], **CHANNEL)
    assert "MM2S0 is given no task before op 6" in message(builder.finish(), THROUGH_CORE)


def test_a_lock_that_the_stream_sets_counts():
    body, empty = RELAY.replace("init = 2", "init = 0"), hw.Tile(0, 1).address(0xC0000)
    assert found(round_trip(before=lambda raw: raw.write32(empty, 1)), body) == []


@pytest.mark.parametrize(("value", "findings"), [(2, []), (3, [("error", "endless-wait", 3)])])
def test_a_poll_of_a_lock(value, findings):
    builder = txn.TransferBuilder("npu2")
    builder.fill(arg=0, sizes=[2048], **CHANNEL)
    builder.raw.maskpoll32(hw.Tile(0, 1).address(0xC0010), value, 63)
    builder.wait(builder.drain(arg=1, sizes=[2048], **CHANNEL))
    assert found(builder.finish(), RELAY) == findings


@pytest.mark.parametrize(
    "before",
    [
        lambda raw: raw.write32(hw.Tile(0, 1).address(0xA0000), 8),  # a BD of a running ring
        lambda raw: raw.write32(hw.Tile(0, 1).address(0xA0600), 1 << 16),  # finish on TLAST
        lambda raw: raw.address_patch(0x1D020, 2, 0),  # a length from the host
    ],
)
def test_what_is_unknown_is_no_finding(before):
    stream = round_trip(100, before=before)
    assert stream.lint(design=design_of(RELAY)) == stream.lint()


def test_control_packets_end_the_checks():
    body = RELAY.replace(
        "aie.connect<South : 0, DMA : 0>", "aie.connect<South : 0, TileControl : 0>"
    )
    assert found(round_trip(), body) == []


def test_a_token_that_the_design_asks_for():
    body = (
        RELAY
        + """%x = aie.external_buffer : memref<1024xi32>
      aie.shim_dma(%shim) {
        %0 = aie.dma(S2MM, 0) [{ aie.dma_bd(%x : memref<1024xi32>) {bd_id = 5 : i32} }]
        aie.end
      }"""
    )
    builder = txn.TransferBuilder("npu2")
    builder.fill(arg=0, sizes=[1024], **CHANNEL)
    builder.raw.sync(0, 0, 0, 0)
    assert [each.code for each in builder.finish().lint()] == ["sync-without-token"]
    assert found(builder.finish(), body) == []
    assert "never ends" in builder.finish().explain(3)
    assert "never ends" not in builder.finish().explain(3, design=design_of(body))


MEM_S2MM4 = MEM | 0xA0624


def with_bds(*bds, **options):
    return txn.Design(build([*writes_of(RELAY).ops, *bds]), **options)


@pytest.mark.parametrize(
    ("last", "code"),
    [
        ({"word": 0x40000}, "unreachable-memory"),
        ({"lock": 130}, "unreachable-lock"),
        ({"next": 30}, "bd-out-of-reach"),
    ],
)
def test_the_chain_rules_hold_for_the_designs_bds(last, code):
    design = with_bds(tile_bd(MEM, 8, next=9), tile_bd(MEM, 9, **last))
    push = ops.Write32(MEM_S2MM4, 8)
    assert found(build([push]), design)[0] == ("error", code, 0)
    for change in (tile_bd(MEM, 9), ops.AddressPatch(MEM | 0xA0124, 0, 0)):
        assert code not in [each[1] for each in found(build([change, push]), design)]


@pytest.mark.parametrize(("columns", "warned"), [(1, True), (2, False)])
def test_a_neighbour_beyond_the_partition(columns, warned):
    stream = build([tile_bd(MEM, 8, word=0x40000), ops.Write32(MEM_S2MM4 - 16, 8)])
    assert (("warning", "unreachable-memory", 1) in found(stream, RELAY, columns=columns)) == warned


def test_a_wait_on_a_ring_is_reported_once_whoever_wrote_it():
    ring, patch, push = transfer(5, queue=S2MM0_QUEUE, push=TOKEN, last=VALID | 1 << 26 | 5 << 27)
    rest = [patch, push, *transfer(length=1024), ops.Sync(0, 0, 0, 0)]
    errors = [each for each in found(build(rest), with_bds(ring)) if each[0] == "error"]
    assert errors == [("error", "endless-wait", 5)]
    own = build([ring, *rest])
    assert found(own, RELAY) == [("error", "wait-on-ring", 6)]
    assert "S2MM0 runs a ring of BDs for ever" in own.explain(6, design=design_of(RELAY))


def test_a_mem_tiles_token_needs_a_route():
    builder = txn.TransferBuilder("npu2")
    builder.raw.blockwrite(hw.Tile(0, 1).address(0xA0080), [8, 0x20000, 0, 0, 0, 0, 0, 1 << 31])
    builder.raw.write32(hw.Tile(0, 1).address(0xA0644), 1 << 31 | 4)
    builder.raw.sync(0, 1, 1, 2)
    assert ("warning", "unrouted-token", 2) in found(builder.finish(), RELAY)


def configured(body):
    return lambda raw: [raw.append(op) for op in writes_of(body).ops]


def test_a_streams_own_writes_are_a_design_that_is_presumed():
    assert round_trip(before=configured(RELAY)).lint() == []
    assert writes_of(RELAY).lint() == []
    first, *_ = round_trip(before=configured(RELAY), drain={"channel": 1}).lint()
    assert (first.severity, first.code) == ("warning", "unrouted-channel")
    assert "unless a PDI or an earlier run" in first.message


def test_each_load_brings_its_own_design():
    builder = txn.TransferBuilder("npu2", flow="elf")
    for id in (1, 2, 3):
        builder.raw.load_pdi(id)
        builder.wait(builder.drain(arg=1, sizes=[1024], **CHANNEL))
    designs = {1: design_of(THROUGH_CORE), 2: design_of(RELAY)}
    assert [each for each in found(builder.finish(), designs) if each[0] == "error"] == [
        ("error", "endless-wait", 9)
    ]


def test_every_form_of_a_design(tmp_path):
    pdi = containers.Pdi.from_writes(writes_of(RELAY))
    xclbin = containers.Xclbin.from_pdi(pdi, device="npu2_1col")
    xclbin.save(tmp_path / "a.xclbin")
    for design in (pdi, pdi.data, xclbin, tmp_path / "a.xclbin", writes_of(RELAY)):
        assert found(round_trip(100), design) == [("error", "endless-wait", 6)]
    loading = round_trip(100, before=lambda raw: raw.load_pdi(7))
    elf = containers.Elf.from_kernels({"main:sequence": loading}, pdis={7: pdi}, flow="elf")
    for design in (pdi, elf, {7: pdi}):
        assert found(loading, design)[0] == ("error", "endless-wait", 7)
    assert found(txn.load(elf.data), None)[0] == ("error", "endless-wait", 7)


def test_of_several_pdis_the_kernel_chooses_or_the_best(tmp_path):
    parts = [
        containers.Xclbin.from_pdi(
            containers.Pdi.from_writes(writes_of(body)), device="npu2_1col", kernel=name
        )
        for body, name in ((RELAY, "relay:a"), (THROUGH_CORE, "core:b"))
    ]
    containers.Xclbin.merge(parts).save(tmp_path / "both.xclbin")
    round_trip(1024, 2048).save(tmp_path / "insts.bin")
    words = ["lint", str(tmp_path / "insts.bin"), "--design", str(tmp_path / "both.xclbin")]
    results = [CliRunner().invoke(command, words + more) for more in ([], ["--kernel", "relay"])]
    assert [result.exit_code for result in results] == [0, 1]


@pytest.mark.parametrize(
    ("design", "reason"),
    [
        (5, "expected a path"),
        ({"a": b""}, "PDI ids"),
        (b"\x7fELF", "ELF"),
        (bytes(round_trip()), "not a configuration"),
        ("no/such.xclbin", "cannot read"),
    ],
    ids=["number", "key", "cut", "stream", "missing"],
)
def test_what_is_no_design_is_an_error(design, reason):
    with pytest.raises(Error, match=reason):
        round_trip().lint(design=design)


def test_explain_walks_from_the_wait_to_what_is_missing():
    text = round_trip(3584).explain(6, design=design_of(RELAY))
    assert (
        "The wait of op 6 for shim(0,0) S2MM0 never ends:\n"
        "  1. shim(0,0) S2MM0 needs data from mem(0,1) MM2S0\n"
        "  2. mem(0,1) MM2S0 needs lock 1 of mem(0,1), from mem(0,1) S2MM0\n"
        "  3. mem(0,1) S2MM0 needs data from shim(0,0) MM2S0\n"
        "  4. shim(0,0) MM2S0 has no task after that of op 2, and falls short by 2048 bytes\n"
    ) in text
    assert "clean" not in text


@pytest.mark.parametrize("op", [5, 6, 7, None])
def test_explain_goes_through_a_core_to_a_partly_filled_buffer(op):
    text = round_trip(4000).explain(op, design=design_of(THROUGH_CORE))
    assert "core(0,2) may need lock 1 of core(0,2), from core(0,2) S2MM0" in text
    assert "has received only 3712 of its 4096 bytes" in text
    assert "clean" not in text


def test_explain_stops_at_the_core_if_nothing_is_missing():
    text = round_trip().explain(6, design=design_of(THROUGH_CORE))
    assert "3. core(0,2) runs a program" in text
    assert "depends on no core" in round_trip().explain(6, design=design_of(RELAY))


def test_the_chain_is_marked_on_the_picture(tmp_path):
    stream, design, svg = (str(tmp_path / name) for name in ("insts.bin", "a.pdi", "a.svg"))
    round_trip(3584).save(stream)
    containers.Pdi.from_writes(writes_of(RELAY)).save(design)
    words = ["explain", stream, "--op", "6", "--design", design, "--svg"]
    assert CliRunner().invoke(command, [*words, svg]).exit_code == 0
    root = ElementTree.parse(svg).getroot()
    assert "4. shim(0,0) MM2S0 has no task after that of op 2" in "".join(root.itertext())
    assert sum(each.get("stroke-width") == "2.6" for each in root.iter()) == 2
    before = (tmp_path / "a.pdi").read_bytes()
    assert CliRunner().invoke(command, [*words, design]).exit_code != 0
    assert (tmp_path / "a.pdi").read_bytes() == before
    with pytest.raises(Error, match="needs the design"):
        round_trip().explain(6, svg=svg)


TRANSFERS = """aie.shim_dma_allocation @in(%shim, MM2S, 0)
aie.shim_dma_allocation @out(%shim, S2MM, 0)
aie.runtime_sequence @NAME(%x: memref<4096xi32>) {
  aiex.npu.dma_memcpy_nd(%x[0, 0, 0, 0][1, 1, 1, 2048][0, 0, 0, 1]) {id = 0 : i64, metadata = @in} : memref<4096xi32>
  aiex.npu.dma_memcpy_nd(%x[0, 0, 0, 0][1, 1, 1, 4096][0, 0, 0, 1]) {id = 1 : i64, metadata = @out} : memref<4096xi32>
  aiex.npu.dma_wait {symbol = @out}
}
"""  # noqa: E501


def warnings_of(text, **options):
    warnings = []
    driver.compile(text, on_warning=warnings.append, **options)
    return "\n".join(warnings)


def test_compile_warns_of_what_the_modules_design_cannot_do():
    text = warnings_of(device(RELAY + TRANSFERS))
    assert re.search(r"warning: .* short by 8192 bytes \[endless-wait\].*\n.*dma_wait", text)
    assert warnings_of(device(RELAY + TRANSFERS.replace("1, 2048", "1, 4096"))) == ""


def test_compile_presumes_where_another_sequence_may_have_run():
    text = device(RELAY + TRANSFERS + "aie.runtime_sequence @other() {}")
    assert "unless a PDI or an earlier run" in warnings_of(text, sequence="NAME")


@pytest.mark.parametrize("expand", [True, False])
def test_compile_follows_a_load(expand):
    host = "%shim = aie.tile(0, 0)\n" + TRANSFERS.replace(") {\n", ") {\n" + load("relay"), 1)
    text = warnings_of(device(RELAY, "relay") + device(host), expand=expand)
    assert "short by 8192 bytes [endless-wait]" in text


@pytest.mark.parametrize("how", ["own device", "load", "expanded load"])
def test_compile_refuses_a_device_whose_channel_cannot_reach_its_buffer(how):
    body = RELAY.replace("%b = aie.buffer(%mem)", "%east = aie.tile(1, 1)\n%b = aie.buffer(%east)")

    def compiled(body):
        if how == "own device":
            return warnings_of(device(body + "aie.runtime_sequence @NAME() {}"))
        host = f"aie.runtime_sequence @NAME() {{ {load('relay')} }}"
        return warnings_of(device(body, "relay") + device(host), expand=how != "load")

    assert "unreachable" not in compiled(body)
    with pytest.raises(Error, match="channels 4 and 5 cannot reach") as caught:
        compiled(body.replace("dma_start(S2MM, 0", "dma_start(S2MM, 4"))
    assert str(caught.value).count("[unreachable-memory]") == 1


def test_compile_leaves_a_design_that_is_not_routed_alone():
    assert (
        warnings_of(device(RELAY + "aie.flow(%shim, DMA : 1, %mem, DMA : 1)\n" + TRANSFERS)) == ""
    )


def real_pairs(corpus):
    for config in (corpus / "data/designs").glob("*/config*.bin"):
        name = config.name.removeprefix("config").removesuffix("bin")
        for stream in config.parent.glob("insts.bin" if name == "." else f"insts{name}*.bin"):
            yield config, stream
    folder = corpus / "data/containers"
    for entry in map(json.loads, (folder / "manifest.jsonl").read_text().splitlines()):
        if "insts" in entry:
            yield folder / entry["file"], folder / entry["insts"]


def test_no_real_pair_has_a_finding_about_its_design(corpus):
    pairs = list(real_pairs(corpus))
    assert len(pairs) > 60
    for design, stream in pairs:
        stream = txn.load(stream)
        assert set(stream.lint(design=design)) <= set(stream.lint()), design


def test_a_stream_beside_the_wrong_xclbin(corpus):
    files = corpus / "data/containers/files"
    stream = txn.load(files / "whole-array/insts.txt")
    assert found(stream, files / "single-add/design.xclbin")[0][0] == "error"


@pytest.mark.parametrize(
    ("change", "ends"),
    [
        ({"word": 0x20400}, True),
        ({"length": 512}, False),
        ({"lock": 69}, False),
        ({"valid": 0}, False),
    ],
)
def test_a_bd_that_is_pushed_again_counts_as_it_is_then(change, ends):
    body = RELAY.replace("dma_start(MM2S, 0", "dma_start(MM2S, 2")
    push = ops.Write32(MEM | 0xA0634, 8)
    bds = [tile_bd(MEM, 8, 1024), push, tile_bd(MEM, 8, **{"length": 1024} | change), push]
    output = transfer(queue=S2MM0_QUEUE, push=TOKEN, length=2048)
    stream = build([*bds, *output, ops.Sync(0, 0, 0, 0)])
    assert (("error", "endless-wait", 7) not in found(stream, body)) == ends
