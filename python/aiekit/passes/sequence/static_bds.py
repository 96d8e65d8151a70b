"""The BDs that a device's own DMA programs hold, which a sequence has to leave alone."""

from collections import defaultdict
from typing import Self

from aiekit import hw
from aiekit.ir.declare.op import Op
from aiekit.ir.declare.symbols import Symbols
from aiekit.ir.dialects.aie import aie
from aiekit.ir.dialects.aie.aie_dma import AnyDmaBd, Mem, MemTileDma, ShimDma
from aiekit.ir.dialects.aie.reconfig import OVERLAY_NAME, LoadPdi, WriteConfig, device_named
from aiekit.ir.nesting import children, descendants


class StaticBds:
    """Follows a sequence's loads, as the device in the array changes with them."""

    def __init__(self, host: aie.Device, symbols: Symbols) -> None:
        self._host = host
        self._symbols = symbols
        self._devices = [host]
        self._programs: dict[aie.Device, dict[hw.Tile, list[Op]]] = {}
        self._ids: dict[Op, set[int]] = {}

    def restarted(self) -> Self:
        """For the start of a sequence, when the array holds the sequence's own device."""
        self._devices = [self._host]
        return self

    def follow(self, op: Op) -> None:
        if isinstance(op, LoadPdi | WriteConfig) and op.device_ref is not None:
            self._devices = [device_named(op, op.device_ref, self._symbols)]
            module = self._devices[0].parent_op()
            if op.device_ref.startswith(OVERLAY_NAME) and module is not None:
                # Control packets do not say whose configuration they carry.
                self._devices = children(module, aie.Device)

    def on(self, tile: hw.Tile) -> set[int]:
        found: set[int] = set()
        for device in self._devices:
            if device not in self._programs:
                self._programs[device] = _programs_of(device)
            for program in self._programs[device][tile]:
                if program not in self._ids:
                    ids = (bd.bd_id for bd in descendants(program, AnyDmaBd))
                    self._ids[program] = {number for number in ids if number is not None}
                found |= self._ids[program]
        return found


def _programs_of(device: aie.Device) -> dict[hw.Tile, list[Op]]:
    programs: defaultdict[hw.Tile, list[Op]] = defaultdict(list)
    for op in children(device, aie.TileProgram):
        if isinstance(op, Mem | MemTileDma | ShimDma) and isinstance(at := op.tile.owner, aie.Tile):
            programs[hw.Tile(at.col, at.row)].append(op)
    return programs
