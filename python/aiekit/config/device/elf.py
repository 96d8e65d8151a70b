"""Loading a core's ELF file into program and data memory, as aie-rt does."""

import io
from pathlib import Path
from typing import NamedTuple

from aiekit.config.device.writes import WORD_BYTES, Writes
from aiekit.errors import Error
from aiekit.hw import CORE, Device, Tile, cores

MAX_FILE_BYTES = 256 << 20
MAX_SEGMENTS = 1024


class ElfError(Error):
    """Says what is wrong with a file, in words that follow its name."""


class _Segment(NamedTuple):
    address: int
    size_bytes: int
    content: bytes
    """What the file holds from the segment's start on; zeros make up the rest."""


def load_elf(path: Path, device: Device, tile: Tile, writes: Writes) -> None:
    """Write the loadable segments of `path` for the core of `tile`."""
    program = cores.PROGRAM_MEMORY
    for segment in _segments(_read(path)):
        if segment.address >= program.size_bytes:
            _load_data(segment, device, tile, writes)
            continue
        if segment.address + segment.size_bytes > program.size_bytes:
            raise ElfError(
                f"has a segment of {segment.size_bytes} bytes at {segment.address:#x}, which "
                f"overflows the {program.size_bytes} bytes of program memory"
            )
        if segment.address % WORD_BYTES:
            raise ElfError(f"has code at {segment.address:#x}, which is not a word boundary")
        size = segment.size_bytes + -segment.size_bytes % WORD_BYTES
        code = segment.content.ljust(size, b"\0")
        writes.block(tile.address(program.offset + segment.address), code, None)


def _read(path: Path) -> bytes:
    try:
        if path.exists() and not path.is_file():
            raise ElfError("is not a regular file")
        if path.stat().st_size > MAX_FILE_BYTES:
            raise ElfError(f"is larger than {MAX_FILE_BYTES >> 20} MiB")
        return path.read_bytes()
    except OSError as error:
        raise ElfError(f"cannot be read: {error.strerror}") from error
    except ValueError as error:
        raise ElfError(f"cannot be read: {error}") from error


def _segments(image: bytes) -> list[_Segment]:
    # Slow to import, and most runs of the driver read no ELF.
    from elftools.common.exceptions import ELFError
    from elftools.elf.elffile import ELFFile

    try:
        elf = ELFFile(io.BytesIO(image))
        if elf.elfclass != 32 or not elf.little_endian:
            raise ElfError("is not a little-endian 32-bit ELF file, as a core's program is")
        if elf.num_segments() > MAX_SEGMENTS:
            raise ElfError(f"has more than {MAX_SEGMENTS} segments")
        headers = [segment.header for segment in elf.iter_segments("PT_LOAD")]
    except ELFError as error:
        raise ElfError(f"is not a valid ELF file: {error}") from error
    if not headers:
        raise ElfError("has no loadable segment; is it an object file that was never linked?")
    segments = []
    for header in headers:
        start, stored, size = header["p_offset"], header["p_filesz"], header["p_memsz"]
        if stored and start + stored > len(image):
            raise ElfError(f"is cut short: a segment ends at byte {start + stored} of {len(image)}")
        stored = min(stored, size)
        if header["p_paddr"] < cores.PROGRAM_MEMORY.size_bytes and stored == size:
            # aie-rt fills the last word of code with whatever follows in the file.
            stored += -stored % WORD_BYTES
        segments.append(_Segment(header["p_paddr"], size, image[start : start + stored]))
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
        data = segment.content[done : done + size].ljust(size, b"\0")
        writes.memory(owner.address(offset), data, None)
        done += size
