"""The files around a stream: CDOs, PDIs, xclbins and ELFs. Read them, look inside, write them."""

from aiekit.containers.formats.configuration import Cdo, Pdi
from aiekit.containers.formats.elf import Elf, unfold
from aiekit.containers.formats.program import Program
from aiekit.containers.formats.xclbin import Xclbin
from aiekit.containers.link.errors import LinkError
from aiekit.containers.link.fusion import Linked
from aiekit.containers.link.linker import Linker
from aiekit.containers.link.merging import Merged
from aiekit.containers.packing import pack
from aiekit.containers.reading import read
from aiekit.containers.reports.inspection import inspect

__all__ = [
    "Cdo",
    "Elf",
    "LinkError",
    "Linked",
    "Linker",
    "Merged",
    "Pdi",
    "Program",
    "Xclbin",
    "inspect",
    "pack",
    "read",
    "unfold",
]
