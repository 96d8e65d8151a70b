"""Reading the designs and the streams that steps name. What many steps share is read once."""

import hashlib
import os
import sys
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from aiekit.containers.formats.configuration import Cdo, Pdi
from aiekit.containers.formats.elf import Elf
from aiekit.containers.formats.xclbin import Xclbin
from aiekit.containers.link.streams import InputStream
from aiekit.containers.reading import Content, decode, describe
from aiekit.errors import Error
from aiekit.files import path_text
from aiekit.quoting import excerpt, printable
from aiekit.txn import ControlPackets, Stream, load
from aiekit.txn.files.containers import Source, read_bytes
from aiekit.txn.stream import flow_of
from aiekit.txn.transfers import Flow

Given: TypeAlias = Source | Content
"""A file, or what `read` gave for it."""

NO_PACKETS = (
    "control packets configure the array from a buffer, and may hold addresses that the linker "
    "cannot move; build the design without them"
)


@dataclass(frozen=True, eq=False)
class InputDesign:
    """The configuration that a step runs on."""

    pdi: Pdi | None
    """None if there are several, among which the stream's own loads choose."""
    by_id: Mapping[int, Pdi]
    """Empty unless the source gives its PDIs ids."""
    columns: int


class Inputs:
    """With a `folder`, paths count from there and files are taken not to change.

    Otherwise each use reads the file again, since a build may have written another in its place.
    """

    def __init__(self, device: str | None, folder: Path | None = None) -> None:
        self._device, self.folder = device, folder
        self._designs: dict[Hashable, InputDesign] = {}
        self._streams: dict[Hashable, InputStream] = {}
        self._pdis: dict[Pdi, Pdi] = {}

    def design(self, given: Given | Mapping[int, Given], kernel: str | None) -> InputDesign:
        if isinstance(given, Mapping):
            by_id = {_pdi_id(key): self.design(each, None) for key, each in given.items()}
            pdis = {number: each.pdi for number, each in by_id.items() if each.pdi}
            if not given or len(pdis) < len(given):
                raise Error("a table must give one xclbin or PDI for each id")
            return _by_id(pdis, max(each.columns for each in by_id.values()))
        identity, data = self._identify(given)
        if (identity, kernel) not in self._designs:
            name, content = self._content(given, data)
            self._designs[identity, kernel] = self._design(name, content, kernel)
        return self._designs[identity, kernel]

    def stream(self, given: Given, kernel: str | None, flow: Flow | None) -> InputStream:
        identity, data = self._identify(given)
        flow = flow_of(given, flow) if isinstance(given, Stream) else flow
        if (identity, kernel, flow) not in self._streams:
            name, content = self._content(given, data)
            self._streams[identity, kernel, flow] = self._stream(name, content, kernel, flow)
        return self._streams[identity, kernel, flow]

    def _identify(self, given: Given) -> tuple[Hashable, bytes | None]:
        """What tells this input from others, and its bytes if that took reading them."""
        if self.folder is not None and isinstance(given, str):
            return given, None
        if isinstance(given, Stream):
            return (given._assumed(), hashlib.sha256(given.words.data).digest()), None
        if isinstance(given, Xclbin | Pdi | Cdo | Elf):
            return given, None
        data = bytes(given) if isinstance(given, ControlPackets) else read_bytes(given)[1]
        return hashlib.sha256(data).digest(), data

    def _content(self, given: Given, data: bytes | None) -> tuple[str, Content]:
        if isinstance(given, Content):
            return "this", given
        name = name_of(given) or "the file"
        if data is None:
            assert self.folder is not None and isinstance(given, str)
            data = read_bytes(self.folder / path_text("this", given))[1]
        return name, decode(name, data)

    def _design(self, name: str, content: Content, kernel: str | None) -> InputDesign:
        if isinstance(content, Elf) and content.full:
            pdis = {number: self._shared(pdi) for number, pdi in content.pdis.items()}
            return _by_id(pdis, content.columns or 0)
        if isinstance(content, Xclbin):
            pdi, columns = content.pdi(kernel), content.columns or 0
        elif isinstance(content, Pdi):
            pdi, columns = content, 0
        else:
            advice = "; `aiekit pack` makes a PDI of CDOs" if isinstance(content, Cdo) else ""
            kind = "an instruction ELF" if isinstance(content, Elf) else describe(content)
            raise Error(f"{name} is {kind}, but a design is an xclbin, a PDI or a full ELF{advice}")
        return InputDesign(self._shared(pdi), {}, max([columns, *(1 + it for it in pdi.columns)]))

    def _stream(
        self, name: str, content: Content, kernel: str | None, flow: Flow | None
    ) -> InputStream:
        has_packets = False
        if isinstance(content, Elf):
            has_packets = bool(content.packets)
            flow = flow or ("elf" if content.full else None)
            content = content.stream(kernel if content.full else None)
        if isinstance(content, ControlPackets):
            raise Error(f"{name} is {describe(content)}, not a stream: {NO_PACKETS}")
        if not isinstance(content, Stream):
            raise Error(f"{name} is {describe(content)}, but a stream is insts.bin or an ELF")
        if self._device is not None:
            content = load(content.words.tobytes(), device=self._device)
        return InputStream(content, flow, has_packets=has_packets)

    def _shared(self, pdi: Pdi) -> Pdi:
        """One object for equal PDIs, which then compare at once."""
        return self._pdis.setdefault(pdi, pdi)


def name_of(given: object) -> str | None:
    """What to call an input in messages and in the map, if it is a file."""
    if isinstance(given, Mapping):
        return ", ".join(filter(None, map(name_of, given.values()))) or None
    if not isinstance(given, str | os.PathLike):
        return None
    name = os.fsdecode(given)
    return sys.intern(name if name.isprintable() else printable(name).replace("\n", "\\n"))


def _by_id(pdis: Mapping[int, Pdi], columns: int) -> InputDesign:
    designs = {pdi for pdi in pdis.values() if pdi.word_writes}
    return InputDesign(designs.pop() if len(designs) == 1 else None, pdis, columns)


def _pdi_id(key: object) -> int:
    if isinstance(key, str) and key.isascii() and key.isdecimal() and len(key) < 10:
        return int(key)
    if not isinstance(key, int) or isinstance(key, bool):
        raise Error(f"a table's keys are the ids of PDIs, but one is {excerpt(key)}")
    return key
