"""What a file holds, as the values that `aiekit inspect --json` prints."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from aiekit.containers.formats.configuration import Cdo, Pdi
from aiekit.containers.formats.elf import Elf
from aiekit.containers.formats.xclbin import Xclbin
from aiekit.containers.reading import Content, read
from aiekit.containers.reports.parts import Part, configurations
from aiekit.txn import ControlPackets, Design, EncodeError
from aiekit.txn.files.containers import Source
from aiekit.txn.reports.summaries import summary

Facts = dict[str, Any]

_WRITING_OPS = {"write32", "maskwrite32", "blockwrite"}
_tile_name = cache(str)


def inspect(source: Source | Content) -> Facts:
    """The kernels, configurations, streams and relocations of a file, or of what `read` gave."""
    content = source if isinstance(source, Content) else read(source)
    doubts: dict[str, list[str]] = {}
    found = configurations(content)
    parts = [_part(part, doubts) for part in found]
    warnings = [
        f"{', '.join(names)}: {doubt}".removeprefix(": ") for doubt, names in doubts.items()
    ]
    facts: Facts = {"kind": "", "bytes": 0, "kernels": [], "pdis": parts, "streams": []}
    if isinstance(content, Xclbin):
        facts |= _xclbin(content, found)
    elif isinstance(content, Elf):
        facts |= _elf(content)
        warnings += _elf_warnings(content)
    elif isinstance(content, Pdi):
        facts |= {"kind": "pdi", "bytes": len(content.data)}
    elif isinstance(content, Cdo):
        facts |= {"kind": "cdo", "bytes": len(content.data), "pdis": [], "configuration": parts[0]}
    elif isinstance(content, ControlPackets):
        facts |= summary(content, None) | {"kind": "control_packets"}
    else:
        figures = summary(content, None)
        facts |= {"kind": "txn", "bytes": figures["bytes"], "streams": [figures]}
        if figures["op_counts"].keys() <= _WRITING_OPS and figures["ops"]:
            facts["configuration"] = _array(Design(content))
    return facts | {"warnings": warnings}


def _part(part: Part, doubts: dict[str, list[str]]) -> Facts:
    """Adds the part's name under each warning about it."""
    it = part.configuration
    facts: Facts = {
        "name": part.name or None,
        "kernels": part.kernels,
        "sha256": it.sha256,
        "bytes": len(it.data),
        "word_writes": it.word_writes,
        "commands": it.commands,
        "columns": list(it.columns),
    }
    if isinstance(it, Pdi):
        facts |= {"transformed": it.transformed, "missing_bytes": it.missing_bytes}
        if it.warning:
            doubts.setdefault(it.warning, []).append(part.name)
    try:
        return facts | _array(part.design())
    except EncodeError as error:
        doubts.setdefault(f"the tiles and routes are unknown: {error}", []).append(part.name)
        return facts


def _array(design: Design) -> Facts:
    return {
        "tiles": list(map(_tile_name, design.tiles)),
        "programs": {_tile_name(tile): size for tile, size in design.programs.items()},
        "routes": design.route_texts(),
    }


def _xclbin(xclbin: Xclbin, parts: list[Part]) -> Facts:
    names = {id(part.configuration): part.name for part in parts}
    kernels = [
        {
            "name": kernel.name,
            "instances": list(kernel.instances),
            "id": kernel.id,
            "pdi": names.get(id(kernel.pdi)),
            "arguments": [argument._asdict() for argument in kernel.arguments],
        }
        for kernel in xclbin.kernels
    ]
    return {
        "kind": "xclbin",
        "bytes": len(xclbin.data),
        "kernels": kernels,
        "uuid": xclbin.uuid,
        "version": xclbin.version,
        "columns": xclbin.columns,
        "start_columns": list(xclbin.start_columns),
        "sections": [section._asdict() for section in xclbin.sections],
    }


def _elf(elf: Elf) -> Facts:
    names = elf.instance_names
    return {
        "kind": "full_elf" if elf.full else "instruction_elf",
        "bytes": len(elf.data),
        "kernels": [
            {"name": kernel.name, "instances": list(kernel.instances), "buffers": kernel.buffers}
            for kernel in elf.kernels
        ],
        "streams": [
            {"section": section, "name": names.get(section)} | summary(stream, "elf")
            for section, stream in elf.streams.items()
        ],
        "uid": elf.uid,
        "abi_version": elf.abi_version,
        "columns": elf.columns,
        "sections": [section._asdict() for section in elf.sections],
        "relocations": [count._asdict() for count in elf.relocation_counts],
    }


def _elf_warnings(elf: Elf) -> Iterator[str]:
    if not elf.uid_matches:
        yield "the UID is not the hash of the sections: they were changed after the ELF was made"
    if elf.full and elf.columns is None:
        yield "there is no .note.xrt.configuration, so XRT will not take this for a full ELF"
    for kernel in elf.kernels:
        if kernel.buffers is None:
            yield f"{kernel.name} declares something other than buffers, which XRT refuses"
