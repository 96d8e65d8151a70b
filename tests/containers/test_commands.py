"""`aiekit inspect` and `aiekit pack`."""

import hashlib
import json
import os
from pathlib import Path
from xml.etree import ElementTree

import pytest

from aiekit import Error, containers
from aiekit.containers import Elf, Pdi, Xclbin, read
from aiekit.txn import ops
from containers.samples import (
    FULL_ELF,
    INSTRUCTION_ELF,
    KERNEL,
    LOADING,
    PDI,
    ROUTE,
    STREAM,
    WRITES,
    XCLBIN,
    with_xml,
)
from manual import run
from txn.samples import CLEAN, build

FILES = {
    "a.cdo": PDI.cdo,
    "a.pdi": PDI,
    "empty.pdi": Pdi.empty(),
    "a.xclbin": XCLBIN,
    "insts.elf": INSTRUCTION_ELF,
    "full.elf": FULL_ELF,
    "insts.bin": STREAM,
    "loading.bin": LOADING,
    "npu1.bin": build([ops.LoadPdi(1), *CLEAN], "npu1"),
    "config.bin": build(WRITES),
}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, content in FILES.items():
        content.save(name)


def everything():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def succeed(line):
    done = run(f"aiekit {line}")
    assert done.exit_code == 0, done.output
    return done


@pytest.mark.parametrize(
    ("name", "kind", "kernels", "has_pdi"),
    [
        ("a.cdo", "cdo", [], False),
        ("a.pdi", "pdi", [], True),
        ("a.xclbin", "xclbin", ["MLIR_AIE"], True),
        ("insts.elf", "instruction_elf", [], False),
        ("full.elf", "full_elf", ["main"], True),
        ("insts.bin", "txn", [], False),
    ],
)
def test_the_json_has_the_same_keys_for_every_kind(name, kind, kernels, has_pdi):
    Path(name).rename("unnamed")
    facts = json.loads(succeed("inspect unnamed --json").stdout)
    assert facts == containers.inspect(FILES[name])
    assert (facts["kind"], [each["name"] for each in facts["kernels"]]) == (kind, kernels)
    expected = [(hashlib.sha256(PDI.data).hexdigest(), 14, [ROUTE])] * has_pdi
    assert [(it["sha256"], it["word_writes"], it["routes"]) for it in facts["pdis"]] == expected
    assert facts.get("uuid") == (XCLBIN.uuid if kind == "xclbin" else None)


def test_the_text_names_tiles_programs_routes_streams_and_relocations():
    lines = [line.strip() for line in succeed("inspect full.elf --relocations").stdout.splitlines()]
    assert set(lines) >= {
        "kernel main:sequence: 2 buffers",
        "tiles: shim(0,0), mem(0,1), core(0,2)",
        "programs: core(0,2) 32 bytes",
        ROUTE,
        "loads PDIs: 1",
        "XRT puts kernel argument 1 into 1 shim BD",
        ".ctrltext.0+0x18: op = .pdi.1 + 0x0",
    }
    assert ROUTE in succeed("inspect a.cdo").stdout
    assert ROUTE in succeed("inspect config.bin").stdout


def test_the_picture_is_of_the_chosen_configuration():
    Xclbin.merge([Xclbin.from_pdi(Pdi.empty()), XCLBIN, XCLBIN], kernels=list("abc")).save("m")
    assert (
        "drew pdi.1; --name chooses among pdi.0, pdi.1, pdi.2"
        in succeed("inspect m --svg m.svg").stderr
    )
    assert ROUTE in "".join(ElementTree.parse("m.svg").getroot().itertext())
    assert "MM2S0" not in succeed("inspect m --svg - --name a").stdout


def test_extracted_parts_make_the_file_again():
    succeed("inspect full.elf --extract new/parts")
    assert sorted(os.listdir("new/parts")) == ["ctrltext-0-main-sequence.bin", "pdi-1.pdi"]  # noqa: PTH208
    succeed("pack new/parts/pdi-1.pdi new/parts/ctrltext-0-main-sequence.bin -o again.elf")
    assert read("again.elf") == FULL_ELF
    succeed("inspect a.xclbin --extract .")
    assert Path("section-embedded_metadata.xml").read_text().startswith("<?xml")
    succeed("inspect pdi-0.pdi --extract .")
    assert (read("commands.cdo"), read("writes.bin")) == (PDI.cdo, build(WRITES))


def test_names_from_a_file_stay_inside_the_folder_and_stay_text():
    good = Elf.from_kernels({"k:AAAAAAAAAAAA": LOADING, "k:BBBBBBBBBBBB": STREAM}, {1: PDI})
    data = good.data.replace(b"AAAAAAAAAAAA", b"/../../../up").replace(
        b"BBBBBBBBBBBB", b"\x1b[2J\nkernel "
    )
    Path("odd").write_bytes(data.replace(b".ctrltext.1\0", b".ctrltext/.\0"))
    before = everything()
    done = succeed("inspect odd --extract out --relocations")
    assert {path.parent for path in everything().keys() - before - {Path("out")}} == {Path("out")}
    assert len(list(Path("out").iterdir())) == 3
    assert "\x1b" not in done.output
    assert done.stdout.count("\nkernel ") == 1
    kernel = (KERNEL % b"").replace(b'"k"', b'"&lt;b>&#10;&#x9b;"')
    Path("odd").write_bytes(with_xml(XCLBIN, kernel))
    assert "kernel <b>\\n\\x9b: no PDI" in succeed("inspect odd").stdout


@pytest.mark.skipif(os.name != "posix", reason="needs links")
def test_a_link_in_the_folder_is_not_followed():
    Path("out").mkdir()
    Path("out/pdi-1.pdi").symlink_to("../insts.bin")
    succeed("inspect full.elf --extract out")
    assert (read("insts.bin"), read("out/pdi-1.pdi")) == (STREAM, PDI)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("a.cdo -o out.pdi", PDI),
        ("a.cdo a.cdo -o out.PDI", Pdi.from_cdos([PDI.cdo] * 2)),
        ("config.bin -o out --to pdi", PDI),
        ("a.xclbin -o out.pdi", PDI),
        ("a.pdi -o out.pdi", PDI),
        ("a.pdi --device npu2_4col -o out.xclbin", XCLBIN),
        (
            "a.cdo --kernel k:i --buffers 6 -o out.xclbin",
            Xclbin.from_pdi(PDI, kernel="k:i", buffers=6),
        ),
        ("a.xclbin -o out.xclbin", XCLBIN),
        ("a.xclbin a.xclbin -o out.xclbin", Xclbin.merge([XCLBIN] * 2)),
        ("insts.bin -o out.elf", INSTRUCTION_ELF),
        ("full.elf -o out.elf", FULL_ELF),
        ("loading.bin a.xclbin -o out.elf", FULL_ELF),
        (
            "a.pdi empty.pdi loading.bin insts.bin --kernel a --kernel b "
            "--pdi-id 1 --pdi-id 0 -o out.elf",
            Elf.from_kernels({"a": LOADING, "b": STREAM}, {1: PDI, 0: Pdi.empty()}),
        ),
    ],
)
def test_pack_makes_what_the_output_is_named_for(arguments, expected):
    succeed(f"pack {arguments}")
    assert [read(path) for path in Path().glob("out*")] == [expected]


def test_pack_reads_and_writes_pipes_and_believes_the_device_given(cli):
    assert (
        cli("pack", "-", "--to", "elf", "-o", "-", stdin=bytes(STREAM)).raw == INSTRUCTION_ELF.data
    )
    succeed("pack npu1.bin a.pdi --device npu2 -o out.elf")
    assert read("out.elf").columns == 8


def test_pack_takes_control_packets_and_preemption_code(real):
    for folder, arguments in {
        "aiebu-basic": "{0}/ctrlpkt.bin --patch-info {0}/patch_info.json",
        "aiebu-preempt": "{0}/design.pdi --pdi-id 0 --preemption-from {0}/aie-0x21.elf",
    }.items():
        inputs = (real / "files" / folder).as_posix()
        succeed(f"pack {inputs}/insts.bin {arguments.format(inputs)} -o out.elf")
        assert read("out.elf").uid == read(next(Path(inputs).glob("*.elf"))).uid


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("pack a.cdo -o kept", 2, "give --to"),
        ("pack a.cdo -o full.elf --to pdi", 2, "contradicts"),
        ("pack a.pdi -o ./a.pdi", 2, "named twice"),
        ("pack a.cdo full.elf -o a.pdi", 1, "full.elf is an ELF, but a PDI is made of CDOs"),
        ("pack insts.bin -o a.pdi", 1, "insts.bin: op 1: a configuration holds only writes"),
        ("pack a.pdi insts.bin -o a.xclbin", 1, "insts.bin is a stream, but an xclbin"),
        ("pack a.cdo --flow elf -o a.pdi", 1, "--flow has no use"),
        ("pack a.xclbin --buffers 6 -o new.xclbin", 1, "--buffers has no use"),
        ("pack a.pdi -o full.elf", 1, "needs a stream"),
        ("pack loading.bin -o full.elf", 1, "loading.bin: op 0: only a full ELF"),
        ("pack insts.bin a.pdi -o full.elf", 1, "`aiekit link` adds the loads"),
        ("pack npu1.bin a.pdi -o full.elf", 1, "npu1 cannot run a full ELF"),
        ("pack insts.bin loading.bin a.pdi -o full.elf", 1, "needs a kernel's name"),
        ("pack insts.bin --preemption-from insts.elf -o full.elf", 1, ".preempt_save"),
        ("pack absent -o full.elf", 1, "cannot read absent"),
        ("inspect a.pdi --svg a.pdi", 2, "named twice"),
        ("inspect a.pdi --extract out --svg out/writes.bin", 2, "named twice"),
        ("inspect a.pdi --name a", 2, "--name chooses"),
        ("inspect a.pdi --extract a.cdo", 1, "cannot write into a.cdo"),
        ("inspect a.pdi --extract new/out --svg absent/a.svg", 1, "cannot write absent"),
        ("inspect insts.elf --extract out --svg a.svg", 1, "no routes to draw"),
        ("inspect a.xclbin --svg a.svg --name b", 1, "named 'b'; it holds pdi.0"),
        ("opt a.xclbin", 1, "this is an xclbin: `aiekit inspect`"),
        ("txn asm a.pdi -o out", 1, "this is a PDI"),
        ("txn asm a.cdo -o out", 1, "this is a CDO"),
    ],
)
def test_a_mistake_is_named_and_changes_no_file(line, status, message):
    before = everything()
    done = run(f"aiekit {line}")
    assert (done.exit_code, everything()) == (status, before), done.output
    assert message in done.stderr


@pytest.mark.parametrize(
    "call",
    [
        lambda: containers.pack("a.pdi", to="xclbin"),
        lambda: containers.pack(["a.pdi"], to="zip"),
        lambda: containers.pack(["a.pdi"], to="xclbin", kernels="name"),
        lambda: containers.pack([7], to="pdi"),
        lambda: containers.inspect(None),
        lambda: Pdi.from_cdos([PDI]),
        lambda: PDI.writes("npu9"),
        lambda: FULL_ELF.stream(["a"]),
    ],
)
def test_a_callers_mistake_is_our_error(call):
    with pytest.raises(Error):
        call()
