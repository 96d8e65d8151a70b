"""`--aie-unroll-runtime-sequence-loops`."""

from dataclasses import dataclass

from aiekit.ir.dialects.aie import aie
from aiekit.ir.rewrite.folding import fold
from aiekit.passes.sequence.host import Host, SequencePass


@dataclass(frozen=True)
class UnrollLoops(SequencePass):
    """Unroll the loops of runtime sequences whose trips follow from constants."""

    def lower(self, sequence: aie.RuntimeSequence, host: Host) -> None:
        fold(sequence, loops=True)
