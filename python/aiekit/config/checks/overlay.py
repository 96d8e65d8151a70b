"""Whether a control-packet reload can travel over the overlay that is loaded ahead of it."""

from collections.abc import Iterable

from aiekit import hw
from aiekit.config.device.design import Design
from aiekit.config.device.packets import Packet
from aiekit.config.device.switches import switch_settings
from aiekit.hw.switches import CONTROL_PORT
from aiekit.ir.declare.op import Op
from aiekit.ir.diagnostics import error_at
from aiekit.ir.dialects.aie import aie


class Overlay:
    """The routes that an overlay device sets up."""

    def __init__(self, device: aie.Device) -> None:
        self._name = device.sym_name
        settings = list(switch_settings(Design(device)))
        self._values = {setting.address: setting.value for setting in settings}
        self._reached = {
            setting.tile
            for setting in settings
            if (setting.side, setting.port) == ("master", CONTROL_PORT)
        }

    def check_kept_by(self, device: aie.Device) -> None:
        """The overlay must set all that the reload skips, and nothing that it writes."""
        for setting in switch_settings(Design(device)):
            value = self._values.get(setting.address)
            if value == (setting.value if setting.marked else None):
                continue
            place = setting.describe()
            if not setting.marked:
                fault = (
                    f"rewrites {place}, which the control packets of @{self._name} route through"
                )
            elif value is None:
                fault = f"skips this op, but @{self._name} does not set {place}"
            else:
                fault = f"skips this op, but @{self._name} sets {place} differently"
            raise error_at(setting.op, f"a control-packet reload {fault}")

    def check_delivers(self, load: Op, packets: Iterable[Packet]) -> None:
        for packet in packets:
            tile, _ = hw.Tile.split(packet.address)
            if tile not in self._reached:
                raise error_at(
                    load,
                    f"a control-packet reload configures tile ({tile.col}, {tile.row}), "
                    f"but @{self._name} routes no control packets to it",
                )
