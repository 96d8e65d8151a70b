import json
import struct
import subprocess
import sys

import numpy as np
import pytest

from aiekit import txn
from aiekit.cli.txn import command
from aiekit.txn import ops
from txn.samples import CLEAN, COMPACT, CORE, MEM, build, changed, elf, singly, transfer

STREAM = build(CLEAN)
PACKETS = txn.ControlPackets([txn.ControlPacket(0x32000, (1,), packet_id=3)])


@pytest.fixture
def run(cli, tmp_path):
    """Runs `aiekit txn`; an argument that is no text becomes a file."""

    def run(*args, **options):
        given = list(args)
        for index, arg in enumerate(args):
            if not isinstance(arg, str):
                given[index] = tmp_path / f"file{index}"
                given[index].write_bytes(bytes(arg))
        return cli("txn", *given, cwd=tmp_path, **options)

    return run


def test_every_command_has_an_example():
    assert set(command.commands) == {"info", "dump", "asm", "lint", "diff", "explain", "patch"}
    assert all("Example:" in each.help for each in (command, *command.commands.values()))


def test_info(run):
    stream = build([*CLEAN, *transfer(2, arg=1, offset=1024), ops.AddressPatch(0x1D064, 3, 0)])
    [info] = json.loads(run("info", stream, "--json", "--device", "npu1_2col").stdout)["streams"]
    assert [info[key] for key in ("version", "device", "cols", "ops")] == ["0.1", "npu1", 2, 11]
    assert info["op_counts"] == {"address_patch": 4, "blockwrite": 3, "sync": 1, "write32": 3}
    assert info["tiles"] == [{"col": 0, "row": 0}]
    assert info["arguments"] == [
        {"arg": 0, "bytes": 256, "exact": True},
        {"arg": 1, "bytes": 1280, "exact": True},
        {"arg": 3, "bytes": 0, "exact": False},
    ]
    assert "shim(0,0) MM2S0: 2 transfers, 512 bytes from arg0, arg1" in run("info", stream).stdout


def test_dump_names_registers_and_fields(run):
    more = [
        ops.BlockWrite(MEM | 0xA001C, data=(1 << 31 | 1 << 15 | 0x7F00, 9)),
        ops.Write32(CORE | 0x1DE04, 3 << 16 | 2),
        ops.Write32(CORE | 0x1D008, 3),
        ops.BlockWrite(CORE | 0x400, data=tuple(range(9))),
        ops.BlockWrite(CORE | 0x1DE10, data=(0, 5)),
        ops.Custom(134, (1,)),
    ]
    lines = run("dump", build([*CLEAN[3:], *more])).stdout.splitlines()
    assert [" ".join(line.split()) for line in lines] == [
        "TXN 0.1 for npu2, 8 columns, 6 rows: 10 ops, 312 bytes",
        "0 blockwrite shim(0,0) DMA_BD1_0 = 0x40 0x0 0x0 0x0 0x80000000 0x2000000 0x0 0x2000000",
        "bd 1: length=64 burst=2 axcache=2 valid=1",
        "1 address_patch shim(0,0) DMA_BD1_1 = arg1 + 0x0",
        "2 write32 shim(0,0) DMA_S2MM_0_TASK_QUEUE = 0x80000001 (bd=1 token=1)",
        "transfer 0: arg1[+0x0] sizes 64 strides 1 <- shim(0,0) S2MM0, bd 1, waited at op 3",
        "3 sync shim(0,0) S2MM0",
        "4 blockwrite mem(0,1) DMA_BD0_7 = 0x8000ff00 0x9",
        "bd 0: valid=1 acquire=1 acquire_value=-1",
        "bd 1: length=9",
        "5 write32 core(0,2) DMA_S2MM_0_START_QUEUE = 0x30002 (bd=2 repeat=4)",
        "6 write32 core(0,2) DMA_BD0_2 = 0x3 (d0_step=4)",
        "7 blockwrite core(0,2) DATAMEMORY+0x400 = 0x0 0x1 0x2 0x3 0x4 0x5 0x6 0x7 ... (9 words)",
        "8 blockwrite core(0,2) DMA_MM2S_0_CTRL = 0x0 0x5",
        "MM2S0 queue: (bd=5)",
        "9 custom opcode=134 data=0x1",
    ]
    assert len(run("dump", STREAM, "--transfers").stdout.splitlines()) == 3


def test_raw_text_assembles_to_the_stream_inside(run):
    both = elf([(".ctrldata", PACKETS), (".ctrltext", STREAM)])
    for file, name, inside in [
        (both, [], STREAM),
        (both, ["--name", ".ctrldata"], PACKETS),
        (PACKETS, [], PACKETS),
    ]:
        text = run("dump", "--raw", file, *name).stdout
        assert text.startswith("aiekit-txn 1\n")
        assert run("asm", "-", "-o", "-", stdin=text).raw == bytes(inside)


def test_a_failed_assembly_leaves_the_output_alone(run, tmp_path):
    (tmp_path / "out.bin").write_bytes(b"old")
    done = run("asm", (STREAM.to_text() + "oops").encode(), "-o", "out.bin")
    assert (done.returncode, "file1: line 10: " in done.stderr) == (1, True)
    assert (tmp_path / "out.bin").read_bytes() == b"old"


def test_lint_exits_with_1_only_on_errors(run):
    assert run("lint", STREAM).stdout == run("lint", PACKETS).stdout == "no findings\n"
    warned = run("lint", build(changed(1, arg_plus=2)))
    assert (warned.returncode, warned.stdout.splitlines()[-1]) == (0, "1 warning")
    for sizes in ("_,0xff", "1=255"):
        failed = run("lint", STREAM, "--arg-bytes", sizes, "--json")
        assert failed.returncode == 1
        assert [(f["code"], f["op"]) for f in json.loads(failed.stdout)] == [("beyond-argument", 5)]
    assert run("lint", STREAM, "--arg-bytes", "4k").returncode == 2


def test_lint_checks_every_stream_of_a_full_elf_for_its_flow(run):
    folded = build(changed(1, arg_idx=5, arg_plus=1 << 31))
    file = elf([(".ctrltext.0", STREAM), (".ctrltext.1", folded)], sequences=["a", "b"])
    findings = json.loads(run("lint", file, "--json").stdout)
    # This ELF is made without relocations.
    [finding] = (each for each in findings if each["code"] != "missing-relocation")
    assert (finding["code"], finding["section"]) == ("wrong-fold", ".ctrltext.1")
    assert run("diff", file, STREAM, "--name", "a").returncode == 0


def test_diff(run):
    same = run("diff", STREAM, build([*singly(CLEAN[0]), *CLEAN[1:]], COMPACT))
    assert (same.returncode, same.stdout) == (0, "the streams have the same effect\n")
    other = run(
        "diff", STREAM, build(changed(4, changed(1, arg_plus=8), arg_plus=4)), "--limit", "1"
    )
    assert other.returncode == 1
    assert other.stdout.startswith("transfer 0: offset 0 -> 8\nthere are more differences")


def test_bad_files_are_messages(run):
    for done in (run("info", "absent"), run("dump", "."), run("diff", STREAM, bytes(STREAM)[:-2])):
        assert (done.returncode, done.stdout, done.stderr[:7]) == (1, "", "error: ")


def test_a_closed_pipe_ends_quietly(tmp_path):
    builder = txn.Builder("npu2")
    builder.write32(np.arange(50_000) * 4, 0)
    builder.finish().save(tmp_path / "long.bin")
    for flags in ([], ["--raw"]):
        args = [sys.executable, "-m", "aiekit", "txn", "dump", tmp_path / "long.bin", *flags]
        with subprocess.Popen(args, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            process.stdout.readline()
            process.stdout.close()
            assert process.stderr.read() == b""


def test_input_past_a_limit_is_refused_in_little_memory(capped_python, tmp_path):
    def capped(*args):
        return capped_python(*args).stderr

    main = "from aiekit.cli import main; main()"
    with (tmp_path / "huge").open("wb") as file:
        file.truncate((1 << 30) + 1)
    assert "larger than the limit of 1 GiB" in capped(main, "txn", "info", tmp_path / "huge")
    (tmp_path / "count").write_bytes(struct.pack("<4I", 0x06040100, 0x108, 4 * 10**9, 16))
    assert "error: " in capped(main, "txn", "dump", tmp_path / "count")
    build = "import numpy, aiekit; many = numpy.zeros(23 * 10**6, 'u4')\n"
    build += "aiekit.txn.Builder().address_patch(many, 0, 0)"
    assert "EncodeError: the stream would be larger than the limit of 1 GiB" in capped(build)
