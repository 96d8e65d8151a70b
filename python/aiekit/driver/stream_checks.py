"""Lint for a compiled stream, with what its sequence knows, shown at the ops of the input."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from math import prod

from xdsl.dialects.builtin import MemRefType, NoneAttr
from xdsl.ir import Attribute, Operation

from aiekit import txn
from aiekit.config.device.storage import size_of_element
from aiekit.config.emit.location_map import Entry
from aiekit.driver.designs import DESIGN_CODES, Wired, setting_for, wired_devices
from aiekit.ir.diagnostics import Diagnostic, IRError
from aiekit.ir.dialects.aie import aie, aiex
from aiekit.ir.session import Session
from aiekit.passes.sequence.scalars import scalars_of
from aiekit.txn.transfers import Flow

_OF_ARGUMENTS = {
    "beyond-argument": "Shorten the transfer, or give the argument its true type.",
    "missing-argument": "Declare the argument, or make sure that the host passes it.",
}
"""The rules that go by the sequence's arguments, and what to do about each."""

_OF_CHAINS = ("unreachable-memory", "unreachable-lock", "bd-out-of-reach", "queue-overflow")
"""The rules by which a device's own tasks are judged, where the stream does not write them."""


def check_stream(
    stream: txn.Stream,
    entries: Sequence[Entry],
    sequence: aie.RuntimeSequence,
    flow: Flow,
    session: Session,
    on_warning: Callable[[str], object],
) -> None:
    """Raise lint's errors, and hand on the rest.

    A host may pass more and larger buffers than a sequence declares, as it does for traces, so
    going beyond the arguments is a warning.
    """
    _warn_of_patched_scalars(entries, sequence, session)
    sizes = [_size_bytes(sequence, value.type) for value in sequence.arguments]
    wired, errors = wired_devices(sequence), []
    design = setting_for(sequence, wired)
    findings = [*_of_devices(wired.values())]
    for finding in stream.lint(flow=flow, arg_bytes=sizes, arg_count=len(sizes), design=design):
        origin = sequence if finding.op is None else entries[finding.op].origin
        where = "" if finding.op is None else f"op {finding.op} of the stream: "
        findings.append((finding, origin, where))
    notes = Counter(finding.code for finding, _, _ in findings if finding.severity == "note")
    for finding, place, where in findings:
        severity, fix = finding.severity, finding.fix
        if severity == "note":  # working designs have them on every channel
            if not (count := notes.pop(finding.code, 0)):
                continue
            fix += f" `aiekit txn lint` shows {count - 1} more like it." * (count > 1)
        if finding.code in _OF_ARGUMENTS:
            severity, fix = "warning", _OF_ARGUMENTS[finding.code]
        if severity == "error" and finding.code in DESIGN_CODES:
            severity = "warning"
        diagnostic = Diagnostic.at(
            place, severity, f"{where}{finding.message} [{finding.code}]. {fix}"
        )
        if severity == "error":
            errors.append(diagnostic)
        else:
            on_warning(diagnostic.render(session.source))
    if errors:
        raise IRError(*errors)


def _of_devices(devices: Iterable[Wired]) -> Iterator[tuple[txn.Finding, Operation, str]]:
    for device, writes, stream in devices:
        for finding in stream.lint():
            if finding.code in _OF_CHAINS and finding.op is not None:
                where = f"write {finding.op} of the configuration: "
                yield finding, writes[finding.op].origin or device, where


def _size_bytes(sequence: aie.RuntimeSequence, type: Attribute) -> int | None:
    if not isinstance(type, MemRefType) or not isinstance(type.layout, NoneAttr):
        return None
    try:
        size = prod(type.get_shape()) * size_of_element(sequence, type.element_type)
    except IRError:
        return None
    return size if type.has_static_shape() and size < 1 << 63 else None


def _warn_of_patched_scalars(
    entries: Sequence[Entry], sequence: aie.RuntimeSequence, session: Session
) -> None:
    scalars = {value.index for value in scalars_of(sequence)}
    for patch in (entry.origin for entry in entries):
        if isinstance(patch, aiex.AnyAddressPatch) and patch.arg_idx in scalars:
            scalars.remove(patch.arg_idx)
            problem = f"patches in argument {patch.arg_idx}, which is no buffer [missing-argument]"
            session.warn(patch, f"'{patch.name}' op {problem}")
