"""What a module says of the array on which one of its sequences runs."""

from collections.abc import Mapping
from typing import NamedTuple

from aiekit import txn
from aiekit.config.configuration import wiring
from aiekit.config.device.design import target_of
from aiekit.config.device.writes import AnyWrite, to_stream
from aiekit.config.emit.inlining import host_of
from aiekit.ir.dialects.aie import aie
from aiekit.ir.dialects.aie.reconfig import LoadPdi
from aiekit.ir.nesting import children
from aiekit.txn.design.settings import Setting, setting

DESIGN_CODES = ("unrouted-channel", "idle-far-end", "unwritten-bd", "endless-wait")
"""Errors that `compile` only warns of, as the stream may be meant for another build's xclbin."""


class Wired(NamedTuple):
    """A routed device, and its writes, of which `stream` has one op each."""

    device: aie.Device
    writes: list[AnyWrite]
    stream: txn.Stream


def wired_devices(sequence: aie.RuntimeSequence) -> dict[int | None, Wired]:
    """Those that the sequence loads, by id, or else its own under None."""
    host = host_of(sequence)
    loaded = {load.device_ref: load.id for load in children(sequence, LoadPdi)}
    devices: dict[int | None, aie.Device] = {None: host}
    if loaded:
        devices = {loaded[d.sym_name]: d for d in _devices(host) if d.sym_name in loaded}
    return {
        id: Wired(device, writes, to_stream(writes, target_of(device)))
        for id, device in devices.items()
        if (writes := wiring(device)) is not None
    }


def setting_for(sequence: aie.RuntimeSequence, wired: Mapping[int | None, Wired]) -> Setting | None:
    """None for a module in which no route reaches a shim's DMA, as it is not routed yet."""
    host = host_of(sequence)
    if not any(children(device, aie.ShimMux) for device in _devices(host)):
        return None
    if None in wired:
        initial = txn.Design(wired[None].stream) if children(host, aie.ShimMux) else None
        return setting(initial, {}, partial=len(children(host, aie.RuntimeSequence)) > 1)
    pdis = {id: txn.Design(each.stream) for id, each in wired.items() if id is not None}
    return setting(None, pdis)


def _devices(host: aie.Device) -> list[aie.Device]:
    module = host.parent_op()
    return children(module, aie.Device) if module else [host]
