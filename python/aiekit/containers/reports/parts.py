"""The configurations in a file, under the names that reports and options give them."""

from typing import NamedTuple

from aiekit.containers.formats.configuration import Cdo, Configuration, Pdi
from aiekit.containers.formats.elf import Elf
from aiekit.containers.formats.xclbin import Xclbin
from aiekit.containers.reading import Content
from aiekit.txn import Design

_MOST_COLUMNS = 255


class Part(NamedTuple):
    name: str
    """`pdi.N`: its place in an xclbin, or its id in an ELF. Empty if it is the whole file."""
    configuration: Configuration
    kernels: list[str]
    """Those that need it or load it."""
    columns: int | None
    """The partition's width."""

    def design(self) -> Design:
        columns = self.columns if self.columns and self.columns <= _MOST_COLUMNS else None
        return Design(self.configuration.writes(), columns=columns)


def configurations(content: Content) -> list[Part]:
    if isinstance(content, Xclbin):
        users: dict[int, list[str]] = {}
        for kernel in content.kernels:
            users.setdefault(id(kernel.pdi), []).append(kernel.name)
        return [
            Part(f"pdi.{index}", pdi, users.get(id(pdi), []), content.columns)
            for index, pdi in enumerate(content.pdis)
        ]
    if isinstance(content, Elf):
        owners = content.instance_names
        loaders: dict[str, list[str]] = {}
        for section, symbol, *_ in content.relocation_counts:
            if section in owners:
                loaders.setdefault(symbol, []).append(owners[section])
        return [
            Part(f"pdi.{number}", pdi, loaders.get(f".pdi.{number}", []), content.columns)
            for number, pdi in content.pdis.items()
        ]
    return [Part("", content, [], None)] if isinstance(content, Pdi | Cdo) else []
