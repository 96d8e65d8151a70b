"""`compile`: a lowered design to a stream that is safe to dispatch in any order."""

import warnings
from collections.abc import Callable

from aiekit import txn
from aiekit.config.configuration import Configurations, WriteOrder
from aiekit.config.device.design import target_of
from aiekit.config.emit.encoding import encode_stream, is_encodable
from aiekit.config.emit.inlining import host_of, inline_device_writes
from aiekit.config.emit.location_map import Entry
from aiekit.config.emit.sequences import default_device, has_effect, missing_step, select_sequence
from aiekit.driver.arguments import check_callback, check_choice, check_names, source_of
from aiekit.driver.translator import LocationMap, MappedStream
from aiekit.files import StrPath, path_text
from aiekit.ir.declare.op import Op
from aiekit.ir.diagnostics import Diagnostic, IRError
from aiekit.ir.dialects.aie import aie
from aiekit.ir.dialects.aie.reconfig import LoadPdi
from aiekit.ir.dialects.mlir.builtin import Module
from aiekit.ir.nesting import children, descendants
from aiekit.ir.printing import print_module
from aiekit.ir.session import Session
from aiekit.passes.reconfig.assign_pdi_ids import AssignPdiIds
from aiekit.passes.reconfig.expand_load_pdi import ExpandLoadPdi
from aiekit.passes.reconfig.verify_dispatch import VerifyDispatch
from aiekit.txn.arguments import flag
from aiekit.txn.transfers import Flow


class CompiledStream(MappedStream):
    """What `compile` returns."""

    flow: Flow
    pdis: list[tuple[int, str | None]]
    """The id and the device of each PDI that the stream loads, in order of first use."""
    expanded_mlir: str | None
    """The module for upstream's packager, if it was asked for."""


def compile(
    text: str,
    *,
    device: str | None = None,
    sequence: str | None = None,
    flow: Flow | None = None,
    write_order: WriteOrder = "switches-first",
    elf_dir: StrPath | None = None,
    lint: bool = True,
    expanded_mlir: bool = False,
    filename: StrPath = "<input>",
    on_warning: Callable[[str], object] = warnings.warn,
) -> CompiledStream:
    """Do what `aiekit compile` does: expand safely, assign PDI ids, verify, encode and lint.

    The result is a `txn.Stream` with `flow`, `pdis`, `expanded_mlir` and `location_map()`. `flow`
    defaults to `"elf"` if the sequence loads a PDI. Lint's warnings and notes go to `on_warning`;
    its errors, like any fault of the input, raise `MlirError`.
    """
    check_choice("flow", "elf" if flow is None else flow, Flow)
    check_choice("write_order", write_order, WriteOrder)
    check_names(device=device, sequence=sequence)
    check_callback(on_warning)
    lint, expanded_mlir = flag("lint", lint), flag("expanded_mlir", expanded_mlir)
    elf_dir = None if elf_dir is None else path_text("elf_dir", elf_dir)
    with Session(source_of(text, filename), on_warning) as session:
        module = session.read()
        chosen = select_sequence(module, device or default_device(module), sequence)
        _refuse_unencodable(chosen)
        configs = Configurations(session, write_order, elf_dir, strict=True)
        expand = ExpandLoadPdi(
            pdi_scheme="safe", write_order=write_order, elf_dir=str(configs.elf_dir)
        )
        for step in (expand, AssignPdiIds(), VerifyDispatch()):
            step.apply(module, session)
        loads = children(chosen, LoadPdi)
        flow = flow or ("elf" if loads else "xclbin")
        if loads and flow == "xclbin":
            session.warn(loads[0], "a stream that loads a PDI runs only from a full ELF (flow elf)")
        stream, entries, _ = encode_stream(chosen, configs, fold=flow == "xclbin")
        if lint:
            _report(stream.lint(flow=flow), entries, chosen, session, on_warning)
        family = target_of(host_of(chosen)).family
        result = CompiledStream(stream, LocationMap(entries, family, device or ""))
        result.flow = flow
        result.pdis = list(dict.fromkeys((load.id, load.device_ref) for load in loads))
        result.expanded_mlir = _for_packager(module, configs) if expanded_mlir else None
        return result


def _refuse_unencodable(sequence: aie.RuntimeSequence) -> None:
    for op in children(sequence, Op):
        if has_effect(op) and not is_encodable(op):
            raise op.error(f"cannot be encoded: {missing_step(op)}")
        if isinstance(op, LoadPdi) and op.device_ref and op.expand_mode == "ctrlpkt":
            raise op.error(
                "expands to control packets, which cannot be encoded: they need upstream's "
                "--aie-ctrl-packet-to-dma"
            )


def _report(
    findings: list[txn.Finding],
    entries: list[Entry],
    sequence: Op,
    session: Session,
    on_warning: Callable[[str], object],
) -> None:
    """Show each finding at the op that it came from."""
    errors = []
    for finding in findings:
        origin = sequence if finding.op is None else entries[finding.op].origin
        where = "" if finding.op is None else f"op {finding.op} of the stream: "
        message = f"{where}{finding.message} [{finding.code}]. {finding.fix}"
        diagnostic = Diagnostic.at(origin, finding.severity, message)
        if finding.severity == "error":
            errors.append(diagnostic)
        else:
            on_warning(diagnostic.render(session.source))
    if errors:
        raise IRError(*errors)


def _for_packager(module: Module, configs: Configurations) -> str:
    """aiecc of August 2026 has no `write_config`, and opens only absolute `elf_file` paths."""
    inline_device_writes(module, configs)
    for core in descendants(module, aie.Core):
        if core.elf_file is not None:
            core.elf_file = str((configs.elf_dir / core.elf_file).absolute())
    return print_module(module)
