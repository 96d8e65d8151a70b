"""Every public stream of the corpus."""

import collections
import json

import pytest

from aiekit import Error, txn

OPCODE_NAMES = {
    "write32": "write",
    "maskwrite32": "maskwrite",
    "maskpoll32": "maskpoll",
    "maskpoll32_busy": "maskpoll_busy",
    "address_patch": "ddr_patch",
    "sync": "tct",
    "load_pdi": "loadpdi",
}


@pytest.fixture(scope="module")
def files(corpus):
    folder = corpus / "data/txn"
    entries = map(json.loads, (folder / "manifest.jsonl").read_text().splitlines())
    return [(folder / entry["file"], entry) for entry in entries]


@pytest.fixture(scope="module")
def streams(files):
    return [
        (path, entry, expected, txn.load(path, name=expected.get("section")))
        for path, entry in files
        for expected in entry.get("streams", ())
    ]


def stored_bytes(path, entry):
    if entry["container"] == "hex":
        return b"".join(bytes.fromhex(word)[::-1] for word in path.read_text().split())
    return path.read_bytes()


def test_streams_decode_to_the_manifest_and_encode_to_the_same_bytes(streams):
    assert len(streams) == 58
    for path, entry, expected, stream in streams:
        builder, counts = txn.Builder(stream.header), collections.Counter()
        for op in stream.ops:
            builder.append(op)
            name = f"custom_{op.opcode}" if op.name == "custom" else op.name
            counts[OPCODE_NAMES.get(name, name)] += 1
        assert counts == expected["ops"], path
        assert (stream.header.dev_gen, stream.header.num_cols, len(bytes(stream))) == (
            expected["dev_gen"],
            expected["cols"],
            expected["size"],
        )
        assert builder.finish() == stream, path
        assert bytes(stream) in stored_bytes(path, entry), path


def test_text_assembles_to_the_same_bytes(streams):
    for path, _, _, stream in streams:
        assert txn.assemble(stream.to_text()) == stream, path


def test_packets_decode_and_encode_to_the_same_bytes(files):
    with_packets = [(path, entry) for path, entry in files if "ctrlpkt" in entry]
    assert len(with_packets) == 6
    for path, entry in with_packets:
        packets = txn.load_packets(path)
        assert packets.framing == entry["ctrlpkt"]["framing"]
        assert len(packets) == entry["ctrlpkt"]["packets"]
        assert bytes(packets) in stored_bytes(path, entry)
        assert bytes(txn.ControlPackets(packets, framing=packets.framing)) == bytes(packets)
        assert bytes(txn.assemble(packets.to_text())) == bytes(packets)


def test_invalid_files_are_refused_with_the_offset(files):
    truncated, ipu = (path for path, entry in files if entry["kind"] == "invalid")
    with pytest.raises(txn.DecodeError, match=r"byte 870759 .*truncated") as caught:
        txn.load(truncated)
    assert caught.value.offset == 870759
    with pytest.raises(txn.DecodeError, match=r"byte 0 .*IPU sequence"):
        txn.load(ipu)


def test_a_full_elf_names_its_sequences(corpus):
    path = corpus / "data/txn/files/mlir-aie-reconfigure_loadpdi-aie.elf"
    assert txn.load(path, name="add_three_sequence") == txn.load(path, name=".ctrltext.2")
    with pytest.raises(Error, match="choose one"):
        txn.load(path)
