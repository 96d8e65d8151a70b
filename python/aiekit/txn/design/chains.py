"""The chain from a stalled wait to the first thing that is missing, as lines and as a picture."""

from collections.abc import Iterator
from typing import NamedTuple

from aiekit._native import design as _native
from aiekit.errors import Error
from aiekit.files import StrPath, replacing
from aiekit.hw import Tile
from aiekit.txn.decoded import DecodedStream
from aiekit.txn.design.parts import endpoint_from, route_from
from aiekit.txn.design.picture import Link, Picture, format_svg

_HEADINGS = {
    "stalls": "The wait of op {op} for {on} never ends",
    "suspect": "The wait of op {op} for {on} may depend on something that is missing",
    "up to cores": "The design gives the wait of op {op} for {on} all it needs, as far as a core",
    "ends": "The wait of op {op} for {on} depends on no core, and the design lets it end",
}
_PRESUMED = ", unless a PDI or an earlier run provides for it"


class Chain(NamedTuple):
    heading: str
    links: list[Link]
    names_cause: bool
    """Whether it ends at something that is missing."""
    array: _native.Design

    def lines(self) -> Iterator[str]:
        yield self.heading + (":" if self.links else ".")
        yield from (f"  {number}. {link.text}" for number, link in enumerate(self.links, 1))


def chain_at(stream: DecodedStream, setting: _native.Setting, op: int | None) -> Chain | None:
    """None if no wait is near `op`, or if the array is not known there."""
    if (found := setting.diagnose(stream, op)) is None:
        return None
    names_cause = found["verdict"] in ("stalls", "suspect")
    heading = _HEADINGS[found["verdict"]].format_map(found)
    links = [
        Link(text, Tile(*tile), end and endpoint_from(end)) for text, tile, end in found["links"]
    ]
    presumed = _PRESUMED if names_cause and found["presumed"] else ""
    return Chain(heading + presumed, links, names_cause, found["design"])


def draw(
    stream: DecodedStream, setting: _native.Setting, chain: Chain | None, path: StrPath
) -> None:
    """Write a picture of the array, with the chain if there is one."""
    if (array := chain.array if chain else setting.any_design(stream)) is None:
        raise Error(
            "a picture needs the design; give the xclbin or the PDI that the stream runs on"
        )
    tiles = array.tiles()
    picture = Picture(
        chain.heading if chain else "No wait near this op can be followed through the design",
        [Tile(*tile) for tile, _, _ in tiles],
        [Tile(*tile) for tile, _, runs in tiles if runs],
        [route_from(row) for row in array.routes()],
        chain.links if chain else (),
    )
    with replacing(path) as file:
        file.write(format_svg(picture).encode())
