"""A lowered `aie.device` on the hardware that it names."""

from collections.abc import Iterator

from xdsl.ir import SSAValue

from aiekit import hw
from aiekit.ir.declare.op import Op
from aiekit.ir.dialects.aie import aie
from aiekit.ir.nesting import Found, children, descendants


def target_of(device: aie.Device) -> hw.Device:
    if device.device not in hw.DEVICES:
        raise device.error(f"targets {device.device}; only npu1 and npu2 devices are supported")
    return hw.DEVICES[device.device]


def defined_by(user: Op, value: SSAValue, kind: type[Found]) -> Found:
    """The op that makes an operand of `user`, which has to be of a kind."""
    if not isinstance(value.owner, kind):
        raise user.error(f"needs the result of an '{kind.name}' here")
    return value.owner


class Design:
    """A device whose tiles all exist."""

    def __init__(self, device: aie.Device) -> None:
        self.device = device
        self.target = target_of(device)
        self._ops = children(device, Op)
        self._tiles = {op: hw.Tile(op.col, op.row) for op in self.all(aie.Tile)}
        for op, tile in self._tiles.items():
            if tile not in self.target:
                raise op.error(
                    f"({op.col}, {op.row}) is not on {self.target.name}, which has columns 0 to "
                    f"{self.target.cols - 1} and rows 0 to {self.target.rows - 1}"
                )

    def all(self, kind: type[Found]) -> list[Found]:
        """The device's own ops of a kind, in text order."""
        return [op for op in self._ops if isinstance(op, kind)]

    def declared(self, kind: type[Found]) -> Iterator[Found]:
        """As `all`, with those in cores and DMA programs too."""
        for op in self._ops:
            if isinstance(op, kind):
                yield op
            if isinstance(op, aie.TileProgram):
                yield from descendants(op, kind)

    def tile_of(self, op: aie.TileElement | aie.ConfigureCascade, *kinds: hw.TileKind) -> hw.Tile:
        """The tile of `op`, which has to be of one of `kinds` if any are given."""
        declaration = op.tile.owner
        if not isinstance(declaration, aie.Tile) or declaration not in self._tiles:
            raise op.error("is on no 'aie.tile'; run upstream's --aie-place-tiles first")
        tile = self._tiles[declaration]
        if kinds and tile.kind not in kinds:
            raise op.error(f"needs a {' or '.join(kind.name for kind in kinds)} tile, not {tile}")
        return tile
