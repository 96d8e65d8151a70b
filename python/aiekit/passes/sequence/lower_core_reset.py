"""`--aie-lower-core-reset`."""

from dataclasses import dataclass

from aiekit import hw
from aiekit.hw import cores
from aiekit.ir.dialects.aie import aie
from aiekit.ir.dialects.aie.aiex_tasks import CoreReset
from aiekit.ir.editing import erase
from aiekit.ir.nesting import descendants
from aiekit.passes.sequence.host import Host, SequencePass


@dataclass(frozen=True)
class LowerCoreReset(SequencePass):
    """Turn each core_reset into mask writes that set and clear the core's reset bit."""

    def lower(self, sequence: aie.RuntimeSequence, host: Host) -> None:
        for op in descendants(sequence, CoreReset):
            tile = host.tile(op, op.tile)
            if tile.kind is not hw.CORE:
                raise op.error(f"names {tile}, which has no core")
            host.emitter(op).pulse(tile, cores.CONTROL_OFFSET, cores.RESET)
            erase(op)
