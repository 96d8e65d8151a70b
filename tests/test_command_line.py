"""What every command does alike: its help, its output's encoding, and how it ends."""

import errno
import io
import os
import re
import subprocess
import sys
from pathlib import Path

import click
import pytest

import aiekit
from aiekit import cli as command_line
from aiekit import containers, driver, txn
from manual import run

DESIGN = """
aie.device(npu2) @"caf\u00e9\u03b1" { %tile = aie.tile(0, 2) }
aie.device(npu2) @main {
  aie.runtime_sequence @run() { aiex.npu.load_pdi {device_ref = @"caf\u00e9\u03b1"} }
}
"""
# A use of each command that writes to stdout, with the file that it reads.
USES = {
    "": ("--help", None),
    "plan": ("--batch {}", "gathers.jsonl"),
    "kernel": ("--batch {}", "jobs.jsonl"),
    "modes": ("", None),
    "txn": ("--help", None),
    "txn info": ("{}", "insts.bin"),
    "txn dump": ("{}", "insts.bin"),
    "txn asm": ("{} -o -", "insts.txn"),
    "txn lint": ("{}", "insts.bin"),
    "txn patch": ("{} --offset at arg=0 --emit c", "step.bin"),
    "txn diff": ("{} insts.bin", "insts.bin"),
    "txn explain": ("{} --op 0", "insts.bin"),
    "inspect": ("{}", "final.xclbin"),
    "pack": ("{} --to elf -o -", "insts.bin"),
    "link": ("{} -o out.elf", "plan.toml"),
    "opt": ("{}", "design.mlir"),
    "translate": ("{} --aie-npu-to-binary", "lowered.mlir"),
    "compile": ("{} -o out.bin", "design.mlir"),
}
READERS = [name for name, (_, file) in USES.items() if file]

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("design.mlir", "npu_lowered.mlir", "physical_with_elfs.mlir"):
        Path(name).write_text(DESIGN, encoding="utf-8")
    Path("aie.mlir.prj").mkdir(exist_ok=True)
    Path("aie.mlir.prj/input_with_addresses.mlir").write_text(DESIGN, encoding="utf-8")
    lowered = driver.opt(DESIGN, ["--aie-assign-pdi-ids"])
    Path("lowered.mlir").write_text(lowered, encoding="utf-8")
    Path("gathers.jsonl").write_text(aiekit.Gather([1, 0], [16], dtype="i32").to_json() + "\n")
    Path("jobs.jsonl").write_text('{"pattern": "n -> n", "sizes": {"n": 64}, "dtype": "u8"}\n')
    builder = txn.Builder("npu2")
    for value in range(64):
        builder.write32(0x21F000, value % 2)
    stream = builder.finish()
    for folder in map(Path, (".", "build", "good", "bad")):
        folder.mkdir(exist_ok=True)
        stream.save(folder / "insts.bin")
    for name in ("elfs", "init", "enable"):
        containers.Cdo.from_writes(stream).save(f"{name}.cdo")
    containers.Xclbin.from_pdi(containers.Pdi.from_writes(stream)).save("final.xclbin")
    containers.Elf.from_kernels({"main:sequence": stream}, {}).save("design.elf")
    step = '{ design = "final.xclbin", stream = "empty.bin", args = [] }'
    txn.Builder("npu2").finish().save("empty.bin")
    Path("plan.toml").write_text(f"buffers = []\nstep = [{step}]\n")
    cache = txn.TransferBuilder("npu2")
    cache.fill(arg=0, col=0, channel=0, dtype="bf16", sizes=[8, 4, 128], strides=[4096, 128, 1])
    cache.finish().save("step.bin")
    Path("insts.txn").write_text(run("aiekit txn dump insts.bin --raw").stdout)


def start(name, *, file=None, **streams):
    arguments, default = USES[name]
    words = f"{name} {arguments.format(file or default)}".split()
    # As users have it: unbuffered, a failed write could never be left for the exit.
    environment = os.environ | {"PYTHONUNBUFFERED": ""}
    return subprocess.Popen(
        [sys.executable, "-m", "aiekit", *words], stderr=subprocess.PIPE, env=environment, **streams
    )


def names_under(command, name=""):
    yield name
    if isinstance(command, click.Group):
        context = click.Context(command)
        for each in command.list_commands(context):
            yield from names_under(command.get_command(context, each), f"{name} {each}".strip())


def test_every_command_is_tried_here():
    assert set(names_under(command_line.main)) == set(USES)


def test_version_is_the_packages(cli):
    assert cli("--version").stdout == f"aiekit, version {aiekit.__version__}\n"


def test_unknown_command_is_wrong_usage(cli):
    assert cli("frobnicate").returncode == 2


@pytest.mark.parametrize("name", USES)
def test_the_help_has_examples_that_run(name):
    section = re.search(r"Examples?:\n((?: {4}.*\n)+)", run(f"aiekit {name} --help").stdout)[1]
    assert f"aiekit {name}" in section
    for line in re.findall(r"^ {4}(aiekit .*?)(?: > .*)?$", section, re.MULTILINE):
        done = run(line)
        assert done.exit_code == 0, f"{line}\n{done.output}"


@pytest.mark.parametrize("name", USES)
def test_a_closed_pipe_ends_quietly(name):
    reader, writer = os.pipe()
    os.close(reader)
    with start(name, stdout=writer) as process:
        os.close(writer)
        assert (process.stderr.read(), process.wait()) == (b"", 1)


def test_a_closed_pipe_as_windows_reports_it_ends_quietly(monkeypatch):
    class ClosedPipe(io.StringIO):
        def write(self, text):
            raise OSError(errno.EINVAL, "Invalid argument")

    monkeypatch.setattr(command_line, "_CLOSED_PIPE", errno.EINVAL)
    monkeypatch.setattr(sys, "stdout", ClosedPipe())
    monkeypatch.setattr(sys, "stderr", errors := io.StringIO())
    with pytest.raises(SystemExit, match="1"):
        command_line.main(["txn", "dump", "insts.bin"])
    assert errors.getvalue() == ""


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("name", ["", "txn lint", "opt"])
def test_a_full_disk_is_one_message(name):
    with Path("/dev/full").open("wb") as full, start(name, stdout=full) as process:
        assert (process.stderr.read(), process.wait()) == (b"error: No space left on device\n", 1)


@posix_only
@pytest.mark.parametrize("name", READERS)
def test_ctrl_c_ends_quietly(name, ctrl_c):
    os.mkfifo("waiting")
    # Opening the pipe returns once the command has opened it too, and so is under way.
    with start(name, file="waiting") as process, Path("waiting").open("wb"):
        assert (ctrl_c(process), process.stderr.read()) == (130, b"")


def test_output_is_utf8_with_plain_line_ends_on_windows_too(monkeypatch):
    unexpanded = DESIGN.replace("{device_ref", "{expand_mode = 0 : i32, device_ref")
    Path("design.mlir").write_text(unexpanded, encoding="utf-8")
    redirected = io.TextIOWrapper(io.BytesIO(), encoding="cp1252", newline="\r\n")
    monkeypatch.setattr(sys, "stdout", redirected)
    with pytest.raises(SystemExit, match="0"):
        command_line.main(["compile", "design.mlir", "-o", "out.bin"])
    assert "caf\u00e9\u03b1\n".encode() in redirected.buffer.getvalue()
