"""Instruction ELFs and full ELFs."""

from collections.abc import Mapping
from functools import cached_property
from types import MappingProxyType
from typing import NamedTuple, Self

from aiekit._native import containers as _native
from aiekit.containers.formats.base import (
    Container,
    instance_of,
    kernel_and_instance,
    within,
)
from aiekit.containers.formats.configuration import Pdi
from aiekit.containers.formats.program import Program
from aiekit.errors import Error
from aiekit.quoting import excerpt
from aiekit.txn import ControlPackets, EncodeError, Stream
from aiekit.txn.arguments import whole_number
from aiekit.txn.files.patch_info import packet_patches
from aiekit.txn.stream import flow_of, made_for
from aiekit.txn.transfers import Flow

DEFAULT_INSTANCE = "sequence"

MAX_PDI_ID = 0xFFFF
_MAIN = ".ctrltext"


class Section(NamedTuple):
    name: str
    role: str
    """`stream`, `packets`, `pdi`, `other`, or `table` for the ELF's own."""
    offset: int
    size: int


class Relocation(NamedTuple):
    section: str
    offset: int
    symbol: str
    """An argument's number, or a buffer that XRT supplies."""
    type: int
    addend: int
    size: int
    """The symbol's."""


class RelocationCount(NamedTuple):
    section: str
    symbol: str
    type: int
    relocations: int


class Kernel(NamedTuple):
    name: str
    buffers: int | None
    """None if it declares anything but buffers, which XRT refuses."""
    instances: Mapping[str, str]
    """The section of each one's stream."""


class Elf(Container):
    """An instruction ELF, which goes with an xclbin, or a full ELF, which needs none."""

    def __init__(self, data: bytes) -> None:
        super().__init__(data)
        self._file = _native.Elf(self.data)
        self._sections = tuple(map(Section._make, self._file.sections()))
        self._relocation_counts = tuple(
            RelocationCount(self._sections[index].name, symbol, kind, count)
            for index, symbol, kind, count in self._file.relocation_counts()
        )

    @property
    def full(self) -> bool:
        """Whether it runs without an xclbin; otherwise it is an instruction ELF."""
        return self._file.full

    @property
    def abi_version(self) -> int:
        """The ABI version in its header."""
        return self._file.abi_version

    @property
    def columns(self) -> int | None:
        """The width of the context that XRT opens for a full ELF."""
        return self._file.columns

    @property
    def uid(self) -> str | None:
        """The hash that it states for its sections, in hex."""
        return self._file.uid.hex() if self._file.uid else None

    @property
    def uid_matches(self) -> bool:
        """Whether the UID is the hash of the payloads, as it is until one is edited."""
        return self._file.uid_matches()

    @property
    def sections(self) -> tuple[Section, ...]:
        """Its sections, without the null one."""
        return self._sections[1:]

    @cached_property
    def pdis(self) -> Mapping[int, Pdi]:
        """By id. Where aiebu has repeated one for each kernel, the first copy."""
        pdis = {}
        for number, start, end in self._file.pdis():
            with within(f".pdi.{number}"):
                pdis[number] = Pdi(self.data[start:end])
        return MappingProxyType(pdis)

    @cached_property
    def streams(self) -> Mapping[str, Stream]:
        """By section. The addresses in their patched BDs are zero, for XRT to add to."""
        streams: dict[str, Stream] = {}
        for index, found in self._file.streams():
            with within(name := self._sections[index].name):
                if isinstance(found, Exception):
                    raise found
            streams.setdefault(name, made_for("elf" if self.full else None, Stream(found)))
        return MappingProxyType(streams)

    @property
    def packets(self) -> Mapping[str, bytes]:
        """The control packets, by section."""
        found = (each for each in self.sections if each.role == "packets")
        return {name: self.data[offset : offset + size] for name, _, offset, size in found}

    @property
    def preemption(self) -> tuple[Stream, Stream] | None:
        """The first streams that save and restore the array, for a `Program` to carry over."""
        save, restore = (
            next((each for name, each in self.streams.items() if name.startswith(prefix)), None)
            for prefix in (".preempt_save", ".preempt_restore")
        )
        return None if save is None or restore is None else (save, restore)

    @property
    def kernels(self) -> tuple[Kernel, ...]:
        """The kernels that it declares, with their instances."""
        kernels: dict[tuple[str, int | None], dict[str, str]] = {}
        for kernel, buffers, instance, sections in self._file.instances():
            stream = next((name for name in sections if name.startswith(_MAIN)), "")
            kernels.setdefault((kernel, buffers), {})[instance] = stream
        return tuple(Kernel(*key, found) for key, found in kernels.items())

    @property
    def instance_names(self) -> Mapping[str, str]:
        """`kernel:instance` by the section of its stream."""
        return {
            section: f"{kernel.name}:{instance}"
            for kernel in self.kernels
            for instance, section in kernel.instances.items()
        }

    @property
    def relocation_counts(self) -> tuple[RelocationCount, ...]:
        """How many relocations there are of each section, symbol and type."""
        return self._relocation_counts

    @cached_property
    def relocations(self) -> tuple[Relocation, ...]:
        """Each place where XRT puts an address before a run."""
        return tuple(map(Relocation._make, self._file.relocations()))

    def stream(self, name: str | None = None) -> Stream:
        """By section, instance or `kernel:instance`; the only one needs no name."""
        return self.streams[self._section_of(name)]

    def with_stream(self, stream: Stream, name: str | None = None) -> Self:
        """The same ELF with one stream replaced, and its relocations and the UID made anew.

        The stream is taken as it is, so it must not be folded.
        """
        index = self._stream_indices[self._section_of(name)]
        return type(self)(self._file.with_stream(index, instance_of("the stream", stream, Stream)))

    @classmethod
    def from_stream(cls, program: Program | Stream, *, flow: Flow | None = None) -> Self:
        """The instruction ELF of a stream, which is first unfolded as `unfold` does it."""
        return cls(_native.instruction_elf(_row(_program(program), flow)))

    @classmethod
    def from_kernels(
        cls,
        programs: Mapping[str, Program | Stream],
        pdis: Mapping[int, Pdi],
        *,
        flow: Flow | None = None,
    ) -> Self:
        """The full ELF of programs by `kernel:instance`, and of the PDIs that they load by id."""
        if not (isinstance(programs, Mapping) and isinstance(pdis, Mapping)):
            raise Error("the programs must be a dict by name, and the PDIs a dict by id")
        sequences = []
        for name, given in programs.items():
            kernel, instance = kernel_and_instance(name, DEFAULT_INSTANCE)
            program = _program(given)
            with within(f"{kernel}:{instance}"):
                count = program.buffers
                count = None if count is None else whole_number("buffers", count, MAX_PDI_ID)
                sequences.append((kernel, instance, count, _row(program, flow)))
        # Without a PDI, XRT would send the firmware a malformed command.
        files = {
            whole_number("a PDI's id", number, MAX_PDI_ID): instance_of("a PDI", pdi, Pdi).data
            for number, pdi in (pdis or {1: Pdi.empty()}).items()
        }
        return cls(_native.full_elf(sequences, files))

    @cached_property
    def _stream_indices(self) -> dict[str, int]:
        indices: dict[str, int] = {}
        for index, section in enumerate(self._sections):
            if section.role == "stream":
                indices.setdefault(section.name, index)
        return indices

    def _section_of(self, name: str | None) -> str:
        if name is not None:
            instance_of("a stream's name", name, str)
        names = {section: [section] for section in self._stream_indices}
        for section, both in self.instance_names.items():
            names.get(section, []).extend([both.partition(":")[2], both])
        main = [section for section in names if section.startswith(_MAIN)]
        found = main if name is None else [key for key, known in names.items() if name in known]
        if len(found) != 1:
            fault = "several streams" if found else f"no stream named {excerpt(name)}"
            held = ", ".join(names[section][-1] for section in main)
            raise Error(f"the ELF holds {fault}; choose one by name: {held}")
        return found[0]

    def __repr__(self) -> str:
        held = ", ".join(f"{each.name}:{name}" for each in self.kernels for name in each.instances)
        return f"<Elf of {held or 'one stream'}: {len(self.data)} bytes>"


def unfold(stream: Stream, *, flow: Flow | None = None) -> Stream:
    """The stream without the 0x80000000 that the xclbin flow adds from the sixth argument on.

    `flow` is the one that the stream was built for. If neither it nor the stream's maker says,
    bit 31 of the offsets tells, and a mix is refused.
    """
    flow = flow_of(instance_of("the stream", stream, Stream), flow)
    return made_for("elf", Stream(_native.unfold(stream, flow)))


def check_relocatable(stream: Stream) -> None:
    """Refuse an unfolded stream with a patch that no relocation can stand for."""
    for site in _native.relocation_sites(stream):
        if len(site) == 2:
            raise EncodeError(f"op {site[0]}: {site[1]}")


def _program(given: Program | Stream) -> Program:
    return given if isinstance(given, Program) else Program(instance_of("a program", given, Stream))


def _row(program: Program, flow: Flow | None) -> "_native._Program":
    if (program.packets is None) != (program.patch_info is None):
        raise EncodeError(
            "control packets and their patch info go together: it says which argument they are"
        )
    packets = None
    if program.packets is not None and program.patch_info is not None:
        data = (
            bytes(program.packets)
            if isinstance(program.packets, ControlPackets)
            else program.packets
        )
        packets = (instance_of("the packets", data, bytes), *packet_patches(program.patch_info)[:2])
    preemption = program.preemption
    if preemption is not None:
        pair = instance_of("the preemption code", preemption, tuple)
        if len(pair) != 2 or not all(isinstance(each, Stream) for each in pair):
            raise Error("the preemption code must be two streams: one saves, and one restores")
    return unfold(program.stream, flow=flow), packets, preemption
