"""xclbins: kernels for the host to call, and the PDI that each one needs."""

import itertools
import uuid
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple, Self

from aiekit import hw
from aiekit._native import containers as _native
from aiekit.containers.formats import metadata
from aiekit.containers.formats.base import (
    Container,
    instance_of,
    kernel_and_instance,
    list_of,
    within,
)
from aiekit.containers.formats.configuration import Pdi
from aiekit.containers.formats.metadata import HOST, SRAM, Argument, Kernel
from aiekit.errors import Error
from aiekit.quoting import excerpt
from aiekit.txn import EncodeError
from aiekit.txn.arguments import whole_number

MAX_PDIS = 32
"""What the driver takes in one xclbin."""
MIN_BUFFERS = 5
"""With fewer, the firmware's command is too short for a chain of runs."""
MAX_BUFFERS = 16
"""The most that mlir-aie has tried on hardware."""

_INSTANCE = "MLIRAIE"
_KERNEL_ID = 0x901
_PRIMARY_GROUP = 1
_COMMAND_ARGUMENTS = (
    Argument("opcode", 0, "uint64_t", False, 0, 8),
    Argument("instr", 1, "char *", True, 8, 8, SRAM),
    Argument("ninstr", 2, "uint32_t", False, 0x10, 4),
)


class Section(NamedTuple):
    kind: str
    name: str
    offset: int
    size: int


class Xclbin(Container):
    """What XRT loads to configure the array before it runs a stream or an instruction ELF."""

    def __init__(self, data: bytes) -> None:
        super().__init__(data)
        self._facts = facts = _native.read_xclbin(self.data)
        self._partition = facts["partition"]
        pdis: list[Pdi] = []
        by_kernel: dict[int | None, int] = {}
        for index, (_, pdi, groups) in enumerate(self._images):
            with within(f"pdi.{index}"):
                pdis.append(Pdi(pdi))
            for *_, kernel_ids, _ in groups:
                by_kernel |= dict.fromkeys(set(kernel_ids) - by_kernel.keys(), index)
        self._pdis, self._pdi_indices = tuple(pdis), by_kernel
        memories = {(ip.partition(":")[0], index): tag for ip, index, tag in facts["connections"]}
        xml = next((each for each in self.sections if each.kind == "EMBEDDED_METADATA"), None)
        declared = (
            metadata.parse(self.data[xml.offset : xml.offset + xml.size], memories) if xml else []
        )
        self._kernels = tuple(
            replace(each, pdi=pdis[by_kernel[each.id]]) if each.id in by_kernel else each
            for each in declared
        )

    @property
    def uuid(self) -> str:
        """The UUID by which XRT knows it."""
        return str(uuid.UUID(bytes=self._facts["uuid"]))

    @property
    def version(self) -> str:
        """That of the xclbinutil which wrote it."""
        return ".".join(map(str, self._facts["version"]))

    @property
    def columns(self) -> int | None:
        """The partition's width; None if the file is not for an NPU."""
        return self._partition["columns"] if self._partition else None

    @property
    def start_columns(self) -> tuple[int, ...]:
        """The columns at which its partition may start."""
        return tuple(self._partition["start_columns"]) if self._partition else ()

    @property
    def sections(self) -> tuple[Section, ...]:
        """Its table of sections."""
        names = _native.SECTION_KINDS
        return tuple(
            Section(names[kind] if kind < len(names) else f"KIND_{kind}", name, offset, size)
            for kind, name, offset, size in self._facts["sections"]
        )

    @property
    def pdis(self) -> tuple[Pdi, ...]:
        """Those of the partition. The driver does not read a vendor's separate PDI section."""
        return self._pdis

    @property
    def kernels(self) -> tuple[Kernel, ...]:
        """The kernels that it declares, with their arguments."""
        return self._kernels

    def pdi(self, kernel: str | None = None) -> Pdi:
        """The PDI of a kernel, which need not be named if the file has only one PDI."""
        if kernel is not None:
            instance_of("a kernel's name", kernel, str)
        if not self.pdis:
            raise Error("the xclbin holds no PDI, so it configures no NPU")
        if kernel is None and len(self.pdis) == 1:
            return self.pdis[0]
        for each in self.kernels:
            names = [each.name, *(f"{each.name}:{instance}" for instance in each.instances)]
            if each.pdi and kernel in names:
                return each.pdi
        fault = "several PDIs" if kernel is None else f"no PDI for {excerpt(kernel)}"
        held = ", ".join(each.name for each in self.kernels if each.pdi)
        raise Error(f"the xclbin holds {fault}; name one of its kernels: {held}")

    @classmethod
    def from_pdi(
        cls,
        pdi: Pdi,
        *,
        device: str | None = None,
        kernel: str = f"MLIR_AIE:{_INSTANCE}",
        buffers: int = MIN_BUFFERS,
    ) -> Self:
        """The xclbin that aiecc would write. Without `device` it is as wide as the PDI's writes."""
        used = max(instance_of("the PDI", pdi, Pdi).columns, default=0) + 1
        array = hw.device("npu2" if device is None else device)
        if used > array.cols:
            raise EncodeError(
                f"the PDI writes to {used} columns, but {array.name} has {array.cols}"
            )
        width = array.cols if device else used
        spare = hw.device(array.family).cols - width if device else 0
        count = max(whole_number("the number of buffers", buffers, MAX_BUFFERS), MIN_BUFFERS)
        first, start = len(_COMMAND_ARGUMENTS), sum(each.size for each in _COMMAND_ARGUMENTS)
        arguments = _COMMAND_ARGUMENTS + tuple(
            Argument(f"bo{index}", first + index, "void*", True, start + 8 * index, 8, HOST)
            for index in range(count)
        )
        name, instance = kernel_and_instance(kernel, _INSTANCE)
        # The figures and the ids are those that aiecc gives every design.
        groups = [("DPU", _PRIMARY_GROUP, 1, [_KERNEL_ID], [0xC1])]
        partition: _native.PartitionFacts = {
            "name": "",
            "operations_per_cycle": 2048,
            "fingerprints": (23423, 12345),
            "columns": width,
            "start_columns": list(range(spare + 1)),
            "commit": "",
            "images": [(_native.uuid_of(pdi.data), pdi.data, groups)],
        }
        return cls._build(partition, [Kernel(name, (instance,), arguments, _KERNEL_ID)])

    @classmethod
    def merge(cls, xclbins: Iterable["Xclbin"], *, kernels: Sequence[str] | None = None) -> Self:
        """One xclbin with every kernel of these that has a PDI, as wide as the widest.

        `kernels` renames them, in order. Otherwise a name that is taken gets `_2`, `_3` and so on.
        """
        parts = list_of("the xclbins", xclbins, Xclbin)
        merged: list[Kernel] = []
        images = []
        free_ids = _FreeIds()
        for number, part in enumerate(parts, 1):
            runnable = [each for each in part.kernels if each.pdi]
            if not runnable:
                raise EncodeError(f"xclbin {number} has no kernel with a PDI, so it is for no NPU")
            ids = {old: free_ids.take(old) for old in sorted({each.id or 0 for each in runnable})}
            merged += (replace(each, id=ids[each.id or 0]) for each in runnable)
            for identity, pdi, groups in part._images:
                renumbered = [
                    (name, kind, pdi_id, [ids[old] for old in listed if old in ids], earlier)
                    for name, kind, pdi_id, listed, earlier in groups
                ]
                images.append((identity, pdi, renumbered))
        if len(images) > MAX_PDIS:
            raise EncodeError(f"these are {len(images)} PDIs, and the driver takes {MAX_PDIS}")
        widest = max(parts, key=lambda part: part.columns or 0)._partition
        assert widest is not None
        return cls._build(widest | {"images": images}, list(_renamed(merged, kernels)))

    @classmethod
    def _build(cls, partition: "_native.PartitionFacts", kernels: Sequence[Kernel]) -> Self:
        instances = [
            (
                f"{kernel.name}:{instance}",
                kernel.id or 0,
                kernel.functional,
                [(each.id, each.memory == SRAM) for each in kernel.arguments if each.memory],
            )
            for kernel in kernels
            for instance in kernel.instances
        ]
        return cls(_native.build_xclbin(partition, instances, metadata.format(kernels)))

    @property
    def _images(self) -> "list[tuple[bytes, bytes, list[_native._Group]]]":
        return self._partition["images"] if self._partition else []

    def __repr__(self) -> str:
        return f"<Xclbin of {', '.join(each.name for each in self.kernels) or 'no kernel'}>"


class _FreeIds:
    def __init__(self) -> None:
        self._taken: set[int] = set()

    def take(self, wanted: int) -> int:
        """This kernel id, or the next that is free."""
        count = _native.MAX_KERNEL_ID + 1
        for step in range(count):
            if (candidate := (wanted + step) % count) not in self._taken:
                self._taken.add(candidate)
                return candidate
        raise EncodeError(f"an xclbin has ids for only {count} kernels")


def _renamed(kernels: Sequence[Kernel], names: Sequence[str] | None) -> Iterator[Kernel]:
    if names is not None and len(names := list_of("the names", names, str)) != len(kernels):
        raise EncodeError(f"the xclbins have {len(kernels)} kernels, so give as many names")
    own = {kernel.name for kernel in kernels}
    taken: set[str] = set()
    for index, kernel in enumerate(kernels):
        name, instances = kernel.name, kernel.instances or (_INSTANCE,)
        if names is not None:
            name, instance = kernel_and_instance(names[index], instances[0])
            instances = (instance, *instances[1:])
            if name in taken:
                raise EncodeError(f"two kernels are named {excerpt(name)}")
        elif name in taken:
            numbered = (f"{kernel.name}_{number}" for number in itertools.count(2))
            name = next(each for each in numbered if each not in taken and each not in own)
        taken.add(name)
        yield replace(kernel, name=name, instances=instances)
