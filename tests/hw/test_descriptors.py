"""The BD encoder. tests/reconfig and tests/txn check its words against upstream's."""

import pytest

from aiekit import hw, txn
from aiekit.txn.build.descriptor import Descriptor, encode_fields

KINDS = [hw.SHIM, hw.MEM, hw.CORE]


@pytest.mark.parametrize("kind", KINDS, ids=repr)
def test_every_field_takes_its_whole_range_and_no_more(kind):
    for name, field in kind.bd_fields.items():
        least, most = (-64, 63) if name.endswith("_value") else (0, field.max)
        expected = [0] * kind.bd_words
        expected[field.word] = most << field.lsb
        assert encode_fields(kind, {name: most}) == expected
        for value in (least - 1, most + 1):
            with pytest.raises(txn.EncodeError, match=f"`{name}` holds {least} to {most}"):
                encode_fields(kind, {name: value})


def test_a_field_of_another_kind_can_only_be_zero():
    assert encode_fields(hw.CORE, {"d0_pad_before": 0}) == [0] * 6
    for fields in ({"d0_pad_before": 1}, {"lenght": 0}):
        with pytest.raises(txn.EncodeError, match="core tiles lack the field"):
            encode_fields(hw.CORE, fields)


@pytest.mark.parametrize("kind", KINDS, ids=repr)
def test_elements_become_words_on_every_kind(kind):
    bd = Descriptor(
        elem_bytes=2,
        length=64,
        dims=[(8, 32), (8, 1)],
        iteration=(3, 256, 1),
        packet=(2, 9),
        acquire=(3, -1),
        release=(4, 2),
        next_bd=5,
        burst_bytes=64 if kind is hw.SHIM else 0,
    )
    words = bd.encode(kind, "npu2")
    stored = {name: field.of(words[field.word]) for name, field in kind.bd_fields.items()}
    assert {name: value for name, value in stored.items() if value} == {
        **{"valid": 1, "length": 32, "d0_wrap": 4, "d1_wrap": 8, "d1_step": 15},
        **{"iteration_wrap": 2, "iteration_step": 127, "iteration_current": 1},
        **{"packet": 1, "packet_type": 2, "packet_id": 9, "use_next": 1, "next": 5},
        **{"acquire": 1, "acquire_id": 3, "acquire_value": 127},
        **{"release_id": 4, "release_value": 2},
    }


@pytest.mark.parametrize("value", [-1, 1 << 64, 1 << 126, 1 << 200])
def test_no_value_is_cut(value):
    for given in ({"length": value}, {"dims": [(value, 1)]}, {"dims": [(2, value), (2, 1)]}):
        with pytest.raises(txn.EncodeError):
            Descriptor(**{"elem_bytes": 4, "length": 4} | given).encode(hw.MEM, "npu1")


@pytest.mark.parametrize(("id", "mask"), [(31, 0x1F00), (32, 0xFF00), (255, 0xFF00)])
def test_a_controller_id_has_eight_bits(id, mask):
    builder = txn.TransferBuilder("npu2", controller_id=id)
    builder.fill(arg=0, col=0, channel=0, dtype="i32", sizes=[16])
    assert builder.finish().ops[2] == txn.ops.MaskWrite32(0x1D210, id << 8, mask)
