"""A runtime sequence as a TXN stream. Raw operands are encoded as given."""

from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

from xdsl.dialects.builtin import IntegerType

from aiekit import txn
from aiekit.config.configuration import Configurations
from aiekit.config.device.design import target_of
from aiekit.config.device.writes import WORD_BYTES, BlockWrite, MaskWrite
from aiekit.config.emit.addresses import absolute_address, tile_attributes
from aiekit.config.emit.inlining import host_of, location_of, writes_of
from aiekit.config.emit.location_map import Entry
from aiekit.ir.declare.op import Op
from aiekit.ir.declare.symbols import Symbols
from aiekit.ir.dialects.aie import aie, aiex
from aiekit.ir.dialects.aie.reconfig import DeviceWrite, LoadPdi
from aiekit.ir.dialects.mlir import memref
from aiekit.ir.nesting import children
from aiekit.ir.values.dense import Dense

Output = TypeVar("Output")

_MAX_PAYLOAD_BYTES = 64 << 20
_UINT32 = 0xFFFF_FFFF


class Encoded(NamedTuple, Generic[Output]):
    output: Output
    entries: list[Entry]
    skipped: list[Op]
    """The ops that do something, but that this encoding has no form for."""


def encode_stream(
    sequence: aie.RuntimeSequence, configs: Configurations, *, fold: bool
) -> Encoded[txn.Stream]:
    encoder = _StreamEncoder(host_of(sequence), configs, fold)
    skipped = []
    for op in children(sequence, Op):
        try:
            if not op.pure and not encoder.encode(op):
                skipped.append(op)
        except txn.EncodeError as error:
            raise op.error(f"cannot be encoded: {error}") from error
    return Encoded(encoder.builder.finish(), encoder.entries, skipped)


def is_encodable(op: Op) -> bool:
    return isinstance(op, (DeviceWrite, *_INSTRUCTIONS))


class _StreamEncoder:
    """Each method for an instruction appends it, and returns the address that it touches."""

    def __init__(self, host: aie.Device, configs: Configurations, fold: bool) -> None:
        self.host = host
        self.configs = configs
        self.fold = fold
        self.builder = txn.Builder(target_of(host).name)
        self.entries: list[Entry] = []
        self.symbols = Symbols()

    def encode(self, op: Op) -> bool:
        if isinstance(op, DeviceWrite):
            self._device_write(op)
            return True
        for kind, (opcode, append) in _INSTRUCTIONS.items():
            if isinstance(op, kind):
                start = self.builder.size_bytes
                address = append(self, op)
                size = self.builder.size_bytes - start
                self.entries.append(Entry(start, size, opcode, op.name, address, op.location, op))
                return True
        return False

    def _device_write(self, op: DeviceWrite) -> None:
        """The same bytes and entries as the ops that inlining would make."""
        builder, start = self.builder, self.builder.size_bytes
        for write in writes_of(op, self.symbols, self.configs):
            if isinstance(write, BlockWrite):
                builder.blockwrite(write.address, write.data)
                opcode, name = "BLOCKWRITE", aiex.BlockWrite.name
            elif isinstance(write, MaskWrite):
                builder.maskwrite32(write.address, write.value, write.mask)
                opcode, name = "MASKWRITE", aiex.MaskWrite32.name
            else:
                builder.write32(write.address, write.value)
                opcode, name = "WRITE32", aiex.Write32.name
            end, at = builder.size_bytes, location_of(write.origin, self.host)
            self.entries.append(
                Entry(start, end - start, opcode, name, write.address, at, write.origin or op)
            )
            start = end

    def write32(self, op: aiex.AnyWrite32) -> int:
        address, value = self._write_operands(op, "address or value", "value")
        self.builder.write32(address, value)
        return address

    def maskwrite32(self, op: aiex.AnyMaskWrite32) -> int:
        address, value, mask = self._write_operands(op, "address, value, or mask", "value", "mask")
        self.builder.maskwrite32(address, value, mask)
        return address

    def maskpoll(self, op: aiex.MaskPoll) -> int:
        address, value, mask = self._write_operands(op, "address, value, or mask", "value", "mask")
        self.builder.maskpoll32(address, value, mask)
        return address

    def blockwrite(self, op: aiex.BlockWrite) -> int:
        address = absolute_address(op, op.address, self.symbols)
        col, row = tile_attributes(op) or (0, 0)
        self.builder.blockwrite(address, self._payload(op), col, row)
        return address

    def sync(self, op: aiex.AnySync) -> None:
        self.builder.sync(*_constants(op, "operands", *op.FIELDS))

    def address_patch(self, op: aiex.AnyAddressPatch) -> int:
        address = op.addr if getattr(op, "addr_val", None) is None else op.constant("addr_val")
        if address is None:
            raise op.error(
                "Cannot translate address_patch with a runtime register address (addr_val) to a "
                "static TXN binary"
            )
        if op.arg_idx is None:
            raise op.error("needs an arg_idx, the number of the host buffer to patch in")
        (plus,) = _constants(op, "arg_plus", "arg_plus")
        self.builder.arg_patch(address, op.arg_idx, plus, fold=self.fold)
        return address

    def load_pdi(self, op: LoadPdi) -> None:
        self.builder.load_pdi(op.id, op.size & _UINT32, op.address)

    def preempt(self, op: aiex.Preempt) -> None:
        self.builder.preempt(op.level)

    def create_scratchpad(self, op: aiex.CreateScratchpad) -> None:
        self.builder.append(txn.ops.CreateScratchpad(op.size, op.usage_type))

    def update_from_scratchpad(self, op: aiex.UpdateFromScratchpad) -> None:
        function = aiex.STATE_TABLE_FUNCTION.numbers[op.func]
        address = absolute_address(op, op.address, self.symbols)
        self.builder.append(txn.ops.UpdateReg(address, op.state_table_idx, function, op.func_arg))

    def _write_operands(self, op: aiex.Placed, described: str, *fields: str) -> list[int]:
        if op.buffer is not None:
            raise op.error("Cannot translate symbolic address; run --aie-dma-to-npu first")
        address, *rest = _constants(op, described, "address", *fields)
        return [absolute_address(op, address, self.symbols), *rest]

    def _payload(self, op: aiex.BlockWrite) -> bytes:
        source = op.data.owner
        if not isinstance(source, memref.GetGlobal):
            raise op.error("needs its data from a memref.get_global")
        found = self.symbols.nearest(source, source.symbol)
        data = found.initial_value if isinstance(found, memref.Global) else None
        element = data.type.element_type if isinstance(data, Dense) else None
        if (
            not isinstance(data, Dense)
            or not isinstance(element, IntegerType)
            or element.bitwidth != 32
        ):
            raise op.error(f"needs @{source.symbol} to start out as dense 32-bit integers")
        if data.count * WORD_BYTES > _MAX_PAYLOAD_BYTES:
            raise op.error(f"writes more than the limit of {_MAX_PAYLOAD_BYTES >> 20} MiB")
        return data.to_bytes()


_INSTRUCTIONS: dict[type[Op], tuple[str, Callable[..., int | None]]] = {
    aiex.AnyWrite32: ("WRITE32", _StreamEncoder.write32),
    aiex.AnyMaskWrite32: ("MASKWRITE", _StreamEncoder.maskwrite32),
    aiex.BlockWrite: ("BLOCKWRITE", _StreamEncoder.blockwrite),
    aiex.AnyAddressPatch: ("ADDRESS_PATCH", _StreamEncoder.address_patch),
    aiex.AnySync: ("TCT", _StreamEncoder.sync),
    aiex.MaskPoll: ("MASKPOLL", _StreamEncoder.maskpoll),
    LoadPdi: ("LOAD_PDI", _StreamEncoder.load_pdi),
    aiex.Preempt: ("PREEMPT", _StreamEncoder.preempt),
    aiex.CreateScratchpad: ("CREATE_SCRATCHPAD", _StreamEncoder.create_scratchpad),
    aiex.UpdateFromScratchpad: ("UPDATE_FROM_SCRATCHPAD", _StreamEncoder.update_from_scratchpad),
}
"""Each with its name in a location map."""


def _constants(op: aie.Spelled, described: str, *fields: str) -> list[int]:
    values = [value for field in fields if (value := op.constant(field)) is not None]
    if len(values) < len(fields):
        raise op.error(
            f"Cannot translate {op.name.rpartition('.')[2]} with non-constant {described} to a "
            "static TXN binary"
        )
    return values
