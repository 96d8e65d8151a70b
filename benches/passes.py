"""How the shuffle, pointer-loop and handshake passes grow when their input is ten times the size.

    python benches/passes.py [--size 1000]

Each input is a shape on which a careless pass is quadratic. The figures are ratios of process CPU
time, best of five: for the pass alone, and for all of `opt` (read, verify, pass, verify, print).
Linear is 10 and quadratic is 100. Exits with 1 if a ratio is above 20.
"""

import argparse
import random
import sys

from aiekit.ir.printing import print_module
from aiekit.ir.read.source import Source
from aiekit.ir.session import Session
from aiekit.ir.verify.verifier import verify
from aiekit.passes.pipeline import make_pass
from measure import cpu_seconds

LIMIT = 20
BUFFER = "memref<?xi32>"
LANES = "vector<16xi32>"


def loop(name: str, carried: int, steps: int) -> str:
    """A loop with `carried` indices, each of which is loaded at and advanced `steps` times."""
    indices = range(carried)
    types = ", ".join(["index"] * carried)
    starts = ", ".join(f"%p{k}_0 = %s" for k in indices)
    body = "".join(
        f"%v{k}_{j} = vector.load %m[%p{k}_{j}] : {BUFFER}, vector<16xi32>\n"
        f"%p{k}_{j + 1} = arith.addi %p{k}_{j}, %c16 : index\n"
        for k in indices
        for j in range(steps)
    )
    ends = ", ".join(f"%p{k}_{steps}" for k in indices)
    return (
        f"%{name}:{carried} = scf.for %i = %s to %s step %s iter_args({starts}) -> ({types}) {{\n"
        f"{body}scf.yield {ends} : {types}\n}}\n"
    )


def kernel(loops: str) -> str:
    header = f"func.func @f(%m: {BUFFER}, %s: index)"
    return f"{header} {{\n%c16 = arith.constant 16 : index\n{loops}return\n}}"


def circuit(lines: list[str], returned: str = "%v0") -> str:
    body = "\n".join(lines)
    return f"handshake.func @f(%v0: i32, %c: i1) -> i32 {{\n{body}\nreturn {returned} : i32\n}}"


def merge(values: list[str]) -> str:
    return f"%all = merge {', '.join(values)} : i32"


def fork_chain(n: int) -> list[str]:
    return [f"%v{k + 1}, %s{k} = fork [2] %v{k} : i32\nsink %s{k} : i32" for k in range(n)]


def lanes_function(lines: list[str], returned: str) -> str:
    body = "\n".join(lines)
    return f"func.func @f(%v0: {LANES}) -> {LANES} {{\n{body}\nreturn {returned} : {LANES}\n}}"


def shuffled(result: str, source: str, mask: list[int], kept: bool = True) -> str:
    """A shuffle that is `kept` has a user of its own, so no other op can fold it."""
    user = f'\n"test.use"({result}) : ({LANES}) -> ()' if kept else ""
    return f"{result} = vector.shuffle {source}, {source} {mask} : {LANES}, {LANES}{user}"


def rotation(count: int) -> list[int]:
    return [(lane + count) % 16 for lane in range(16)]


def sparse_rotation(seed: int) -> list[int]:
    """A rotation with a few lanes free, so that nearly every one is new to the planner."""
    free = random.Random(seed).sample(range(16), 7)
    return [-1 if lane in free else label for lane, label in enumerate(rotation(1 + seed % 15))]


SHAPES = {
    "aievec-plan-shuffles": {
        "one value, many shuffles": lambda n: lanes_function(
            [shuffled(f"%u{k}", "%v0", rotation(1 + k % 15)) for k in range(n)], "%v0"
        ),
        "one long chain": lambda n: lanes_function(
            [shuffled(f"%v{k + 1}", f"%v{k}", rotation(1), kept=False) for k in range(n)], f"%v{n}"
        ),
        "distinct masks": lambda n: lanes_function(
            [shuffled(f"%v{k + 1}", f"%v{k}", sparse_rotation(k)) for k in range(n)], f"%v{n}"
        ),
    },
    "aie-vector-to-pointer-loops": {
        "many loops": lambda n: kernel("".join(loop(f"r{k}", 1, 1) for k in range(n))),
        "one long chain": lambda n: kernel(loop("r", 1, n)),
        "many carried indices": lambda n: kernel(loop("r", n, 1)),
    },
    "handshake-materialize-forks-sinks": {
        "many ops": lambda n: circuit(
            [
                f"%d{k} = arith.addi %v{k}, %v{k} : i32\n%v{k + 1}, %u{k} = cond_br %c, %d{k} : i32"
                for k in range(n)
            ]
        ),
        "one value, many users": lambda n: circuit([f"%u{k} = br %v0 : i32" for k in range(n)]),
        "one op, many operands": lambda n: circuit(
            [f"%u{k} = never : i32" for k in range(n)] + [merge([f"%u{k}" for k in range(n)] * 2)]
        ),
    },
    "handshake-dematerialize-forks-sinks": {
        "chain of forks": lambda n: circuit(fork_chain(n), f"%v{n}"),
        "chain of forks, bottom up": lambda n: circuit(fork_chain(n)[::-1], f"%v{n}"),
        "one wide fork": lambda n: circuit(
            [f"%f:{n} = fork [{n}] %v0 : i32", merge([f"%f#{k}" for k in range(n)])], "%all"
        ),
    },
}


def seconds(name: str, text: str) -> tuple[float, float]:
    """CPU time of the pass, and of the whole run."""
    with Session(Source(text, "bench")) as session:
        modules = []
        reading = cpu_seconds(lambda: modules.append(session.read()))
        [module], step = modules, make_pass(name)
        alone = cpu_seconds(lambda: step.apply(module, session))
        writing = cpu_seconds(lambda: (verify(module), print_module(module)))
        return alone, reading + alone + writing


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--size", type=int, default=1000, help="the smaller size")
    size = parser.parse_args().size
    print(f"| pass | input | pass at n = {10 * size:,} | growth of the pass | growth of `opt` |")
    print("|---|---|---|---|---|")
    worst = 0.0
    for name, shapes in SHAPES.items():
        for shape, build in shapes.items():
            runs = [[seconds(name, build(n)) for n in (size, 10 * size)] for _ in range(5)]
            small, large = (
                [min(times) for times in zip(*at_size, strict=True)]
                for at_size in zip(*runs, strict=True)
            )
            alone, whole = large[0] / small[0], large[1] / small[1]
            worst = max(worst, alone, whole)
            row = f"| `{name}` | {shape} | {large[0]:.2f} s | {alone:.1f}x | {whole:.1f}x |"
            print(row, flush=True)
    return int(worst > LIMIT)


if __name__ == "__main__":
    sys.exit(main())
