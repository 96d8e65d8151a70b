"""Completion as users get it: Tab is pressed in real shells, set up as `aiekit --help` says."""

import os
import re
import shutil
import subprocess
import sysconfig

import click
import pytest
from click.shell_completion import ShellComplete

from aiekit.cli import main
from manual import run

# What is typed, and the word that Tab makes of its last.
TYPED = {
    "aiekit ker": "kernel",
    "aiekit txn exp": "explain",
    'aiekit kernel "r c -> c r" r=64 --dt': "--dtype",
    'aiekit kernel "r c -> c r" r=64 --dtype bf': "bf16",
    "aiekit kernel --emit ir": "iron",
    "aiekit kernel --emit=ir": "--emit=iron",
    "aiekit txn lint --flow=xclbin in": "insts.bin",
    "aiekit txn lint insts.bin --design fi": "final.xclbin",
    "aiekit inspect final.xclbin --extract p": "parts",
    "aiekit opt --aie-vec": "--aie-vector-to-pointer-loops",
    "aiekit opt --canonicalize=x -verify-each=maybe de": "design.mlir",
}


@pytest.fixture
def folder(tmp_path):
    for name in ("insts.bin", "final.xclbin", "design.mlir", "plan.toml"):
        (tmp_path / name).touch()
    (tmp_path / "parts").mkdir()
    return tmp_path


@pytest.fixture
def environment(tmp_path_factory):
    path = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]
    return {"PATH": path, "HOME": str(tmp_path_factory.mktemp("home")), "TERM": "dumb"} | {
        name: value for name, value in os.environ.items() if name == "PYTHONPATH"
    }


def set_up(shell, missing):
    if os.name != "posix" or not shutil.which(shell):
        missing(f"{shell} is not installed")
    return re.search(f"^ +(.*{shell}_source.*)$", run("aiekit --help").stdout, re.MULTILINE)[1]


@pytest.mark.parametrize(
    ("shell", "flags", "first"),
    [
        ("bash", ["--norc"], "((BASH_VERSINFO[0] >= 5)) || echo too $((0)) old"),
        ("zsh", ["-f"], "autoload compinit; compinit -u; bindkey -e"),
    ],
    ids=["bash", "zsh"],
)
def test_tab_finishes_the_word(shell, flags, first, folder, environment, missing):
    line = set_up(shell, missing)
    import pexpect

    options = {"cwd": folder, "env": environment, "dimensions": (24, 500), "timeout": 120}
    with pexpect.spawn(shell, flags, encoding="utf-8", **options) as terminal:
        terminal.sendline(f"{first}; {line}; echo ready $((1 + 1))")
        if terminal.expect(["ready 2", "too 0 old"]):
            missing("this bash is older than 5")
        for typed, word in TYPED.items():
            # Ctrl-A goes to the start, so that the finished line is printed and not run.
            terminal.sendline(f"{typed}\t\x01printf '<%s>' ")
            terminal.expect(r"<aiekit>.*<([^<>]*)>(?!<)")
            assert terminal.match[1].rstrip("/") == word, typed


def test_fish_offers_the_word(folder, environment, missing):
    asks = [f"complete --do-complete '{typed}'" for typed in TYPED]
    script = "\n".join([set_up("fish", missing), *asks])
    done = subprocess.run(
        ["fish", "-c", script], cwd=folder, env=environment, capture_output=True, text=True
    )
    offers = [line.partition("\t")[0].rstrip("/") for line in done.stdout.splitlines()]
    assert offers == list(TYPED.values()), done.stderr


def offers(*words, incomplete=""):
    completer = ShellComplete(main, {}, "aiekit", "_AIEKIT_COMPLETE")
    return [(each.type, each.value) for each in completer.get_completions(list(words), incomplete)]


def test_a_mode_is_offered_and_a_pattern_is_no_file():
    assert offers("modes", incomplete="t32_4x8") == [
        ("plain", "t32_4x8_lo"),
        ("plain", "t32_4x8_hi"),
    ]
    assert offers("kernel") == offers("plan", "r c -> c r") == offers("kernel", "--name") == []


def test_each_file_in_an_example_of_the_help_is_completed():
    def commands(command, names):
        yield names, command
        if isinstance(command, click.Group):
            context = click.Context(command)
            for name in command.list_commands(context):
                yield from commands(command.get_command(context, name), [*names, name])

    tried = 0
    for names, command in commands(main, []):
        for line in re.findall(r"^ +aiekit (.*?)(?: >.*)?$", command.help, re.MULTILINE):
            words = click.shell_completion.split_arg_string(line)
            for at, word in enumerate(words):
                if re.fullmatch(r"[\w/.]+\.[a-z]+", word):
                    assert offers(*words[:at]) == [("file", "")], (names, line, word)
                    tried += 1
    assert tried > 30
