"""Building a stream op by op, or from NumPy arrays."""

import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from threading import get_ident
from typing import SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import NDArray

from aiekit._native import txn as _native
from aiekit.quoting import excerpt
from aiekit.txn import ops
from aiekit.txn.arguments import flag, is_masked
from aiekit.txn.errors import EncodeError
from aiekit.txn.header import DeviceInfo, device_info
from aiekit.txn.stream import Stream

Ints: TypeAlias = SupportsIndex | Sequence[int] | NDArray[np.integer]
Data: TypeAlias = bytes | Sequence[int] | Sequence[Sequence[int]] | NDArray[np.integer]
_Batch: TypeAlias = tuple[str, list[object], NDArray[np.uint32], bool]

_WORD_MAX = 0xFFFF_FFFF
_ONLY_HOLDS = re.compile(r"MEMORY(\+|$)| DMA_BD\d| LOCK\d+_VALUE|STREAM_SWITCH_(MAS|SLA)")
"""Registers on which a write starts nothing, unlike a queue or an event."""


class Builder:
    """Appends raw ops, word for word as mlir-aie's `TxnEncoding.h` does.

    `device` is a name such as `"npu2"` or a `DeviceInfo`, which can also ask for version 1.0.
    Any value that fits its field is taken; `Stream.lint` judges what it means. A value that does
    not fit raises `EncodeError`, and leaves the builder as it was.

    Any number may be a one-dimensional array, which appends one op for each of its elements.
    Threads may share a builder: the ops of one call, or of one interleaved block, stay together.
    """

    def __init__(self, device: str | DeviceInfo | None = None) -> None:
        self._native = _native.Builder(DeviceInfo() if device is None else device_info(device))
        self._rounds: dict[int, list[_Batch]] = {}
        """The calls so far of each thread that is inside an interleaved block."""

    def __getstate__(self) -> Stream:
        self._check_not_interleaved("copy")
        return self.finish()

    def __setstate__(self, stream: Stream) -> None:
        self._native, self._rounds = _native.Builder.after(stream), {}

    @property
    def op_count(self) -> int:
        """The ops so far, which is the index of the next."""
        return self._native.op_count()

    @property
    def size_bytes(self) -> int:
        """The size so far, header included, which is the offset of the next op."""
        return self._native.size_bytes()

    def write32(self, addr: Ints, val: Ints) -> None:
        """Write one word."""
        self._add("write32", (addr, val))

    def maskwrite32(self, addr: Ints, val: Ints, mask: Ints) -> None:
        """`reg = reg & ~mask | val`."""
        self._add("maskwrite32", (addr, val, mask))

    def maskpoll32(self, addr: Ints, val: Ints, mask: Ints) -> None:
        """Wait until `reg & mask == val`."""
        self._add("maskpoll32", (addr, val, mask))

    def blockwrite(self, addr: Ints, data: Data, col: Ints = 0, row: Ints = 0) -> None:
        """Write consecutive words, given as numbers or as bytes; two dimensions give an op a row.

        Rows for a memory or a BD need an address each, unless other calls are interleaved.
        `col` and `row` repeat the tile in `addr`, or are 0.
        """
        self._add("blockwrite", (addr, col, row), data)

    def sync(
        self, col: Ints, row: Ints, direction: Ints, channel: Ints, ncol: Ints = 1, nrow: Ints = 1
    ) -> None:
        """Wait for a channel's oldest task-completion token. Direction 0 is S2MM, 1 is MM2S."""
        self._add("sync", (col, row, direction, channel, ncol, nrow))

    def address_patch(self, addr: Ints, arg_idx: Ints, arg_plus: Ints) -> None:
        """Set the register at `addr` to the address of host buffer `arg_idx`, plus `arg_plus`."""
        self._add("address_patch", (addr, arg_idx, arg_plus, 0))

    def arg_patch(self, addr: Ints, arg_idx: Ints, arg_plus: Ints, fold: bool = True) -> None:
        """An address patch that, with `fold`, adds 0x80000000 from the sixth argument on.

        Fold for an xclbin with `insts.bin`, and never for a full ELF.
        """
        self._add(
            "address_patch",
            (addr, arg_idx, arg_plus, 0),
            fold=fold if fold is True else flag("fold", fold),
        )

    def load_pdi(self, id: Ints, size: Ints = 0, addr: Ints = 0) -> None:
        """Load the PDI with this id. In a full ELF, XRT fills in its address."""
        self._add("load_pdi", (id, size, addr))

    def preempt(self, level: Ints) -> None:
        """Mark a point where the firmware may switch contexts."""
        self._add("preempt", (level,))

    def append(self, op: ops.Op) -> None:
        """Append any op of `aiekit.txn.ops`. One from `Stream.ops` keeps its padding."""
        if not isinstance(op, ops.Op) or type(op) is ops.Op:
            raise EncodeError(f"append takes an op of aiekit.txn.ops, not {type(op).__name__}")
        self._check_not_interleaved("append")
        values = tuple(getattr(op, field) for field in _native.FIELDS[op.name])
        try:
            self._native.push_padded(op.name, values, op.op_size, op.padding)
        except TypeError:
            raise EncodeError(
                f"padding must be pairs of a word's index and its bits, not {excerpt(op.padding)}"
            ) from None

    @contextmanager
    def interleaved(self) -> Iterator[None]:
        """Take the calls in this block as the body of a loop over their arrays.

        The first op of each call comes first, then the second of each, and so on. The arrays are
        read when the block ends.
        """
        self._check_not_interleaved("interleaved")
        batches: list[_Batch] = []
        self._rounds[get_ident()] = batches
        try:
            yield
        finally:
            del self._rounds[get_ident()]
        self._extend(batches)

    def finish(self) -> Stream:
        """The stream so far, without a copy. Building may go on, and does not change it."""
        self._check_not_interleaved("finish")
        return Stream(self._native.finish())

    def _add(
        self, name: str, values: tuple[object, ...], data: object = (), fold: bool = False
    ) -> None:
        batches = self._rounds.get(get_ident()) if self._rounds else None
        if batches is None and self._native.push(name, values, data, fold):
            return
        batch = (name, [_column(name, value) for value in values], _rows(data), fold)
        if batches is None:
            self._extend([batch])
        else:
            batches.append(batch)

    def _extend(self, batches: list[_Batch]) -> None:
        lengths: set[int] = set()
        for _, columns, data, _ in batches:
            lengths.update(len(column) for column in columns if isinstance(column, np.ndarray))
            if len(data) != 1:
                lengths.add(len(data))
        if len(lengths) > 1:
            raise EncodeError(f"the arrays must be equally long, but have {sorted(lengths)} rows")
        rounds = lengths.pop() if lengths else 1
        # Between the calls of a longer round, a push may use what the one before has written.
        if rounds > 1 and len(batches) == 1:
            _check_one_address(batches[0], rounds)
        self._native.extend(batches, rounds)

    def _check_not_interleaved(self, call: str) -> None:
        if self._rounds and get_ident() in self._rounds:
            raise EncodeError(f"{call} cannot be called inside an interleaved block")


def _check_one_address(batch: _Batch, rounds: int) -> None:
    """Many values for one address overwrite each other, where a table was probably meant."""
    name, (address, *others), data, _ = batch
    if not isinstance(address, int | np.integer) or not 0 <= address <= _WORD_MAX:
        return
    register = _native.register_name("npu2", int(address))
    if not _ONLY_HOLDS.search(register):
        return
    if name == "blockwrite" and len(data) > 1:
        raise EncodeError(
            f"each of the {rounds} rows of data would overwrite the one before at {register}; "
            "give data.ravel() for consecutive words, or an address for each row"
        )
    one_mask = name == "maskwrite32" and not isinstance(others[-1], np.ndarray)
    if one_mask or name in ("write32", "address_patch"):
        warnings.warn(
            f"each of these {rounds} {name} ops overwrites the one before at {register}; "
            "give an address for each, or use blockwrite for consecutive words",
            stacklevel=5,
        )


def _integers(what: str, values: object) -> NDArray[np.integer]:
    if is_masked(values):
        raise EncodeError(f"{what} must have no masked elements; fill them, or leave them out")
    try:
        array = np.asarray(values)
    except (ValueError, TypeError):
        raise EncodeError(f"{what} must have rows of one length") from None
    if array.size == 0:
        return array.astype(np.uint32)
    if array.dtype.kind not in "iu":
        raise EncodeError(f"{what} must be integers that fit their field, not {array.dtype}")
    return array


def _column(name: str, value: object) -> object:
    """A number as it is, or an array of a type that the extension reads."""
    if not isinstance(value, np.ndarray | list | tuple | range):
        return value
    array = _integers(f"the arrays of {name}", value)
    if array.ndim == 0:
        return int(array)
    if array.ndim > 1:
        raise EncodeError(f"the arrays of {name} must have one dimension, not {array.ndim}")
    kept = array.dtype in (np.uint32, np.int64) or array.dtype.str[1:] == "u8"
    return np.require(array, array.dtype.newbyteorder("=") if kept else np.int64, ["C", "A"])


def _rows(data: object) -> NDArray[np.uint32]:
    """Block data as rows of words."""
    if isinstance(data, memoryview) and data.itemsize == 1:
        data = data.tobytes()
    if isinstance(data, bytes | bytearray):
        if len(data) % 4:
            raise EncodeError(f"data has {len(data)} bytes, which is not a whole number of words")
        data = np.frombuffer(data, np.uint32)
    array = _integers("data", data)
    if array.ndim not in (1, 2):
        raise EncodeError(f"data must have one or two dimensions, not {array.ndim}")
    if array.dtype != np.uint32:
        for extreme in (int(array.min()), int(array.max())):
            if not 0 <= extreme <= _WORD_MAX:
                raise EncodeError(f"data is {extreme}, outside its range of 0 to {_WORD_MAX}")
    return np.require(np.atleast_2d(array), np.uint32, ["C", "A"])
