"""CDOs, PDIs, xclbins and ELFs. `aiekit.containers` wraps all of this."""

from typing import Self, TypeAlias, TypedDict, final, type_check_only

from aiekit._native.txn import Stream

_Group: TypeAlias = tuple[str, int, int, list[int], list[int]]
_Packets: TypeAlias = tuple[bytes, int | None, list[tuple[int, int, int]]]
_Program: TypeAlias = tuple[Stream, _Packets | None, tuple[Stream, Stream] | None]

MAX_KERNEL_ID: int
SECTION_KINDS: list[str]

@type_check_only
class ConfigurationFacts(TypedDict):
    commands: dict[str, int]
    word_writes: int
    columns: list[int]
    transformed: bool
    missing_bytes: int
    warning: str | None
    cdo: tuple[int, int] | None
    """Where a plain PDI's CDO starts and ends."""

@type_check_only
class PartitionFacts(TypedDict):
    name: str
    operations_per_cycle: int
    fingerprints: tuple[int, int]
    columns: int
    start_columns: list[int]
    commit: str | None
    images: list[tuple[bytes, bytes, list[_Group]]]
    """UUID, PDI, and each group's name, type, PDI id, kernel ids and earlier groups."""

@type_check_only
class XclbinFacts(TypedDict):
    uuid: bytes
    version: tuple[int, int, int]
    mode: int
    sections: list[tuple[int, str, int, int]]
    """Kind, name, offset and size."""
    partition: PartitionFacts | None
    ips: list[str]
    connections: list[tuple[str, int, str]]
    """`kernel:instance`, argument, and the memory's tag."""

@final
class Elf:
    """An ELF whose sections and groups are well formed. The rest is read when asked for."""

    def __new__(cls, file: bytes) -> Self: ...
    @property
    def full(self) -> bool: ...
    @property
    def abi_version(self) -> int: ...
    @property
    def columns(self) -> int | None: ...
    @property
    def uid(self) -> bytes | None: ...
    def sections(self) -> list[tuple[str, str, int, int]]:
        """Name, role (stream, packets, pdi, other or table), offset and size, from index 0 on."""
    def streams(self) -> list[tuple[int, Stream | Exception]]:
        """The index of each section that holds a stream, and that or why it is damaged."""
    def pdis(self) -> list[tuple[int, int, int]]:
        """Each id, and where its first section starts and ends."""
    def instances(self) -> list[tuple[str, int | None, str, list[str]]]:
        """Kernel, buffers (None if it declares anything else), instance and sections."""
    def relocations(self) -> list[tuple[str, int, str, int, int, int]]:
        """Section, offset, symbol, type, addend and the symbol's size."""
    def relocation_counts(self) -> list[tuple[int, str, int, int]]:
        """A section's index, a symbol, a type, and how many relocations have all three."""
    def uid_matches(self) -> bool: ...
    def with_stream(self, index: int, stream: Stream) -> bytes: ...

def kind(file: bytes) -> str | None:
    """`cdo`, `pdi`, `xclbin` or `elf`, by how the file starts."""

def rewrite(file: bytes) -> bytes:
    """Decode a container, and encode it again."""

def warnings(file: bytes) -> list[str]:
    """About the cut PDIs of a PDI file or an xclbin."""

def read_configuration(file: bytes, is_pdi: bool) -> ConfigurationFacts: ...
def writes(file: bytes, info: object) -> Stream:
    """A CDO's or a PDI's writes, under the header that a `DeviceInfo` describes."""

def cdo_from_writes(stream: Stream) -> bytes: ...
def pdi_from_cdos(files: list[bytes]) -> bytes: ...
def empty_pdi() -> bytes: ...
def read_xclbin(file: bytes) -> XclbinFacts: ...
def build_xclbin(
    partition: PartitionFacts,
    kernels: list[tuple[str, int, int, list[tuple[int, bool]]]],
    xml: bytes,
) -> bytes:
    """A kernel is `kernel:instance`, id, functional type, and its buffers: index and in SRAM."""

def uuid_of(content: bytes) -> bytes: ...
def relocation_sites(
    stream: Stream,
) -> list[tuple[int, int, int, int | str, int, int] | tuple[int, str]]:
    """Op, offset, type, argument or symbol, addend and size; or the op, and why it has none."""

def unfold(stream: Stream, flow: str | None) -> Stream: ...
def instruction_elf(program: _Program) -> bytes:
    """A program is a stream, its packets, and the streams that save and restore. Packets are
    bytes, their own argument, and each patch's offset, argument and addend."""

def full_elf(
    sequences: list[tuple[str, str, int | None, _Program]], pdis: dict[int, bytes]
) -> bytes:
    """A sequence is a kernel, an instance, a number of buffers and a program."""
