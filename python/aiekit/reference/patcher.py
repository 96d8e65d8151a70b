"""What XRT does to an ELF's sections before a run: it puts the host's addresses into them."""

import struct
from collections.abc import Iterable, Mapping

from aiekit.errors import Error
from aiekit.quoting import excerpt

_DDR_OFFSET = 0x8000_0000
_MASKED, _PACKET, _SHIM_BD, _ADDRESS = 3, 4, 5, 8


def relocate(
    section: str,
    content: bytes,
    relocations: Iterable[tuple[str, int, str, int, int, int]],
    addresses: Mapping[str, int],
) -> bytes:
    """The content of `section` once XRT has patched it, with `addresses` by symbol.

    `relocations` is `Elf.relocations`. As in XRT, one whose symbol has no address is left alone.
    """
    out = bytearray(content)
    for name, offset, symbol, kind, addend, size in relocations:
        if name != section or symbol not in addresses:
            continue
        value = addresses[symbol] + addend
        if kind == _SHIM_BD:
            _add_address(out, offset + 4, 0xFFFF, value)
        elif kind == _PACKET:
            _add_address(out, offset + 8, 0xFFF, value)
        elif kind == _ADDRESS:
            struct.pack_into("<Q", out, offset, addresses[symbol])
        elif kind == _MASKED:
            (word,) = struct.unpack_from("<I", out, offset)
            struct.pack_into("<I", out, offset, word & ~size | addresses[symbol] & size)
        else:
            raise Error(f"the relocation of {excerpt(symbol)} has the unknown type {kind}")
    return bytes(out)


def _add_address(out: bytearray, offset: int, high_bits: int, value: int) -> None:
    low, high = struct.unpack_from("<2I", out, offset)
    total = ((high & high_bits) << 32 | low) + value + _DDR_OFFSET
    high = high & 0xFFFF0000 | total >> 32 & 0xFFFF
    struct.pack_into("<2I", out, offset, total & 0xFFFFFFFC, high)
