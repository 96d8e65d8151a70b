"""`--canonicalize`: the part of MLIR's pass that decides what a sequence lowers to."""

from dataclasses import dataclass
from itertools import pairwise
from math import prod

from xdsl.dialects.builtin import MemRefType

from aiekit.ir.declare.op import Op
from aiekit.ir.dialects.aie import aie
from aiekit.ir.dialects.aie.aie_dma import AnyDmaBd, ShimDma
from aiekit.ir.dialects.aie.aiex_dma import Memcpy
from aiekit.ir.dialects.aie.aiex_tasks import AnyConfigureTask
from aiekit.ir.dialects.aie.reconfig import LoadPdi
from aiekit.ir.editing import erase
from aiekit.ir.nesting import children, descendants, enclosing
from aiekit.ir.rewrite.folding import simplify
from aiekit.ir.session import Session
from aiekit.passes.base import Pass
from aiekit.passes.sequence.host import devices_in
from aiekit.txn.build.decomposition import UNUSED, is_contiguous


@dataclass(frozen=True)
class Canonicalize(Pass):
    """Fold arithmetic and branches in runtime sequences, and make contiguous patterns linear."""

    def apply(self, root: Op, session: Session) -> None:
        for op in (root, *descendants(root, Op)):
            if isinstance(op, aie.RuntimeSequence):
                simplify(op, branches=True)
                drop_repeated_loads(op)
        linearize(root)
        for device in devices_in(root):
            drop_unused_tiles(device)


def drop_unused_tiles(device: aie.Device) -> None:
    """It shows in a stream: a push on such a tile no longer sets a controller id."""
    for tile in children(device, aie.Tile):
        if tile.result.first_use is None:
            erase(tile)


def drop_repeated_loads(sequence: aie.RuntimeSequence) -> None:
    for load, following in pairwise(descendants(sequence, LoadPdi)):
        if load.next_op is following and load.pdi == following.pdi:
            erase(load)


def linearize(root: Op) -> None:
    """A linear BD has no wraps, whose fields are narrower than that of its length."""
    for op in descendants(root, Op):
        if isinstance(op, AnyDmaBd) and op.is_constant():
            _linearize_bd(op)
        elif isinstance(op, Memcpy) and op.is_constant():
            offsets, dims = op.pattern()
            size = prod(size for size, _ in dims[1:])
            if is_contiguous(dims[1:]) and dims[1:3] != [UNUSED, UNUSED]:
                pairs = zip(offsets[1:], dims[1:], strict=True)
                start = sum(offset * stride for offset, (_, stride) in pairs)
                op.set_pattern([offsets[0], 0, 0, start], [dims[0], UNUSED, UNUSED, (size, 1)])


def _linearize_bd(bd: AnyDmaBd) -> None:
    dims, length = bd.dims(), bd.len_elems()
    size = prod(size for size, _ in dims)
    buffer = bd.buffer.type
    # A length short of the pattern marks the outermost dimension as the BD's iteration.
    whole = isinstance(buffer, MemRefType) and buffer.has_static_shape()
    whole = whole if length is None else length == size
    if len(dims) > 1 and whole and 0 < size < 1 << 31 and is_contiguous(dims) and _is_on_shim(bd):
        bd.set_layout(bd.offset_elems(), size, [])
    elif len(bd.operands) > 1:
        bd.set_layout(bd.offset_elems(), length, dims)


def _is_on_shim(bd: AnyDmaBd) -> bool:
    owner = bd.parent_op()
    if isinstance(owner, AnyConfigureTask):
        tile = owner.tile.owner
        if isinstance(tile, aie.LogicalTile):
            return tile.tile_type.startswith("Shim")
        return isinstance(tile, aie.Tile) and tile.row == 0
    return isinstance(bd.buffer.owner, aie.ExternalBuffer) or enclosing(bd, ShimDma) is not None
