"""Reading and writing the largest design, against xDSL's bare parse, and at ten times the size.

    AIEKIT_CORPUS=... python benches/mlir.py

Figures are process CPU time, the best of three, with the collector paused on both sides.
"""

import os
from pathlib import Path

from xdsl.context import Context
from xdsl.dialects.builtin import Builtin
from xdsl.parser import Parser

from aiekit.ir.printing import print_module
from aiekit.ir.read.source import Source
from aiekit.ir.session import Session
from aiekit.ir.values import attributes
from measure import cpu_seconds


def seconds(work):
    def from_cold():
        attributes._integers.clear()  # or only the smaller input would find its numbers there
        return cpu_seconds(work)

    return min(from_cold() for _ in range(3))


def bare_parse(text):
    """Every op but the module is unregistered, and nothing is verified."""
    context = Context(allow_unregistered=True)
    context.load_dialect(Builtin)
    return Parser(context, text).parse_module()


def read(text):
    with Session(Source(text)) as session:
        return session.read()


def one_long_block(count):
    """Distinct numbers throughout, so that nothing read before can be used again."""
    writes = "".join(
        f"%a{k} = arith.constant {k} : i32\n"
        f"aiex.npu.write32(%a{k}, %a{k // 2}) {{k = {k}}} : i32, i32\n"
        for k in range(count)
    )
    return f"aie.device(npu2) {{ aie.runtime_sequence() {{\n{writes}}} }}"


def main():
    designs = Path(os.environ["AIEKIT_CORPUS"], "data", "designs")
    folder = max(designs.glob("*/generic.mlir"), key=lambda path: path.stat().st_size).parent
    generic, custom = (
        (folder / name).read_text("utf-8") for name in ("generic.mlir", "input.mlir")
    )
    module = read(custom)
    print(f"{folder.name}: {sum(1 for _ in module.walk())} ops")

    baseline = seconds(lambda: bare_parse(generic))
    for label, taken in {
        "xDSL's bare generic parse": baseline,
        "read and verify, generic": seconds(lambda: read(generic)),
        "read and verify, custom": seconds(lambda: read(custom)),
        "print, custom": seconds(lambda: print_module(module)),
    }.items():
        print(f"  {label:28}{taken:7.3f} s {taken / baseline:6.2f}x")

    print("read, verify and print at ten times the size (10x is linear)")
    for label, (small, large) in {
        "ten copies of the design": (custom, custom * 10),
        "one block of 80,000 ops": (one_long_block(4_000), one_long_block(40_000)),
    }.items():
        once, tenfold = (seconds(lambda t=t: print_module(read(t))) for t in (small, large))
        print(f"  {label:28}{tenfold:7.3f} s {tenfold / once:6.1f}x")


if __name__ == "__main__":
    main()
