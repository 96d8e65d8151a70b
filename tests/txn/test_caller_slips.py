"""What a caller may do without thinking: copy, pickle, share, or pass a near miss."""

import copy
import io
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import aiekit
from aiekit import driver, txn

DESIGN = "aie.device(npu2) {\naie.runtime_sequence() {\naiex.npu.load_pdi {id = 1 : i32}\n}\n}"
MEMORY, QUEUE = 0x200400, 0x1D204
FILL = {"arg": 0, "col": 0, "channel": 0, "dtype": "i32", "sizes": [64]}
MASKED = np.ma.array([4, 8], mask=[False, True])

copies = pytest.mark.parametrize(
    "copied",
    [copy.copy, copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))],
    ids=["copy", "deepcopy", "pickle"],
)


def one_transfer():
    builder = txn.TransferBuilder("npu1")
    builder.wait(builder.fill(**FILL))
    return builder.finish()


@copies
def test_a_stream_keeps_the_device_that_it_is_judged_against(copied):
    stream = txn.load(bytes(one_transfer()), device="npu2_3col")
    for twin in (copied(stream), txn.Patcher(stream).stream()):
        assert (type(twin), twin, twin.diff(stream)) == (txn.Stream, stream, [])
        assert twin.diff(one_transfer())[0].message.startswith("device: npu2, 3 columns")


@copies
def test_compiled_and_translated_streams_keep_their_fields(copied):
    stream = driver.compile(DESIGN, expanded_mlir=True, lint=False)
    twin = copied(copied(stream))
    assert isinstance(twin, driver.CompiledStream)
    assert (twin.flow, twin.pdis, twin.expanded_mlir) == ("elf", [(1, None)], stream.expanded_mlir)
    packets = driver.translate(DESIGN, "ctrlpkt-to-bin", on_warning=lambda _: None)
    for each in (stream, driver.translate(DESIGN), packets):
        assert (copied(each), copied(each).location_map('a"b')) == (each, each.location_map('a"b'))


@copies
def test_values_and_errors_keep_their_fields(copied):
    stream = one_transfer()
    values = [stream.ops[1], stream.header, stream.transfers()[0], stream.lint(arg_bytes=[4])[0]]
    values += [*stream.diff(txn.Builder().finish()), txn.ControlPacket(4, (7,), packet_id=3)]
    values += [txn.DecodeError("bad", 4, 1, 2), driver.MlirError("bad", "a.mlir", 3, 4)]
    for value in values:
        assert (vars(copied(value)), str(copied(value))) == (vars(value), str(value))
    assert copied(txn.ops.Opcode(0)) is txn.ops.Opcode(0)


@copies
def test_a_copied_builder_or_pool_goes_its_own_way(copied):
    builder, pool = txn.Builder(txn.DeviceInfo(major=1, minor=0)), txn.BdPool(2, 5)
    builder.preempt(1)
    pool.pop()
    other_builder, other_pool = copied(builder), copied(pool)
    other_builder.preempt(2)
    other_pool.push(2)
    assert [op.level for op in other_builder.finish().ops] == [1, 2]
    assert (builder.op_count, builder.finish().header) == (1, other_builder.finish().header)
    assert (pool.free, other_pool.free) == ([4, 3], [4, 3, 2])


@copies
def test_a_copied_patcher_goes_its_own_way(copied):
    patcher = txn.Patcher(one_transfer())
    patcher.offset("at", patcher.transfers())
    patcher.bind(at=8)
    twin = copied(patcher)
    assert twin.to_json() == patcher.to_json()
    twin.length("count", twin.transfers())
    twin.bind(count=128)
    patcher.length("bytes", patcher.transfers())
    moved = [txn.Stream(each.words).transfers()[0] for each in (patcher, twin)]
    assert [(each.offset_bytes, each.moved_bytes) for each in moved] == [(8, 256), (8, 128)]


@pytest.mark.parametrize("copied", [copy.copy, copy.deepcopy])
def test_a_copied_transfer_builder_takes_the_tickets_so_far(copied):
    builder = txn.TransferBuilder("npu1")
    ticket = builder.fill(**FILL)
    twin = copied(builder)
    twin.wait(copied(ticket))
    assert (twin.finish(), builder.raw.op_count) == (one_transfer(), 3)
    twin.fill(**FILL)
    with pytest.raises(txn.EncodeError, match="this builder's"):
        twin.wait(builder.fill(**FILL))
    with pytest.raises(txn.EncodeError, match="not pickled"):
        pickle.dumps(builder)


def test_rows_of_a_block_need_an_address_each():
    builder, table = txn.Builder("npu2"), np.arange(8).reshape(2, 4)
    with pytest.raises(txn.EncodeError, match=r"data\.ravel"):
        builder.blockwrite(MEMORY, table)
    with builder.interleaved():
        builder.blockwrite(0x1D000, table)
        builder.write32(QUEUE, 0)
    assert builder.op_count == 4


@pytest.mark.parametrize(
    "call",
    [
        lambda b: b.write32(MEMORY, [1, 2]),
        lambda b: b.maskwrite32(0x1D000, [1, 2], 3),
        lambda b: b.address_patch(0x1D004, 0, [0, 4]),
    ],
)
def test_many_values_for_one_word_get_a_warning(call, recwarn):
    builder = txn.Builder("npu2")
    builder.write32(QUEUE, [0, 1])
    assert not recwarn
    call(builder)
    assert "overwrites the one before" in str(recwarn[0].message)
    assert (builder.op_count, recwarn[0].filename) == (4, __file__)


@pytest.mark.parametrize(
    "call",
    [
        lambda b: b.write32(MASKED, 1),
        lambda b: b.blockwrite(MEMORY, MASKED),
        lambda b: b.blockwrite([0, 8], [MASKED, MASKED]),
        lambda b: txn.Stream(np.ma.masked_equal(one_transfer().words, 0)),
    ],
)
def test_masked_elements_are_refused(call):
    with pytest.raises(aiekit.Error, match="masked"):
        call(txn.Builder("npu2"))


@pytest.mark.parametrize("value", [np.array([True, False]), [False], "no", np.ma.masked])
@pytest.mark.parametrize(
    "call",
    [
        lambda value: txn.Builder().arg_patch(4, 5, 0, fold=value),
        lambda value: txn.TransferBuilder("npu2").fill(**FILL, token=value),
        lambda value: one_transfer().save(io.BytesIO(), hex=value),
        lambda value: driver.translate(DESIGN, fold=value),
        lambda value: driver.compile(DESIGN, lint=value),
    ],
)
def test_a_flag_is_one_truth_value(call, value):
    with pytest.raises(aiekit.Error, match="must be True or False"):
        call(value)


def calls():
    """Each public call, with good arguments."""
    stream, builder, queue = one_transfer(), txn.Builder("npu2"), txn.TransferBuilder("npu2")
    builder.write32(MEMORY, 1)
    patcher = txn.Patcher(builder.finish())
    sites = txn.Patcher(stream)
    site = {"name": "a", "transfers": sites.transfers(), "dtype": "u8"}
    packet = {"offset": 0, "data": (1,), "beats": 1, "operation": 0}
    yield txn.Builder, {"device": "npu2"}
    yield txn.BdPool, {"lo": 0, "hi": 4}
    yield txn.Stream, {"data": bytes(stream)}
    yield txn.TransferBuilder, {"device": "npu2", "flow": "elf", "controller_id": 1}
    yield txn.Patcher, {"stream": stream, "flow": "elf"}
    yield txn.load, {"source": bytes(stream), "name": None, "device": "npu2"}
    yield txn.load_packets, {"source": bytes(stream), "name": None}
    yield txn.assemble, {"text": stream.to_text()}
    yield lambda **given: txn.ControlPackets([txn.ControlPacket(**given)]), packet
    yield txn.ControlPackets, {"packets": [], "framing": "packed"}
    yield (
        lambda **given: builder.append(txn.ops.BlockWrite(**given)),
        {"addr": 0, "data": (1,), "op_size": None, "padding": ()},
    )
    yield builder.blockwrite, {"addr": 0, "data": [1], "col": 0}
    yield builder.arg_patch, {"addr": 4, "arg_idx": 5, "arg_plus": 0, "fold": True}
    yield queue.fill, FILL | {"strides": [1], "offset": 0, "bd": None, "token": None}
    yield queue.reserve, {"col": 0, "bd": 9}
    yield queue.wait, {"ticket": None}
    yield stream.lint, {"flow": "elf", "arg_bytes": [4]}
    yield stream.diff, {"other": stream, "limit": 1}
    yield stream.explain, {"op": 0, "flow": "elf", "arg_bytes": (), "locations": None}
    yield sites.transfers, {"arg": 0, "direction": "MM2S"}
    yield sites.offset, site | {"arg_bytes": None}
    yield sites.length, site | {"arg_bytes": None, "contiguous": False}
    shape = {"dim": 0, "sizes": FILL["sizes"], "strides": [1], "max": None, "arg_bytes": None}
    yield sites.size, site | {"dtype": FILL["dtype"]} | shape
    yield txn.Patcher, {"stream": stream, "arg_bytes": None}
    yield txn.Patcher.load, {"source": bytes(stream), "name": None, "device": None, "flow": None}
    yield patcher.to_c, {"prefix": "a"}
    yield txn.TransferBuilder, {"device": "npu2", "design": None}
    yield queue.free, {"transfer": None}
    tile = {"col": 1, "row": 1, "channel": 0, "address": 0, "acquire": None, "release": None}
    yield queue.send, tile | {"dtype": "i32", "sizes": [2, 4], "strides": [0, 1], "offset": 0}
    yield patcher.value, {"name": "a", "col": 0, "row": 2, "register": 0x400, "nth": None}
    yield patcher.bind, {"a": 1}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "odd",
    [
        MASKED,
        np.ma.masked,
        np.array(1),
        np.arange(2),
        np.eye(2),
        [[1], 2],
        {1: [2]},
        1.5,
        "\ud800",
        -1,
        1 << 200,
        None,
        object(),
    ],
    ids=lambda odd: type(odd).__name__,
)
def test_no_argument_raises_anything_but_our_error(odd):
    raw = []
    for call, good in calls():
        for name in good:
            try:
                call(**good | {name: odd})
            except aiekit.Error:
                pass
            except Exception as error:
                raw.append((call.__qualname__, name, type(error)))
    assert raw == []


def test_threads_may_share_a_builder():
    builder = txn.Builder("npu2")

    def work(thread):
        for _ in range(200):
            builder.write32(np.array([4, 8]), np.uint8(thread))
            with builder.interleaved():
                builder.write32(4, thread)
                builder.write32(8, thread)

    before = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(work, range(4)))
    finally:
        sys.setswitchinterval(before)
    values = [op.val for op in builder.finish().ops]
    assert (len(values), values[::2]) == (3200, values[1::2])


@pytest.mark.parametrize("command", ["info", "dump", "lint", "explain --op 0", "diff a.bin"])
def test_assembler_text_is_read_as_its_stream(cli, tmp_path, command):
    one_transfer().save(tmp_path / "a.bin")
    text = "# mine\n" + one_transfer().to_text()
    (tmp_path / "a.txn").write_text(text, encoding="utf-16", newline="\r\n")
    assert txn.load(tmp_path / "a.txn") == one_transfer()
    a, b = (cli("txn", *command.split(), name, cwd=tmp_path) for name in ("a.txn", "a.bin"))
    assert (a.returncode, a.stdout) == (0, b.stdout)


def test_a_file_of_another_kind_names_its_command():
    with pytest.raises(txn.DecodeError, match="`aiekit compile`"):
        txn.load(DESIGN.encode())
    with pytest.raises(txn.DecodeError, match="this is a TXN stream"):
        txn.assemble(bytes(one_transfer()))
