"""Replacing a task's BD whose pattern does not fit by a chain of BDs that moves the same."""

from collections.abc import Iterator, Sequence
from math import prod
from typing import NamedTuple

from xdsl.ir import Block

from aiekit import hw
from aiekit.ir.declare.op import Op
from aiekit.ir.dialects.aie import aie
from aiekit.ir.dialects.aie.aie_dma import AnyDmaBd, NextBd
from aiekit.ir.dialects.aie.aiex_tasks import (
    AnyConfigureTask,
    ConfigureTaskFor,
    StartTask,
    TaskWithBody,
)
from aiekit.ir.dialects.mlir.arith import constant_value
from aiekit.ir.editing import erase, insert_before, remove
from aiekit.ir.nesting import children, descendants
from aiekit.ir.rewrite.cloning import Cloner, placed_like
from aiekit.passes.sequence.buffers import elem_bytes_of
from aiekit.passes.sequence.descriptors import fits
from aiekit.passes.sequence.emitter import Emitter
from aiekit.passes.sequence.host import Host
from aiekit.passes.sequence.tasks import Link, chain_of
from aiekit.txn.build.decomposition import (
    SLOTS,
    UNUSED,
    Dim,
    Limits,
    Piece,
    decompose,
    in_slots,
    limits_of,
    merged,
    moves_whole_words,
)


class _Plan(NamedTuple):
    """Each group of BDs stands for the old one, with its locks. The chain runs `runs` times."""

    groups: list[list[Piece]]
    runs: int


def split_tasks(sequence: aie.RuntimeSequence, host: Host) -> None:
    for task in descendants(sequence, TaskWithBody):
        for bd in children(task, AnyDmaBd):
            if bd.is_constant() and bd.pad_dimensions is None and (tile := _tile_of(task, host)):
                _split(task, bd, tile, host)


def _tile_of(task: TaskWithBody, host: Host) -> hw.Tile | None:
    if isinstance(task, ConfigureTaskFor):
        place = host.allocation(task, task.alloc.root_reference.data).tile
    else:
        assert isinstance(task, AnyConfigureTask)
        place = task.tile
    return host.tile(task, place) if isinstance(place.owner, aie.Tile) else None


def _split(task: TaskWithBody, bd: AnyDmaBd, tile: hw.Tile, host: Host) -> None:
    """What is wrong in other ways than its size is left for the lowering of tasks to word."""
    dims, limits = bd.dims(), limits_of(tile.kind, elem_bytes_of(bd, bd.buffer))
    if not 0 < len(dims) <= SLOTS or fits(dims, tile, limits):
        return
    iteration, *run = in_slots(dims)
    if bd.length() != prod(size for size, _ in run):
        return
    assert bd.parent is not None
    chain = chain_of(task)
    link = chain[bd.parent]
    most = len(tile.kind.channel_bds[0]) - len(chain) + 1
    if iteration[0] == 1 or iteration[1] == 0:
        iteration = UNUSED  # the task's repeats do the rest
    pieces = limits.can_iterate(*iteration) and decompose(run, limits, iterate=False, most=most)
    if pieces:
        _rewrite(link, [_iterating(pieces, iteration)])
        return
    plans = []
    if len(chain) == 1 and link.following is None and (runs := _runs_of(task)):
        framed = bool(link.locks or bd.packet or _has_packet(task, host))
        plans = list(_with_other_runs(iteration, run, runs, limits, most, framed=framed))
    if plans:
        plan = min(plans, key=lambda plan: sum(map(len, plan.groups)))
        _set_runs(task, plan.runs)
        _rewrite(link, plan.groups)
    elif host.strict and moves_whole_words(dims, limits):
        raise bd.error(
            f"exceeds the fields of a BD, and fits no chain of up to {most} on {tile}; "
            "split it into several tasks"
        )


def _has_packet(task: TaskWithBody, host: Host) -> bool:
    if isinstance(task, ConfigureTaskFor):
        return host.allocation(task, task.alloc.root_reference.data).packet is not None
    return isinstance(task, AnyConfigureTask) and task.packet is not None


def _runs_of(task: TaskWithBody) -> int | None:
    """How often each start runs the task; None unless that is one known number."""
    users = (use.operation for use in task.result.uses)
    if any(isinstance(user, StartTask) and user.repeats for user in users):
        return None
    given = task.given("repeats")
    repeats = task.repeat_count if given is None else constant_value(given)
    return None if repeats is None or repeats < 0 else repeats + 1


def _set_runs(task: TaskWithBody, runs: int) -> None:
    given = task.given("repeats")
    if given is None:
        task.repeat_count = runs - 1
    else:
        count = Emitter(task).word(runs - 1)
        task.operands = [count if value is given else value for value in task.operands]


def _iterating(pieces: Sequence[Piece], iteration: Dim, offset: int = 0) -> list[Piece]:
    return [Piece(offset + start, (iteration, *dims[1:])) for start, dims in pieces]


def _with_other_runs(
    iteration: Dim, run: list[Dim], runs: int, limits: Limits, most: int, *, framed: bool
) -> Iterator[_Plan]:
    """Plans that change the task's repeats. Locks or a header make each run `framed`: it stays."""
    if iteration == UNUSED:
        if framed:
            return
        iteration, *run = merged(run)
        runs *= iteration[0]
    size, stride = iteration
    if not framed and runs % size == 0 and runs // size <= limits.runs:
        whole = decompose([iteration, *run], limits, iterate=False, most=most)
        yield from [_Plan([whole], runs // size)] if whole else ()
    pieces = decompose(run or [(1, 1)], limits, iterate=False, most=most) or []
    # Several BDs take turns, and each steps over the others' indices.
    for turns in range(1, most // len(pieces) + 1) if pieces else ():
        each = (size // turns, turns * stride) if size > turns else UNUSED
        divides = size % turns == runs % turns == 0
        if divides and limits.can_iterate(*each) and runs // turns <= limits.runs:
            groups = [_iterating(pieces, each, turn * stride) for turn in range(turns)]
            yield _Plan(groups, runs // turns)


def _rewrite(link: Link, groups: list[list[Piece]]) -> None:
    """A group's first BD acquires, and its last releases."""
    model, base = link.bd, link.bd.offset_elems()
    block = model.parent
    assert block is not None and block.parent is not None and isinstance(block.last_op, Op)
    cloner, end, bd = Cloner({}), block.last_op, model
    for group in groups:
        for piece in group:
            if bd is not model:
                following = Block()
                block.parent.insert_block_after(following, block)
                insert_before(end, placed_like(model, NextBd(dest=following)))
                remove(end)
                following.add_op(end)
                block = following
            chained = bd is not model
            bd = cloner.op(model)
            bd.bd_id = None if chained else model.bd_id
            bd.next_bd_id = None
            length = prod(size for size, _ in piece.dims[1:])
            if max(abs(base + piece.offset), length) >> 31:
                raise model.error("splits into an offset or a length beyond 31 bits")
            bd.set_layout(base + piece.offset, length, piece.dims)
            if link.locks:
                acquire = cloner.op(link.locks[0])
                if piece is not group[0]:
                    acquire.acq_en = False
                insert_before(end, acquire)
            insert_before(end, bd)
            if link.locks and piece is group[-1]:
                insert_before(end, cloner.op(link.locks[1]))
            elif link.locks:
                emit = Emitter(end, link.locks[1])
                emit.add(aie.UseLock(lock=link.locks[1].lock, action="Release", value=emit.word(0)))
    bd.next_bd_id = model.next_bd_id
    for op in (model, *link.locks):
        erase(op)
