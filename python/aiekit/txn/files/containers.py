"""Reading streams and control packets from files: binary, hex or assembler text, and ELFs."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from io import IOBase, TextIOBase
from pathlib import Path
from typing import BinaryIO

from aiekit import file_kinds, hw
from aiekit._native import containers as _containers
from aiekit._native import txn as _native
from aiekit.errors import Error
from aiekit.files import StrPath, note_input
from aiekit.quoting import excerpt, printable
from aiekit.txn.decoded import DecodedStream
from aiekit.txn.errors import DecodeError
from aiekit.txn.files import packet_buffers
from aiekit.txn.files.packets import ControlPackets
from aiekit.txn.transfers import Flow

Source = StrPath | bytes | BinaryIO

_CHUNK_BYTES = 1 << 20
_READ_HERE = ("an ELF", "an xclbin", "a PDI", "a CDO", "a TXN stream", "assembler text")
_FLOWS: dict[str, Flow] = {"full-elf": "elf", "elf": "instruction-elf"}


@dataclass(frozen=True)
class Entry:
    """A stream or a run of packets in a file. Only those of an ELF have names."""

    file: str
    section: str | None
    sequence: str | None
    holds_packets: bool
    _content: _native.Stream | _native.Packets | Exception

    @property
    def name(self) -> str:
        return f"{self.sequence} ({self.section})" if self.sequence else self.section or ""

    def content(self) -> DecodedStream | ControlPackets:
        """A damaged section raises here, and leaves the others readable."""
        if isinstance(self._content, Exception):
            assert isinstance(self._content, DecodeError)
            raise self._content.within(f"{self.file}: {self.section}")
        return _wrapped(self._content)


@dataclass(frozen=True)
class File:
    name: str
    container: str
    entries: Sequence[Entry]
    warnings: Sequence[str] = ()

    @property
    def is_configuration(self) -> bool:
        """Whether its streams stand for the writes of a PDI or a CDO, which name no device."""
        return self.container in ("xclbin", "pdi", "cdo")

    @property
    def flow(self) -> Flow | None:
        """How its streams are run, if the container tells."""
        return _FLOWS.get(self.container)

    def stream(self, name: str | None) -> DecodedStream:
        stream = self.choose(name, packets=False).content()
        assert isinstance(stream, DecodedStream)
        return stream

    def with_packets(self, name: str | None, packets: Source, patch_info: Source | None) -> "File":
        """The same file, where the stream that `name` chooses sends these control packets."""
        chosen = self.choose(name, packets=False)
        sending = replace(chosen, _content=with_packets(self.stream(name), packets, patch_info))
        return replace(self, entries=[sending if each is chosen else each for each in self.entries])

    def named(self, name: str | None) -> Sequence[Entry]:
        """The entries with this section or sequence name; all of them for None."""
        if not isinstance(name, str | None):
            raise Error(f"name must be a str, not {excerpt(name)}")
        found = [each for each in self.entries if name in (None, each.section, each.sequence)]
        if not found:
            held = _names(self.entries) or "one stream, which has no name"
            raise Error(f"{self.name} holds nothing named {name!r}; it holds {held}")
        return found

    def choose(self, name: str | None, *, packets: bool) -> Entry:
        """The one stream, or the one run of packets, that `name` leaves."""
        found = [each for each in self.named(name) if each.holds_packets == packets]
        # An ELF's save and restore sequences are chosen only by name.
        found = [each for each in found if not each.name.startswith(".preempt")] or found
        wanted, other = ("control packets", "a TXN stream")[:: 1 if packets else -1]
        if not found:
            raise Error(f"{self.name}{f': {name}' if name else ''} holds {other}, not {wanted}")
        if len(found) > 1:
            raise Error(f"{self.name} holds several; choose one by name: {_names(found)}")
        return found[0]


def read(source: Source, *, device: str | None = None) -> File:
    """Everything in a file. The container is told from the content, never from the name."""
    data: bytes | Path
    # Unlike `Path.is_file`, this raises for no name; opening the file then says what is wrong.
    if isinstance(source, str | os.PathLike) and os.path.isfile(source):  # noqa: PTH113
        name, data = printable(os.fspath(source)), Path(source)
        note_input(source)
    else:
        name, data = read_bytes(source)
    return decode(name, data, device=device)


def decode(name: str, data: bytes | Path, *, device: str | None = None) -> File:
    """As `read`, for a regular file or its content. `name` is for messages."""
    family = None if device is None else hw.device(device).name
    try:
        container, rows = _native.read(data, family)
    except DecodeError as error:
        raise _advised(error, data, _READ_HERE).within(name) from None
    file = File(name, container, [Entry(name, *row) for row in rows])
    if file.is_configuration:
        warnings = _containers.warnings(read_bytes(data)[1])
        return replace(file, warnings=[f"{name}: {warning}" for warning in warnings])
    is_bare = container == "bin" and not file.entries[0].holds_packets
    if isinstance(data, Path) and is_bare and (found := packet_buffers.beside(data)):
        # Packets that do not fit are left over from another build; `info` shows that they lack.
        with suppress(Error):
            return file.with_packets(None, *found)
    return file


def load_packets(source: Source, *, name: str | None = None) -> ControlPackets:
    """Read control packets in any of their three framings. `name` is a section of an ELF."""
    packets = read(source).choose(name, packets=True).content()
    assert isinstance(packets, ControlPackets)
    return packets


def with_packets(
    stream: DecodedStream, packets: ControlPackets | Source, patch_info: Source | None
) -> DecodedStream:
    info = None if patch_info is None else read_bytes(patch_info)
    if not isinstance(packets, ControlPackets):
        packets = load_packets(packets)
    return packet_buffers.with_packets(stream, packets, info)


def assemble(text: str | bytes) -> DecodedStream | ControlPackets:
    """The stream or the packets that `to_text` describes."""
    data = text.encode(errors="replace") if isinstance(text, str) else read_bytes(text)[1]
    try:
        return _wrapped(_native.assemble(data))
    except DecodeError as error:
        raise _advised(error, data, ("assembler text",)) from None


def read_bytes(source: Source) -> tuple[str, bytes]:
    """The name and the content of a file that is within the size limit."""
    if isinstance(source, bytes | bytearray | memoryview):
        return "<bytes>", bytes(source)
    if not isinstance(source, str | os.PathLike):
        if isinstance(source, TextIOBase) or not hasattr(source, "read"):
            raise Error(f"expected a path, bytes or a binary file, not {type(source).__name__}")
        name = printable(getattr(source, "name", "<file>"))
        if isinstance(source, IOBase) and (source.closed or not source.readable()):
            raise Error(f"{name} is not open for reading")
        return name, _read_within_limit(name, source, 0)
    name = printable(os.fspath(source))
    note_input(source)
    try:
        with Path(source).open("rb") as file:
            return name, _read_within_limit(name, file, os.fstat(file.fileno()).st_size)
    except OSError as error:
        raise Error(f"cannot read {name}: {error.strerror}") from error
    except ValueError as error:
        raise Error(f"cannot read {name}: {error}") from error


def _advised(error: DecodeError, data: bytes | Path, expected: tuple[str, ...]) -> DecodeError:
    """Where the file is of another of our kinds, that says more than where reading stopped."""
    if isinstance(data, Path):
        try:
            with data.open("rb") as file:
                data = file.read(_CHUNK_BYTES)
        except OSError:
            return error
    if advice := file_kinds.advice(data, unless=expected):
        return DecodeError(f"{error}; {advice}", error.offset, error.op, error.line)
    return error


def _read_within_limit(name: str, file: BinaryIO, size: int) -> bytes:
    """`size` is 0 for a pipe, which may never end."""
    chunks: list[bytes] = []
    total = 0
    while max(size, total) <= _native.MAX_BYTES:
        chunk = file.read(max(size - total, _CHUNK_BYTES))
        if not chunk:
            return b"".join(chunks)
        chunks.append(chunk)
        total += len(chunk)
    limit = _native.MAX_BYTES
    raise DecodeError(f"{name}: the file is larger than the limit of {limit >> 30} GiB", limit)


def _wrapped(content: _native.Stream | _native.Packets) -> DecodedStream | ControlPackets:
    return (
        DecodedStream(content) if isinstance(content, _native.Stream) else ControlPackets(content)
    )


def _names(entries: Sequence[Entry]) -> str:
    return ", ".join(entry.name for entry in entries if entry.name)
