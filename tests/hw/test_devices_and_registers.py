import csv

import pytest

from aiekit import Error, hw


def test_devices_are_those_of_mlir_aie():
    assert set(hw.DEVICES) == {
        "npu1",
        "npu2",
        *(f"npu1_{cols}col" for cols in range(1, 4)),
        *(f"npu2_{cols}col" for cols in range(1, 8)),
    }
    assert hw.device("npu1") == hw.Device("npu1", "npu1", 3, 4, 6, 1, (64, 128, 256))
    assert hw.device("npu2_3col") == hw.Device("npu2_3col", "npu2", 4, 3, 6, 1, (64, 128, 256, 512))
    with pytest.raises(Error, match="'npu3' is no device; the devices are npu1_1col"):
        hw.device("npu3")


def test_an_address_is_a_tile_and_an_offset():
    assert hw.Tile.split(0x0431D000) == (hw.Tile(2, 3), 0x1D000)
    assert hw.Tile(2, 3).address(0x1D000) == 0x0431D000
    assert [str(hw.Tile(1, row)) for row in range(3)] == ["shim(1,0)", "mem(1,1)", "core(1,2)"]
    assert hw.Tile(3, 5) in hw.device("npu1")
    assert hw.Tile(4, 0) not in hw.device("npu1")


@pytest.mark.parametrize(
    ("col", "row", "offset"),
    [(128, 0, 0), (0, 32, 0), (0, 0, 1 << 20), (-1, 0, 0), (1 << 200, 0, 0)],
)
def test_what_no_address_holds_is_refused(col, row, offset):
    with pytest.raises(Error, match="is no address"):
        hw.Tile(col, row).address(offset)


def test_only_a_mem_tile_sees_its_neighbours():
    assert [hw.Tile(2, 1).window(hw.Tile(col, 1)) for col in range(5)] == [None, 0, 1, 2, None]
    assert [hw.Tile(2, 3).window(hw.Tile(col, 3)) for col in (1, 2)] == [None, 0]


def test_layouts():
    assert hw.SHIM.queue_offsets == ((0x1D204, 0x1D20C), (0x1D214, 0x1D21C))
    assert hw.MEM.channel_bds[:2] == (range(24), range(24, 48))
    assert repr(hw.CORE.bd_fields["valid"]) == "Field(word=5, lsb=25, bits=1)"


@pytest.mark.parametrize("kind", [hw.SHIM, hw.MEM, hw.CORE], ids=repr)
def test_no_two_fields_or_registers_overlap(kind):
    bits = [(f.word, f.lsb + bit) for f in kind.bd_fields.values() for bit in range(f.bits)]
    assert len(set(bits)) == len(bits)
    for family in ("npu1", "npu2"):
        registers = hw.register_map(family, kind)
        assert all(
            a.offset + a.size_bytes <= registers[i + 1].offset for i, a in enumerate(registers[:-1])
        )


def test_a_register_is_found_by_address_and_family():
    assert hw.register_at("npu2", 0x0201D214).name == "DMA_MM2S_0_TASK_QUEUE"
    assert hw.register_at("npu1", 0x00231100).name == "CORE_PC"
    assert hw.register_at("npu2", 0x00230E00).name == "CORE_PC"
    assert hw.register_at("npu1", 0x00100400).name == "DATAMEMORY"
    assert hw.register_at("npu1", 0x001A06E0) is None
    assert hw.register_at("npu1", 0) is None


@pytest.mark.parametrize("family", ["npu1", "npu2"])
def test_registers_are_exactly_those_of_aie_rt(corpus, family):
    with (corpus / "data/txn/registers.tsv").open() as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if row[family] != "-"]
    # aie-rt has this one too, which the table lacks.
    mask = "INTERRUPT_CONTROLLER_2ND_LEVEL_MASK"
    rows.append({"tile": "shim", "module": "noc", "name": mask, family: "0x15000"})
    assert {
        (kind.name, register.module, register.name, register.offset)
        for kind in (hw.SHIM, hw.MEM, hw.CORE)
        for register in hw.register_map(family, kind)
    } == {(row["tile"], row["module"], row["name"], int(row[family], 16)) for row in rows}
