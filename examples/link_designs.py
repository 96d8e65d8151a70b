"""Links two built designs into one ELF, and looks inside it.

    python link_designs.py [FOLDER]

Builds data/transpose.mlir and data/blocks.mlir, and fuses them so that one dispatch transposes a
matrix and then cuts it into blocks. The files go into FOLDER, by default a new temporary one.
"""

import sys
import tempfile
from pathlib import Path

from aiekit import containers, driver, txn

DATA = Path(__file__).resolve().parent / "data"

PLAN = """\
buffers = ["x", "y"]
temporaries = ["transposed"]

[[step]]
design = "transpose/final.xclbin"
stream = "transpose/insts.bin"
args = ["x", "transposed"]

[[step]]
design = "blocks/final.xclbin"
stream = "blocks/insts.bin"
args = ["transposed", "y"]
"""


def build(name, folder):
    """Leaves the two files that an IRON build leaves. With such a build, skip this."""
    source = DATA / f"{name}.mlir"
    stream = driver.compile(source.read_text(encoding="utf-8"), filename=source, xclbin=True)
    (folder / name).mkdir(exist_ok=True)
    stream.save(folder / name / "insts.bin")
    stream.xclbin.save(folder / name / "final.xclbin")


def main(folder):
    build("transpose", folder)
    build("blocks", folder)

    (folder / "plan.toml").write_text(PLAN, encoding="utf-8")
    linked = containers.Linker.from_plan(folder / "plan.toml").link()
    linked.save(folder / "model.elf")
    for buffer in linked.map.kernels[0].buffers:
        print(f"argument {buffer.argument} is {buffer.name}, of {buffer.size_bytes} bytes")
    print(f"the last is for temporaries, of {linked.map.kernels[0].temporary_bytes} bytes")

    # From here on only the file is used, as it would be if someone else had made it.
    facts = containers.inspect(folder / "model.elf")
    print(f"model.elf has {len(facts['pdis'])} PDIs and {len(facts['streams'])} stream")
    findings = txn.load(folder / "model.elf").lint()
    print(*findings or ["lint finds nothing, with each step on its own design"], sep="\n")
    print(f"the files are in {folder}")


def run_on_npu(folder, matrix):
    """NOT RUN: this needs an npu2 and XRT. Its calls were checked against pyxrt's source."""
    import numpy as np
    import pyxrt

    device = pyxrt.device(0)
    context = pyxrt.hw_context(device, pyxrt.elf(str(folder / "model.elf")))
    kernel = pyxrt.ext.kernel(context, "main:sequence")
    x, y, temporaries = (pyxrt.ext.bo(device, 4096) for _ in range(3))
    x.write(np.ascontiguousarray(matrix, np.int32), 0)
    x.sync(pyxrt.xclBOSyncDirection.XCL_BO_SYNC_BO_TO_DEVICE)
    kernel(x, y, temporaries).wait2()
    y.sync(pyxrt.xclBOSyncDirection.XCL_BO_SYNC_BO_FROM_DEVICE)
    return y.read(4096, 0).view(np.int32).reshape(4, 4, 8, 8)


if __name__ == "__main__":
    folder = Path(sys.argv[1] if len(sys.argv) > 1 else tempfile.mkdtemp(prefix="aiekit-"))
    folder.mkdir(parents=True, exist_ok=True)
    main(folder)
