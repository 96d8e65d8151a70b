"""CDOs and PDIs: their commands as ops, and the PDIs that we write against bootgen's."""

import pickle
import random

import pytest

from aiekit import Error, containers, txn
from aiekit.containers import Cdo, Pdi
from aiekit.txn import ops
from containers import samples
from containers.samples import (
    DMA_WRITE,
    MASK_WRITE,
    MASK_WRITE64,
    NOP,
    PDI,
    WRITE,
    WRITE64,
    WRITES,
    cdo,
    command,
    transformed,
    words,
)
from txn.samples import CLEAN, build

ZONES = ([3, 1, 0x40, 7, 5, 2, 0, 0x80, 0, 2, 0, 0x100, 8, 1 << 16 | 6], [1, 2, 0, 0, 0, 0, 0, 0])


def test_each_command_becomes_one_op():
    found = Cdo(
        cdo(
            command(NOP, 9, 9),
            command(WRITE, 0x10, 1),
            command(WRITE64, 0, 0x14, 2),
            command(MASK_WRITE, 0x18, 0xF0, 0x30),
            command(MASK_WRITE64, 0, 3 << 25, 0xF0, 0x30),
            command(DMA_WRITE, 0, 0x20, *range(300)),
        )
    )
    assert found.writes().ops == [
        ops.Write32(0x10, 1),
        ops.Write32(0x14, 2),
        ops.MaskWrite32(0x18, 0x30, 0xF0),
        ops.MaskWrite32(3 << 25, 0x30, 0xF0),
        ops.BlockWrite(0x20, data=tuple(range(300))),
    ]
    assert (found.word_writes, found.columns, found.commands["nop"]) == (304, (0, 3), 1)
    assert found.writes("npu1_2col").header == txn.Builder("npu1_2col").finish().header


def test_an_empty_mask_enables_a_channel_only_with_a_value_of_one():
    found = Cdo(cdo(command(MASK_WRITE, 8, 0, 1), command(MASK_WRITE, 8, 0, 0)))
    assert found.expand("npu2").ops == [ops.Write32(8, 1), ops.MaskWrite32(8, 0, 0)]


@pytest.mark.parametrize(
    ("odd", "message"),
    [
        (command(0x101, 4, 1, 1, 100), "command 1 has code 0x101"),
        (command(WRITE64, 2, 4, 1), "writes at 0x200000004"),
        (command(DMA_WRITE, 0, 0xFFFFFFFC, 1, 2), "outside the array"),
    ],
)
def test_a_command_that_is_no_write_to_the_array_is_kept_but_not_expanded(odd, message):
    data = cdo(command(NOP), odd)
    assert Cdo(data).to_bytes() == data
    assert "routes are unknown" in containers.inspect(data)["warnings"][0]
    with pytest.raises(Error, match=message):
        Cdo(data).expand("npu2")
    with pytest.raises(Error, match=message):
        txn.load(data)


def test_unusual_forms_survive():
    data = cdo(words(255 << 16 | WRITE, 2, 4, 5), words(0xAB00_0000 | NOP)) + b"odd"
    assert Cdo(data).to_bytes() == data
    assert Cdo(data).writes().ops == [ops.Write32(4, 5)]


def test_a_transformed_pdi_is_read_and_a_cut_one_is_not_expanded():
    whole, cut = Pdi(transformed(*ZONES)), Pdi(transformed(*ZONES, cut=20))
    expected = [ops.Write32(0x40, 7), ops.BlockWrite(0x80, data=(1, 2))]
    assert whole.expand("npu2").ops == [*expected, ops.BlockWrite(0x100, data=(0,) * 6)]
    assert (whole.transformed, whole.missing_bytes, whole.cdo) == (True, 0, None)
    assert (cut.missing_bytes, cut.writes(), cut.to_bytes()) == (20, whole.writes(), cut.data)
    assert "lacks its last 20 bytes" in containers.inspect(cut)["warnings"][0]
    assert containers.Xclbin.from_pdi(cut).pdi() == cut
    with pytest.raises(txn.EncodeError, match="load it whole"):
        cut.expand("npu2")


def test_a_cut_can_reach_through_several_blocks():
    blocks = [5, 3, 0, 0x10, 0, 2, 0, 0x20, 8, 4, 0, 0x40, 24, 2]
    cut = Pdi(transformed(blocks, range(1, 9), cut=20))
    assert [op.data for op in cut.writes().ops] == [(1, 2), (3, 0, 0, 0), (0, 0)]
    assert cut.to_bytes() == cut.data


def test_a_pdi_makes_the_writes_that_it_was_made_of():
    assert PDI.expand("npu2") == PDI.cdo.expand("npu2") == build(WRITES)
    assert (len(Pdi.empty().data), Pdi.empty().commands) == (368, {"nop": 3})
    with pytest.raises(
        txn.EncodeError, match=r"op 1: .* only writes, and this op is address_patch"
    ):
        Pdi.from_writes(build(CLEAN))


def test_the_stream_functions_take_a_configuration():
    merged = containers.Xclbin.merge([samples.XCLBIN] * 2, kernels=["a", "b"]).data
    assert txn.load(PDI.data) == txn.load(PDI.cdo.data) == build(WRITES)
    assert txn.load(samples.XCLBIN.data) == build(WRITES, "npu2_4col")
    assert txn.load(merged, name="b", device="npu1") == build(WRITES, "npu1")
    with pytest.raises(Error, match=r"a \(pdi\.0\), b \(pdi\.1\)"):
        txn.load(merged)


def test_containers_are_values():
    for each in (PDI, PDI.cdo, samples.XCLBIN, samples.FULL_ELF):
        copy = pickle.loads(pickle.dumps(each))
        assert (copy, hash(copy), bytes(copy)) == (each, hash(each), each.data)
    assert Pdi.empty() != PDI


def random_cdo(rng):
    def one():
        address = [rng.choice([0, 0, 0, 1]), 4 * rng.randrange(1 << 24)]
        length = rng.choice([0, 1, 2, 3, 8, 251, 252, 253, 254, 700])
        code, payload = rng.choice(
            [
                (NOP, [5] * rng.randrange(4)),
                (WRITE, [address[1], 1]),
                (WRITE64, [*address, 2]),
                (MASK_WRITE, [address[1], 0, 1]),
                (MASK_WRITE64, [*address, 3, 2]),
                (0x106, [*address, 1, 1, 100]),
                *[(DMA_WRITE, [*address, *range(length)])] * 4,
            ]
        )
        return command(code, *payload)

    return Cdo(cdo(*(one() for _ in range(rng.randrange(1, 20)))))


@pytest.mark.parametrize("seed", range(40))
def test_pdis_equal_bootgens(bootgen, seed):
    rng = random.Random(seed)
    cdos = [random_cdo(rng) for _ in range(rng.randrange(1, 4))]
    assert Pdi.from_cdos(cdos).data == bootgen(cdos)


def test_bootgen_makes_our_pdi_of_our_cdo(bootgen):
    assert bootgen([Cdo.from_writes(build(WRITES))]) == PDI.data
    assert bootgen([Cdo.from_writes(build([]))] * 3) == Pdi.empty().data
