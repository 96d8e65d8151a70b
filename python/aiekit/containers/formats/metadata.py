"""The XML in which an xclbin declares its kernels."""

import itertools
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple, NoReturn
from xml.etree import ElementTree
from xml.parsers import expat

from aiekit.containers.formats.configuration import Pdi
from aiekit.quoting import excerpt
from aiekit.txn import DecodeError

MAX_XML_BYTES = 4 << 20
MAX_ELEMENTS = 1 << 16
MAX_NAME_CHARACTERS = 256
HOST = "HOST"
SRAM = "SRAM"

_PATH = ["project", "platform", "device", "core"]
_BUFFER_QUALIFIER = 1
_NUMBER = re.compile(r"\s*(?:0[xX]([0-9a-fA-F]{1,8})|([0-9]{1,9}))\s*")


class Argument(NamedTuple):
    name: str
    id: int
    type: str
    is_buffer: bool
    offset: int
    """In the command that the host sends."""
    size: int
    memory: str | None = None
    """The tag of the memory that a buffer is in."""


@dataclass(frozen=True)
class Kernel:
    name: str
    instances: tuple[str, ...]
    arguments: tuple[Argument, ...]
    id: int | None
    """What the partition calls it. Vendors' files also declare a kernel that has none."""
    functional: int = 0
    pdi: Pdi | None = None


@dataclass
class _Declared:
    """A kernel's element, and the attributes of its children by their tag."""

    name: str
    children: dict[str, list[dict[str, str]]] = field(default_factory=dict)


def parse(xml: bytes, memories: Mapping[tuple[str, int], str]) -> list[Kernel]:
    """`memories` has the tag for each kernel's name and argument."""
    if len(xml) > MAX_XML_BYTES:
        raise DecodeError(f"the kernels' XML is over the limit of {MAX_XML_BYTES >> 20} MiB")
    # XRT reads it as a C string.
    return [_kernel(each, memories) for each in _declarations(xml.partition(b"\0")[0])]


def format(kernels: Iterable[Kernel]) -> bytes:
    """As xclbinutil writes it."""
    core = root = ElementTree.Element(_PATH[0])
    for tag in _PATH[1:]:
        core = ElementTree.SubElement(core, tag)
    for kernel in kernels:
        element = ElementTree.SubElement(core, "kernel", name=kernel.name, language="c", type="dpu")
        ElementTree.SubElement(
            element,
            "extended-data",
            subtype="1",
            functional=str(kernel.functional),
            dpu_kernel_id=f"{kernel.id:#x}",
        )
        for argument in kernel.arguments:
            attributes = {
                "name": argument.name,
                "addressQualifier": str(int(argument.is_buffer)),
                "id": str(argument.id),
                "size": hex(argument.size),
                "offset": hex(argument.offset),
                "hostOffset": "0x0",
                "hostSize": hex(argument.size),
                "type": argument.type,
            }
            ElementTree.SubElement(element, "arg", attributes)
        for instance in kernel.instances:
            ElementTree.SubElement(element, "instance", name=instance)
    ElementTree.indent(root)
    text: bytes = ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)
    return text + b"\n"


def _declarations(xml: bytes) -> list[_Declared]:
    found: list[_Declared] = []
    path: list[str] = []
    kernel_path = [*_PATH, "kernel"]
    counter = itertools.count(1)

    def start(tag: str, attributes: dict[str, str]) -> None:
        if next(counter) > MAX_ELEMENTS:
            raise DecodeError(f"the kernels' XML is over the limit of {MAX_ELEMENTS} elements")
        if path == kernel_path:
            found[-1].children.setdefault(tag, []).append(attributes)
        path.append(tag)
        if path == kernel_path:
            found.append(_Declared(attributes.get("name", "")))

    def refuse(*_: object) -> NoReturn:
        raise DecodeError("the kernels' XML has a DOCTYPE, whose entities are never expanded")

    parser = expat.ParserCreate()
    parser.StartElementHandler = start
    parser.EndElementHandler = lambda _: path.pop()
    parser.StartDoctypeDeclHandler = refuse
    try:
        parser.Parse(xml, True)
    # An encoding that expat lacks is looked up among Python's codecs.
    except (expat.ExpatError, LookupError, ValueError) as error:
        raise DecodeError(f"the kernels' XML is damaged: {error}") from None
    return found


@lru_cache(256)
def _number(text: str) -> int | None:
    match = _NUMBER.fullmatch(text)
    return match and (int(match[1], 16) if match[1] else int(match[2]))


def _kernel(declared: _Declared, memories: Mapping[tuple[str, int], str]) -> Kernel:
    def number(attributes: Mapping[str, str], key: str) -> int:
        if (value := _number(text := attributes.get(key) or "0")) is None:
            raise DecodeError(
                f"the kernels' XML is damaged: {key} of {excerpt(declared.name)} is "
                f"{excerpt(text)}, which is no 32-bit number"
            )
        return value

    def argument(attributes: Mapping[str, str]) -> Argument:
        index = number(attributes, "id")
        return Argument(
            attributes.get("name", ""),
            index,
            attributes.get("type", ""),
            number(attributes, "addressQualifier") == _BUFFER_QUALIFIER,
            number(attributes, "offset"),
            number(attributes, "size"),
            memories.get((declared.name, index)),
        )

    if len(declared.name) > MAX_NAME_CHARACTERS:
        raise DecodeError(f"a kernel's name is over the limit of {MAX_NAME_CHARACTERS} characters")
    extended = declared.children.get("extended-data", [{}])[0]
    return Kernel(
        declared.name,
        tuple(each.get("name", "") for each in declared.children.get("instance", ())),
        tuple(map(argument, declared.children.get("arg", ()))),
        number(extended, "dpu_kernel_id") if extended.get("dpu_kernel_id") else None,
        number(extended, "functional"),
    )
