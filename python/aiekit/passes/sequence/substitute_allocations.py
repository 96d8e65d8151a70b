"""`--aie-substitute-shim-dma-allocations`."""

from dataclasses import dataclass
from typing import Any

from aiekit.ir.dialects.aie import aie
from aiekit.ir.dialects.aie.aie_dma import ShimDmaAllocation
from aiekit.ir.dialects.aie.aiex_tasks import ConfigureTask, ConfigureTaskFor, Task
from aiekit.ir.editing import erase
from aiekit.ir.nesting import descendants
from aiekit.ir.rewrite.folding import replace_uses
from aiekit.passes.sequence.emitter import Emitter
from aiekit.passes.sequence.host import Host, SequencePass


@dataclass(frozen=True)
class SubstituteAllocations(SequencePass):
    """Give each task that names a shim DMA allocation that tile, direction and channel."""

    def lower(self, sequence: aie.RuntimeSequence, host: Host) -> None:
        for named in descendants(sequence, ConfigureTaskFor):
            channel = channel_of(host.allocation(named, named.alloc.root_reference.data))
            body = named.detach_region(0)
            task = task_like(named, repeats=named.repeats, body=body, **channel)
            Emitter(named).add(task)
            replace_uses(named.result, task.result)
            erase(named)


def channel_of(allocation: ShimDmaAllocation) -> dict[str, Any]:
    """The fields of a task on an allocation's channel."""
    return {
        "tile": allocation.tile,
        "direction": allocation.channel_dir,
        "channel": allocation.channel_index,
        "packet": allocation.packet,
    }


def task_like(model: Task, **fields: Any) -> ConfigureTask:
    """A task with the token and the repeats of `model`."""
    return ConfigureTask(
        issue_token=model.issue_token or None, repeat_count=model.repeat_count or None, **fields
    )
