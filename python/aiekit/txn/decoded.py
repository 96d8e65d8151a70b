"""A stream as a value: its words, its header and its ops. `Stream` adds what can be asked of it."""

import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Self, overload

import numpy as np
from numpy.typing import NDArray

from aiekit._native import txn as _native
from aiekit.txn import ops
from aiekit.txn.arguments import is_masked
from aiekit.txn.errors import DecodeError
from aiekit.txn.header import DeviceInfo

_CLASSES: dict[str, Callable[..., ops.Op]] = {
    cls.name: cls for cls in [*ops.Op.__subclasses__(), *ops.MaskPoll32.__subclasses__()]
}
_OPS_AT_ONCE = 256


class DecodedStream(_native.Stream):
    """The words of a well-formed stream. They never change."""

    def __new__(
        cls, data: "bytes | bytearray | memoryview | NDArray[np.uint32] | _native.Stream"
    ) -> Self:
        if is_masked(data):
            raise DecodeError("a stream cannot be made of an array with masked elements")
        if not isinstance(data, bytes | _native.Stream):
            try:
                data = memoryview(data).tobytes()  # type: ignore[arg-type]
            except (TypeError, ValueError):
                raise DecodeError(f"a stream is made of bytes, not {type(data).__name__}") from None
        return super().__new__(cls, data)

    @property
    def words(self) -> NDArray[np.uint32]:
        """A read-only view, header included."""
        return np.frombuffer(self, np.uint32)  # type: ignore[call-overload,no-any-return]

    @property
    def header(self) -> DeviceInfo:
        """The format's version and the device, as the stream states them."""
        return DeviceInfo(*self._header())

    @property
    def ops(self) -> Sequence[ops.Op]:
        """The ops, each decoded when it is asked for."""
        return _Ops(self)

    def __eq__(self, other: object) -> bool:
        """Whether the bytes are the same; `diff` compares effects."""
        if not isinstance(other, DecodedStream):
            return NotImplemented
        return np.array_equal(self.words, other.words)

    def __hash__(self) -> int:
        return hash(self.words.tobytes())

    def __reduce__(self) -> tuple[object, ...]:
        parts = self.words.tobytes(), self._assumed(), self._companions()
        return restored, (type(self), *parts), vars(self)

    def __repr__(self) -> str:
        family = self._device()[0] or f"generation {self.header.dev_gen}"
        return f"<Stream for {family}: {self._op_count()} ops, {self.words.nbytes} bytes>"


def restored(
    cls: type[DecodedStream], data: bytes, device: str | None, companions: object
) -> DecodedStream:
    """A stream of any subclass, judged against `device` if its header lies."""
    return _native.Stream.__new__(cls, data, device, companions)


class _Ops(Sequence[ops.Op]):
    def __init__(self, stream: DecodedStream) -> None:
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

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, _Ops | list):
            return NotImplemented
        return len(self) == len(other) and all(map(operator.eq, self, other))

    __hash__ = None  # type: ignore[assignment]

    def __repr__(self) -> str:
        return f"<{len(self)} ops>"

    def _decode(self, first: int, count: int) -> Iterator[ops.Op]:
        for name, fields, index, offset, size, bits in self._stream._ops(first, count):
            named = dict(zip(_native.FIELDS[name], fields, strict=True))
            yield _CLASSES[name](
                **named, index=index, offset=offset, op_size=size, padding=tuple(bits)
            )
