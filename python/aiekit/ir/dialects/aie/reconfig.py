"""The aiex ops that reconfigure the array, and their verifiers."""

from collections.abc import Iterator
from itertools import takewhile

from aiekit.hw.packets import MAX_PACKET_WORDS
from aiekit.ir.declare import kinds
from aiekit.ir.declare.fields import implied_prop, optional_prop, prop
from aiekit.ir.declare.op import Op
from aiekit.ir.declare.symbols import Symbols
from aiekit.ir.dialects.aie.aie import Device, End, RuntimeSequence
from aiekit.ir.dialects.aie.aie_dma import Channel, ShimDma
from aiekit.ir.dialects.mlir.builtin import Module
from aiekit.ir.nesting import children, enclosing

EXPAND_MODE = kinds.Enum("none write32 ctrlpkt")

OVERLAY_NAME = "ctrl_pkt_overlay"
"""The device that routes control packets. Its copies' names start the same."""
INIT_SEQUENCE_NAME = "reconfig_init"
"""The sequence that the host runs once, ahead of the others of its device."""
PDI_ID_KEY = "aiecc.pdi_id"
UNSTOPPABLE = "starts a shim DMA channel, which teardown cannot stop"


def device_named(user: Op, name: str, symbols: Symbols) -> Device:
    """The device of the module around `user`."""
    module = enclosing(user, Module)
    device = module and symbols.lookup(module, name)
    if not isinstance(device, Device):
        raise user.error(f"@{name} is not a device")
    return device


def is_empty(device: Device) -> bool:
    """Whether its PDI only resets the array."""
    return all(
        isinstance(op, End) or (isinstance(op, RuntimeSequence) and is_blank(op))
        for op in device.body.ops
    )


def is_blank(owner: Op) -> bool:
    """Whether its regions hold nothing but `aie.end`."""
    return all(isinstance(op, End) for op in children(owner, Op))


def shim_dma_start(device: Device) -> Op | None:
    """The first op that starts a shim's channel. Those have no reset bit."""
    return next((op for dma in children(device, ShimDma) for op in children(dma, Channel)), None)


class _Reconfiguration(Op):
    def earlier(self, *, wrap: bool) -> Iterator["_Reconfiguration"]:
        """The loads, configurations and teardowns before it in its block, nearest first.

        With `wrap` they go on from the block's end, as the last dispatch ran them, to this op.
        """
        assert self.parent is not None
        op = self.prev_op
        while op is not self and (op is not None or wrap):
            if isinstance(op, _Reconfiguration):
                yield op
            op = self.parent.last_op if op is None else op.prev_op
        if wrap:
            yield self


class LoadPdi(_Reconfiguration):
    name = "aiex.npu.load_pdi"
    syntax = "attr-dict"
    device_ref = optional_prop(kinds.SYMBOL)
    id = implied_prop(kinds.I32, 0)
    size = implied_prop(kinds.I32, 0)
    address = implied_prop(kinds.UI64, 0)
    expand_mode = optional_prop(EXPAND_MODE)

    def check(self, symbols: Symbols) -> None:
        if self.device_ref is not None:
            device_named(self, self.device_ref, symbols)

    @property
    def pdi(self) -> tuple[str | None, int, int, int]:
        return self.device_ref, self.id, self.size, self.address


class DeviceWrite(_Reconfiguration):
    """Stands for register writes that follow from a device."""

    syntax = "$device_ref attr-dict"
    device_ref = prop(kinds.SYMBOL)


class WriteConfig(DeviceWrite):
    name = "aiex.npu.write_config"

    def check(self, symbols: Symbols) -> None:
        """It must follow a teardown or a reset that the firmware runs, in its own block."""
        device_named(self, self.device_ref, symbols)
        if isinstance(next(self.earlier(wrap=False), None), WriteConfig):
            return  # that one follows the same reset, and has been checked
        resets = (op for op in self.earlier(wrap=True) if not isinstance(op, WriteConfig))
        load = next(resets, None)
        if load is None:
            raise self.error("must follow the load_pdi that resets the array")
        if not isinstance(load, LoadPdi):
            return
        if load.device_ref is None or not is_empty(device_named(load, load.device_ref, symbols)):
            raise self.error("must follow a load_pdi of an empty device")
        previous = next(op for op in load.earlier(wrap=True) if isinstance(op, LoadPdi))
        if previous.pdi != load.pdi:
            return
        following: Op = load
        for op in takewhile(lambda op: op is not previous, load.earlier(wrap=True)):
            if isinstance(op, WriteConfig) and not isinstance(following, WriteTeardown):
                error = self.error("follows a load_pdi the firmware skips, as it repeats the last")
                raise error.note(previous, "the PDI is loaded here")
            following = op


class WriteTeardown(DeviceWrite):
    name = "aiex.npu.write_teardown"

    def check(self, symbols: Symbols) -> None:
        config = next(self.earlier(wrap=False), None)
        if not isinstance(config, WriteConfig) or config.device_ref != self.device_ref:
            raise self.error(
                f"must follow the write_config of @{self.device_ref}, with no load_pdi between"
            )
        if start := shim_dma_start(device_named(self, self.device_ref, symbols)):
            raise self.error(f"@{self.device_ref} {UNSTOPPABLE}").note(start, "started here")


class ControlPacket(Op):
    name = "aiex.control_packet"
    lowered_by = "aie-ctrl-packet-to-dma"
    syntax = "attr-dict"
    address = prop(kinds.UI32)
    opcode = prop(kinds.I32)
    stream_id = prop(kinds.I32)
    length = optional_prop(kinds.I32)
    data = optional_prop(kinds.I32_ARRAY)

    @property
    def is_read(self) -> bool:
        return self.opcode == 1

    def check(self, symbols: Symbols) -> None:
        if not 0 <= self.opcode <= 2:
            raise self.error(
                f"has opcode {self.opcode}; it must be 0 (write), 1 (read) or 2 (write with reply)"
            )
        if not self.is_read:
            if not self.data:
                raise self.error("is a write, so it needs at least one word of data")
        elif self.data is not None:
            raise self.error("is a read, so it cannot have data")
        elif not 1 <= (self.length or 0) <= MAX_PACKET_WORDS:
            raise self.error(f"is a read, so it needs a length from 1 to {MAX_PACKET_WORDS}")
