"""`aiekit kernel`."""

import json

import pytest

import aiekit

TRANSPOSE = ["kernel", "r c -> c r", "r=16", "c=16", "--dtype", "bf16"]


def line(id, **changes):
    job = {"id": id, "pattern": "p c -> c p", "sizes": {"p": 64, "c": 2}, "dtype": "u8"}
    return json.dumps(job | changes, ensure_ascii=False) + "\n"


@pytest.mark.parametrize("emit", ["text", "json", "cpp", "iron", "svg"])
def test_each_format_is_the_method_of_that_name(cli, tmp_path, emit):
    options = {"target": "aie2", "dma": True, "in_stride": 32}
    kernel = aiekit.plan_kernel("r c -> c r", r=16, c=16, dtype="bf16", **options)
    wanted = getattr(kernel, f"to_{emit}")().rstrip()
    flags = ["--target", "aie2", "--dma", "--in-stride", 32, "--emit", emit]
    assert cli(*TRANSPOSE, *flags, "-o", tmp_path / "out").returncode == 0
    assert (tmp_path / "out").read_text().rstrip() == wanted
    if emit == "cpp":
        stored = cli("kernel", "--stored", "-", "--emit", emit, stdin=kernel.to_json())
        assert stored.stdout.rstrip() == wanted


def test_bad_lines_do_not_stop_a_batch(cli):
    lines = [
        ("\ufeff" + line("first", note="mine")).replace("\n", "\r\n").encode(),
        b"\n",
        b"{not json\n",
        b"[1]\n",
        b'{"id": "\xff"}\n',
        b'{"id": NaN}\n',
        b"[" * 100_000 + b"\n",
        line("huge", sizes={"p": 10**9, "c": 2}).encode(),
        line("short", sizes={"p": 64}).encode(),
        line("list", sizes=[64, 2], dtype=None).encode(),
        line("typed", dtype={"names": 3}).encode(),
        b'{"id": "empty"}\n',
        line(["last", "\u2028"], out_stride=128.0).rstrip("\n").encode(),
    ]
    done = cli("kernel", "--batch", "-", stdin=b"".join(lines))
    first, *bad, last = map(json.loads, done.stdout.splitlines())
    assert (done.returncode, first["id"], last["id"]) == (1, "first", ["last", "\u2028"])
    assert aiekit.Kernel.from_json(last).out_stride == 128
    assert [answer["error"].split(":")[0] for answer in bad] == [f"line {n}" for n in range(3, 13)]
    assert (bad[5]["id"], bad[5]["error"][-21:]) == ("huge", "p=16384 c=2 would fit")
    assert "10 of the lines" in done.stderr


def test_a_batch_is_the_same_on_one_thread_and_as_single_jobs(cli):
    text = "".join(line(None, sizes={"p": 32, "c": c}) for c in (2, 3, 4, 2))
    singles = [aiekit.plan_kernel("p c -> c p", p=32, c=c, dtype="u8") for c in (2, 3, 4, 2)]
    for jobs in (1, 10**30):
        answers = cli("kernel", "--batch", "-", "--jobs", jobs, stdin=text).stdout
        assert answers.splitlines() == [kernel.to_json() for kernel in singles]


@pytest.mark.parametrize(
    "arguments",
    [
        ["kernel"],
        TRANSPOSE[:-2],
        [*TRANSPOSE, "--batch", "jobs"],
        ["kernel", "--batch", "jobs", "--dtype", "u8"],
        ["kernel", "--batch", "jobs", "--emit", "cpp"],
        ["kernel", "--batch", "jobs", "-o", "jobs"],
        ["kernel", "--stored", "jobs", "-o", "./jobs"],
        ["kernel", "--stored", "jobs", "--dma"],
    ],
)
def test_wrong_usage(cli, tmp_path, arguments):
    (tmp_path / "jobs").write_text(line("a"))
    assert cli(*arguments, cwd=tmp_path).returncode == 2
    assert (tmp_path / "jobs").read_text() == line("a")


def test_the_two_planners_point_to_each_other(cli, tmp_path):
    (tmp_path / "jobs").write_text(line("a"))
    gather = aiekit.Gather([1, 0], dtype="u8").to_json()
    assert "aiekit kernel --batch" in cli("plan", "--batch", tmp_path / "jobs").stderr
    assert "aiekit kernel --batch" in cli("kernel", tmp_path / "jobs").stderr
    assert "aiekit plan --batch" in cli("kernel", "--batch", "-", stdin=gather).stderr
    assert "aiekit kernel" in cli("plan", "r c -> c r", "r=64", "c=64", "--dtype", "bf16").stderr
