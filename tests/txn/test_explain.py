import json

import pytest

from aiekit import Error
from aiekit.txn import ops
from txn.samples import CLEAN, CORE, IDLE, MM2S0_STATUS, build, changed

DMESG = """\
[  11.2] amdxdna 0000:c5:00.1: TXN OP ID: 0x1
[ 912.7] amdxdna 0000:c5:00.1: \tDPU PC:    0x0
[ 912.7] amdxdna 0000:c5:00.1: \tTXN OP ID: 0x6
"""


def location_map(stream):
    def entry(op, end):
        place = {"kind": "file", "file": "design.py", "line": 10 + op.index, "col": 4}
        loc = {"kind": "name", "name": "out\x1b" if op.index == 5 else "out", "child": place}
        return {"byte_offset": op.offset, "byte_size": end - op.offset, "loc": loc}

    ends = [op.offset for op in stream.ops[1:]] + [len(bytes(stream))]
    return json.dumps({"version": 1, "operations": list(map(entry, stream.ops, ends))})


def test_a_clean_stream_points_outside_itself():
    text = build(CLEAN).explain(6)
    awaited, pending = text.split("Pending at op 6")
    assert "  op 5  write32" in awaited
    assert (
        "> op 6  sync           shim(0,0) S2MM0\n    waits for:\n      transfer 1 (op 5): arg1"
        in awaited
    )
    assert "transfer 0" not in awaited
    assert "transfer 0 (op 2): arg0" in pending
    assert all(words in pending for words in ("is clean", "stalled core", "wrong xclbin"))


def test_an_index_that_is_off_by_one_still_shows_the_wait():
    assert "waits for:" in build(CLEAN).explain(5)
    assert "waits for:" in build(CLEAN).explain(7)
    for index in (8, -1, 1.0):
        with pytest.raises(Error, match=f"no op {index} in a stream of 7 ops"):
            build(CLEAN).explain(index)


def test_a_fault_in_the_stream_is_named_and_later_ones_are_not():
    text = build([*changed(5, val=1), ops.Noop(), ops.Preempt(9)]).explain(6)
    assert "so it never ends" in text
    assert "error[sync-without-token] op 6" in text
    assert "has 1 other finding" in text
    assert "preempt-level" not in text
    assert "stalled core" not in text


def test_a_note_on_a_busy_channel_is_related():
    text = build([*CLEAN[:3], *[CLEAN[2]] * 9, *CLEAN[3:]]).explain(15)
    assert "note[queue-overflow] op 6" in text
    assert "and 4 later tasks on that channel" in text


def test_polls():
    stream = build(
        [*CLEAN, ops.MaskPoll32(MM2S0_STATUS, 0, IDLE), ops.MaskPoll32(CORE | 0x40FFC, 1, 1)]
    )
    text = stream.explain(8)
    assert "(until the channel is idle)\n    waits for:\n      transfer 0" in text
    assert "(acquire lock 3 when >= 1)" in text


@pytest.mark.parametrize("index", [None, 0xFFFFFFFF])
def test_no_recorded_op(index):
    text = build(CLEAN).explain(index)
    assert "recorded no op" in text
    assert "The stream's waits: 1 sync." in text
    assert "is clean" in text


def test_the_drivers_log_and_a_location_map_beside_the_file(cli, tmp_path):
    stream, path = build(CLEAN), tmp_path / "insts.bin"
    stream.save(path)
    (tmp_path / "insts.bin.locmap.json").write_text(location_map(stream), "utf-8-sig")
    done = cli("txn", "explain", path, stdin=DMESG)
    assert done.returncode == 0
    assert "> op 6  sync           shim(0,0) S2MM0\n    from design.py:16:4 (out)" in done.stdout
    assert "\x1b" not in done.stdout
    assert cli("txn", "explain", path, stdin=DMESG.encode("utf-16")).stdout == done.stdout
    assert "recorded no op" in cli("txn", "explain", path, stdin="txn_op_idx = 0xFFFFFFFF").stdout
    empty = cli("txn", "explain", path, stdin="nothing here")
    assert (empty.returncode, "give the index with --op" in empty.stderr) == (1, True)


def test_a_stale_or_broken_location_map_is_left_out_with_the_reason(tmp_path):
    path = tmp_path / "map.json"
    for content, reason in [
        (location_map(build(CLEAN[:4])), "that of another stream"),
        ("[" * 100_000, "is no location map"),
        ('{"operations": [3]}', "is no location map"),
    ]:
        path.write_text(content)
        text = build(CLEAN).explain(3, locations=path)
        assert reason in text
        assert "design.py" not in text


def test_upstreams_location_map(corpus):
    stream = build([ops.Write32(0, 0), ops.Write32(0, 0), ops.BlockWrite(0, data=(0,) * 4)])
    path = corpus / "data/lit/npu-to-binary/loc_sidecar.locmap.json"
    assert "from user.py:60:4 (zero_reg)" in stream.explain(1, locations=path)
