"""`--aie-legalize-ctrl-packet`."""

from dataclasses import dataclass

from aiekit.config.device.packets import split
from aiekit.config.device.writes import WORD_BYTES
from aiekit.hw.packets import MAX_PACKET_WORDS
from aiekit.ir.declare.op import Op
from aiekit.ir.dialects.aie.reconfig import ControlPacket
from aiekit.ir.editing import insert_before, remove
from aiekit.ir.nesting import descendants
from aiekit.ir.session import Session
from aiekit.passes.base import Pass


@dataclass(frozen=True)
class LegalizeControlPackets(Pass):
    """Split control packets that carry more than four words."""

    def apply(self, root: Op, session: Session) -> None:
        for packet in descendants(root, ControlPacket):
            words = packet.data or ()
            if len(words) <= MAX_PACKET_WORDS:
                continue
            if (packet.address + WORD_BYTES * len(words) - 1) >> 32:
                raise packet.error("runs past the last 32-bit address")
            for address, data in split(packet.address, words):
                part = ControlPacket(
                    address=address,
                    opcode=packet.opcode,
                    stream_id=packet.stream_id,
                    data=data,
                    location=packet.location,
                )
                insert_before(packet, part)
            remove(packet)
