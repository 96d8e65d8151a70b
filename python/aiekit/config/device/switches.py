"""The writes that set up and tear down stream switches and the shim's mux."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from xdsl.ir import SSAValue

from aiekit import hw
from aiekit.config.device.design import Design, defined_by
from aiekit.config.device.writes import Writes, pack_word
from aiekit.hw import switches
from aiekit.hw.switches import MASTER_FIELDS, SLAVE_FIELDS, SLOT_FIELDS, Port
from aiekit.ir.declare.op import Op
from aiekit.ir.dialects.aie import aie
from aiekit.ir.nesting import children

_OVERLAY_MARKS = ("aie.is_ctrl_pkt_overlay", "is_ctrl_pkt_overlay")
_ROUTES = (aie.Connect, aie.MasterSet, aie.PacketRules)
"""In the order in which a switch's are written."""

Side = Literal["master", "slave"]


class Setting(NamedTuple):
    """One register of a switch, as an op sets it."""

    op: Op
    tile: hw.Tile
    side: Side
    port: Port
    slot: int | None
    address: int
    value: int
    marked: bool
    """Whether it belongs to the control-packet overlay, so that a reload leaves it out."""

    def describe(self) -> str:
        slot = "" if self.slot is None else f" slot {self.slot}"
        return f"tile ({self.tile.col}, {self.tile.row}) {self.side} {self.port}{slot}"


def _is_marked(op: Op) -> bool:
    return any(mark in op.attributes for mark in _OVERLAY_MARKS)


class _Switchbox:
    def __init__(self, design: Design, box: aie.Switchbox) -> None:
        self.target = design.target
        self.tile = design.tile_of(box)
        self.switch = switches.SWITCHES[self.tile.kind]
        self.routes = [op for op in children(box, Op) if isinstance(op, _ROUTES)]

    def in_write_order(self) -> list[Op]:
        return [op for kind in _ROUTES for op in self.routes if isinstance(op, kind)]

    def settings(self, op: Op) -> list[Setting]:
        if isinstance(op, aie.Connect):
            return self._circuit(op)
        if isinstance(op, aie.MasterSet):
            return [self._packet_master(op)]
        assert isinstance(op, aie.PacketRules)
        return self._packet_slave(op)

    def _offset(self, op: Op, side: Side, port: Port) -> int:
        ports = self.switch.masters if side == "master" else self.switch.slaves
        if port not in ports:
            count = sum(other.bundle == port.bundle for other in ports)
            reason = f"its last is {port.bundle} : {count - 1}" if count else "it has none there"
        elif switches.leaves_array(self.target, self.tile, port):
            reason = f"that is the edge of {self.target.name}"
        else:
            return ports[port]
        raise op.error(f"uses the {side} port {port}, which {self.tile} lacks: {reason}")

    def _port(self, op: Op, side: Side, port: Port, marked: bool, **fields: int) -> Setting:
        offset = self._offset(op, side, port)
        value = pack_word(op, MASTER_FIELDS if side == "master" else SLAVE_FIELDS, **fields)
        return Setting(op, self.tile, side, port, None, self.tile.address(offset), value, marked)

    def _circuit(self, op: aie.Connect) -> list[Setting]:
        source = Port(op.source_bundle, op.source_channel)
        dest = Port(op.dest_bundle, op.dest_channel)
        fed = self._port(op, "slave", source, _is_marked(op), enable=1)
        slave = list(self.switch.slaves).index(source)
        settings = [self._port(op, "master", dest, _is_marked(op), enable=1, slave=slave), fed]
        if not switches.can_connect(self.tile.kind, source, dest):
            raise op.error(f"joins {source} to {dest}, which the switch of {self.tile} cannot do")
        return settings

    def _packet_master(self, op: aie.MasterSet) -> Setting:
        selections = {_selection(op, value) for value in op.amsels}
        arbiters = {arbiter for arbiter, _ in selections}
        if len(arbiters) != 1:
            raise op.error(f"needs its amsels on one arbiter, not on {len(arbiters)}")
        keeps_header = op.keep_pkt_header
        if keeps_header is None:
            # A shim's DMA lies behind its South ports.
            to_dma = op.dest_bundle == ("South" if self.tile.kind is hw.SHIM else "DMA")
            keeps_header = not to_dma
        return self._port(
            op,
            "master",
            Port(op.dest_bundle, op.dest_channel),
            _is_marked(op),
            enable=1,
            packet=1,
            drop_header=int(not keeps_header),
            msels=sum(1 << msel for _, msel in selections),
            arbiter=arbiters.pop(),
        )

    def _packet_slave(self, op: aie.PacketRules) -> list[Setting]:
        """The port, then its slots; nothing if there are no rules."""
        rules = children(op, aie.Rule)
        if len(rules) > switches.SLOTS:
            raise op.error(f"has {len(rules)} rules, but a port holds {switches.SLOTS}")
        port = Port(op.source_bundle, op.source_channel)
        if not rules:
            return []
        marked = any(map(_is_marked, [op, *rules]))
        settings = [self._port(op, "slave", port, marked, enable=1, packet=1)]
        for slot, rule in enumerate(rules):
            arbiter, msel = _selection(rule, rule.amsel)
            fields = {"value": rule.value, "mask": rule.mask, "msel": msel, "arbiter": arbiter}
            value = pack_word(rule, SLOT_FIELDS, enable=1, **fields)
            address = self.tile.address(self.switch.slots[port][slot])
            marked = _is_marked(op) or _is_marked(rule)
            settings.append(Setting(rule, self.tile, "slave", port, slot, address, value, marked))
        return settings


def _selection(user: Op, value: SSAValue) -> tuple[int, int]:
    amsel = defined_by(user, value, aie.AmSel)
    if not (0 <= amsel.arbiter < switches.ARBITERS and 0 <= amsel.msel < switches.MSELS):
        raise amsel.error(
            f"needs an arbiter from 0 to {switches.ARBITERS - 1} "
            f"and an msel from 0 to {switches.MSELS - 1}"
        )
    return amsel.arbiter, amsel.msel


def switch_settings(design: Design) -> Iterator[Setting]:
    """Every setting of every switch, in text order."""
    for op in design.all(aie.Switchbox):
        box = _Switchbox(design, op)
        for route in box.routes:
            yield from box.settings(route)


def _routes(design: Design) -> Iterator[tuple[Op, list[Setting]]]:
    for op in design.all(aie.Switchbox):
        box = _Switchbox(design, op)
        for route in box.in_write_order():
            yield route, box.settings(route)


def connect_switches(design: Design, writes: Writes, *, keep_overlay: bool) -> None:
    """With `keep_overlay`, what is marked as the control-packet overlay's is left alone."""
    for route, settings in _routes(design):
        if isinstance(route, aie.PacketRules):
            # aie-rt enables the port again ahead of each of its rules.
            slots = [slot for slot in settings[1:] if not (keep_overlay and slot.marked)]
            settings = [setting for slot in slots for setting in (settings[0], slot)]
        for setting in settings:
            if not (keep_overlay and setting.marked):
                writes.word(setting.address, setting.value, route)


def disconnect_switches(design: Design, writes: Writes) -> None:
    for route, settings in _routes(design):
        for setting in settings:
            writes.word(setting.address, 0, route)


def connect_shim_muxes(design: Design, writes: Writes) -> None:
    for mux in design.all(aie.ShimMux):
        tile = design.tile_of(mux, hw.SHIM)
        for op in children(mux, aie.Connect):
            for port, selectors in (
                (Port(op.source_bundle, op.source_channel), switches.DEMUX_SELECTORS),
                (Port(op.dest_bundle, op.dest_channel), switches.MUX_SELECTORS),
            ):
                if port.bundle != "North":
                    continue
                if port.channel not in selectors:
                    allowed = " and ".join(f"North : {channel}" for channel in selectors)
                    raise op.error(f"uses {port}, but in that direction the mux has only {allowed}")
                offset, field = selectors[port.channel]
                writes.bits(tile.address(offset), switches.SELECT_DMA << field.lsb, field.mask, op)
