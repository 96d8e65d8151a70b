"""`aiekit compile` of the largest design, against xDSL's bare parse of its generic form.

    AIEKIT_CORPUS=... python benches/compile.py

Figures are CPU time, the best of five. "Work" is measured inside one process, with the collector
paused on both sides; "process" is a whole new process on both sides, start-up included. Memory
is the command's peak resident size. Needs a POSIX system.
"""

import os
import sys
import tempfile
from pathlib import Path

from aiekit import driver
from measure import process_usage, race

ROUNDS = 5
DESIGN = Path(os.environ["AIEKIT_CORPUS"], "data/designs/load5_w32_matmul_32_cores")
BARE_PARSE = f"""
from xdsl.context import Context
from xdsl.dialects.builtin import Builtin
from xdsl.parser import Parser

context = Context(allow_unregistered=True)
context.load_dialect(Builtin)
with open({str(DESIGN / "generic.mlir")!r}) as file:
    Parser(context, file.read()).parse_module()
"""


def compile_with_map(path):
    stream = driver.compile(path.read_text(), filename=str(path))
    stream.location_map()
    return stream


def main():
    inputs = [DESIGN / "input.mlir", DESIGN / "generic.mlir"]
    # Processes first: a child's peak size starts from its parent's.
    with tempfile.TemporaryDirectory() as folder:
        commands = [["-c", BARE_PARSE]]
        commands += [["-m", "aiekit", "compile", path, "-o", f"{folder}/out"] for path in inputs]
        usages = [
            [process_usage(sys.executable, *command) for command in commands] for _ in range(ROUNDS)
        ]
    works = [lambda: exec(BARE_PARSE, {})]
    works += [lambda path=path: compile_with_map(path) for path in inputs]
    work = race(ROUNDS, *works)
    process = [min(column) for column in zip(*usages, strict=True)]
    print(f"{DESIGN.name}: {compile_with_map(inputs[0])!r}")
    print(f"{'':24}{'work':>16}{'process':>18}{'peak':>10}")
    names = ["xDSL's bare parse", *(f"compile {path.name}" for path in inputs)]
    for name, seconds, (whole, megabytes) in zip(names, work, process, strict=True):
        print(
            f"{name:24}{seconds:7.2f} s {seconds / work[0]:5.2f}x"
            f"{whole:9.2f} s {whole / process[0][0]:5.2f}x{megabytes:7.0f} MB"
        )


if __name__ == "__main__":
    main()
