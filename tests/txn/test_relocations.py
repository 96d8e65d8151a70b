"""The rules of ELF relocations, on streams to be packaged and on ELFs that were damaged."""

import json
import pickle
import struct

import pytest

from aiekit import containers, txn
from aiekit.txn import ops
from aiekit.txn.files.containers import read
from aiekit.txn.reports.summaries import summary
from txn.samples import BD0, CLEAN, MEM, bd, build, changed, transfer
from txn.test_packet_replay import AIEBU, packets, sending

BLOCK, PATCH, PUSH = transfer()


def found(stream, **options):
    return [(each.code, each.op) for each in stream.lint(**options) if each.severity != "note"]


@pytest.mark.parametrize(
    ("op_list", "finding"),
    [
        ([BLOCK, PATCH, PATCH], ("patched-twice", 2)),
        (transfer(offset=1 << 32), ("patch-too-far", 1)),
        ([ops.BlockWrite(BD0 + 4, bd()[1:]), PATCH], ("patch-without-blockwrite", 1)),
        ([ops.BlockWrite(BD0, bd()[:2]), PATCH], ("patch-without-blockwrite", 1)),
        ([BLOCK, ops.Write32(BD0 + 8, 0), PATCH], ("relocation-overwritten", 2)),
        ([BLOCK, ops.MaskWrite32(BD0 + 8, 1 << 30, 1 << 30), PATCH], None),
        ([BLOCK, PATCH, BLOCK, PATCH], None),
        ([ops.BlockWrite(BD0, bd() * 2), PATCH, ops.AddressPatch(BD0 + 0x24, 1, 0)], None),
    ],
)
def test_what_packaging_refuses_or_gets_wrong(op_list, finding):
    for flow in ("elf", "instruction-elf"):
        assert found(build(op_list), flow=flow) == [finding] * bool(finding)
    assert found(build(op_list), flow="xclbin") == []


def test_a_patched_number_needs_its_block_write_too():
    stream = build([ops.AddressPatch(MEM | 0xA0000, 0, 0)])
    assert found(stream, flow="elf") == [("patch-without-blockwrite", 0)]


STREAM = build([ops.LoadPdi(7), *CLEAN])
OFFSETS = [op.offset for op in STREAM.ops]
# The shim's mux, demux and switch join MM2S0 to S2MM0.
LOOP = {0x1F000: 1 << 10, 0x1F004: 1 << 4, 0x3F114: 1 << 31, 0x3F010: 1 << 31 | 5}
PDI = containers.Pdi.from_writes(build([ops.Write32(*write) for write in LOOP.items()]))
FULL = containers.Elf.from_kernels({"main:s": STREAM}, pdis={7: PDI}).data
TEXT = FULL.index(bytes(STREAM))
# The relocations of the load and of the first patch, which is op 2.
LOAD, FIRST = (FULL.rindex(struct.pack("<IB", *key)) for key in [(24, 8), (OFFSETS[1] + 16, 5)])


def edited(at, word):
    return FULL[:at] + struct.pack("<I", word) + FULL[at + 4 :]


@pytest.mark.parametrize(
    ("file", "findings"),
    [
        (FULL, []),
        (FULL.replace(b".pdi.7\0", b".pdi.8\0"), [("missing-pdi", 0), ("stale-relocation", 0)]),
        (edited(LOAD, OFFSETS[3]), [("missing-relocation", 0), ("stray-relocation", 3)]),
        (
            edited(FIRST, OFFSETS[4] + 16),
            [("missing-relocation", 2), ("stale-relocation", 5), ("stray-relocation", 4)],
        ),
        (edited(FIRST + 8, 64), [("stale-relocation", 2)]),
        (edited(TEXT + OFFSETS[2] + 32, 1), [("stale-relocation", 2)]),
        (edited(TEXT + OFFSETS[1] + 20, 64), [("address-not-cleared", 2)]),
        (edited(FIRST, 1 << 20), [("damaged-relocations", 0)]),
        (FULL.replace(b"mainPcPc", b"mainPc\0\0"), [("missing-argument", 5)]),
    ],
    ids=lambda value: "+".join(code for code, _ in value) if isinstance(value, list) else "elf",
)
def test_an_elf_is_checked_against_its_stream(file, findings):
    stream = txn.load(file)
    assert sorted(found(stream)) == sorted(found(pickle.loads(pickle.dumps(stream)))) == findings


def test_an_instruction_elf_counts_its_arguments_from_three():
    file = containers.Elf.from_stream(build(changed(4, arg_idx=6)), flow="elf").data
    assert found(txn.load(file)) == []
    assert found(txn.load(file.replace(b"\0009\0", b"\0006\0"))) == [("stale-relocation", 4)]


def test_the_packets_of_an_elf_are_replayed():
    program = containers.Program(
        sending(packets(1)), packets=packets(1), patch_info=json.dumps(AIEBU)
    )
    stream = txn.load(containers.Elf.from_stream(program).data)
    assert [(each.arg, each.offset_bytes) for each in stream.transfers()] == [(4, 0), (1, 256)]
    assert found(stream) == []


def test_a_configuration_is_taken_as_its_writes(cli, tmp_path):
    def run(*words):
        return cli("txn", *words, cwd=tmp_path)

    writes = build([ops.Write32(MEM | 0xC0000, 2)], "npu1_1col")
    writes.save(tmp_path / "a.bin")
    pdi = containers.Pdi.from_writes(writes)
    containers.Xclbin.from_pdi(pdi, device="npu1_1col").save(tmp_path / "a.xclbin")
    containers.Cdo.from_writes(build([ops.Write32(MEM | 0xC0000, 3)])).save(tmp_path / "b.cdo")
    assert "mem(0,1) LOCK0_VALUE = 0x2" in run("dump", "a.xclbin").stdout
    assert run("info", "b.cdo").stdout.startswith("a configuration of 1 write")
    assert run("diff", "a.xclbin", "a.bin").returncode == 0
    assert run("diff", "a.xclbin", "b.cdo").stdout == "op 0: mem(0,1) LOCK0_VALUE 0x2 -> 0x3\n"


def test_aiebus_own_elfs_match_their_streams_and_send_their_packets(corpus):
    folder, errors, packet_counts = corpus / "data/containers/files", set(), {}
    for path in folder.glob("*/*.elf"):
        for entry in read(path).entries:
            if not entry.holds_packets:
                stream, name = txn.Stream(entry.content()), f"{path.parent.name}/{path.name}"
                errors |= {(name, each.code) for each in stream.lint() if each.severity == "error"}
                if counts := summary(stream, None)["control_packets"]:
                    packet_counts[name] = counts["replayed"] + counts["unplaced"]
    assert errors == {("many-buffers/folded.elf", "wrong-fold")}
    assert packet_counts == {
        f"{name}/insts.elf": len(txn.load_packets(folder / name / "ctrlpkt.bin"))
        for name in ("ctrl-packet", "aiebu-basic")
    }
