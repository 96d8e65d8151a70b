"""The configured array. `aiekit.txn.design` wraps it."""

from typing import Self, TypeAlias, final

from aiekit._native.txn import Stream

_Tile: TypeAlias = tuple[int, int]
_End: TypeAlias = tuple[_Tile, str]
_Port: TypeAlias = tuple[str, int]
_Route: TypeAlias = tuple[_End, _End, bytes | None, list[tuple[_Tile, _Port, _Port]], str]
_Lock: TypeAlias = tuple[_Tile, int, int]
_Bd: TypeAlias = tuple[int, int, _Lock | None, _Lock | None, int | None]

@final
class Design:
    def __new__(cls, writes: Stream, columns: int | None) -> Self: ...
    def columns(self) -> int | None: ...
    def tiles(self) -> list[tuple[_Tile, int, bool]]:
        """Each with the size of its program, and whether its core runs."""

    def locks(self) -> list[_Lock]:
        """The id and the value of each that is not 0."""

    def tasks(self) -> list[tuple[_End, list[_Bd], bool, int]]:
        """Channel, BDs, whether they are a ring, and runs."""

    def routes(self) -> list[_Route]:
        """Source, sink, packet ids, hops and text."""

    def route_texts(self) -> list[str]: ...
    def is_routed(self, place: _Tile, direction: int, index: int) -> bool: ...
