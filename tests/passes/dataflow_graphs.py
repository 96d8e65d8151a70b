"""Random handshake functions, with every op of the dialect and uses above their definitions.

Results are declared first and operands are drawn afterwards from all values of the right type,
so a value may have no use or many, anywhere, its own op included.
"""

import random
import re

PAIR = "tuple<i32, i1>"
TYPES = ["i32", "i1", "index", "none", PAIR]
CALLEE = "handshake.func private @callee(i32, none, ...) -> (index, none)\n"


def _random_op(rng, regions):
    """(result types, text); `<<T>>` in the text stands for any value of type T."""
    t, u = rng.choice(TYPES), rng.choice(TYPES)
    n = rng.randint(1, 4)
    some = ", ".join([f"<<{t}>>"] * n)
    tag = rng.choice(["", "", "", ' {tag = "x", weight = 3 : i8}'])
    ops = [
        ([t], f"merge {some}{tag} : {t}"),
        ([t, "index"], f"control_merge {some}{tag} : {t}, index"),
        ([t], f"mux <<index>> [{some}]{tag} : index, {t}"),
        ([t], f"handshake.br <<{t}>>{tag} : {t}"),
        ([t, t], f"cond_br <<i1>>, <<{t}>>{tag} : {t}"),
        ([t] * n, f"lazy_fork [{n}] <<{t}>>{tag} : {t}"),
        ([t] * n, f"fork [{n}] <<{t}>>{tag} : {t}"),
        ([], f"sink <<{t}>>{tag} : {t}"),
        (["none"], f"source{tag}"),
        ([t], f"never{tag} : {t}"),
        (["i32"], f"constant <<none>> {{value = {n - 2} : i32}} : i32"),
        ([t], f"buffer [{n}] fifo <<{t}>>{tag} : {t}"),
        (["i32"], "buffer [2] seq <<i32>> {initValues = [7, -1]} : i32"),
        (["none"], f"join <<{t}>>, <<{u}>>{tag} : {t}, {u}"),
        ([t, u], f"sync <<{t}>>, <<{u}>>{tag} : {t}, {u}"),
        ([PAIR], f"pack <<i32>>, <<i1>>{tag} : {PAIR}"),
        (["i32", "i1"], f"unpack <<{PAIR}>>{tag} : {PAIR}"),
        (["i32", "index"], "load [<<index>>] <<i32>>, <<none>> : index, i32"),
        (
            ["i32", "index", "i1"],
            "store [<<index>>, <<i1>>] <<i32>>, <<none>> : index, i1, i32",
        ),
        (
            ["i32", "none", "none"],
            f"memory[ld = 1, st = 1] (<<i32>>, <<index>>, <<index>>) {{id = {n} : i32,"
            " lsq = false} : memref<4xi32>, (i32, index, index) -> (i32, none, none)",
        ),
        (
            ["index", "none"],
            f"instance @callee(<<i32>>, <<none>>){tag} : (i32, none) -> (index, none)",
        ),
        (["i32"], "arith.addi <<i32>>, <<i32>> : i32"),
        (["i1"], "arith.cmpi slt, <<i32>>, <<i32>> : i32"),
        ([t], f"arith.select <<i1>>, <<{t}>>, <<{t}>> : {t}"),
        (["index"], "arith.index_cast <<i32>> : i32 to index"),
    ]
    if regions:
        branches = (
            "scf.if <<i1>> -> (i1) {\n"
            "    %inner = arith.andi <<i1>>, <<i1>> : i1\n"
            "    %twice = arith.xori %inner, %inner : i1\n"
            "    scf.yield <<i1>> : i1\n"
            "  } else {\n"
            "    scf.yield <<i1>> : i1\n"
            "  }"
        )
        ops += [(["i1"], branches)] * 4
    return rng.choice(ops)


def random_graph(seed, *, regions=False, reuse_forks=False):
    """A module of one function. It has no ring of forks, on which CIRCT aborts.

    A fork result has at most one use, as CIRCT needs, unless `reuse_forks` is set.
    """
    rng = random.Random(seed)
    argument_types = rng.sample(TYPES, len(TYPES)) + rng.choices(TYPES, k=rng.randint(0, 2))
    arguments = [f"%a{i}: {t}" for i, t in enumerate(argument_types)]
    ops = [_random_op(rng, regions) for _ in range(rng.choice([0, 2, 5, 10, 25]))]
    if rng.random() < 0.3:
        arguments.append("%outside: memref<8xi32>")
        port = "(%outside : memref<8xi32>) (<<index>>) {id = 9 : i32} : (index) -> (i32, none)"
        ops.insert(rng.randint(0, len(ops)), (["i32", "none"], f"extmemory[ld = 1, st = 0] {port}"))
    returned = rng.choices(TYPES, k=rng.randint(0, 3))
    listed = ", ".join(returned)
    operands = ", ".join(f"<<{t}>>" for t in returned)
    ops.append(([], f"return {operands} : {listed}" if returned else "return"))

    values = {t: [] for t in TYPES}
    for i, t in enumerate(argument_types):
        values[t].append(f"%a{i}")
    fork_of = {}
    for i, (results, text) in enumerate(ops):
        for k, t in enumerate(results):
            values[t].append(f"%v{i}#{k}")
            if text.startswith("fork"):
                fork_of[f"%v{i}#{k}"] = i

    def draw(type_, fork_at):
        # A fork takes no earlier fork's result, which rules out rings.
        value = rng.choice([v for v in values[type_] if fork_of.get(v, len(ops)) > fork_at])
        if value in fork_of and not reuse_forks:
            values[type_].remove(value)
        return value

    lines = []
    for i, (results, text) in enumerate(ops):
        fork_at = i if text.startswith("fork") else -1
        text = re.sub(r"<<(.*?>?)>>", lambda hole, at=fork_at: draw(hole[1], at), text)
        names = f"%v{i}:{len(results)} = " if results else ""
        lines.append(f'  {names}{text} loc("graph":{i + 1}:1)\n')
    signature = ", ".join(f'{a} loc("argument":{i + 1}:1)' for i, a in enumerate(arguments))
    body = "".join(lines)
    return (
        f"module {{\n{CALLEE[:-1]} loc(unknown)\n"
        f"handshake.func @graph({signature}) -> ({listed}) {{\n{body}}} loc(unknown)\n"
        "} loc(unknown)\n"
    )
