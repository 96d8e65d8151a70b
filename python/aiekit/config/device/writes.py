"""Register writes: what a configuration is made of."""

import struct
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from aiekit import hw, txn
from aiekit.hw import Field
from aiekit.ir.declare.op import Op

WORD_BYTES = 4


class Write(NamedTuple):
    """One word. `origin` is the op that asks for it, if upstream names one."""

    address: int
    value: int
    origin: Op | None


class MaskWrite(NamedTuple):
    """Some bits of one word."""

    address: int
    value: int
    mask: int
    origin: Op | None


class BlockWrite(NamedTuple):
    """Consecutive words, little-endian."""

    address: int
    data: bytes
    origin: Op | None


AnyWrite = Write | MaskWrite | BlockWrite


class Writes:
    """Collects writes in order. Block writes that touch are joined, as aie-rt joins them."""

    def __init__(self) -> None:
        self.all: list[AnyWrite] = []

    def word(self, address: int, value: int, origin: Op | None) -> None:
        self.all.append(Write(address, value, origin))

    def bits(self, address: int, value: int, mask: int, origin: Op | None) -> None:
        self.all.append(MaskWrite(address, value, mask, origin))

    def block(self, address: int, data: bytes, origin: Op | None) -> None:
        last = self.all[-1] if self.all else None
        if isinstance(last, BlockWrite) and last.address + len(last.data) == address:
            self.all[-1] = last._replace(data=last.data + data)
        elif data:
            self.all.append(BlockWrite(address, data, origin))

    def memory(self, address: int, data: bytes, origin: Op | None) -> None:
        """Bytes at any address, leaving the rest of the first and last word as it is."""
        head = min(-address % WORD_BYTES, len(data))
        tail = len(data) - (len(data) - head) % WORD_BYTES
        self._part_of_word(address, data[:head], origin)
        self.block(address + head, data[head:tail], origin)
        self._part_of_word(address + tail, data[tail:], origin)

    def _part_of_word(self, address: int, data: bytes, origin: Op | None) -> None:
        if data:
            skipped = address % WORD_BYTES
            value = int.from_bytes(data, "little") << 8 * skipped
            mask = (1 << 8 * len(data)) - 1 << 8 * skipped
            self.bits(address - skipped, value, mask, origin)


def pack_word(op: Op, fields: Mapping[str, Field], **values: int) -> int:
    """The word that holds `values`. One that is too wide for its field is an error at `op`."""
    word = 0
    for name, value in values.items():
        field = fields[name]
        if not 0 <= value <= field.max:
            raise op.error(f"needs {value} in the field `{name}`, which holds 0 to {field.max}")
        word |= value << field.lsb
    return word


def words_to_bytes(words: list[int]) -> bytes:
    return struct.pack(f"<{len(words)}I", *words)


def to_stream(writes: Iterable[AnyWrite], device: hw.Device) -> txn.Stream:
    builder = txn.Builder(device.name)
    for write in writes:
        if isinstance(write, BlockWrite):
            builder.blockwrite(write.address, write.data)
        elif isinstance(write, MaskWrite):
            builder.maskwrite32(write.address, write.value, write.mask)
        else:
            builder.write32(write.address, write.value)
    return builder.finish()
