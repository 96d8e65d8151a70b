"""The ELFs that we write: their relocations, what is refused, and what readelf finds."""

import hashlib
import json
import re
import shutil
import subprocess

import pytest

from aiekit import Error, reference, txn
from aiekit.containers import Elf, Pdi, Program, unfold
from aiekit.txn import ops
from containers.samples import FULL_ELF, INSTRUCTION_ELF, LOADING, PDI, STREAM, put, section, words
from txn.samples import BD0, CLEAN, COMPACT, CORE, MEM, bd, build, changed, singly, transfer

FOLD = 0x8000_0000
MEM_BD0 = MEM | 0xA0000
PACKETS = txn.ControlPackets([txn.ControlPacket(BD0 + 4, (0x40, 0x7000_0000))])
PLACES = [{"offset": 8}]
PATCH_INFO = {
    "external_buffers": {
        "in": {"xrt_id": 2, "control_packet_patch_locations": PLACES, "offset_in_bytes": 16},
        "packets": {"xrt_id": 0, "ctrl_pkt_buffer": 1},
    }
}


def full(op_list, **options):
    return Elf.from_kernels({"k": Program(build(op_list), **options)}, {1: PDI})


def patched(elf, name, addresses):
    offset, size = section(elf, name)
    return reference.relocate(name, elf.data[offset : offset + size], elf.relocations, addresses)


def test_a_patch_becomes_a_relocation_of_its_bd():
    assert list(INSTRUCTION_ELF.relocations) == [
        (".ctrltext", 32, "3", 5, 0, 256),
        (".ctrltext", 152, "4", 5, 0, 256),
    ]
    assert (INSTRUCTION_ELF.full, INSTRUCTION_ELF.stream()) == (False, STREAM)
    assert INSTRUCTION_ELF.uid == hashlib.md5(STREAM).hexdigest()
    assert [each[1:4] for each in FULL_ELF.relocations] == [
        (24, ".pdi.1", 8),
        (48, "0", 5),
        (168, "1", 5),
    ]
    assert (FULL_ELF.abi_version, FULL_ELF.columns, FULL_ELF.pdis) == (0x10, 8, {1: PDI})
    assert FULL_ELF.kernels == (("main", 2, {"sequence": ".ctrltext.0"}),)


@pytest.mark.parametrize("device", ["npu2", COMPACT])
def test_xrt_ends_with_the_address_that_the_firmware_would_have_written(device):
    both = ops.BlockWrite(BD0, data=(*bd(), 8, 0x41, 0x7123_0002, *bd()[3:]))
    elf = Elf.from_stream(build([both, ops.AddressPatch(BD0 + 0x24, 1, 0x40)], device))
    result = txn.Stream(patched(elf, ".ctrltext", {"4": 0x5_9000_0000}))
    assert result.ops[0].data[8:11] == (8, 0x1000_0040, 0x7123_0006)
    assert result.ops[0].data[:8] == bd()


def test_lengths_and_mem_tile_addresses_get_masked_relocations():
    blocks = [ops.BlockWrite(at, data=(0xFFFF_FFFF,) * 8) for at in (BD0, MEM_BD0)]
    patches = [ops.AddressPatch(at, 0, 0) for at in (BD0, MEM_BD0, MEM_BD0 + 4)]
    elf = Elf.from_stream(build(blocks + patches))
    assert [(each.offset, each.type, each.size) for each in elf.relocations] == [
        (32, 3, 0xFFFF_FFFF),
        (80, 3, 0x1FFFF),
        (84, 3, 0x7FFFF),
    ]
    shim, mem = txn.Stream(patched(elf, ".ctrltext", {"3": 5})).ops[:2]
    assert (shim.data[0], *mem.data[:2]) == (5, 0xFFFE_0005, 0xFFF8_0005)


def test_a_stream_without_patches_has_no_dynamic_sections():
    elf = Elf.from_stream(build([ops.Write32(CORE, 1)]))
    assert [each.name for each in elf.sections] == [".shstrtab", ".ctrltext", ".note.xrt.UID"]
    assert elf.with_stream(STREAM).relocations == INSTRUCTION_ELF.relocations


def test_a_fold_is_undone_from_the_sixth_argument_on():
    def stream(fifth, sixth, seventh):
        offsets = enumerate((fifth, sixth, seventh))
        return build([op for id, at in offsets for op in transfer(id, arg=4 + id, offset=at)])

    plain, folded, mixed = stream(FOLD, 0, 4), stream(FOLD, FOLD, FOLD + 4), stream(0, FOLD, 4)
    assert unfold(folded) == unfold(plain) == unfold(folded, flow="xclbin") == plain
    assert (unfold(folded, flow="elf"), unfold(mixed, flow="elf")) == (folded, mixed)
    assert unfold(folded, flow="instruction-elf") == folded
    assert Elf.from_stream(folded) == Elf.from_stream(plain)
    with pytest.raises(txn.EncodeError, match=r"op 7: .* op 4 differ in bit 31"):
        unfold(mixed)
    with pytest.raises(txn.EncodeError, match=r"op 4: .* lacks the 0x80000000"):
        unfold(plain, flow="xclbin")


def test_kernels_share_their_pdis_and_come_in_aiebus_order():
    programs = {"zz:b": STREAM, "long_name": LOADING, "zz:a": Program(STREAM, buffers=4)}
    elf = Elf.from_kernels(programs, {1: PDI, 0: Pdi.empty()})
    assert elf.kernels == (
        ("zz", 4, {"a": ".ctrltext.0", "b": ".ctrltext.1"}),
        ("long_name", 2, {"sequence": ".ctrltext.2"}),
    )
    assert [each.name for each in elf.sections if each.role == "pdi"] == [".pdi.0", ".pdi.1"]
    assert elf.stream("long_name:sequence") == txn.load(elf.data, name="sequence") == LOADING
    with pytest.raises(Error, match="by name: zz:a, zz:b, long_name:sequence"):
        elf.stream()


def test_a_full_elf_always_has_a_pdi_and_a_scratchpad_its_symbol():
    elf = Elf.from_kernels({"k": build([ops.CreateScratchpad(size=64)])}, {})
    assert (elf.pdis, elf.kernels[0].buffers) == ({1: Pdi.empty()}, 0)
    assert list(elf.relocations) == [(".ctrltext.0", 24, "scratch-pad-ctrl", 8, 0, 64)]


@pytest.mark.parametrize(
    "info",
    [
        PATCH_INFO,
        "\ufeff" + json.dumps(PATCH_INFO, indent=1).replace("\n", "\r\n"),
        json.dumps(PATCH_INFO).encode("utf-16"),
        {
            "external_buffers": [
                {"xrt_id": 0, "ctrl_pkt_buffer": True},
                {"xrt_id": 2, "coalesed_buffers": [PATCH_INFO["external_buffers"]["in"]]},
            ]
        },
        {
            "ctrl_pkt_xrt_arg_idx": 0,
            "ctrl_pkt_patch_info": [{"offset": 8, "xrt_arg_idx": 2, "bo_offset": 16}],
        },
    ],
    ids=["parsed", "as Windows saves it", "UTF-16", "coalesced", "the DMA compiler's"],
)
def test_control_packets_are_patched_and_supplied_by_xrt(info):
    elf = Elf.from_stream(Program(STREAM, packets=PACKETS, patch_info=info))
    assert [each[:5] for each in elf.relocations] == [
        (".ctrldata", 0, "5", 4, 16),
        (".ctrltext", 32, "control-packet", 5, 0),
        (".ctrltext", 152, "4", 5, 0),
    ]
    assert patched(elf, ".ctrldata", {"5": 3 << 32})[8:] == words(FOLD + 0x50, 0x7000_0003)
    assert elf.with_stream(STREAM).relocations == elf.relocations


def test_preemption_code_is_carried_over():
    save, restore = build([*transfer(), *transfer(1, offset=0x100)]), build(transfer())
    elf = full([ops.Preempt(1), *CLEAN], preemption=(save, restore))
    assert elf.preemption == (save, restore)
    assert {(each.symbol, each.size) for each in elf.relocations if "save" in each.section} == {
        ("scratch-pad-mem", 0x200)
    }


def test_replacing_a_stream_renews_its_relocations_and_keeps_the_rest():
    moved = build([*transfer(5, offset=64, length=8), *LOADING.ops])
    before = Elf.from_kernels({"a": LOADING, "b:other": STREAM}, {1: PDI})
    after = before.with_stream(moved, "a:sequence")
    direct = Elf.from_kernels({"a": moved, "b:other": STREAM}, {1: PDI})
    assert (after.streams, after.uid, after.pdis) == (direct.streams, direct.uid, direct.pdis)
    assert sorted(after.relocations) == sorted(direct.relocations)


def test_version_1_of_the_abi_keeps_the_type_in_the_addend():
    offset, _ = section(INSTRUCTION_ELF, ".rela.dyn")
    data = put(INSTRUCTION_ELF.data, offset + 4, words(1 << 8, 0x40 << 4 | 5))
    assert Elf(put(data, 8, b"\1")).relocations[0] == (".ctrltext", 32, "3", 5, 0x40, 256)


@pytest.mark.parametrize(
    ("op_list", "message"),
    [
        (CLEAN[1:], "op 0: the patch of 0x1d004 follows no blockwrite"),
        ([*singly(CLEAN[0]), CLEAN[1]], "op 8: .* follows no blockwrite"),
        (changed(0, data=(1, 2)), "op 1: .* follows no blockwrite"),
        ([*CLEAN, CLEAN[1]], "op 7: op 1 has already patched"),
        (changed(1, addr=BD0 + 8), "op 1: no relocation can patch 0x1d008"),
        (changed(1, addr=CORE | BD0 + 4), "op 1: no relocation can patch"),
        (changed(1, arg_plus=1 << 32), "op 1: .* only 32 bits"),
        (changed(1, arg_idx=513), "op 1: .* argument 513, but an ELF's last is 512"),
        ([ops.Preempt(1)], "op 0: a preempt op needs"),
        ([ops.CreateScratchpad(size=4)] * 2, "op 1: .* only one scratchpad"),
    ],
)
def test_an_op_that_xrt_would_run_wrongly_is_refused(op_list, message):
    for call in (Elf.from_stream, FULL_ELF.with_stream, lambda it: full(it.ops)):
        with pytest.raises(txn.EncodeError, match=message):
            call(build(op_list))


def with_info(info):
    return full(CLEAN, packets=PACKETS, patch_info=info, buffers=2)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Elf.from_stream(LOADING), "only a full ELF can load"),
        (lambda: INSTRUCTION_ELF.with_stream(LOADING), "only a full ELF can load"),
        (lambda: full([ops.LoadPdi(2)]), "k:sequence: op 0: it loads PDI 2"),
        (lambda: FULL_ELF.with_stream(build([ops.LoadPdi(2)])), "it loads PDI 2"),
        (lambda: full(CLEAN, buffers=1), "op 4: .* the kernel has 1"),
        (lambda: FULL_ELF.with_stream(build(transfer(arg=2))), "the kernel has 2"),
        (lambda: Elf.from_kernels({"k": build(CLEAN, "npu1")}, {}), "npu1 cannot run"),
        (lambda: FULL_ELF.with_stream(build(CLEAN, "npu2_4col")), "8 and 4 columns"),
        (lambda: Elf.from_kernels({"a": STREAM, "b": build([], "npu2_2col")}, {}), "8 and 2"),
        (lambda: Elf.from_kernels({"ab:c": STREAM, "a:bc": STREAM}, {}), "cannot tell"),
        (lambda: Elf.from_kernels({"2d": STREAM}, {}), "a first digit"),
        (lambda: Elf.from_kernels({"a\0b": STREAM}, {}), "is no name"),
        (lambda: Elf.from_kernels({"k": STREAM}, {65536: PDI}), "from 0 to 65535"),
        (lambda: Elf.from_kernels({}, {}), "at least one stream"),
        (lambda: Elf.from_kernels([STREAM], [PDI]), "must be a dict"),
        (lambda: Elf.from_stream(bytes(STREAM)), "must be of type Stream"),
        (lambda: Elf.from_stream(STREAM, flow="both"), "flow is 'both'"),
        (lambda: full(CLEAN, packets=PACKETS), "go together"),
        (lambda: with_info("{"), "no valid JSON"),
        (lambda: with_info({}), "neither external_buffers"),
        (lambda: with_info({"external_buffers": [{"xrt_id": -1}]}), "xrt_id in the patch info"),
        (lambda: with_info(PATCH_INFO), "argument 2, but the kernel has 2"),
        (lambda: with_info(json.dumps(PATCH_INFO).replace("8", "12")), "byte 12 is no address"),
    ],
)
def test_what_xrt_would_misread_is_refused(call, message):
    with pytest.raises(Error, match=message):
        call()


def test_readelf_finds_what_we_wrote_and_has_no_complaint(missing, tmp_path):
    if not shutil.which("readelf"):
        missing("readelf is not installed (Debian: binutils)")
    program = Program(LOADING, packets=PACKETS, patch_info=PATCH_INFO)
    several = Elf.from_kernels({"a": program, "b:x": STREAM}, {1: PDI})
    for elf in (INSTRUCTION_ELF, FULL_ELF.with_stream(STREAM), several):
        elf.save(path := tmp_path / "judged.elf")
        done = subprocess.run(
            ["readelf", "-lSsrgnW", path], capture_output=True, text=True, check=True
        )
        assert done.stderr == ""
        rows = re.findall(r"(?m)^(\w{8}) +\w{6}(\w\w) .* (\S+) \+ (\w+)$", done.stdout)
        assert [
            (int(at, 16), name, int(kind, 16), int(plus, 16)) for at, kind, name, plus in rows
        ] == [each[1:5] for each in elf.relocations]
        assert bytes.fromhex(elf.uid).hex(" ") in done.stdout
    assert re.search(
        r"FUNC +WEAK +DEFAULT +UND _Z1aPcPcPc\n.*OBJECT +WEAK +DEFAULT +1 sequence", done.stdout
    )
    assert re.search(r"\[x\] contains 1 sections:\n.*\n.*\.ctrltext\.1", done.stdout)
    assert "08 00 00 00" in done.stdout
