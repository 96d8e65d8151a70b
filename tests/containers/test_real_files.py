"""Real files against what another parser, bootgen, aiebu and XRT made of them."""

import hashlib
import os
import struct
import uuid
from collections import Counter
from pathlib import Path

import pytest

from aiekit import containers, reference, txn
from aiekit.containers import Elf, Pdi, Program, Xclbin, read

CONTAINERS = ("cdo", "pdi", "xclbin", "instruction_elf", "full_elf")
ELFS = CONTAINERS[3:]


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def hash_of_writes(configuration, enables_are_masked):
    """As the manifest has it: address, mask and value of each word."""
    digest = hashlib.sha256()
    for index, op in enumerate(configuration.writes().ops):
        values = op.data if isinstance(op, txn.ops.BlockWrite) else [op.val]
        mask = 0 if index in enables_are_masked else getattr(op, "mask", 0xFFFFFFFF)
        rows = ((op.addr + 4 * at, mask, value) for at, value in enumerate(values))
        digest.update(b"".join(struct.pack("<Q2I", *row) for row in rows))
    return digest.hexdigest()


def channel_enables(configuration):
    """The plain writes of 1 that the file holds as mask writes with an empty mask."""
    return {
        index
        for index, op in enumerate(configuration.writes().ops)
        if type(op) is txn.ops.Write32
        and op.val == 1
        and struct.pack("<3I", op.addr, 0, 1) in configuration.data
    }


def check_configuration(found, facts):
    assert found.commands == facts["ops"]
    assert sum(found.commands.values()) == facts["commands"]
    assert (found.word_writes, list(found.columns)) == (facts["word_writes"], facts["columns"])
    assert hash_of_writes(found, channel_enables(found)) == facts["writes_sha256"]


def check_pdi(pdi, facts):
    assert pdi.transformed == facts["transformed"]
    assert pdi.missing_bytes == facts.get("missing_tail_bytes", 0)
    check_configuration(pdi, facts["cdo"])


def contents(elf):
    """What XRT reads of an ELF. aiebu's layout varies by release."""
    payloads = {
        name: elf.data[offset : offset + size]
        for name, role, offset, size in elf.sections
        if role != "table"
    }
    return payloads, elf.relocations, elf.kernels, elf.columns


def test_every_file_is_told_by_its_content_and_written_back_exactly(real, manifest):
    for entry in manifest(*CONTAINERS, "txn", "control_packets"):
        content = read(real / entry["file"])
        assert containers.inspect(content)["kind"] == entry["kind"], entry["file"]
        if entry["kind"] in CONTAINERS:
            assert sha256(content.to_bytes()) == entry["sha256"], entry["file"]


def test_cdos_and_pdis_have_their_facts(real, manifest):
    for entry in manifest("cdo"):
        check_configuration(read(real / entry["file"]), entry["facts"])
    for entry in manifest("pdi"):
        check_pdi(read(real / entry["file"]), entry["facts"])


def test_xclbins_have_their_facts(real, manifest):
    for entry in manifest("xclbin"):
        xclbin, facts = read(real / entry["file"]), entry["facts"]
        assert (xclbin.uuid, xclbin.version) == (facts["uuid"], facts["version"])
        assert [[each.kind, each.offset, each.size] for each in xclbin.sections] == facts[
            "sections"
        ]
        assert [
            {
                "name": kernel.name,
                "dpu_kernel_id": kernel.id,
                "instances": list(kernel.instances),
                "args": [argument.name for argument in kernel.arguments],
            }
            for kernel in xclbin.kernels
        ] == facts.get("kernels", [])
        partition = facts.get("partition", {"column_width": None, "start_columns": [], "pdis": []})
        assert xclbin.columns == partition["column_width"]
        assert list(xclbin.start_columns) == partition["start_columns"]
        owners = {}
        for pdi, recorded in zip(xclbin.pdis, partition["pdis"], strict=True):
            assert pdi.sha256 == recorded["sha256"]
            check_pdi(pdi, recorded)
            for group in recorded["cdo_groups"]:
                owners = dict.fromkeys(group["dpu_kernel_ids"], pdi) | owners
        assert [each.pdi for each in xclbin.kernels] == [owners.get(k.id) for k in xclbin.kernels]


def test_elfs_have_their_facts(real, manifest):
    for entry in manifest(*ELFS):
        elf, facts = read(real / entry["file"]), entry["facts"]
        assert (elf.abi_version, elf.uid) == (facts["abi_version"], facts["uid"])
        assert elf.uid_matches == facts["uid_is_md5_of_progbits"]
        assert [section.name for section in elf.sections] == facts["sections"]
        assert elf.columns == facts.get("partition_columns")
        assert {name: sha256(data) for name, data in contents(elf)[0].items()} == {
            name: payload["sha256"] for name, payload in facts["payloads"].items()
        }
        assert Counter(str(each.type) for each in elf.relocations) == facts["relocation_types"]
        if "relocations" in facts:
            assert list(map(list, elf.relocations)) == facts["relocations"]
        assert [
            (f"_Z{len(kernel.name)}{kernel.name}{'Pc' * kernel.buffers}", *instance)
            for kernel in elf.kernels
            for instance in kernel.instances.items()
        ] == [
            (each["kernel_symbol"], each["instance"], each["members"][0])
            for each in facts.get("instances", [])
        ]


def test_all_of_a_folder_of_vendor_xclbins_is_written_back_exactly(real):
    """`AIEKIT_XCLBINS` may name a larger folder, such as a checkout of amd/DynamicDispatch."""
    paths = sorted(Path(os.environ.get("AIEKIT_XCLBINS", real / "files/xclbins")).rglob("*.xclbin"))
    assert paths
    for path in paths:
        xclbin = read(path)
        assert xclbin.to_bytes() == path.read_bytes(), path
        assert all(pdi.to_bytes() == pdi.data for pdi in xclbin.pdis), path
        assert len(containers.inspect(xclbin)["pdis"]) == len(xclbin.pdis)


def test_a_transformed_pdi_makes_the_writes_of_the_plain_one(real):
    plain, whole, cut = (
        read(real / f"files/transform-2220/{name}.pdi")
        for name in ("plain", "transformed", "transformed-short")
    )
    assert whole.expand("npu1") == plain.expand("npu1")
    assert (cut.writes().words != plain.writes().words).sum() == 1
    with pytest.raises(txn.EncodeError, match="lacks its last 20 bytes"):
        cut.expand("npu1")


def test_pdis_are_rebuilt_from_their_cdos(real, manifest):
    entries = [entry for entry in manifest("pdi") if "cdos" in entry]
    assert len(entries) >= 9
    for entry in entries:
        assert Pdi.from_cdos(read(real / cdo) for cdo in entry["cdos"]).sha256 == entry["sha256"]
    assert Pdi.empty() == read(real / "files/reconfigure/main.pdi")


def test_expanding_a_pdi_gives_upstreams_own_expansion(real, manifest):
    entries = [entry for entry in manifest("txn") if "expansion_of" in entry]
    assert len(entries) >= 2
    for entry in entries:
        parts = entry["expansion_of"]
        stream = read(real / parts["stream"])
        builder = txn.Builder(stream.header)
        builder.load_pdi(parts["empty_pdi_id"])
        for op in [*read(real / parts["config"]).expand(stream.header).ops, *stream.ops]:
            builder.append(op)
        assert builder.finish() == read(real / entry["file"])


def test_the_pdi_of_each_golden_design_makes_its_writes_and_is_bootgens(corpus, bootgen):
    designs = sorted(path for path in (corpus / "data/designs").iterdir() if path.is_dir())
    assert len(designs) == 56
    for design in designs:
        paths = [path for path in design.glob("config*.bin") if "ctrlpkt" not in path.name]
        assert paths
        for writes in map(read, paths):
            pdi = Pdi.from_writes(writes)
            assert pdi.expand(writes.header).diff(writes) == []
            assert pdi.data == bootgen([containers.Cdo.from_writes(writes)])


def rebuilt(real, entry):
    inputs, original = entry["inputs"], read(real / entry["file"])

    def program(files, **options):
        for key, name in (("packets", "control_packets"), ("patch_info", "patch_info")):
            options[key] = (real / files[name]).read_bytes() if name in files else None
        return Program(read(real / files["stream"]), preemption=original.preemption, **options)

    if "kernels" not in inputs:
        # aiebu takes a folded stream as it is.
        return Elf.from_stream(program(inputs), flow="elf")
    programs, pdis = {}, {}
    for kernel in inputs["kernels"]:
        pdis |= {int(number): read(real / path) for number, path in kernel["pdis"].items()}
        for name, files in kernel["instances"].items():
            programs[f"{kernel['name']}:{name}"] = program(files, buffers=kernel["args"])
    return Elf.from_kernels(programs, pdis)


def test_our_elfs_have_aiebus_payloads_symbols_and_relocations(real, manifest):
    for entry in (entry for entry in manifest(*ELFS) if "inputs" in entry):
        ours, theirs = rebuilt(real, entry), read(real / entry["file"])
        assert contents(ours) == contents(theirs), entry["file"]
        if all(payload["copies"] == 1 for payload in entry["facts"]["payloads"].values()):
            assert ours.uid == theirs.uid, entry["file"]


def test_a_folded_stream_gives_the_elf_of_the_unfolded_one(corpus, real):
    ours = Elf.from_stream(read(corpus / "data/designs/many_buffers/insts.bin"))
    assert contents(ours) == contents(read(real / "files/many-buffers/unfolded.elf"))


def test_the_reference_patcher_gives_xrts_hashes_on_their_elfs_and_ours(real, manifest):
    arguments = {str(index): (index + 1) << 32 | 0x10000000 for index in range(64)}
    for entry in manifest(*ELFS):
        for elf in [
            read(real / entry["file"]),
            *([rebuilt(real, entry)] if "inputs" in entry else []),
        ]:
            for run in entry["facts"]["xrt"]["runs"]:
                section, addresses = run["section"], arguments | run["buffers"]
                content = contents(elf)[0][section]
                patched = reference.relocate(section, content, elf.relocations, addresses)
                assert sha256(patched) == run["patched_sha256"], entry["file"]


def test_putting_a_stream_back_into_its_elf_changes_nothing_that_xrt_reads(real, manifest):
    for entry in manifest(*ELFS):
        elf = read(real / entry["file"])
        for section, stream in elf.streams.items():
            again = elf.with_stream(stream, section)
            assert (again.uid, again.abi_version) == (elf.uid, elf.abi_version)
            assert sorted(again.relocations) == sorted(elf.relocations)
            assert (contents(again)[0], again.kernels) == (contents(elf)[0], elf.kernels)


def test_the_binary_sections_of_mlir_aies_xclbins_are_rebuilt_exactly(real, manifest):
    def binary(xclbin):
        found = (each for each in xclbin.sections if each.kind != "EMBEDDED_METADATA")
        return {kind: xclbin.data[offset : offset + size] for kind, _, offset, size in found}

    entries = [entry for entry in manifest("xclbin") if len(entry["facts"]["sections"]) == 7]
    assert len(entries) >= 10
    for entry in entries:
        theirs = read(real / entry["file"])
        ours = Xclbin.merge([theirs])
        assert (binary(ours), ours.kernels) == (binary(theirs), theirs.kernels), entry["file"]


def test_an_xclbin_from_a_pdi_is_aieccs_but_for_the_pdis_random_uuid(real, manifest):
    name = "files/flash-attention/design.xclbin"
    (facts,) = (entry["facts"] for entry in manifest("xclbin") if entry["file"] == name)
    theirs = read(real / name)
    ours = Xclbin.from_pdi(theirs.pdi(), device="npu2")
    assert ours.kernels == theirs.kernels
    (_, _, start, size), (_, _, our_start, _) = theirs.sections[1], ours.sections[1]
    at = theirs.data.index(uuid.UUID(facts["partition"]["pdis"][0]["uuid"]).bytes) - start
    for part in (slice(at), slice(at + 16, size)):
        assert ours.data[our_start:][part] == theirs.data[start:][part]
