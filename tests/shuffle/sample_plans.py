"""Seeded gathers and plans for the tests of the output formats."""

import math

import numpy as np

import aiekit
from aiekit.hw.modes import modes_of

DTYPES = ["u8", "i8", "u16", "i16", "bf16", "f16", "i32", "u32", "f32", "i64", "u64", "f64"]


def bits_of(dtype):
    return int(dtype.lstrip("uibf"))


def stored_plan(gather, nodes, results, target="aie2p"):
    """A plan that does not depend on the search. `gather` is a batch line as a dict."""
    return aiekit.Plan.from_json(
        {
            "format": 1,
            "target": target,
            "ops": ["shuffle", "splat", "shift", "select", "broadcast"],
            "gather": gather,
            "lower_bound": 0,
            "plans": [{"nodes": nodes, "results": results}],
        }
    )


def random_shape(rng, lanes):
    """Whole registers, or rows of a half, a quarter or any other part of one."""
    return [
        (lanes,),
        (lanes * int(rng.integers(2, 4)),),
        (int(rng.integers(1, 3 * lanes)),),
        (lanes // 4 * int(rng.integers(1, 10)),),
        (int(rng.integers(1, 7)), lanes // int(rng.choice([2, 4]))),
        (2, lanes + lanes // 2),
        (2, int(rng.integers(1, 4)), int(rng.integers(1, 8))),
    ][rng.integers(7)]


def searched_plan(rng, target):
    """The planner's answer to a gather made of runs, strides, repeats and poison."""
    dtype = str(rng.choice(DTYPES))
    lanes = 512 // bits_of(dtype)
    sources = [random_shape(rng, lanes) for _ in range(rng.integers(1, 3))]
    if rng.random() < 0.3:
        sources.insert(rng.integers(2), "scalar")

    def rearrange(*arrays):
        pool = np.concatenate([array.ravel() for array in arrays])
        outputs = []
        for _ in range(rng.choice([1, 1, 2, 3])):
            shape = random_shape(rng, lanes)
            picks = []
            while len(picks) < math.prod(shape):
                run = np.arange(rng.integers(1, 2 * lanes)) * rng.choice([0, 1, 1, 1, 2, -1])
                run = pool[(rng.integers(pool.size) + run) % pool.size]
                picks += [-1] * len(run) if rng.random() < 0.1 else list(run)
            outputs.append(np.array(picks[: math.prod(shape)], object).reshape(shape))
        return outputs

    return aiekit.plan(aiekit.Gather.trace(rearrange, sources, dtype=dtype), target=target)


def random_program(rng, target):
    """Random instructions of every kind, with the gather that they happen to carry out."""
    dtype = str(rng.choice(DTYPES))
    bits = bits_of(dtype)
    width, lanes = bits // 8, 512 // bits
    modes = [mode for mode in modes_of(target).values() if mode.elem_bits >= bits]
    nodes = [{"op": "source", "source": 0, "chunk": chunk} for chunk in (0, 1)]
    held = [np.arange(64), np.arange(64, 128)]
    for _ in range(rng.integers(1, 6)):
        lhs, rhs = (int(at) for at in rng.integers(max(len(nodes) - 3, 0), len(nodes), 2))
        both = np.concatenate([held[lhs], held[rhs]])
        op = str(rng.choice(["shuffle", "shuffle", "splat", "shift", "select", "broadcast"]))
        if op == "shuffle":
            mode = modes[rng.integers(len(modes))]
            node = {"mode": mode.name, "lhs": lhs, "rhs": rhs if mode.inputs == 2 else lhs}
            value = both[list(mode.permutation)]
        elif op == "splat":
            node = {"label": int(rng.choice([rng.integers(2 * lanes), 2 * lanes]))}
            value = node["label"] * width + np.arange(64) % width
        elif op == "shift":
            node = {"lhs": lhs, "rhs": rhs, "bytes": int(rng.integers(lanes)) * width}
            value = both[node["bytes"] :][:64]
        elif op == "select":
            size = int(rng.choice([8, 16, 32]))
            picks = np.repeat(rng.integers(2, size=512 // max(size, bits)), max(bits // size, 1))
            mask = sum(int(pick) << at for at, pick in enumerate(picks))
            node = {"lhs": lhs, "rhs": rhs, "bits": size, "mask": hex(mask)}
            value = np.where(np.repeat(picks, size // 8), held[rhs], held[lhs])
        else:
            size = int(rng.choice([8, 16, 32, 64, 128] if target == "aie2p" else [8, 16, 32]))
            node = {"lhs": lhs, "bits": size, "index": int(rng.integers(512 // size))}
            value = held[lhs][node["index"] * size // 8 + np.arange(64) % (size // 8)]
        nodes.append({"op": op, **node})
        held.append(value)
    results = list(range(len(nodes)))[-3:]
    data = np.concatenate([held[at] for at in results]).reshape(-1, width)
    whole = (data == data[:, :1] // width * width + np.arange(width)).all(axis=1)
    gather = {
        "elem_bits": bits,
        "lane_type": dtype,
        "can_splat": True,
        "sources": [{"lanes": 2 * lanes}, {"lanes": 1, "splat": True}],
        "target": np.where(whole, data[:, 0] // width, -1).tolist(),
    }
    return stored_plan(gather, nodes, results, target)


def sample_plans(target, count):
    rng = np.random.default_rng(len(target))
    return [
        make(rng, target) for _ in range(count // 2) for make in (searched_plan, random_program)
    ]


def random_sources(gather, rng):
    """Random bits for each source, as unsigned integers."""
    dtype = np.dtype(f"uint{gather.elem_bits}")
    return [
        np.frombuffer(rng.bytes(math.prod(shape) * dtype.itemsize), dtype).reshape(shape)
        for shape in gather.source_shapes
    ]


def expected_outputs(gather, sources):
    """What NumPy's indexing gives for each output, flat, with poison lanes masked."""
    pool = np.concatenate([source.ravel() for source in sources])
    labels, lanes, outputs = np.array(gather.lanes), 512 // gather.elem_bits, []
    for size in map(math.prod, gather.output_shapes):
        outputs.append(np.ma.array(pool[labels[:size]], mask=labels[:size] < 0))
        labels = labels[size + -size % lanes :]
    return outputs


def assert_lanes(found, expected, context=""):
    wanted = ~np.ma.getmaskarray(expected)
    assert np.array_equal(np.ravel(found)[wanted], expected.data[wanted]), context
