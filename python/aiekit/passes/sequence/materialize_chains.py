"""`--aie-materialize-bd-chains`."""

from dataclasses import dataclass

from aiekit.ir.declare.op import Op
from aiekit.ir.dialects.aie import aie
from aiekit.ir.dialects.aie.aie_dma import BdChain
from aiekit.ir.dialects.aie.aiex_tasks import AnyStartChain, StartChain, StartChainFor, StartTask
from aiekit.ir.editing import erase
from aiekit.ir.nesting import children, descendants
from aiekit.ir.rewrite.cloning import Cloner
from aiekit.ir.rewrite.folding import replace_uses
from aiekit.passes.sequence.emitter import Emitter
from aiekit.passes.sequence.host import Host, SequencePass
from aiekit.passes.sequence.substitute_allocations import channel_of, task_like


@dataclass(frozen=True)
class MaterializeChains(SequencePass):
    """Turn each start of a named BD chain into a task that is configured and started."""

    def lower(self, sequence: aie.RuntimeSequence, host: Host) -> None:
        for start in descendants(sequence, AnyStartChain):
            chain = host.symbols.lookup(host.device, start.symbol)
            if not isinstance(chain, BdChain):
                raise start.error(f"names @{start.symbol}, which is no 'aie.bd_chain'")
            chain.check_call(start, start.args)
            if isinstance(start, StartChainFor):
                channel = channel_of(host.allocation(start, start.alloc))
            else:
                assert isinstance(start, StartChain)
                channel = {key: getattr(start, key) for key in ("tile", "direction", "channel")}
            cloner = Cloner(dict(zip(chain.arguments, start.args, strict=True)))
            task = task_like(start, body=cloner.region(chain.body, keep_arguments=False), **channel)
            emit = Emitter(start)
            emit.add(task)
            emit.add(StartTask(task=task.result))
            replace_uses(start.result, task.result)
            erase(start)
            if isinstance(task.tile.owner, aie.Tile):
                _refuse_distant(task, task.tile.owner)


def _refuse_distant(task: Op, here: aie.Tile) -> None:
    """A chain belongs to no tile, so only now can its buffers and locks be out of reach."""
    for user in children(task, Op):
        for used in (value.owner for value in user.operands):
            there = used.tile.owner if isinstance(used, aie.Buffer | aie.Lock) else None
            if isinstance(there, aie.Tile):
                assert isinstance(used, Op)
                if abs(there.col - here.col) + abs(there.row - here.row) > 1:
                    error = used.error(f"is unreachable from tile ({here.col}, {here.row})")
                    raise error.note(user, "this user of it runs there")
