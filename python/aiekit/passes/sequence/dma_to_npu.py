"""`--aie-dma-to-npu`."""

from collections.abc import Mapping
from dataclasses import dataclass

from xdsl.dialects.builtin import MemRefType

from aiekit import hw
from aiekit.config.device import storage
from aiekit.config.device.writes import WORD_BYTES, pack_word, words_to_bytes
from aiekit.config.emit.addresses import absolute_address, buffer_named
from aiekit.hw.tiles import DIRECTIONS, controller_mask
from aiekit.ir.declare import kinds
from aiekit.ir.declare.op import Op
from aiekit.ir.declare.type_rules import element
from aiekit.ir.dialects.aie import aie, aiex
from aiekit.ir.dialects.aie.aiex_dma import (
    PADDING_KEYS,
    AnyPushQueue,
    AnyRtpWrite,
    AnyWriteBd,
    DmaWait,
    Memcpy,
    RtpWrite,
)
from aiekit.ir.dialects.mlir import memref
from aiekit.ir.editing import erase
from aiekit.ir.nesting import descendants
from aiekit.passes.sequence import descriptors
from aiekit.passes.sequence.buffers import add_parameter, elem_bytes_of, host_buffer, patch_address
from aiekit.passes.sequence.host import Host, SequencePass, bd_address, control_offset


@dataclass(frozen=True)
class DmaToNpu(SequencePass):
    """Turn dma_memcpy_nd, dma_wait, writebd, push_queue and rtp_write into writes and syncs."""

    def lower(self, sequence: aie.RuntimeSequence, host: Host) -> None:
        lowering = _Lowering(sequence, host)
        for op in descendants(sequence, Op):
            if op.lowered_by == Memcpy.lowered_by:
                lowering.replace(op)
            elif isinstance(op, aiex.Placed) and op.buffer is not None:
                lowering.resolve_buffer(op)


def _constant(op: aie.Spelled, field: str) -> int:
    if (number := op.constant(field)) is None:
        raise op.error(f"needs a constant {field}")
    return number


class _Lowering:
    def __init__(self, sequence: aie.RuntimeSequence, host: Host) -> None:
        self.sequence = sequence
        self.host = host

    def replace(self, op: Op) -> None:
        if isinstance(op, AnyWriteBd):
            numbers = op.numbers()
            self._write_bd(op, self.host.tile_at(op, numbers["column"], numbers["row"]), numbers)
        elif isinstance(op, AnyPushQueue):
            tile = self.host.tile_at(op, op.column, op.row)
            bd, repeats = _constant(op, "bd_id"), _constant(op, "repeat_count")
            self._push(op, tile, op.direction, op.channel, bd, repeats, token=op.issue_token)
        elif isinstance(op, Memcpy):
            self._memcpy(op)
        elif isinstance(op, DmaWait):
            allocation = self.host.allocation(op, op.symbol)
            tile = self.host.shim(op, allocation)
            self.host.emitter(op).sync(tile, allocation.channel_dir, allocation.channel_index)
        else:
            assert isinstance(op, AnyRtpWrite)
            self._rtp_write(op)
        erase(op)

    def resolve_buffer(self, op: aiex.Placed) -> None:
        address = absolute_address(op, _constant(op, "address"), self.host.symbols)
        if "address" in op.properties:
            op.properties["address"] = kinds.UI32.encode(address)
        else:
            op.operands = [self.host.emitter(op).word(address), *op.operands[1:]]
        op.buffer = op.column = op.row = None

    def _write_bd(self, op: Op, tile: hw.Tile, numbers: Mapping[str, int]) -> None:
        address = bd_address(op, tile, numbers["bd_id"])
        words = descriptors.writebd_words(op, numbers, tile, self.host)
        payload = self.host.payloads.holding(words_to_bytes(words), before=self.sequence)
        emit = self.host.emitter(op)
        data = emit.add(memref.GetGlobal(symbol=payload.sym_name, result=payload.type))
        emit.add(aiex.BlockWrite(address=address, data=data.results[0]))

    def _push(
        self,
        op: Op,
        tile: hw.Tile,
        direction: str,
        channel: int,
        bd: int,
        repeats: int,
        *,
        token: bool,
    ) -> None:
        kind, emit = tile.kind, self.host.emitter(op)
        control = tile.address(control_offset(op, tile, direction, channel))
        bd_address(op, tile, bd)
        if token and (controller := self.host.controller_ids.get(tile)) is not None:
            try:
                mask = controller_mask(controller)
            except OverflowError:
                raise op.error(
                    f"issues a token, but the controller_id of {tile} has the pkt_id {controller}, "
                    "which is too wide for a channel's control register"
                ) from None
            emit.mask_write(control, controller * (mask & -mask), mask)
        queue = tile.address(kind.queue_offsets[DIRECTIONS.index(direction)][channel])
        emit.write(queue, pack_word(op, kind.queue_fields, bd=bd, repeat=repeats, token=token))

    def _memcpy(self, op: Memcpy) -> None:
        host, type = self.host, op.memref.type
        elem_bytes = elem_bytes_of(op, op.memref)
        if elem_bytes > WORD_BYTES:
            raise op.error(f"moves elements of {elem_bytes} bytes, but takes up to 32 bits")
        is_static = isinstance(type, MemRefType) and type.has_static_shape()
        if is_static and storage.element_count(op, type) * elem_bytes < WORD_BYTES:
            raise op.error("needs a buffer of at least 32 bits")
        if any(getattr(op, key) for key in PADDING_KEYS):
            raise op.error("has padding, which a shim cannot add")
        allocation = host.allocation(op, op.metadata.root_reference.data)
        tile, dims = host.shim(op, allocation), op.pattern()[1]
        numbers = descriptors.writebd_numbers(
            op,
            tile,
            host,
            **descriptors.layout(op, dims, elem_bytes, tile, host),
            packet=op.packet and op.packet.data,
            burst_bytes=op.burst_length,
        )
        self._write_bd(op, tile, numbers | {"bd_id": op.id})
        if (argument := host_buffer(op, op.memref, host)) is None:
            raise op.error("needs an argument of the sequence, or a view of one")
        register = bd_address(op, tile, op.id) + descriptors.address_field(tile).word * WORD_BYTES
        patch_address(self.host.emitter(op), register, argument, op.start() * elem_bytes)
        add_parameter(self.host.emitter(op), op, register, elem_bytes)
        direction, channel = allocation.channel_dir, allocation.channel_index
        token = op.issue_token or direction == "S2MM"
        self._push(op, tile, direction, channel, op.id, dims[0][0] - 1, token=token)

    def _rtp_write(self, op: AnyRtpWrite) -> None:
        buffer, tile = buffer_named(op, op.buffer, self.host.symbols)
        size = storage.element_count(op, buffer.result.type)
        size *= storage.size_of_element(op, element(buffer.result.type))
        if op.index * WORD_BYTES >= size:
            self.host.doubt(op, f"writes word {op.index} of @{op.buffer}, which has {size} bytes")
        value = op.value if isinstance(op, RtpWrite) else _constant(op, "value")
        self.host.emitter(op).write(
            storage.buffer_address(buffer) + op.index * WORD_BYTES, value, tile
        )
