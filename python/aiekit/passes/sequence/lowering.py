"""One sequence through all the passes of this folder, in aiecc's order."""

from aiekit.ir.dialects.aie import aie
from aiekit.ir.dialects.aie.aiex_dma import Guard
from aiekit.ir.editing import erase
from aiekit.ir.nesting import children
from aiekit.ir.rewrite.folding import Constants, simplify
from aiekit.passes.sequence.assign_bd_ids import AssignBdIds
from aiekit.passes.sequence.canonicalize import drop_repeated_loads, linearize
from aiekit.passes.sequence.decompose import DecomposeLargeBds
from aiekit.passes.sequence.dma_to_npu import DmaToNpu
from aiekit.passes.sequence.host import Host
from aiekit.passes.sequence.lower_channel_reset import LowerChannelReset
from aiekit.passes.sequence.lower_core_reset import LowerCoreReset
from aiekit.passes.sequence.lower_set_lock import LowerSetLock
from aiekit.passes.sequence.materialize_chains import MaterializeChains
from aiekit.passes.sequence.substitute_allocations import SubstituteAllocations
from aiekit.passes.sequence.tasks_to_npu import TasksToNpu

_TO_WRITES = (
    DecomposeLargeBds(),
    AssignBdIds(),
    TasksToNpu(),
    LowerChannelReset(),
    DmaToNpu(),
    LowerSetLock(),
    LowerCoreReset(),
)


def straighten(sequence: aie.RuntimeSequence, host: Host) -> None:
    """The steps up to `canonicalize`, which need no value to be known."""
    MaterializeChains().lower(sequence, host)
    SubstituteAllocations().lower(sequence, host)
    simplify(sequence, branches=True, loops=True)
    drop_repeated_loads(sequence)
    linearize(sequence)


def lower_to_writes(sequence: aie.RuntimeSequence, host: Host) -> None:
    """The rest, for a sequence that is straight and has no unknown value."""
    for guard in children(sequence, Guard):
        guard.check(host.symbols)
        erase(guard)
    entry = sequence.body.first_block
    host.constants = None if entry is None else Constants(entry)
    for step in _TO_WRITES:
        step.lower(sequence, host)
    host.constants = None
