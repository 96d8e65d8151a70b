"""Writing a stream or packets to a file."""

import io
import os
import warnings
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from aiekit.errors import Error
from aiekit.files import StrPath, replacing
from aiekit.quoting import printable
from aiekit.txn.arguments import flag

Target = StrPath | BinaryIO

_WORDS_AT_ONCE = 1 << 16
_MAKERS = {
    ".elf": "`aiekit pack` makes that of them",
    ".pdi": "`aiekit pack` makes that of a configuration's writes",
    ".xclbin": "`aiekit compile --xclbin` makes that of a design, and `aiekit pack` of a PDI",
}


def save(words: NDArray[np.uint32], target: Target, *, hex: bool) -> None:
    hex = flag("hex", hex)
    if not isinstance(target, str | os.PathLike):
        _write(words, _writable(target), hex=hex)
        return
    with replacing(target) as file:
        if _is_elf(Path(target)):
            raise Error(
                f"cannot save over the ELF {target}: its relocations repeat the stream's offsets, "
                "and would no longer match. Save the bare stream elsewhere, or patch the ELF "
                "itself with Patcher.load or `aiekit txn patch`"
            )
        if (suffix := Path(target).suffix.lower()) in _MAKERS:
            warnings.warn(
                f"{printable(target)} gets bare words, which XRT cannot load as a {suffix} file; "
                f"{_MAKERS[suffix]}",
                stacklevel=3,
            )
        _write(words, file, hex=hex)


def save_bytes(data: bytes, target: Target) -> None:
    if isinstance(target, str | os.PathLike):
        with replacing(target) as file:
            file.write(data)
    else:
        _writable(target).write(data)


def _writable(file: BinaryIO) -> BinaryIO:
    if isinstance(file, io.TextIOBase) or not hasattr(file, "write"):
        raise Error(f"expected a path or a binary file, not {type(file).__name__}")
    if isinstance(file, io.IOBase) and (file.closed or not file.writable()):
        raise Error("the file is not open for writing")
    return file


def _write(words: NDArray[np.uint32], file: BinaryIO, *, hex: bool) -> None:
    for first in range(0, len(words), _WORDS_AT_ONCE):
        part = words[first : first + _WORDS_AT_ONCE]
        if hex:
            file.write(part.byteswap().data.hex("\n", 4).upper().encode() + b"\n")
        else:
            file.write(part.data)


def _is_elf(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(4) == b"\x7fELF"
