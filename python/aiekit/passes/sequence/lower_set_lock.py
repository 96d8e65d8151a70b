"""`--aie-lower-set-lock`."""

from dataclasses import dataclass

from aiekit.config.device import storage
from aiekit.config.device.design import defined_by
from aiekit.hw.tiles import MAX_LOCK_VALUE
from aiekit.ir.dialects.aie import aie
from aiekit.ir.dialects.aie.aiex_tasks import AnySetLock
from aiekit.ir.editing import erase
from aiekit.ir.nesting import descendants
from aiekit.ir.rewrite.arithmetic import signed
from aiekit.passes.sequence.host import Host, SequencePass


@dataclass(frozen=True)
class LowerSetLock(SequencePass):
    """Turn each set_lock into a write."""

    def lower(self, sequence: aie.RuntimeSequence, host: Host) -> None:
        for op in descendants(sequence, AnySetLock):
            lock, value = defined_by(op, op.lock, aie.Lock), op.constant("value")
            tile = host.tile(op, lock.tile)
            if value is None:
                raise op.error("needs a constant value")
            if value > MAX_LOCK_VALUE:
                raise op.error(f"sets {signed(value, 32)}, but a lock holds 0 to {MAX_LOCK_VALUE}")
            if lock.lock_id is None:
                raise op.error(
                    "needs a lock with an id; run upstream's --aie-assign-lock-ids first"
                )
            host.emitter(op).write(tile.kind.lock_offsets[storage.lock_id(lock, tile)], value, tile)
            erase(op)
