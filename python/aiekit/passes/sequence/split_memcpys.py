"""Replacing a `dma_memcpy_nd` whose pattern does not fit by several that move the same."""

from collections import defaultdict, deque
from collections.abc import Sequence

from xdsl.dialects.builtin import SymbolRefAttr

from aiekit import hw
from aiekit.hw.tiles import DIRECTIONS, QUEUE_DEPTH
from aiekit.ir.declare.op import Op
from aiekit.ir.dialects.aie import aie, aiex
from aiekit.ir.dialects.aie.aie_dma import AnyDmaBd, ShimDmaAllocation
from aiekit.ir.dialects.aie.aiex_dma import AnyWriteBd, DmaWait, Memcpy
from aiekit.ir.dialects.aie.aiex_tasks import AnyConfigureTask
from aiekit.ir.editing import erase, insert_before
from aiekit.ir.nesting import children, descendants
from aiekit.ir.rewrite.cloning import Cloner
from aiekit.passes.sequence.buffers import elem_bytes_of
from aiekit.passes.sequence.descriptors import fits
from aiekit.passes.sequence.host import Host
from aiekit.txn.build.decomposition import (
    UNUSED,
    Dim,
    Piece,
    decompose,
    fewest_pieces,
    limits_of,
    moves_whole_words,
)

_Channel = tuple[hw.Tile, str, int]


def split_memcpys(sequence: aie.RuntimeSequence, host: Host) -> None:
    lives = None
    # Last first, as upstream, which decides the ids.
    for op in reversed(descendants(sequence, Memcpy)):
        channel = _channel_of(op, host)
        pieces = channel and op.is_constant() and _pieces_of(op, channel, host)
        if not pieces:
            continue
        assert channel is not None
        ids = [op.id]
        if len(pieces) > 1:
            lives = lives or _Lives(sequence, host)
            ids = lives.take_ids(op, channel[0], len(pieces))
            # Every transfer to the host issues a token, so its wait has to take them all.
            if channel[1] == "S2MM" and (wait := lives.waits.get(op)):
                for _ in pieces[1:]:
                    insert_before(wait, Cloner({}).op(wait))
        if len(pieces) > QUEUE_DEPTH:
            host.warn(
                op,
                f"becomes {len(pieces)} pushes in a row, but a queue holds {QUEUE_DEPTH}; "
                "a task would be one chain of BDs",
            )
        for piece, number in zip(pieces, ids, strict=True):
            part = Cloner({}).op(op)
            part.set_pattern(*_placed(op, piece))
            part.id = number
            if piece is not pieces[-1] or not op.issue_token:
                part.properties.pop("issue_token", None)
            insert_before(op, part)
        erase(op)


def _channel_of(op: Memcpy | DmaWait, host: Host) -> _Channel | None:
    name = op.symbol if isinstance(op, DmaWait) else op.metadata.root_reference.data
    found = host.symbols.lookup(host.device, name)
    if isinstance(found, ShimDmaAllocation) and isinstance(found.tile.owner, aie.Tile):
        return host.shim(op, found), found.channel_dir, found.channel_index
    return None


def _pieces_of(op: Memcpy, channel: _Channel, host: Host) -> list[Piece] | None:
    tile, direction, _ = channel
    dims, limits = op.pattern()[1], limits_of(tile.kind, elem_bytes_of(op, op.memref))
    if fits(dims, tile, limits, repeats=True):
        return None
    most = len(tile.kind.bd_offsets)
    pieces = decompose(dims, limits, iterate=True, most=most)
    if pieces and len(pieces) > QUEUE_DEPTH and direction == "S2MM":
        return fewest_pieces(dims, limits, iterate=True, most=len(pieces)) or pieces
    if not pieces and host.strict and moves_whole_words(dims, limits):
        raise op.error(f"does not fit {most} BDs of {tile}; split it into several transfers")
    return pieces


def _placed(op: Memcpy, piece: Piece) -> tuple[list[int], list[Dim]]:
    """The offsets and dimensions of a piece. An offset counts strides of its own dimension."""
    (before, old), dims = op.pattern(), list(piece.dims)
    strides, offsets, rest = [stride for _, stride in dims], [0] * len(dims), 0
    terms = [(offset * stride, stride) for offset, (_, stride) in zip(before, old, strict=True)]
    terms.append((piece.offset, next((stride for size, stride in dims if size > 1), 0)))
    for term, own in terms:
        dividing = [stride for stride in (own, *strides) if stride and term % stride == 0]
        if stride := next((stride for stride in dividing if stride in strides), 0):
            offsets[strides.index(stride)] += term // stride
        else:
            rest += term
    if rest:
        if UNUSED not in dims[:-1]:
            raise op.error("does not fit a BD, and its parts would start between their strides")
        spare = dims.index(UNUSED)
        offsets[spare], dims[spare] = 1, (1, rest)
    return offsets, dims


class _Lives:
    """When each BD of a shim is in use: from its transfer to the wait that proves it finished."""

    def __init__(self, sequence: aie.RuntimeSequence, host: Host) -> None:
        ops = descendants(sequence, Op)
        self.waits: dict[Op, Op] = {}
        self._spans: dict[Op, slice] = {}
        self._busy: defaultdict[tuple[hw.Tile, int], bytearray]
        self._busy = defaultdict(lambda: bytearray(len(ops)))
        self._named: defaultdict[SymbolRefAttr, dict[int, int]] = defaultdict(dict)
        self._fixed: dict[Op, set[int]] = {}
        queues: defaultdict[_Channel | None, deque[Memcpy]] = defaultdict(deque)
        static, tiles = host.static_bds.restarted(), dict[Memcpy, hw.Tile]()
        for index, op in enumerate(ops):
            static.follow(op)
            if isinstance(op, Memcpy) and (channel := _channel_of(op, host)):
                queues[channel].append(op)
                tiles[op] = channel[0]
                self._spans[op] = slice(index, len(ops))
                self._fixed[op] = static.on(channel[0])
                self._count(op.metadata, op.id, 1)
            elif isinstance(op, DmaWait | aiex.AnySync) and (channel := _waited(op, host)):
                self._wait(op, index, queues[channel], every=channel[1] == "S2MM")
            for tile, number in _chosen_ids(op):
                self._mark(tile, number, slice(0, len(ops)))
        for op, tile in tiles.items():
            self._mark(tile, op.id, self._spans[op])

    def _count(self, name: SymbolRefAttr, number: int, change: int) -> None:
        self._named[name][number] = self._named[name].get(number, 0) + change

    def _mark(self, tile: hw.Tile, number: int, span: slice) -> None:
        self._busy[tile, number][span] = b"\1" * (span.stop - span.start)

    def _wait(self, wait: Op, index: int, queue: deque[Memcpy], *, every: bool) -> None:
        if every or any(op.issue_token for op in queue):
            while queue:
                op = queue.popleft()
                self._spans[op] = slice(self._spans[op].start, index)
                if every or op.issue_token:
                    self.waits[op] = wait
                    break

    def take_ids(self, op: Memcpy, tile: hw.Tile, count: int) -> list[int]:
        """Upstream's choice first: upwards from the op's own, past all that its channel names."""
        span, named = self._spans[op], self._named[op.metadata]
        self._count(op.metadata, op.id, -1)
        free = [
            number
            for number in range(len(tile.kind.bd_offsets))
            if number == op.id
            or not (
                number in self._fixed[op]
                or self._busy[tile, number].find(1, span.start, span.stop) >= 0
            )
        ]
        if len(free) < count:
            raise op.error(
                f"needs {count} BDs, but {tile} has {len(free)} that are free until its wait"
            )
        ids = sorted(free, key=lambda number: number < op.id or bool(named.get(number)))[:count]
        for number in ids:
            self._count(op.metadata, number, 1)
            self._mark(tile, number, span)
        return ids


def _waited(op: DmaWait | aiex.AnySync, host: Host) -> _Channel | None:
    if isinstance(op, DmaWait):
        return _channel_of(op, host)
    col, row, direction, channel = (op.constant(field) for field in op.FIELDS[:4])
    if col is None or row is None or channel is None or direction not in (0, 1):
        return None
    return hw.Tile(col, row), DIRECTIONS[direction], channel


def _chosen_ids(op: Op) -> Sequence[tuple[hw.Tile, int]]:
    """The BDs that an op of another kind asks for by number."""
    if isinstance(op, AnyWriteBd):
        numbers = op.numbers()
        return [(hw.Tile(numbers["column"], numbers["row"]), numbers["bd_id"])]
    if isinstance(op, AnyConfigureTask) and isinstance(place := op.tile.owner, aie.Tile):
        ids = (bd.bd_id for bd in children(op, AnyDmaBd))
        return [(hw.Tile(place.col, place.row), number) for number in ids if number is not None]
    return ()
