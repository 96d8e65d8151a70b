"""Loading a core's ELF file into program and data memory, as aie-rt does."""

from pathlib import Path
from typing import NamedTuple

from aiekit._native.configuration import program_segments
from aiekit.config.device.writes import WORD_BYTES, Writes
from aiekit.errors import Error
from aiekit.files import note_input
from aiekit.hw import CORE, Device, Tile, cores

MAX_FILE_BYTES = 256 << 20


class ElfError(Error):
    """Says what is wrong with a file, in words that follow its name."""


class _Segment(NamedTuple):
    address: int
    size_bytes: int
    content: memoryview
    """What the file holds from the segment's start on; zeros make up the rest."""


def load_elf(path: Path, device: Device, tile: Tile, writes: Writes) -> None:
    """Write the loadable segments of `path` for the core of `tile`."""
    for segment in _segments(_read(path)):
        if segment.address >= cores.PROGRAM_BYTES:
            _load_data(segment, device, tile, writes)
            continue
        if segment.address + segment.size_bytes > cores.PROGRAM_BYTES:
            raise ElfError(
                f"has a segment of {segment.size_bytes} bytes at {segment.address:#x}, which "
                f"overflows the {cores.PROGRAM_BYTES} bytes of program memory"
            )
        if segment.address % WORD_BYTES:
            raise ElfError(f"has code at {segment.address:#x}, which is not a word boundary")
        size = segment.size_bytes + -segment.size_bytes % WORD_BYTES
        code = bytes(segment.content).ljust(size, b"\0")
        writes.block(tile.address(cores.PROGRAM_OFFSET + segment.address), code, None)


def _read(path: Path) -> bytes:
    try:
        if path.exists() and not path.is_file():
            raise ElfError("is not a regular file")
        if path.stat().st_size > MAX_FILE_BYTES:
            raise ElfError(f"is larger than {MAX_FILE_BYTES >> 20} MiB")
        note_input(path)
        return path.read_bytes()
    except OSError as error:
        raise ElfError(f"cannot be read: {error.strerror}") from error
    except ValueError as error:
        raise ElfError(f"cannot be read: {error}") from error


def _segments(image: bytes) -> list[_Segment]:
    try:
        headers = program_segments(image)
    except Error as error:
        raise ElfError(str(error)) from error
    segments = []
    for address, size, start, stored in headers:
        if address < cores.PROGRAM_BYTES and stored == size:
            # aie-rt fills the last word of code with whatever follows in the file.
            stored += -stored % WORD_BYTES
        segments.append(_Segment(address, size, memoryview(image)[start : start + stored]))
    return segments


def _load_data(segment: _Segment, device: Device, tile: Tile, writes: Writes) -> None:
    done = 0
    while done < segment.size_bytes:
        address = segment.address + done
        window, offset = divmod(address, CORE.memory_bytes)
        if window not in cores.DATA_WINDOWS:
            raise ElfError(f"has data at {address:#x}, which is neither program nor data memory")
        cols, rows = cores.DATA_WINDOWS[window]
        owner = Tile(tile.col + cols, tile.row + rows)
        if owner not in device or owner.kind is not CORE:
            raise ElfError(
                f"has data at {address:#x}, in the memory of tile ({owner.col}, {owner.row}), "
                f"which is no core tile of {device.name}"
            )
        size = min(segment.size_bytes - done, CORE.memory_bytes - offset)
        data = bytes(segment.content[done : done + size]).ljust(size, b"\0")
        writes.memory(owner.address(offset), data, None)
        done += size
