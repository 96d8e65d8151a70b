"""Register writes and control packets as ops of a runtime sequence."""

import re
from collections.abc import Callable, Iterator, Sequence

from xdsl.dialects.builtin import LocationAttr, MemRefType, TensorType, UnknownLoc, i32
from xdsl.ir import Operation, SSAValue

from aiekit.config.configuration import Configurations
from aiekit.config.device.packets import Packet, lost_bits, to_packets
from aiekit.config.device.writes import WORD_BYTES, AnyWrite, BlockWrite, MaskWrite
from aiekit.ir.declare.op import Op
from aiekit.ir.declare.symbols import Symbols
from aiekit.ir.diagnostics import error_at
from aiekit.ir.dialects.aie import aie, aiex
from aiekit.ir.dialects.aie.reconfig import ControlPacket, DeviceWrite, WriteConfig, device_named
from aiekit.ir.dialects.mlir import arith, memref
from aiekit.ir.editing import insert_at_start, insert_before, remove
from aiekit.ir.nesting import children, descendants, enclosing
from aiekit.ir.session import Session
from aiekit.ir.values.dense import Dense

RELOAD_PREFIX = "loadpdi_"


def location_of(origin: Op | None, host: aie.Device) -> LocationAttr:
    """Where a write comes from: its op, or else the device that holds the sequence."""
    if origin is None or isinstance(origin.location, UnknownLoc):
        return host.location
    return origin.location


def host_of(op: Op) -> aie.Device:
    host = enclosing(op, aie.Device)
    if host is None:
        raise error_at(op, "expected to be nested under an aie.device op")
    return host


def writes_of(op: DeviceWrite, symbols: Symbols, configs: Configurations) -> list[AnyWrite]:
    """What a `write_config` or `write_teardown` stands for."""
    device = device_named(op, op.device_ref, symbols)
    return configs.setup(device) if isinstance(op, WriteConfig) else configs.teardown(device)


def _signed(word: int) -> int:
    return word - (word >> 31 << 32)


class Payloads:
    """The constant globals of a device that hold block writes' data, one for each content."""

    def __init__(self, host: aie.Device, prefix: str) -> None:
        self.host = host
        self._prefix = prefix
        numbered = re.compile(re.escape(prefix) + "([0-9]{1,18})")
        matches = filter(None, map(numbered.fullmatch, Symbols().table(host)))
        self._next = 1 + max((int(match[1]) for match in matches), default=-1)
        self._globals: dict[Dense, memref.Global] = {}
        for op in children(host, memref.Global):
            data = op.initial_value
            if (
                op.constant
                and isinstance(data, Dense)
                and op.type == MemRefType(i32, op.type.shape)
            ):
                self._globals.setdefault(data, op)

    def add(self, writes: Sequence[AnyWrite]) -> dict[bytes, memref.Global]:
        """The globals for these writes. New ones go to the top of the device."""
        top = self.host.body.block.first_op
        assert top is not None
        blocks = dict.fromkeys(write.data for write in writes if isinstance(write, BlockWrite))
        return {data: self.holding(data, before=top) for data in blocks}

    def holding(self, data: bytes, *, before: Operation) -> memref.Global:
        """The global for `data`, which is put ahead of an op of the device if it is new."""
        shape = [len(data) // WORD_BYTES]
        contents = Dense.of(TensorType(i32, shape), data)
        if contents not in self._globals:
            self._globals[contents] = memref.Global(
                sym_name=f"{self._prefix}{self._next}",
                sym_visibility="private",
                constant=True,
                type=MemRefType(i32, shape),
                initial_value=contents,
                location=self.host.location,
            )
            insert_before(before, self._globals[contents])
            self._next += 1
        return self._globals[contents]


class Operands:
    """One constant for each value and one `get_global` for each global, handed to `place`."""

    def __init__(self, place: Callable[[Op], object]) -> None:
        self._place = place
        self._values: dict[int | memref.Global, SSAValue] = {}

    def get(self, key: int | memref.Global, location: LocationAttr) -> SSAValue:
        if key not in self._values:
            op: Op
            if isinstance(key, int):
                op = arith.Constant.of(_signed(key), i32, location=location)
            else:
                op = memref.GetGlobal(symbol=key.sym_name, result=key.type, location=location)
            self._place(op)
            self._values[key] = op.results[0]
        return self._values[key]


def write_ops(writes: Sequence[AnyWrite], payloads: Payloads, operands: Operands) -> Iterator[Op]:
    """An op for each write; its operands have been placed by the time it is yielded."""
    globals_by_data = payloads.add(writes)
    for write in writes:
        at = location_of(write.origin, payloads.host)
        if isinstance(write, BlockWrite):
            data = operands.get(globals_by_data[write.data], at)
            yield aiex.BlockWrite(address=write.address, data=data, location=at)
            continue
        address, value = operands.get(write.address, at), operands.get(write.value, at)
        if isinstance(write, MaskWrite):
            mask = operands.get(write.mask, at)
            yield aiex.MaskWrite32(address=address, value=value, mask=mask, location=at)
        else:
            yield aiex.Write32(address=address, value=value, location=at)


def checked_packets(
    device: aie.Device, writes: Sequence[AnyWrite], session: Session
) -> list[Packet]:
    """The packets of a device's writes, with a warning where they do not do the same."""
    packets = to_packets(writes)
    for lost in lost_bits(writes, packets):
        session.warn(
            lost.origin or device,
            f"control packets write whole words, so this clears the bits {lost.value:#x} at "
            f"{lost.address:#x}, which the configuration set earlier",
        )
    return packets


def packet_ops(packets: Sequence[Packet], host: aie.Device) -> Iterator[Op]:
    for address, words, origin in packets:
        yield ControlPacket(
            address=address,
            opcode=0,
            stream_id=0,
            data=tuple(map(_signed, words)),
            location=location_of(origin, host),
        )


def inline_device_writes(module: Op, configs: Configurations) -> None:
    """Replace each `write_config` and `write_teardown`. A sequence's constants go to its head."""
    symbols = Symbols()
    payloads: dict[aie.Device, Payloads] = {}
    shared: dict[Op, Operands] = {}
    sites = descendants(module, DeviceWrite)
    for site in sites:
        host = host_of(site)
        if host not in payloads:
            payloads[host] = Payloads(host, RELOAD_PREFIX)
        sequence = enclosing(site, aie.RuntimeSequence)
        if (sequence or site) not in shared:
            shared[sequence or site] = _operands_for(site, sequence)
        operands = shared[sequence or site]
        for op in write_ops(writes_of(site, symbols, configs), payloads[host], operands):
            insert_before(site, op)
    for site in sites:
        remove(site)


def _operands_for(site: Op, sequence: aie.RuntimeSequence | None) -> Operands:
    if sequence is None:
        return Operands(lambda op: insert_before(site, op))
    head = sequence.body.blocks[0]
    placed: list[Op] = []

    def place(op: Op) -> None:
        if placed:
            head.insert_op_after(op, placed.pop())
        else:
            insert_at_start(head, op)
        placed.append(op)

    return Operands(place)
