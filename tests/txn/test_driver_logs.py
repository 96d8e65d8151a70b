"""The driver's report in each of its forms, and what `explain` says beyond lint's findings."""

import json

import pytest

import aiekit
from aiekit.txn import ops
from txn.samples import CLEAN, MM2S0_QUEUE, S2MM0_QUEUE, TOKEN, build, transfer

SYNC = CLEAN[-1]


def dmesg(op, fatal=0, sub_command=-1):
    lines = ["Firmware timeout state capture:", "\tContext ID: 1", "\tDPU PC: 0xffffffff"]
    lines += [
        f"\tTXN OP ID: {op:#x}",
        "\tContext PC: 0x28b060ad",
        f"\tFatal error type: {fatal:#x}",
    ]
    lines += ["\tFatal error exception type: 0x1", "\tFatal error exception PC: 0x20"]
    lines += ["\tFatal error app module: 0x0", f"\tTimed out sub command ID: {sub_command}"]
    return "".join(f"[ 8.1] amdxdna 0000:c5:00.1: [drm] *ERROR* aie2: {x}\n" for x in lines)


def contexts(*rows):
    names = ("ctx_id", "txn_op_idx", "ctx_pc", "fatal_error_type", "fatal_error_exception_type")
    return {"contexts": [dict(zip(names, map(str, row), strict=True)) for row in rows]}


TABLE = """  Context Health Information (PID: 41):
    |Ctx Id  |Txn Op Idx  |Ctx PC  |Fatal Err Type  |Fatal Err Ex Type  |Fatal Err Ex PC  |
    |--------|------------|--------|----------------|-------------------|-----------------|
    |1       |0x6         |0x28b0  |0x4             |0x1                |0x20             |
    |2       |0xffffffff  |0x0     |0x0             |0x0                |0x0              |
"""
CRASHES = {
    "dmesg": dmesg(2, sub_command=9) + dmesg(6, 4),
    "exception": "ERT_CMD_STATE_TIMEOUT\ntxn_op_idx = 0x00000006\nctx_pc = 0x28B060AD\n"
    "fatal_error_type = 0x00000004\nfatal_error_exception_type = 0x00000001\n",
    "table": TABLE + TABLE.replace("0x6 ", "0xffffffff").replace("0x4", "0x0"),
    "json": json.dumps(contexts((1, 6, 7, 4, 1), (2, 2**32 - 1, 0, 0, 0)), indent=2),
}


@pytest.mark.parametrize("form", CRASHES)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_crash_is_read_from_each_form(form, encoding):
    text = build(CLEAN).explain(log=CRASHES[form].replace("\n", "\r\n").encode(encoding))
    assert "> op 6" in text
    assert "fatal error type 0x4 (exception type 0x1" in text
    assert "clean" not in text
    assert "sub-command" not in text


@pytest.mark.parametrize("log", [dmesg(6), "context_id 1\ndpu_pc     0x0\ntxn_op_id  0x6\n"])
def test_a_stall_is_explained_as_its_op_is(log):
    text = build(CLEAN).explain(log=log)
    assert text == build(CLEAN).explain(6)
    assert "slow kernel" in text


def test_an_earlier_crash_is_not_mixed_into_a_later_report():
    text = build(CLEAN).explain(log=dmesg(2, 4) + "context_id 1\ntxn_op_id  0x6\n")
    assert "2 reports" in text
    assert "crash:" not in text and "fatal" not in text


def test_the_sub_command_is_named_even_if_the_op_is_not_in_this_stream(cli, tmp_path):
    build(CLEAN).save(tmp_path / "a.bin")
    (tmp_path / "log").write_text(dmesg(6, sub_command=3))
    assert "sub-command 3" in cli("txn", "explain", "a.bin", "--log", "log", cwd=tmp_path).stdout
    with pytest.raises(aiekit.Error, match="sub-command 3"):
        build(CLEAN).explain(log=dmesg(99, sub_command=3))


def test_no_op_may_mean_that_no_stream_ran():
    assert "may never have run" in build(CLEAN).explain(log=dmesg(0xFFFFFFFF))


def output(length=64):
    return transfer(1, arg=1, queue=S2MM0_QUEUE, push=TOKEN, length=length)


@pytest.mark.parametrize(
    ("op_list", "cause"),
    [
        ([*output(), SYNC, *transfer(0)], "the input on shim(0,0) MM2S0 is"),
        ([*CLEAN, *transfer(2, queue=MM2S0_QUEUE + 8)], "the input on shim(0,0) MM2S1 is"),
        ([*CLEAN, *transfer(2)], "256 of the 512 bytes of the input on shim(0,0) MM2S0 are"),
        (
            [*transfer(0, push=TOKEN), ops.Sync(0, 0, 1, 0), *output(), SYNC],
            "output on shim(0,0) S2MM0 is",
        ),
        ([*CLEAN, *transfer(2), *output(), SYNC], None),
        ([ops.LoadPdi(1), *CLEAN, ops.LoadPdi(2), *transfer(2)], None),
    ],
)
def test_a_push_that_comes_only_after_the_wait(op_list, cause):
    wait = next(at for at, op in enumerate(op_list) if isinstance(op, ops.Sync))
    for op in (wait, None):
        text = build(op_list).explain(op)
        assert ("only after the wait" in text) == bool(cause)
        assert cause is None or (f"{cause} pushed only after" in text and "clean" not in text)


def test_a_dropped_task_is_not_called_clean():
    text = build([ops.LoadPdi(1), *output(), ops.LoadPdi(2), SYNC]).explain(5)
    assert "wait-after-reset" in text
    assert "clean" not in text


@pytest.mark.parametrize(
    ("before_load", "named"),
    [
        (transfer(0), True),
        ([*transfer(0, push=TOKEN), ops.Sync(0, 0, 1, 0)], False),
    ],
)
@pytest.mark.parametrize("loaded", [1, 2])
def test_an_input_that_a_load_drops(before_load, named, loaded):
    text = build([ops.LoadPdi(1), *before_load, ops.LoadPdi(loaded), *output(), SYNC]).explain()
    named = named and loaded != 1
    assert ("the input on shim(0,0) MM2S0 (op 3) is dropped by a PDI load" in text) == named
    assert not (named and "clean" in text)


@pytest.mark.parametrize(
    "respell",
    [
        lambda log: log.replace("[ 8.1]", "Aug 11 10:49:23 host kernel:").replace("\t", 8 * " "),
        lambda log: log.replace("\t", "#011"),
        lambda log: log.replace("\t", "\\x09"),
        lambda log: "\n".join(json.dumps({"MESSAGE": line}) for line in log.splitlines()),
        lambda log: repr(RuntimeError(log)),
        lambda log: log.replace("TXN OP ID", "\x1b[01;31m\x1b[KTXN OP ID\x1b[m\x1b[K"),
        lambda log: log.replace(" ", "\xa0"),
        lambda log: log.replace("0x6", "`0x6`"),
    ],
    ids=["journal", "syslog", "kmsg", "json", "repr", "colour", "web page", "markdown"],
)
def test_a_log_as_it_is_saved_or_pasted(respell):
    log = dmesg(6, 4, sub_command=3)
    assert build(CLEAN).explain(log=respell(log)) == build(CLEAN).explain(log=log)


def test_a_sync_on_several_tiles_is_not_judged():
    text = build([*CLEAN[:3], ops.Sync(0, 0, 0, 0, 2, 1)]).explain(3)
    assert "waits on several tiles" in text
