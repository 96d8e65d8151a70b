"""What a design leaves to a stream: the channels that it routes, and its spare BDs."""

from collections.abc import Iterator, Mapping

from aiekit import hw
from aiekit.txn.design.model import Design
from aiekit.txn.design.parts import Endpoint
from aiekit.txn.design.settings import Configuration, designs_in
from aiekit.txn.errors import EncodeError

Designs = Configuration | Mapping[int, Configuration]


class Routing:
    """Of several configurations, any may be the one that is loaded."""

    def __init__(self, source: Designs) -> None:
        sources = source.values() if isinstance(source, Mapping) else [source]
        self._designs: list[Design] = [design for each in sources for design in designs_in(each)]
        ends = [
            {end for route in design.routes for end in (route.source, route.sink)}
            for design in self._designs
        ]
        self._routed: set[Endpoint] = set().union(*ends)
        self._idle: set[Endpoint] = set()
        for design, routed in zip(self._designs, ends, strict=True):
            self._idle |= routed - {task.channel for task in design.tasks if task.ring}

    def used_bds(self) -> Iterator[tuple[hw.Tile, int]]:
        for task in (task for design in self._designs for task in design.tasks):
            yield from ((task.channel.tile, bd.id) for bd in task.bds)

    def check(self, tile: hw.Tile, direction: str, channel: int) -> None:
        end = Endpoint(tile, f"{direction}{channel}")
        if end in self._idle:
            return
        if end in self._routed:
            raise EncodeError(
                f"the design runs a ring of BDs on {end}, so a task pushed there would never start"
            )
        others = sorted(
            each
            for each in self._idle
            if each.tile.kind is tile.kind and each.port.startswith(direction)
        )
        listed = ", ".join(map(str, others)) or "none"
        raise EncodeError(
            f"the design does not route {end}; the {direction} channels that it leaves to a stream "
            f"on {tile.kind.name} tiles are: {listed}"
        )
