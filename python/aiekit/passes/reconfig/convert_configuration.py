"""`--convert-aie-to-transaction` and `--convert-aie-to-control-packets`.

Each writes a device's own configuration into a new sequence, `@configure`, or in place of the
device's first `aiex.configure`.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, count

from xdsl.ir import Block, Region

from aiekit.config.configuration import Configurations, WriteOrder
from aiekit.config.device.writes import AnyWrite
from aiekit.config.emit.inlining import (
    Operands,
    Payloads,
    checked_packets,
    packet_ops,
    write_ops,
)
from aiekit.ir.declare.op import Op
from aiekit.ir.declare.symbols import Symbols
from aiekit.ir.diagnostics import error_at
from aiekit.ir.dialects.aie import aie
from aiekit.ir.editing import insert_at_start, insert_before, remove
from aiekit.ir.nesting import children, descendants
from aiekit.ir.session import Session
from aiekit.passes.base import Pass


@dataclass(frozen=True)
class _Conversion(Pass):
    elf_dir: str | None = None
    device_name: str | None = None
    write_order: WriteOrder = "switches-first"

    def apply(self, root: Op, session: Session) -> None:
        # A pipeline comes here for each device, and one look at all the names is enough.
        if self.device_name and not _follows_a_device(root):
            module = (root.parent_op() if isinstance(root, aie.Device) else None) or root
            if all(device.sym_name != self.device_name for device in children(module, aie.Device)):
                raise error_at(module, f"No such device: {self.device_name}")
        configs = Configurations(session, self.write_order, self.elf_dir)
        for device in [root] if isinstance(root, aie.Device) else children(root, aie.Device):
            if not self.device_name or device.sym_name == self.device_name:
                self._convert(device, configs.setup(device), session)

    def _convert(self, device: aie.Device, writes: Sequence[AnyWrite], session: Session) -> None:
        marks = (op for op in descendants(device, Op) if op.name == "aiex.configure")
        mark = next(marks, None) or _new_sequence(device)
        payloads = Payloads(device, "config_blockwrite_data_")
        operands = Operands(partial(insert_before, mark))
        for op in self._ops(writes, payloads, operands, session):
            insert_before(mark, op)
        for op in children(mark, Op):
            remove(op)
            insert_before(mark, op)
        remove(mark)

    def _ops(
        self, writes: Sequence[AnyWrite], payloads: Payloads, operands: Operands, session: Session
    ) -> Iterable[Op]:
        raise NotImplementedError


def _follows_a_device(root: Op) -> bool:
    before = root.prev_op if isinstance(root, aie.Device) else None
    while before is not None and not isinstance(before, aie.Device):
        before = before.prev_op
    return before is not None


def _new_sequence(device: aie.Device) -> Op:
    """Add a sequence that holds one op, to be replaced, and return that op."""
    taken = Symbols().table(device)
    names = chain(["configure"], (f"configure{number}" for number in count()))
    placeholder = aie.End()
    sequence = aie.RuntimeSequence(
        sym_name=next(name for name in names if name not in taken),
        body=Region(Block([placeholder])),
        location=device.location,
    )
    insert_at_start(device.body.block, sequence)
    return placeholder


@dataclass(frozen=True)
class ConvertToTransaction(_Conversion):
    """Add each device's configuration to it, as the register writes of a sequence @configure."""

    def _ops(
        self, writes: Sequence[AnyWrite], payloads: Payloads, operands: Operands, session: Session
    ) -> Iterable[Op]:
        return write_ops(writes, payloads, operands)


@dataclass(frozen=True)
class ConvertToControlPackets(_Conversion):
    """Add each device's configuration to it, as the control packets of a sequence @configure."""

    def _ops(
        self, writes: Sequence[AnyWrite], payloads: Payloads, operands: Operands, session: Session
    ) -> Iterable[Op]:
        payloads.add(writes)  # unused, but upstream makes them too
        return packet_ops(checked_packets(payloads.host, writes, session), payloads.host)
