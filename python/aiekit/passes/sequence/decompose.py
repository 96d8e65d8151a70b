"""`--aie-decompose-large-dma-bd`. The patterns are cut by `txn.build.decomposition`."""

from dataclasses import dataclass

from aiekit.ir.dialects.aie import aie
from aiekit.passes.sequence.host import Host, SequencePass
from aiekit.passes.sequence.split_memcpys import split_memcpys
from aiekit.passes.sequence.split_tasks import split_tasks


@dataclass(frozen=True)
class DecomposeLargeBds(SequencePass):
    """Make patterns that exceed a BD's fields fit, by factoring dimensions or by several BDs."""

    def lower(self, sequence: aie.RuntimeSequence, host: Host) -> None:
        split_tasks(sequence, host)
        split_memcpys(sequence, host)
