"""TXN streams. `aiekit.txn` wraps all of this but `BdPool`."""

import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Literal, Self, SupportsIndex, TypeAlias, TypedDict, final, type_check_only

import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

from aiekit._native.design import Setting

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
RULES: dict[str, tuple[str, str]]
"""The cause and the fix for each of lint's codes."""

@type_check_only
class TileFacts(TypedDict):
    col: int
    row: int

@type_check_only
class ChannelFacts(TileFacts):
    direction: Literal["MM2S", "S2MM"]
    channel: int

@type_check_only
class TaskFacts(ChannelFacts):
    id: int
    by_packet: bool
    op: int
    bd: int
    runs: int
    token: bool

@type_check_only
class TransferFacts(ChannelFacts):
    index: int
    op: int
    bd: int
    next_bd: int | None
    token: bool
    arg: int | None
    offset_bytes: int | None
    folded: bool
    adjusted: bool
    sizes: list[int]
    strides: list[int]
    repeat: int
    length_words: int | None
    iteration: dict[str, int] | None
    moved_bytes: int | None
    span_bytes: int | None
    waited_at: int | None
    by_packet: bool

@type_check_only
class TasksFacts(TypedDict):
    count: int
    oldest: list[TaskFacts]

@type_check_only
class MomentFacts(TypedDict):
    awaited: TasksFacts
    pending: list[TasksFacts]
    starved: bool
    dropped: TaskFacts | None
    transfers: list[TransferFacts]
    owners: list[int]

@type_check_only
class LatePushFacts(TypedDict):
    wait_op: int
    awaited: ChannelFacts
    push_op: int
    channel: ChannelFacts
    bytes_before: int
    bytes: int

@type_check_only
class PacketCounts(TypedDict):
    arg: int
    replayed: int
    unplaced: int
    unplaced_on_shims: int

@type_check_only
class EndpointFacts(ChannelFacts):
    transfers: int
    moved_bytes: int
    args: list[int]

@type_check_only
class ArgumentFacts(TypedDict):
    arg: int
    bytes: int
    exact: bool

@type_check_only
class SummaryFacts(TypedDict):
    op_counts: dict[str, int]
    tiles: list[TileFacts]
    endpoints: list[EndpointFacts]
    arguments: list[ArgumentFacts]
    pdis: list[int]
    started_elsewhere: list[ChannelFacts]
    control_packets: PacketCounts | None

@type_check_only
class BdFacts(TypedDict):
    words: tuple[int, ...]
    known: tuple[int, ...]
    patch: tuple[int, int] | None
    touched: int

@type_check_only
class _Change(TypedDict):
    ops: tuple[int | None, int | None]

@type_check_only
class _PlainChange(_Change):
    kind: Literal["device", "op"]

@type_check_only
class _TransferChange(_Change):
    kind: Literal["transfer"]
    sides: Sequence[tuple[TransferFacts, BdFacts] | None]

@type_check_only
class _RegisterChange(_Change):
    kind: Literal["register"]
    address: int
    sides: Sequence[tuple[int, int] | None]
    settled: bool

@type_check_only
class _BdChange(_Change):
    kind: Literal["bd"]
    tile: TileFacts
    bd: int
    sides: Sequence[BdFacts | None]

@type_check_only
class _Division(_Change):
    kind: Literal["division"]
    channel: ChannelFacts
    transfers: tuple[int, int]
    bytes: int

@type_check_only
class WideFacts(TypedDict):
    min: int
    places: list[dict[str, int]]

@type_check_only
class SiteFacts(TypedDict):
    min: int
    max: int
    step: int
    forbidden_bits: int
    places: list[dict[str, int]]
    wide: WideFacts | None

_Difference: TypeAlias = _PlainChange | _TransferChange | _RegisterChange | _BdChange | _Division
_Severity: TypeAlias = Literal["error", "warning", "note"]

@disjoint_base
class Stream:
    """The words of a well-formed stream, with the buffer protocol."""

    def __new__(
        cls, source: bytes | Stream, device: str | None = None, companions: object = None
    ) -> Self: ...
    if sys.version_info >= (3, 12):
        def __buffer__(self, flags: int, /) -> memoryview: ...
    def _header(self) -> _Info: ...
    def _device(self) -> tuple[str | None, _Info]:
        """The family and the array that the stream is judged against."""
    def _assumed(self) -> str | None:
        """The device that overrides the header, if one does."""
    def _companions(self) -> object:
        """Its control packets and what its ELF says, as plain values that `Stream` takes back."""
    def _has_packets(self) -> bool: ...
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
    @staticmethod
    def after(stream: Stream) -> Builder:
        """Go on after the ops of a stream."""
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
    """Each transfer of a stream."""

    def __new__(cls, stream: Stream, flow: str | None) -> Self: ...
    def __iter__(self) -> Self: ...
    def __next__(self) -> TransferFacts: ...

@final
class Scheduler:
    """The queues and BDs behind one builder."""

    def __new__(cls, device: str, flow: str, controller_id: int | None) -> Self: ...
    def reserve(self, col: int, row: int, bd: int) -> None: ...
    def fits(self, row: int, elem_bytes: int, sizes: Sequence[int], strides: Sequence[int]) -> bool:
        """Whether one BD of a tile in this row holds the pattern as it is written."""
    def start(
        self,
        builder: Builder,
        given: dict[str, object],
        pieces: Sequence[tuple[int, Sequence[int], Sequence[int]]],
    ) -> tuple[int, int]:
        """Start a transfer of these offsets, sizes and strides. Gives its index and first BD."""
    def free(self, index: int) -> None: ...
    def held_back(self) -> int: ...
    def flush(self, builder: Builder) -> None: ...
    def pushes(self, first: int) -> list[tuple[int, int]]:
        """The op and the transfer of each push from the `first` on."""
    def copy(self) -> Scheduler: ...
    def wait(self, builder: Builder, index: int) -> None: ...

@final
class Site:
    """One number of a stream that a host may set."""

    def __new__(cls, fields: SiteFacts) -> Self: ...
    @staticmethod
    def offset(stream: Stream, transfers: list[int], elem_bytes: int, flow: str | None) -> Site: ...
    @staticmethod
    def length(stream: Stream, transfers: list[int], elem_bytes: int) -> Site: ...
    @staticmethod
    def values(stream: Stream, address: int) -> list[tuple[int, Site]]:
        """The op and the site of each write to a register."""
    def fields(self) -> SiteFacts: ...

def bind(words: NDArray[np.uint32] | None, sites: dict[str, Site], values: dict[str, int]) -> None:
    """Set every site that `values` names, or none of them. Without `words` it only checks."""

def origins(stream: Stream) -> list[list[int | None]]:
    """For each transfer, the words of the stream that give those of its BD, and then its push."""

def splice(
    builder: Builder, stream: Stream, run: tuple[int, int, int], slices: Sequence[tuple[int, int]]
) -> list[int]:
    """Append a run of ops, each argument moved to another and an offset; gives any added noops."""

def summarize(stream: Stream, flow: str | None) -> SummaryFacts: ...
def findings(
    stream: Stream,
    flow: str | None,
    arg_bytes: list[tuple[int, int]],
    arg_count: int | None,
    setting: Setting,
) -> list[tuple[str, _Severity, int, int, str, str, str, list[int]]]:
    """Code, severity, op, byte offset, message, cause, fix and ops of each group of findings."""

def differences(a: Stream, b: Stream, limit: int | None) -> list[_Difference]: ...
def moment(stream: Stream, op: int, flow: str | None) -> MomentFacts:
    """What an op waits for and what is pending when it starts."""

def late_pushes(stream: Stream, first: int, end: int) -> list[LatePushFacts]:
    """For the first wait among these ops that has any, the channels pushed only after it, or
    only before its PDI load."""

def with_packets(
    stream: Stream, packets: Packets, arg: int | None, patches: dict[int, tuple[int, int]]
) -> Stream:
    """`patches` gives the argument and the offset for the byte of each address in the packets."""

def register_name(family: str, address: int) -> str:
    """Such as `shim(2,0) DMA_BD3_1` or `core(0,2) DATAMEMORY+0x400`."""

def sync_channel(col: int, row: int, direction: int, index: int) -> str: ...
def read(
    source: bytes | Path, device: str | None
) -> tuple[str, list[tuple[str | None, str | None, bool, Stream | Packets | Exception]]]:
    """The container, and each entry's section, sequence, whether it is packets, and content."""

def to_text(file: bytes) -> str:
    """UTF-8, or the encoding that a byte-order mark names."""

def assemble(file: bytes) -> Stream | Packets: ...
def encode_packets(packets: Iterable[object], framing: str) -> Packets: ...
