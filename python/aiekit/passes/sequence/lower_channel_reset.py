"""`--aie-lower-dma-channel-reset`."""

from dataclasses import dataclass

from aiekit import hw
from aiekit.hw.tiles import CHANNEL_RESET, DIRECTIONS
from aiekit.ir.declare.op import Op
from aiekit.ir.dialects.aie import aie
from aiekit.ir.dialects.aie.aie_objectfifo import RearmBinding
from aiekit.ir.dialects.aie.aiex_tasks import ChannelReset, ChannelResetFor, SetLock
from aiekit.ir.editing import erase
from aiekit.ir.nesting import children, descendants
from aiekit.ir.session import Session
from aiekit.passes.sequence.host import Host, SequencePass, control_offset, devices_in


@dataclass(frozen=True)
class LowerChannelReset(SequencePass):
    """Turn a channel's reset into mask writes, and a FIFO's into resets, lock values and pushes."""

    def apply(self, root: Op, session: Session) -> None:
        super().apply(root, session)
        for device in devices_in(root):
            for binding in children(device, RearmBinding):
                erase(binding)

    def lower(self, sequence: aie.RuntimeSequence, host: Host) -> None:
        for op in descendants(sequence, Op):
            if isinstance(op, ChannelReset):
                _reset(op, host, host.tile(op, op.tile), op.direction, op.channel)
                erase(op)
            elif isinstance(op, ChannelResetFor):
                _rearm(op, host)
                erase(op)


def _reset(op: Op, host: Host, tile: hw.Tile, direction: str, channel: int) -> None:
    if tile.kind is hw.SHIM:
        raise op.error(f"names {tile}, but a shim's channels have no reset bit")
    host.emitter(op).pulse(tile, control_offset(op, tile, direction, channel), CHANNEL_RESET)


def _rearm(op: ChannelResetFor, host: Host) -> None:
    """A channel starts again only once every lock of the FIFO has its first value back."""
    binding = host.symbols.lookup(host.device, op.objfifo)
    if not isinstance(binding, RearmBinding):
        raise op.error(
            f"names @{op.objfifo}, which is no '{RearmBinding.name}'; "
            "run upstream's --aie-objectFifo-stateful-transform first"
        )
    if binding.head_bd_ids is None or binding.repeat_counts is None:
        raise op.error(
            f"needs the first BDs and repeat counts of @{op.objfifo}; "
            "run upstream's --aie-assign-bd-ids first"
        )
    tiles = [host.tile(op, tile) for tile in binding.tiles]
    directions = [DIRECTIONS[number] for number in binding.channel_dirs]
    channels = list(zip(tiles, directions, binding.channel_indices, strict=True))
    for channel in channels:
        _reset(op, host, *channel)
    emit = host.emitter(op)
    for lock, value in zip(binding.locks, binding.lock_inits, strict=True):
        emit.add(SetLock(lock=lock, value=value))
    for channel, bd, repeats in zip(
        channels, binding.head_bd_ids, binding.repeat_counts, strict=True
    ):
        emit.push(*channel, bd, repeats, token=False)
