"""Making the `aiex.npu` ops that replace an op."""

from typing import Any

from xdsl.dialects.builtin import i32
from xdsl.ir import SSAValue

from aiekit import hw
from aiekit.hw.tiles import DIRECTIONS
from aiekit.ir.declare.op import Op
from aiekit.ir.dialects.aie import aiex
from aiekit.ir.dialects.aie.aiex_dma import PushQueue
from aiekit.ir.dialects.mlir.arith import Constant
from aiekit.ir.editing import insert_before
from aiekit.ir.rewrite.arithmetic import signed
from aiekit.ir.rewrite.cloning import placed_like
from aiekit.ir.rewrite.folding import Constants


class Emitter:
    """Puts ops ahead of `anchor`, each with the location of `origin`, by default the anchor."""

    def __init__(
        self, anchor: Op, origin: Op | None = None, constants: Constants | None = None
    ) -> None:
        self.anchor = anchor
        self.origin = origin or anchor
        self._constants = constants

    def add(self, op: Op) -> Op:
        insert_before(self.anchor, placed_like(self.origin, op))
        return op

    def word(self, number: int) -> SSAValue:
        if self._constants is not None:
            return self._constants.get(signed(number, 32), i32, self.origin)
        return self.add(Constant.of(signed(number, 32), i32)).results[0]

    def write(self, address: int, value: int | SSAValue, tile: hw.Tile | None = None) -> None:
        """With a `tile`, the address counts from it."""
        where = self.word(address)
        what = self.word(value) if isinstance(value, int) else value
        self.add(aiex.Write32(address=where, value=what, **_place(tile)))

    def mask_write(self, address: int, value: int, mask: int, tile: hw.Tile | None = None) -> None:
        where, what, bits = map(self.word, (address, value, mask))
        self.add(aiex.MaskWrite32(address=where, value=what, mask=bits, **_place(tile)))

    def pulse(self, tile: hw.Tile, offset: int, bit: int) -> None:
        """Set a bit and clear it, leaving the rest of its register."""
        self.mask_write(offset, bit, bit, tile)
        self.mask_write(offset, 0, bit, tile)

    def push(
        self, tile: hw.Tile, direction: str, channel: int, bd: int, repeats: int, *, token: bool
    ) -> None:
        self.add(
            PushQueue(
                bd_id=self.word(bd),
                repeat_count=self.word(repeats),
                direction=direction,
                channel=channel,
                issue_token=token,
                **_place(tile),
            )
        )

    def sync(self, tile: hw.Tile, direction: str, channel: int) -> None:
        numbers = (*tile, DIRECTIONS.index(direction), channel, 1, 1)
        fields: dict[str, Any] = dict(
            zip(aiex.AnySync.FIELDS, map(self.word, numbers), strict=True)
        )
        self.add(aiex.Sync(**fields))


def _place(tile: hw.Tile | None) -> dict[str, Any]:
    return {} if tile is None else {"column": tile.col, "row": tile.row}
