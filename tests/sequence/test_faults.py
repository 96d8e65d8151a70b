"""Where upstream's lowering is wrong: the right stream, an error, or its bytes with a warning."""

import numpy as np
import pytest

from aiekit import driver, hw
from sequence.designs import (
    BIG,
    bd,
    compiled,
    constants,
    design,
    free,
    memcpy,
    refusal,
    task,
    wait,
    written,
)
from sequence.dma_model import Dma

SHIM, MEM, CORE = hw.Tile(0, 0), hw.Tile(0, 1), hw.Tile(0, 2)
ON_MEM, ON_CORE = "(%mem, MM2S, 0)", "(%core, MM2S, 1)"
M, C = "%m : memref<65536xi32>", "%c : memref<8192xi32>"
BYTES = '%bytes = aie.buffer(%mem) {address = 0 : i32, sym_name = "bytes"} : memref<256xi8>'
STATIC = f"""aie.mem(%core) {{
  aie.dma_start(S2MM, 0, ^ring, ^end)
^ring:
  {bd(buffer=C, attributes="{bd_id = 0 : i32, next_bd_id = 0 : i32}")}
  aie.next_bd ^ring
^end:
  aie.end
}}"""


def locked(inside, acquired="%full", released="%empty"):
    acquire = f"aie.use_lock({acquired}, AcquireGreaterEqual, 1)\n"
    return f"{acquire}{inside}aie.use_lock({released}, Release, 1)\n"


def padded(before, after, buffer=M):
    pad = f"pad [<const_pad_before = {before}, const_pad_after = {after}>]"
    return task("t", bd(f"len = 32 sizes = [4, 8] strides = [16, 1] {pad}", buffer), on=ON_MEM)


def runs(text, tile=SHIM, direction="MM2S", channel=0):
    return Dma(compiled(text)).runs[tile, direction, channel]


@pytest.mark.parametrize(("kind", "address"), [("npu1", 1024), ("npu2", 0x80000 + 1024)])
def test_a_mem_tiles_address_is_upstreams_with_a_warning_on_npu1(kind, address):
    stream = compiled(design(task("t", bd(buffer=M), on=ON_MEM), kind=kind))
    assert Dma(stream).addresses(MEM, "MM2S")[0] == address // 4
    assert any("at 0x80400" in line for line in stream.said) == (kind == "npu1")


def test_a_padded_length_is_upstreams_with_a_warning():
    stream = compiled(design(padded(1, 2)))
    (run,) = Dma(stream).runs[MEM, "MM2S", 0]
    assert [run.fields[key] for key in ("length", "d0_pad_before", "d0_pad_after")] == [32, 1, 2]
    assert "without its padding" in stream.said[0]


@pytest.mark.parametrize(
    ("view", "cast", "warns"), [(0, 256, True), (64, 0, False), (64, 64, False)]
)
def test_the_offset_of_a_cast_is_ignored_with_a_warning_if_that_shows(view, cast, warns):
    part, result = (f"memref<64xi32, strided<[1], offset: {at}>>" for at in (view, cast))
    body = f"""%v = memref.subview %a[{view}] [64] [1] : {BIG} to {part}
    %r = memref.reinterpret_cast %v to offset: [{cast}], sizes: [64], strides: [1]
      : {part} to {result}
    """
    stream = compiled(design(body + task("t", bd(buffer=f"%r : {result}"))))
    assert stream.transfers()[0].offset_bytes == 4 * view
    assert any("offset ignored" in line for line in stream.said) == warns


def test_a_sliced_fourth_dimension_moves_each_block_once():
    layout = "len = 128 sizes = [100, 2, 4, 16] strides = [4096, 1024, 64, 1]"
    text = design(task("t", locked(bd(layout)), attributes="repeat_count = 99 : i32"))
    assert [run.addresses[0] for run in runs(text)] == list(range(0, 409600, 4096))
    assert all(run.fields["acquire"] and run.fields["release_value"] for run in runs(text))


def test_slices_acquire_first_and_release_last():
    slices = runs(design(task("t", locked(bd("len = 14441 sizes = [2063, 7] strides = [64, 1]")))))
    locks = [(run.fields["acquire"], run.fields["release_value"]) for run in slices]
    assert locks == [(1, 0), (0, 0), (0, 1)]
    assert (slices[0].fields["acquire_id"], slices[-1].fields["release_id"]) == (2, 3)


def test_slices_of_a_memcpy_keep_off_other_transfers_and_are_all_waited_for():
    body = memcpy([1, 1, 1, 64], [0, 0, 0, 1], id=0, token=False)
    body += memcpy([1, 1, 1031, 7], [0, 0, 64, 1], id=15, to="out", buffer=f"%b : {BIG}")
    dma = Dma(compiled(design(body + "aiex.npu.dma_wait {symbol = @out}")))
    assert [run.bd for run in dma.runs[SHIM, "S2MM", 0]] == [15, 1]
    assert dma.unwaited_tokens == 0


def test_more_pushes_than_a_queue_holds_get_a_warning():
    stream = compiled(design(memcpy([330, 1, 2, 8], [64, 0, 16, 1])))
    assert "6 pushes in a row" in stream.said[0]


def test_a_late_free_leaves_the_new_owner_its_id():
    body = task("t") + wait("t") + task("u") + free("t") + task("v", on="_for @out")
    assert [transfer.bd for transfer in compiled(design(body)).transfers()] == [0, 0, 1]


def test_a_task_keeps_its_id_while_it_is_to_be_started_again():
    body = task("t") + wait("t") + task("u", bd("offset = 64 len = 64"))
    body += "aiex.dma_start_task(%t)\n"
    assert [run.addresses[0] for run in runs(design(body))] == [0, 64, 0]


def test_automatic_ids_are_in_the_channels_reach():
    text = design(task("t", bd(buffer=M), on="(%mem, S2MM, 3)"))
    assert runs(text, MEM, "S2MM", 3)[0].bd == 24


def test_automatic_ids_keep_off_the_static_bds_of_the_loaded_device():
    on_core = task("t", bd(buffer=C), on=ON_CORE)
    assert runs(design(on_core), CORE, channel=1)[0].bd == 0
    assert runs(design(on_core, extra=STATIC), CORE, channel=1)[0].bd == 1
    call = f"aiex.configure @callee {{ aiex.run @sequence(%a, %b) : ({BIG}, {BIG}) }}"
    text = design(call) + design(on_core, extra=STATIC, name="callee")
    assert runs(text, CORE, channel=1)[0].bd == 1


def test_each_lock_is_looked_up_in_its_own_tile():
    locks = "%ours = aie.lock(%mem, 5)\n%theirs = aie.lock(%east, 6)"
    text = design(task("t", locked(bd(buffer=M), "%ours", "%theirs"), on=ON_MEM), extra=locks)
    fields = runs(text, MEM)[0].fields
    assert (fields["acquire_id"], fields["release_id"]) == (64 + 5, 128 + 6)


def test_padding_of_bytes_is_counted_in_words():
    fields = runs(design(padded(4, 8, "%bytes : memref<256xi8>"), extra=BYTES), MEM)[0].fields
    assert (fields["d0_pad_before"], fields["d0_pad_after"]) == (1, 2)


def test_a_factoring_that_upstream_spills_stays_in_one_bd():
    (run,) = runs(design(task("t", bd("len = 12288 sizes = [4, 3072] strides = [8192, 1]"))))
    assert np.array_equal(run.addresses, np.arange(4 * 8192).reshape(4, -1)[:, :3072].ravel())


def test_many_planes_of_long_rows_become_runs():
    layout = "len = 409600 sizes = [100, 2, 2048] strides = [16384, 4096, 1]"
    moved = np.concatenate([run.addresses for run in runs(design(task("t", bd(layout))))])
    assert np.array_equal(moved, np.arange(1638400).reshape(100, 4, -1)[:, :2, :2048].ravel())


def test_a_sequence_that_sets_a_named_lock_runs_twice():
    calls = f"aiex.run @sequence(%a, %b) : ({BIG}, {BIG})\n" * 2
    text = design(f"aiex.configure @callee {{ {calls} }}")
    text += design("aiex.set_lock(%full, 3)", name="callee")
    assert written(compiled(text)) == [3, 3]
    assert driver.opt(text, "aie-materialize-runtime-sequences").count("aiex.set_lock") == 3


def test_a_fourth_dimension_that_is_not_gone_through_gets_a_warning():
    stream = compiled(design(task("t", bd("len = 8 sizes = [4, 1, 1, 8] strides = [64, 0, 0, 1]"))))
    assert "only 1 of the 4 blocks" in stream.said[0]


@pytest.mark.parametrize(
    ("body", "at", "message"),
    [
        (task("t", bd(attributes="{bd_id = 16 : i32}")), "dma_bd", "has BDs 0 to 15"),
        (memcpy([1, 1, 1, 4], [0, 0, 0, 1], id=16), "memcpy", "has BDs 0 to 15"),
        (task("t", bd("offset = 1073741824 len = 4")), "dma_bd", "4294967296 bytes"),
        (memcpy([1, 1, 1, 4], [0, 0, 0, 1], offsets=[0, 0, 0, 1 << 30]), "memcpy", "4 GiB"),
        (task("t", bd("len = 131072", M), on=ON_MEM), "dma_bd", "131071"),
        (padded(70, 0), "dma_bd", "not 70"),
        (padded(2, 0, "%bytes : memref<256xi8>"), "dma_bd", "part of a 32-bit word"),
        (task("t", attributes="repeat_count = 256 : i32"), "start_task", "0 to 255"),
        (constants("i32", v=1) + "aiex.npu.rtp_write(@rtp, 4, %v) : i32", "rtp_write", "16 bytes"),
        (task("t", bd(buffer=C), on=ON_MEM), "dma_bd", "cannot reach"),
        (task("t", locked(bd(buffer=C)), on=ON_CORE), "use_lock", "cannot reach"),
        (task("t", bd(buffer=M)), "dma_bd", "only the host's buffers"),
        (task("t", on=ON_MEM), "dma_bd", "only a shim"),
        (task("t", on="(%shim, MM2S, 2)"), "start_task", "channels 0 to 1"),
        (
            task(
                "t", bd("len = 8 sizes = [8] strides = [4]", "%bytes : memref<256xi8>"), on=ON_MEM
            ),
            "dma_bd",
            "innermost stride of 1",
        ),
        (task("t", attributes="") + wait("t"), "await_task", "issues no token"),
        (task("t", start=False) + wait("t"), "await_task", "block forever"),
        (task("t") + free("t") + free("t"), "free_task", "freed already"),
        ("".join(task(f"t{k}") for k in range(17)), "%t16", "all 16 BDs"),
        (task("t", bd("len = 1000 sizes = [500, 2] strides = [2000000, 1]")), "dma_bd", "no chain"),
    ],
)
def test_what_would_be_silently_wrong_is_refused_at_its_op(body, at, message):
    first, line = refusal(design(body, extra=BYTES))
    assert message in first
    assert at in line


def test_every_probe_of_the_corpus_compiles_or_is_refused_at_an_op(corpus):
    refused = set()
    paths = (corpus / "data/sequences/faults").glob("*.mlir")
    for path in paths:
        try:
            assert compiled(path.read_text()).ops
        except driver.MlirError as error:
            assert error.line > 1
            refused.add(path.stem)
    assert refused == {
        *("bd_16", "i4", "memtile_full", "offset_4g", "pad_len_includes", "pad_overflow"),
        *("repeat_256", "rtp_oob", "runtime_if"),
    }


@pytest.mark.parametrize("packet_id", [256, -1])
def test_a_controller_id_that_no_register_holds_is_refused(packet_id):
    text = design(task("t") + wait("t")).replace("pkt_id = 15", f"pkt_id = {packet_id}")
    assert "too wide for a channel's control register" in refusal(text)[0]


@pytest.mark.parametrize(
    ("whole", "place"), [("8x8", "[8] [8] [1]"), ("64", "[0, 8] [1, 8] [1, 1]")]
)
def test_a_subview_needs_numbers_for_each_axis(whole, place):
    part = "memref<8xi32, strided<[1], offset: 8>>"
    view = f"%v = memref.subview %a{place} : memref<{whole}xi32> to {part}\n"
    text = design(view + task("t", bd("len = 8", f"%v : {part}")), f"%a: memref<{whole}xi32>")
    message, line = refusal(text)
    assert "an offset, a size and a stride for each" in message
    assert "memref.subview" in line
