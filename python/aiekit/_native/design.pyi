"""The configured array. `aiekit.txn.design` wraps it."""

from typing import Literal, Self, TypeAlias, TypedDict, final, type_check_only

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

@type_check_only
class Diagnosis(TypedDict):
    op: int
    on: str
    verdict: Literal["stalls", "suspect", "up to cores", "ends"]
    presumed: bool
    links: list[tuple[str, _Tile, _End | None]]
    design: Design

@final
class Setting:
    """The array when a stream starts, and what each PDI id loads."""

    def __new__(cls, initial: Design | None, pdis: dict[int, Design], partial: bool) -> Self: ...
    def any_design(self, stream: Stream) -> Design | None:
        """The one that the stream starts on, or else the largest that it may load."""

    def count_problems(self, stream: Stream) -> int: ...
    def diagnose(self, stream: Stream, op: int | None) -> Diagnosis | None:
        """Of the first wait up to `op` that cannot end, or else of the wait at or beside it."""
