"""Time and memory of `link` for plans of growing length over 20 designs. Linux only.

The designs are made up, from one column to eight. With AIEKIT_CORPUS, real npu2 designs are linked
too. Each link runs in a new process, from reading the plan to saving the ELF and its map.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from aiekit import hw, txn
from aiekit.containers import Linker, Pdi, Xclbin, read

DESIGNS = 20
STEPS = (1000, 2000, 4000)
REAL = (
    ("air-reciprocal/design.xclbin", "air-reciprocal/insts.bin"),
    ("add-blockwrite/design.xclbin", "add-blockwrite/insts.bin"),
    ("flash-attention/design.xclbin", "flash-attention/insts.bin"),
    ("triton-mul/design.pdi", "triton-mul/sequence.bin"),
    ("triton-div/design.pdi", "triton-div/sequence.bin"),
)
_MEMORY = hw.Tile(0, 2).address(0x400)


def made_up(number: int) -> tuple[txn.Stream, txn.Stream]:
    """A configuration's writes, and a stream that moves two inputs and an output in each column."""
    writes, moves = txn.Builder("npu2"), txn.TransferBuilder("npu2")
    columns = 1 << number % 4
    words = 16384 // columns
    tickets = []
    for col in range(columns):
        for row in range(2, 6):
            writes.blockwrite(hw.Tile(col, row).address(0x400), [number] * 256)
            writes.write32([hw.Tile(col, row).address(0x800 + 4 * i) for i in range(20)], number)
        shape = {"col": col, "dtype": "u32", "sizes": [words], "offset": col * words}
        moves.fill(arg=0, channel=0, **shape)
        moves.fill(arg=1, channel=1, **shape)
        tickets.append(moves.drain(arg=2, channel=0, **shape))
    for ticket in tickets:
        moves.wait(ticket)
    return writes.finish(), moves.finish()


def real(files: Path, number: int) -> tuple[txn.Stream, txn.Stream]:
    """One more write makes each of the 20 a design of its own."""
    design, stream = (files / name for name in REAL[number % len(REAL)])
    writes = txn.Builder("npu2")
    for op in txn.load(design).ops:
        writes.append(op)
    writes.write32(_MEMORY, number)
    return writes.finish(), txn.load(stream)


def plan(folder: Path, steps: int, *, chained: bool) -> str:
    """With `chained`, each step reads the temporary that the one before has written."""
    names = [f"t{step}" for step in range(steps - 1)] if chained else []
    text = f'buffers = ["x", "weights", "y"]\ntemporaries = {json.dumps(names)}\n'
    used = [{it.arg for it in read(folder / f"{n}.bin").transfers()} for n in range(DESIGNS)]
    for step in range(steps):
        number, weights = step % DESIGNS, f"weights+{step << 16:#x}"
        args = [weights if arg in used[number] else "_" for arg in range(max(used[number]) + 1)]
        args[0] = names[step - 1] if names and step else "x"
        args[-1] = names[step] if step < len(names) else "y"
        text += f'[[step]]\ndesign = "{number}.xclbin"\nstream = "{number}.bin"\n'
        text += f"args = {json.dumps(args)}\n"
    return text


def resident_bytes(field: str) -> int:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) << 10 for line in lines if line.startswith(field))


def link_once(path: str, mode: str) -> None:
    """Prints CPU seconds, the growth of the peak resident size, and the ELF's size."""
    # A short link first brings in the code, whose pages would count as the link's memory.
    Linker.from_plan(Path(path).with_name("short.toml")).link(mode=mode)
    Path("/proc/self/clear_refs").write_text("5")  # forgets the peak of the imports
    before, start = resident_bytes("VmRSS"), time.process_time()
    linked = Linker.from_plan(path).link(mode=mode)
    linked.save(Path(path).with_suffix(".elf"))
    print(time.process_time() - start, resident_bytes("VmHWM") - before, len(linked.elf.data))


def main() -> None:
    sources = {"made up": made_up}
    if corpus := os.environ.get("AIEKIT_CORPUS"):
        sources["real"] = lambda number: real(Path(corpus, "data/containers/files"), number)
    print("designs  mode    steps  ELF MB  seconds  us/step  memory/ELF")
    for name, source in sources.items():
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary)
            for number in range(DESIGNS):
                writes, stream = source(number)
                Xclbin.from_pdi(Pdi.from_writes(writes)).save(folder / f"{number}.xclbin")
                stream.save(folder / f"{number}.bin")
            (folder / "short.toml").write_text(plan(folder, 2, chained=name != "real"))
            for mode in ("load", "expand"):
                for steps in STEPS:
                    (folder / "plan.toml").write_text(plan(folder, steps, chained=name != "real"))
                    command = [sys.executable, __file__, "--once", folder / "plan.toml", mode]
                    runs = [subprocess.check_output(command).split() for _ in range(3)]
                    seconds, memory, size = (
                        min(map(float, own)) for own in zip(*runs, strict=True)
                    )
                    print(
                        f"{name:8} {mode:6} {steps:6} {size / 1e6:7.1f} {seconds:8.3f} "
                        f"{seconds / steps * 1e6:8.0f} {memory / size:11.2f}"
                    )


if __name__ == "__main__":
    if sys.argv[1:2] == ["--once"]:
        link_once(*sys.argv[2:])
    else:
        main()
