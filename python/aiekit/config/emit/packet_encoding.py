"""The `aiex.control_packet` ops of a runtime sequence as the words that a tile reads."""

from aiekit import hw, txn
from aiekit.config.device.writes import WORD_BYTES
from aiekit.config.emit.encoding import Encoded
from aiekit.config.emit.inlining import host_of
from aiekit.config.emit.location_map import Entry
from aiekit.hw.packets import MAX_PACKET_WORDS, PACKET_HEADER_WORDS
from aiekit.ir.declare.op import Op
from aiekit.ir.dialects.aie import aie
from aiekit.ir.dialects.aie.aie_attributes import PacketInfo
from aiekit.ir.dialects.aie.reconfig import ControlPacket
from aiekit.ir.nesting import children


def encode_packets(sequence: aie.RuntimeSequence) -> Encoded[txn.ControlPackets]:
    """A packet is routed by the `controller_id` of its tile, in the sequence's own device."""
    routes = {
        hw.Tile(tile.col, tile.row): route.data
        for tile in children(host_of(sequence), aie.Tile)
        if isinstance(route := tile.get_attr_or_prop("controller_id"), PacketInfo)
    }
    ops = children(sequence, ControlPacket)
    packets = [_packet(op, routes) for op in ops]
    try:
        output = txn.ControlPackets(packets)
    except txn.EncodeError:
        for op, packet in zip(ops, packets, strict=True):
            try:
                txn.ControlPackets([packet])
            except txn.EncodeError as error:
                raise op.error(f"cannot be encoded: {error}") from error
        raise
    entries, start = [], 0
    for op, packet in zip(ops, packets, strict=True):
        size = WORD_BYTES * (PACKET_HEADER_WORDS + len(packet.data))
        entries.append(Entry(start, size, "CONTROL_PACKET", op.name, op.address, op.location, op))
        start += size
    others = [op for op in children(sequence, Op) if not isinstance(op, ControlPacket)]
    return Encoded(output, entries, [op for op in others if not op.pure])


def _packet(op: ControlPacket, routes: dict[hw.Tile, tuple[int, ...]]) -> txn.ControlPacket:
    data = tuple(word & 0xFFFF_FFFF for word in op.data or ())
    if len(data) > MAX_PACKET_WORDS:
        raise op.error(
            f"carries {len(data)} words, but a packet holds {MAX_PACKET_WORDS}; "
            "run --aie-legalize-ctrl-packet first"
        )
    tile, offset = hw.Tile.split(op.address)
    packet_type, packet_id = routes.get(tile, (0, 0))
    return txn.ControlPacket(
        offset,
        data,
        operation=op.opcode,
        stream_id=op.stream_id,
        packet_id=packet_id,
        packet_type=packet_type,
        beats=len(data) or op.length or 0,
    )
