"""Choosing the sequence to encode, and telling what in it an encoder would leave out."""

from collections.abc import Iterable

from aiekit.ir.declare.op import Op
from aiekit.ir.diagnostics import error_at
from aiekit.ir.dialects.aie import aie
from aiekit.ir.nesting import children

_UPSTREAMS = {
    ("aiex.dma_bd_pool", "aiex.npu.assert"): "--aie-npu-to-cpp, not a static stream",
    ("aiex.sync_scratchpad",): "--aie-lower-scratchpad-parameters",
    ("aie.trace.",): "--aie-inline-trace-config",
}
"""The step that only upstream has, for ops whose names start so."""


def select_sequence(module: Op, device_name: str | None, name: str | None) -> aie.RuntimeSequence:
    """As upstream: `@main` unless a device is named, and its first sequence unless one is."""
    devices = {device.sym_name: device for device in children(module, aie.Device)}
    device = devices.get(device_name or "main")
    if device is None:
        problem = f"No such device: {device_name}" if device_name else "No 'main' device in module"
        raise error_at(module, problem + _choices("--aie-device-name", devices))
    sequences = {op.sym_name: op for op in children(device, aie.RuntimeSequence)}
    sequence = sequences.get(name) if name else next(iter(sequences.values()), None)
    if sequence is None:
        problem = f"No such runtime sequence: {name}" if name else "No runtime sequence in device"
        raise error_at(device, problem + _choices("--aie-sequence-name", sequences))
    return sequence


def default_device(module: Op) -> str | None:
    """The one device that has sequences, if there is no `@main` and no other choice."""
    devices = children(module, aie.Device)
    if any(device.sym_name == "main" for device in devices):
        return None
    hosts = [device.sym_name for device in devices if children(device, aie.RuntimeSequence)]
    return hosts[0] if len(hosts) == 1 else None


def _choices(flag: str, names: Iterable[str]) -> str:
    listed = ", ".join(names)
    return f"; {flag} takes {listed}" if listed else ""


def missing_step(op: Op) -> str:
    """What would make `op` encodable, as the end of a sentence."""
    if op.lowered_by:
        return f"it needs --{op.lowered_by}, which `aiekit compile` runs"
    step = next((step for starts, step in _UPSTREAMS.items() if op.name.startswith(starts)), None)
    return f"it needs upstream's {step}" if step else "it must be lowered to aiex.npu ops first"
