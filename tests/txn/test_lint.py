"""Each rule on a mutation of a clean stream, and on the nearest stream that is still right."""

import json
import re
from pathlib import Path

import pytest

from aiekit._native.txn import RULES
from aiekit.txn import Stream, ops
from aiekit.txn.files import containers
from txn.samples import (
    BD0,
    CLEAN,
    COMPACT,
    CORE,
    IDLE,
    MEM,
    MM2S0_QUEUE,
    MM2S0_STATUS,
    S2MM0_QUEUE,
    TOKEN,
    bd,
    build,
    changed,
    singly,
    transfer,
)

MEM_BD, MEM_S2MM1_QUEUE = MEM | 0xA0000, MEM | 0xA060C
SYNC_MM2S = ops.Sync(0, 0, 1, 0)
PUSH = ops.Write32(MM2S0_QUEUE, 0)


def then(*more):
    return [*CLEAN, *more]


def mem_chain(next):
    words = (4, next << 20 | 1 << 19 | 0x20000, 0, 0, 0, 0, 0, 1 << 31)
    return then(ops.BlockWrite(MEM_BD + 24 * 0x20, data=words), ops.Write32(MEM_S2MM1_QUEUE, 24))


def state(size, entry):
    return then(ops.CreateScratchpad(size), ops.UpdateStateTable(entry, 0, 1))


def update_at(offset):
    return then(*[ops.Noop()] * ((offset - 272) // 4), ops.UpdateReg(CORE, 0, 0, 1))


def found(op_list, device="npu2", **options):
    return [(f.severity, f.code, f.op) for f in build(op_list, device).lint(**options)]


# Severity, code, op, the faulty stream, and its nearest clean neighbour.
CASES = [
    (
        "error",
        "unaligned-address",
        7,
        then(ops.Write32(CORE + 2, 0)),
        then(ops.Write32(CORE + 4, 0)),
    ),
    (
        "error",
        "outside-array",
        7,
        then(ops.Write32(8 << 25 | CORE, 0)),
        then(ops.Write32(7 << 25 | CORE, 0)),
    ),
    (
        "error",
        "outside-array",
        7,
        then(ops.MaskPoll32(6 << 20, 0, 1)),
        then(ops.MaskPoll32(5 << 20, 0, 1)),
    ),
    ("error", "outside-array", 7, then(ops.Write32(1 << 32 | CORE, 0)), CLEAN),
    ("error", "outside-array", 6, changed(6, col=200), CLEAN),
    ("error", "outside-array", 7, then(ops.ReadRegs((8 << 25, 0))), then(ops.ReadRegs((CORE, 0)))),
    (
        "error",
        "impossible-poll",
        7,
        then(ops.MaskPoll32(CORE, 3, 1)),
        then(ops.MaskPoll32(CORE, 1, 3)),
    ),
    (
        "error",
        "invalid-bd",
        2,
        changed(0, data=bd(last=0)),
        then(ops.BlockWrite(BD0 + 0x40, data=bd(last=0))),
    ),
    (
        "error",
        "bd-out-of-reach",
        7,
        then(ops.Write32(MEM_S2MM1_QUEUE, 23)),
        then(ops.Write32(MEM_S2MM1_QUEUE, 24)),
    ),
    (
        "error",
        "bd-out-of-reach",
        7,
        then(ops.Write32(MEM_S2MM1_QUEUE, 48)),
        then(ops.Write32(MEM_S2MM1_QUEUE, 47)),
    ),
    ("error", "bd-out-of-reach", 8, mem_chain(3), mem_chain(25)),
    ("error", "sync-without-token", 6, changed(5, val=1), changed(6, changed(5, val=1), ncol=2)),
    ("error", "sync-without-token", 7, then(CLEAN[6]), CLEAN),
    ("error", "sync-without-token", 6, changed(6, channel=1), CLEAN),
    ("error", "sync-without-token", 6, changed(6, direction=2), CLEAN),
    ("error", "preempt-level", 7, then(ops.Preempt(4)), then(ops.Preempt(3))),
    ("error", "state-entry", 8, state(16, 4), state(16, 3)),
    (
        "error",
        "state-entry",
        7,
        then(ops.UpdateReg(CORE, 32, 0, 1)),
        then(ops.UpdateReg(CORE, 31, 0, 1)),
    ),
    (
        "error",
        "bad-scratchpad",
        7,
        then(ops.CreateScratchpad(132)),
        then(ops.CreateScratchpad(128)),
    ),
    ("error", "bad-scratchpad", 7, then(ops.CreateScratchpad(0)), then(ops.CreateScratchpad(4))),
    ("error", "bad-scratchpad", 7, then(ops.CreateScratchpad(6)), CLEAN),
    ("error", "bad-scratchpad", 7, then(ops.CreateScratchpad(4, usage=1)), CLEAN),
    ("error", "bad-scratchpad", 8, then(*[ops.CreateScratchpad(4)] * 2), CLEAN),
    (
        "error",
        "empty-pm-load",
        7,
        then(ops.LoadPmStart(0, 1)),
        then(ops.LoadPmStart(1, 1), ops.Noop()),
    ),
    ("warning", "straddling-update", 4033, update_at(16376), update_at(16372)),
    ("warning", "straddling-update", 4034, update_at(16380), update_at(16384)),
    (
        "warning",
        "unknown-register",
        7,
        then(ops.Write32(0x100, 0)),
        then(ops.Write32(CORE | 0x23FFC, 0)),
    ),
    (
        "warning",
        "unknown-register",
        7,
        then(ops.BlockWrite(CORE | 0xFFFC, data=(0, 0))),
        then(ops.BlockWrite(CORE | 0xFFF8, data=(0, 0))),
    ),
    ("warning", "reserved-queue-bits", 2, changed(2, val=1 << 24), changed(2, val=1 << 23)),
    ("warning", "unpatched-bd", 1, [CLEAN[0], *CLEAN[2:]], CLEAN[2:]),
    ("warning", "unpatched-bd", 3, [*CLEAN[:2], CLEAN[0], *CLEAN[2:]], [CLEAN[0], *CLEAN]),
    ("warning", "empty-bd", 2, changed(0, data=bd(0)), changed(0, data=bd(1))),
    ("warning", "misplaced-patch", 7, then(ops.AddressPatch(BD0 + 0x48, 0, 0)), CLEAN),
    ("warning", "unaligned-patch", 1, changed(1, arg_plus=2), changed(1, arg_plus=4)),
    ("warning", "argument-index", 1, changed(1, arg_idx=33), changed(1, arg_idx=32)),
    (
        "warning",
        "value-outside-mask",
        7,
        then(ops.MaskWrite32(CORE, 3, 1)),
        then(ops.MaskWrite32(CORE, 1, 3)),
    ),
    (
        "warning",
        "repeated-pdi",
        9,
        then(*map(ops.LoadPdi, [1, 2, 2, 3])),
        then(*map(ops.LoadPdi, [1, 2, 1, 3])),
    ),
    (
        "warning",
        "repeated-pdi-across-dispatches",
        7,
        then(*map(ops.LoadPdi, [1, 2, 1])),
        then(ops.LoadPdi(1), ops.LoadPdi(1, addr=64)),
    ),
    (
        "warning",
        "repeated-pdi-across-dispatches",
        7,
        then(ops.LoadPdi(1), ops.Write32(0x3F008, 1)),
        then(ops.Write32(0x3F008, 1)),
    ),
    ("note", "repeated-pdi-across-dispatches", 0, [ops.LoadPdi(1), *CLEAN], CLEAN),
    ("note", "patch-without-blockwrite", 0, CLEAN[1:], CLEAN),
    ("note", "queue-overflow", 10, then(*[PUSH] * 4), then(*[PUSH] * 3)),
    ("note", "bd-rewritten", 7, then(*transfer(0)), then(*transfer(1))),
    (
        "note",
        "bd-rewritten",
        7,
        then(CLEAN[1]),
        then(ops.MaskPoll32(MM2S0_STATUS, 0, IDLE), CLEAN[1]),
    ),
]


@pytest.mark.parametrize(
    ("severity", "code", "op", "faulty", "clean"), CASES, ids=[c[1] for c in CASES]
)
def test_rule(severity, code, op, faulty, clean):
    assert found(clean) == []
    [finding] = (stream := build(faulty)).lint()
    assert (finding.severity, finding.code, finding.op) == (severity, code, op)
    assert finding.offset == stream.ops[op].offset
    assert re.fullmatch(rf"{severity}\[{code}\] op {op}, .+\n  cause: .+\n  fix: .+", str(finding))


def test_every_rule_has_a_test_and_a_section_in_the_manual():
    below = {"malformed", "wrong-fold", "beyond-argument", "unsupported-burst"}
    others = "".join(path.read_text() for path in Path(__file__).parent.parent.glob("*/test_*.py"))
    below |= {code for code in RULES if f'"{code}"' in others}
    assert {case[1] for case in CASES} | below == set(RULES)
    docs = Path(__file__).parents[2] / "docs"
    manual = "".join((docs / page).read_text() for page in ("lint.md", "hangs.md"))
    assert sorted(re.findall(r"^- `([a-z-]+)`:", manual, re.MULTILINE)) == sorted(RULES)


def test_a_malformed_file_is_a_finding(cli):
    done = cli("txn", "lint", "-", "--json", stdin=bytes(build(CLEAN)).replace(b"\x81", b"\x02", 1))
    [finding] = json.loads(done.stdout)
    assert done.returncode == 1
    assert [finding[key] for key in ("code", "severity", "op", "offset")] == [
        "malformed",
        "error",
        1,
        64,
    ]


def test_only_npu2_has_the_longest_burst():
    longest = changed(0, data=(*bd()[:4], 3 << 30, *bd()[5:]))
    assert found(longest, "npu1") == [("warning", "unsupported-burst", 0)]
    assert found(longest, "npu2") == found(CLEAN, "npu1") == []


def test_fourteen_pushes_with_no_wait_are_flagged_from_the_fifth():
    pushes = [op for id in range(14) for op in transfer(id)]
    for device in ("npu2", COMPACT):
        [finding] = build(pushes, device).lint()
        assert (finding.code, finding.ops) == ("queue-overflow", tuple(range(14, 42, 3)))
        assert "at 9 more ops" in finding.message


def test_waits_and_polls_make_room_in_a_queue():
    token, free_slot = ops.Write32(MM2S0_QUEUE, TOKEN), ops.MaskPoll32(MM2S0_STATUS, 0, 1 << 22)
    assert found([token] * 4 + [SYNC_MM2S, token] * 9) == []
    assert found([token] * 4 + [SYNC_MM2S, token, token]) == [("note", "queue-overflow", 6)]
    assert found([free_slot, PUSH] * 9) == []
    assert found([PUSH] * 4 + [ops.LoadPdi(1), ops.LoadPdi(2)] + [PUSH] * 4) == []


def test_a_patch_of_argument_5_is_flagged_under_the_wrong_flow():
    plain, folded = changed(1, arg_idx=5), changed(1, arg_idx=5, arg_plus=1 << 31)
    assert found(plain, flow="xclbin") == found(folded, flow="elf") == [("error", "wrong-fold", 1)]
    assert found(plain, flow="elf") == found(folded, flow="xclbin") == found(plain) == []
    assert found(changed(1, arg_idx=4), flow="xclbin") == []
    assert found(folded, flow="elf", arg_bytes={5: 3 << 30}) == []


def test_a_bd_set_by_single_writes_and_patched_is_flagged_for_elf_and_equals_its_block_form():
    single = [*singly(CLEAN[0]), *CLEAN[1:]]
    assert found(single, flow="elf") == [("warning", "patch-without-blockwrite", 8)]
    assert found(single, flow="xclbin") == []
    assert build(single).diff(build(CLEAN)) == []


def test_an_access_beyond_its_argument():
    strided = transfer(arg=5, offset=1 << 31 | 16, length=8, d0=(4, 1), d1=(2, 100))
    assert found(strided, arg_bytes={5: 432}) == found(strided, arg_bytes=[1, None]) == []
    [finding] = build(strided).lint(arg_bytes={5: 431})
    assert (finding.severity, finding.code, finding.op) == ("error", "beyond-argument", 2)
    assert "reaches byte 432 of argument 5, which has 431" in finding.message


def test_a_bd_that_control_packets_may_have_changed_is_no_error():
    invalid, push = ops.BlockWrite(CORE | BD0, data=(0,) * 6), ops.Write32(CORE | 0x1DE04, 0)
    delivery = [*transfer(push=TOKEN), SYNC_MM2S]
    assert found([*delivery, invalid, push]) == [("error", "invalid-bd", 5)]
    assert found([invalid, *delivery, push]) == [("warning", "invalid-bd", 5)]
    assert found([invalid, ops.LoadPdi(1), ops.LoadPdi(2), push]) == []


def test_a_token_outlives_a_poll_and_a_merged_sync_takes_it():
    token = ops.Write32(S2MM0_QUEUE, TOKEN)
    assert found([token, ops.MaskPoll32(0x1D220, 0, IDLE), CLEAN[6]]) == []
    assert found([token, ops.MergeSync(1, 1), CLEAN[6]]) == [("error", "sync-without-token", 2)]


def test_findings_are_grouped_and_the_gravest_come_first():
    many = [ops.MaskWrite32(CORE + 4 * (word % 500), 1, 0) for word in range(5000)]
    findings = build([*many, ops.Preempt(9)]).lint()
    assert [finding.code for finding in findings] == ["preempt-level"] + ["value-outside-mask"] * 8
    assert sorted(op for finding in findings for op in finding.ops) == list(range(5001))


def test_no_real_stream_has_an_error_but_the_faulty_ones(corpus):
    paths = [*(corpus / "data/txn/files").iterdir(), *(corpus / "data/designs").glob("*/*.bin")]
    errors, streams = {}, 0
    for path in paths:
        if "1_4096_131072_32" in path.name or path.suffix == ".seq":
            continue
        flow = None if path.parent.name == "files" else "xclbin"
        if path.name in ("final.bin", "insts.nofold.bin"):
            flow = "elf"
        for entry in containers.read(path).entries:
            if not entry.holds_packets:
                streams += 1
                for finding in Stream(entry.content()).lint(flow=flow):
                    if finding.severity == "error":
                        errors.setdefault(f"{path.parent.name}/{path.name}", set()).add(
                            finding.code
                        )
    assert streams > 200
    assert errors == {
        "files/mlir-aie-matrix_scalar_add-roundtrip_insts.bin": {"sync-without-token"},
        "files/mlir-aie-whole_array-roundtrip_insts.txt": {"bd-out-of-reach"},
        "txn_ops_npu2/insts.bin": {"outside-array", "unaligned-address"},
    }
