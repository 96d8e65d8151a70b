"""Kernels to one full ELF: check, lay out, choose the loads, and join the streams."""

import hashlib
import sys
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace

from aiekit.containers.formats.configuration import Pdi
from aiekit.containers.formats.elf import Elf
from aiekit.containers.formats.program import Program
from aiekit.containers.link.assembly import Assembler
from aiekit.containers.link.checks import StepChecker
from aiekit.containers.link.dataflow import check_temporaries
from aiekit.containers.link.errors import at, mistake, placed, within
from aiekit.containers.link.kernels import Kernel, full_name, place_of
from aiekit.containers.link.layout import Layout, lay_out
from aiekit.containers.link.maps import SUFFIX, KernelMap, LinkMap
from aiekit.containers.link.partitions import family_of, narrowest
from aiekit.containers.link.schedule import Mode, Part, schedule
from aiekit.errors import Error
from aiekit.files import StrPath, beside, path_text, replacing
from aiekit.quoting import excerpt
from aiekit.txn import DeviceInfo, Stream
from aiekit.txn.header import device_info
from aiekit.txn.reports.wording import listed

_FAMILY = "npu2"
_HEAP_BYTES = 64 << 20


@dataclass(frozen=True, repr=False)
class Linked:
    """A full ELF, with the map of its steps and buffers."""

    elf: Elf
    streams: Mapping[str, Stream]
    """By `kernel:instance`, before the ELF cleared the addresses in their BDs."""
    map: LinkMap
    warnings: Sequence[str]

    def save(self, path: StrPath) -> None:
        """Write the ELF, and beside it the map for `aiekit txn explain`: both, or neither."""
        with ExitStack() as drafts:
            if map_path := beside(path_text("the output", path), SUFFIX):
                draft = drafts.enter_context(replacing(map_path))
                draft.writelines(piece.encode() for piece in self.map.json_pieces())
                draft.flush()  # so that a full disk shows before the ELF is replaced
            self.elf.save(path)

    def explain(self, op: int, *, kernel: str | None = None) -> str:
        """`Stream.explain` of a kernel's stream, after the step that holds the op."""
        found = [it for it in self.map.kernels if kernel is None or it.name == full_name(kernel)]
        if len(found) != 1:
            names = ", ".join(self.streams)
            raise Error(f"kernel is {excerpt(kernel)}, but must be one of {names}")
        text = self.streams[found[0].name].explain(op, flow="elf", design=self.elf)
        return "\n".join([*found[0].describe(-1 if op is None else op), text])

    def __repr__(self) -> str:
        return f"<Linked {', '.join(self.streams)}: {len(self.elf.data)} bytes>"


def fuse(kernels: Sequence[Kernel], mode: Mode) -> Linked:
    header = _header(kernels)
    layouts, warnings = _checked(kernels)
    streams, pdis, maps = _assembled(kernels, layouts, header, mode)
    for name, stream in streams.items():
        if stream.words.nbytes > _HEAP_BYTES:
            warnings.append(f"the stream of {name} is over the device heap's 64 MiB")
    programs = {it.name: Program(streams[it.name], buffers=it.argument_count) for it in kernels}
    with at(None, "kernel"):
        elf = Elf.from_kernels(programs, pdis, flow="elf")
    hashes = _hashes(elf)
    link_map = LinkMap([replace(each, sha256=hashes[each.name]) for each in maps])
    return Linked(elf, streams, link_map, warnings)


def _checked(kernels: Sequence[Kernel]) -> tuple[list[Layout], list[str]]:
    checker, layouts, warnings = StepChecker(), [], []
    for kernel in kernels:
        with within(place := place_of(kernel, kernels)):
            layouts.append(lay_out(kernel))
            found = [*checker.check(kernel, layouts[-1]), *check_temporaries(kernel, layouts[-1])]
        warnings += placed(place, [*kernel.warnings, *found])
    return layouts, warnings


def _assembled(
    kernels: Sequence[Kernel], layouts: Sequence[Layout], header: DeviceInfo, mode: Mode
) -> tuple[dict[str, Stream], dict[int, Pdi], list[KernelMap]]:
    all_parts, pdis = schedule(kernels, mode)
    assembler, streams, maps = Assembler(header), {}, []
    for kernel, parts, layout in zip(kernels, all_parts, layouts, strict=True):
        with within(place_of(kernel, kernels)):
            streams[kernel.name], spans = assembler.assemble(parts, kernel.steps, layout)
        own = KernelMap.of(kernel, layout, _loads(parts, len(kernel.steps)))
        maps.append(replace(own, spans=spans, ops=len(streams[kernel.name].ops)))
    return streams, pdis, maps


def _header(kernels: Sequence[Kernel]) -> DeviceInfo:
    if (family := family_of(kernels)) != _FAMILY:
        raise mistake(
            1,
            "stream",
            f"is for {family}, which cannot run full ELFs. For one merged xclbin with a kernel for "
            "each design, link to a name that ends in .xclbin, or call merge(). If the header "
            f'lies, as before July 2025 it may, set device = "{_FAMILY}"',
        )
    of_streams = max(step.stream.columns for kernel in kernels for step in kernel.steps)
    return device_info(narrowest(family, max(of_streams, *(it.columns for it in kernels))).name)


def _loads(parts: Sequence[Part], step_count: int) -> list[str]:
    """What each step loads, in words."""
    words: list[list[str]] = [[] for _ in range(step_count + 1)]
    for step, load, _ in parts:
        if load:
            words[step] += (f"{'empty' if load.resets else 'PDI'} {each}" for each in load.ids)
            words[step] += ["writes"] * bool(load.writes)
    return [sys.intern(listed(own)) for own in words[1:]]


def _hashes(elf: Elf) -> dict[str, str]:
    """Of each kernel's stream."""
    names, data = elf.instance_names, memoryview(elf.data)
    return {
        names[name]: hashlib.sha256(data[offset : offset + size]).hexdigest()
        for name, _, offset, size in elf.sections
        if name in names
    }
