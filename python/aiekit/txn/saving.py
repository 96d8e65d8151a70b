"""Writing a stream or packets to a file."""

import os
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from aiekit.errors import Error
from aiekit.files import replacing

StrPath = str | os.PathLike[str]

_WORDS_AT_ONCE = 1 << 16


def save(words: NDArray[np.uint32], path: StrPath, *, hex: bool) -> None:
    with replacing(path) as file:
        if _is_elf(Path(path)):
            raise Error(
                f"cannot save over {path}: an ELF also holds relocations, PDIs and a checksum that "
                "would not match. Save the bare stream elsewhere and package it with aiebu-asm"
            )
        if not hex:
            file.write(words.data)
            return
        for first in range(0, len(words), _WORDS_AT_ONCE):
            digits = words[first : first + _WORDS_AT_ONCE].byteswap().data.hex("\n", 4)
            file.write(f"{digits.upper()}\n".encode())


def _is_elf(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(4) == b"\x7fELF"
