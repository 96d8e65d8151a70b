"""Ways to break a pair of configuration and stream. Each yields one maker for each place."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from aiekit import hw, txn
from aiekit.hw.switches import SWITCHES
from aiekit.txn import ops

TOKEN = hw.SHIM.queue_fields["token"].mask
QUEUES = {
    offset: (direction, channel)
    for direction, offsets in enumerate(hw.SHIM.queue_offsets)
    for channel, offset in enumerate(offsets)
}


class Push(NamedTuple):
    """A shim transfer: its push, the block write of its BD, and the sync that takes its token."""

    op: ops.Write32
    bd: ops.BlockWrite
    patches: list[ops.AddressPatch]
    sync: ops.Sync | None
    tile: hw.Tile
    direction: int
    channel: int


class Pair(NamedTuple):
    configuration: txn.Stream
    stream: txn.Stream

    def syncs(self) -> list[ops.Sync]:
        return [op for op in self.stream.ops if isinstance(op, ops.Sync)]

    def pushes(self) -> list[Push]:
        found, blocks, patches, syncs = [], {}, {}, self.syncs()
        for op in self.stream.ops:
            if isinstance(op, ops.BlockWrite):
                blocks[op.addr], patches[op.addr] = op, []
            elif isinstance(op, ops.AddressPatch):
                patches.get(op.addr - 4, []).append(op)
            elif isinstance(op, ops.Write32):
                tile, offset = hw.Tile.split(op.addr)
                address = tile.address(hw.SHIM.bd_offsets[op.val & 15])
                if tile.kind is hw.SHIM and offset in QUEUES and address in blocks:
                    place = (*tile, *QUEUES[offset])
                    own = (s for s in syncs if (s.col, s.row, s.direction, s.channel) == place)
                    if sync := next(own, None) if op.val & TOKEN else None:
                        syncs = [other for other in syncs if other is not sync]
                    found.append(
                        Push(op, blocks[address], patches[address], sync, tile, *QUEUES[offset])
                    )
        return found


class Mutant(NamedTuple):
    pair: Pair
    ops: Sequence[int] = ()
    """The changed ops and those of the same transfer, as the mutant numbers them."""
    tile: hw.Tile | None = None
    """Where the design was changed, or a push left out."""


Makers = Iterator[Callable[[], Mutant]]


def rebuilt(
    stream: txn.Stream, changes: Mapping[int, Sequence[ops.Op]]
) -> tuple[txn.Stream, dict[int, int]]:
    """The stream with some ops replaced by others, and the new index of each op by its old one."""
    builder, moved = txn.Builder(stream.header), {}
    for op in stream.ops:
        for each in changes.get(op.index, [op]):
            moved[each.index] = builder.op_count
            builder.append(each)
    return builder.finish(), moved


def edit(pair: Pair, push: Push, changes: Mapping[int, Sequence[ops.Op]]) -> Mutant:
    stream, moved = rebuilt(pair.stream, changes)
    blamed = [op.index for op in (push.bd, push.op, push.sync) if op]
    gone = None if push.op.index in moved else push.tile
    return Mutant(Pair(pair.configuration, stream), [moved[i] for i in blamed if i in moved], gone)


def in_stream(
    change: Callable[[Pair, Push], Mapping[int, Sequence[ops.Op]] | None],
) -> Callable[[Pair], Makers]:
    def makers(pair: Pair) -> Makers:
        for push in pair.pushes():
            if changes := change(pair, push):
                yield partial(edit, pair, push, changes)

    return makers


def changed(*new: ops.Op | None) -> dict[int, list[ops.Op]]:
    return {op.index: [op] for op in new if op}


def other_channel(_: Pair, push: Push) -> dict:
    channel = 1 - push.channel
    address = push.tile.address(hw.SHIM.queue_offsets[push.direction][channel])
    return changed(
        replace(push.op, addr=address), push.sync and replace(push.sync, channel=channel)
    )


def other_direction(_: Pair, push: Push) -> dict:
    direction = 1 - push.direction
    address = push.tile.address(hw.SHIM.queue_offsets[direction][push.channel])
    return changed(
        replace(push.op, addr=address), push.sync and replace(push.sync, direction=direction)
    )


def other_column(pair: Pair, push: Push) -> dict:
    col = (push.tile.col + 1) % max(pair.stream.header.num_cols, 2)
    writes = [push.bd, *push.patches, push.op]
    moved = [replace(op, addr=hw.Tile(col, 0).address(hw.Tile.split(op.addr)[1])) for op in writes]
    return changed(*moved, push.sync and replace(push.sync, col=col))


def resized(push: Push, length: int) -> dict:
    return changed(replace(push.bd, data=(length, *push.bd.data[1:])))


def length(direction: int, scale: Callable[[int], int]) -> Callable[[Pair, Push], dict | None]:
    def change(_: Pair, push: Push) -> dict | None:
        words = scale(push.bd.data[0])
        return resized(push, words) if push.direction == direction and words > 0 else None

    return change


def other_bd(_: Pair, push: Push) -> dict:
    return changed(replace(push.op, val=push.op.val ^ 8))


def no_token(_: Pair, push: Push) -> dict | None:
    return push.sync and changed(replace(push.op, val=push.op.val & ~TOKEN))


def sync_on_other_channel(_: Pair, push: Push) -> dict | None:
    return push.sync and changed(replace(push.sync, channel=1 - push.channel))


def input_after_the_wait(pair: Pair, push: Push) -> dict | None:
    later = (sync for sync in pair.syncs() if sync.index > push.op.index and sync.direction == 0)
    if push.direction == 0 or (sync := next(later, None)) is None:
        return None
    return {push.op.index: [], sync.index: [sync, push.op]}


def no_input(_: Pair, push: Push) -> dict | None:
    dropped = [op.index for op in (push.op, push.sync) if op]
    return {index: [] for index in dropped} if push.direction == 1 else None


def in_design(chosen: Callable[[hw.Tile, int, int], bool]) -> Callable[[Pair], Makers]:
    """Drops the writes to one register. `chosen` sees its tile, its offset and the value."""

    def drop(pair: Pair, address: int) -> Mutant:
        gone = {
            op.index: [] for op in pair.configuration.ops if getattr(op, "addr", None) == address
        }
        configuration, _ = rebuilt(pair.configuration, gone)
        return Mutant(Pair(configuration, pair.stream), tile=hw.Tile.split(address)[0])

    def makers(pair: Pair) -> Makers:
        writes = [
            op for op in pair.configuration.ops if isinstance(op, ops.Write32 | ops.MaskWrite32)
        ]
        for address in dict.fromkeys(
            op.addr for op in writes if chosen(*hw.Tile.split(op.addr), op.val)
        ):
            yield partial(drop, pair, address)

    return makers


def is_lock(kind: hw.TileKind) -> Callable[[hw.Tile, int, int], bool]:
    return lambda tile, offset, value: (
        tile.kind is kind and offset in kind.lock_offsets and value > 0
    )


WAYS = {
    "another channel": in_stream(other_channel),
    "another direction": in_stream(other_direction),
    "another column": in_stream(other_column),
    "another BD": in_stream(other_bd),
    "an input 4 bytes short": in_stream(length(1, lambda words: words - 1)),
    "an input of half the length": in_stream(length(1, lambda words: words // 2)),
    "an output 4 bytes long": in_stream(length(0, lambda words: words + 1)),
    "an output of twice the length": in_stream(length(0, lambda words: 2 * words)),
    "no token": in_stream(no_token),
    "a sync on another channel": in_stream(sync_on_other_channel),
    "an input after the wait": in_stream(input_after_the_wait),
    "an input left out": in_stream(no_input),
    "a switch port dropped": in_design(
        lambda t, offset, _: offset in SWITCHES[t.kind].masters.values()
    ),
    "a shim's mux dropped": in_design(
        lambda t, offset, _: t.kind is hw.SHIM and offset >> 3 == 0x1F000 >> 3
    ),
    "a channel's start dropped": in_design(
        lambda t, offset, _: any(offset in q for q in t.kind.queue_offsets)
    ),
    "a mem tile's lock left at 0": in_design(is_lock(hw.MEM)),
    "a core tile's lock left at 0": in_design(is_lock(hw.CORE)),
}
