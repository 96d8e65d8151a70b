"""Seeded gathers of the kinds that kernels need, for scores that owe nothing to the corpus."""

import random

import numpy as np

SCALAR = None
MOST_REGISTERS = 16


def transpose(rng, lanes):
    sides = [2, 2, 4, 4, 8, 8, 16, 16, 32, 64, 128, 3, 3, 5, 6, 12]
    rows, columns = rng.choice(sides), rng.choice(sides)
    return [rows * columns], np.arange(rows * columns).reshape(rows, columns).T


def permute_axes(rng, lanes):
    shape = [rng.choice([2, 2, 2, 4, 4, 8, 16]) for _ in range(rng.randint(3, 5))]
    size = int(np.prod(shape))
    return [size], np.arange(size).reshape(shape).transpose(
        rng.sample(range(len(shape)), len(shape))
    )


def interleave(rng, lanes):
    ways, chunk = rng.choice([2, 3, 4, 8]), rng.choice([1, 1, 2, 4])
    size = lanes * rng.choice([1, 2, 4, 4, 8]) // 4
    zipped = np.arange(ways * size).reshape(ways, -1, chunk).transpose(1, 0, 2).ravel()
    return [size] * ways, zipped[: rng.choice([lanes, None, None])]


def stride(rng, lanes):
    step, chunk = rng.choice([2, 2, 3, 3, 4, 4, 5, 6, 7, 8]), rng.choice([1, 1, 2, 4, 8])
    size = step * lanes * rng.choice([1, 2, 4, 4, 8]) // 4
    return [size], np.arange(size).reshape(-1, step, chunk)[:, rng.randrange(step)]


def reverse(rng, lanes):
    size, group = lanes * rng.choice([1, 1, 2, 4]), rng.choice([2, 3, 4, 8, 16, 32])
    if rng.random() < 0.3:
        return [size], np.arange(rng.randint(size // 2, size))[::-1]
    return [size], np.arange(size).reshape(-1, group, rng.choice([1, 1, 2, 4]))[:, ::-1]


def rotate(rng, lanes):
    size = lanes * rng.choice([1, 1, 2, 4])
    group = rng.choice([4, 8, 16, 32, size])
    return [size], np.roll(np.arange(size).reshape(-1, group), rng.randrange(1, group), axis=1)


def window(rng, lanes):
    taps, step, size = rng.choice([2, 3, 4, 5, 8]), rng.choice([1, 2]), lanes >> rng.randrange(3)
    labels = np.arange(size)[:, None] * step + np.arange(taps)
    return [(labels.max() // lanes + 1) * lanes], rng.choice([labels, labels.T])


def repeat(rng, lanes):
    size, period = lanes * rng.choice([1, 1, 2, 2, 4]), rng.choice([2, 3, 4, 5, 6, 8, 16])
    at = np.arange(size)
    in_group = at // period * period + rng.randrange(period)
    piece = at % period + period * rng.randrange(max(lanes // period, 1))
    labels = rng.choice([at // period, at // period, at % period, in_group, piece])
    return [rng.choice([size, labels.max() + 1])], labels


def swap_pairs(rng, lanes):
    size, distance = lanes * rng.choice([1, 2, 4]), 1 << rng.randrange(6)
    at = np.arange(size)
    negated = size * (at & distance == 0)
    choices = [at ^ distance, (at ^ distance) + negated, at | distance, -at % size]
    return [size, size], rng.choice(choices)


def pad(rng, lanes):
    size, row = lanes * rng.choice([1, 1, 2]), rng.choice([2, 3, 4, 8, 16, lanes])
    data = rng.randrange(1, row)
    labels = np.arange(size // row * data).reshape(-1, data)
    left = rng.randint(0, row - data)
    widths = (0, 0), (left, row - data - left)
    if rng.random() < 0.2:
        return [size], np.pad(labels, widths, "edge")
    return [labels.size, SCALAR], np.pad(labels, widths, constant_values=labels.size)


def blend(rng, lanes):
    size, count = lanes * rng.choice([1, 2]), rng.randint(2, 4)
    return [size] * count, np.array([at + size * rng.randrange(count) for at in range(size)])


def scatter(rng, lanes):
    size = lanes * rng.choice([1, 2, 4, 4, 4, 8]) // 4
    if rng.random() < 0.5:
        return [size], np.array(rng.sample(range(size), size))
    labels = lanes * rng.choice([1, 2, 2, 4]) // 2
    return [labels], np.array(rng.choices(range(labels), k=size))


KINDS = [
    *(transpose, transpose, permute_axes, permute_axes, permute_axes, interleave, stride, stride),
    *(reverse, rotate, window, repeat, repeat, swap_pairs, swap_pairs, pad, blend, scatter),
]


def with_poison(rng, labels):
    at, run = np.arange(labels.size), rng.choice([1, 2, 4])
    scattered = np.array([rng.random() < 0.5 for _ in at])
    free = rng.choice([at // run % 2 == 1, scattered, at > rng.randint(at.size // 2, at.size)])
    return np.where(free, -1, labels)


def generate(count, seed):
    """Lines of a batch, no two alike."""
    rng, lines = random.Random(seed), {}
    while len(lines) < count:
        kind, bits = rng.choice(KINDS), rng.choice([8, 8, 16, 16, 16, 32, 32, 64])
        try:
            sizes, labels = kind(rng, 512 // bits)
        except ValueError:  # The drawn sizes do not divide each other.
            continue
        labels, name = labels.ravel(), kind.__name__
        total = sum(size or 1 for size in sizes)
        if labels.size < 2 or 0 in sizes or labels.max() >= total:
            continue
        if max(total, labels.size) * bits > MOST_REGISTERS * 512:
            continue
        if rng.random() < 0.1:
            labels, name = with_poison(rng, labels), f"partial_{name}"
        line = {
            "id": f"{name}/i{bits}/{len(lines)}",
            "family": name,
            "elem_bits": bits,
            "can_splat": bits < 64,
            "sources": [{"lanes": int(size or 1), "splat": size is SCALAR} for size in sizes],
            "target": labels.tolist(),
        }
        lines.setdefault((bits, *line["target"]), line)
    return [*lines.values()]
