"""`aiekit compile` on what a build leaves: folders, flags, locations, and what it checks."""

import json
import pickle
import shutil
from pathlib import Path

import pytest

from aiekit import driver, txn
from manual import run
from sequence.designs import BIG, bd, compiled, constants, design, refusal, rtp, task, wait, written

PLAIN = design(task("t") + wait("t"))
CALL = design("aiex.configure @other {}")
UNROUTED = "aie.flow(%shim, DMA : 0, %core, DMA : 0)"


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def put(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text, encoding="utf-8")


@pytest.mark.parametrize(
    "file",
    [
        "build/input_with_addresses.mlir",
        "build/aie.mlir.prj/input_with_addresses.mlir",
        "build/npu_lowered.mlir",
    ],
)
def test_a_folder_stands_for_its_design(file):
    put("build/aie.mlir", "not this one")
    put(file, PLAIN)
    done = run("aiekit compile build -o build/insts.bin")
    assert done.output.startswith(f"read {Path(file)}\n")
    assert Path("build/insts.bin").read_bytes() == bytes(compiled(PLAIN))
    assert run(f"aiekit compile build -o {file}").exit_code == 2


def test_a_folder_gives_its_routed_design_only_to_expand_a_load():
    put("a.prj/input_with_addresses.mlir", CALL + design("", extra=UNROUTED, name="other"))
    done = run("aiekit compile a.prj -o out.bin")
    assert "--no-expand leaves it a load" in done.output
    put("a.prj/physical_with_elfs.mlir", CALL + design("", name="other"))
    assert "physical_with_elfs" in run("aiekit compile a.prj -o out.bin").output
    done = run("aiekit compile a.prj --no-expand -o out.bin")
    assert "input_with_addresses" in done.output
    assert "loads PDI 2: @other" in done.output


def test_a_folder_with_no_design_or_several_is_refused():
    Path("empty").mkdir()
    assert "no input_with_addresses.mlir" in run("aiekit compile empty -o out.bin").output
    for name in "ab":
        put(f"two/{name}.prj/input_with_addresses.mlir", PLAIN)
    assert "several builds" in run("aiekit compile two -o out.bin").output
    assert not Path("out.bin").exists()


@pytest.mark.parametrize(
    "extra",
    [
        "aie.objectfifo @f(%shim, {%core}, 2 : i32) : !aie.objectfifo<memref<4xi32>>",
        "%any = aie.logical_tile<CoreTile>(?, ?)",
    ],
)
def test_an_earlier_stage_is_told_which_file_to_give(extra):
    first, line = refusal(design(task("t"), extra=extra))
    assert "give the input_with_addresses.mlir of its build" in first
    assert line == extra


def test_a_design_placed_by_hand_gets_the_controller_ids_of_its_build():
    bare = design(task("t"), extra="aie.buffer(%core) : memref<4xi32>")
    bare = bare.replace("{controller_id = #aie.packet_info<pkt_type = 0, pkt_id = 15>}", "")
    assert compiled(bare) == compiled(design(task("t")))


@pytest.mark.parametrize(
    ("flags", "value"),
    [("n=0x10", 16), ("0=010", 10), ("%n=-1", 0xFFFFFFFF), ("'n = 1_000'", 1000), ("n=True", 1)],
)
def test_set_takes_integers_as_people_write_them(flags, value):
    put("in.mlir", design(rtp("%n"), "%n: i32"))
    assert run(f"aiekit compile in.mlir --set {flags} -o out.bin").exit_code == 0
    assert written(txn.load("out.bin")) == [value]


@pytest.mark.parametrize("flags", ["n", "n=", "n=1.5", "n=1 --set n=2"])
def test_a_malformed_set_is_wrong_usage(flags):
    put("in.mlir", design(rtp("%n"), "%n: i32"))
    assert run(f"aiekit compile in.mlir --set {flags} -o out.bin").exit_code == 2


def test_the_location_map_reaches_the_source_op():
    inside = bd().rstrip() + ' loc("gemm.py":12:4)\n'
    body = constants(zero=0, one=1, two=2)
    body += f"scf.for %i = %zero to %two step %one {{\n{task('t', inside)}{wait('t')}}}"
    text = design(body)
    entries = json.loads(compiled(text).location_map())["operations"]
    lines = {number: line.partition("(")[0] for number, line in enumerate(text.split("\n"), 1)}
    places = [each["loc"] for each in entries]
    assert [at["file"] if at["file"] != "<input>" else lines[at["line"]] for at in places] == [
        *["gemm.py"] * 2,
        *["aiex.dma_start_task"] * 2,
        "aiex.dma_await_task",
    ] * 2


def test_a_warning_in_a_loop_is_given_once():
    inside = task("t", bd("len = 8 sizes = [4, 1, 1, 8] strides = [64, 0, 0, 1]")) + wait("t")
    body = constants(zero=0, one=1, end=9) + f"scf.for %i = %zero to %end step %one {{{inside}}}"
    assert len(compiled(design(body)).said) == 1


@pytest.mark.parametrize(("words", "warns"), [(63, True), (64, False)])
def test_a_transfer_is_checked_against_its_argument(words, warns):
    type = f"memref<{words}xi32>"
    stream = compiled(design(task("t", bd(buffer=f"%a : {type}")), f"%n: i32, %a: {type}"))
    assert any("argument 1, which has 252 [beyond-argument]" in s for s in stream.said) == warns


@pytest.mark.parametrize("number", [1, 2])
def test_a_patch_is_checked_against_the_arguments(number):
    patch = f"aiex.npu.address_patch {{addr = 0x1d004 : ui32, arg_idx = {number} : i32, "
    body = task("t", start=False) + patch + "arg_plus = 0 : i32}\naiex.dma_start_task(%t)"
    stream = compiled(design(body, f"%a: {BIG}, %n: i32"))
    assert any(f"argument {number}" in line and "-argument]" in line for line in stream.said)


def test_the_emitted_module_has_every_sequence_lowered_that_can_be():
    waiting = design(f"scf.if %flag {{ {task('t')} }}", f"%a: {BIG}, %flag: i1", name="waiting")
    stream = compiled(PLAIN + design(task("t"), name="other") + waiting, expanded_mlir=True)
    assert driver.translate(stream.expanded_mlir) == stream
    assert driver.translate(stream.expanded_mlir, device="other") == compiled(design(task("t")))
    assert stream.expanded_mlir.count("aiex.dma_configure_task") == 1


def test_control_packets_go_beside_the_stream_that_sends_them():
    packet = (
        "aiex.control_packet {{address = {} : ui32, opcode = 0 : i32, stream_id = 0 : i32, "
        "data = array<i32: 1, 2, 3, 4, 5>}}\n"
    )
    channels = "".join(
        f"aie.shim_dma_allocation @ctrlpkt_col0_mm2s_chan{n}(%shim, MM2S, {n})\n" for n in (0, 1)
    )
    put("in.mlir", design(packet.format(0x200400) + packet.format(0x400400), extra=channels))
    assert "control packets in out.bin.ctrlpkt" in run("aiekit compile in.mlir -o out.bin").output
    sent = [
        (t.arg, t.channel, t.offset_bytes, t.moved_bytes) for t in txn.load("out.bin").transfers()
    ]
    assert sent == [(2, 0, 0, 36), (2, 1, 36, 36)]
    assert Path("out.bin.ctrlpkt").stat().st_size == 72
    copy = pickle.loads(pickle.dumps(compiled(Path("in.mlir").read_text())))
    assert bytes(copy.control_packets) == Path("out.bin.ctrlpkt").read_bytes()
    assert "-o has to name a file" in run("aiekit compile in.mlir -o -").output


def test_a_control_packet_reload_compiles_to_the_end(corpus):
    shutil.copytree(corpus / "data/designs/load1_ctrl_npu2", "build")
    command = "aiekit compile build/input.mlir --ctrl-pkt --write-order=dmas-first -o out.bin"
    assert run(command).exit_code == 0
    assert Path("out.bin.ctrlpkt").read_bytes() == Path("build/expanded.ctrlpkt.bin").read_bytes()
    ours, upstreams = (
        [op for op in txn.load(path).ops if not isinstance(op, txn.ops.LoadPdi)]
        for path in ("out.bin", "build/final.bin")
    )
    assert ours == upstreams
    assert "both stay loads" in run(f"{command} --no-expand").output
