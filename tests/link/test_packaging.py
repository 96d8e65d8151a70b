"""`compile -o x.elf` and `compile --xclbin`."""

import json
from collections import Counter
from pathlib import Path

import pytest

from aiekit import driver, txn
from aiekit.containers import Elf, Pdi, pack, read
from link.samples import copy, loads, stream_of
from manual import run

DEVICE = """aie.device({target}) @{name} {{
  %tile = aie.tile(0, 2)
  %lock = aie.lock(%tile, 0) {{init = {init} : i32}}
  aie.runtime_sequence @run(%a: memref<64xi32>, %b: memref<64xi32>, %unused: memref<4xi32>) {{
    {loads}
    aiex.npu.writebd {{bd_id = 0 : i32, buffer_length = 64 : i32, buffer_offset = 0 : i32,
      column = 0 : i32, row = 0 : i32, enable_packet = 0 : i32, out_of_order_id = 0 : i32,
      packet_id = 0 : i32, packet_type = 0 : i32, d0_size = 0 : i32, d0_stride = 0 : i32,
      d0_zero_before = 0 : i32, d0_zero_after = 0 : i32, d1_size = 0 : i32, d1_stride = 0 : i32,
      d1_zero_before = 0 : i32, d1_zero_after = 0 : i32, d2_size = 0 : i32, d2_stride = 0 : i32,
      d2_zero_before = 0 : i32, d2_zero_after = 0 : i32, iteration_current = 0 : i32,
      iteration_size = 0 : i32, iteration_stride = 0 : i32, next_bd = 0 : i32,
      use_next_bd = 0 : i32, valid_bd = 1 : i32, lock_rel_val = 0 : i32, lock_rel_id = 0 : i32,
      lock_acq_enable = 0 : i32, lock_acq_val = 0 : i32, lock_acq_id = 0 : i32}}
    aiex.npu.address_patch {{addr = 0x1d004 : ui32, arg_idx = {arg} : i32, arg_plus = 8 : i32}}
  }}
}}
"""
LOAD = "aiex.npu.load_pdi {device_ref = @other}"


def module(loads="", target="npu2_2col", arg=1):
    main = DEVICE.format(name="main", init=1, loads=loads, target=target, arg=arg)
    other = DEVICE.format(name="other", init=2, loads="", target=target, arg=0)
    return f"module {{\n{main}{other}}}\n"


def compile_file(text, flags):
    Path("design.mlir").write_text(text)
    return run(f"aiekit compile design.mlir {flags}")


def locks(pdi):
    return list(txn.Design(pdi.writes()).locks.values())


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_sequence_that_loads_gives_a_full_elf_with_those_pdis():
    assert "kernel main:run" in compile_file(module(LOAD), "--no-expand -o x.elf").output
    elf = read("x.elf")
    assert (elf.columns, elf.kernels[0].buffers, loads(elf.stream("main:run"))) == (2, 3, [2])
    assert {number: locks(pdi) for number, pdi in elf.pdis.items()} == {2: [2]}
    compile_file(module(LOAD), "-o X.ELF")
    elf = read("X.ELF")
    assert dict(elf.pdis) == dict.fromkeys(loads(elf.stream()), Pdi.empty())
    assert len(elf.pdis) == 2
    assert "from design.mlir:" in run("aiekit txn explain X.ELF --op 0").output


def test_one_that_loads_nothing_gives_an_unfolded_instruction_elf_and_its_xclbin():
    done = compile_file(module(arg=6), "-o x.elf --xclbin x.xclbin")
    assert "an instruction ELF" in done.output
    elf, xclbin = read("x.elf"), read("x.xclbin")
    assert (elf.full, [(it.symbol, it.addend) for it in elf.relocations]) == (False, [("9", 8)])
    assert (xclbin.columns, locks(xclbin.pdi())) == (2, [1])
    assert xclbin.kernels[0].arguments[-1].name == "bo6"


def test_with_the_flow_elf_it_loads_its_own_device():
    compile_file(module(), "--flow elf --no-expand -o x.elf")
    elf = read("x.elf")
    assert [locks(elf.pdis[number]) for number in loads(elf.stream())] == [[1]]
    compile_file(module(), "--flow elf -o x.elf")
    assert list(txn.Design(read("x.elf").stream()).locks.values()) == [1]


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        (module(LOAD, "npu1"), "", "npu1"),
        (module("aiex.npu.load_pdi {id = 5 : i32}"), "", "names no device"),
        (module(LOAD), "--flow xclbin --no-lint", "cannot be put into an instruction ELF"),
        (module("aiex.npu.preempt {level = 1 : ui8}"), "", "preempt"),
        (module(arg=16), "", "cannot be put into an xclbin"),
    ],
    ids=range(5),
)
def test_what_cannot_be_packaged_writes_nothing(text, flags, message):
    done = compile_file(text, f"-o x.elf --xclbin x.xclbin {flags}")
    assert (done.exit_code, message in done.output) == (1, True), done.output
    assert [path.name for path in Path().iterdir()] == ["design.mlir"]


def test_a_folder_gives_the_stage_that_has_the_configuration():
    Path("build").mkdir()
    Path("build/input_with_addresses.mlir").write_text(module().replace("init = 1", "init = 9"))
    Path("build/physical_with_elfs.mlir").write_text(module())
    assert "input_with_addresses" in run("aiekit compile build -o x.elf").output
    run("aiekit compile build -o x.elf --xclbin x.xclbin")
    assert locks(read("x.xclbin").pdi()) == [1]


def test_control_packets_go_into_the_elf_for_xrt_to_supply(corpus):
    design = corpus / "data/designs/load2_ctrl_reconfigure/input.mlir"
    for name in ("x.elf", "x.bin"):
        assert run(f"aiekit compile {design} --ctrl-pkt -o {name}").exit_code == 0
    elf = read("x.elf")
    assert list(elf.packets.values()) == [Path("x.bin.ctrlpkt").read_bytes()]
    assert not Path("x.elf.ctrlpkt").exists()
    symbols = {each.symbol for each in elf.relocations} - {f".pdi.{id}" for id in elf.pdis}
    assert (symbols, elf.kernels[0].buffers) == ({"0", "control-packet"}, 1)
    assert all(pdi.word_writes for pdi in elf.pdis.values())


def test_a_bare_stream_under_the_name_of_an_elf_gets_a_warning(cli):
    Path("x.txn").write_text(copy().to_text())
    Path("x.mlir").write_text("module { aie.device(npu2) { aie.runtime_sequence() {} } }")
    for command in (("txn", "asm", "x.txn"), ("translate", "--aie-npu-to-binary", "x.mlir")):
        assert cli(*command, "-o", "x.elf").stderr.startswith("warning: x.elf gets bare words")
    with pytest.warns(UserWarning, match="aiekit pack"):
        copy().save("y.elf")
    with pytest.warns(UserWarning, match="compile --xclbin"):
        copy().save("y.xclbin")


def test_a_sequence_with_no_block_still_loads_its_device():
    text = "aie.device(npu2) { aie.runtime_sequence() {} }"
    stream = driver.compile(text, elf=True, flow="elf", expand=False, lint=False)
    assert loads(stream.elf.stream()) == [1]


def test_an_xclbin_of_a_design_without_routes_names_the_file_to_give():
    flow = "%shim = aie.tile(0, 0)\naie.flow(%shim, DMA : 0, %tile, DMA : 0)\n%lock ="
    with pytest.raises(driver.MlirError, match=r"note: .*physical_with_elfs\.mlir"):
        driver.compile(module().replace("%lock =", flow), xclbin=True)


def test_the_golden_designs_are_packaged_with_upstreams_streams_and_configurations(corpus):
    folder = corpus / "data" / "designs"
    counts = Counter()
    for entry in map(json.loads, (folder / "manifest.jsonl").read_text().splitlines()):
        place, loading = folder / entry["name"], entry["loads"] > 0
        text = (place / "input.mlir").read_text()
        uncompiled = "aie.core" in text and not entry["elfs"]
        if uncompiled or "npu.preempt" in text or (loading and entry["device"].startswith("npu1")):
            continue
        for name, recipe in entry["files"].items():
            if not name.startswith("insts") or "nofold" in name:
                continue
            flags = dict(flag.split("=") for flag in recipe["steps"][-1][2:])
            device = flags["--aie-device-name"]
            result = driver.compile(
                text,
                device=device,
                sequence=flags["--aie-sequence-name"],
                filename=place / "input.mlir",
                write_order="dmas-first",
                expand=False,
                lint=False,
                elf=True,
                xclbin=not loading,
                on_warning=lambda _: None,
            )
            counts["full" if result.elf.full else "instruction"] += 1
            if not result.elf.full:
                assert result.elf == Elf.from_stream(txn.load(place / name)), place
            pdis = {owner: result.elf.pdis[number] for number, owner in result.pdis}
            for owner, pdi in (pdis if loading else {device: result.xclbin.pdi()}).items():
                path = place / f"config{f'.{owner}' * (len(entry['devices']) > 1)}.bin"
                if path.exists():
                    writes = txn.load(path)
                    assert pdi.expand(writes.header).diff(writes) == [], path
                    counts["pdi"] += 1
                else:
                    assert pdi == Pdi.empty(), path
    assert counts == {"full": 11, "instruction": 44, "pdi": 52}


def test_pack_overrides_the_device_of_a_stream_as_of_its_file():
    lying = stream_of(txn.ops.LoadPdi(id=1, size=0, addr=0), copy(), device="npu1")
    elves = [pack([each, Pdi.empty()], to="elf", device="npu2") for each in (lying, bytes(lying))]
    assert elves[0] == elves[1]
    assert elves[0].full
