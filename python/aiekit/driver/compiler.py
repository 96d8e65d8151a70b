"""`compile`: a placed design to a stream that is safe to dispatch in any order."""

import warnings
from collections.abc import Callable

from aiekit.config.configuration import Configurations, WriteOrder
from aiekit.config.device.design import target_of
from aiekit.config.emit.inlining import host_of
from aiekit.config.emit.sequences import default_device, select_sequence
from aiekit.containers import Elf, Xclbin
from aiekit.driver import packaging
from aiekit.driver.arguments import (
    check_callback,
    check_choice,
    check_names,
    check_values,
    source_of,
)
from aiekit.driver.compilation import Compilation, Expansion
from aiekit.driver.stream_checks import check_stream
from aiekit.driver.translator import LocationMap, MappedPackets, MappedStream
from aiekit.errors import Error
from aiekit.files import StrPath, path_text
from aiekit.ir.session import Session
from aiekit.passes.sequence.scalars import Values
from aiekit.txn.arguments import flag
from aiekit.txn.stream import made_for
from aiekit.txn.transfers import Flow


class CompiledStream(MappedStream):
    """What `compile` returns."""

    flow: Flow
    pdis: list[tuple[int, str | None]]
    """The id and the device of each PDI that the stream loads, in order of first use."""
    expanded_mlir: str | None
    """The module for upstream's packager, if it was asked for."""
    control_packets: MappedPackets | None
    """What the host passes as a last argument, if the sequence sends control packets."""
    elf: Elf | None
    """If it was asked for: a full ELF for the flow `elf`, and otherwise an instruction ELF."""
    xclbin: Xclbin | None
    """That of the sequence's device, if it was asked for."""


def compile(
    text: str,
    *,
    device: str | None = None,
    sequence: str | None = None,
    values: Values | None = None,
    expand: bool = True,
    ctrl_pkt: bool = False,
    flow: Flow | None = None,
    write_order: WriteOrder = "switches-first",
    elf_dir: StrPath | None = None,
    lint: bool = True,
    expanded_mlir: bool = False,
    elf: bool = False,
    xclbin: bool = False,
    filename: StrPath = "<input>",
    on_warning: Callable[[str], object] = warnings.warn,
) -> CompiledStream:
    """Do what `aiekit compile` does: inline, expand safely, lower, encode and lint.

    `values` fixes scalar arguments of the sequence, by name or position. Without `expand`, loads
    stay loads; with `ctrl_pkt` they become control packets. `elf` and `xclbin` ask for
    those files, which the result then has under the same names.

    The result is a `txn.Stream` with `flow`, `pdis`, `control_packets`, `expanded_mlir` and
    `location_map()`. `flow` defaults to `"elf"` if the sequence loads a PDI. Lint's warnings and
    notes go to `on_warning`; its errors, like any fault of the input, raise `MlirError`.
    """
    check_choice("flow", "elf" if flow is None else flow, Flow)
    check_choice("write_order", write_order, WriteOrder)
    check_names(device=device, sequence=sequence)
    check_callback(on_warning)
    values = check_values(values)
    expansion = _expansion(flag("expand", expand), flag("ctrl_pkt", ctrl_pkt))
    lint, expanded_mlir = flag("lint", lint), flag("expanded_mlir", expanded_mlir)
    elf, xclbin = flag("elf", elf), flag("xclbin", xclbin)
    elf_dir = None if elf_dir is None else path_text("elf_dir", elf_dir)
    with Session(source_of(text, filename), on_warning) as session:
        module = session.read()
        chosen = select_sequence(module, device or default_device(module), sequence)
        if elf and flow == "elf":
            packaging.load_own_device(chosen)
        configs = Configurations(session, write_order, elf_dir, strict=True)
        compilation = Compilation(module, configs, expansion)
        compilation.lower(chosen, values)
        loads = compilation.loads(chosen)
        if elf:
            flow = packaging.elf_flow(flow, loads=bool(loads))
        flow = flow or ("elf" if loads else "xclbin")
        if loads and (xclbin or flow == "xclbin"):
            session.warn(loads[0], "a stream that loads a PDI runs only from a full ELF (flow elf)")
        stream, entries, _ = compilation.encode(chosen, flow)
        if lint:
            check_stream(stream, entries, chosen, flow, session, on_warning)
        family = target_of(host_of(chosen)).family
        result = CompiledStream(stream, LocationMap(entries, family, device or ""))
        result.flow = flow
        made_for(flow, result)
        result.pdis = list(dict.fromkeys((load.id, load.device_ref) for load in loads))
        result.control_packets = None
        if packets := compilation.packets.get(chosen):
            places = LocationMap(packets.entries, family, device or "")
            result.control_packets = MappedPackets(packets.output, places)
        result.elf = packaging.elf_of(compilation, chosen, stream, flow) if elf else None
        result.xclbin = packaging.xclbin_of(compilation, chosen, stream) if xclbin else None
        result.expanded_mlir = compilation.for_packager() if expanded_mlir else None
        return result


def _expansion(expand: bool, ctrl_pkt: bool) -> Expansion:
    if ctrl_pkt and not expand:
        raise Error("loads cannot both stay loads and become control packets")
    return "packets" if ctrl_pkt else "writes" if expand else "none"
