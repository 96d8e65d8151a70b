"""`--aie-assign-runtime-sequence-bd-ids`: the lowest id that is free and in a channel's reach."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from aiekit import hw
from aiekit.ir.declare.op import Op
from aiekit.ir.dialects.aie import aie
from aiekit.ir.dialects.aie.aie_dma import AnyDmaBd
from aiekit.ir.dialects.aie.aiex_tasks import AnyConfigureTask, AwaitTask, FreeTask, StartTask
from aiekit.ir.editing import erase
from aiekit.ir.nesting import children, descendants
from aiekit.ir.rewrite.evaluation import CONTROL_FLOW
from aiekit.passes.sequence.host import Host, SequencePass
from aiekit.passes.sequence.tasks import task_of


@dataclass(frozen=True)
class AssignBdIds(SequencePass):
    """Number the BDs of tasks in program order. An await or a free gives a task's ids back."""

    def lower(self, sequence: aie.RuntimeSequence, host: Host) -> None:
        ops = descendants(sequence, Op)
        if any(op.name == "aiex.dma_bd_pool_pop" for op in ops):
            return  # it takes its ids at run time
        for op in ops:
            if isinstance(op, CONTROL_FLOW):
                raise op.error(
                    "is left in the sequence, but a stream has no control flow; if it depends only "
                    "on constants, run --aie-unroll-runtime-sequence-loops and --canonicalize first"
                )
        pools = _Pools(host, Counter(op.task.owner for op in ops if isinstance(op, StartTask)))
        for op in ops:
            if isinstance(op, AnyConfigureTask):
                pools.take(op)
            elif isinstance(op, StartTask) and isinstance(op.task.owner, AnyConfigureTask):
                pools.start(op.task.owner)
            elif isinstance(op, AwaitTask):
                pools.wait(op)
            elif isinstance(op, FreeTask):
                pools.give_back(op)
                erase(op)
            else:
                pools.static.follow(op)


class _Pools:
    def __init__(self, host: Host, starts: Counter[object]) -> None:
        self.host = host
        self.static = host.static_bds.restarted()
        self.starts_to_come = starts
        self.owners: defaultdict[hw.Tile, dict[int, Op]] = defaultdict(dict)
        self.tokens: Counter[tuple[hw.Tile, str, int]] = Counter()
        self.awaited: set[Op] = set()
        self.freed: set[Op] = set()

    def take(self, task: AnyConfigureTask) -> None:
        tile = self.host.tile(task, task.tile)
        owners, bds = self.owners[tile], children(task, AnyDmaBd)
        for bd in bds:
            if bd.bd_id is not None:
                if bd.bd_id in owners:
                    raise task.error(
                        f"asks for BD {bd.bd_id} of {tile}, which is already in use; "
                        "await or free the task that has it first"
                    )
                owners[bd.bd_id] = task
        channels = tile.kind.channel_bds  # a channel or id that the tile lacks is refused later
        reach, static = channels[task.channel % len(channels)], self.static.on(tile)
        free = (number for number in reach if number not in owners and number not in static)
        for bd in bds:
            if bd.bd_id is None:
                if (number := next(free, None)) is None:
                    held = len(static.intersection(reach))
                    raise task.error(
                        f"finds all {len(reach)} BDs of {task.direction} channel {task.channel} on "
                        f"{tile} in use"
                        + f", {held} of them by the device's DMAs" * bool(held)
                        + "; await or free a task first"
                    )
                bd.bd_id, owners[number] = number, task

    def _channel(self, task: AnyConfigureTask) -> tuple[hw.Tile, str, int]:
        return self.host.tile(task, task.tile), task.direction, task.channel

    def start(self, task: AnyConfigureTask) -> None:
        self.starts_to_come[task] -= 1
        self.tokens[self._channel(task)] += task.issue_token

    def wait(self, op: AwaitTask) -> None:
        task = task_of(op)
        if task.issue_token:  # if not, the lowering of tasks refuses it
            tile, direction, number = channel = self._channel(task)
            if not self.tokens[channel]:
                raise op.error(
                    f"would block forever: no task that issues a token is under way on {tile} "
                    f"{direction}{number}"
                )
            self.tokens[channel] -= 1
        self.give_back(op)
        self.awaited.add(task)

    def give_back(self, op: AwaitTask | FreeTask) -> None:
        """Only the ids that the task still holds, and none while it is to be started again."""
        task = task_of(op)
        if task in self.freed and task not in self.awaited:
            raise op.error("names a task whose BDs have been freed already")
        if self.starts_to_come[task] > 0:
            return
        self.freed.add(task)
        owners = self.owners[self._channel(task)[0]]
        for bd in children(task, AnyDmaBd):
            if bd.bd_id is not None and owners.get(bd.bd_id) is task:
                del owners[bd.bd_id]
