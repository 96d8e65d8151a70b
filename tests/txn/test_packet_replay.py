"""Control packets that come with a stream are replayed with it."""

import json
import pickle

import pytest

from aiekit import txn
from aiekit.txn import ops
from txn.samples import BD0, IDLE, S2MM0_QUEUE, bd, build, transfer

COL = 2 << 25
DISPATCH = {"ctrl_pkt_patch_info": [{"offset": 12, "size": 6, "xrt_arg_idx": 1, "bo_offset": 256}]}
AIEBU = {
    "external_buffers": {
        "out": {"xrt_id": 1, "control_packet_patch_locations": [{"offset": 12, "size": 6}]},
        "packets": {"xrt_id": 4, "ctrl_pkt_buffer": 1},
    }
}


def packets(*ids, framing="packed", **fields):
    """For each id, three packets that set BD 1 up and push it on S2MM0."""
    words = bd(**{"length": 32, "address": 256} | fields)
    writes = [(BD0 + 0x20, words[:4]), (BD0 + 0x30, words[4:]), (S2MM0_QUEUE, (1,))]
    listed = [txn.ControlPacket(*write, packet_id=id) for id in ids for write in writes]
    return txn.ControlPackets(listed, framing=framing)


def sending(sent):
    block, patch, push = transfer(arg=4, length=len(bytes(sent)) // 4)
    moved = [ops.BlockWrite(COL | block.addr, block.data), ops.AddressPatch(COL | patch.addr, 4, 0)]
    return build([*moved, ops.Write32(COL | push.addr, 0), ops.MaskPoll32(COL | 0x1D220, 0, IDLE)])


@pytest.mark.parametrize("info", [DISPATCH, AIEBU, None])
@pytest.mark.parametrize("framing", ["packed", "padded32"])
def test_packets_start_transfers(info, framing):
    sent = packets(1, framing=framing)
    stream = sending(sent).with_packets(sent, patch_info=info and json.dumps(info).encode())
    for each in (stream, pickle.loads(pickle.dumps(stream))):
        _, output = each.transfers()
        assert (output.op, output.col, output.moved_bytes, output.waited_at) == (2, 2, 128, 3)
        assert (output.arg, output.offset_bytes) == ((1, 256) if info else (None, None))
    assert (stream, stream.lint(), output.by_packet) == (sending(sent), [], True)
    assert "by a control packet" in stream.explain(3)


def test_lint_diff_and_patching_see_them_as_they_should():
    good, bad = packets(1), packets(1, last=0)
    a, b = sending(good).with_packets(good), sending(good).with_packets(bad)
    assert [(each.severity, each.code) for each in b.lint()] == [("warning", "invalid-bd")]
    assert [str(each) for each in a.diff(b)] == ["transfer 1: valid 1 -> 0"]
    assert a.diff(sending(good)) == []
    patcher = txn.Patcher(a)
    patcher.offset("at", a.transfers()[0])
    with pytest.raises(txn.EncodeError, match="this stream's transfers"):
        patcher.length("count", a.transfers()[1])


def test_info_says_when_its_list_is_incomplete(cli, tmp_path):
    def info(*options):
        return cli("txn", "info", "a.bin", *options, cwd=tmp_path)

    sending(packets(1)).save(tmp_path / "a.bin")
    assert "incomplete: the stream waits on shim(2,0) S2MM0" in info().stdout
    packets(1, 2).save(tmp_path / "a_ctrl.bin")
    assert json.loads(info("--json").stdout)["streams"][0]["incomplete"]
    assert "they are another's" in info("--packets", "a_ctrl.bin").stderr
    packets(1).save(tmp_path / "a_ctrl.bin")
    (tmp_path / "a_ctrl_meta.json").write_text(json.dumps(DISPATCH), encoding="utf-8-sig")
    assert "arg1 must hold 384 bytes" in info().stdout
    assert "incomplete" not in info().stdout
    assert cli("txn", "info", "a_ctrl.bin", cwd=tmp_path).stdout.startswith("3 control packets")
    sending(packets(1, 2)).save(tmp_path / "a.bin")
    packets(1, 2).save(tmp_path / "a_ctrl.bin")
    assert "incomplete: its control packets push 2 tasks" in info().stdout


@pytest.mark.parametrize(
    "info",
    [
        b"",
        b"[]",
        b"{}",
        b'{"external_buffers": {"a": 1}}',
        json.dumps(AIEBU).replace("12", "-4").encode(),
    ],
)
def test_bad_patch_information_is_refused(info):
    with pytest.raises(txn.DecodeError, match="patch info"):
        sending(packets(1)).with_packets(packets(1), patch_info=info)
