"""`aiekit plan --batch`."""

import json
import os
import subprocess
import sys

import pytest

import aiekit
from aiekit.cli.batch import _whole_lines

COMMAND = [sys.executable, "-m", "aiekit", "plan", "--batch"]
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals or a pty")


def line(id, count=1, **changes):
    """A rotation of 16 lanes."""
    target = [(lane + count) % 16 for lane in range(16)]
    gather = {"id": id, "elem_bits": 32, "sources": [{"lanes": 16}], "target": target}
    return json.dumps(gather | changes, ensure_ascii=False) + "\n"


def answers(done):
    return [json.loads(answer) for answer in done.stdout.split("\n")[:-1]]


def start(*arguments, **streams):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen([*COMMAND, *arguments], **pipes | streams)


def test_answers_come_in_order_and_equal_the_apis(cli):
    lines = [line(f"g{count}", count % 7, family="ignored") for count in range(20)]
    done = cli("plan", "--batch", "-", "--target", "aie2", stdin="".join(lines))
    assert (done.returncode, done.stderr) == (0, "")
    for text, answer in zip(lines, answers(done), strict=True):
        gather = aiekit.Gather.from_json(text)
        assert answer["id"] == json.loads(text)["id"]
        assert answer["llvm_cost"] == aiekit.estimate_llvm_cost(gather)
        assert aiekit.Plan.from_json(answer) == aiekit.plan(gather, target="aie2")
    again = cli("plan", "--batch", "-", "--target", "aie2", "--jobs", 1, stdin="".join(lines))
    assert again.raw == done.raw


def test_a_batch_and_a_single_plan_write_the_same_fields(cli):
    [batched] = answers(cli("plan", "--batch", "-", stdin=line("f", can_splat=True)))
    mask = ",".join(map(str, batched["gather"]["target"]))
    [single] = answers(cli("plan", "--mask", mask, "--dtype=i32", "--emit=json", "--name=f"))
    assert single.pop("gather").items() >= batched.pop("gather").items()
    assert single == batched


def test_bad_lines_are_answered_and_do_not_stop_the_rest(cli, tmp_path):
    bad = {
        line(1, target=[16]): "label 16",
        line(2, elem_bits=4): "4 bits",
        line(3, target=[]): "empty",
        line(4, target=[0] * 1025): "65 registers",
        line(5, sources=[{"lanes": 2**63 - 1}] * 3): "limit is 64",
        line(6, target="0,1"): "expected a sequence",
        '{"id": 7}\n': "missing field `elem_bits`",
        '{"id": 8, "elem_bits\n': "EOF",
        "[" * 100_000 + "\n": "",
        "id,mask\n": "expected value",
        " " * (17 << 20) + line(11): "longer than the limit",
    }
    data = "".join(bad).encode() + b'"\xff"\n' + line("last").encode()
    (tmp_path / "in.jsonl").write_bytes(data)
    done = cli("plan", "--batch", "in.jsonl", "-o", "out.jsonl", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (1, "")
    assert "12 of the lines" in done.stderr
    assert "the first is line 1: lane 0 asks for label 16" in done.stderr
    *failures, last = map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines())
    for number, (answer, cause) in enumerate(
        zip(failures, [*bad.values(), "UTF-8"], strict=True), 1
    ):
        assert answer["error"].startswith(f"line {number}: ")
        assert cause in answer["error"]
        assert answer["id"] == (number if number <= 7 else None)
    assert last["plans"][0]["cost"] == 1


def test_a_file_saved_on_windows_gives_the_same_answers(cli):
    clean = line("é") + line("b", 2)
    saved = "\ufeff" + clean.replace("\n", " \r\n\r\n").rstrip()
    assert (
        cli("plan", "--batch", "-", stdin=saved).raw == cli("plan", "--batch", "-", stdin=clean).raw
    )


def test_an_empty_batch_has_no_answers(cli):
    done = cli("plan", "--batch", "-")
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_too_few_ops_give_an_empty_list_of_plans(cli):
    done = cli("plan", "--batch", "-", "--ops", "select", stdin=line("a"))
    assert (done.returncode, answers(done)[0]["plans"], answers(done)[0]["ops"]) == (
        0,
        [],
        ["select"],
    )


def test_each_answer_comes_before_the_next_line_is_written():
    with start("-") as process:
        for number in range(3):
            process.stdin.write(line(number, number).encode())
            process.stdin.flush()
            assert json.loads(process.stdout.readline())["id"] == number
        assert process.communicate() == (b"", b"")


@posix_only
def test_ctrl_c_ends_quietly(ctrl_c):
    with start("-") as process:
        process.stdin.write(line("a").encode())
        process.stdin.flush()
        process.stdout.readline()
        assert (ctrl_c(process), process.stderr.read()) == (130, b"")


@posix_only
def test_ctrl_c_keeps_an_older_output_file(tmp_path, ctrl_c):
    (tmp_path / "out").write_text("older")
    with start("-", "-o", tmp_path / "out") as process:
        # More than a pipe holds, so the command is under way when the write returns.
        process.stdin.write(line("a").encode() * 5000)
        assert ctrl_c(process) == 130
    assert [path.read_text() for path in tmp_path.iterdir()] == ["older"]


def test_a_closed_pipe_ends_quietly(tmp_path):
    (tmp_path / "many").write_text(line("a") * 20_000)
    with start(tmp_path / "many") as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == b""


def on_terminal(path, stream):
    """What the command shows when `stream` is a terminal, and what it writes to the other."""
    screen, terminal = os.openpty()
    with start(path, env=os.environ | {"TERM": "xterm"}, **{stream: terminal}) as process:
        piped = b"".join(filter(None, process.communicate()))
    os.write(terminal, b"\0")
    shown = b""
    while not shown.endswith(b"\0"):
        shown += os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)
    return shown[:-1], piped


@posix_only
def test_a_terminal_shows_progress(tmp_path):
    (tmp_path / "many").write_text(line("a") * 100)
    shown, piped = on_terminal(tmp_path / "many", "stderr")
    assert b"planning" in shown
    assert b"100%" in shown
    assert len(piped.splitlines()) == 100


@posix_only
def test_an_id_stays_text_on_a_terminal(tmp_path):
    hostile = "\x1b[2J\x9b2J\u202e\U0001f600"
    (tmp_path / "one").write_text(line(hostile), encoding="utf-8")
    shown, _ = on_terminal(tmp_path / "one", "stdout")
    assert shown.decode().strip().isprintable()
    assert json.loads(shown)["id"] == hostile


def test_a_file_is_planned_in_blocks_large_enough_to_share_among_cores(tmp_path):
    text = (b"x" * 999 + b"\n") * 300 + b"no newline"
    (tmp_path / "lines").write_bytes(text)
    with (tmp_path / "lines").open("rb") as stream:
        blocks = list(_whole_lines(stream))
    assert b"".join(blocks) == text
    assert all(block.endswith(b"\n") and len(block) > 60_000 for block in blocks[:-2])
