"""A configured array."""

from functools import cached_property
from numbers import Integral
from typing import Literal

from aiekit._native import design as _native
from aiekit.errors import Error
from aiekit.hw import Tile
from aiekit.hw.tiles import DIRECTIONS
from aiekit.quoting import excerpt
from aiekit.txn.decoded import DecodedStream
from aiekit.txn.design.parts import Route, Task, bd_from, endpoint_from, route_from
from aiekit.txn.design.picture import Picture, format_svg


class Design:
    """What the writes of a configuration make of an array that was reset. It never changes.

    `writes` is a stream of them, such as `txn.load` gives for a PDI or an xclbin. `columns` is the
    width of the partition, if it is known.
    """

    def __init__(self, writes: DecodedStream, *, columns: int | None = None) -> None:
        if not isinstance(writes, DecodedStream):
            raise Error(f"a design is made of a Stream of writes, not {type(writes).__name__}")
        self._writes = writes
        self._native = _native.Design(
            writes, None if columns is None else _byte("columns", columns)
        )

    @property
    def columns(self) -> int | None:
        """The width that its xclbin or ELF asks for, if that is known."""
        return self._native.columns()

    @property
    def tiles(self) -> tuple[Tile, ...]:
        """Those that are written, by column and then by row."""
        return tuple(Tile(*tile) for tile, _, _ in self._native.tiles())

    @property
    def programs(self) -> dict[Tile, int]:
        """The size in bytes of each core's program."""
        return {Tile(*tile): size for tile, size, _ in self._native.tiles() if size}

    @property
    def running(self) -> tuple[Tile, ...]:
        """The tiles whose cores are enabled."""
        return tuple(Tile(*tile) for tile, _, runs in self._native.tiles() if runs)

    @property
    def locks(self) -> dict[tuple[Tile, int], int]:
        """The value of each lock that does not start at 0, by tile and id."""
        return {(Tile(*tile), id): value for tile, id, value in self._native.locks()}

    @cached_property
    def tasks(self) -> tuple[Task, ...]:
        """What the channels are left running."""
        return tuple(
            Task(endpoint_from(channel), tuple(map(bd_from, bds)), ring, runs)
            for channel, bds, ring, runs in self._native.tasks()
        )

    @cached_property
    def routes(self) -> tuple[Route, ...]:
        """Every way from a source to a sink, through the shim's mux and the switches."""
        return tuple(map(route_from, self._native.routes()))

    def route_texts(self) -> list[str]:
        """`str` of each route, without the cost of making them."""
        return self._native.route_texts()

    def is_routed(
        self, *, col: int, row: int = 0, direction: Literal["S2MM", "MM2S"], channel: int
    ) -> bool:
        """Whether a route starts or ends at a DMA channel."""
        if not isinstance(direction, str) or direction not in DIRECTIONS:
            raise Error(f"direction is {excerpt(direction)}, but must be 'S2MM' or 'MM2S'")
        place = _byte("col", col), _byte("row", row)
        return self._native.is_routed(place, DIRECTIONS.index(direction), _byte("channel", channel))

    def to_svg(self, title: str = "") -> str:
        """A picture of the tiles and the routes."""
        return format_svg(Picture(str(title), self.tiles, self.running, self.routes))

    def __getstate__(self) -> tuple[DecodedStream, int | None]:
        return self._writes, self.columns

    def __setstate__(self, state: tuple[DecodedStream, int | None]) -> None:
        Design.__init__(self, state[0], columns=state[1])

    def __repr__(self) -> str:
        return f"<Design: {len(self.tiles)} tiles, {len(self.route_texts())} routes>"


def _byte(name: str, value: object) -> int:
    if not isinstance(value, Integral) or not 0 <= int(value) <= 255:
        raise Error(f"{name} is {excerpt(value)}, outside its range of 0 to 255")
    return int(value)
