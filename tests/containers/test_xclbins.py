"""The xclbins that we write, which XRT's own library must read."""

import json
import subprocess
import sys

import pytest

from aiekit import Error
from aiekit.containers import Pdi, Xclbin
from aiekit.txn import ops
from containers.samples import PDI, XCLBIN
from txn.samples import build

# XRT aborts on XML that it cannot read, so it runs in a process of its own.
ASK_XRT = """
import ctypes, json, sys, uuid
try:
    xrt = ctypes.CDLL("libxrt_coreutil.so.2")
except OSError:
    sys.exit(77)
xrt.xrtXclbinAllocFilename.restype = ctypes.c_void_p
handle = ctypes.c_void_p(xrt.xrtXclbinAllocFilename(sys.argv[1].encode()))
assert handle.value
found = ctypes.create_string_buffer(16)
assert xrt.xrtXclbinGetUUID(handle, found) == 0
counts = xrt.xrtXclbinGetNumKernels(handle), xrt.xrtXclbinGetNumKernelComputeUnits(handle)
print(json.dumps([str(uuid.UUID(bytes=found.raw)), *counts]))
"""
WIDE = Pdi.from_writes(build([ops.Write32(5 << 25, 1)]))


@pytest.fixture
def ask_xrt(missing, tmp_path):
    """The UUID, and the numbers of kernels and instances, that XRT finds."""

    def ask(xclbin):
        xclbin.save(path := tmp_path / "asked.xclbin")
        done = subprocess.run(
            [sys.executable, "-c", ASK_XRT, path], capture_output=True, check=False
        )
        if done.returncode == 77:
            missing("XRT is not installed (Debian: libxrt1)")
        assert done.returncode == 0, done.stderr
        return tuple(json.loads(done.stdout))

    return ask


def test_an_xclbin_declares_aieccs_kernel():
    (kernel,) = XCLBIN.kernels
    assert (kernel.name, kernel.instances, kernel.id) == ("MLIR_AIE", ("MLIRAIE",), 0x901)
    assert [(each.name, each.offset, each.memory) for each in kernel.arguments] == [
        ("opcode", 0, None),
        ("instr", 8, "SRAM"),
        ("ninstr", 0x10, None),
        *((f"bo{index}", 0x14 + 8 * index, "HOST") for index in range(5)),
    ]
    assert kernel.pdi == XCLBIN.pdi() == XCLBIN.pdi("MLIR_AIE:MLIRAIE") == PDI
    assert (XCLBIN.columns, XCLBIN.start_columns) == (4, (0, 1, 2, 3, 4))


def test_the_width_and_the_buffers_follow_the_design():
    assert Xclbin.from_pdi(WIDE).columns == 6
    counts = [len(Xclbin.from_pdi(PDI, buffers=n).kernels[0].arguments) - 3 for n in (1, 16)]
    assert counts == [5, 16]


def test_the_uuid_changes_with_the_content_and_with_nothing_else():
    others = [Xclbin.from_pdi(PDI), Xclbin.from_pdi(WIDE), Xclbin.from_pdi(PDI, kernel="k")]
    assert len({each.uuid for each in [XCLBIN, *others]}) == 4
    assert Xclbin.from_pdi(PDI, device="npu2_4col") == XCLBIN


def test_merged_kernels_get_names_and_ids_of_their_own():
    taken = Xclbin.from_pdi(Pdi.empty(), kernel="MLIR_AIE_2")
    merged = Xclbin.merge([XCLBIN, Xclbin.from_pdi(WIDE, buffers=7), taken])
    assert [(each.name, each.id, each.pdi, len(each.arguments)) for each in merged.kernels] == [
        ("MLIR_AIE", 0x901, PDI, 8),
        ("MLIR_AIE_3", 0x902, WIDE, 10),
        ("MLIR_AIE_2", 0x903, Pdi.empty(), 8),
    ]
    assert (merged.columns, merged.pdi("MLIR_AIE_3")) == (6, WIDE)
    with pytest.raises(Error, match="several PDIs; name one of its kernels: MLIR_AIE, MLIR_AIE_3"):
        merged.pdi()


def test_a_name_stays_text_in_the_xml():
    name = "a<b>&\"c'é"
    (kernel,) = Xclbin.from_pdi(PDI, kernel=f"{name}:{name}").kernels
    assert (kernel.name, kernel.instances) == (name, (name,))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Xclbin.from_pdi(WIDE, device="npu1"), "6 columns, but npu1 has 4"),
        (lambda: Xclbin.from_pdi(PDI, buffers=17), "from 0 to 16, not 17"),
        (lambda: Xclbin.from_pdi(PDI, kernel="k" * 60), "room for 63 bytes"),
        (lambda: Xclbin.from_pdi(PDI, kernel="a\0b"), "is no name"),
        (lambda: Xclbin.from_pdi(PDI, kernel="a:b:c"), "is no name"),
        (lambda: Xclbin.from_pdi(PDI.data), "must be of type Pdi, not bytes"),
        (lambda: Xclbin.merge([XCLBIN] * 33), "33 PDIs, and the driver takes 32"),
        (lambda: Xclbin.merge([XCLBIN] * 2, kernels=["a"]), "give as many names"),
        (lambda: Xclbin.merge([XCLBIN] * 2, kernels=["a", "a:b"]), "two kernels are named 'a'"),
        (lambda: Xclbin.merge([]), "at least one Xclbin"),
        (lambda: Xclbin("final.xclbin"), "containers.read takes a path"),
    ],
)
def test_what_cannot_be_written_is_refused(call, message):
    with pytest.raises(Error, match=message):
        call()


def test_xrt_reads_what_we_write(ask_xrt):
    odd = Xclbin.from_pdi(WIDE, kernel="a<b>&\"c'", buffers=16)
    for xclbin in (XCLBIN, odd, Xclbin.merge([XCLBIN] * 31 + [odd])):
        assert ask_xrt(xclbin) == (xclbin.uuid, len(xclbin.kernels), len(xclbin.kernels))


def test_xrt_reads_a_merge_of_vendor_xclbins(ask_xrt, real):
    paths = sorted(real.glob("files/xclbins/vendor-4x2*.xclbin"))
    parts = [Xclbin(path.read_bytes()) for path in paths]
    merged = Xclbin.merge(parts)
    runnable = [kernel for part in parts for kernel in part.kernels if kernel.pdi]
    assert [(k.arguments, k.pdi) for k in merged.kernels] == [
        (k.arguments, k.pdi) for k in runnable
    ]
    assert ask_xrt(merged) == (merged.uuid, len(runnable), len(runnable))
