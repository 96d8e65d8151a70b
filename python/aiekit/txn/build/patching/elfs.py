"""A stream inside an ELF, whose relocations repeat its offsets."""

from bisect import bisect_right

from aiekit._native import containers as _native
from aiekit.txn.build.patching.sites import Place
from aiekit.txn.errors import EncodeError
from aiekit.txn.stream import Stream

_RELOCATIONS = ".rela.dyn"
_ENTRY_BYTES, _ADDEND_AT = 12, 8


class Enclosure:
    """The file around a stream."""

    def __init__(self, data: bytes, section: str, stream: Stream) -> None:
        self.data, self._section, self._stream = data, section, stream
        elf = _native.Elf(data)
        self._sections = elf.sections()
        self._index = [name for name, *_ in self._sections].index(section)
        # What cannot be written back is refused before any site is named.
        elf.with_stream(self._index, stream)

    def holding(self, stream: Stream) -> bytes:
        """The ELF with this stream in place of its own, and relocations and a UID to match."""
        return _native.Elf(self.data).with_stream(self._index, stream)

    def placed(self, places: tuple[Place, ...]) -> tuple[Place, ...]:
        """The places within the file, and with them the addends that repeat an offset."""
        *_, start, size = self._sections[self._index]
        if start % 4 or self.data[start : start + size] != self._stream.words.tobytes():
            raise EncodeError(
                f"{self._section} is compressed or unaligned, so no host can patch it"
            )
        elf = _native.Elf(self.data)
        table = next((at for name, _, at, _ in self._sections if name == _RELOCATIONS), 0)
        addends = {
            (offset, kind): table + _ENTRY_BYTES * index + _ADDEND_AT
            for index, (section, offset, _, kind, *_) in enumerate(elf.relocations())
            if section == self._section
        }
        needed = {
            site[0]: (site[1], site[2])
            for site in _native.relocation_sites(self._stream)
            if len(site) > 2
        }
        ops = self._stream.ops
        moved = []
        for place in places:
            moved.append(place._replace(byte_offset=start + place.byte_offset))
            op = bisect_right(ops, place.byte_offset, key=lambda op: op.offset or 0) - 1
            # The high word of an offset has a divisor, and is 0 in an ELF.
            if op in needed and place.divisor == 1:
                if needed[op] not in addends:
                    raise EncodeError(f"the ELF has no relocation for op {op}; write it anew first")
                moved.append(place._replace(byte_offset=addends[needed[op]]))
        return tuple(moved)
