"""Traces a hang from the driver's log to its cause, and repairs the stream.

    python trace_hang.py [FOLDER]

The stream data/short.txn cannot finish on the design data/transpose.mlir, and data/dmesg.log stands
for what the driver then logs. The files go into FOLDER, by default a new temporary one.
"""

import sys
import tempfile
from pathlib import Path

from aiekit import driver, txn

DATA = Path(__file__).resolve().parent / "data"


def main(folder):
    # What you have after a timeout: the xclbin, the stream and the log.
    source = (DATA / "transpose.mlir").read_text(encoding="utf-8")
    design = driver.compile(source, xclbin=True).xclbin
    design.save(folder / "final.xclbin")
    stream = txn.load(DATA / "short.txn")
    log = (DATA / "dmesg.log").read_text(encoding="utf-8")

    print(f"the stream alone has {len(stream.lint())} findings")
    print(stream.explain(log=log, design=design, svg=folder / "hang.svg").rstrip())

    # The memory tile passes on only whole buffers. The design says how large they are.
    receiver = txn.Design(design.pdi().writes()).tasks[0]
    words = receiver.bds[0].size_bytes // 4
    print(f"\n{receiver.channel} takes {words} words at a time")
    builder = txn.TransferBuilder("npu2_1col", controller_id=15)
    builder.fill(arg=0, col=0, channel=0, dtype="i32", sizes=[words], token=False)
    builder.wait(builder.drain(arg=1, col=0, channel=0, dtype="i32", sizes=[words]))
    repaired = builder.finish()
    repaired.save(folder / "repaired.bin")
    print(*stream.diff(repaired), sep="\n")
    print(f"repaired.bin has {len(repaired.lint(design=design))} findings on the design")
    print(f"the files are in {folder}")


def run_on_npu(folder):
    """NOT RUN: this needs an npu2 and IRON. Its calls were checked against mlir-aie 3ca0193c."""
    import numpy as np
    from aie import iron
    from aie.utils import NPUKernel

    x = iron.arange(1024, dtype=np.int32, device="npu")
    y = iron.zeros_like(x)
    NPUKernel(folder / "final.xclbin", folder / "repaired.bin")(x, y)
    return y.numpy().reshape(32, 32)


if __name__ == "__main__":
    folder = Path(sys.argv[1] if len(sys.argv) > 1 else tempfile.mkdtemp(prefix="aiekit-"))
    folder.mkdir(parents=True, exist_ok=True)
    main(folder)
