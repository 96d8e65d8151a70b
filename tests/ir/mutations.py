"""A fuzzer for the MLIR layer: small modules, damaged a few tokens at a time.

`test_fuzz.py` runs a short, seeded round. For a long one: `python tests/ir/mutations.py SECONDS`,
with any more files to start from after that.
"""

import random
import re
import sys
import time
import traceback
from functools import cache
from pathlib import Path

from aiekit.driver import MlirError, opt
from aiekit.ir.diagnostics import IRError
from aiekit.ir.parsing import parse_module
from aiekit.ir.printing import print_module
from aiekit.ir.read.source import Source
from aiekit.ir.verify.verifier import verify

TOKEN = re.compile(r'"[^"\n]*"|[%^@#!]?[A-Za-z_][\w.$]*|[%#]?\d+(?:\.\d+)?|->|\s+|.')
TYPE = re.compile(r"\b(?:(?:vector|memref|tensor|tuple)<[^<>]*>|[su]?i\d+|b?f\d\w+|index|none)")
ODDITIES = [
    *[
        "-",
        "0",
        "-1",
        "4294967296",
        "99999999999999999999",
        "0x7FC0",
        "1.0e999",
        "?",
        "*",
        "[]",
        "()",
        "{}",
        "<>",
        '""',
        '"\\FF"',
        "é",
    ],
    *[
        "i0",
        "i1",
        "ui8",
        "si16",
        "f80",
        "f8E4M3FN",
        "bf16",
        "none",
        "index",
        "unit",
        "true",
        "dense<1>",
        "dense<>",
        "array<i32>",
    ],
    *[
        "vector<f32>",
        "vector<[2]xi1>",
        "memref<*xi8>",
        "memref<?xi32>",
        "tensor<*xf32>",
        "tuple<>",
        "!a.b",
        "#a.b",
    ],
    *[
        "loc(unknown)",
        "loc(#x)",
        "@a::@b",
        "^bb0",
        "^bb9:",
        "%0#1",
        "{-#",
        "#-}",
        "{tag}",
        "attributes",
        "()",
        "->",
        "()",
    ],
    *[
        "vector<1x1xi0>",
        "memref<f80>",
        "memref<2xvector<2xi8>>",
        "tensor<2xindex>",
        "vector<3x2xindex>",
    ],
    "\0",
]


def _only_what_it_needs(module, kept):
    """Erase the ops that `kept` can do without."""
    for op in list(module.walk(reverse=True, region_first=True)):
        needed = op.is_ancestor(kept) or op.is_terminator or any(r.first_use for r in op.results)
        named = op.name == "memref.global" or (op.name == "func.func" and not op.body.blocks)
        if not (needed or named):
            op.parent.erase_op(op)


@cache
def seeds(stride=1, *more_files):
    """For each op in the cases, a module with little else, in both forms."""
    texts = []
    for path in [*sorted(Path(__file__).with_name("cases").glob("*.mlir")), *map(Path, more_files)]:
        text = path.read_text(encoding="utf-8")
        whole = parse_module(Source(text))
        texts += [text] * (len(text) < 3000)
        for index in range(1, len(list(whole.walk())), stride):
            module = whole.clone()
            _only_what_it_needs(module, list(module.walk())[index])
            try:
                verify(module)
            except IRError:
                continue
            texts += [print_module(module), print_module(module, generic=True)]
    return [TOKEN.findall(text) for text in dict.fromkeys(texts)]


def _sort(token):
    return "0" if token[0].isdigit() else "a" if token[0].isalpha() else token[0]


def _retyped(rng, text):
    """One type changed wherever it stands, which gets past the parser to the ops' own checks."""
    types = TYPE.findall(text)
    old = rng.choice(types) if types else None
    new = rng.choice([*types, *TYPE.findall(" ".join(ODDITIES))])
    return TYPE.sub(lambda match: new if match[0] == old else match[0], text)


def mutant(rng, pool):
    if rng.random() < 0.25:
        return _retyped(rng, "".join(rng.choice(pool)))
    tokens = list(rng.choice(pool))
    for _ in range(rng.choice([1, 1, 1, 2, 3])):
        # The op that a seed was made for is towards its end.
        at = int(len(tokens) * rng.random() ** 0.6)
        donor = rng.choice([tokens, rng.choice(pool)])
        start, length = rng.randrange(len(donor)), rng.choice([1, 1, 2, 3, 4, 6, 8, 14])
        alike = [t for t in donor if _sort(t) == _sort(tokens[at])]
        match rng.randrange(6):
            case 0:
                tokens[at : at + length] = [" "]
            case 1:
                tokens[at:at] = tokens[at : at + length]
            case 2:
                tokens[at : at + rng.randrange(length + 1)] = donor[start : start + length]
            case 3:
                tokens[at] = rng.choice(ODDITIES)
            case _:
                tokens[at] = rng.choice(alike or donor)
    return "".join(tokens)


def check(text):
    """Text is refused with a position, or else reads back the same from either printed form."""
    try:
        generic = opt(text, generic=True)
    except MlirError as error:
        assert re.match(r".*:\d+:\d+: error: ", str(error)), error
        return False
    assert opt(generic, generic=True) == generic
    assert opt(opt(text, debuginfo=True), generic=True) == generic
    return True


if __name__ == "__main__":
    generator, findings, counts = random.Random(), set(), [0, 0]
    pool, deadline = seeds(1, *sys.argv[2:]), time.monotonic() + float(sys.argv[1])
    while time.monotonic() < deadline:
        sample = mutant(generator, pool)
        try:
            counts[check(sample)] += 1
        except Exception as failure:
            place = traceback.extract_tb(failure.__traceback__)[-1]
            finding = (place.filename, place.lineno, str(failure).partition("error:")[2][:30])
            if finding not in findings or type(failure) is AssertionError:
                findings.add(finding)
                print(f"{sample}\n{place.name}:{place.lineno}: {failure!r}\n// -----", flush=True)
    print(f"{counts[0]} refused, {counts[1]} accepted, {len(findings)} kinds of finding")
    sys.exit(bool(findings))
