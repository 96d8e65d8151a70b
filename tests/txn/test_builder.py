import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from aiekit import Error, reference, txn
from aiekit.txn import ops
from txn.samples import CLEAN, COMPACT, build


def field(bits):
    """Mostly values that fit, with the edges on both sides."""
    edges = [0, 4, 5, (1 << bits) - 1] * 2 + [-1, 1 << bits]
    fitting = st.integers(0, (1 << bits) - 1)
    return st.one_of(fitting, fitting, st.sampled_from(edges))


BYTE, WORD, WIDE = field(8), field(32), field(64)
ARGUMENTS = {
    "write32": (WORD, WORD),
    "maskwrite32": (WORD, WORD, WORD),
    "maskpoll32": (WORD, WORD, WORD),
    "blockwrite": (WORD, st.lists(WORD, max_size=4), BYTE, BYTE),
    "sync": (BYTE,) * 6,
    "address_patch": (WORD, WORD, WIDE),
    "arg_patch": (WORD, WORD, WIDE, st.booleans()),
    "load_pdi": (field(16), WORD, WIDE),
    "preempt": (BYTE,),
}
CALLS = st.one_of(st.tuples(st.just(name), *args) for name, args in ARGUMENTS.items())


def outcome(target, name, *args):
    try:
        return getattr(target, name)(*args)
    except txn.EncodeError:
        return "refused"


@given(st.lists(CALLS, max_size=12), st.tuples(*[st.integers(0, 255)] * 4))
def test_the_native_encoder_agrees_with_the_python_one(calls, array):
    info = txn.DeviceInfo(0, 1, *array)
    native, plain = txn.Builder(info), reference.Builder(info)
    for call in calls:
        assert outcome(native, *call) == outcome(plain, *call)
    stream = native.finish()
    assert bytes(stream) == plain.finish()
    assert build(txn.Stream(bytes(stream)).ops, info) == stream == txn.assemble(stream.to_text())


@given(st.data(), st.lists(st.sampled_from(sorted(ARGUMENTS)), min_size=1, max_size=3))
def test_arrays_give_the_words_of_a_loop(data, names):
    info = data.draw(st.sampled_from([txn.DeviceInfo(), COMPACT]))
    rounds = [[list(data.draw(st.tuples(*ARGUMENTS[n]))) for n in names] for _ in range(2)]
    looped, bulk = txn.Builder(info), txn.Builder(info)
    for name, first, second in zip(names, *rounds, strict=True):
        if name == "blockwrite":
            second[1] = first[1][::-1]
        if name == "arg_patch":
            second[3] = first[3]
    results = [
        outcome(looped, n, *a) for calls in rounds for n, a in zip(names, calls, strict=True)
    ]

    def column(first, second):
        if first == second:
            return first
        return np.array([first, second], np.uint64 if isinstance(first, int) else np.int64)

    try:
        with bulk.interleaved():
            for name, first, second in zip(names, *rounds, strict=True):
                getattr(bulk, name)(*map(column, first, second))
            bulk.preempt([1, 1])
    except (txn.EncodeError, OverflowError):
        assert "refused" in results
        assert bulk.op_count == 0
    else:
        assert "refused" not in results
        found = list(bulk.finish().ops)
        assert found[: len(names)] + found[len(names) + 1 : -1] == list(looped.finish().ops)


@pytest.mark.parametrize("dtype", ["u1", "i2", ">u4", "u4", "i4", "i8", "u8", ">u8"])
def test_arrays_of_any_integer_type_and_layout(dtype):
    values = (np.arange(6000) % 100).astype(dtype)[::-2]
    bulk, looped = txn.Builder("npu1"), txn.Builder("npu1")
    bulk.write32(values, 7)
    bulk.blockwrite(8, values.reshape(-1, 4))
    bulk.blockwrite(values[:3], values[:2], col=values[:3])
    bulk.write32(values[:0], 1)
    for value in values:
        looped.write32(value, 7)
    for row in values.reshape(-1, 4):
        looped.blockwrite(8, row.tolist())
    for value in values[:3]:
        looped.blockwrite(value, values[:2].astype("<u4").tobytes(), col=value)
    assert bulk.finish() == looped.finish()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (("sync", 256, 0, 0, 0), "col is 256, outside its range of 0 to 255"),
        (("load_pdi", 65537), "id is 65537, outside its range of 0 to 65535"),
        (("preempt", 256), "level is 256, outside its range of 0 to 255"),
        (("address_patch", 0, -1, 0), "arg_idx is -1, outside its range of 0 to 4294967295"),
        (("arg_patch", 0, 5, 2**64 - 1), "arg_plus is .* 0 to 18446744071562067967 once"),
        (("arg_patch", 0, [4, 5], 2**64 - 1), "arg_plus is .* 0 to 18446744071562067967 once"),
        (("write32", 2**32, 0), "addr is 4294967296, outside its range"),
        (("write32", 10**5000, 0), "addr is huge, outside its range"),
        (("write32", 0, 1.0), "val is 1.0, outside its range"),
        (("write32", 0, "1"), "val is '1', outside its range"),
        (("write32", None, 0), "addr is None, outside its range"),
        (("write32", np.array([0, -4]), 0), "addr is -4, outside its range"),
        (("write32", [0, 2**32], 0), "addr is 4294967296, outside its range"),
        (("write32", [0, 4], [1, 2, 3]), r"equally long, but have \[2, 3\] rows"),
        (("write32", np.zeros(2), 0), "must be integers that fit their field, not float64"),
        (("write32", [[0]], 0), "must have one dimension"),
        (("blockwrite", 0, [1, 2**32]), "data is 4294967296, outside its range"),
        (("blockwrite", 0, np.array([-1], "i4")), "data is -1, outside its range"),
        (("blockwrite", 0, b"abcde"), "5 bytes, which is not a whole number of words"),
        (("blockwrite", 0, [[1], [1, 2]]), "rows of one length"),
        (("blockwrite", 0, 5), "one or two dimensions"),
        (("blockwrite", 0, memoryview(b"abc")), "3 bytes, which is not a whole number"),
        (("append", ops.BlockWrite(0, b"abcd")), "a list of words, not bytes"),
        (("append", "noop"), "append takes an op"),
        (("append", ops.Custom(129)), "opcode 129 is not that of an unknown custom op"),
        (("append", ops.Custom(2)), "opcode 2 is not that of an unknown custom op"),
        (("append", ops.ReadRegs((4,))), "two data words for each"),
        (("append", ops.LoadPmStart(1 << 24, 0)), "count is 16777216, outside its range"),
        (("append", ops.Write32(0, 0, padding=((4, 1),))), "word 4 .* overlaps one of its fields"),
        (("append", ops.Write32(0, 0, padding=((6, 1),))), "word 6 lies outside the op"),
        (("append", ops.Write32(0, 0, op_size=20)), "op_size is 20"),
        (("append", ops.Write32(0, 0, op_size=1 << 29)), "op_size is 536870912"),
        (("append", ops.Noop(op_size=8)), "op_size is 8, but this op needs 4"),
    ],
    ids=lambda value: value if isinstance(value, str) else value[0],
)
def test_a_refusal_names_the_field_and_changes_nothing(call, message):
    builder = txn.Builder("npu2")
    builder.write32(4, 1)
    with pytest.raises(txn.EncodeError, match=message):
        getattr(builder, call[0])(*call[1:])
    assert list(builder.finish().ops) == [ops.Write32(4, 1)]


def test_headers():
    assert txn.Builder().finish().words.tolist() == [0x06030100, 0x105, 0, 16]
    assert txn.Builder("npu2_3col").finish().words.tolist() == [0x06040100, 0x103, 0, 16]
    assert txn.Builder(COMPACT).finish().words.tolist() == [0x06040001, 0x108, 0, 16]
    with pytest.raises(txn.EncodeError, match=r"the version is 2\.1"):
        txn.Builder(txn.DeviceInfo(major=2))
    with pytest.raises(txn.EncodeError, match="num_cols is 256"):
        txn.Builder(txn.DeviceInfo(num_cols=256))
    with pytest.raises(Error, match="'npu9' is no device"):
        txn.Builder("npu9")


def test_the_compact_version_has_its_own_layout_and_ranges():
    builder = txn.Builder(COMPACT)
    builder.write32(4, 9)
    builder.address_patch(8, 255, 1 << 32)
    assert builder.finish().words[4:].tolist() == [0, 4, 9, 129, 24, 8, 255, 0, 1]
    with pytest.raises(txn.EncodeError, match="arg_idx is 256, outside its range of 0 to 255"):
        builder.address_patch(8, 256, 0)


@pytest.mark.parametrize(
    ("op", "words"),
    [
        (ops.Noop(), [5]),
        (ops.MaskPoll32Busy(4, 1, 3), [7, 0, 4, 0, 1, 3, 28]),
        (ops.LoadPmStart(2, 5), [0x209, 5]),
        (ops.CreateScratchpad(128, 0, 1 << 32), [10, 128, 0, 1]),
        (ops.UpdateStateTable(3, 1, 64), [0x1030B, 64]),
        (ops.UpdateReg(0x1D004, 3, 2, 4), [0x2030C, 4, 0x1D004]),
        (ops.UpdateScratch(), [13]),
        (ops.ReadRegs((8, 0)), [130, 24, 1, 0, 8, 0]),
        (ops.RecordTimer(7), [131, 12, 7]),
        (ops.MergeSync(1, 4), [132, 16, 0x401, 0]),
        (ops.MergeSync(1, 4, op_size=12), [132, 12, 0x401]),
        (ops.Custom(134, (9,)), [134, 12, 9]),
        (
            ops.MaskWrite32(4, 1, 3, op_size=32, padding=((0, 256), (7, 9))),
            [259, 0, 4, 0, 1, 3, 32, 9],
        ),
    ],
    ids=str,
)
def test_the_other_ops(op, words):
    stream = build([op])
    assert stream.words[4:].tolist() == words
    [decoded] = stream.ops
    assert (decoded, decoded.op_size, decoded.padding) == (op, op.op_size, op.padding)
    assert txn.assemble(stream.to_text()) == stream


def test_words_and_the_buffer_are_one_read_only_memory():
    builder = txn.Builder("npu2")
    builder.write32(4, 1)
    stream = builder.finish()
    words, view = stream.words, memoryview(stream)
    assert np.shares_memory(words, np.asarray(view))
    assert np.shares_memory(words, builder.finish().words)
    assert view.readonly
    assert not words.flags.writeable
    builder.write32(8, 2)
    del stream
    assert words.tolist() == [0x06040100, 0x108, 1, 40, 0, 0, 4, 0, 1, 24]
    assert (builder.op_count, builder.size_bytes, len(builder.finish().ops)) == (2, 64, 2)


def test_ops_are_a_lazy_sequence():
    builder = txn.Builder("npu2")
    builder.write32(np.arange(1000) * 4, np.arange(1000))
    found = builder.finish().ops
    assert [op.val for op in found] == list(range(1000))
    assert (found[-1].index, found[130].offset) == (999, 16 + 130 * 24)
    assert [op.val for op in found[700:60:-300]] == [700, 400, 100]
    with pytest.raises(IndexError):
        found[1000]


def test_a_stream_pickles_and_hashes_by_its_bytes():
    stream = build(CLEAN)
    assert {pickle.loads(pickle.dumps(stream)), stream} == {stream}


def test_an_interleaved_block_that_fails_appends_nothing():
    builder = txn.Builder("npu2")
    with pytest.raises(txn.EncodeError, match="finish cannot be called"), builder.interleaved():
        builder.write32([0, 4], 1)
        builder.finish()
    assert builder.op_count == 0


class Pools(RuleBasedStateMachine):
    @initialize(lo=st.integers(0, 48), size=st.integers(0, 6))
    def create(self, lo, size):
        self.lo, hi = lo, min(lo + size, 48)
        self.native, self.plain, self.held = txn.BdPool(lo, hi), reference.BdPool(lo, hi), set()

    @rule()
    def pop(self):
        id = outcome(self.native, "pop")
        assert id == outcome(self.plain, "pop")
        assert id not in self.held
        self.held |= {id} - {"refused"}

    @rule(name=st.sampled_from(["push", "reserve"]), step=st.integers(-1, 7) | st.just(300))
    def push_or_reserve(self, name, step):
        result = outcome(self.native, name, self.lo + step)
        assert result == outcome(self.plain, name, self.lo + step)
        if name == "push" and result is None:
            self.held.remove(self.lo + step)

    @invariant()
    def stacks_agree(self):
        assert self.native.free == self.plain.free


TestPools = Pools.TestCase


def test_a_pool_says_why_it_refuses():
    pool = txn.BdPool(1)
    assert pool.pop() == 0
    with pytest.raises(txn.EncodeError, match="pool is empty: every id from 0 up to 1 is in use"):
        pool.pop()
    with pytest.raises(txn.EncodeError, match="hi is 49, outside its range of 0 to 48"):
        txn.BdPool(0, 49)
    with pytest.raises(txn.EncodeError, match="lo is 5, outside its range of 0 to 3"):
        txn.BdPool(5, 3)


def test_the_opcodes():
    assert (ops.Opcode.DDR_PATCH, ops.Opcode.CONFIG_SHIMDMA_DMABUF_BD) == (129, 15)
    assert len(ops.Opcode.__members__) == 25
