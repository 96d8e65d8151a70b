"""Containers, text as people save it, and input that is wrong."""

import io
import struct

import pytest

from aiekit import Error, txn
from aiekit.txn import ops
from txn.samples import CLEAN, COMPACT, build, elf

STREAM = build(CLEAN)
BYTES = bytes(STREAM)
HEX = "".join(f"{word:08X}\n" for word in STREAM.words)
TEXT = STREAM.to_text()
PACKETS = [
    txn.ControlPacket(0x1D000, (1, 2, 3, 4), packet_id=23),
    txn.ControlPacket(0x32004, operation=1, beats=2, stream_id=3, packet_id=1, source_col=127),
]


def with_word(index, value):
    return BYTES[: 4 * index] + struct.pack("<I", value) + BYTES[4 * index + 4 :]


@pytest.mark.parametrize(
    ("data", "offset", "message"),
    [
        (b"", 0, "ends before the 16-byte header"),
        (BYTES[:9], 9, "ends before the 16-byte header"),
        (BYTES[:-1], 271, "truncated: its header gives a size of 272 bytes"),
        (BYTES + b"\0\0\0", 272, "3 trailing bytes"),
        (with_word(2, 8), 272, "op count is 8, but the stream ends after 7 ops"),
        (with_word(2, 6), 256, "op count is 6, but more ops follow"),
        (with_word(3, 0), 12, "header gives a size of 0 bytes"),
        (with_word(3, 270), 12, "header gives a size of 270 bytes"),
        (with_word(7, 0), 16, "op's size is 0 bytes, but must be a multiple of 4 and at least 16"),
        (with_word(7, 50), 16, "op's size is 50 bytes"),
        (with_word(7, 0xFFFFFFFC), 16, "op is truncated: it needs 4294967292 bytes"),
        (with_word(4, 2), 16, "opcode 2 has no known layout"),
        (with_word(4, 14), 16, "opcode 14 has no known layout"),
        (with_word(4, 127), 16, "opcode 127 has no known layout"),
        (with_word(0, 0x06040002), 0, r"version is 2\.0"),
        (struct.pack("<4I", 0x06030100, 0x104, 4 * 10**9, 16), 16, "count is 4000000000"),
        (struct.pack("<8I", 0x06030100, 0x104, 1, 32, 130, 16, 2**31, 0), 16, "op's size is 16"),
        (b"00000011\n01000405\n01000100\n", 0, "IPU sequence, the pre-2024 format"),
        (struct.pack("<5I", 0x11, 0x01000405, 0, 0, 0), 0, "IPU sequence, the pre-2024 format"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_malformed_stream_is_refused_with_the_offset(data, offset, message):
    with pytest.raises(txn.DecodeError, match=rf"byte {offset} \({offset:#x}\): .*{message}") as e:
        txn.load(data)
    assert e.value.offset == offset


def test_only_the_first_byte_is_the_opcode():
    assert txn.load(with_word(4, 0xABCDEF01)).ops[0] == CLEAN[0]


SAVED_AS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "lower": lambda text: text.lower().encode(),
    "upper": lambda text: text.upper().encode(),
    "blank lines": lambda text: ("\n\n" + text.replace("\n", "\n \n")).encode(),
    "indented": lambda text: text.replace("\n", " \t\n  ").encode(),
    "no last newline": lambda text: text.rstrip().encode(),
    "comments": lambda text: ("# caf\xe9\n" + text.replace("\n", " # x\n")).encode("cp1252"),
}


@pytest.mark.parametrize("saved_as", SAVED_AS)
def test_text_reads_alike_however_it_was_saved(saved_as):
    save = SAVED_AS[saved_as]
    assert txn.load(save(HEX)) == STREAM
    assert txn.load(save("".join(f"{word:#x}\n" for word in STREAM.words))) == STREAM
    assert txn.assemble(save(TEXT)) == STREAM


@pytest.mark.parametrize("word", ["100", "0000004G", "000000040", "+0000040", "0x", "0x100000000"])
def test_a_hex_word_that_is_not_certain_is_refused_with_its_line(word):
    with pytest.raises(txn.DecodeError, match=r"line 3: .* is not a word of 8 hex digits") as e:
        txn.load(f"06040100\r\n\r\n{word}\r\n".encode())
    assert e.value.line == 3


def test_text_can_be_typed_loosely():
    text = "aiekit-txn 1\nheader version=1.0 dev_gen=4 rows=6 cols=8 memtile_rows=1\n"
    text += "blockwrite  data = 1, 0x2,3,  addr=16\nsync channel=1 direction=0 row=0 col=2"
    expected = [ops.BlockWrite(16, data=(1, 2, 3)), ops.Sync(2, 0, 0, 1)]
    assert txn.assemble(text) == build(expected, COMPACT)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("poke addr=0", '"poke" is no op; the ops are write32, '),
        ("write32 addr=0", "write32 needs val="),
        ("write32 addr=0 val=1 val=2", 'has no field "val", or it is given twice'),
        ("write32 addr=0 val=1 mask=2", 'has no field "mask"'),
        ("write32 0 1", 'expected field=value, found "0 1"'),
        ("write32 addr=0 val=1 2", 'val is "1 2", not a number'),
        ("write32 addr=0 val=0x100000000", "not a number in its range of 0 to 4294967295"),
        ("write32 addr=0 val=-1", "not a number in its range"),
        ("write32 addr=00000010 val=0", "write hex with 0x"),
        ("write32 addr=0 val=0 padding=1", "padding is a list of word:bits"),
        ("write32 addr=0 val=0 op_size=1073741000", "op_size is 1073741000"),
        ("blockwrite addr=0 data=1,,2", 'data is ""'),
        ("\x1b[2J", r'"\\u\{1b\}\[2j" is no op'),
    ],
)
def test_assembler_errors_name_the_line(line, message):
    with pytest.raises(txn.DecodeError, match=f"line 10: .*{message}"):
        txn.assemble(TEXT + line)


@pytest.mark.parametrize("text", ["", HEX, TEXT.replace("aiekit-txn 1", "aiekit-txn 2")])
def test_text_starts_with_its_format_version(text):
    with pytest.raises(
        txn.DecodeError, match="line 1: the text must start with its format version"
    ):
        txn.assemble(text)


def test_an_op_with_a_long_zero_tail_survives_the_text():
    data = struct.pack("<10I", 0x06040100, 0x108, 1, 4016, 0, 0, 4, 0, 1, 4000) + bytes(3976)
    assert bytes(txn.assemble(txn.load(data).to_text())) == data


def test_sources(tmp_path):
    STREAM.save(tmp_path / "binary.txt")
    STREAM.save(tmp_path / "hex.bin", hex=True)
    assert (tmp_path / "hex.bin").read_text() == HEX
    prefixed = struct.pack("<2I", 0, len(BYTES) + 8) + BYTES
    for source in (tmp_path / "binary.txt", str(tmp_path / "hex.bin"), io.BytesIO(BYTES), prefixed):
        assert txn.load(source) == STREAM
    with pytest.raises(Error, match=r"cannot read .*absent"):
        txn.load(tmp_path / "absent")
    with pytest.raises(Error, match="a path, bytes or a binary file"):
        txn.load(io.StringIO(HEX))


def test_a_device_overrides_the_header_but_not_the_bytes():
    lying = build([ops.Write32(7 << 25 | 0x1A06E0, 1)], "npu1")
    assert [finding.code for finding in lying.lint()] == ["outside-array"]
    assumed = txn.load(bytes(lying), device="npu2")
    assert (assumed.lint(), assumed, assumed.header.dev_gen) == ([], lying, 3)


def test_an_aiebu_elf_holds_a_stream_packets_and_preemption_code():
    other, packets = build(CLEAN[:3]), txn.ControlPackets(PACKETS)
    file = elf([(".ctrldata", packets), (".preempt_save", other), (".ctrltext", STREAM)])
    assert txn.load(file) == STREAM
    assert txn.load(file, name=".preempt_save") == other
    assert list(txn.load_packets(file)) == PACKETS
    with pytest.raises(Error, match=r"\.ctrldata holds control packets, not a TXN stream"):
        txn.load(file, name=".ctrldata")


def test_a_full_elf_holds_streams_by_name():
    file = elf([(".ctrltext.0", STREAM), (".ctrltext.1", BYTES[:-4])], sequences=["a", "b\x1b"])
    assert txn.load(file, name="a") == txn.load(file, name=".ctrltext.0") == STREAM
    with pytest.raises(Error, match=r"by name: a \(\.ctrltext\.0\), b\\u\{1b\} \(\.ctrltext\.1\)"):
        txn.load(file)
    with pytest.raises(Error, match="holds nothing named 'c'"):
        txn.load(file, name="c")
    with pytest.raises(txn.DecodeError, match=r"\.ctrltext\.1: byte 268 .*truncated"):
        txn.load(file, name=".ctrltext.1")


def test_a_wrong_or_damaged_elf_is_refused():
    good = elf([(".ctrltext", STREAM)])
    table = struct.unpack_from("<I", good, 32)[0]
    many = good[:48] + struct.pack("<H", 104) + good[50:] + good[table + 40 : table + 80] * 100
    for file, message in [
        (elf([(".ctrltext", STREAM)], os_abi=0x40), "OS/ABI is 0x40, not 0x45"),
        (elf([(".text", STREAM)]), "no .ctrltext section"),
        (elf([(".ctrltext" * 200, STREAM)]), "over 1024 bytes"),
        (many, "sections overlap"),
    ]:
        with pytest.raises(txn.DecodeError, match=message):
            txn.load(file)
    for length in range(4, len(good)):
        with pytest.raises(txn.DecodeError, match="truncated or damaged"):
            txn.load(good[:length])


def test_control_packets_in_three_framings():
    packed = [0x80000017, 0x8031D000, 1, 2, 3, 4, 0x8FE00001, 0x83532004]
    assert bytes(txn.ControlPackets(PACKETS)) == struct.pack("<8I", *packed)
    bare = [txn.ControlPacket(0x32000, (0,)), txn.ControlPacket(0x1DE10, (2, 3))]
    for framing, packets, size in [
        ("packed", PACKETS, 32),
        ("padded32", PACKETS, 64),
        ("no_stream_header", bare, 20),
    ]:
        data = bytes(txn.ControlPackets(packets, framing=framing))
        decoded = txn.load_packets(data)
        assert (decoded.framing, list(decoded), len(data)) == (framing, packets, size)
        assert bytes(txn.assemble(decoded.to_text())) == data


def test_bad_control_packets():
    data = bytes(txn.ControlPackets(PACKETS * 3))
    with pytest.raises(txn.DecodeError, match=r"byte 88 .*ends inside a control packet"):
        txn.load_packets(data[:-1])
    with pytest.raises(txn.DecodeError, match=r"byte 88 .*even parity"):
        txn.load_packets(data[:-1] + b"\x03")
    with pytest.raises(txn.EncodeError, match="beats is 5, outside its range of 1 to 4"):
        txn.ControlPackets([txn.ControlPacket(0, (0,) * 5)])
    with pytest.raises(txn.EncodeError, match="reads has no data"):
        txn.ControlPackets([txn.ControlPacket(0, (0,), operation=1)])
    with pytest.raises(txn.EncodeError, match="packet_id is 23, outside its range of 0 to 0"):
        txn.ControlPackets(PACKETS, framing="no_stream_header")
