"""What one dispatch runs: a stream, with any control packets and preemption code."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

from aiekit.txn import ControlPackets, Stream


@dataclass(frozen=True)
class Program:
    """A stream and what goes into an ELF with it. Where there is nothing else, a `Stream` does."""

    stream: Stream
    _: KW_ONLY
    buffers: int | None = None
    """How many a full ELF's kernel declares; by default, as many as are used."""
    packets: ControlPackets | bytes | None = None
    patch_info: Mapping[str, Any] | str | bytes | None = None
    """aiebu's JSON, parsed or not: which argument the packets are, and the addresses in them."""
    preemption: tuple[Stream, Stream] | None = None
    """The streams that save and restore the array, as in `Elf.preemption`."""
