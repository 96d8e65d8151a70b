"""What callers may give as `design=`, and the state of the array that it stands for."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import NamedTuple, Protocol, runtime_checkable

from aiekit._native import containers as _containers
from aiekit._native import txn as _txn
from aiekit._native.design import Setting as Setting
from aiekit.errors import Error
from aiekit.quoting import excerpt
from aiekit.txn import ops
from aiekit.txn.decoded import DecodedStream
from aiekit.txn.design.model import Design
from aiekit.txn.errors import DecodeError
from aiekit.txn.files import containers
from aiekit.txn.header import DeviceInfo

_MAX_PDI_ID = 0xFFFF
_CONFIGURING = (ops.Write32, ops.MaskWrite32, ops.BlockWrite, ops.LoadPdi)


@runtime_checkable
class Container(Protocol):
    """An `Xclbin`, a `Pdi`, a `Cdo` or an `Elf` of `aiekit.containers`."""

    @property
    def data(self) -> bytes: ...
    def to_bytes(self) -> bytes: ...


Configuration = Design | DecodedStream | Container | containers.Source


class Choices(NamedTuple):
    """The settings that a file allows: one, or one for each PDI of an xclbin."""

    settings: Sequence[Setting]

    @classmethod
    def read(cls, source: Configuration, kernel: str | None = None) -> "Choices":
        found, complete = _read(source, kernel)
        if isinstance(found, dict):
            return cls([setting(None, found)])
        return cls([setting(each, {}, partial=not complete) for each in found])


DesignSource = Configuration | Mapping[int, Configuration] | Choices | Setting | None


def setting_of(stream: DecodedStream, design: DesignSource) -> Setting:
    """Of an xclbin's several PDIs, the one on which the stream has the fewest problems."""
    if design is None:
        return setting(None, {})
    if isinstance(design, Setting):
        return design
    if isinstance(design, Mapping):
        return setting(None, {_pdi_id(id): _only(each) for id, each in design.items()})
    settings = (design if isinstance(design, Choices) else Choices.read(design)).settings
    return min(settings, key=lambda each: len(settings) > 1 and each.count_problems(stream))


def setting(
    initial: Design | None, pdis: Mapping[int, Design], *, partial: bool = False
) -> Setting:
    """`partial` says that the array may hold more than `initial`, such as what another run left."""
    natives = {id: design._native for id, design in pdis.items()}
    return Setting(initial._native if initial else None, natives, partial)


def designs_in(source: Configuration) -> list[Design]:
    """Every configuration that a source holds."""
    found, _ = _read(source, None)
    return list(found.values()) if isinstance(found, dict) else found


def _pdi_id(id: object) -> int:
    if not isinstance(id, Integral) or not 0 <= int(id) <= _MAX_PDI_ID:
        raise Error(f"the keys of design are PDI ids from 0 to {_MAX_PDI_ID}, not {excerpt(id)}")
    return int(id)


def _only(source: Configuration) -> Design:
    found, _ = _read(source, None)
    if isinstance(found, dict) or len(found) > 1:
        raise Error("a PDI id stands for one configuration, but this file holds several")
    return found[0]


def _read(
    source: Configuration, kernel: str | None
) -> tuple[list[Design] | dict[int, Design], bool]:
    """The configurations to choose from, or a full ELF's by id; and whether none is cut short."""
    if isinstance(source, Design):
        return [source], True
    if isinstance(source, DecodedStream):
        return [_of_writes("the design", source)], True
    name, data = containers.read_bytes(source.data if isinstance(source, Container) else source)
    file = containers.decode(name, data)
    if kernel is not None and file.container != "xclbin":
        raise Error(f"{name} is no xclbin, so it has no kernels to choose from")
    if file.container == "full-elf":
        return _of_elf(name, data), True
    if file.container not in ("xclbin", "pdi", "cdo"):
        return [_of_writes(name, file.stream(None))], True
    streams = [file.stream(entry.section) for entry in file.named(kernel)]
    has_width = file.container == "xclbin"
    designs = [
        Design(each, columns=each.header.num_cols if has_width else None) for each in streams
    ]
    return designs, not _containers.warnings(data)


def _of_elf(name: str, data: bytes) -> dict[int, Design]:
    try:
        elf = _containers.Elf(data)
        writes = {id: _containers.writes(data[at:end], DeviceInfo()) for id, at, end in elf.pdis()}
    except DecodeError as error:
        raise error.within(name) from None
    columns = min(elf.columns or 0, 255) or None
    return {id: Design(DecodedStream(each), columns=columns) for id, each in writes.items()}


def _of_writes(name: str, writes: DecodedStream) -> Design:
    """A design and a stream are easily swapped."""
    counts = _txn.summarize(writes, None)["op_counts"]
    if other := sorted(counts.keys() - {op.name for op in _CONFIGURING}):
        raise Error(
            f"{name} is a stream with {other[0]} ops, not a configuration; "
            "the design is the xclbin or the PDI that the stream runs on"
        )
    return Design(writes)
