"""What a device still holds that its register writes would silently leave out."""

from collections.abc import Iterator

from xdsl.dialects.builtin import IntegerAttr

from aiekit.config.device.design import Design
from aiekit.ir.declare.op import Op
from aiekit.ir.dialects.aie import aie
from aiekit.ir.dialects.aie.aie_dma import Channel, OldDmaBd
from aiekit.ir.dialects.aie.reconfig import is_blank

_ROUTER = "--aie-create-pathfinder-flows"
_LOWERED_TO = {
    "aie.objectfifo": (None, "--aie-objectFifo-stateful-transform"),
    "aie.flow": (aie.Switchbox, _ROUTER),
    "aie.packet_flow": (aie.Switchbox, _ROUTER),
    "aie.cascade_flow": (aie.ConfigureCascade, "--aie-lower-cascade-flows"),
}
"""For a logical op that stays after its lowering, the op that shows that it was lowered."""
_UNSUPPORTED = ("out_of_order", "core_pushes", "processor_bus")
"""Attributes of later upstream versions that change the writes."""


def gaps(design: Design) -> Iterator[tuple[Op, str]]:
    """Ops that the configuration leaves out, each with words that follow its name."""
    first = {op.name: op for op in reversed(design.all(Op))}
    for name, (product, step) in _LOWERED_TO.items():
        if name in first and not (product and product.name in first):
            yield first[name], f"writes no registers until upstream's {step} has lowered it"
    for core in design.all(aie.Core):
        if core.elf_file is None and not is_blank(core):
            yield (
                core,
                "has a body but no elf_file, so it would start without its program; compile the "
                "cores with upstream's aiecc first (--get-txn leaves elf_file in npu_lowered.mlir)",
            )
    for lock in design.declared(aie.Lock):
        if lock.init and lock.lock_id is None:
            yield lock, "is not initialised until upstream's --aie-assign-lock-ids gives it an id"


def is_routed(design: Design) -> bool:
    """Whether no flow is still to be routed. The router leaves wires, and may leave the flows."""
    names = {op.name for op in design.all(Op)}
    flows = {"aie.flow", "aie.packet_flow"} - (names if "aie.wire" in names else set())
    return not names & {"aie.objectfifo", *flows}


def refuse_unsupported(design: Design) -> None:
    for op in design.declared(Op):
        for name in _UNSUPPORTED if isinstance(op, Channel | aie.Core) else ():
            value = op.get_attr_or_prop(name)
            if value is not None and not (isinstance(value, IntegerAttr) and not value.value.data):
                raise op.error(f"has `{name}`, whose register writes aiekit does not know")
        if isinstance(op, OldDmaBd) and op.pad_value:
            raise op.error("has a pad_value, which belongs on the op that starts its channel")
