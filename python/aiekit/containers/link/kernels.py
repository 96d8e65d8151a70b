"""A kernel to be linked: its buffers, its steps, and the slice that each argument is given."""

import difflib
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from aiekit.containers.formats.base import kernel_and_instance, whole_number
from aiekit.containers.formats.configuration import Pdi
from aiekit.containers.formats.elf import DEFAULT_INSTANCE
from aiekit.containers.link.errors import at, mistake
from aiekit.containers.link.inputs import InputDesign
from aiekit.containers.link.ranges import WORD_BYTES
from aiekit.containers.link.streams import InputStream
from aiekit.errors import Error
from aiekit.quoting import excerpt
from aiekit.txn.reports.wording import counted

UNUSED = "_"
MAX_ARGUMENTS = 513
"""aiebu's limit, which the ELF writer keeps."""
MAX_TEMPORARIES = 1 << 15
MAX_OFFSET = 0xFFFF_FFFF
"""A relocation's addend is one word."""

Argument: TypeAlias = str | tuple[str, int] | None
"""`"name"`, `"name+0x100"` or `("name", 0x100)`; `"_"` or None where the stream uses none."""

_MAX_SIZE_BYTES = 1 << 48
_MAX_NAME_LENGTH = 255
_NUMBER = re.compile(r"0[xX](?P<hex>[0-9a-fA-F](_?[0-9a-fA-F]){0,19})|[0-9](_?[0-9]){0,19}")


class Slice(NamedTuple):
    """A buffer or a temporary, from an offset on."""

    name: str
    offset_bytes: int

    def __str__(self) -> str:
        return f"{self.name}+{self.offset_bytes:#x}" if self.offset_bytes else self.name


class Step(NamedTuple):
    design: InputDesign
    stream: InputStream
    args: tuple[Slice | None, ...]
    """None for each argument that the stream does not use."""
    design_name: str | None
    stream_name: str | None

    def bound(self) -> Iterable[tuple[int, Slice]]:
        return ((index, each) for index, each in enumerate(self.args) if each)


@dataclass
class Kernel:
    name: str
    """`kernel:instance`."""
    buffers: dict[str, int]
    """The argument that each name is."""
    temporaries: dict[str, int]
    sizes: dict[str, int]
    """In bytes, where they were stated."""
    only_loads: Pdi | None = None
    """What it configures the array with, if that is all that it does."""
    loader: "Kernel | None" = None
    """The kernel that loads for it."""
    columns: int = 0
    """Of its widest design."""
    steps: list[Step] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def argument_count(self) -> int:
        return len(self.buffers) + bool(self.temporaries)


def place_of(kernel: Kernel, kernels: Sequence[Kernel]) -> str | None:
    """A message names the kernel only if there are several."""
    return kernel.name if len(kernels) > 1 else None


def full_name(name: object) -> str:
    return ":".join(kernel_and_instance(name, DEFAULT_INSTANCE))


def declare(name: object, buffers: object, temporaries: object, sizes: object) -> Kernel:
    with at(None, "kernel"):
        name = full_name(name)
    with at(None, "temporaries"):
        temporary = _numbered(temporaries, MAX_TEMPORARIES)
    with at(None, "buffers"):
        given = _numbered(buffers, MAX_ARGUMENTS - bool(temporary))
    for both in filter(given.__contains__, temporary):
        raise mistake(None, "temporaries", f"{excerpt(both)} is also among the buffers")
    kernel = Kernel(name, given, temporary, {})
    with at(None, "bytes"):
        if not isinstance(sizes, Mapping | None):
            raise Error(f"must be a table of sizes by name, not {excerpt(sizes)}")
        for key, size in (sizes or {}).items():
            known = _known(kernel, key)
            kernel.sizes[known] = whole_number(f"the size of {known}", size, _MAX_SIZE_BYTES)
    return kernel


def bind(
    kernel: Kernel, number: int, stream: InputStream, args: object
) -> tuple[tuple[Slice | None, ...], list[str]]:
    """The slice for each argument of step `number`, and any warnings."""
    if not isinstance(args, list | tuple):
        raise mistake(number, "args", f"must be a list of buffers, not {excerpt(args)}")
    count = max(stream.needs, default=-1) + 1
    if len(args) < count:
        used = ", ".join(map(str, list(stream.needs)[:20]))
        raise mistake(
            number,
            "args",
            f"has {len(args)} of the {count} that the stream takes, of which it uses {used}; "
            f'write "{UNUSED}" for any other',
        )
    slices: list[Slice | None] = []
    warnings = []
    for index, given in enumerate(args):
        try:
            found = _slice(kernel, given)
            if index in stream.needs:
                _check_fit(kernel, found, stream.needs[index].size_bytes)
            elif found and index >= count:
                raise Error(f"is {found}, but the stream takes {counted(count, 'argument')}")
            elif found:
                unused = f"the stream does not use this argument, so it leaves {found} alone"
                warnings.append(str(mistake(number, f"args[{index}]", unused)))
        except Error as error:
            raise mistake(number, f"args[{index}]", error) from None
        slices.append(found if index in stream.needs else None)
    return tuple(slices[:count]), warnings


def suggestion(word: object, known: Sequence[str]) -> str:
    close = difflib.get_close_matches(word[:100], known, 1) if isinstance(word, str) else []
    return f"; did you mean {excerpt(close[0])}?" if close else ""


def _numbered(names: object, most: int) -> dict[str, int]:
    if not isinstance(names, list | tuple):
        raise Error(f"must be a list of names, not {excerpt(names)}")
    if len(names) > most:
        raise Error(f"has {len(names)} names, and the limit is {most}")
    numbers: dict[str, int] = {}
    for name in names:
        is_text = isinstance(name, str) and name.isprintable() and len(name) <= _MAX_NAME_LENGTH
        if not is_text or name != name.strip() or name in ("", UNUSED) or "+" in name:
            raise Error(
                f"{excerpt(name)} is no name: that is up to {_MAX_NAME_LENGTH} printable "
                f'characters, with no "+" and no space at an end, and not "{UNUSED}"'
            )
        if name in numbers:
            raise Error(f"has {excerpt(name)} twice")
        numbers[name] = len(numbers)
    return numbers


def _known(kernel: Kernel, name: object) -> str:
    if not isinstance(name, str) or not (name in kernel.buffers or name in kernel.temporaries):
        advice = suggestion(name, [*kernel.buffers, *kernel.temporaries])
        raise Error(f"{excerpt(name)} is not among the buffers or the temporaries{advice}")
    return sys.intern(str(name))


def _slice(kernel: Kernel, given: object) -> Slice | None:
    offset: object
    match given:
        case str() if given.strip() != UNUSED:
            name, plus, written = (part.strip() for part in given.partition("+"))
            if not (number := _NUMBER.fullmatch(written if plus else "0")):
                raise Error(f"{excerpt(written)} is no offset in bytes, such as 4096 or 0x1000")
            offset = int(number[0], 16 if number["hex"] else 10)
        case str() | None:
            return None
        case (name, offset):
            pass
        case _:
            raise Error(f'must be such as "x", "x+0x100" or "{UNUSED}", not {excerpt(given)}')
    offset = whole_number("the offset", offset, MAX_OFFSET)
    if offset % WORD_BYTES:
        raise Error(f"the offset {offset} is no multiple of {WORD_BYTES}, which a DMA needs")
    return Slice(_known(kernel, name), offset)


def _check_fit(kernel: Kernel, found: Slice | None, size_bytes: int) -> None:
    if found is None:
        raise Error(f'is "{UNUSED}", but the stream uses this argument')
    stated = kernel.sizes.get(found.name)
    if stated is not None and found.offset_bytes + size_bytes > stated:
        raise Error(
            f"{found} is too small: the stream needs {size_bytes} bytes, and there are "
            f"{max(stated - found.offset_bytes, 0)} to the end of {found.name}, which has {stated}"
        )
