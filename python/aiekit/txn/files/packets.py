"""Control packets: register accesses that reach a tile through the stream switches."""

from collections.abc import Callable, Iterable, Iterator, Sized
from dataclasses import KW_ONLY, dataclass, fields
from io import StringIO
from numbers import Integral
from typing import Literal, get_args

import numpy as np

from aiekit._native import txn as _native
from aiekit.quoting import excerpt
from aiekit.txn.arguments import is_iterable
from aiekit.txn.errors import EncodeError
from aiekit.txn.files.saving import Target, save

Framing = Literal["packed", "padded32", "no_stream_header"]

_PACKETS_AT_ONCE = 256


@dataclass(frozen=True)
class ControlPacket:
    """An access of 1 to 4 words at an offset within the tile that the packet is routed to."""

    offset: int
    data: tuple[int, ...] = ()
    _: KW_ONLY
    operation: int = 0
    """0 writes, 1 reads, 2 writes and replies."""
    stream_id: int = 0
    """Where a reply goes."""
    packet_id: int = 0
    packet_type: int = 0
    out_of_order_id: int = 0
    source_row: int = 0
    source_col: int = 0
    beats: int = 0
    """The words read or written. Left at 0, it becomes the length of `data`."""

    def __post_init__(self) -> None:
        if not isinstance(self.data, Sized) or not is_iterable(self.data):
            raise EncodeError(f"data must be a sequence of words, not {excerpt(self.data)}")
        if self.beats is None or (isinstance(self.beats, Integral) and not self.beats):
            object.__setattr__(self, "beats", len(self.data))


class ControlPackets:
    """A run of packets as a file holds them. Iterate over it, or take its `bytes`."""

    def __init__(
        self, packets: Iterable[ControlPacket] | _native.Packets, *, framing: Framing = "packed"
    ) -> None:
        if not isinstance(packets, _native.Packets):
            if not isinstance(framing, str) or framing not in get_args(Framing):
                choices = ", ".join(get_args(Framing))
                raise EncodeError(f"framing must be one of {choices}, not {excerpt(framing)}")
            listed = list(packets) if is_iterable(packets) else None
            if listed is None or not all(isinstance(each, ControlPacket) for each in listed):
                raise EncodeError("ControlPackets takes a list of ControlPacket objects")
            packets = _native.encode_packets(listed, framing)
        self._native = packets

    @property
    def framing(self) -> str:
        """How the packets lie in their file: `packed`, `padded32` or `no_stream_header`."""
        return self._native.framing()

    def __len__(self) -> int:
        return self._native.count()

    def __iter__(self) -> Iterator[ControlPacket]:
        names = [field.name for field in fields(ControlPacket) if field.kw_only]
        at = 0
        while True:
            rows, at = self._native.rows(at, _PACKETS_AT_ONCE)
            if not rows:
                return
            for (offset, *values), data in rows:
                named = dict(zip(names, values, strict=True))
                yield ControlPacket(offset, tuple(data), **named)

    def __bytes__(self) -> bytes:
        return self._native.to_bytes()

    def to_text(self) -> str:
        """The lossless text that `assemble` reads."""
        text = StringIO()
        self._write_text(text.write)
        return text.getvalue()

    def _write_text(self, write: Callable[[str], object]) -> None:
        self._native.write_text(write)

    def save(self, path: Target, *, hex: bool = False) -> None:
        """Write the packets, as bytes or hex text. The file changes only once it is complete."""
        save(np.frombuffer(bytes(self), np.uint32), path, hex=hex)

    def __eq__(self, other: object) -> bool:
        """Whether the bytes are the same."""
        if not isinstance(other, ControlPackets):
            return NotImplemented
        return bytes(self) == bytes(other)

    def __hash__(self) -> int:
        return hash(bytes(self))

    def __reduce__(self) -> tuple[object, ...]:
        others = {name: value for name, value in vars(self).items() if name != "_native"}
        return _restored, (type(self), list(self), self.framing), others

    def __repr__(self) -> str:
        return f"<ControlPackets: {len(self)}, {self.framing}>"


def _restored(
    cls: type[ControlPackets], packets: list[ControlPacket], framing: Framing
) -> ControlPackets:
    restored = cls.__new__(cls)
    ControlPackets.__init__(restored, packets, framing=framing)
    return restored
