"""`aiekit compile`."""

import json

import pytest

from aiekit import Error, driver, txn
from aiekit.txn import ops
from reconfig.builders import ROUTED, device, elf, load, program, sequence

SIXTH_ARGUMENT = """%bd = memref.get_global @bd : memref<8xi32>
aiex.npu.blockwrite(%bd) {address = 118784 : ui32} : memref<8xi32>
aiex.npu.address_patch {addr = 118788 : ui32, arg_idx = 5 : i32, arg_plus = 16 : i32}
"""
BD = "memref.global constant @bd : memref<8xi32> = dense<[4, 0, 0, 0, 0, 0, 0, 33554432]>\n"
NEVER_ANSWERED = (
    "aiex.npu.sync {column = 0 : i32, row = 0 : i32, direction = 0 : i32, channel = 0 : i32,"
    " column_num = 1 : i32, row_num = 1 : i32}"
)
CORE = ROUTED + '\naie.core(%t) { aie.end } {elf_file = "core.elf"}'


def design(body, loaded=ROUTED):
    return device(loaded, "a") + device(BD + sequence(body))


def loads(stream):
    return [op.id for op in stream.ops if isinstance(op, ops.LoadPdi)]


def test_the_result_is_a_stream():
    assert isinstance(driver.compile(design("")), txn.Stream)


def test_it_equals_its_steps_run_one_by_one():
    text = program("W N W W ; W")
    steps = "aie-expand-load-pdi{pdi-scheme=safe},aie-assign-pdi-ids,aie-verify-dispatch"
    for name in ("s0", "s1"):
        expected = driver.translate(driver.opt(text, steps), sequence=name, fold=False)
        assert driver.compile(text, sequence=name) == expected


def test_it_says_which_pdis_are_loaded():
    stream = driver.compile(program("W N W W W U"))
    assert loads(stream) == [3, 5, 2, 1, 2, 99]
    assert stream.pdis == [
        (3, "empty_npu2_0"),
        (5, "b"),
        (2, "empty_npu2_1"),
        (1, "empty_npu2_2"),
        (99, None),
    ]


@pytest.mark.parametrize(
    ("first", "flow", "chosen", "plus"),
    [
        ("", None, "xclbin", 0x8000_0010),
        ("", "elf", "elf", 16),
        (load("a"), None, "elf", 16),
        (load("a"), "xclbin", "xclbin", 0x8000_0010),
    ],
)
def test_the_flow_decides_the_fold(first, flow, chosen, plus):
    said = []
    stream = driver.compile(design(first + SIXTH_ARGUMENT), flow=flow, on_warning=said.append)
    assert ("only from a full ELF" in "".join(said)) == (bool(first) and flow == "xclbin")
    assert (stream.flow, stream.ops[-1].arg_plus) == (chosen, plus)


def test_an_unknown_flow():
    with pytest.raises(Error, match="flow must be 'xclbin' or 'elf'"):
        driver.compile(design(""), flow="pdi")


@pytest.mark.parametrize(
    ("body", "step"),
    [
        ("aiex.sync_scratchpad_parameters_from_host", "--aie-lower-scratchpad-parameters"),
        ('"my.op"() : () -> ()', "must be lowered"),
    ],
)
def test_it_refuses_what_it_cannot_encode(body, step):
    with pytest.raises(driver.MlirError, match=rf":10:\d+: error: .*cannot be encoded.*{step}"):
        driver.compile(design(body))


def test_a_core_that_is_not_loaded_needs_no_elf():
    body = "%t = aie.tile(0, 2)\naie.core(%t) { %0 = arith.constant 0 : i32 aie.end }"
    assert len(driver.compile(design(SIXTH_ARGUMENT, body)).ops) == 2


def test_it_refuses_an_unsafe_expansion_made_earlier():
    with pytest.raises(driver.MlirError, match="not reset"):
        driver.compile(driver.opt(program("W ; W W"), "aie-expand-load-pdi"))


def test_lint_points_at_the_source():
    with pytest.raises(driver.MlirError, match=r":11:1: error: op 4 of the stream.*\n.*npu.sync"):
        driver.compile(design(load("a") + NEVER_ANSWERED))
    assert len(driver.compile(design(NEVER_ANSWERED), lint=False).ops) == 1
    masked = "aiex.npu.maskwrite32 {address = 81920 : ui32, value = 3 : ui32, mask = 1 : ui32}"
    with pytest.warns(UserWarning, match=r":10:1: warning: .*value-outside-mask"):
        driver.compile(design(masked))


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "design.mlir").write_text(design(load("a"), CORE))
    (tmp_path / "core.elf").write_bytes(elf((0, b"code")))
    return tmp_path


def test_command_line(cli, folder):
    out, expanded = folder / "insts.bin", folder / "expanded.mlir"
    done = cli("compile", folder / "design.mlir", "-o", out, "--emit-mlir", expanded)
    stream = txn.load(out)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.splitlines() == [
        f"33 ops, {out.stat().st_size} bytes, for the elf flow",
        "loads PDI 2: @empty_npu2_0",
        "loads PDI 1: @empty_npu2_1",
    ]
    located = json.loads((folder / "insts.bin.locmap.json").read_text())
    assert located["binary"] == "insts.bin"
    assert [op["byte_offset"] for op in located["operations"]] == [op.offset for op in stream.ops]
    assert "design.mlir:4:" in cli("txn", "explain", out, "--op", 30).stdout

    text = expanded.read_text()
    assert "write_config" not in text
    assert (folder / "core.elf").name in text and 'elf_file = "core.elf"' not in text
    again = driver.opt(text, "aie-expand-load-pdi,aie-assign-pdi-ids")
    assert (again, driver.translate(again, fold=False)) == (text, stream)

    piped = cli("compile", "-", "-o", "-", stdin=design(load("a"), CORE), cwd=folder)
    assert (piped.raw, piped.stderr) == (bytes(stream), done.stdout)


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["--elf-dir", "elsewhere"], 1, "core.elf', which cannot be read"),
        (["--emit-mlir", "no/such/folder.mlir"], 1, "cannot write"),
        (["--emit-mlir", "design.mlir"], 2, "named twice"),
    ],
)
def test_a_failure_changes_no_file(cli, folder, arguments, status, message):
    (folder / "insts.bin").write_text("old")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    done = cli("compile", "design.mlir", "-o", "insts.bin", *arguments, cwd=folder)
    assert (done.returncode, done.stdout) == (status, "")
    assert message in done.stderr
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def without_loads(data):
    stream = txn.Stream(data)
    ends = [*(op.offset for op in stream.ops[1:]), len(data)]
    spans = zip(stream.ops, ends, strict=True)
    return b"".join(data[op.offset : end] for op, end in spans if not isinstance(op, ops.LoadPdi))


def test_real_designs_differ_from_upstreams_only_in_their_loads(corpus):
    folder = corpus / "data" / "designs"
    designs = map(json.loads, (folder / "manifest.jsonl").read_text().splitlines())
    chosen = [each for each in designs if each["expand_mode"] == "write32"]
    assert len(chosen) == 10
    for each in chosen:
        path, recipe = folder / each["name"] / "input.mlir", each["files"]["final.bin"]
        stream = driver.compile(
            path.read_text(),
            device=recipe["device"],
            sequence=recipe["sequence"],
            write_order="dmas-first",
            filename=str(path),
            on_warning=lambda _: None,
        )
        expected = path.with_name("final.bin").read_bytes()
        assert without_loads(bytes(stream)) == without_loads(expected), each["name"]
        ids = loads(stream)
        assert len(ids) == max(each["loads"], 2)
        assert all(ids[index - 1] != ids[index] for index in range(len(ids)))


def test_the_only_device_with_sequences_needs_no_name():
    text = device(ROUTED, "a") + device(sequence(load("a")), "host")
    assert bytes(driver.compile(text)) == bytes(driver.compile(text, device="host"))
    with pytest.raises(Error, match="--aie-device-name takes a, host, other"):
        driver.compile(text + device(sequence(load("a")), "other"))


def test_the_older_name_of_a_sequence_compiles_alike():
    text = design(load("a") + SIXTH_ARGUMENT)
    older = text.replace("aie.runtime_sequence", "aiex.runtime_sequence")
    assert older != text
    assert driver.compile(older) == driver.compile(text)
