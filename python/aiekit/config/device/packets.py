"""Register writes as control packets, which carry whole words and at most four of them."""

import struct
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

from aiekit.config.device.writes import WORD_BYTES, AnyWrite, BlockWrite, MaskWrite
from aiekit.hw.packets import MAX_PACKET_WORDS
from aiekit.ir.declare.op import Op


class Packet(NamedTuple):
    address: int
    words: tuple[int, ...]
    origin: Op | None


def split(address: int, words: Sequence[int]) -> Iterator[tuple[int, tuple[int, ...]]]:
    """The address and the words of each packet that a run of words needs."""
    for first in range(0, len(words), MAX_PACKET_WORDS):
        yield address + first * WORD_BYTES, tuple(words[first : first + MAX_PACKET_WORDS])


def to_packets(writes: Sequence[AnyWrite]) -> list[Packet]:
    """A mask write becomes a plain one, so consecutive packets to one address are OR-ed."""
    packets: list[Packet] = []
    for write in writes:
        if isinstance(write, BlockWrite):
            words = struct.unpack(f"<{len(write.data) // WORD_BYTES}I", write.data)
        else:
            words = (write.value,)
        for address, part in split(write.address, words):
            if packets and packets[-1].address == address:
                pairs = zip_longest(packets[-1].words, part, fillvalue=0)
                packets[-1] = packets[-1]._replace(words=tuple(old | new for old, new in pairs))
            else:
                packets.append(Packet(address, part, write.origin))
    return packets


def lost_bits(writes: Sequence[AnyWrite], packets: Sequence[Packet]) -> Iterator[MaskWrite]:
    """The bits that mask writes set and that their packets leave cleared, for each address."""
    wanted: dict[int, MaskWrite] = {}
    for write in writes:
        if not isinstance(write, MaskWrite):
            wanted.pop(write.address, None)
        elif earlier := wanted.get(write.address):
            wanted[write.address] = write._replace(value=earlier.value & ~write.mask | write.value)
        else:
            wanted[write.address] = write
    final = {packet.address: packet.words[0] for packet in packets}
    for address, write in wanted.items():
        if lost := write.value & ~final[address]:
            yield write._replace(value=lost)
