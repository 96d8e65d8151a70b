"""`--aie-ctrl-packet-to-dma`."""

from dataclasses import dataclass

from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType, SymbolRefAttr, i32

from aiekit import hw
from aiekit.hw.packets import PACKET_HEADER_WORDS
from aiekit.ir.dialects.aie import aie
from aiekit.ir.dialects.aie.aiex_dma import Memcpy
from aiekit.ir.dialects.aie.reconfig import ControlPacket
from aiekit.ir.editing import erase
from aiekit.ir.nesting import children
from aiekit.passes.sequence.host import Host, SequencePass


@dataclass(frozen=True)
class ControlPacketsToDma(SequencePass):
    """Send control packets from a new last argument, with a transfer and a sync for each batch."""

    def lower(self, sequence: aie.RuntimeSequence, host: Host) -> None:
        packets = children(sequence, ControlPacket)
        if not packets:
            return
        entry, target = sequence.body.blocks[0], host.target(packets[0])
        buffer = entry.insert_arg(MemRefType(i32, [DYNAMIC_INDEX]), len(entry.args))
        start = 0
        for batch in _batches(packets, joined=target.family != "npu1"):
            tile = host.tile_at(batch[0], *_tile_of(batch[0]))
            # The overlay shares a column's rows out among the shim's channels.
            channel = tile.row * len(hw.SHIM.channel_bds) // target.rows
            words = sum(PACKET_HEADER_WORDS + len(packet.data or ()) for packet in batch)
            emit = host.emitter(batch[0])
            emit.add(
                Memcpy(
                    memref=buffer,
                    static_offsets=(0, 0, 0, start),
                    static_sizes=(1, 1, 1, words),
                    static_strides=(0, 0, 0, 1),
                    metadata=SymbolRefAttr(f"ctrlpkt_col{tile.col}_mm2s_chan{channel}"),
                    id=0,
                    issue_token=True,
                )
            )
            emit.sync(hw.Tile(tile.col, 0), "MM2S", channel)
            start += words
        for packet in packets:
            erase(packet)


def _tile_of(packet: ControlPacket) -> hw.Tile:
    return hw.Tile.split(packet.address)[0]


def _batches(packets: list[ControlPacket], *, joined: bool) -> list[list[ControlPacket]]:
    """With `joined`, packets for one tile that stand side by side share a transfer."""
    batches: list[list[ControlPacket]] = []
    for packet in packets:
        last = batches[-1][-1] if joined and batches else None
        if last is not None and last.next_op is packet and _tile_of(last) == _tile_of(packet):
            batches[-1].append(packet)
        else:
            batches.append([packet])
    return batches
