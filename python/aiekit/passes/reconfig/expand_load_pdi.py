"""`--aie-expand-load-pdi`: a load of a device's PDI becomes a reset and that device's writes.

`preloads` decides which PDIs are loaded; this module only edits the IR.
"""

from dataclasses import dataclass
from typing import TypeVar

from xdsl.ir import Block, Region

from aiekit.config.checks.overlay import Overlay
from aiekit.config.configuration import Configurations, WriteOrder
from aiekit.config.emit.inlining import (
    RELOAD_PREFIX,
    Payloads,
    checked_packets,
    host_of,
    inline_device_writes,
    packet_ops,
)
from aiekit.dispatch.preloads import Load, Mode, Pdi, Scheme, plan_preloads
from aiekit.ir.declare.op import Op
from aiekit.ir.declare.symbols import Symbols
from aiekit.ir.diagnostics import error_at
from aiekit.ir.dialects.aie import aie
from aiekit.ir.dialects.aie.reconfig import (
    INIT_SEQUENCE_NAME,
    UNSTOPPABLE,
    LoadPdi,
    WriteConfig,
    WriteTeardown,
    device_named,
    shim_dma_start,
)
from aiekit.ir.dialects.mlir.builtin import Module
from aiekit.ir.editing import insert_at_end, insert_before, remove
from aiekit.ir.nesting import children, descendants, enclosing
from aiekit.ir.session import Session
from aiekit.passes.base import Pass
from aiekit.passes.reconfig.preload_devices import PreloadDevices

Made = TypeVar("Made", bound=Op)


@dataclass(frozen=True)
class ExpandLoadPdi(Pass):
    """Turn each load_pdi of a device into a reset and the device's register writes."""

    anchor = Module.name
    ctrl_pkt: bool = False
    inline_config: bool = False
    teardown: bool = False
    init_entry: bool = False
    pdi_scheme: Scheme = "alternate"
    write_order: WriteOrder = "switches-first"
    elf_dir: str | None = None

    def apply(self, root: Op, session: Session) -> None:
        configs = Configurations(session, self.write_order, self.elf_dir)
        expansion = _Expansion(self, root, configs)
        expansion.check()
        expansion.rewrite()


@dataclass(frozen=True)
class _Site:
    """A load, and the device that it expands to, if it does."""

    op: LoadPdi
    load: Load
    device: aie.Device | None


def _like(origin: Op, op: Made) -> Made:
    """Give `op` the place of `origin`, in its location and in diagnostics."""
    op.location, op.written_at = origin.location, origin.written_at
    return op


class _Expansion:
    def __init__(self, options: ExpandLoadPdi, module: Op, configs: Configurations) -> None:
        self.options = options
        self.module = module
        self.configs = configs
        self.symbols = Symbols()
        self.numbers: dict[Op, int] = {}
        self.sites = [self._site(op) for op in descendants(module, LoadPdi)]
        kept = {site.op.device_ref for site in self.sites if site.device is None}
        self.devices = PreloadDevices(module, options.pdi_scheme, kept)

    def _site(self, op: LoadPdi) -> _Site:
        default = "ctrlpkt" if self.options.ctrl_pkt else "write32"
        mode, device = Mode.NONE, None
        if op.device_ref is not None and op.expand_mode != "none":
            mode = Mode[(op.expand_mode or default).upper()]
            device = device_named(op, op.device_ref, self.symbols)
        device_type = device.device if device else ""
        sequence = enclosing(op, aie.RuntimeSequence)
        if sequence is None:
            return _Site(op, Load(mode, None, device_type=device_type, nested=True), device)
        number, host = (
            self.numbers.setdefault(owner, len(self.numbers)) for owner in (sequence, host_of(op))
        )
        nested = op.parent_op() is not sequence or len(sequence.body.blocks) > 1
        return _Site(op, Load(mode, number, host, device_type, nested), device)

    def check(self) -> None:
        """What can be refused before any change."""
        options = self.options
        if options.init_entry and not options.teardown:
            raise error_at(self.module, "aie-expand-load-pdi: init-entry requires teardown")
        if options.pdi_scheme == "safe" and not any(site.device for site in self.sites):
            # Nothing is left to do, as in the output of an earlier expansion.
            return
        for device in children(self.module, aie.Device) if options.init_entry else ():
            if taken := self.symbols.lookup(device, INIT_SEQUENCE_NAME):
                raise taken.error(
                    f"is named '{INIT_SEQUENCE_NAME}', which aie-expand-load-pdi reserves under "
                    "init-entry"
                )
        for site in self.sites if options.teardown else ():
            if site.load.mode is Mode.CTRLPKT:
                message = "teardown is not implemented for control packet reconfiguration"
                raise error_at(site.op, message)
            if site.device and (start := shim_dma_start(site.device)):
                raise start.error(UNSTOPPABLE)
            if site.load.nested and options.pdi_scheme == "safe":
                raise site.op.error(
                    "is inside a loop or a branch, where teardown cannot be made safe; "
                    "leave teardown out, or unroll first"
                )

    def rewrite(self) -> None:
        options = self.options
        plan = plan_preloads(
            [site.load for site in self.sites],
            options.pdi_scheme,
            teardown=options.teardown,
            init_entry=options.init_entry,
        )
        owners = list(self.numbers)
        reloads = []
        for site, pdis in zip(self.sites, plan.before, strict=True):
            if site.device is None:
                continue
            preloads = [self._preload(pdi, site.op) for pdi in pdis]
            for preload in preloads:
                insert_before(site.op, preload)
            if site.load.mode is Mode.CTRLPKT:
                reloads.append((site.op, site.device, self.devices.get(pdis[-1], site.op)))
            else:
                self._configure(site.op, preloads)
        self._stream_packets(reloads)
        for host in plan.init_hosts:
            self._add_init_entry(owners[host])
        if options.inline_config:
            inline_device_writes(self.module, self.configs)
        for number, pdi in plan.appended:
            sequence = owners[number]
            insert_at_end(sequence.regions[0].blocks[0], self._preload(pdi, sequence))
        self.devices.gather_locations()

    def _preload(self, pdi: Pdi, origin: Op) -> LoadPdi:
        name = self.devices.get(pdi, origin).sym_name
        return _like(origin, LoadPdi(device_ref=name, expand_mode="none"))

    def _configure(self, load: LoadPdi, preloads: list[LoadPdi]) -> None:
        # Upstream hands these on, though they describe the design's PDI and not the empty one.
        for preload in preloads if self.options.pdi_scheme == "alternate" else ():
            for key in {"id", "size", "address"} & load.properties.keys():
                preload.properties[key] = load.properties[key]
        insert_before(load, _like(load, WriteConfig(device_ref=load.device_ref)))
        if self.options.teardown:
            teardown = _like(load, WriteTeardown(device_ref=load.device_ref))
            following = load.next_op
            while following is not None and not isinstance(following, LoadPdi):
                following = following.next_op
            if following is not None:
                insert_before(following, teardown)
            else:
                assert load.parent is not None
                insert_at_end(load.parent, teardown)
        remove(load)

    def _stream_packets(self, reloads: list[tuple[LoadPdi, aie.Device, aie.Device]]) -> None:
        """Replace each load by its device's packets, which travel over the overlay beside it."""
        overlays = {op: Overlay(op) for op in dict.fromkeys(overlay for *_, overlay in reloads)}
        for device, overlay in dict.fromkeys(reload[1:] for reload in reloads):
            overlays[overlay].check_kept_by(device)
        writes = {device: self.configs.setup(device, keep_overlay=True) for _, device, _ in reloads}
        packets = {
            device: checked_packets(device, writes[device], self.configs.session)
            for device in writes
        }
        payloads: dict[aie.Device, Payloads] = {}
        for load, device, overlay in reloads:
            overlays[overlay].check_delivers(load, packets[device])
            host = host_of(load)
            if host not in payloads:
                payloads[host] = Payloads(host, RELOAD_PREFIX)
            payloads[host].add(writes[device])  # unused, but upstream makes them too
            for op in packet_ops(packets[device], host):
                insert_before(load, op)
            remove(load)

    def _add_init_entry(self, host: Op) -> None:
        assert isinstance(host, aie.Device)
        load = self._preload(Pdi(Mode.WRITE32, 0, host.device), host)
        entry = aie.RuntimeSequence(sym_name=INIT_SEQUENCE_NAME, body=Region(Block([load])))
        insert_before(children(host, aie.RuntimeSequence)[0], _like(host, entry))
