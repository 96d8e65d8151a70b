"""Jobs for the tests of kernels, and what einops makes of them."""

import math

import einops
import numpy as np
from hypothesis import strategies as st

import aiekit

DTYPES = ["u8", "i8", "bf16", "f16", "i16", "f32", "u32", "i64", "f64"]
SIZES = [1, 2, 2, 3, 4, 4, 5, 6, 7, 8, 8, 12, 16, 16, 24, 32, 64]


def job(pattern, dtype, in_stride=None, out_stride=None, **sizes):
    strides = {"in_stride": in_stride, "out_stride": out_stride}
    return {"pattern": pattern, "sizes": sizes, "dtype": dtype} | strides


# Between them: halves, scratch, selects, broadcasts, scalar ends and windows.
EXAMPLES = [
    job("r c -> c r", "bf16", r=64, c=64),
    job("r c -> c r", "u8", r=64, c=64),
    job("r c -> c r", "u8", r=5, c=7),
    job("r c -> c r", "f32", r=12, c=20),
    job("r c -> c r", "i64", r=8, c=16),
    job("p c -> c p", "u8", p=256, c=3),
    job("n -> (n k)", "f32", n=32, k=16),
    job("n -> k n", "i16", n=24, k=4),
    job("n -> k n", "bf16", n=3, k=200),
    job("(R r) (C c) -> R C r c", "bf16", R=4, r=4, C=4, c=8),
    job("r c -> c r", "bf16", in_stride=64, out_stride=48, r=16, c=16),
    job("r c -> r c", "u8", in_stride=21, out_stride=19, r=6, c=18),
]


def plan(job, **options):
    keywords = {name: job.get(name) for name in ("dtype", "in_stride", "out_stride")}
    return aiekit.plan_kernel(job["pattern"], job["sizes"], **keywords, **options)


@st.composite
def jobs(draw, most_elements=1024):
    """Any order and grouping of up to five axes, some of them repeats, perhaps in windows."""
    sizes = {}
    for name in "abcde"[: draw(st.integers(1, 5))]:
        room = most_elements // math.prod(sizes.values())
        sizes[name] = draw(st.sampled_from([size for size in SIZES if size <= room]))
    read = [name for name in sizes if name == "a" or draw(st.integers(0, 5))]
    sides, strides = [], []
    for axes in (read, draw(st.permutations(list(sizes)))):
        groups = []
        for name in axes:
            if groups and draw(st.integers(0, 2)) == 0:
                groups[-1].append(name)
            else:
                groups.append([name])
        sides.append(" ".join(f"({' '.join(group)})" for group in groups))
        row = math.prod(sizes[name] for name in groups[-1])
        is_window = groups[1:] and draw(st.integers(0, 3)) == 0
        strides.append(draw(st.sampled_from([row + 1, 2 * row, 3 * row])) if is_window else None)
    return job(" -> ".join(sides), draw(st.sampled_from(DTYPES)), *strides, **sizes)


def random_tile(kernel, rng):
    bits = int(kernel.dtype.lstrip("biuf"))
    return rng.integers(0, 1 << bits, kernel.in_shape, f"u{bits // 8}")


def expected(kernel, tile):
    return einops.repeat(tile, kernel.pattern, **kernel.sizes)


def in_memory(array, stride, gap=0xA5):
    """The bytes from an array's first element to its last, with `gap` between its rows."""
    rows = np.ascontiguousarray(array).reshape(-1, array.shape[-1]).view(np.uint8)
    padding = stride * array.itemsize - rows.shape[1]
    spread = np.pad(rows, [(0, 0), (0, padding)], constant_values=gap).ravel()
    return spread[: len(spread) - padding]


def visited(dims, size, width=4):
    """The bytes that a DMA visits, for dimensions in elements of `width` bytes."""
    if not dims:
        return np.arange(size)
    every_byte = [*((count, stride * width) for count, stride in dims), (width, 1)]
    return sum(np.ix_(*(np.arange(count) * stride for count, stride in every_byte))).ravel()
