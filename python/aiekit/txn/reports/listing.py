"""Ops and packets as lines for people. The lossless text is `Stream.to_text`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields
from functools import lru_cache

from aiekit import hw
from aiekit._native import txn as _native
from aiekit.hw.packets import PACKET_OPERATIONS
from aiekit.hw.registers import lock_request
from aiekit.hw.tiles import STATUS_FIELDS
from aiekit.txn import ops
from aiekit.txn.decoded import DecodedStream
from aiekit.txn.files.packets import ControlPackets
from aiekit.txn.reports import wording
from aiekit.txn.transfers import Flow, transfers

_WORDS_SHOWN = 8
_INDENT = " " * 8


def stream_lines(stream: DecodedStream, flow: Flow | None) -> Iterator[str]:
    """Each op, with the BDs that it writes and the transfers that it starts beneath it."""
    family, coming = wording.family(stream), transfers(stream, flow)
    transfer = next(coming, None)
    for op in stream.ops:
        yield f"{op.index:>6}  {describe(op, family)}"
        if isinstance(op, ops.BlockWrite):
            yield from (_INDENT + line for line in _block_fields(op))
        while transfer and transfer.op == op.index:
            yield f"{_INDENT}transfer {transfer.index}: {transfer}"
            transfer = next(coming, None)


def packet_lines(packets: ControlPackets) -> Iterator[str]:
    """A packet names no tile, so its registers cannot be named either."""
    routed = packets.framing != "no_stream_header"
    for index, packet in enumerate(packets):
        route = f"id {packet.packet_id} type {packet.packet_type}  " if routed else ""
        what = _words(packet.data) if packet.data else wording.counted(packet.beats, "word")
        reply = f", reply on stream {packet.stream_id}" if packet.operation else ""
        operation = PACKET_OPERATIONS[packet.operation]
        yield f"{index:>6}  {route}{operation} {packet.offset:#x}: {what}{reply}"


def describe(op: ops.Op, family: str) -> str:
    """One op in one line."""
    return f"{op.name:<14} {_operands(op, family)}".rstrip()


def _operands(op: ops.Op, family: str) -> str:
    register = _register(family, op.addr) if hasattr(op, "addr") else ""
    match op:
        case ops.Write32():
            return f"{register} = {op.val:#x}{_register_fields(op.addr, op.val)}"
        case ops.BlockWrite():
            return f"{register} = {_words(op.data)}"
        case ops.MaskWrite32():
            return f"{register} = {op.val:#x} under mask {op.mask:#x}"
        case ops.MaskPoll32():
            return f"{register} & {op.mask:#x} == {op.val:#x}{_polled(op, family)}"
        case ops.AddressPatch():
            return f"{register} = arg{op.arg_idx} + {op.arg_plus:#x}"
        case ops.UpdateReg():
            return f"{register} += function {op.function} of entry {op.entry} and {op.argument}"
        case ops.Sync():
            span = "" if op.ncol == op.nrow == 1 else f" over {op.ncol} x {op.nrow} tiles"
            return _native.sync_channel(op.col, op.row, op.direction, op.channel) + span
    values = {field.name: getattr(op, field.name) for field in fields(op) if not field.kw_only}
    return " ".join(f"{k}={_words(v) if k == 'data' else v}" for k, v in values.items())


_register = lru_cache(maxsize=4096)(_native.register_name)


def _words(words: Sequence[int]) -> str:
    more = f" ... ({len(words)} words)" if len(words) > _WORDS_SHOWN else ""
    return " ".join(f"{word:#x}" for word in words[:_WORDS_SHOWN]) + more


def _nonzero(values: Mapping[str, int]) -> str:
    return " ".join(
        f"{name}={wording.field(name, value)}"
        for name, value in values.items()
        if value or name in ("length", "valid", "bd")
    )


def _register_fields(address: int, value: int) -> str:
    tile, offset = hw.Tile.split(address)
    kind = tile.kind
    if any(offset in queues for queues in kind.queue_offsets):
        return f"  ({_nonzero(wording.field_values(kind.queue_fields, {0: value}))})"
    for first in kind.bd_offsets:
        if offset in range(first, first + 4 * kind.bd_words, 4):
            text = _nonzero(wording.field_values(kind.bd_fields, {(offset - first) // 4: value}))
            return text and f"  ({text})"
    return ""


def _block_fields(op: ops.BlockWrite) -> Iterator[str]:
    """The BDs and the queues that a block covers."""
    tile, start = hw.Tile.split(op.addr)
    kind, covered = tile.kind, range(start, start + 4 * len(op.data), 4)
    for bd, first in enumerate(kind.bd_offsets):
        if start < first + 4 * kind.bd_words and first < covered.stop:
            offsets = enumerate(range(first, first + 4 * kind.bd_words, 4))
            words = {word: op.data[covered.index(at)] for word, at in offsets if at in covered}
            if text := _nonzero(wording.field_values(kind.bd_fields, words)):
                yield f"bd {bd}: {text}"
    for direction, queues in zip(hw.tiles.DIRECTIONS, kind.queue_offsets, strict=True):
        for channel, at in enumerate(queues):
            if at in covered:
                text = _register_fields(tile.address(at), op.data[covered.index(at)])
                yield f"{direction}{channel} queue:{text[1:]}"


def _polled(op: ops.MaskPoll32, family: str) -> str:
    """What a poll of a channel's status or of a lock waits for."""
    tile, offset = hw.Tile.split(op.addr)
    if any(offset in statuses for statuses in tile.kind.status_offsets):
        most = op.val | ~op.mask
        queued, running = (STATUS_FIELDS[name].of(most) for name in ("queue_size", "running"))
        if queued == running == 0:
            return "  (until the channel is idle)"
        return f"  (until at most {queued} are queued)" if queued < hw.tiles.QUEUE_DEPTH else ""
    register = hw.register_at(family, op.addr)
    if register and register.name == "LOCK_REQUEST":
        lock, acquire, value = lock_request(offset - register.offset)
        if not acquire:
            return f"  (release lock {lock} by {value})"
        return f"  (acquire lock {lock} when {f'>= {-value}' if value < 0 else f'== {value}'})"
    return ""
