"""Transposes a tile inside an IRON design.

    python transpose_tile.py [FOLDER]

Plans a 64x64 bf16 transpose, checks it against NumPy, and writes its C++, its lines for IRON and
its picture into FOLDER, by default a new temporary one.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

import aiekit

SIDE = 64


def main(folder):
    job = {"r": SIDE, "c": SIDE, "dtype": "bf16"}
    alone = aiekit.plan_kernel("r c -> c r", **job)
    kernel = aiekit.plan_kernel("r c -> c r", **job, dma=True)
    print(f"the core alone:  {alone.cycles} modelled cycles")
    print(f"with DMA:        {kernel.cycles}, where a copy takes {kernel.copy_cycles}")

    # `apply` runs the kernel's own DMA and instructions. Lanes move as bits, so uint16 will do.
    tile = np.arange(SIDE * SIDE, dtype=np.uint16).reshape(SIDE, SIDE)
    np.testing.assert_array_equal(kernel.apply(tile), tile.T)
    print("its result is NumPy's")

    (folder / "transpose.cc").write_text(kernel.to_cpp("transpose"), encoding="utf-8")
    (folder / "transpose.py").write_text(kernel.to_iron("transpose"), encoding="utf-8")
    (folder / "transpose.svg").write_text(kernel.to_svg(), encoding="utf-8")
    print(f"wrote transpose.cc, transpose.py and transpose.svg in {folder}")


def run_on_npu(folder):
    """NOT RUN: this needs an NPU and IRON. Its calls were checked against mlir-aie 3ca0193c."""
    import runpy

    from aie import iron
    from ml_dtypes import bfloat16

    @iron.jit
    def design(x: iron.In, y: iron.Out):
        lines = runpy.run_path(str(folder / "transpose.py"))  # or paste them here
        tile = np.ndarray[(SIDE * SIDE,), np.dtype[bfloat16]]

        def sequence(x, y, to_array, from_array):
            to_array.fill(x)
            from_array.drain(y, wait=True)

        ends = [lines["transpose_in"].prod(), lines["transpose_out"].cons()]
        runtime = iron.Runtime(sequence, [tile, tile, *ends])
        workers = [lines["transpose_worker"]]
        return iron.Program(iron.get_current_device(), runtime, workers=workers).resolve_program()

    x = iron.arange(SIDE * SIDE, dtype=bfloat16, device="npu")
    y = iron.zeros_like(x)
    design(x, y)
    return y.numpy().reshape(SIDE, SIDE)


if __name__ == "__main__":
    folder = Path(sys.argv[1] if len(sys.argv) > 1 else tempfile.mkdtemp(prefix="aiekit-"))
    folder.mkdir(parents=True, exist_ok=True)
    main(folder)
