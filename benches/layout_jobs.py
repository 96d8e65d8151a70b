"""Seeded layout jobs of kinds and sizes that the corpus lacks."""

import math
import random
from typing import Any

WIDTHS = {"u8": 1, "bf16": 2, "f32": 4, "i64": 8}
DTYPES = ["u8", "bf16", "u8", "bf16", "f32"] * 3 + ["i64"]
SIDES = [8, 12, 14, 16, 20, 24, 28, 32, 40, 48, 56, 64]
CHANNELS = [1, 2, 3, 3, 4, 5, 6, 8, 12, 16]
FACTORS = [2, 2, 3, 4]
HEADS = [2, 3, 4, 6, 8, 12]
HEAD_SIZES = [16, 20, 24, 32, 40, 48, 64, 72, 80, 96, 128]
FEW = [1, 2, 4, 8, 16]
ODD = [2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 16, 25, 32, 48, 64, 100]

IMAGE = {"h": FEW, "w": SIDES, "c": CHANNELS, "p": FACTORS}
PATCHES = {"h": [1, 2, 4], "w": [2, 4, 7, 8, 14], "c": [1, 3, 3, 4], "p": [4, 8, 14, 16]}
ATTENTION = {"s": [4, 8, 16, 32], "h": HEADS, "d": HEAD_SIZES}
ROTARY = {"s": [4, 8, 16, 32], "h": [1, 2, 3, 4], "d": [8, 10, 12, 14, 16, 20, 32, 40], "t": [2]}
WEIGHTS = {"o": [1, 2, 4], "i": [1, 2, 4], "k": [9, 9, 25, 3, 7], "a": [8], "b": [4, 8]}
REPEATS = {"n": [32, 48, 64, 100, 128, 256], "m": [4, 8, 16, 24], "k": [2, 3, 4, 5, 6, 7, 8, 16]}
GROUPS = {"n": [4, 8, 16, 32], "g": [2, 4, 8], "k": [4, 8, 16, 32], "t": [2, 4]}

# An axis `q` is as long as `p`.
FAMILIES: dict[str, tuple[dict[str, list[int]], list[str]]] = {
    "space to depth": (
        IMAGE,
        [
            "(h p) (w q) c -> h w (p q c)",
            "h w (p q c) -> (h p) (w q) c",
            "h w (c p q) -> (h p) (w q) c",
            "c (h p) (w q) -> (c p q) h w",
            "(c p q) h w -> c (h p) (w q)",
        ],
    ),
    "patches": (
        PATCHES,
        [
            "(h p) (w q) c -> (h w) (p q c)",
            "c (h p) (w q) -> (h w) (c p q)",
            "c (h p) (w q) -> (h w) (p q c)",
            "(h w) (p q c) -> (h p) (w q) c",
        ],
    ),
    "heads": (ATTENTION, ["s (h d) -> h s d", "h s d -> s (h d)", "s (h d) -> h d s"]),
    "rotary": (
        ROTARY,
        ["s (h d t) -> s h (t d)", "s h (t d) -> s (h d t)", "s h (d t) -> t s h d"],
    ),
    "weights": (WEIGHTS, ["(o a) (i b) k -> o i k b a", "(o a) k (i b) -> o i k b a"]),
    "repeats": (REPEATS, ["n -> (n k)", "n -> k n", "n m -> n k m", "m n -> (n k) m"]),
    "packing": (GROUPS, ["n (g t k) -> n (g k t)", "(n t) (g k) -> g n k t"]),
    "odd": (
        dict.fromkeys("abc", ODD),
        ["a b c -> a c b", "a b c -> b a c", "a b c -> c b a", "a b c -> c a b"],
    ),
}


def jobs(each: int) -> list[dict[str, Any]]:
    """So many jobs of each family. Both buffers are whole registers, and together fit a core."""
    draw = random.Random(0)
    found: dict[str, dict[str, Any]] = {}
    for count, (family, (choices, patterns)) in enumerate(FAMILIES.items(), 1):
        while len(found) < count * each:
            pattern, dtype = (
                draw.choice(patterns),
                draw.choice(DTYPES),
            )
            drawn = {name: draw.choice(sizes) for name, sizes in choices.items()}
            drawn["q"] = drawn.get("p", 1)
            sides = [
                [drawn[name] for name in side if name.isalpha()] for side in pattern.split("->")
            ]
            read, written = (math.prod(side) * WIDTHS[dtype] for side in sides)
            if read % 64 == 0 and 512 <= written <= 65536 - read:
                sizes = {name: size for name, size in drawn.items() if name in pattern}
                job = {"family": family, "pattern": pattern, "sizes": sizes, "dtype": dtype}
                found[str(job)] = job
    return list(found.values())


def transposes(count: int) -> list[dict[str, Any]]:
    """Of any sides, so most end in the middle of a register."""
    draw = random.Random(0)
    shapes = [{side: draw.randint(2, 90) for side in "rc"} for _ in range(count)]
    job = {"family": "ragged transposes", "pattern": "r c -> c r"}
    return [job | {"sizes": sizes, "dtype": draw.choice(DTYPES[:5])} for sizes in shapes]
