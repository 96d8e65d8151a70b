"""A device's whole configuration and teardown, in upstream's order."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from aiekit.config.checks.conflicts import conflicts
from aiekit.config.checks.gaps import gaps, is_routed, refuse_unsupported
from aiekit.config.device import channels, cores, storage, switches
from aiekit.config.device.design import Design
from aiekit.config.device.writes import AnyWrite, Writes
from aiekit.ir.declare.op import Op
from aiekit.ir.diagnostics import IRError
from aiekit.ir.dialects.aie import aie
from aiekit.ir.session import Session

WriteOrder = Literal["switches-first", "dmas-first"]


class Configurations:
    """Works out each device's writes once. A `strict` one refuses what another warns about."""

    def __init__(
        self,
        session: Session,
        write_order: WriteOrder,
        elf_dir: str | Path | None,
        *,
        strict: bool = False,
    ) -> None:
        self.session = session
        self.elf_dir = Path(elf_dir) if elf_dir else session.directory
        self.write_order = write_order
        self._strict = strict
        self._setups: dict[tuple[aie.Device, bool], list[AnyWrite]] = {}
        self._teardowns: dict[aie.Device, list[AnyWrite]] = {}

    def setup(self, device: aie.Device, *, keep_overlay: bool = False) -> list[AnyWrite]:
        """The writes that turn a reset array into `device`, running."""
        if (device, keep_overlay) not in self._setups:
            self._setups[device, keep_overlay] = self._setup(Design(device), keep_overlay)
        return self._setups[device, keep_overlay]

    def teardown(self, device: aie.Device) -> list[AnyWrite]:
        """The writes that stop `device`, so that another can be set up without a reset."""
        if device not in self._teardowns:
            design, writes = Design(device), Writes()
            switches.disconnect_switches(design, writes)
            cores.stop_cores(design, writes)
            channels.reset_channels(design, writes)
            self._teardowns[device] = writes.all
        return self._teardowns[device]

    def _setup(self, design: Design, keep_overlay: bool) -> list[AnyWrite]:
        refuse_unsupported(design)
        self._report(gaps(design))
        writes = Writes()
        cores.load_programs(design, self.elf_dir, writes)
        cores.reset_cores(design, writes)
        storage.initialise_locks(design, writes)
        storage.initialise_buffers(design, writes)
        if self.write_order == "dmas-first":
            channels.start_dmas(design, writes)
        switches.connect_switches(design, writes, keep_overlay=keep_overlay)
        switches.connect_shim_muxes(design, writes)
        cores.link_cascades(design, writes)
        # A channel whose lock is free streams at once, so by default its route exists first.
        if self.write_order == "switches-first":
            channels.start_dmas(design, writes)
        cores.start_cores(design, writes)
        self._report(conflicts(design, writes.all))
        return writes.all

    def _report(self, problems: Iterable[tuple[Op, str]]) -> None:
        for op, problem in problems:
            if self._strict:
                raise op.error(problem)
            self.session.warn(op, f"'{op.name}' op {problem}")


def wiring(device: aie.Device) -> list[AnyWrite] | None:
    """The writes that decide where data goes, without programs or the contents of buffers.

    None if the device is not yet routed, or cannot be configured.
    """
    try:
        design, writes = Design(device), Writes()
        refuse_unsupported(design)
        if not is_routed(design):
            return None
        storage.initialise_locks(design, writes)
        switches.connect_switches(design, writes, keep_overlay=False)
        switches.connect_shim_muxes(design, writes)
        channels.start_dmas(design, writes)
        cores.start_cores(design, writes)
    except IRError:
        return None
    return writes.all
