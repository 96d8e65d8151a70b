"""The bytes that a pattern names, by NumPy, and those that a stream moves."""

import numpy as np

from aiekit import hw
from aiekit.txn import ops

BYTES = {"i8": 1, "bf16": 2, "i32": 4, "i64": 8}


def nest(sizes, strides):
    steps = (np.arange(size) * stride for size, stride in zip(sizes, strides, strict=True))
    return sum(np.ix_(*steps)).ravel()


def wanted(dtype, sizes, strides, offset=0):
    unit = BYTES[dtype]
    return unit * offset + nest([*sizes, unit], [*(unit * stride for stride in strides), 1])


def as_bytes(words):
    return np.add.outer(4 * words, range(4)).ravel()


def moved(transfers):
    """In the host's buffer, by the replay."""
    parts = []
    for each in transfers:
        size, stride, first = each.iteration or (1, 0, 0)
        starts = (first + np.arange(each.repeat)) % size * stride
        once = nest(each.sizes, each.strides)[: each.moved_bytes // 4 // each.repeat]
        parts.append(each.offset_bytes + as_bytes(np.add.outer(starts, once).ravel()))
    return np.concatenate(parts)


def tile_bds(stream, kind):
    """The fields of each BD that is written and then pushed, and its runs."""
    written = [op for op in stream.ops if isinstance(op, ops.BlockWrite | ops.Write32)]
    for block, push in zip(written[::2], written[1::2], strict=True):
        fields = {name: field.of(block.data[field.word]) for name, field in kind.bd_fields.items()}
        yield fields, kind.queue_fields["repeat"].of(push.val) + 1


def moved_on_tile(stream, kind):
    """In a mem or core tile's address space, as the address generator counts."""
    parts = []
    for bd, runs in tile_bds(stream, kind):
        left, words = np.arange(bd["length"]), bd["address"]
        for dim in range(4 if kind is hw.MEM else 3):
            wrap = bd.get(f"d{dim}_wrap") or 1 << 62
            words, left = words + left % wrap * (bd[f"d{dim}_step"] + 1), left // wrap
        starts = np.arange(runs) % (bd["iteration_wrap"] + 1) * (bd["iteration_step"] + 1)
        parts.append(as_bytes(np.add.outer(starts, words).ravel()))
    return np.concatenate(parts)
