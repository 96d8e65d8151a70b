"""Streams and files for the tests, written from the format's facts and not with aiekit's tables."""

import struct
from dataclasses import replace

from aiekit import txn
from aiekit.txn import ops

BD0 = 0x1D000
S2MM0_QUEUE, MM2S0_QUEUE, MM2S0_STATUS = 0x1D204, 0x1D214, 0x1D228
MEM, CORE = 1 << 20, 2 << 20
TOKEN = 1 << 31
VALID = 1 << 25
IDLE = 0x78003C


def bd(length=64, *, address=0, d0=(0, 1), d1=(0, 1), d2=1, iteration=(1, 1, 0), last=VALID):
    """A shim BD. `d0` and `d1` are wrap and stride; `iteration` is size, stride and current."""
    size, stride, current = iteration
    return (
        *(length, address, 0),
        d0[0] << 20 | d0[1] - 1,
        2 << 30 | d1[0] << 20 | d1[1] - 1,
        2 << 24 | d2 - 1,
        current << 26 | (size - 1) << 20 | stride - 1,
        last,
    )


def transfer(id=0, *, arg=0, offset=0, queue=MM2S0_QUEUE, push=0, **fields):
    return [
        ops.BlockWrite(BD0 + 0x20 * id, data=bd(**fields)),
        ops.AddressPatch(BD0 + 0x20 * id + 4, arg, offset),
        ops.Write32(queue, push | id),
    ]


# Ops 0-2 send argument 0, ops 3-5 receive argument 1, and op 6 waits for that.
CLEAN = (*transfer(0), *transfer(1, arg=1, queue=S2MM0_QUEUE, push=TOKEN), ops.Sync(0, 0, 0, 0))
COMPACT = txn.DeviceInfo(major=1, minor=0, dev_gen=4, num_cols=8)


def build(op_list, device="npu2"):
    builder = txn.Builder(device)
    for op in op_list:
        builder.append(op)
    return builder.finish()


def changed(index, op_list=CLEAN, **fields):
    return [replace(op, **fields) if at == index else op for at, op in enumerate(op_list)]


def tile_bd(tile, id, length=4, *, word=None, next=None, valid=1, lock=None, pad=0, step=1):
    """A block write of a mem or core tile's BD. `word` is its address, and `lock` is acquired."""
    chained = next is not None
    if tile >> 20 & 31 == 1:
        link = (next or 0) << 20 | chained << 19 | (0x20000 if word is None else word)
        last = valid << 31 | (0 if lock is None else 1 << 15 | 0x7F << 8 | lock)
        words = (length, pad << 26 | link, step - 1, 0, 0, 0, 0, last)
        return ops.BlockWrite(tile | 0xA0000 + 0x20 * id, data=words)
    last = (next or 0) << 27 | chained << 26 | valid << 25
    words = ((word or 0) << 14 | length, 0, step - 1, 0, 0, last)
    return ops.BlockWrite(tile | BD0 + 0x20 * id, data=words)


def singly(block):
    return [ops.Write32(block.addr + 4 * at, word) for at, word in enumerate(block.data)]


def visited(words, runs=1):
    """The word offsets that the address generator of a shim BD goes through, one by one."""
    wraps = [words[3] >> 20 & 0x3FF, words[4] >> 20 & 0x3FF, 0]
    steps = [(word & 0xFFFFF) + 1 for word in words[3:6]]
    current, offsets = words[6] >> 26, []
    for _ in range(runs):
        current %= (words[6] >> 20 & 0x3F) + 1
        counters = [0, 0, 0]
        for _ in range(words[0]):
            inner = sum(count * step for count, step in zip(counters, steps, strict=True))
            offsets.append(current * ((words[6] & 0xFFFFF) + 1) + inner)
            for dim in range(3):
                counters[dim] += 1
                if counters[dim] != wraps[dim]:
                    break
                counters[dim] = 0
        current += 1
    return offsets


def elf(sections, *, sequences=(), os_abi=0x45):
    """An ELF32 of named sections. With `sequences` for the first of them, it is a full ELF."""
    strings = b"\0"

    def string(text):
        nonlocal strings
        strings += text.encode() + b"\0"
        return len(strings) - len(text.encode()) - 1

    rows = [(string(name), 1, bytes(data), 0, 0) for name, data in sections]
    symtab = len(rows) + 1
    symbols = bytes(16) + b"".join(struct.pack("<I12x", string(name)) for name in sequences)
    rows.append((string(".symtab"), 2, symbols, symtab + len(sequences) + 1, 1))
    for index in range(1, len(sequences) + 1):
        rows.append((string(f".group.{index}"), 17, struct.pack("<2I", 1, index), symtab, index))
    rows.append((string(".strtab"), 3, strings, 0, 0))
    body, table = b"", bytes(40)
    for name, kind, data, link, info in rows:
        table += struct.pack("<10I", name, kind, 0, 0, 52 + len(body), len(data), link, info, 4, 0)
        body += data + bytes(-len(data) % 4)
    ident = b"\x7fELF\1\1\1" + bytes([os_abi, 0x10 if sequences else 2]) + bytes(7)
    counts = (52, 0, 0, 40, len(rows) + 1, len(rows))
    return ident + struct.pack("<2H5I6H", 2, 1, 1, 0, 0, 52 + len(body), 0, *counts) + body + table
