"""Reading a file of any kind, told from its content."""

from aiekit._native import containers as _native
from aiekit.containers.formats.base import within
from aiekit.containers.formats.configuration import Cdo, Pdi
from aiekit.containers.formats.elf import Elf
from aiekit.containers.formats.xclbin import Xclbin
from aiekit.txn import ControlPackets, Stream
from aiekit.txn.files import containers as bare
from aiekit.txn.files.containers import Source, read_bytes

Content = Xclbin | Pdi | Cdo | Elf | Stream | ControlPackets

_CLASSES: dict[str | None, type[Xclbin | Pdi | Cdo | Elf]] = {
    "xclbin": Xclbin,
    "pdi": Pdi,
    "cdo": Cdo,
    "elf": Elf,
}
_DESCRIPTIONS = {
    Xclbin: "an xclbin",
    Pdi: "a PDI",
    Cdo: "a CDO",
    Elf: "an ELF",
    Stream: "a stream",
    ControlPackets: "a file of control packets",
}


def describe(content: Content) -> str:
    return next(words for kind, words in _DESCRIPTIONS.items() if isinstance(content, kind))


def read(source: Source) -> Content:
    """What a path, an open binary file or bytes hold. Every part is checked."""
    return decode(*read_bytes(source))


def decode(name: str, data: bytes, *, device: str | None = None) -> Content:
    """`name` is for messages, and `device` overrides a bare stream's header."""
    if kind := _CLASSES.get(_native.kind(data)):
        with within(name):
            content = kind(data)
            if isinstance(content, Elf):
                _ = content.streams, content.pdis
            return content
    found = bare.decode(name, data, device=device).entries[0].content()
    return found if isinstance(found, ControlPackets) else Stream(found)
