"""`aiekit plan` for one gather."""

import json
import shlex

import numpy as np
import pytest
from click.testing import CliRunner

import aiekit
from aiekit.cli import main

MASK = ["--mask", "3,0,_,1", "--dtype", "i32"]


def run(*arguments, stdin=None):
    return CliRunner().invoke(main, ["plan", *map(str, arguments)], stdin, catch_exceptions=False)


def gather_of(*arguments, stdin=None):
    done = run(*arguments, "--emit", "json", stdin=stdin)
    assert done.exit_code == 0, done.stderr
    return aiekit.Plan.from_json(done.stdout).gather


def test_each_format_is_that_of_the_api(tmp_path):
    plan = aiekit.plan([3, 0, -1, 1], dtype="i32", target="aie2")
    formats = {
        "": plan.to_text(),
        "--emit cpp": plan.to_cpp(),
        "--emit cpp --name f --kernel": plan.to_cpp("f", kernel=True),
        "--emit mlir --name f": plan.to_mlir("f"),
        "--emit svg": plan.to_svg(),
    }
    for flags, text in formats.items():
        assert run(*MASK, "--target", "aie2", *flags.split()).stdout == text
        assert run(*MASK, "--target", "aie2", *flags.split(), "-o", tmp_path / "out").stdout == ""
        assert (tmp_path / "out").read_text() == text


def test_json_holds_every_candidate():
    answer = json.loads(run(*MASK, "--emit", "json").stdout)
    plans = aiekit.Planner().candidates(aiekit.Gather([3, 0, -1, 1], dtype="i32"))
    assert [plan["nodes"] for plan in answer["plans"]] == [plan.nodes for plan in plans]


@pytest.mark.parametrize(
    "text",
    [
        "3,10,-1,1",
        "3 10 _ 1",
        " 3, 10, _, 1,\r\n",
        "\ufeff3\r\n10\r\n-1\r\n1\r\n",
        "3\t10\t-1\t1",
        "3;10;-1;1",
        "3.0, 10., -1.0, 1.0",
        "3.000000000000000000e+00\n1.000000000000000000e+01\n-1e+00\n1e0\n",
        "[3, 10, None, 1]",
        "{3, 0xA, -1, 0x01,};",
        "(03, 010, -1, +1)",
        "[[ 3 10]\n [-1  1]]",
        "[[3, 10,], [-1, 1,],]",
        "array([ 3, 10, -1,  1], dtype=int32)",
        "np.array([[3, 10],\n [-1, 1]])",
        "[np.int64(3), np.int64(10), np.int64(-1), np.int64(1)]",
        "tensor([3, 10, -1, 1], dtype=torch.int32)",
        "array<i64: 3, 10, -1, 1>",
        "<4 x i32> <i32 3, i32 10, i32 poison, i32 1>",
        "<i32 3, i32 10, i32 undef, i32 1>",
        '"3","10","-1","1"',
        "3,\xa010,\xa0\u22121,\u200b1",
        "\uff13\uff0c10\uff0c_\uff0c1",
    ],
)
def test_a_mask_is_read_as_it_is_pasted(text):
    assert gather_of("--mask", text, "--dtype", "u8").lanes == (3, 10, -1, 1)
    assert gather_of("--mask", "-", "--dtype", "u8", stdin=text.encode()).lanes == (3, 10, -1, 1)


@pytest.mark.parametrize(
    ("data", "message"), [(b"1," * 10**6, "longer than the limit"), ("1".encode("utf-16"), "UTF-8")]
)
def test_a_mask_on_standard_input_is_short_utf8_text(data, message):
    done = run("--mask", "-", "--dtype", "u8", stdin=data)
    assert done.exit_code == 1
    assert message in done.stderr


@pytest.mark.parametrize("axes", [["r=4", "c=8"], ["r=4,", "c=8"], ["r = 4, c = 8"]])
def test_a_pattern_takes_its_sizes_as_arguments(axes):
    expected = aiekit.Gather(np.arange(32).reshape(4, 8).T.ravel(), dtype="bf16")
    assert gather_of("(r c) -> (c r)", *axes, "--dtype", "bfloat16") == expected


def test_an_axis_may_have_the_name_of_an_option_or_a_keyword():
    assert gather_of("dtype in -> in dtype", "dtype=2", "in=3", "--dtype=u8").shape == (3, 2)


def test_sources_are_counts_shapes_and_scalars():
    assert gather_of(*MASK, "--sources", "2x8, scalar,16").source_shapes == ((2, 8), (), (16,))


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("", 2, "one of a pattern, --mask and --batch"),
        ("'r -> r' --mask 0 --dtype u8", 2, "one of a pattern"),
        ("--mask 3 0 1 --dtype u8", 2, "quotes"),
        ("--mask 0", 2, "--dtype u8"),
        ("--mask 0 --dtype u8 --kernel", 2, "needs --emit cpp"),
        ("--batch - --dtype u8", 2, "--dtype does not go with --batch"),
        ("--batch - --emit cpp", 2, "only JSON Lines"),
        ("--mask '' --dtype u8", 1, "empty"),
        ("--mask 1,,2 --dtype u8", 1, "nothing before comma 2"),
        ("--mask '0 1 ... 63' --dtype u8", 1, "'...', which is not a whole number"),
        ("--mask 0-7 --dtype u8", 1, "'0-7'"),
        ("--mask 1_0 --dtype u8", 1, "'1_0'"),
        ("--mask 1.5e+00 --dtype u8", 1, "not a whole number"),
        ("--mask 1.000 --dtype u8", 1, "'1.000'"),
        ("--mask '3;1 500' --dtype u8", 1, "'1 500', which can be read in two ways"),
        ("""--mask '3,"1,500"' --dtype u8""", 1, "two ways"),
        ("--mask '3,(1)' --dtype u8", 1, "two ways"),
        ("--mask 1.5 --dtype u8", 1, "'1.5'"),
        ("--mask 99999999999999999999 --dtype u8", 1, "too large"),
        ("--mask 32 --sources 16,16 --dtype u8", 1, "label 32"),
        ("--mask 0 --sources sixteen --dtype u8", 1, "'sixteen'"),
        ("--mask 1,0 --dtype u8 --ops splat", 1, "found no plan"),
        ("--mask 0 --dtype u8 --name 'a b'", 1, "not a C identifier"),
        ("--mask 0 --dtype u8 -o no/such/folder", 1, "cannot write"),
        ("r c --dtype u8", 1, "put the pattern in quotes"),
        ("'r -> r' r=2 r=3 --dtype u8", 1, "two sizes"),
        ("'r -> r' r=two --dtype u8", 1, "'two'"),
        ("'(r c) -> (c r)' r=100000 c=100000 --dtype u8", 1, "limit is 64"),
    ],
)
def test_a_mistake_gets_a_message_and_leaves_the_output_alone(arguments, status, message, tmp_path):
    (tmp_path / "out").write_text("older")
    done = run("-o", tmp_path / "out", *shlex.split(arguments))
    assert (done.exit_code, done.stdout, (tmp_path / "out").read_text()) == (status, "", "older")
    assert message in done.stderr


@pytest.mark.parametrize("flag", ["--mask", "--sources", "--dtype", "--ops", "--name", "-o"])
def test_control_characters_do_not_reach_the_terminal(flag):
    done = run(*MASK, flag, "\x1b]0;title\x07\x9b2J\u202e\udcff/x")
    assert done.exit_code == 1
    assert done.stderr.removesuffix("\n").isprintable()
