"""Building a stream from transfers instead of registers."""

import os
from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass, field
from math import prod
from numbers import Integral
from typing import NoReturn, Self

from numpy.typing import DTypeLike

from aiekit import hw
from aiekit._native import txn as _native
from aiekit.quoting import excerpt
from aiekit.txn.arguments import flag, is_iterable
from aiekit.txn.build.builder import Builder
from aiekit.txn.errors import EncodeError
from aiekit.txn.stream import Stream
from aiekit.txn.transfers import Flow, element_bytes


@dataclass(frozen=True)
class Ticket:
    """A transfer that `fill` or `drain` has started, to give to `wait`."""

    index: int
    """Counts the builder's transfers."""
    bd: int
    _issuer: bytes = field(repr=False)


class TransferBuilder:
    """Appends transfers between host buffers and shim channels, in the words of mlir-aie's
    `dma_memcpy_nd` and `dma_wait`.

    Each takes a BD from its column's pool, until a wait proves it finished. What would overflow a
    queue, the pool or a field of the BD raises `EncodeError`, and changes nothing.

    With a `controller_id`, a channel is pointed at that controller before each transfer that may
    issue a token, as mlir-aie does for a tile that has one; its designs use 15 for shims.
    """

    def __init__(
        self, device: str, *, flow: Flow = "xclbin", controller_id: int | None = None
    ) -> None:
        self._scheduler = _native.Scheduler(hw.device(device).name, flow, controller_id)
        self._raw = Builder(device)
        self._name = os.urandom(8)
        self._tickets: set[Ticket] = set()

    def __copy__(self) -> Self:
        """A builder that goes its own way from here, and takes the tickets issued so far."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        twin._scheduler, twin._raw = self._scheduler.copy(), copy(self._raw)
        twin._name, twin._tickets = os.urandom(8), set(self._tickets)
        return twin

    def __deepcopy__(self, memo: object) -> Self:
        return copy(self)

    def __reduce__(self) -> NoReturn:
        raise EncodeError("a TransferBuilder can be copied but not pickled; pickle its finish()")

    @property
    def raw(self) -> Builder:
        """The builder underneath, for other ops. Pushes and syncs made there are not tracked."""
        return self._raw

    def reserve(self, *, col: int, bd: int) -> None:
        """Keep transfers off a BD that something else owns."""
        self._scheduler.reserve(col, bd)

    def fill(
        self,
        *,
        arg: int,
        col: int,
        channel: int,
        dtype: DTypeLike,
        sizes: Iterable[int],
        strides: Iterable[int] | None = None,
        offset: int = 0,
        bd: int | None = None,
        token: bool | None = None,
    ) -> Ticket:
        """Send part of host buffer `arg` into the array (MM2S).

        `offset`, `sizes` and `strides` count elements, outermost first; the default is contiguous.
        Of four dimensions, the first may have stride 0, which repeats the rest. By default a fill
        issues a token only if it is waited for.
        """
        return self._start(
            dtype,
            sizes,
            strides,
            token,
            to_host=False,
            arg=arg,
            col=col,
            channel=channel,
            offset=offset,
            bd=bd,
        )

    def drain(
        self,
        *,
        arg: int,
        col: int,
        channel: int,
        dtype: DTypeLike,
        sizes: Iterable[int],
        strides: Iterable[int] | None = None,
        offset: int = 0,
        bd: int | None = None,
        token: bool | None = True,
    ) -> Ticket:
        """Receive from the array into host buffer `arg` (S2MM). The arguments are `fill`'s."""
        return self._start(
            dtype,
            sizes,
            strides,
            token,
            to_host=True,
            arg=arg,
            col=col,
            channel=channel,
            offset=offset,
            bd=bd,
        )

    def wait(self, ticket: Ticket) -> None:
        """Wait until a transfer has finished, which frees its BD and those of all before it on
        its channel. A transfer that is already proved finished needs no op."""
        if not isinstance(ticket, Ticket) or ticket not in self._tickets:
            raise EncodeError("wait takes what this builder's fill or drain returned")
        self._raw._check_not_interleaved("wait")
        self._scheduler.wait(self._raw._native, ticket.index)

    def finish(self) -> Stream:
        """The stream so far. Building may go on, and does not change it."""
        return self._raw.finish()

    def _start(
        self,
        dtype: DTypeLike,
        sizes: Iterable[int],
        strides: Iterable[int] | None,
        token: bool | None,
        **given: object,
    ) -> Ticket:
        self._raw._check_not_interleaved("a transfer")
        sizes = _integers("sizes", sizes)
        contiguous = [prod(sizes[dim + 1 :]) for dim in range(len(sizes))]
        given |= {
            "elem_bytes": element_bytes(dtype),
            "sizes": sizes,
            "strides": contiguous if strides is None else _integers("strides", strides),
            "token": None if token is None else flag("token", token),
        }
        ticket = Ticket(*self._scheduler.start(self._raw._native, given), self._name)
        self._tickets.add(ticket)
        return ticket


def _integers(name: str, values: Iterable[int]) -> list[int]:
    items = list(values) if is_iterable(values) else None
    if items is None or not all(isinstance(item, Integral) for item in items):
        raise EncodeError(f"{name} must be a list of integers, not {excerpt(values)}")
    return [int(item) for item in items]
