"""TXN streams. `aiekit.txn` wraps all of this but `BdPool`."""

import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Self, SupportsIndex, TypeAlias, final

import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

_Info: TypeAlias = tuple[int, int, int, int, int, int, int]
_Write: TypeAlias = Callable[[str], object]
_Op: TypeAlias = tuple[
    str, list[int | tuple[int, ...]], int, int, int | None, list[tuple[int, int]]
]
_Batch: TypeAlias = tuple[str, list[object], NDArray[np.uint32], bool]

MAX_BYTES: int
OPCODES: list[tuple[str, int]]
FIELDS: dict[str, list[str]]
DEFAULT_INFO: _Info

@disjoint_base
class Stream:
    """The words of a well-formed stream, with the buffer protocol."""

    def __new__(cls, source: bytes | Stream) -> Self: ...
    if sys.version_info >= (3, 12):
        def __buffer__(self, flags: int, /) -> memoryview: ...
    def _header(self) -> _Info: ...
    def _device(self) -> tuple[str | None, _Info]:
        """The family and the array that the stream is judged against."""
    def _op_count(self) -> int: ...
    def _ops(self, first: int, count: int) -> list[_Op]:
        """Name, fields with the data last, index, byte offset, unusual size and padding bits."""
    def _write_text(self, write: _Write) -> None: ...

@final
class Packets:
    """Well-formed control packets."""

    def framing(self) -> str: ...
    def count(self) -> int: ...
    def to_bytes(self) -> bytes: ...
    def rows(self, offset: int, count: int) -> tuple[list[tuple[list[int], list[int]]], int]:
        """Fields and data of up to `count` packets from a byte offset, and the next offset."""
    def write_text(self, write: _Write) -> None: ...

@final
class Builder:
    """Takes an op as its name and its fields in order."""

    def __new__(cls, info: object) -> Self: ...
    def push(self, name: str, fields: tuple[object, ...], data: object, fold: bool) -> bool:
        """Append one op, or return False unless its fields and listed data are plain `int`s."""
    def push_padded(
        self,
        name: str,
        fields: tuple[object, ...],
        size: int | None,
        bits: Sequence[tuple[int, int]],
    ) -> None: ...
    def extend(self, rows: list[_Batch], rounds: int) -> None:
        """Append rounds of one op from each batch: name, columns, rows of data, and fold."""
    def op_count(self) -> int: ...
    def size_bytes(self) -> int: ...
    def finish(self) -> Stream: ...

@final
class BdPool:
    """The free buffer-descriptor ids of a tile: `BdPool(n)` for 0 up to `n`, or `BdPool(lo, hi)`.

    A fresh pool hands out the lowest id first; the id pushed last comes next.
    """

    def __new__(cls, lo: SupportsIndex, hi: SupportsIndex | None = None) -> Self: ...
    def pop(self) -> int:
        """Hand out a free id. An empty pool raises `EncodeError`."""
    def push(self, id: SupportsIndex) -> None:
        """Take back an id. One that the pool has not handed out raises `EncodeError`."""
    def reserve(self, id: SupportsIndex) -> None:
        """Withhold an id for good, if it is free: a static BD owns it."""
    @property
    def free(self) -> list[int]:
        """The free ids; `pop` takes the last."""

@final
class Transfers:
    """The JSON of each transfer of a stream."""

    def __new__(cls, stream: Stream, flow: str | None) -> Self: ...
    def __iter__(self) -> Self: ...
    def __next__(self) -> str: ...

@final
class Scheduler:
    """The shim queues and BDs behind one builder."""

    def __new__(cls, device: str, flow: str, controller_id: int | None) -> Self: ...
    def reserve(self, col: int, bd: int) -> None: ...
    def start(self, builder: Builder, given: dict[str, object]) -> tuple[int, int]:
        """Append a transfer, and return its index and its BD."""
    def wait(self, builder: Builder, index: int) -> None: ...

@final
class Site:
    """One number of a stream that a host may set."""

    @staticmethod
    def offset(
        stream: Stream,
        transfers: list[int],
        elem_bytes: int,
        flow: str | None,
        arg_bytes: int | None,
    ) -> Site: ...
    @staticmethod
    def length(stream: Stream, transfers: list[int], elem_bytes: int) -> Site: ...
    @staticmethod
    def values(stream: Stream, address: int) -> list[tuple[int, Site]]:
        """The op and the site of each write to a register."""
    def to_json(self) -> str: ...

def bind(words: NDArray[np.uint32], sites: dict[str, Site], values: dict[str, int]) -> None:
    """Set every site that `values` names, or none of them."""

def summarize(stream: Stream, flow: str | None) -> str:
    """Op counts, tiles, endpoints, arguments and PDIs, as JSON."""

def findings(
    stream: Stream, flow: str | None, arg_bytes: list[tuple[int, int]]
) -> list[tuple[str, list[int]]]:
    """The JSON of each group of findings, and its ops."""

def differences(a: Stream, b: Stream, limit: int | None) -> list[str]:
    """The JSON of each difference in effect."""

def moment(stream: Stream, op: int, flow: str | None) -> str:
    """What an op waits for and what is pending when it starts, as JSON."""

def read(
    source: bytes | Path, device: str | None
) -> tuple[str, list[tuple[str | None, str | None, bool, Stream | Packets | Exception]]]:
    """The container, and each entry's section, sequence, whether it is packets, and content."""

def to_text(file: bytes) -> str:
    """UTF-8, or the encoding that a byte-order mark names."""

def assemble(file: bytes) -> Stream | Packets: ...
def encode_packets(packets: Iterable[object], framing: str) -> Packets: ...
