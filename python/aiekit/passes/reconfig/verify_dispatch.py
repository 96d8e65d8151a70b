"""`--aie-verify-dispatch`: prove that no order of dispatches configures an array in use.

It reads the module into the steps of `firmware`, and shares nothing with the expansion.
"""

from collections.abc import Hashable
from dataclasses import dataclass

from xdsl.dialects.builtin import IntegerAttr
from xdsl.ir import Block, Region

from aiekit.dispatch.firmware import Action, Entry, Step, Taken, find_unsafe_order
from aiekit.ir.declare.op import Op
from aiekit.ir.diagnostics import IRError
from aiekit.ir.dialects.aie import aie, aiex
from aiekit.ir.dialects.aie.reconfig import (
    INIT_SEQUENCE_NAME,
    OVERLAY_NAME,
    PDI_ID_KEY,
    ControlPacket,
    LoadPdi,
    WriteConfig,
    WriteTeardown,
    is_empty,
)
from aiekit.ir.dialects.mlir import scf
from aiekit.ir.dialects.mlir.builtin import Module
from aiekit.ir.nesting import children, descendants
from aiekit.ir.session import Session
from aiekit.passes.base import Pass

_BRANCHES = (scf.If.name, scf.IndexSwitch.name, "affine.if", "scf.execute_region")
_NOT_MATERIALIZED = ("aiex.configure", "aiex.run")
_MOST_NOTES = 12


@dataclass(frozen=True)
class VerifyDispatch(Pass):
    """Fail if some order of dispatches writes a configuration onto an array that is not reset."""

    anchor = Module.name

    def apply(self, root: Op, session: Session) -> None:
        reader = _Reader(root)
        entries = [entry for device in children(root, aie.Device) for entry in reader.read(device)]
        actions = {step.action for step in reader.steps}
        if Action.CONFIGURE not in actions and Action.LOAD_OVERLAY not in actions:
            _warn_if_inlined(reader.steps, session)
            return
        for op in descendants(root, Op):
            if op.name in _NOT_MATERIALIZED:
                raise op.error(
                    "hides PDI loads from the dispatch check; "
                    "run --aie-materialize-runtime-sequences first"
                )
        if run := find_unsafe_order(entries):
            raise _report(run)


def _warn_if_inlined(steps: list[Step[Op]], session: Session) -> None:
    for step in steps:
        following = step.origin.next_op
        while following is not None and following.results:  # constants and globals
            following = following.next_op
        if step.action is Action.LOAD_EMPTY and isinstance(following, aiex.Placed):
            message = "no configuration was checked: run aie-verify-dispatch before inline-config"
            session.warn(step.origin, message)
            return


class _Reader:
    """Any branch may be taken and any loop may run any number of times, whatever the operands."""

    def __init__(self, module: Op) -> None:
        self.steps: list[Step[Op]] = []
        devices = children(module, aie.Device)
        self._load_actions = {device.sym_name: _load_action(device) for device in devices}
        self._names_by_id = {
            number.value.data: device.sym_name
            for device in devices
            if isinstance(number := device.attributes.get(PDI_ID_KEY), IntegerAttr)
        }

    def read(self, device: aie.Device) -> list[Entry[Op]]:
        sequences = children(device, aie.RuntimeSequence)
        has_init = any(sequence.sym_name == INIT_SEQUENCE_NAME for sequence in sequences)
        entries = []
        for sequence in sequences:
            start: Step[Op] = Step(sequence)
            self._region(sequence.body, start, Step(sequence))
            is_init = sequence.sym_name == INIT_SEQUENCE_NAME
            entries.append(Entry(start, is_init, needs_init=has_init and not is_init))
        return entries

    def _region(self, region: Region, start: Step[Op], end: Step[Op]) -> None:
        heads = {block: Step(start.origin) for block in region.blocks}
        start.successors.append(heads[region.first_block] if region.first_block else end)
        for block, head in heads.items():
            branches = block.last_op.successors if block.last_op else ()
            self._block(block, head).successors += [heads[to] for to in branches] or [end]

    def _block(self, block: Block, last: Step[Op]) -> Step[Op]:
        for op in block.ops:
            assert isinstance(op, Op)
            if op.regions:
                last = self._nested(op, last)
            elif step := self._step(op):
                if step.action is last.action is Action.WRITE_PACKETS:
                    continue
                self.steps.append(step)
                last.successors.append(step)
                last = step
        return last

    def _nested(self, op: Op, start: Step[Op]) -> Step[Op]:
        end = Step(op)
        if op.name in _BRANCHES:
            for region in op.regions:
                self._region(region, start, end)
            return end
        top = Step(op)
        start.successors.append(top)
        if isinstance(op, scf.While):
            test = Step[Op](op, successors=[end])
            self._region(op.before, top, test)
            self._region(op.after, test, top)
        else:
            top.successors.append(end)
            for region in op.regions:
                self._region(region, top, top)
        return end

    def _step(self, op: Op) -> Step[Op] | None:
        if isinstance(op, LoadPdi):
            name = op.device_ref if op.device_ref is not None else self._names_by_id.get(op.id)
            pdi: Hashable = op.pdi if name is None else name
            return Step(op, self._load_actions.get(name or "", Action.LOAD_DESIGN), pdi)
        if isinstance(op, WriteConfig):
            return Step(op, Action.CONFIGURE, op.device_ref)
        if isinstance(op, WriteTeardown):
            return Step(op, Action.TEAR_DOWN, op.device_ref)
        if isinstance(op, ControlPacket) and not op.is_read:
            return Step(op, Action.WRITE_PACKETS)
        return None


def _load_action(device: aie.Device) -> Action:
    if device.sym_name.startswith(OVERLAY_NAME):
        return Action.LOAD_OVERLAY
    return Action.LOAD_EMPTY if is_empty(device) else Action.LOAD_DESIGN


def _report(run: list[list[Taken[Op]]]) -> IRError:
    """An error at the unsafe configuration, with a note for each step that leads to it."""
    names = [_sequence_name(dispatch[0].step.origin) for dispatch in run]
    notes = [
        (taken.step.origin, f"dispatch {number} ({name}) {_describe(taken)}")
        for number, (name, dispatch) in enumerate(zip(names, run, strict=True), start=1)
        for taken in dispatch
        if taken.step.action is not Action.NOTHING
    ]
    culprit, _ = notes.pop()
    error = culprit.error(
        "configures an array that was not reset, when the host dispatches " + ", then ".join(names)
    )
    if len(notes) > _MOST_NOTES:
        left_out = len(notes) - _MOST_NOTES
        notes = [(notes[0][0], f"{left_out} steps from here on are not shown"), *notes[left_out:]]
    for op, text in notes:
        error.note(op, text)
    return error


def _sequence_name(sequence: Op) -> str:
    device = sequence.parent_op()
    assert isinstance(sequence, aie.RuntimeSequence) and isinstance(device, aie.Device)
    return f"@{device.sym_name}::@{sequence.sym_name}"


def _describe(taken: Taken[Op]) -> str:
    op, subject = taken.step.origin, taken.step.subject
    if isinstance(op, LoadPdi):
        pdi = f"@{subject}" if isinstance(subject, str) else f"PDI {op.id}"
        return (
            f"skips the load of {pdi}, which was loaded last" if taken.skipped else f"loads {pdi}"
        )
    if isinstance(op, ControlPacket):
        return "sends control packets"
    return f"{'configures' if isinstance(op, WriteConfig) else 'tears down'} @{subject}"
