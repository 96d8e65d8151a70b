"""The device around a sequence, and the base of the passes that lower sequences."""

from dataclasses import dataclass
from functools import cached_property

from xdsl.ir import SSAValue

from aiekit import hw
from aiekit.config.emit.inlining import Payloads
from aiekit.hw.tiles import DIRECTIONS
from aiekit.ir.declare.op import Op
from aiekit.ir.declare.symbols import Symbols
from aiekit.ir.diagnostics import Diagnostic
from aiekit.ir.dialects.aie import aie
from aiekit.ir.dialects.aie.aie_attributes import PacketInfo
from aiekit.ir.dialects.aie.aie_dma import ShimDmaAllocation
from aiekit.ir.nesting import children, enclosing
from aiekit.ir.rewrite.folding import Constants
from aiekit.ir.session import Session
from aiekit.passes.base import Pass
from aiekit.passes.sequence.emitter import Emitter
from aiekit.passes.sequence.static_bds import StaticBds

_LAID_OUT_LIKE = {"xcve2302": "npu1"}
"""A Versal part that has an NPU's registers and rows, but more columns."""


class Host:
    """A `strict` one refuses what upstream would lower to a wrong stream; another warns."""

    def __init__(self, device: aie.Device, session: Session, *, strict: bool = False) -> None:
        self.device = device
        self.session = session
        self.strict = strict
        self.symbols = Symbols()
        self.constants: Constants | None = None
        """Where new constants go. Without it each use gets its own, as upstream's passes print."""
        self.static_bds = StaticBds(device, self.symbols)
        self._warned: set[Diagnostic] = set()

    def emitter(self, anchor: Op, origin: Op | None = None) -> Emitter:
        return Emitter(anchor, origin, self.constants)

    def warn(self, op: Op, problem: str) -> None:
        """Once for all the copies that unrolling and inlining have made of an op."""
        message = f"'{op.name}' op {problem}"
        if (warning := Diagnostic.at(op, "warning", message)) not in self._warned:
            self._warned.add(warning)
            self.session.warn(op, message)

    def doubt(self, op: Op, problem: str) -> None:
        if self.strict:
            raise op.error(problem)
        self.warn(op, problem)

    def target(self, user: Op) -> hw.Device:
        name = self.device.device
        found = hw.DEVICES.get(_LAID_OUT_LIKE.get(name, name))
        if found is None:
            raise user.error(f"cannot be lowered for {name}; only npu1 and npu2 are supported")
        return found

    def tile_at(self, user: Op, col: int, row: int) -> hw.Tile:
        tile, target = hw.Tile(col, row), self.target(user)
        if (hw.Tile(0, row) if self.device.device in _LAID_OUT_LIKE else tile) not in target:
            raise user.error(
                f"names tile ({col}, {row}), but {target.name} has columns 0 to "
                f"{target.cols - 1} and rows 0 to {target.rows - 1}"
            )
        return tile

    def tile(self, user: Op, value: SSAValue) -> hw.Tile:
        if not isinstance(value.owner, aie.Tile):
            raise user.error("is on no 'aie.tile'; run upstream's --aie-place-tiles first")
        return self.tile_at(user, value.owner.col, value.owner.row)

    def allocation(self, user: Op, name: str) -> ShimDmaAllocation:
        found = self.symbols.lookup(self.device, name)
        if not isinstance(found, ShimDmaAllocation):
            raise user.error(f"names @{name}, which is no 'aie.shim_dma_allocation' of the device")
        if not 0 <= found.channel_index < len(hw.SHIM.channel_bds):
            raise found.error(f"names channel {found.channel_index}, which no shim has")
        return found

    def shim(self, user: Op, allocation: ShimDmaAllocation) -> hw.Tile:
        tile = self.tile(user, allocation.tile)
        if tile.kind is not hw.SHIM:
            raise allocation.error(f"needs a shim tile, not {tile}")
        return tile

    @cached_property
    def controller_ids(self) -> dict[hw.Tile, int]:
        return {
            hw.Tile(tile.col, tile.row): route.data[1]
            for tile in children(self.device, aie.Tile)
            if isinstance(route := tile.get_attr_or_prop("controller_id"), PacketInfo)
        }

    @cached_property
    def payloads(self) -> Payloads:
        return Payloads(self.device, "blockwrite_data_")


def control_offset(user: Op, tile: hw.Tile, direction: str, channel: int) -> int:
    """The control register of a channel, which has to exist."""
    offsets = tile.kind.control_offsets[DIRECTIONS.index(direction)]
    if not 0 <= channel < len(offsets):
        raise user.error(
            f"names channel {channel}, but {tile} has {direction} channels 0 to {len(offsets) - 1}"
        )
    return offsets[channel]


def bd_address(user: Op, tile: hw.Tile, number: int) -> int:
    offsets = tile.kind.bd_offsets
    if not 0 <= number < len(offsets):
        raise user.error(f"names BD {number}, but {tile} has BDs 0 to {len(offsets) - 1}")
    return tile.address(offsets[number])


def devices_in(root: Op) -> list[aie.Device]:
    return [root] if isinstance(root, aie.Device) else children(root, aie.Device)


@dataclass(frozen=True)
class SequencePass(Pass):
    """A pass that takes the sequences one at a time."""

    def apply(self, root: Op, session: Session) -> None:
        if isinstance(root, aie.RuntimeSequence) and (device := enclosing(root, aie.Device)):
            self.lower(root, Host(device, session))
        for device in devices_in(root):
            host = Host(device, session)
            for sequence in children(device, aie.RuntimeSequence):
                self.lower(sequence, host)

    def lower(self, sequence: aie.RuntimeSequence, host: Host) -> None:
        raise NotImplementedError
