"""Damaged and hostile files get a quick, clear error under a memory cap."""

import random
import struct
from contextlib import suppress

import numpy as np
import pytest

from aiekit import Error, containers, txn
from aiekit.containers import Elf
from containers.samples import (
    FULL_ELF,
    INSTRUCTION_ELF,
    KERNEL,
    NOP,
    PDI,
    PDI_DATA_AT,
    WRITE,
    XCLBIN,
    cdo,
    command,
    put,
    sealed,
    section,
    transformed,
    with_xml,
    words,
)

FILES = {
    "cdo": PDI.cdo.data,
    "pdi": PDI.data,
    "xclbin": XCLBIN.data,
    "instruction ELF": INSTRUCTION_ELF.data,
    "full ELF": FULL_ELF.data,
}
HUGE = words(0xFFFF_FFF0)
PARTITION = section(XCLBIN, "AIE_PARTITION")[0]
RELOCATIONS = section(FULL_ELF, ".rela.dyn")[0]
BOMB = b"<!DOCTYPE a [<!ENTITY a0 'x'>%s]><a>&a9;</a>" % b"".join(
    b"<!ENTITY a%d '%s'>" % (level + 1, b"&a%d;" % level * 10) for level in range(9)
)


def flipped(data, offset):
    return put(data, offset, bytes([data[offset] ^ 1]))


def pdi_header(start, end, word, value):
    header = list(struct.unpack(f"<{(end - start) // 4}I", PDI.data[start:end]))[:-1]
    header[word] = value
    return put(PDI.data, start, sealed(*header))


def elf_header(name, word, value):
    index = 1 + [each.name for each in FULL_ELF.sections].index(name)
    (table,) = struct.unpack_from("<I", FULL_ELF.data, 32)
    return put(FULL_ELF.data, table + 40 * index + 4 * word, words(value))


DAMAGE = {
    "checksum of the CDO's header": flipped(PDI.cdo.data, 8),
    "checksum of the PDI's image header table": flipped(PDI.data, 0x28),
    "checksum of the PDI's image header is": flipped(PDI.data, 0xA0),
    "checksum of the PDI's partition header": flipped(PDI.data, 0xD4),
    "PDI's partition: the checksum of the CDO": flipped(PDI.data, PDI_DATA_AT + 8),
    "pdi.0: the checksum": flipped(XCLBIN.data, XCLBIN.data.index(PDI.data) + 0x28),
    ".pdi.1: the checksum": flipped(FULL_ELF.data, FULL_ELF.data.index(PDI.data) + 0x28),
    "too few for its commands": sealed(4, 0x4F4443, 0x200, 0xFFFF_FFFF),
    "too few for a command": cdo(words(255 << 16 | NOP, 0xFFFF_FFFF)),
    "0x103 at byte 20 has 3 payload words": cdo(command(WRITE, 1, 2, 3)),
    "number of images is 0x2": pdi_header(0x10, 0x90, 1, 2),
    "too few for its partition": pdi_header(0xD0, 0x150, 0, 1 << 30),
    "too few for its CDO": pdi_header(0xD0, 0x150, 1, 5),
    "check word": flipped(transformed([3, 1, 0, 0], []), 0x148),
    "partition header is": flipped(transformed([3, 1, 0, 0], []), 0xD4),
    "unknown kind 0x9": transformed([9, 1, 0, 0], []),
    "too few for a run": transformed([3, 0xFFFF_FFFF], []),
    "too few for its data": transformed([5, 1, 0, 0, 0, 8], range(8), cut=24),
    "each follows the one before": transformed([5, 2, *[0, 0, 0, 8] * 2], range(8)),
    "too few for its table of sections": put(XCLBIN.data, 448, HUGE),
    "too few for a section": put(XCLBIN.data, 456 + 24, HUGE * 2),
    "xclbin is damaged: its sections overlap": put(XCLBIN.data, 456 + 24, words(PARTITION)),
    "declared length": put(XCLBIN.data, 304, words(800)),
    "too few for its PDIs": put(XCLBIN.data, PARTITION + 120, HUGE),
    "AIE_PARTITION section is damaged: its sections overlap": put(
        XCLBIN.data, PARTITION + 44, words(8)
    ),
    "a name lies outside": put(XCLBIN.data, PARTITION + 4, HUGE),
    "IP_LAYOUT section is truncated": put(XCLBIN.data, section(XCLBIN, "IP_LAYOUT")[0], HUGE),
    "a memory's index is 9": put(XCLBIN.data, section(XCLBIN, "CONNECTIVITY")[0] + 12, words(9)),
    "has a DOCTYPE, whose entities": with_xml(XCLBIN, BOMB),
    "undefined entity": with_xml(XCLBIN, b"<a>&secret;</a>"),
    "XML is damaged: no element": with_xml(XCLBIN, b"<project>"),
    "unknown encoding": with_xml(XCLBIN, b'<?xml version="1.0" encoding="none"?><a/>'),
    "id of 'k' is '1e9'": with_xml(XCLBIN, KERNEL % b'<arg id="1e9"/>'),
    "limit of 65536 elements": with_xml(XCLBIN, b"<a>" * 70000),
    "limit of 256 characters": with_xml(XCLBIN, KERNEL.replace(b'"k"', b'"%s"' % (b"k" * 257))),
    "XML is over the limit of 4 MiB": with_xml(XCLBIN, b"<a>" * (2 << 20)),
    "too few for its section headers": put(FULL_ELF.data, 48, b"\xff\x7f"),
    "no 32-bit file": put(FULL_ELF.data, 4, b"\2"),
    "ELF is truncated or damaged": elf_header(".pdi.1", 5, 1 << 31),
    "ELF is damaged: its sections overlap": elf_header(
        ".ctrltext.0", 4, section(FULL_ELF, ".pdi.1")[0]
    ),
    "compressed section": elf_header(".ctrltext.0", 2, 0x800),
    "a group's symbol is 99": elf_header(".group.0", 7, 99),
    "a symbol table is 99": elf_header(".rela.dyn", 6, 99),
    "a group's member is 99": put(FULL_ELF.data, section(FULL_ELF, ".group.0")[0] + 4, words(99)),
    "too few for a relocation": put(FULL_ELF.data, RELOCATIONS, HUGE),
    "a relocation's symbol is 99": put(FULL_ELF.data, RELOCATIONS + 4, words(99 << 8 | 8)),
    "too few for its description": put(
        FULL_ELF.data, section(FULL_ELF, ".note.xrt.UID")[0] + 4, HUGE
    ),
    ".ctrltext.0: byte": flipped(FULL_ELF.data, section(FULL_ELF, ".ctrltext.0")[0] + 8),
    "this is MLIR": b"aie.device(npu2) {}",
}


@pytest.mark.parametrize("message", DAMAGE)
def test_damage_is_named(message):
    with pytest.raises(txn.DecodeError) as caught:
        containers.read(DAMAGE[message])
    assert message in str(caught.value)


@pytest.mark.parametrize("kind", FILES)
def test_every_truncation_is_refused(kind):
    for length in range(len(FILES[kind])):
        with pytest.raises(txn.DecodeError):
            containers.read(FILES[kind][:length])


@pytest.mark.parametrize("kind", FILES)
def test_a_changed_file_is_refused_or_kept_whole(kind):
    rng, kept = random.Random(kind), 0
    for _ in range(600):
        data = put(FILES[kind], rng.randrange(len(FILES[kind])), rng.randbytes(1))
        with suppress(Error):
            content = containers.read(data)
            containers.inspect(content)
            assert content.to_bytes() == data
            kept += 1
    assert 0 < kept < 600


def test_an_edited_elf_is_read_with_a_warning():
    edited = Elf(flipped(FULL_ELF.data, section(FULL_ELF, ".ctrltext.0")[0] + 48))
    assert containers.inspect(FULL_ELF)["warnings"] == []
    assert "the UID is not the hash" in containers.inspect(edited)["warnings"][0]


def test_no_stream_is_replaced_where_the_instances_would_be_lost():
    dynsym = 1 + [each.name for each in FULL_ELF.sections].index(".dynsym")
    data = put(elf_header(".group.0", 6, dynsym), section(FULL_ELF, ".dynsym")[0] + 46, b"\1")
    with pytest.raises(txn.EncodeError, match="also serve as other tables"):
        Elf(data).with_stream(FULL_ELF.stream())


def grown(name, content):
    """The full ELF with a section's content replaced, at the file's end."""
    data = elf_header(name, 4, len(FULL_ELF.data))
    at = next(at for at in range(len(data)) if data[at] != FULL_ELF.data[at]) // 4 * 4
    return put(data, at + 4, words(len(content))) + content


def test_files_past_the_limits_are_refused_under_a_memory_cap(capped_python, tmp_path):
    count = (1 << 16) + 1
    files = {
        "over the limit of 2097152": grown(".rela.dyn", bytes(12 * ((1 << 21) + 1))),
        "over the limit of 262144": grown(".dynsym", bytes(16 * ((1 << 18) + 1))),
        "over the limit of 65536": put(XCLBIN.data[:456], 448, words(count)).ljust(
            41 * count, b"\0"
        ),
        "DOCTYPE": with_xml(XCLBIN, BOMB),
        "limit of 1 GiB": XCLBIN.data,
    }
    files["over the limit of 65536"] = put(files["over the limit of 65536"], 304, words(456))
    for message, data in files.items():
        with (path := tmp_path / "large").open("wb") as file:
            file.write(data)
            file.truncate(3 << 30 if "GiB" in message else None)
        done = capped_python("import aiekit.cli; aiekit.cli.main()", "inspect", path)
        assert (done.returncode, done.stderr.count("\n")) == (1, 1), done.stderr
        assert message in done.stderr


def test_files_at_the_limits_are_read_under_a_memory_cap(capped_python, tmp_path):
    kernels = {f"k{index}": txn.Builder("npu2").finish() for index in range(8000)}
    for data in (
        with_xml(XCLBIN, KERNEL % (b"<arg/>" * 65000)),
        Elf.from_kernels(kernels, {}).data,
    ):
        (path := tmp_path / "large").write_bytes(data)
        done = capped_python("import aiekit.cli; aiekit.cli.main()", "inspect", path, "--json")
        assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("wrong", [np.arange(2), np.array(3)], ids=["array", "no axes"])
@pytest.mark.parametrize(
    "call",
    [
        lambda wrong: containers.pack([PDI], to=wrong),
        lambda wrong: containers.pack([FULL_ELF.stream(), PDI], to="elf", pdi_ids=[[wrong]]),
        containers.Xclbin.merge,
        containers.Pdi.from_cdos,
        lambda wrong: XCLBIN.pdi(wrong),
        lambda wrong: FULL_ELF.stream(wrong),
        lambda wrong: txn.Patcher.load(INSTRUCTION_ELF, flow=wrong),
    ],
)
def test_an_array_in_the_wrong_place_is_an_error_of_ours(call, wrong):
    with pytest.raises(Error, match=r"must be|has the flow"):
        call(wrong)
