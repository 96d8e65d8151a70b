"""Building a stream from transfers instead of registers."""

import os
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field
from typing import Any, NoReturn, Self

from numpy.typing import DTypeLike

from aiekit import hw
from aiekit._native import txn as _native
from aiekit.quoting import excerpt
from aiekit.txn.arguments import flag, whole_number
from aiekit.txn.build.builder import Builder
from aiekit.txn.build.decomposition import SLOTS, UNUSED, merged
from aiekit.txn.build.patterns import Pattern, integers, remembering
from aiekit.txn.build.routing import Designs, Routing
from aiekit.txn.errors import EncodeError
from aiekit.txn.stream import Stream, made_for
from aiekit.txn.transfers import Flow, element_bytes

_BYTE = 0xFF

_Piece = tuple[int, Sequence[int], Sequence[int]]


@dataclass(frozen=True)
class Ticket:
    """A transfer that has been started, to give to `wait` or `free`."""

    index: int
    """Counts the builder's transfers."""
    bd: int
    """That of its first piece."""
    _issuer: bytes = field(repr=False)


class TransferBuilder:
    """Appends transfers between host buffers and shim channels, in the words of mlir-aie's
    `dma_memcpy_nd` and `dma_wait`.

    Each takes a BD from its tile's pool, until a wait proves it finished. What would overflow a
    queue or the pool, or move part of a word, raises `EncodeError`, and changes nothing.

    A pattern that no one BD holds is split. Pieces that find no room in the queue are pushed at
    the next `wait` or at `finish`, in step with those of other channels, so start a job's inputs
    and outputs before you wait.

    With a `design` (an xclbin, a PDI or a `Design`), a channel that it does not route is refused,
    and the BDs that it uses are reserved.

    With a `controller_id`, a channel is pointed at that controller before each transfer that may
    issue a token, as mlir-aie does for a tile that has one; its designs use 15 for shims.
    """

    def __init__(
        self,
        device: str,
        *,
        flow: Flow = "xclbin",
        controller_id: int | None = None,
        design: Designs | None = None,
    ) -> None:
        array = hw.device(device)
        self._scheduler = _native.Scheduler(array.name, flow, controller_id)
        self._raw, self._flow = Builder(device), flow
        self._name = os.urandom(8)
        self._tickets: set[Ticket] = set()
        self._patterns: dict[int, Pattern] = {}
        """By transfer."""
        self._pushed: dict[int, Pattern] = {}
        """By the op of each push. It only grows, so finished streams can share it."""
        self._routing = None if design is None else Routing(design)
        for tile, bd in set(self._routing.used_bds()) if self._routing else ():
            if tile.col < array.cols:
                self.reserve(col=tile.col, row=tile.row, bd=bd)

    def __copy__(self) -> Self:
        """A builder that goes its own way from here, and takes the tickets issued so far."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        twin._scheduler, twin._raw = self._scheduler.copy(), copy(self._raw)
        twin._name, twin._tickets = os.urandom(8), set(self._tickets)
        twin._patterns, twin._pushed = dict(self._patterns), dict(self._pushed)
        return twin

    def __deepcopy__(self, memo: object) -> Self:
        return copy(self)

    def __reduce__(self) -> NoReturn:
        raise EncodeError("a TransferBuilder can be copied but not pickled; pickle its finish()")

    @property
    def raw(self) -> Builder:
        """The builder underneath, for other ops. Pushes and syncs made there are not tracked."""
        return self._raw

    def reserve(self, *, col: int, bd: int, row: int = 0) -> None:
        """Keep transfers off a BD that something else owns."""
        self._scheduler.reserve(col, row, bd)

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
        There may be any number of dimensions, and a stride of 0 repeats. By default a fill issues
        a token only if it is waited for.
        """
        pattern = Pattern.of(sizes, strides, element_bytes(dtype))
        given = {"arg": arg, "col": col, "channel": channel, "bd": bd}
        return self._start(pattern, offset, token, given, to_memory=False)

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
        pattern = Pattern.of(sizes, strides, element_bytes(dtype))
        given = {"arg": arg, "col": col, "channel": channel, "bd": bd}
        return self._start(pattern, offset, token, given, to_memory=True)

    def send(
        self,
        *,
        col: int,
        row: int,
        channel: int,
        address: int,
        dtype: DTypeLike,
        sizes: Iterable[int],
        strides: Iterable[int] | None = None,
        offset: int = 0,
        acquire: tuple[int, int] | None = None,
        release: tuple[int, int] | None = None,
        bd: int | None = None,
        token: bool | None = None,
    ) -> Ticket:
        """Send from the memory of a mem or core tile (MM2S), from a buffer at byte `address`.

        `acquire` and `release` are each a lock of that tile and an amount: the transfer takes the
        first before it starts, and gives the second when it ends. The rest is as for `fill`.
        """
        pattern = Pattern.of(sizes, strides, element_bytes(dtype))
        given = {"col": col, "channel": channel, "bd": bd} | _on_tile(
            row, address, acquire, release
        )
        return self._start(pattern, offset, token, given, to_memory=False)

    def receive(
        self,
        *,
        col: int,
        row: int,
        channel: int,
        address: int,
        dtype: DTypeLike,
        sizes: Iterable[int],
        strides: Iterable[int] | None = None,
        offset: int = 0,
        acquire: tuple[int, int] | None = None,
        release: tuple[int, int] | None = None,
        bd: int | None = None,
        token: bool | None = None,
    ) -> Ticket:
        """Receive into the memory of a mem or core tile (S2MM). The arguments are `send`'s."""
        pattern = Pattern.of(sizes, strides, element_bytes(dtype))
        given = {"col": col, "channel": channel, "bd": bd} | _on_tile(
            row, address, acquire, release
        )
        return self._start(pattern, offset, token, given, to_memory=True)

    def wait(self, ticket: Ticket) -> None:
        """Wait until a transfer has finished, which frees its BD and those of all before it on
        its channel. A transfer that is already proved finished needs no op."""
        self._check("wait", ticket)
        self._scheduler.wait(self._raw._native, ticket.index)

    def free(self, transfer: Ticket) -> None:
        """Say that a transfer has finished, as an input has once its output is waited for.

        Its BD and its place in the queue, and those of all before it on its channel, can be used
        again. This adds no op, and nothing checks that it is true.
        """
        self._check("free", transfer)
        self._scheduler.free(transfer.index)

    def finish(self) -> Stream:
        """The stream so far. Building may go on, and does not change it."""
        self._raw._check_not_interleaved("finish")
        if self._scheduler.held_back():
            twin = copy(self)
            twin._scheduler.flush(twin._raw._native)
            return twin.finish()
        for op, index in self._scheduler.pushes(len(self._pushed)):
            self._pushed[op] = self._patterns[index]
        return remembering(made_for(self._flow, self._raw.finish()), self._pushed)

    def _check(self, call: str, ticket: Ticket) -> None:
        if not isinstance(ticket, Ticket) or ticket not in self._tickets:
            raise EncodeError(f"{call} takes what this builder's fill or drain returned")
        self._raw._check_not_interleaved(call)

    def _start(
        self,
        pattern: Pattern,
        offset: int,
        token: bool | None,
        given: Mapping[str, Any],
        *,
        to_memory: bool,
    ) -> Ticket:
        self._raw._check_not_interleaved("a transfer")
        row = given.get("row", 0)
        if self._routing:
            tile = hw.Tile(whole_number("col", given["col"], _BYTE), row)
            channel = whole_number("channel", given["channel"], _BYTE)
            self._routing.check(tile, "S2MM" if to_memory else "MM2S", channel)
        has_locks = bool(given.get("acquire") or given.get("release"))
        pieces = self._pieces(pattern, offset, row, has_locks)
        job = {
            **given,
            "to_memory": to_memory,
            "elem_bytes": pattern.elem_bytes,
            "token": None if token is None else flag("token", token),
        }
        ticket = Ticket(*self._scheduler.start(self._raw._native, job, pieces), self._name)
        self._tickets.add(ticket)
        self._patterns[ticket.index] = pattern
        return ticket

    def _pieces(self, pattern: Pattern, offset: int, row: int, has_locks: bool) -> list[_Piece]:
        """What fits as it is written keeps that form, and with it mlir-aie's words."""
        if self._fits(pattern.sizes, pattern.strides, pattern.elem_bytes, row, has_locks):
            return [(offset, pattern.sizes, pattern.strides)]
        kind = hw.Tile(0, row).kind
        is_mem = kind is hw.MEM
        # A mem tile's BD has a fourth dimension, which the decomposition leaves unused.
        sizes, strides = zip(*merged(pattern.dims), strict=True)
        if (
            is_mem
            and max(sizes) < 1 << 32
            and self._fits(sizes, strides, pattern.elem_bytes, row, has_locks)
        ):
            return [(offset, sizes, strides)]
        start = whole_number("offset", offset, (1 << 63) - 1)
        if (lowest := start + sum((n - 1) * min(step, 0) for n, step in pattern.dims)) < 0:
            raise EncodeError(f"the pattern reaches element {lowest}, before its buffer's start")
        pieces: list[_Piece] = []
        for first, (iteration, *run) in pattern.pieces(kind, iterate=not has_locks):
            sizes, strides = zip(iteration, *[UNUSED] * is_mem, *run, strict=True)
            pieces.append((start + first, sizes, strides))
        return pieces

    def _fits(
        self, sizes: Sequence[int], strides: Sequence[int], elem_bytes: int, row: int, locks: bool
    ) -> bool:
        # A BD takes its locks on every run, so with locks it must not iterate.
        if locks and len(sizes) > SLOTS - (hw.Tile(0, row).kind is not hw.MEM) and sizes[0] > 1:
            return False
        return min(strides) >= 0 and self._scheduler.fits(row, elem_bytes, sizes, strides)


def _on_tile(
    row: int, address: int, acquire: tuple[int, int] | None, release: tuple[int, int] | None
) -> dict[str, Any]:
    given: dict[str, Any] = {"row": whole_number("row", row, _BYTE), "address": address}
    for name, lock in (("acquire", acquire), ("release", release)):
        given[name] = None if lock is None else integers(name, lock)
        if lock is not None and len(given[name]) != 2:
            raise EncodeError(f"{name} must be a lock and an amount, not {excerpt(lock)}")
    return given
