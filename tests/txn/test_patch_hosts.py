"""Patching away from Python: ELFs, the C header and `aiekit txn patch`."""

import json
import shutil
import subprocess

import numpy as np
import pytest

from aiekit import Error, containers, reference, txn
from link.samples import design
from txn.test_resizing import by_table, end

CACHE_BYTES = 2 * 4 * 2048 * 64
WARNINGS = ["-Wall", "-Wextra", "-Wconversion", "-pedantic", "-Werror"]
VALUES = [(0, 1, 0), (64, 8, 1), (0, 1023, 63), (128, 1024, 2), (0, 2047, 3), (64, 5, 4)]


def step(position=0, tokens=4, lock=1, flow="xclbin"):
    builder = txn.TransferBuilder("npu2", flow=flow)
    if flow == "elf":
        builder.raw.load_pdi(1)
    builder.raw.write32(0x21F000, lock)
    shim = {"col": 0, "channel": 0, "dtype": "bf16", "sizes": [4, tokens, 64]}
    builder.fill(arg=5, **shim, strides=[2048 * 64, 64, 1], offset=position)
    builder.wait(builder.drain(arg=1, **shim, strides=[2048 * 64, 64, 1]))
    return builder.finish()


def packed(flow, *values):
    stream = step(*values, flow=flow)
    if flow == "elf":
        kernels = {"main:other": step(flow=flow), "main:step": stream}
        return containers.Elf.from_kernels(kernels, pdis={1: design(1)}).data
    return bytes(stream) if flow == "xclbin" else containers.Elf.from_stream(stream).data


def chosen(flow):
    return "step" if flow == "elf" else None


def patcher_of(flow, names=("position", "tokens", "lock")):
    patcher = txn.Patcher.load(packed(flow), name=chosen(flow), arg_bytes={5: CACHE_BYTES})
    patcher.offset(names[0], patcher.transfers(arg=5), dtype="bf16")
    patcher.size(names[1], patcher.transfers(), dim=1, dtype="bf16", sizes=[4, 4, 64])
    patcher.value(names[2], col=0, row=2, register="LOCK0_VALUE")
    return patcher


def as_run(data, name=None):
    """The stream once XRT has put the buffers' addresses in, and its address patches."""
    stream = txn.load(data, name=name)
    if not data.startswith(b"\x7fELF"):
        return stream, []
    elf = containers.read(data)
    addresses = {row[2]: (1 + index) << 32 for index, row in enumerate(elf.relocations)}
    section = ".ctrltext.1" if name else ".ctrltext"
    words = reference.relocate(section, bytes(stream), elf.relocations, addresses)
    blocks = [op for op in txn.Stream(words).ops if isinstance(op, txn.ops.BlockWrite)]
    return stream, [op.data[1:3] for op in blocks]


def assert_runs_like_a_fresh_build(data, flow, values):
    (stream, addresses), (fresh, expected) = (
        as_run(each, chosen(flow)) for each in (data, packed(flow, *values))
    )
    assert (stream.diff(fresh), addresses) == ([], expected)
    assert [each for each in stream.lint() if each.code.startswith("relocation")] == []


@pytest.mark.parametrize("flow", ["instruction-elf", "elf"])
def test_a_patched_elf_is_the_one_packed_afresh(flow, tmp_path):
    patcher, path = patcher_of(flow), tmp_path / "step.elf"
    table = json.loads(patcher.to_json())
    path.write_bytes(packed(flow))
    for values in VALUES:
        named = dict(zip(patcher.ranges, values, strict=True))
        patcher.bind(**named)
        patcher.save(path)
        for data in (path.read_bytes(), by_table(packed(flow), table, named)):
            assert_runs_like_a_fresh_build(data, flow, values)
        if 1 < values[1] < 1024:
            assert path.read_bytes() == packed(flow, *values)
    assert as_run(path.read_bytes(), chosen(flow))[1] != as_run(packed(flow), chosen(flow))[1]


def test_real_elfs_keep_their_relocations_in_step(corpus):
    checked = 0
    for path in sorted((corpus / "data/containers/files").glob("*/*.elf")):
        relocations = containers.read(path).relocations
        for section in {row[0] for row in relocations if row[0].startswith(".ctrltext")}:
            patcher = txn.Patcher.load(path, name=section)
            args = [each.arg for each in txn.Stream(patcher.words).transfers()]
            if not (args := [arg for arg in args if arg is not None]):
                continue
            moving = patcher.transfers(arg=args[-1])
            patcher.offset("at", moving)
            values = {"at": min(each.offset_bytes for each in moving) + 64}
            by_host = by_table(path.read_bytes(), json.loads(patcher.to_json()), values)
            patcher.bind(**values)
            for data in (patcher.to_bytes(), by_host):
                now = containers.read(data).relocations
                growth = sorted(row[4] for row in now), sorted(row[4] for row in relocations)
                assert sum(growth[0]) - sum(growth[1]) == 64 * len(moving), path
                assert txn.load(data, name=section) == patcher.stream()
            checked += 1
    assert checked > 5


def test_what_cannot_be_loaded():
    for data, options, message in [
        (design(1).data, {}, "is a configuration"),
        (packed("elf"), {}, "choose one by name"),
        (packed("instruction-elf"), {"flow": "xclbin"}, "has the flow 'instruction-elf'"),
    ]:
        with pytest.raises(Error, match=message):
            txn.Patcher.load(data, **options)


HOST = """
#include "step.h"
#include "step.h"
#include <stdio.h>
#include <string.h>
int main(void) {
    static unsigned char file[STEP_BYTES];
    uint64_t values[STEP_SITES];
    size_t site;
    if (fread(file, sizeof file, 1, stdin) != 1) return 1;
    for (site = 0; step_site_name(site); site++)
        fwrite(step_site_name(site), strlen(step_site_name(site)) + 1, 1, stderr);
    while (fread(values, sizeof values, 1, stdin) == 1) {
        if (step_patch(file, sizeof file - 4, values) != STEP_WRONG_SIZE) return 2;
        putchar(step_patch(file, sizeof file, values));
        putchar(step_matches(file, sizeof file));
        fwrite(file, sizeof file, 1, stdout);
    }
    return 0;
}
"""
RUST_HOST = """
use std::io::{Read, Write};
extern "C" {
    fn step_patch(file: *mut u8, bytes: usize, values: *const u64) -> i32;
    fn step_matches(file: *const u8, bytes: usize) -> i32;
}
fn main() {
    let mut input = Vec::new();
    std::io::stdin().read_to_end(&mut input).unwrap();
    let (file, rest) = input.split_at_mut(BYTES);
    let number = |bytes: &[u8]| u64::from_le_bytes(bytes.try_into().unwrap());
    let numbers: Vec<_> = rest.chunks(8).map(number).collect();
    for values in numbers.chunks(3) {
        let status = unsafe { step_patch(file.as_mut_ptr(), BYTES, values.as_ptr()) };
        let matches = unsafe { step_matches(file.as_ptr(), BYTES) };
        std::io::stdout().write_all(&[&[status as u8, matches as u8], &*file].concat()).unwrap();
    }
}
"""


@pytest.fixture
def host(tmp_path, missing):
    """Compiles a header into a program, which gives a status, a match and a file for each row."""

    def compiled(header, language, size):
        (tmp_path / "step.h").write_text(header, encoding="ascii")
        if language == "rust":
            source = RUST_HOST.replace("BYTES", str(size))
            commands = [
                ["gcc", *WARNINGS, "-xc", "-DSTEP_API=", "-fPIC", "-c", "step.h", "-o", "step.o"],
                ["rustc", "--edition=2021", "-Clink-arg=step.o", "-o", "host", "-"],
            ]
        else:
            compiler, standard = {"c": ("gcc", "c99"), "c++": ("g++", "c++11")}[language]
            checks = [*WARNINGS, "-fsanitize=undefined", "-fno-sanitize-recover"]
            source = HOST
            commands = [[compiler, f"-std={standard}", *checks, "-x", language, "-", "-o", "host"]]
        for command in commands:
            if not shutil.which(command[0]):
                missing(f"{command[0]} is not installed")
            done = subprocess.run(
                command, input=source, cwd=tmp_path, capture_output=True, text=True, check=False
            )
            assert done.returncode == 0, done.stderr

        def run(data, rows):
            given = data + np.array(rows, np.uint64).tobytes()
            done = subprocess.run([tmp_path / "host"], input=given, capture_output=True, check=True)
            parts = np.frombuffer(done.stdout, np.int8).reshape(len(rows), 2 + size)
            return [(part[0], part[1], part[2:].tobytes()) for part in parts], done.stderr

        return run

    return compiled


@pytest.mark.parametrize(
    ("language", "flow"),
    [
        ("c", "xclbin"),
        ("c++", "xclbin"),
        ("rust", "xclbin"),
        ("c", "elf"),
        ("c++", "instruction-elf"),
    ],
)
def test_the_header_patches_like_a_fresh_build(language, flow, host):
    data = packed(flow)
    run = host(patcher_of(flow).to_c("step"), language, len(data))
    for values, (status, matches, patched) in zip(VALUES, run(data, VALUES)[0], strict=True):
        assert (status, matches) == (0, 1)
        assert_runs_like_a_fresh_build(patched, flow, values)

    refusals = {(1, 4, 0): 1, (0, 0, 0): 2, (0, 2049, 0): 2, (0, 4, 64): 3, (2, 2048, 0): -2}
    refusals[(1 << 64) - 2, 4, 0] = 1
    assert run(data, list(refusals))[0] == [(status, 1, data) for status in refusals.values()]
    assert end(step(2, 2048)) > CACHE_BYTES == end(step(0, 2048))

    for at in (0, len(data) - 1):
        other = data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]
        assert run(other, VALUES[:1])[0][0][1] == 0


@pytest.mark.parametrize("language", ["c", "c++"])
@pytest.mark.parametrize(
    "names",
    [
        ('*/ "; #error\n\\', "??/ %s $p ${P}", "größe 位置"),
        ("a-b", "a b", "A_B_1"),
        ("", "0", "int"),
    ],
)
def test_site_names_stay_text(names, language, host):
    patcher = patcher_of("xclbin", names)
    run = host(patcher.to_c("step"), language, len(patcher.to_bytes()))
    [(_, _, patched)], printed = run(patcher.to_bytes(), [(64, 8, 2)])
    assert patched == packed("xclbin", 64, 8, 2)
    assert printed.decode().split("\0")[:-1] == list(names)
    assert [site["name"] for site in json.loads(patcher.to_json())["sites"]] == list(names)


@pytest.mark.parametrize("prefix", ["", "1a", "a b", "a__b", "é", "a\n", None])
def test_a_prefix_must_be_an_identifier(prefix):
    with pytest.raises(txn.EncodeError, match="the prefix"):
        patcher_of("xclbin").to_c(prefix)


SITES = [
    *("--offset", "position", "arg=5, dtype=bf16"),
    *("--size", "tokens", "dtype=bf16,sizes=4:4:64,dim=1"),
    *("--value", "lock", "col=0,row=2,register=LOCK0_VALUE"),
    *("--arg-bytes", f"5={CACHE_BYTES}"),
]


@pytest.fixture
def patch(cli, tmp_path):
    def run(*args, flow="xclbin"):
        (tmp_path / "in").write_bytes(packed(flow))
        named = ["--name", chosen(flow)] if chosen(flow) else []
        return cli("txn", "patch", "in", *named, *args, cwd=tmp_path)

    return run


@pytest.mark.parametrize("flow", ["xclbin", "instruction-elf", "elf"])
def test_the_command_writes_what_a_fresh_build_does(flow, patch, tmp_path):
    done = patch(*SITES, "--set", "position=0x40", "--set", "tokens=8", "-o", "out", flow=flow)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert (tmp_path / "out").read_bytes() == packed(flow, 64, 8)


def test_the_command_lists_and_exports(patch, cli):
    patcher = patcher_of("xclbin")
    assert patch(*SITES).stdout.splitlines() == [
        "position: 0 to 131008 in steps of 2",
        "tokens: 1 to 2048",
        "lock: 0 to 63",
    ]
    assert patch(*SITES, "--emit", "c", "--prefix", "step").stdout == patcher.to_c("step")
    assert patch(*SITES, "--emit", "json").stdout == patcher.to_json() + "\n"
    piped = cli(
        "txn", "patch", "-", *SITES, "--set", "lock=7", "--emit", "hex", stdin=bytes(step())
    )
    assert txn.load(piped.raw) == step(lock=7)


@pytest.mark.parametrize(
    ("args", "status", "message"),
    [
        ([], 2, "name a site"),
        ([*SITES, "--set", "tokens=8"], 2, "give the file to write with -o"),
        ([*SITES, "--set", "tokens=8", "-o", "in"], 2, "named twice"),
        ([*SITES, "--set", "tokens", "-o", "out"], 2, "is not NAME=N"),
        (["--size", "n", "dtype=bf16,sizes=4,4,64,dim=1"], 2, "write lists as 8:4:128"),
        (["--offset", "n", "transfer=2"], 1, "the transfers 0 to 1"),
        ([*SITES, "--set", "position=2", "--set", "tokens=2048", "-o", "out"], 1, "reaches byte"),
    ],
)
def test_a_refused_command_writes_nothing(args, status, message, patch, tmp_path):
    done = patch(*args)
    assert (done.returncode, done.stdout) == (status, "")
    assert message in done.stderr
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [
        ("in", packed("xclbin"))
    ]
