"""The controller ids that aiecc gives to tiles before it assigns addresses."""

from aiekit.ir.dialects.aie import aie
from aiekit.ir.dialects.aie.aie_attributes import PacketInfo
from aiekit.ir.nesting import children

_BY_ROW = (15, 26, 27, 29, 30, 31)
"""The same in every column."""


def add_controller_ids(device: aie.Device) -> None:
    """A buffer with no address shows that aiecc has not yet seen a design that is placed by hand.

    Its build would route tokens by these ids, so a stream without them could wait forever.
    """
    if any(buffer.address is None for buffer in children(device, aie.Buffer)):
        for tile in children(device, aie.Tile):
            if tile.row < len(_BY_ROW):
                tile.attributes.setdefault("controller_id", PacketInfo((0, _BY_ROW[tile.row])))
