"""Links of real designs, against the corpus's linked files, aiebu's ELFs and XRT's patcher."""

import hashlib
import json

import pytest

from aiekit import txn
from aiekit.containers import Linker, LinkError, Pdi, read
from aiekit.reference import relocate


@pytest.fixture(scope="module")
def real(corpus):
    return corpus / "data" / "containers"


@pytest.fixture(scope="module")
def files(real):
    return real / "files"


@pytest.fixture(scope="module")
def manifest(real):
    lines = (real / "manifest.jsonl").read_text(encoding="utf-8").splitlines()
    return {entry["file"]: entry for entry in map(json.loads, lines)}


def loads(stream):
    return [op.id for op in stream.ops if isinstance(op, txn.ops.LoadPdi)]


def test_the_linked_files_are_reproduced_and_patch_as_xrt_patches_them(real, manifest):
    recipes = {name: entry["link"] for name, entry in manifest.items() if "link" in entry}
    assert len(recipes) >= 4
    for name, recipe in recipes.items():
        entry = manifest[name.replace(".bin", ".elf")]
        (run,) = entry["facts"]["xrt"]["runs"]
        linker = Linker([f"b{index}" for index in range(run["args"])])
        for step in recipe["steps"]:
            args = [None] * (1 + max(map(int, step["args"])))
            for index, (buffer, offset) in step["args"].items():
                args[int(index)] = (f"b{buffer}", offset)
            linker.add_step(real / step["config"], real / step["stream"], args)
        linked = linker.link(mode=recipe["mode"].removesuffix("_pdi"))
        assert bytes(linked.streams["main:sequence"]) == (real / name).read_bytes()
        assert not linked.warnings
        ours, theirs = linked.elf, read(real / entry["file"])
        for part in ("streams", "pdis", "relocations", "kernels", "columns", "uid"):
            assert getattr(ours, part) == getattr(theirs, part), (name, part)
        addresses = {str(i): (i + 1) << 32 | 0x1000_0000 for i in range(run["args"])}
        patched = relocate(
            run["section"], bytes(ours.stream()), ours.relocations, addresses | run["buffers"]
        )
        assert hashlib.sha256(patched).hexdigest() == run["patched_sha256"]


def test_one_step_is_upstreams_expansion_after_one_more_reset(real, manifest):
    expansions = [entry for entry in manifest.values() if "expansion_of" in entry]
    assert expansions
    for entry in expansions:
        linker = Linker(["a", "b", "c"])
        parts = entry["expansion_of"]
        linker.add_step(real / parts["config"], real / parts["stream"], ["a", "b", "c"])
        stream = linker.link(mode="expand").streams["main:sequence"]
        assert loads(stream) == [1, 2]
        assert stream.ops[2:] == read(real / entry["file"]).ops[1:]


def test_two_designs_are_fused_as_upstream_fuses_their_source(files):
    folder = files / "reconfigure"
    linker = Linker(["x"])
    for name, offset in (("two", 0), ("two", 48), ("three", 16), ("three", 48)):
        stream = folder / f"add_{name}_add_{name}_sequence.bin"
        linker.add_step(folder / f"add_{name}.pdi", stream, [("x", offset)])
    ours, theirs = linker.link().elf, read(folder / "aie.elf")

    def effect(elf):
        stream = elf.stream("main:sequence")
        moves = [(it.direction, it.offset_bytes, it.sizes) for it in stream.transfers()]
        return [elf.pdis[number] for number in loads(stream)], moves

    assert effect(ours) == effect(theirs)


def test_a_folded_stream_links_as_the_unfolded_one(files):
    names = [f"b{index}" for index in range(16)]
    linked = []
    for name in ("folded", "unfolded"):
        linker = Linker(names)
        stream = files / "many-buffers" / f"{name}.elf"
        linker.add_step(files / "triton-mul/design.pdi", stream, names[::-1])
        linked.append(linker.link().elf)
    assert linked[0] == linked[1]
    assert {each.addend for each in linked[0].relocations} == {0}


@pytest.mark.parametrize("mode", ["load", "expand"])
def test_a_full_elf_is_a_step_whose_loads_are_renumbered(files, mode):
    elf = files / "reconfigure/aie.elf"
    linker = Linker(["x", "y"])
    linker.add_step(files / "loadpdi/add_two.pdi", files / "loadpdi/sequence.bin", ["y"])
    linker.add_step(elf, elf, ["x+64"], kernel="main:sequence")
    linked = linker.link(mode=mode).elf
    assert loads(linked.stream()) == [1, 2, 3]
    names = ["loadpdi/add_two", "reconfigure/add_two", "reconfigure/add_three"]
    pdis = [read(files / f"{name}.pdi") if mode == "load" else Pdi.empty() for name in names]
    assert list(linked.pdis.values()) == pdis


def test_an_expanded_stream_needs_its_empty_pdi(files):
    folder = files / "triton-mul"
    linker = Linker(["a", "b", "c"])
    linker.add_step(folder / "design.pdi", folder / "expanded.bin", ["a", "b", "c"])
    with pytest.raises(LinkError, match=r"step 1: design: .* it is expanded"):
        linker.link()
    linker = Linker(["a", "b", "c"])
    linker.add_step(files / "reconfigure/main.pdi", folder / "expanded.bin", ["a", "b", "c"])
    assert loads(linker.link().elf.stream()) == [1, 2]


@pytest.mark.parametrize(
    ("design", "stream", "count", "mode", "message"),
    [
        ("ctrl-packet/design.xclbin", "ctrl-packet/insts.bin", 3, "load", "control packets"),
        ("ctrl-packet/design.xclbin", "ctrl-packet/insts.elf", 3, "load", "control packets"),
        ("ctrl-packet/design.xclbin", "ctrl-packet/ctrlpkt.bin", 3, "load", "control packets"),
        ("triton-mul/design.pdi", "aiebu-basic/insts.elf", 4, "load", "control packets"),
        ("aiebu-preempt/design.pdi", "aiebu-preempt/insts.bin", 4, "load", "preempt op"),
        ("transform-2220/transformed-short.pdi", "triton-mul/sequence.bin", 3, "expand", "lacks"),
        ("single-add/design.xclbin", "single-add/insts.bin", 3, "load", "npu1.*merged xclbin"),
        ("xclbins/xrt-not-npu.xclbin", "triton-mul/sequence.bin", 3, "load", "no PDI"),
        ("xclbins/vendor-4x4_dpu_sg.xclbin", "triton-mul/sequence.bin", 3, "load", "several PDIs"),
    ],
)
def test_what_cannot_be_linked_is_refused(files, design, stream, count, mode, message):
    linker = Linker(["x"])
    with pytest.raises(LinkError, match=f"step 1: (design|stream): .*{message}"):
        linker.add_step(files / design, files / stream, ["x"] * count)
        linker.link(mode=mode)


def test_a_cut_pdi_is_loaded_untouched(files):
    pdi = files / "transform-2220/transformed-short.pdi"
    linker = Linker(["x"])
    linker.add_step(pdi, files / "triton-mul/sequence.bin", ["x"] * 3)
    assert linker.link().elf.pdis[1].data == pdi.read_bytes()


def test_a_vendor_stream_links_with_a_warning(files):
    linker = Linker(["x", "y"])
    folder = files / "vendor-gelu"
    linker.add_step(folder / "design.xclbin", folder / "insts.bin", ["x", "y"])
    linked = linker.link()
    assert linked.elf.columns == 4
    assert "step 1: stream: may not have finished" in linked.warnings[0]


@pytest.mark.parametrize("finish", [Linker.link, Linker.merge])
def test_a_stream_beside_the_wrong_design_gets_a_warning(files, finish):
    linker = Linker(["x"])
    linker.add_step(
        files / "add-blockwrite/design.xclbin", files / "triton-mul/sequence.bin", [*"xxx"]
    )
    assert any(text.startswith("step 1: stream: op") for text in finish(linker).warnings)


def test_npu1_designs_of_every_age_are_merged(files):
    linker = Linker(["x"])
    counts = {"single-add": 3, "fused-add-add": 4, "gemm-512": 3, "matrix-vector": 3, "exp": 2}
    for name, count in counts.items():
        linker.add_step(files / name / "design.xclbin", files / name / "insts.elf", ["x"] * count)
    merged = linker.merge()
    assert not merged.warnings
    xclbin = merged.xclbin
    pdis = [read(files / name / "design.xclbin").pdi() for name in counts]
    assert [kernel.pdi for kernel in xclbin.kernels] == pdis
    assert len({kernel.id for kernel in xclbin.kernels}) == len(pdis)
