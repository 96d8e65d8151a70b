"""Making one container of other files, in place of bootgen, xclbinutil and aiebu."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, get_args

from aiekit.containers.formats.base import instance_of, whole_number, within
from aiekit.containers.formats.configuration import Cdo, Pdi
from aiekit.containers.formats.elf import MAX_PDI_ID, Elf
from aiekit.containers.formats.program import Program
from aiekit.containers.formats.xclbin import MIN_BUFFERS, Xclbin
from aiekit.containers.reading import Content, decode, describe, read
from aiekit.errors import Error
from aiekit.quoting import excerpt
from aiekit.txn import ControlPackets, Stream
from aiekit.txn.files.containers import Source, read_bytes
from aiekit.txn.reports.summaries import summary
from aiekit.txn.stream import flow_of, load, made_for
from aiekit.txn.transfers import Flow

Target = Literal["pdi", "xclbin", "elf"]

_OPTIONS_OF = {
    "pdi": {"kernels"},
    "xclbin": {"kernels", "device", "buffers"},
    "elf": {"kernels", "device", "buffers", "flow", "pdi_ids", "patch_info", "preemption_from"},
}
_FLAGS = {name: f"--{name.replace('_', '-')}" for name in _OPTIONS_OF["elf"]} | {
    "kernels": "--kernel",
    "pdi_ids": "--pdi-id",
}


class _Input(NamedTuple):
    name: str
    content: Content

    def refused(self, reason: str) -> Error:
        return Error(f"{self.name} is {describe(self.content)}, but {reason}")


def pack(
    inputs: Iterable[Source | Content],
    *,
    to: Target,
    kernels: Sequence[str] = (),
    device: str | None = None,
    buffers: int | None = None,
    flow: Flow | None = None,
    pdi_ids: Sequence[int] = (),
    patch_info: Source | None = None,
    preemption_from: Source | Elf | None = None,
) -> Pdi | Xclbin | Elf:
    """What `aiekit pack` writes. The inputs are files, or what `read` gave for them."""
    if not isinstance(to, str) or to not in get_args(Target):
        raise Error(f"to must be 'pdi', 'xclbin' or 'elf', not {excerpt(to)}")
    if not isinstance(kernels, list | tuple) or not isinstance(pdi_ids, list | tuple):
        raise Error("kernels and pdi_ids must be lists")
    options = {
        "kernels": kernels or None,
        "device": device,
        "buffers": buffers,
        "flow": flow,
        "pdi_ids": pdi_ids or None,
        "patch_info": patch_info,
        "preemption_from": preemption_from,
    }
    given = {name for name, value in options.items() if value is not None}
    _refuse_options(given - _OPTIONS_OF[to], f"in making {'a' if to == 'pdi' else 'an'} {to}")
    parts = _read_all(inputs, device)
    only = parts[0].content if len(parts) == 1 else None
    if isinstance(only, Pdi | Xclbin | Elf) and type(only).__name__.lower() == to and not given:
        return type(only)(only.to_bytes())
    if to == "pdi":
        if isinstance(only, Xclbin) and len(kernels) <= 1:
            return _pdi_in(parts[0], *kernels)
        _refuse_options(given, "but to choose one PDI of an xclbin")
        return _joined(parts)
    if to == "xclbin":
        return _xclbin(parts, kernels, device, buffers)
    program: dict[str, Any] = {"buffers": buffers}
    if patch_info is not None:
        program["patch_info"] = read_bytes(patch_info)[1]
    if preemption_from is not None:
        program["preemption"] = _preemption(preemption_from)
    streams, pdis = _sorted_for_elf(parts, program)
    if pdis:
        return _full_elf(streams, pdis, kernels, pdi_ids, flow)
    _refuse_options(given & {"kernels", "buffers", "pdi_ids"}, "in an ELF without PDIs")
    if len(streams) > 1:
        raise Error("an instruction ELF holds one stream; for a full ELF give the PDIs too")
    with within(streams[0][0]):
        return Elf.from_stream(streams[0][1], flow=flow)


def _refuse_options(names: set[str], where: str) -> None:
    if names:
        raise Error(f"{_FLAGS[min(names)]} has no use {where}")


def _read_all(inputs: Iterable[Source | Content], device: str | None) -> list[_Input]:
    parts = []
    if isinstance(inputs, list | tuple):
        for number, each in enumerate(inputs, 1):
            if isinstance(each, Stream) and device is not None:
                stream = made_for(flow_of(each, None), load(each.words.tobytes(), device=device))
                parts.append(_Input(f"input {number}", stream))
            elif isinstance(each, Content):
                parts.append(_Input(f"input {number}", each))
            else:
                name, data = read_bytes(each)
                parts.append(_Input(name, decode(name, data, device=device)))
    if not parts:
        raise Error("the inputs must be a list of at least one file")
    return parts


def _pdi_in(part: _Input, kernel: str | None = None) -> Pdi:
    if isinstance(part.content, Pdi):
        return part.content
    try:
        return instance_of("an xclbin", part.content, Xclbin).pdi(kernel)
    except Error as error:
        raise Error(f"{part.name}: {error}") from None


def _joined(parts: Sequence[_Input]) -> Pdi:
    cdos = []
    for part in parts:
        if not isinstance(part.content, Cdo | Stream):
            raise part.refused("a PDI is made of CDOs, or of streams that only write")
        with within(part.name):
            cdos.append(
                part.content if isinstance(part.content, Cdo) else Cdo.from_writes(part.content)
            )
    return Pdi.from_cdos(cdos)


def _xclbin(
    parts: Sequence[_Input], kernels: Sequence[str], device: str | None, buffers: int | None
) -> Xclbin:
    if all(isinstance(part.content, Cdo | Stream) for part in parts):
        parts = [_Input(parts[0].name, _joined(parts))]
    if not any(isinstance(part.content, Pdi) for part in parts):
        chosen = {"device": device, "buffers": buffers}
        _refuse_options({name for name in chosen if chosen[name] is not None}, "without a PDI")
    xclbins = []
    for part in parts:
        if isinstance(part.content, Xclbin):
            if not any(kernel.pdi for kernel in part.content.kernels):
                raise part.refused("has no kernel with a PDI")
            xclbins.append(part.content)
        elif isinstance(part.content, Pdi):
            with within(part.name):
                count = MIN_BUFFERS if buffers is None else buffers
                xclbins.append(Xclbin.from_pdi(part.content, device=device, buffers=count))
        else:
            raise part.refused("an xclbin is made of PDIs and xclbins, or else of CDOs alone")
    return Xclbin.merge(xclbins, kernels=kernels or None)


def _preemption(source: Source | Elf) -> tuple[Stream, Stream]:
    elf = source if isinstance(source, Elf) else read(source)
    if not isinstance(elf, Elf) or not elf.preemption:
        raise Error("the file to take preemption code from is no ELF with a .preempt_save section")
    return elf.preemption


def _sorted_for_elf(
    parts: Sequence[_Input], program: Mapping[str, Any]
) -> tuple[list[tuple[str, Program]], list[Pdi]]:
    for part in parts:
        if isinstance(part.content, Cdo | Elf):
            raise part.refused("an ELF is made of streams, control packets, PDIs and xclbins")
    streams = [(name, content) for name, content in parts if isinstance(content, Stream)]
    packets = [content for _, content in parts if isinstance(content, ControlPackets)]
    if not streams:
        raise Error("an ELF needs a stream, and none of the inputs is one")
    if packets and len(streams) + len(packets) > 2:
        raise Error("control packets go with one stream, and come from one file")
    programs = [
        (name, Program(stream, packets=packets[0] if packets else None, **program))
        for name, stream in streams
    ]
    return programs, [_pdi_in(part) for part in parts if isinstance(part.content, Pdi | Xclbin)]


def _full_elf(
    streams: Sequence[tuple[str, Program]],
    pdis: Sequence[Pdi],
    kernels: Sequence[str],
    pdi_ids: Sequence[int],
    flow: Flow | None,
) -> Elf:
    names = kernels or ["main"]
    given = [whole_number("a PDI's id", each, MAX_PDI_ID) for each in pdi_ids]
    ids = given or range(1, len(pdis) + 1)
    if not len(streams) == len(names) == len(set(map(repr, names))):
        raise Error(f"each of the {len(streams)} streams needs a kernel's name of its own")
    if not len(pdis) == len(ids) == len(set(ids)):
        raise Error(f"each of the {len(pdis)} PDIs needs an id of its own")
    programs = {
        instance_of("a kernel's name", name, str): program
        for name, (_, program) in zip(names, streams, strict=True)
    }
    elf = Elf.from_kernels(programs, dict(zip(ids, pdis, strict=True)), flow=flow)
    if not any(summary(program.stream, None)["pdis"] for program in programs.values()):
        raise Error(
            "no stream loads a PDI, so nothing would configure the array; `aiekit link` adds the "
            "loads, and without PDIs this makes an instruction ELF"
        )
    return elf
