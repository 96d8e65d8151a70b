"""A plain DMA for the tests. It shares only the table of BD fields with the lowering.

A task stays in its queue until a wait proves it finished, and its BDs are read only then. So a BD
that is written too early is caught, and would also give the wrong addresses.
"""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from aiekit import hw
from aiekit.txn import ops


class Run(NamedTuple):
    """One run of one BD. Addresses count words, from the argument's start if there is one."""

    bd: int
    arg: int | None
    addresses: np.ndarray
    fields: dict


class Dma:
    def __init__(self, stream):
        self.runs = defaultdict(list)
        """By (tile, direction, channel), in order."""
        self._words = defaultdict(int)
        self._patches = {}
        self._queues = defaultdict(list)
        for op in stream.ops:
            self._step(op)
        self.unwaited_tokens = sum(token for queue in self._queues.values() for *_, token in queue)
        for channel, queue in self._queues.items():
            while queue:
                self._finish(channel)

    def addresses(self, tile, direction, channel=0):
        return np.concatenate([run.addresses for run in self.runs[tile, direction, channel]])

    def _step(self, op):
        if isinstance(op, ops.BlockWrite):
            for index, word in enumerate(op.data):
                self._write(op.addr + 4 * index, int(word))
        elif isinstance(op, ops.MaskWrite32):
            self._write(op.addr, self._words[op.addr] & ~op.mask | op.val)
        elif isinstance(op, ops.Write32):
            self._write(op.addr, op.val)
        elif isinstance(op, ops.AddressPatch):
            self._write(op.addr, 0)
            self._patches[op.addr] = op.arg_idx, op.arg_plus // 4
        elif isinstance(op, ops.Sync):
            channel = hw.Tile(op.col, op.row), ("S2MM", "MM2S")[op.direction], op.channel
            assert any(token for *_, token in self._queues[channel]), "a wait would never end"
            while not self._finish(channel):
                pass

    def _write(self, address, value):
        tile, offset = hw.Tile.split(address)
        kind = tile.kind
        for (place, *_), queue in self._queues.items():
            for head, *_ in queue if place == tile else ():
                for bd in self._chain(tile, head):
                    assert not 0 <= offset - kind.bd_offsets[bd] < 4 * kind.bd_words, "BD in use"
        self._words[address] = value
        self._patches.pop(address, None)
        for direction, offsets in zip(("S2MM", "MM2S"), kind.queue_offsets, strict=True):
            if offset in offsets:
                bd, repeat, token = (
                    kind.queue_fields[f].of(value) for f in ("bd", "repeat", "token")
                )
                channel = offsets.index(offset)
                assert set(self._chain(tile, bd)) <= set(kind.channel_bds[channel])
                self._queues[tile, direction, channel].append((bd, repeat, token))

    def _place(self, tile, bd, field):
        return tile.address(tile.kind.bd_offsets[bd] + 4 * field.word)

    def _fields(self, tile, bd):
        fields = tile.kind.bd_fields.items()
        return {name: at.of(self._words[self._place(tile, bd, at)]) for name, at in fields}

    def _chain(self, tile, bd):
        chain = [bd]
        while (fields := self._fields(tile, chain[-1]))["use_next"] and fields["next"] not in chain:
            chain.append(fields["next"])
        return chain

    def _finish(self, channel):
        tile = channel[0]
        head, repeat, token = self._queues[channel].pop(0)
        chain = self._chain(tile, head)
        for _ in range(repeat + 1):
            self.runs[channel] += [self._run(tile, bd) for bd in chain]
        return token

    def _run(self, tile, bd):
        fields = self._fields(tile, bd)
        assert fields["valid"]
        if tile.kind is hw.SHIM:
            arg, start = self._patches[self._place(tile, bd, tile.kind.bd_fields["address_low"])]
        else:
            arg, start = None, fields["address"]
        start += fields["iteration_current"] * (fields["iteration_step"] + 1)
        count, addresses = np.arange(fields["length"]), start
        for axis in range(4):
            wrap, step = fields.get(f"d{axis}_wrap", 0), fields[f"d{axis}_step"] + 1
            addresses = addresses + step * (count % wrap if wrap else count)
            if not wrap:
                break
            count //= wrap
        field = tile.kind.bd_fields["iteration_current"]
        following = (fields["iteration_current"] + 1) % (fields["iteration_wrap"] + 1)
        self._words[self._place(tile, bd, field)] += (
            following - fields["iteration_current"] << field.lsb
        )
        return Run(bd, arg, addresses, fields)
