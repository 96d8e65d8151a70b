"""From the sixth argument on, an offset of 2 GiB looks like the xclbin flow's fold."""

import pickle

import pytest

from aiekit import txn
from aiekit.containers import Elf, Linker, Pdi, pack, unfold
from link.samples import design, mover, stream_of
from sequence import designs

FAR = (1 << 31) + 64
ARGS = ["_"] * 5 + ["weights"]


def built(flow="elf", offset=FAR):
    return mover(("fill", 5, {"sizes": [16], "offset": offset // 4}), flow=flow)


def linked(*streams, **options):
    linker = Linker(["weights"], **options)
    for stream in streams:
        linker.add_step(design(0), stream, ARGS)
    return linker.link().elf


def patched():
    patcher = txn.Patcher(built(offset=0))
    patcher.offset("at", patcher.transfers())
    patcher.bind(at=FAR)
    return patcher.stream()


def compiled():
    arguments = ", ".join(f"%{name}: {designs.BIG}" for name in "vwxyza")
    body = designs.task("t", designs.bd(f"offset = {FAR // 4} len = 16")) + designs.wait("t")
    return designs.compiled(designs.design(body, arguments), flow="elf")


def full_elf():
    stream = stream_of(txn.ops.LoadPdi(id=1, size=0, addr=0), built())
    return Elf.from_kernels({"main:sequence": stream}, {1: Pdi.empty()}, flow="elf")


def addends(elf):
    return [each.addend for each in elf.relocations if each.symbol.isdecimal()]


@pytest.mark.parametrize(
    "make",
    [
        built,
        lambda: built("instruction-elf"),
        lambda: built("xclbin"),
        lambda: unfold(built("xclbin")),
        lambda: pickle.loads(pickle.dumps(built())),
        patched,
        compiled,
    ],
)
def test_a_stream_whose_maker_knew_its_flow_keeps_the_offset(make):
    stream = make()
    assert [each.offset_bytes for each in stream.transfers()] == [FAR]
    assert txn.Patcher(stream).transfers()[0].offset_bytes == FAR
    assert addends(Elf.from_stream(stream)) == [FAR]
    assert addends(pack([stream], to="elf", device="npu2")) == [FAR]
    assert addends(linked(stream)) == addends(linked(stream, device="npu2")) == [FAR]


def test_so_does_that_of_a_full_elf():
    for stream in (full_elf().stream(), txn.load(full_elf().data)):
        assert [each.offset_bytes for each in stream.transfers()] == [FAR]


def test_the_linker_tells_apart_equal_bytes_of_two_flows():
    far, near = built(), built("xclbin", offset=64)
    assert far == near
    assert addends(linked(far, near)) == [FAR, 64]
