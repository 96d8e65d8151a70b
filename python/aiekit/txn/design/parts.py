"""The values that describe a configured array."""

from typing import TYPE_CHECKING, NamedTuple

from aiekit.hw import Tile
from aiekit.hw.switches import Port

if TYPE_CHECKING:
    from aiekit._native.design import _Bd, _End, _Lock, _Route


class Endpoint(NamedTuple):
    """Where data enters or leaves the switches."""

    tile: Tile
    port: str
    """A DMA channel (`MM2S0`) or a port in mlir-aie's words (`Core0`, `Trace1`)."""

    def __str__(self) -> str:
        return f"{self.tile} {self.port}"


class Hop(NamedTuple):
    """The way through one switch: in at a slave port and out at a master port."""

    tile: Tile
    slave: Port
    master: Port


class Route(NamedTuple):
    """From one source to one sink. A broadcast is a route for each sink."""

    source: Endpoint
    sink: Endpoint
    packet_ids: tuple[int, ...] | None
    """None for a circuit."""
    hops: tuple[Hop, ...]
    text: str

    def __str__(self) -> str:
        return self.text


class LockUse(NamedTuple):
    tile: Tile
    id: int
    value: int
    """A negative acquire waits for at least that much, and takes it."""


class Bd(NamedTuple):
    id: int
    size_bytes: int
    acquire: LockUse | None
    release: LockUse | None
    packet_id: int | None


class Task(NamedTuple):
    """The BDs that a configuration starts on a channel."""

    channel: Endpoint
    bds: tuple[Bd, ...]
    ring: bool
    """Whether the last BD leads back to one of them, so that the task never ends."""
    runs: int


def endpoint_from(row: "_End") -> Endpoint:
    return Endpoint(Tile(*row[0]), row[1])


def route_from(row: "_Route") -> Route:
    source, sink, ids, hops, text = row
    return Route(
        endpoint_from(source),
        endpoint_from(sink),
        None if ids is None else tuple(ids),
        tuple(Hop(Tile(*tile), Port(*slave), Port(*master)) for tile, slave, master in hops),
        text,
    )


def bd_from(row: "_Bd") -> Bd:
    id, size_bytes, acquire, release, packet_id = row
    return Bd(id, size_bytes, _lock_use(acquire), _lock_use(release), packet_id)


def _lock_use(row: "_Lock | None") -> LockUse | None:
    return None if row is None else LockUse(Tile(*row[0]), row[1], row[2])
