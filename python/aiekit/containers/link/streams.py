"""What the linker knows of an input stream. Each is studied once, however many steps run it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple

from aiekit import hw
from aiekit._native import containers as _native
from aiekit.containers.formats.elf import unfold
from aiekit.containers.link.ranges import MAX_RUNS, Range, Ranges, ranges_of
from aiekit.errors import Error
from aiekit.txn import Stream, Transfer, ops
from aiekit.txn.reports.summaries import summary
from aiekit.txn.transfers import Flow, endpoint

HEADER_BYTES = 16

_pattern = attrgetter(
    *("arg", "direction", "offset_bytes", "adjusted"),
    *("sizes", "strides", "length_words", "iteration", "repeat"),
)

Run = tuple[int, int, int]
"""The index and the byte offset of a first op, and a number of ops."""


class Need(NamedTuple):
    """The size that an argument must have."""

    size_bytes: int
    exact: bool
    """False for a lower bound, where the stream does not tell all."""


@dataclass(eq=False)
class Footprint:
    """The bytes of one argument that a stream reads and writes."""

    reads: Ranges = field(default_factory=Ranges)
    writes: Ranges = field(default_factory=Ranges)
    known: bool = True
    """False if it touches more, which cannot be listed."""


class Piece(NamedTuple):
    """A load that the stream holds, if any, and the ops up to its next."""

    pdi_id: int | None
    run: Run


class InputStream:
    """`stream` is unfolded, so its offsets are the true ones."""

    def __init__(self, stream: Stream, flow: Flow | None, *, has_packets: bool) -> None:
        self.stream = unfold(stream, flow=flow)
        self.has_packets = has_packets
        figures = summary(self.stream, "elf")
        self.family: str | None = figures["device"]
        self.columns: int = figures["cols"]
        self.op_counts: dict[str, int] = figures["op_counts"]
        self.needs = {it["arg"]: Need(it["bytes"], it["exact"]) for it in figures["arguments"]}
        """By argument, for each that is patched."""

    @cached_property
    def pieces(self) -> list[Piece]:
        pieces = []
        pdi_id, index, offset = None, 0, HEADER_BYTES
        all_ops = self.stream.ops
        for load in self._all(ops.LoadPdi.name):
            assert isinstance(load, ops.LoadPdi) and load.index is not None
            pieces.append(Piece(pdi_id, (index, offset, load.index - index)))
            pdi_id, index = load.id, load.index + 1
            offset = all_ops[index].offset or 0 if index < len(all_ops) else 0
        pieces.append(Piece(pdi_id, (index, offset, len(all_ops) - index)))
        return pieces

    @property
    def pdi_ids(self) -> list[int]:
        """Of the loads that it holds."""
        return [piece.pdi_id for piece in self.pieces if piece.pdi_id is not None]

    @cached_property
    def last_offsets(self) -> dict[int, int]:
        """The highest offset in the patches of each argument. Refuses what no ELF can hold."""
        if preempt := next(self._all(ops.Preempt.name), None):
            raise Error(
                f"op {preempt.index} is a preempt op, whose save and restore code belongs to one "
                "design; build the stream without preemption"
            )
        offsets: dict[int, int] = {}
        for site in _native.relocation_sites(self.stream):
            if len(site) == 2:
                raise Error(f"op {site[0]}: {site[1]}")
            _, _, _, target, addend, _ = site
            if isinstance(target, int):
                offsets[target] = max(offsets.get(target, 0), addend)
        return offsets

    @cached_property
    def footprints(self) -> dict[int, Footprint]:
        footprints = {arg: Footprint(known=need.exact) for arg, need in self.needs.items()}
        touched: dict[tuple[int, bool], list[Range]] = {}
        # A matrix is often read many times by the same transfers.
        for transfer in {_pattern(each): each for each in self.transfers()}.values():
            if transfer.arg is not None and footprints[transfer.arg].known:
                own = touched.setdefault((transfer.arg, writes(transfer)), [])
                found = ranges_of(transfer, most=MAX_RUNS - len(own))
                footprints[transfer.arg].known = found is not None
                own += found or ()
        for arg, footprint in footprints.items():
            if footprint.known:
                footprint.reads = Ranges(touched.get((arg, False), ()))
                footprint.writes = Ranges(touched.get((arg, True), ()))
        return footprints

    def transfers(self) -> list[Transfer]:
        return self.stream.transfers(flow="elf")

    def unfinished(self) -> str | None:
        """Why the stream may still be at work when its last op is over."""
        loose = next((it for it in self.transfers() if writes(it) and it.waited_at is None), None)
        if loose:
            return f"nothing waits for what op {loose.op} receives on {endpoint(loose)}"
        all_ops = self.stream.ops
        if len(all_ops) and not isinstance(all_ops[-1], ops.Sync | ops.MergeSync | ops.LoadPdi):
            return f"it ends in {all_ops[-1].name}, and not in a sync"
        return None

    def packet_ids(self) -> dict[tuple[int, int], int | None]:
        """By the op that pushes it and its id, the packet id that each shim BD sends, if any."""
        shim, ids = hw.SHIM, {}
        latest: dict[int, int] = {}
        pushes: dict[int | None, list[Transfer]] = {}
        for transfer in self.transfers():
            pushes.setdefault(transfer.op, []).append(transfer)
        enable, number = shim.bd_fields["packet"], shim.bd_fields["packet_id"]
        for op in self.stream.ops:
            if isinstance(op, ops.BlockWrite):
                latest |= {op.addr + 4 * index: word for index, word in enumerate(op.data)}
            for transfer in pushes.get(op.index, ()):
                bd = hw.Tile(transfer.col, 0).address(shim.bd_offsets[transfer.bd])
                word = latest.get(bd + 4 * enable.word, 0)
                ids[transfer.op, transfer.bd] = number.of(word) if enable.of(word) else None
        return ids

    def _all(self, name: str) -> Iterator[ops.Op]:
        return (
            (op for op in self.stream.ops if op.name == name)
            if name in self.op_counts
            else iter(())
        )


def writes(transfer: Transfer) -> bool:
    return transfer.direction == "S2MM"
