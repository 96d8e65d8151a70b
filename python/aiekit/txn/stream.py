"""A stream, and everything that can be asked of it."""

from collections.abc import Callable, Iterator, Sequence
from io import StringIO
from typing import Self, overload

import numpy as np
from numpy.typing import NDArray

from aiekit._native import txn as _native
from aiekit.txn import ops
from aiekit.txn.errors import DecodeError
from aiekit.txn.header import DeviceInfo
from aiekit.txn.saving import StrPath, save

_CLASSES: dict[str, Callable[..., ops.Op]] = {
    cls.name: cls for cls in [*ops.Op.__subclasses__(), *ops.MaskPoll32.__subclasses__()]
}
_OPS_AT_ONCE = 256


class Stream(_native.Stream):
    """A well-formed TXN stream, byte for byte as it was read or built. It never changes.

    `Stream(data)` decodes the bytes of a bare stream; `load` reads files in any container.
    `bytes(stream)` copies; `words` and the buffer protocol (`bo.write(stream, 0)`) do not.
    """

    def __new__(
        cls, data: "bytes | bytearray | memoryview | NDArray[np.uint32] | _native.Stream"
    ) -> Self:
        if not isinstance(data, bytes | _native.Stream):
            try:
                data = memoryview(data).tobytes()  # type: ignore[arg-type]
            except TypeError:
                raise DecodeError(f"a stream is made of bytes, not {type(data).__name__}") from None
        return super().__new__(cls, data)

    @property
    def words(self) -> NDArray[np.uint32]:
        """A read-only view, header included."""
        return np.frombuffer(self, np.uint32)  # type: ignore[call-overload,no-any-return]

    @property
    def header(self) -> DeviceInfo:
        return DeviceInfo(*self._header())

    @property
    def ops(self) -> Sequence[ops.Op]:
        """The ops, each decoded when it is asked for."""
        return _Ops(self)

    def to_text(self) -> str:
        """The lossless text that `assemble` reads."""
        text = StringIO()
        self._write_text(text.write)
        return text.getvalue()

    def save(self, path: StrPath, *, hex: bool = False) -> None:
        """Write the bare stream, or hex text. The file changes only once it is complete."""
        save(self.words, path, hex=hex)

    def __eq__(self, other: object) -> bool:
        """Whether the bytes are the same; `diff` compares effects."""
        if not isinstance(other, Stream):
            return NotImplemented
        return np.array_equal(self.words, other.words)

    def __hash__(self) -> int:
        return hash(self.words.tobytes())

    def __reduce__(self) -> tuple[type["Stream"], tuple[bytes]]:
        return Stream, (self.words.tobytes(),)

    def __repr__(self) -> str:
        family = self._device()[0] or f"generation {self.header.dev_gen}"
        return f"<Stream for {family}: {self._op_count()} ops, {self.words.nbytes} bytes>"


class _Ops(Sequence[ops.Op]):
    def __init__(self, stream: Stream) -> None:
        self._stream = stream

    def __len__(self) -> int:
        return self._stream._op_count()

    @overload
    def __getitem__(self, index: int) -> ops.Op: ...
    @overload
    def __getitem__(self, index: slice) -> list[ops.Op]: ...
    def __getitem__(self, index: int | slice) -> ops.Op | list[ops.Op]:
        chosen = range(len(self))[index]
        if isinstance(chosen, range):
            return [self[each] for each in chosen]
        return next(self._decode(chosen, 1))

    def __iter__(self) -> Iterator[ops.Op]:
        for first in range(0, len(self), _OPS_AT_ONCE):
            yield from self._decode(first, _OPS_AT_ONCE)

    def __repr__(self) -> str:
        return f"<{len(self)} ops>"

    def _decode(self, first: int, count: int) -> Iterator[ops.Op]:
        for name, fields, index, offset, size, bits in self._stream._ops(first, count):
            yield _CLASSES[name](
                *fields, index=index, offset=offset, op_size=size, padding=tuple(bits)
            )
