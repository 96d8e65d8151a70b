"""Loads, arguments and refusals, from Python."""

import itertools
import pickle
import shutil
import subprocess
from copy import copy as shallow_copy
from copy import deepcopy

import pytest

from aiekit import hw, txn
from aiekit.containers import Elf, Linker, LinkError, Pdi, Program, Xclbin
from aiekit.containers.link import schedule
from aiekit.dispatch.preloads import Preloads, plan_preloads
from aiekit.reference import relocate
from aiekit.txn import ops
from containers import test_xclbins
from link.samples import KERNEL, SHIM_BD, copy, design, loads, stream_of

ask_xrt = test_xclbins.ask_xrt
A, B, C = map(design, range(3))


def chain(*designs, stream=None, **options):
    linker = Linker(["x", "y"], **options)
    for each in designs:
        linker.add_step(each, stream or copy(), ["x", "y"])
    return linker


def without_loads(stream):
    return [op for op in stream.ops if not isinstance(op, ops.LoadPdi)]


def test_steps_on_one_design_share_a_load_and_each_pdi_is_stored_once():
    elf = chain(A, Xclbin.from_pdi(A), B, A).link().elf
    assert loads(elf.stream()) == [1, 2, 1]
    assert dict(elf.pdis) == {1: A, 2: B}
    assert [(kernel.name, kernel.buffers) for kernel in elf.kernels] == [("main", 2)]


@pytest.mark.parametrize(
    ("designs", "ids"),
    [([A], [1, 2]), ([A, A], [1, 2]), ([A, B], [1, 2]), ([A, B, C, A, B], [1, 2, 3, 2, 3])],
)
def test_an_expansion_resets_by_the_safe_scheme(designs, ids):
    linked = chain(*designs, mode="expand").link()
    stream = linked.streams[KERNEL]
    assert loads(stream) == ids
    assert set(linked.elf.pdis.values()) == {Pdi.empty()}
    expected = []
    for pdi, steps in itertools.groupby(designs):
        expected += [*pdi.expand("npu2").ops, *list(copy().ops) * len(list(steps))]
    assert without_loads(stream) == expected
    assert not stream.lint(flow="elf")


def test_the_verifier_catches_a_scheme_that_is_not_safe(monkeypatch):
    def alternating(given, _scheme):
        return Preloads(plan_preloads(given, "alternate").before)

    monkeypatch.setattr(schedule.preloads, "plan_preloads", alternating)
    with pytest.raises(LinkError, match=f"not reset, when the host dispatches {KERNEL}, then"):
        chain(A, B, C).link(mode="expand")


def test_xrt_would_give_each_transfer_the_address_of_its_slice():
    linker = Linker([f"b{index}" for index in range(7)], temporaries=["t", "u"])
    linker.add_step(A, copy(args=(5, 0), flow="xclbin"), ["t", *"____", "b1 + 0x40"])
    linker.add_step(B, copy(), [("t", 0), "u"])
    linker.add_step(B, copy(128), ["u+128", "b6+1_024"])
    elf = linker.link().elf
    addresses = {str(index): index << 32 for index in range(8)}
    patched = txn.Stream(relocate(".ctrltext.0", bytes(elf.stream()), elf.relocations, addresses))
    bds = [op.data for op in patched.ops if isinstance(op, ops.BlockWrite)]
    found = [(bd[2] & 0xFFFF, bd[1] - 0x8000_0000) for bd in bds]
    assert found == [(1, 0x40), (7, 0), (7, 0), (7, 256), (7, 384), (6, 1024)]


def test_a_stream_that_is_folded_in_part_needs_its_flow():
    stream = stream_of(copy(args=(5, 0), flow="xclbin"), copy(args=(5, 0)))
    linker = Linker(["x"])
    with pytest.raises(LinkError, match=r"step 1: stream: .*flow"):
        linker.add_step(A, stream, ["x", *"____", "x"])
    linker.add_step(A, stream, ["x", *"____", "x"], flow="elf")
    assert {each.addend for each in linker.link().elf.relocations} == {0, 1 << 31}


def test_one_header_has_the_widest_input_and_version_0_1():
    compact = stream_of(copy(), device=txn.DeviceInfo(1, 0, 4, 6, 2))
    linker = chain(A, stream=compact)
    assert linker.link().elf == chain(A, stream=copy(device="npu2_2col")).link().elf
    linker.add_step(Xclbin.from_pdi(B, device="npu2_4col"), copy(), ["x", "y"])
    elf = linker.link().elf
    assert (elf.columns, elf.stream().header) == (4, txn.DeviceInfo(0, 1, 4, 6, 4))


def test_a_streams_own_loads_are_renumbered():
    stream = stream_of(ops.LoadPdi(7), copy(), ops.LoadPdi(3), copy())
    elf = Elf.from_kernels({"k": stream}, {7: B, 3: A})
    for source in (elf, {7: B, 3: A}):
        linker = chain(A)
        linker.add_step(source, stream, ["x", "y"])
        linker.add_step(A, copy(), ["x", "y"])
        assert linker.link().elf == chain(A, B, A, A).link().elf
        assert linker.link(mode="expand").elf == chain(A, B, A, A).link(mode="expand").elf
    with pytest.raises(LinkError, match="design: is one PDI, but the stream loads 2"):
        chain(A, stream=stream).link()
    with pytest.raises(LinkError, match="design: has no PDI 3"):
        chain({7: B}, stream=stream).link()


@pytest.mark.parametrize("mode", ["load", "expand"])
def test_expanded_elfs_are_linked_again_with_new_resets(mode):
    lone = chain(A).link(mode="expand").elf
    linker = chain(lone, lone, lone, stream=lone)
    stream = linker.link(mode=mode).elf.stream()
    assert loads(stream) == [1, 2, 3]
    assert without_loads(stream) == without_loads(lone.stream()) * 3


def test_several_kernels_share_pdis_and_are_safe_in_any_order():
    linker = Linker()
    for name, designs in (("prefill", [A, B, C]), ("decode:one", [B])):
        linker.add_kernel(name, ["x", "y"])
        for each in designs:
            linker.add_step(each, copy(), ["x", "y"])
    for mode, ids in (("load", [[1, 2, 3], [2]]), ("expand", [[1, 2, 3], [1, 2]])):
        elf = linker.link(mode=mode).elf
        assert [loads(elf.stream(name)) for name in ("prefill:sequence", "decode:one")] == ids
        assert (len(elf.kernels), len(elf.pdis)) == (2, 3)
    with pytest.raises(LinkError, match="already is a kernel"):
        linker.add_kernel("prefill")


@pytest.mark.parametrize(("mode", "ids"), [("load", [1]), ("expand", [1, 2])])
def test_one_kernel_loads_for_the_others(mode, ids):
    linker = Linker(mode=mode)
    linker.add_loader("load", A)
    linker.add_kernel("run", ["x", "y"], loaded_by="load")
    linker.add_step(A, copy(), ["x", "y"])
    linked = linker.link()
    assert loads(linked.streams["load:sequence"]) == ids
    assert linked.streams["run:sequence"] == copy()
    assert {kernel.name: kernel.buffers for kernel in linked.elf.kernels} == {"load": 0, "run": 2}
    assert linked.explain(0, kernel="load").startswith("Op 0 is the load before load:sequence")
    linker.add_step(B, copy(), ["x", "y"])
    with pytest.raises(LinkError, match="run:sequence: step 2: design: must be what load"):
        linker.link()
    with pytest.raises(LinkError, match="loaded_by: add_loader has added no 'other'"):
        linker.add_kernel("more", loaded_by="other")


def test_no_update_straddles_a_block_and_the_map_counts_the_noops():
    scratchpad, update = ops.CreateScratchpad(4), ops.UpdateReg(SHIM_BD + 4, 0, 1, 0)
    stream = stream_of(scratchpad, *[ops.Noop()] * 4083, update, copy())
    assert "straddling-update" not in {finding.code for finding in stream.lint()}
    linked = chain(A, stream=stream).link()
    found = linked.streams[KERNEL]
    assert len(found.ops) == len(stream.ops) + 2
    assert "straddling-update" not in {finding.code for finding in found.lint()}
    assert "a noop that the linker added" in linked.explain(4085)
    assert linked.explain(4086).startswith("Op 4086 is op 4084 of the stream of step 1")


BD = ops.BlockWrite(SHIM_BD, (1, 0, 0, 0, 0, 0, 0, 1 << 25))
PATCH = ops.AddressPatch(SHIM_BD + 4, 0, 0)
PACKETS = {"ctrl_pkt_patch_info": [], "ctrl_pkt_xrt_arg_idx": 1}


@pytest.mark.parametrize(
    ("stream", "message"),
    [
        (stream_of(copy(), ops.Preempt(1)), "op 8 is a preempt op"),
        (stream_of(ops.CreateScratchpad(4), copy()), "a scratchpad, as step 1 does"),
        (stream_of(*[ops.CreateScratchpad(4)] * 2, copy()), "op 1: .*scratchpad"),
        (stream_of(PATCH, copy()), "op 0: .*block ?write"),
        (stream_of(BD, PATCH, PATCH, copy()), "op 2: "),
        (stream_of(BD, ops.AddressPatch(SHIM_BD + 12, 0, 0), copy()), "op 1: "),
        (stream_of(BD, ops.AddressPatch(SHIM_BD + 4, 0, 1 << 32), copy()), "op 1: "),
        (copy(device="npu1"), "is for npu1, but the first is for npu2"),
        (
            Elf.from_stream(Program(copy(), packets=bytes(16), patch_info=PACKETS)),
            "control packets",
        ),
    ],
)
def test_what_an_elf_cannot_hold_is_refused_at_its_step(stream, message):
    linker = chain(A, stream=stream_of(ops.CreateScratchpad(4), copy()))
    linker.add_step(B, stream, ["x", "y"])
    with pytest.raises(LinkError, match=f"step 2: stream: .*{message}") as caught:
        linker.link()
    assert (caught.value.step, caught.value.key) == (2, "stream")


def test_an_offset_must_fit_a_relocation():
    linker = Linker(["x"])
    linker.add_step(A, stream_of(BD, ops.AddressPatch(SHIM_BD + 4, 0, 8)), ["x+0xfffffff8"])
    with pytest.raises(LinkError, match=r"step 1: args\[0\]: .* the limit is 4 GiB"):
        linker.link()


def test_a_step_that_may_not_have_finished_gets_one_warning():
    stream = stream_of(*copy().ops[:-1])
    (warning,) = chain(A, B, stream=stream).link().warnings
    assert warning.startswith("step 1: stream: may not have finished")
    assert "S2MM0" in warning


def test_npu1_gets_a_merged_xclbin(ask_xrt):
    linker = chain(A, B, A, stream=copy(device="npu1"))
    with pytest.raises(LinkError, match=r"npu1, which cannot run full ELFs.*merged xclbin"):
        linker.link()
    merged = linker.merge()
    assert {it.name: it.pdi for it in merged.xclbin.kernels} == {"design_1": A, "design_2": B}
    assert [row.loads for row in merged.map.kernels[0].steps] == [f"design_{n}" for n in (1, 2, 1)]
    assert ask_xrt(merged.xclbin) == (merged.xclbin.uuid, 2, 2)
    with pytest.raises(LinkError, match="33 PDIs"):
        chain(*map(design, range(33))).merge()


def test_a_header_that_lies_is_overridden():
    elf = chain(A, stream=copy(device="npu1_1col"), device="npu2_3col").link().elf
    assert (elf.stream().header.dev_gen, elf.columns) == (hw.device("npu2").generation, 3)


def test_a_file_that_a_build_has_rewritten_is_read_again(tmp_path):
    linker = Linker(["x", "y"])
    for pdi, size in ((A, 256), (B, 512)):
        pdi.save(tmp_path / "design.pdi")
        copy(size).save(tmp_path / "insts.bin")
        linker.add_step(tmp_path / "design.pdi", tmp_path / "insts.bin", ["x", "y"])
    elf = linker.link().elf
    assert dict(elf.pdis) == {1: A, 2: B}
    assert [each.moved_bytes for each in elf.stream().transfers()] == [256, 256, 512, 512]


@pytest.mark.parametrize("slip", [None, 5, 1.5, "text", b"bytes", [None], {"a": 1}, [[]], object()])
def test_a_slip_of_type_is_an_error_that_changes_nothing(slip):
    linker = chain(A)
    before = linker.link().elf
    calls = [
        lambda: linker.add_step(slip, copy(), ["x", "y"]),
        lambda: linker.add_step(A, slip, ["x", "y"]),
        lambda: linker.add_step(A, copy(), slip),
        lambda: linker.add_step(A, copy(), [slip, "y"]),
        lambda: linker.add_step(A, copy(), [("x", slip), "y"]),
        lambda: linker.add_step(A, copy(), ["x", "y"], flow=[slip]),
        lambda: linker.add_kernel("k", slip),
        lambda: linker.add_kernel("k", temporaries=slip),
        lambda: linker.add_loader("k", slip),
        lambda: linker.link(mode=[slip]),
    ]
    for call in calls:
        with pytest.raises(LinkError):
            call()
    assert linker.link().elf == before


def test_readelf_finds_the_kernel_and_every_relocation(missing, tmp_path):
    if not shutil.which("readelf"):
        missing("readelf is not installed (Debian: binutils)")
    chain(A, B).link().save(tmp_path / "x.elf")
    done = subprocess.run(
        ["readelf", "-SsrgnW", tmp_path / "x.elf"], capture_output=True, text=True, check=True
    )
    assert not done.stderr
    for expected in ("_Z4mainPcPc", "[sequence]", ".pdi.2", "contains 6 entries"):
        assert expected in done.stdout


@pytest.mark.parametrize("duplicate", [shallow_copy, deepcopy])
def test_a_copy_of_a_linker_goes_its_own_way(duplicate):
    linker = chain(A)
    twin = duplicate(linker)
    twin.add_step(B, copy(), ["y", "x"])
    twin.add_loader("load", C)
    assert linker.link().elf == chain(A).link().elf
    assert loads(twin.link().streams[KERNEL]) == [1, 2]


def test_the_kernels_of_an_elf_can_be_pickled():
    kernels = chain(A).link().elf.kernels
    assert pickle.loads(pickle.dumps(kernels)) == kernels
