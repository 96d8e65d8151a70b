"""A named number of a stream, and the bits that follow it."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

from aiekit._native import txn as _native
from aiekit.txn.build.patterns import Pattern

Kind = Literal["offset", "length", "size", "value"]


class Place(NamedTuple):
    """`word = word & ~mask | ((value * scale + bias) // divisor << shift) & mask`."""

    byte_offset: int
    mask: int
    shift: int
    scale: int
    bias: int
    divisor: int


class Wide(NamedTuple):
    """The places from `min` on, for values that the stream's own encoding cannot hold."""

    min: int
    places: tuple[Place, ...]


@dataclass(frozen=True)
class Site:
    """The range is what the fields hold; the sizes of buffers may narrow it."""

    kind: Kind
    min: int
    max: int
    step: int
    places: tuple[Place, ...]
    forbidden_bits: int = 0
    wide: Wide | None = None
    transfers: tuple[int, ...] = ()
    elem_bytes: int = 1
    arg_bytes: int | None = None
    patterns: tuple[tuple[int, Pattern, int], ...] = ()
    """Of a size: each transfer's push, its pattern and the dimension."""
    advice: str = ""
    """For a value above `max`."""

    @classmethod
    def of(
        cls, kind: Kind, found: _native.Site, transfers: tuple[int, ...] = (), elem_bytes: int = 1
    ) -> Self:
        facts = found.fields()
        places = tuple(Place(**place) for place in facts["places"])
        numbers = facts["min"], facts["max"], facts["step"]
        return cls(kind, *numbers, places, facts["forbidden_bits"], None, transfers, elem_bytes)

    def native(self) -> _native.Site:
        wide = self.wide
        return _native.Site(
            {
                "min": self.min,
                "max": self.max,
                "step": self.step,
                "forbidden_bits": self.forbidden_bits,
                "places": as_dicts(self.places),
                "wide": wide and {"min": wide.min, "places": as_dicts(wide.places)},
            }
        )


def as_dicts(places: tuple[Place, ...]) -> list[dict[str, int]]:
    return [place._asdict() for place in places]
