"""A stream, and everything that can be asked of it."""

import operator
from collections.abc import Callable, Iterator, Sequence
from io import StringIO
from typing import Self, overload

import numpy as np
from numpy.typing import NDArray

from aiekit._native import txn as _native
from aiekit.errors import Error
from aiekit.files import StrPath
from aiekit.txn import ops
from aiekit.txn.errors import DecodeError
from aiekit.txn.files.saving import Target, save
from aiekit.txn.header import DeviceInfo
from aiekit.txn.reports.differences import Difference, differences
from aiekit.txn.reports.explanations import explanation
from aiekit.txn.reports.findings import ArgBytes, Finding, findings
from aiekit.txn.transfers import Flow, Transfer, transfers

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

    def transfers(self, *, flow: Flow | None = None) -> list[Transfer]:
        """What moves between the host and the array, in the order of the pushes.

        Without `flow`, an offset of 2 GiB or more from the sixth argument on is taken as folded.
        """
        return list(transfers(self, flow))

    def lint(self, *, flow: Flow | None = None, arg_bytes: ArgBytes = ()) -> list[Finding]:
        """The mistakes that the stream alone shows, gravest first.

        `flow` says how the host runs it. `arg_bytes` gives the sizes of the host's buffers, in
        order or by index. A rule that needs one of the two is applied only if it is given.
        """
        return findings(self, flow, arg_bytes)

    def diff(self, other: "Stream", *, limit: int | None = None) -> list[Difference]:
        """How the effect of `other` differs from this stream's; nothing if it is the same."""
        if not isinstance(other, Stream):
            raise Error(f"a stream is compared with a Stream, not with {type(other).__name__}")
        return differences(self, other, limit)

    def explain(
        self,
        op: int | None,
        *,
        flow: Flow | None = None,
        arg_bytes: ArgBytes = (),
        locations: StrPath | None = None,
    ) -> str:
        """Why a run may have stopped at the op that the driver's log names.

        `op` is None, or 0xffffffff, if the firmware recorded none. `locations` is the path of the
        stream's location map.
        """
        return explanation(self, op, flow, arg_bytes, locations)

    def to_text(self) -> str:
        """The lossless text that `assemble` reads."""
        text = StringIO()
        self._write_text(text.write)
        return text.getvalue()

    def save(self, path: Target, *, hex: bool = False) -> None:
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
