"""`Plan.to_text`, `Plan.to_svg` and `aiekit modes`."""

import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import aiekit
from aiekit.shuffle.text import format_labels
from shuffle.sample_plans import sample_plans, stored_plan

STORED = aiekit.Plan.from_json(
    Path(__file__).with_name("data").joinpath("plan-format-1.json").read_text()
)
SOURCE = {"op": "source", "source": 0, "chunk": 0}
BYTE_SHIFT = stored_plan(
    {"elem_bits": 32, "sources": [{"lanes": 3}], "target": [-1]},
    [SOURCE, {"op": "shift", "lhs": 0, "rhs": 0, "bytes": 1}],
    [1],
)


def test_the_text_of_a_plan_with_every_kind_of_instruction():
    assert STORED.to_text() == str(STORED) + "\n"
    assert str(STORED).splitlines() == [
        "f32: 4x8, scalar -> 2x16, 4, on aie2p",
        "",
        "instructions          5",
        "lower bound           2",
        "scalar constants      3 (t32_16x2_hi, shift 8, 0x6)",
        "most live registers   3",
        f"LLVM estimate         {aiekit.estimate_llvm_cost(STORED.gather)}"
        " (mlir-aie's estimate, not compiler output)",
        "",
        "in0[0]                                     0..15",
        "in0[1]                                     16..31",
        "in1                                        32",
        "t1 = splat label 32                        32*16",
        "t2 = shuffle in0[0], in0[1], t32_16x2_hi   1,3..31",
        "t3 = shift t2, t1, 8 bytes                 5,7..31 32 32",
        "t4 = broadcast.64 in0[0], lane 1           2 3 2 3 2 3 2 3 2 3 2 3 2 3 2 3",
        "t5 = select.32 t3, t4, 0x6                 5 3 2 11,13..31 32 32",
        "out0[0] = t5",
        "out0[1] = anything",
        "out1 = t2",
    ]


def test_the_lanes_of_a_large_plan_come_only_on_request(cli):
    large = aiekit.plan("r c -> c r", r=16, c=16, dtype="i32")
    assert "0..15" not in large.to_text()
    assert large.to_text().count(" = shuffle ") == large.cost
    assert "0..15" not in STORED.to_text(lanes=False)
    asked = cli("plan", "r c -> c r", "r=16", "c=16", "--dtype", "i32", "--lanes").stdout
    assert asked == large.to_text(lanes=True)
    assert "0,16..240" in asked


def test_mixed_and_unknown_lanes_are_marked():
    assert "1 byte   ? ? ? _*12 ?\n" in BYTE_SHIFT.to_text()


def expand(word):
    if match := re.fullmatch(r"(\d+)(?:,(\d+))?\.\.(\d+)", word):
        first, last = int(match[1]), int(match[3])
        step = int(match[2]) - first if match[2] else np.sign(last - first)
        return list(range(first, last + np.sign(step), step))
    label, _, count = word.partition("*")
    return [int({"_": -1, "?": -2}.get(label, label))] * int(count or 1)


@given(st.lists(st.tuples(st.integers(-2, 9), st.integers(-2, 2), st.integers(1, 6))))
def test_shortened_runs_expand_to_the_same_labels(runs):
    labels = [max(first + step * at, -2) for first, step, count in runs for at in range(count)]
    assert [label for word in format_labels(labels).split() for label in expand(word)] == labels


def rows_of(svg):
    """Each row's caption, with the text and the fill of its lanes."""
    children = list(ElementTree.fromstring(svg))[3:]
    return {
        caption.text: (
            [text.text for text in lanes.findall("{*}text")],
            [rect.get("fill") for rect in lanes.findall("{*}rect")],
        )
        for caption, lanes in zip(children[::2], children[1::2], strict=True)
    }


def test_the_picture_has_a_row_for_each_register_and_instruction():
    rows = rows_of(STORED._repr_svg_())
    assert list(rows) == [line.split("   ")[0] for line in str(STORED).splitlines()[8:]]
    labels, fills = rows["t2 = shuffle in0[0], in0[1], t32_16x2_hi"]
    assert labels == [str(label) for label in range(1, 32, 2)]
    assert fills == (rows["in0[0]"][1] + rows["in0[1]"][1])[1::2]
    assert rows["out1 = t2"][0] == ["1", "3", "7"]
    assert rows_of(BYTE_SHIFT.to_svg())["t1 = shift in, in, 1 byte"][0] == ["?"] * 4


def test_sixteen_source_registers_have_colours_of_their_own():
    rows = rows_of(aiekit.plan(np.arange(256).reshape(16, 16)[::-1], dtype="i32").to_svg())
    assert len({fill for chunk in range(16) for fill in rows[f"in[{chunk}]"][1]}) == 256


def test_every_picture_is_well_formed_and_holds_its_lanes():
    for plan in sample_plans("aie2p", 30):
        picture = ElementTree.fromstring(plan.to_svg("tile"))
        assert picture[0].text.startswith("tile, ")
        for row in picture.findall("{*}g"):
            left, top = map(int, re.findall(r"\d+", row.get("transform")))
            last = row.findall("{*}rect")[-1]
            assert left + int(last.get("x")) + int(last.get("width")) < int(picture.get("width"))
            assert top + int(last.get("height")) < int(picture.get("height"))


def test_a_notebook_gets_no_picture_of_a_huge_plan():
    gather = {"elem_bits": 8, "sources": [{"lanes": 64}], "target": [0]}
    plan = stored_plan(
        gather, [SOURCE, *[{"op": "shift", "lhs": 0, "rhs": 0, "bytes": 1}] * 201], [0]
    )
    assert plan._repr_svg_() is None
    assert len(rows_of(plan.to_svg())) == 203


@pytest.mark.parametrize(("target", "count"), [("aie2", 48), ("aie2p", 56)])
def test_modes_are_listed_by_number(cli, target, count):
    rows = [row.split(None, 3) for row in cli("modes", "--target", target).stdout.splitlines()[1:]]
    assert [row[0] for row in rows] == [str(number) for number in range(count)]
    assert rows[23] == ["23", "t512_1x2_hi", "2", "copies b"]
    assert rows[34] == ["34", "t32_4x4", "1", "transposes each 4x4 matrix of 32-bit lanes"]


@pytest.mark.parametrize("mode", ["t64_8x2_hi", "T64_8x2_hi", "7"])
def test_one_mode_is_shown_on_lanes(cli, mode):
    assert cli("modes", mode).stdout.splitlines()[2:] == [
        "a                           0..7",
        "b                           8..15",
        "shuffle(a, b, T64_8x2_hi)   1 3 5 7 9 11 13 15",
    ]


@pytest.mark.parametrize(
    ("mode", "hint"),
    [("54", "only aie2p has it"), ("t8_64x2", "add _lo or _hi"), ("x", "lists them")],
)
def test_an_unknown_mode_gets_a_hint(cli, mode, hint):
    done = cli("modes", "--target", "aie2", mode)
    assert done.returncode == 1
    assert hint in done.stderr
