"""Sizes, places and lives of temporaries, against sets of single words."""

import itertools

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from aiekit import hw, txn
from aiekit.containers import Linker, LinkError
from aiekit.containers.link.ranges import Ranges, ranges_of
from aiekit.txn import ops
from aiekit.txn.build.descriptor import encode_fields
from link.samples import KERNEL, SHIM_BD, copy, design, mover, stream_of

A = design(0)


def link(*steps, temporaries=("a", "b", "c"), **options):
    linker = Linker(["x", "y"], temporaries=temporaries, **options)
    for stream, *args in steps:
        linker.add_step(A, stream, args)
    return linker.link()


def places(linked):
    return {it.name: (it.offset_bytes, it.size_bytes) for it in linked.map.kernels[0].temporaries}


def test_temporaries_share_space_when_their_lives_do_not_overlap():
    linked = link(
        (copy(4, 1000), "x", "a"),
        (copy(1000, 100), "a", "b"),
        (copy(100, 500), "b", "c"),
        (copy(500), "c", "y"),
    )
    assert places(linked) == {"a": (0, 1000), "b": (1024, 100), "c": (0, 500)}
    assert linked.map.kernels[0].temporary_bytes == 1124
    assert linked.elf.kernels[0].buffers == 3
    assert not linked.warnings


def test_a_slice_that_is_too_small_is_an_error():
    assert link((copy(), "x+256", "y"), bytes={"x": 512, "y": 256})
    with pytest.raises(LinkError, match=r"args\[0\]: x\+0x104 is too small.* 256 .* 252 "):
        link((copy(), "x+260", "y"), bytes={"x": 512})
    with pytest.raises(LinkError, match=r"step 1: args\[1\]: a is too small"):
        link((copy(), "x", "a"), bytes={"a": 128})


def test_a_read_before_a_write_is_an_error():
    with pytest.raises(LinkError, match=r"step 1: args\[0\]: .* a is read before it is written"):
        link((copy(), "a", "y"), (copy(), "x", "a"))
    with pytest.raises(LinkError, match=r"step 1: args\[0\]: .* no earlier step writes it"):
        link((copy(), "a", "a"))
    with pytest.raises(LinkError, match=r"step 2: args\[0\]: .* bytes 0x100 to 0x200"):
        link((copy(), "x", "a"), (copy(512), "a", "y"))


def test_interleaved_writes_add_up():
    halves = mover(("drain", 0, {"sizes": [8, 4], "strides": [8, 1]}))
    assert link((halves, "a"), (halves, "a+16"), (copy(), "a", "y"))
    with pytest.raises(LinkError, match="bytes 0x10 to 0x20"):
        link((halves, "a"), (copy(240), "a", "y"))


def test_a_step_may_read_what_it_has_itself_finished_writing():
    twice = stream_of(copy(args=(0, 1)), copy(args=(2, 3)))
    assert link((twice, "x", "a", "a", "y"))
    with pytest.raises(LinkError, match="read before"):
        link((twice, "a", "y", "x", "a"))


def test_a_size_that_the_stream_does_not_tell_must_be_stated():
    moved = list(copy().ops)
    update = ops.UpdateReg(moved[5].addr, 0, 1, 0)
    adjusted = stream_of(ops.CreateScratchpad(4), *moved[:6], update, *moved[6:])
    with pytest.raises(LinkError, match=r"args\[1\]: .* state its size"):
        link((adjusted, "x", "a"))
    linked = link((adjusted, "x", "a"), (copy(), "a+512", "y"), bytes={"a": 4096})
    assert places(linked) == {"a": (0, 4096)}
    assert "step 1: args[1]: what it touches of a cannot be listed" in linked.warnings[-1]
    assert "256 or more" in str(link((adjusted, "x", "y")).map)


def test_a_transfer_in_too_many_pieces_is_sized_but_not_listed():
    scattered = mover(("drain", 0, {"sizes": [512, 512, 512], "strides": [1 << 20, 1 << 11, 2]}))
    linked = link((scattered, "a"), (copy(), "a", "y"), temporaries=["a"])
    assert places(linked) == {"a": (0, 4 * (511 * ((1 << 20) + (1 << 11) + 2) + 1))}
    assert "cannot be listed" in linked.warnings[0]


def test_an_unused_temporary_and_an_unused_argument_get_warnings():
    linked = link((copy(args=(0, 2)), "x", "a", "y"), temporaries=["a"])
    assert [text.split(":")[0] for text in linked.warnings] == ["step 1", "temporaries"]


small = st.integers(1, 5)


@settings(max_examples=300)
@given(
    st.integers(1, 60),
    st.tuples(st.integers(0, 4), st.integers(0, 4)),
    st.tuples(small, st.integers(1, 12), st.integers(1, 40)),
    st.tuples(small, st.integers(1, 70), st.integers(0, 4)),
    small,
)
def test_the_ranges_of_a_bd_are_the_words_that_it_visits(length, wraps, steps, iteration, runs):
    size, stride, first = iteration
    assume(first < size)
    fields = {"length": length, "valid": 1, "d0_wrap": wraps[0], "d1_wrap": wraps[1]}
    fields |= {f"d{index}_step": step - 1 for index, step in enumerate(steps)}
    fields |= {"iteration_wrap": size - 1, "iteration_step": stride - 1, "iteration_current": first}
    builder = txn.Builder("npu2")
    builder.blockwrite(SHIM_BD, encode_fields(hw.SHIM, fields))
    builder.address_patch(SHIM_BD + 4, 0, 8)
    builder.write32(hw.SHIM.queue_offsets[0][0], (runs - 1) << 16)
    (transfer,) = builder.finish().transfers()
    expected = set()
    for run, index in itertools.product(range(runs), range(length)):
        rest, inner = divmod(index, wraps[0] or length)
        outer, middle = divmod(rest, wraps[1] or length)
        start = 2 + (first + run) % size * stride
        expected.add(start + inner * steps[0] + middle * steps[1] + outer * steps[2])
    found = Ranges(ranges_of(transfer))
    assert {word for start, end in found for word in range(start // 4, end // 4)} == expected


slices = st.tuples(st.sampled_from("xxabcd"), st.sampled_from([0, 0, 0, 64]))
sizes = st.sampled_from([64, 128, 192])


@settings(max_examples=150)
@given(st.lists(st.tuples(sizes, sizes, slices, slices), min_size=1, max_size=10))
def test_each_read_of_the_linked_stream_gets_the_data_that_the_plan_means(steps):
    """A step that the linker refuses must be one that reads an unwritten word, and is left out."""

    def words(place, offset, size):
        return [(place, word) for word in range(offset // 4, (offset + size) // 4)]

    kept, writers, expected = [], {}, []
    for read, written, source, target in steps:
        step = (copy(read, written), source, target)
        seen = [writers.get(word) for word in words(*source, read)]
        if source[0] != "x" and None in seen:
            with pytest.raises(LinkError, match=f"step {len(kept) + 1}: .* read before"):
                link(*kept, step, temporaries=[*"abcd"])
            continue
        expected.append(seen)
        writers |= dict.fromkeys(words(*target, written), len(kept))
        kept.append(step)
    assume(kept)
    memory, found = {}, []
    for transfer in link(*kept, temporaries=[*"abcd"]).streams[KERNEL].transfers(flow="elf"):
        touched = words(transfer.arg, transfer.offset_bytes, transfer.moved_bytes)
        if transfer.direction == "MM2S":
            found.append([memory.get(word) for word in touched])
        else:
            memory |= dict.fromkeys(touched, len(found) - 1)
    assert found == expected
