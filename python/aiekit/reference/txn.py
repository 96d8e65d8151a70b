"""The version 0.1 encoder and the BD pool in plain Python, to check the native ones against."""

import struct
from collections.abc import Sequence

from aiekit.txn import DeviceInfo, EncodeError


def _fit(field: str, value: int, bits: int) -> int:
    if not 0 <= value < 1 << bits:
        raise EncodeError(f"{field} is {value}, outside its range of 0 to {(1 << bits) - 1}")
    return value


def _halves(field: str, value: int) -> list[int]:
    return [_fit(field, value, 64) & 0xFFFF_FFFF, value >> 32]


class Builder:
    """The twin of `aiekit.txn.Builder`, for one number at a time."""

    def __init__(self, info: DeviceInfo) -> None:
        self._info = info
        self._words: list[int] = []
        self._op_count = 0

    def write32(self, addr: int, val: int) -> None:
        """Write one word."""
        self._append([0, 0, _fit("addr", addr, 32), 0, _fit("val", val, 32), 24])

    def blockwrite(self, addr: int, data: Sequence[int], col: int = 0, row: int = 0) -> None:
        """Write consecutive words."""
        tile = _fit("col", col, 8) | _fit("row", row, 8) << 8
        payload = [_fit("data", word, 32) for word in data]
        self._append([1, tile, _fit("addr", addr, 32), 16 + 4 * len(payload), *payload])

    def maskwrite32(self, addr: int, val: int, mask: int) -> None:
        """Set `reg = reg & ~mask | val`."""
        self._masked(3, addr, val, mask)

    def maskpoll32(self, addr: int, val: int, mask: int) -> None:
        """Wait until `reg & mask == val`."""
        self._masked(4, addr, val, mask)

    def preempt(self, level: int) -> None:
        """Mark a preemption point."""
        self._append([6 | _fit("level", level, 8) << 8])

    def load_pdi(self, id: int, size: int = 0, addr: int = 0) -> None:
        """Load a PDI."""
        self._append([8 | _fit("id", id, 16) << 16, _fit("size", size, 32), *_halves("addr", addr)])

    def sync(
        self, col: int, row: int, direction: int, channel: int, ncol: int = 1, nrow: int = 1
    ) -> None:
        """Wait for a channel's oldest token."""
        where = _fit("direction", direction, 8) | _fit("row", row, 8) << 8
        where |= _fit("col", col, 8) << 16
        what = _fit("nrow", nrow, 8) << 8 | _fit("ncol", ncol, 8) << 16
        what |= _fit("channel", channel, 8) << 24
        self._append([128, 16, where, what])

    def address_patch(self, addr: int, arg_idx: int, arg_plus: int) -> None:
        """Set a BD's address to a host buffer's, plus an offset."""
        target = [_fit("addr", addr, 32), 0, _fit("arg_idx", arg_idx, 32), 0]
        self._append([129, 48, 0, 0, 0, 0, *target, *_halves("arg_plus", arg_plus)])

    def arg_patch(self, addr: int, arg_idx: int, arg_plus: int, fold: bool = True) -> None:
        """The same as `address_patch`, adding 0x80000000 from the sixth argument on."""
        folded = 0x8000_0000 if fold and arg_idx >= 5 else 0
        self.address_patch(addr, arg_idx, _fit("arg_plus", arg_plus, 64) + folded)

    def finish(self) -> bytes:
        """The stream's bytes, with its header."""
        info = self._info
        return struct.pack(
            f"<6BH2I{len(self._words)}I",
            *(info.major, info.minor, info.dev_gen, info.num_rows),
            *(info.num_cols, info.num_memtile_rows, info.padding),
            *(self._op_count, 16 + 4 * len(self._words)),
            *self._words,
        )

    def _masked(self, opcode: int, addr: int, val: int, mask: int) -> None:
        fields = [_fit("addr", addr, 32), 0, _fit("val", val, 32), _fit("mask", mask, 32)]
        self._append([opcode, 0, *fields, 28])

    def _append(self, words: list[int]) -> None:
        self._words += words
        self._op_count += 1


class BdPool:
    """The twin of `aiekit.txn.BdPool`."""

    def __init__(self, lo: int, hi: int) -> None:
        if not 0 <= lo <= hi <= 48:
            raise EncodeError(f"{lo} up to {hi} is no range within the 48 BDs of a tile")
        self.free = list(reversed(range(lo, hi)))
        self._handed_out: set[int] = set()

    def reserve(self, id: int) -> None:
        """Withhold an id for good."""
        if _fit("id", id, 32) in self.free:
            self.free.remove(id)

    def pop(self) -> int:
        """Hand out an id: the lowest at first, and then the last one returned."""
        if not self.free:
            raise EncodeError("the BD pool is empty")
        self._handed_out.add(self.free[-1])
        return self.free.pop()

    def push(self, id: int) -> None:
        """Take back an id that was handed out."""
        if id not in self._handed_out:
            raise EncodeError(f"the pool has not handed out BD {id}")
        self._handed_out.remove(id)
        self.free.append(id)
