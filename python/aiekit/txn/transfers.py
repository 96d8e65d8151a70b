"""What moves between the host and the array."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import prod
from typing import Any, Literal

from aiekit._native import txn as _native
from aiekit.errors import Error
from aiekit.hw.dtypes import element_type
from aiekit.txn.errors import EncodeError

Flow = Literal["xclbin", "elf", "instruction-elf"]
Direction = Literal["MM2S", "S2MM"]


@dataclass(frozen=True)
class Transfer:
    """One BD that a push runs on a shim channel. None stands for what the stream does not say.

    A stream does not know element types, so sizes and strides count 32-bit words. They are
    outermost first, with contiguous dimensions merged, and empty if the BD is not known.
    """

    index: int
    op: int
    """The op that pushes it."""
    col: int
    direction: Direction
    """MM2S reads the host's buffer, and S2MM writes it."""
    channel: int
    bd: int
    next_bd: int | None
    token: bool
    arg: int | None
    offset_bytes: int | None
    """Into the argument's buffer, without the sixth argument's fold."""
    folded: bool
    adjusted: bool
    """Whether an `update_reg` adds to the offset at run time."""
    sizes: tuple[int, ...]
    strides: tuple[int, ...]
    repeat: int
    """How often the pattern is gone through."""
    length_words: int | None
    """Of one run of the BD. It may stop short of the end of the pattern."""
    iteration: tuple[int, int, int] | None
    """Size, stride and first index, if repeat `k` starts `(first + k) % size * stride` words on."""
    moved_bytes: int | None
    span_bytes: int | None
    """From the offset to just past the highest byte."""
    waited_at: int | None
    """The sync or status poll that proves it finished."""
    by_packet: bool = False
    """Whether a control packet pushes it. `op` then sends that packet."""

    def __str__(self) -> str:
        arrow = "->" if self.direction == "MM2S" else "<-"
        waited = "not waited for" if self.waited_at is None else f"waited at op {self.waited_at}"
        bd = f"bd {self.bd}{', by a control packet' if self.by_packet else ''}"
        return f"{_host(self)} {_pattern(self)} {arrow} {endpoint(self)}, {bd}, {waited}"


def transfers(stream: _native.Stream, flow: Flow | None) -> Iterator[Transfer]:
    return map(transfer_from, _native.Transfers(stream, flow))


def transfer_from(facts: "_native.TransferFacts") -> Transfer:
    fields: dict[str, Any] = dict(facts)
    fields.update(sizes=tuple(facts["sizes"]), strides=tuple(facts["strides"]))
    fields["iteration"] = facts["iteration"] and tuple(facts["iteration"].values())
    del fields["row"]
    return Transfer(**fields)


def endpoint(transfer: Transfer) -> str:
    return f"shim({transfer.col},0) {transfer.direction}{transfer.channel}"


def element_bytes(dtype: object) -> int:
    try:
        return element_type(dtype).bits // 8  # type: ignore[arg-type]
    except Error as error:
        raise EncodeError(str(error)) from None


def _host(transfer: Transfer) -> str:
    if transfer.arg is None:
        return "arg?"
    return f"arg{transfer.arg}[+{transfer.offset_bytes:#x}{'+?' if transfer.adjusted else ''}]"


def _pattern(transfer: Transfer) -> str:
    if not transfer.sizes:
        return "sizes ?"
    text = f"sizes {'x'.join(map(str, transfer.sizes))}"
    text += f" strides {','.join(map(str, transfer.strides))}"
    if prod(transfer.sizes) % (transfer.length_words or 1):
        text += f" cut to {transfer.length_words} words"
    if transfer.repeat > 1:
        text += f" repeat {transfer.repeat}"
    if transfer.iteration:
        text += " iteration (size {}, stride {}, first {})".format(*transfer.iteration)
    return text
