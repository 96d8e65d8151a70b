"""What a module says of the array on which one of its sequences runs."""

from aiekit import txn
from aiekit.config.configuration import wiring
from aiekit.config.device.design import target_of
from aiekit.config.device.writes import to_stream
from aiekit.config.emit.inlining import host_of
from aiekit.ir.dialects.aie import aie
from aiekit.ir.dialects.aie.reconfig import LoadPdi
from aiekit.ir.nesting import children
from aiekit.txn.design.settings import Setting, setting

DESIGN_CODES = ("unrouted-channel", "idle-far-end", "unwritten-bd", "endless-wait")
"""Errors that `compile` only warns of, as the stream may be meant for another build's xclbin."""


def setting_for(sequence: aie.RuntimeSequence) -> Setting | None:
    """None for a module in which no route reaches a shim's DMA, as it is not routed yet."""
    host = host_of(sequence)
    module = host.parent_op()
    devices = children(module, aie.Device) if module else [host]
    if not any(children(device, aie.ShimMux) for device in devices):
        return None
    loaded = {load.device_ref: load.id for load in children(sequence, LoadPdi)}
    if not loaded:
        initial = _design(host) if children(host, aie.ShimMux) else None
        return setting(initial, {}, partial=len(children(host, aie.RuntimeSequence)) > 1)
    designs = {loaded[each.sym_name]: _design(each) for each in devices if each.sym_name in loaded}
    return setting(None, {id: design for id, design in designs.items() if design})


def _design(device: aie.Device) -> txn.Design | None:
    if (writes := wiring(device)) is None:
        return None
    return txn.Design(to_stream(writes, target_of(device)))
