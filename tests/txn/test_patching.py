import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aiekit import Error, txn
from aiekit.txn import ops
from txn.samples import CLEAN, COMPACT, CORE, build, elf, singly, transfer


def model(position=0, rows=2, count=64, planes=2, scale=1, flow="xclbin"):
    builder = txn.TransferBuilder("npu2", flow=flow)
    builder.raw.blockwrite(CORE | 0x400, [5, scale, 6])
    for col in (0, 1):
        offset = position + 4096 * col
        builder.drain(arg=6, col=col, channel=0, dtype="bf16", sizes=[64], offset=offset)
    given = {"col": 0, "channel": 0, "dtype": "bf16"}
    builder.fill(arg=0, **given, sizes=[rows, 32], strides=[128, 1])
    builder.fill(arg=1, **given, sizes=[count])
    builder.fill(arg=2, **given, sizes=[planes, 3, 8], strides=[512, 64, 1])
    return builder.finish()


def patcher_of(stream):
    patcher = txn.Patcher(stream)
    patcher.offset("position", patcher.transfers(arg=6), dtype="bf16")
    for arg, name in enumerate(["rows", "count", "planes"]):
        patcher.length(name, patcher.transfers(arg=arg, direction="MM2S"), dtype="bf16")
    patcher.value("scale", col=0, row=2, register=0x404)
    return patcher


@given(
    position=st.integers(0, 2**40).map(lambda n: 2 * n),
    rows=st.integers(2, 1023),
    count=st.integers(1, 2**32 - 1).map(lambda n: 2 * n),
    planes=st.integers(2, 10**6),
    scale=st.integers(0, 2**32 - 1),
)
def test_a_patched_stream_is_the_one_built_afresh_and_so_is_a_hosts(**values):
    patcher, fresh = patcher_of(model(position=64)), model(**values)
    words = patcher.words.tolist()
    values |= {"rows": 32 * values["rows"], "planes": 24 * values["planes"]}
    patcher.bind(**values)
    assert patcher.stream() == fresh
    for site in json.loads(patcher.to_json())["sites"]:
        value = values[site["name"]]
        assert site["min"] <= value <= site["max"]
        assert value % site["step"] == 0
        for p in site["places"]:
            bits = (value * p["scale"] + p["bias"]) // p["divisor"] << p["shift"]
            words[p["byte_offset"] // 4] = (
                words[p["byte_offset"] // 4] & ~p["mask"] | bits & p["mask"]
            )
    assert words == fresh.words.tolist()


def test_one_row_has_the_effect_of_the_stream_built_afresh():
    patcher = patcher_of(model())
    patcher.bind(rows=32, planes=24)
    assert patcher.stream().diff(model(rows=1, planes=1)) == []


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"position": -2}, "position: -2 is outside the range of 0 to"),
        ({"position": 3}, "position: 3 is not a multiple of 2"),
        ({"rows": 48}, "rows: 48 is not a multiple of 32"),
        ({"rows": 32 * 1024}, "rows: 32768 is outside the range of 32 to 32736"),
        ({"count": 0}, "count: 0 is outside the range"),
        ({"count": 1.5}, "count: the value must be an integer"),
        ({"count": 1 << 200}, "count: the value must be an integer"),
        ({"other": 1}, "no site is named 'other'"),
    ],
)
def test_a_bad_value_sets_nothing(values, message):
    patcher = patcher_of(model())
    with pytest.raises(txn.EncodeError, match=message):
        patcher.bind(scale=9, **values)
    assert patcher.stream() == model()


def test_words_follow_each_bind_and_the_original_stays():
    stream = model()
    patcher = patcher_of(stream)
    words = patcher.words
    patcher.bind(position=np.int64(128))
    assert words.tolist() == model(position=128).words.tolist()
    assert stream == model()
    assert not words.flags.writeable


@pytest.mark.parametrize("device", ["npu2", COMPACT])
def test_a_copy_of_the_offset_in_the_bd_follows_it(device):
    def vendor(offset):
        first = transfer(0, offset=offset, address=offset)
        return build([*singly(first[0]), *first[1:], *transfer(1, offset=8, address=8)], device)

    for start in (0, 128):
        patcher = txn.Patcher(vendor(start))
        patcher.offset("at", patcher.transfers()[0], arg_bytes=1024)
        patcher.bind(at=768)
        assert patcher.stream() == vendor(768)
        with pytest.raises(txn.EncodeError, match="772 is outside the range of 0 to 768"):
            patcher.bind(at=772)


def test_register_values():
    def writes(lock, masked):
        first = ops.Write32(CORE | 0x1F000, 0)
        return build([first, ops.Write32(first.addr, lock), ops.MaskWrite32(CORE, masked, 0xF0)])

    patcher = txn.Patcher(writes(1, 0x10))
    with pytest.raises(txn.EncodeError, match="LOCK0_VALUE are 0, 1; choose one with nth"):
        patcher.value("lock", col=0, row=2, register="LOCK0_VALUE")
    patcher.value("lock", col=0, row=2, register="LOCK0_VALUE", nth=1)
    patcher.value("masked", col=0, row=2, register=0)
    patcher.bind(lock=63, masked=0xA0)
    assert patcher.stream() == writes(63, 0xA0)
    with pytest.raises(txn.EncodeError, match="64 is outside the range of 0 to 63"):
        patcher.bind(lock=64)
    with pytest.raises(txn.EncodeError, match="0x11 has bits outside the mask 0xf0"):
        patcher.bind(masked=0x11)


def test_what_cannot_be_a_site():
    patcher = txn.Patcher(build([*CLEAN, CLEAN[2], ops.Write32(0x1D21C, 9)]))
    first, second, again, unknown = patcher.transfers()
    patcher.offset("taken", second)
    for call, message in [
        (lambda: patcher.offset("x", first), "transfer 2 takes its offset from the same word"),
        (lambda: patcher.length("x", unknown), "no single op .* gives transfer 3 its length"),
        (lambda: patcher.offset("x", second), "would set the same word as 'taken'"),
        (lambda: patcher.length("taken", second), "already a site named"),
        (lambda: patcher.offset("x", [first, again], arg_bytes=8), "does not fit"),
        (lambda: patcher.offset("x", []), "select one or more"),
        (lambda: patcher.offset("x", 0), "select one or more"),
        (lambda: patcher.transfers(arg=9), "no transfer with"),
        (lambda: patcher.value("x", col=0, row=2, register=4), "does not write core"),
        (lambda: patcher.value("x", col=0, row=2, register="NOPE"), "is unknown"),
        (lambda: patcher.value("x", col=0, row=2, register="TIMER_CONTROL"), "is at both"),
        (lambda: patcher.value("x", col=0, row=2, register=1 << 20), "is no address"),
    ]:
        with pytest.raises(txn.EncodeError, match=message):
            call()


def test_a_length_that_only_the_value_of_a_mask_write_covers_is_no_site():
    all_ones = ops.MaskWrite32(CLEAN[0].addr, 0xFFFFFFFF, 0)
    patcher = txn.Patcher(build([*CLEAN[:2], all_ones, CLEAN[2]]))
    with pytest.raises(txn.EncodeError, match="no single op"):
        patcher.length("count", patcher.transfers())


def test_a_patch_that_lacks_its_fold_is_no_site():
    patcher = txn.Patcher(model(flow="elf"), flow="xclbin")
    with pytest.raises(txn.EncodeError, match="lacks the fold"):
        patcher.offset("position", patcher.transfers(arg=6))


def test_saving_over_an_elf_is_refused(tmp_path):
    path, content = tmp_path / "design.elf", elf([(".ctrltext", model())])
    path.write_bytes(content)
    patcher = patcher_of(txn.load(path))
    with pytest.raises(Error, match=r"cannot save over the ELF .*relocations"):
        patcher.save(path)
    patcher.save(tmp_path / "insts.bin")
    assert path.read_bytes() == content
    assert sorted(each.name for each in tmp_path.iterdir()) == ["design.elf", "insts.bin"]
