"""The array as a picture: tiles, the routes through their switches, and a chain marked on them.

Each port has a place of its own on the edge of its tile, so two lines share a track only where
they share a port. Styles are attributes, as a style sheet would apply to a whole notebook.
"""

import colorsys
import itertools
import textwrap
from collections.abc import Iterator, Sequence
from html import escape
from typing import NamedTuple

from aiekit.hw import Tile
from aiekit.hw.switches import Port
from aiekit.txn.design.parts import Endpoint, Hop, Route

_WIDTH, _HEIGHT, _GAP, _MARGIN = 210, 128, 18, 16
_CHIP_WIDTH, _CHIP_HEIGHT, _CHIP_PITCH = 44, 11, 12
_TRACK = 7
_LINE = 17
_ADVANCE = 7.4
"""The width of a character of the captions."""
_FAMILY = "Menlo, Consolas, 'DejaVu Sans Mono', monospace"
_INK, _FAINT, _MARK = "#1f2328", "#b6bcc4", "#d1242f"
_FILLS = {"shim": "#eaf2fb", "mem": "#fdf5e3", "core": "#ebf6ec"}
_SHORT = {"TileControl0": "Ctrl", "Core0": "Core", "South0": "Tokens"}
_LEGEND = "Sources are on a tile's left and sinks on its right. Dashed routes carry packets."

_Point = tuple[float, float]


class Link(NamedTuple):
    """One step from a stalled wait towards what it lacks."""

    text: str
    tile: Tile
    channel: Endpoint | None


class Picture(NamedTuple):
    title: str
    tiles: Sequence[Tile]
    running: Sequence[Tile]
    routes: Sequence[Route]
    chain: Sequence[Link] = ()


class _Layout:
    def __init__(self, picture: Picture) -> None:
        tiles = [*picture.tiles, *(link.tile for link in picture.chain)] or [Tile(0, 0)]
        self.cols = range(min(tile.col for tile in tiles), max(tile.col for tile in tiles) + 1)
        self.rows = range(max(tile.row for tile in tiles) + 1)
        self.top = _MARGIN + (_LINE + 8 if picture.title else 0)
        marked = [link.channel for link in picture.chain if link.channel]
        sources = {route.source for route in picture.routes}
        sinks = {route.sink for route in picture.routes}
        sources.update(end for end in marked if end.port.startswith("MM2S"))
        sinks.update(end for end in marked if end.port.startswith("S2MM"))
        self.sources = self._stacked(sources, 4)
        self.sinks = self._stacked(sinks, _WIDTH - _CHIP_WIDTH - 4)

    def corner(self, tile: Tile) -> _Point:
        left = _MARGIN + (tile.col - self.cols.start) * (_WIDTH + _GAP)
        return left, self.top + (self.rows[-1] - tile.row) * (_HEIGHT + _GAP)

    def _stacked(self, ends: set[Endpoint], indent: int) -> dict[Endpoint, _Point]:
        """The left end of each one's chip."""
        places: dict[Endpoint, _Point] = {}
        counts: dict[Tile, int] = {}
        for end in sorted(ends):
            (x, y), above = self.corner(end.tile), counts.get(end.tile, 0)
            places[end] = x + indent, y + 25 + above * _CHIP_PITCH
            counts[end.tile] = above + 1
        return places

    def port(self, tile: Tile, port: Port, leaving: bool) -> tuple[_Point, _Point]:
        """Where a port is, half way to the neighbour, and the direction into its tile."""
        (x, y), track, half = self.corner(tile), port.channel * _TRACK, _GAP / 2
        if port.bundle in ("North", "South"):
            north = port.bundle == "North"
            x += track + (74 if north == leaving else 120)
            return ((x, y - half), (0, 1)) if north else ((x, y + _HEIGHT + half), (0, -1))
        if port.bundle in ("East", "West"):
            east = port.bundle == "East"
            y += 92 + port.channel * 4 + (0 if east == leaving else 18)
            return ((x + _WIDTH + half, y), (-1, 0)) if east else ((x - half, y), (1, 0))
        return (x + _WIDTH / 2, y + _HEIGHT / 2), (0, 0)

    def curve(self, route: Route, index: int, hop: Hop) -> str:
        start, inwards = self.port(hop.tile, hop.slave, leaving=False)
        end, back = self.port(hop.tile, hop.master, leaving=True)
        if index == 0:
            x, y = self.sources[route.source]
            start, inwards = (x + _CHIP_WIDTH, y), (1, 0)
        if index == len(route.hops) - 1:
            end, back = self.sinks[route.sink], (-1, 0)
        across, down = abs(end[0] - start[0]) * 0.7, abs(end[1] - start[1]) * 0.7
        bends = [
            (x + dx * max(across, 14), y + dy * max(down, 14))
            for (x, y), (dx, dy) in ((start, inwards), (end, back))
        ]
        first, *rest = (f"{x:.0f} {y:.0f}" for x, y in (start, *bends, end))
        return f"M{first}C{' '.join(rest)}"


def format_svg(picture: Picture) -> str:
    layout = _Layout(picture)
    width = max(2 * _MARGIN + len(layout.cols) * (_WIDTH + _GAP) - _GAP, 660)
    characters = int((width - 2 * _MARGIN) / _ADVANCE)
    captions = [
        (line, _MARK if number == len(picture.chain) else _INK)
        for number, link in enumerate(picture.chain, 1)
        for line in textwrap.wrap(f"{number}. {link.text}", characters, subsequent_indent="   ")
    ] or [(_LEGEND, _INK)]
    bottom = layout.top + len(layout.rows) * (_HEIGHT + _GAP)
    height = bottom + len(captions) * _LINE + _MARGIN
    title = (
        picture.title if len(picture.title) <= characters else picture.title[: characters - 1] + "…"
    )
    body = [
        f'<rect width="{width}" height="{height}" fill="white"/>',
        _text(_MARGIN, _MARGIN + 12, title, 'font-weight="bold"'),
        *_tiles(picture, layout),
        *_routes(picture, layout),
        *_chips(picture, layout),
        *_badges(picture, layout),
        *(
            _text(_MARGIN, bottom + 8 + index * _LINE, line, f'fill="{ink}" xml:space="preserve"')
            for index, (line, ink) in enumerate(captions)
        ),
    ]
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="{_FAMILY}" font-size="12" fill="{_INK}">\n'
        + "\n".join(body)
        + "\n</svg>\n"
    )


def _text(x: float, y: float, text: str, attributes: str = "") -> str:
    # XML cannot hold control characters, even escaped.
    shown = "".join(each if each.isprintable() else "\ufffd" for each in text)
    return f'<text x="{x:.0f}" y="{y:.0f}" {attributes}>{escape(shown)}</text>'


def _tiles(picture: Picture, layout: _Layout) -> Iterator[str]:
    for tile in (Tile(col, row) for col in layout.cols for row in layout.rows):
        (x, y), used = layout.corner(tile), tile in picture.tiles
        at_fault = bool(picture.chain) and picture.chain[-1].tile == tile
        yield (
            f'<rect x="{x}" y="{y}" width="{_WIDTH}" height="{_HEIGHT}" rx="6" '
            f'fill="{_FILLS[tile.kind.name] if used else "none"}" '
            f'stroke="{_MARK if at_fault else _FAINT}" stroke-width="{2 if at_fault else 1}"/>'
        )
        yield _text(x + 5, y + 13, str(tile), f'font-size="11" fill="{_INK if used else _FAINT}"')
        if tile in picture.running:
            yield _text(x + _WIDTH - 5, y + 13, "runs", 'font-size="9" text-anchor="end"')


def _colours(picture: Picture) -> dict[Endpoint, str]:
    """By source. Neighbours in the list are far apart in hue."""
    colours = {}
    for index, source in enumerate(dict.fromkeys(route.source for route in picture.routes)):
        parts = colorsys.hls_to_rgb((0.6 + index * 0.382) % 1, 0.4, 0.7)
        colour = "#" + "".join(f"{round(255 * part):02x}" for part in parts)
        colours[source] = _FAINT if picture.chain else colour
    return colours


def _routes(picture: Picture, layout: _Layout) -> Iterator[str]:
    colours = _colours(picture)
    ends = [link.channel for link in picture.chain if link.channel]
    steps = {frozenset(pair) for pair in itertools.pairwise(ends)}

    def is_marked(route: Route) -> bool:
        return {route.source, route.sink} in steps

    for route in sorted(picture.routes, key=is_marked):
        path = "".join(layout.curve(route, *numbered) for numbered in enumerate(route.hops))
        stroke, weight = (_MARK, 2.6) if is_marked(route) else (colours[route.source], 1.4)
        dashes = "" if route.packet_ids is None else ' stroke-dasharray="5 3"'
        x, y = layout.sinks[route.sink]
        yield (
            f'<g><title>{escape(route.text)}</title><path d="{path}" fill="none" stroke="{stroke}" '
            f'stroke-width="{weight}"{dashes}/><path d="M{x} {y}l-6 -3v6z" fill="{stroke}"/></g>'
        )


def _chips(picture: Picture, layout: _Layout) -> Iterator[str]:
    marked = {link.channel for link in picture.chain}
    for end, (x, y) in [*layout.sources.items(), *layout.sinks.items()]:
        ink = _MARK if end in marked else _INK
        yield (
            f'<rect x="{x}" y="{y - _CHIP_HEIGHT / 2}" width="{_CHIP_WIDTH}" '
            f'height="{_CHIP_HEIGHT}" rx="2" fill="white" stroke="{ink}" stroke-width="0.7"/>'
        )
        attributes = f'font-size="9" text-anchor="middle" fill="{ink}"'
        yield _text(x + _CHIP_WIDTH / 2, y + 3, _SHORT.get(end.port, end.port), attributes)


def _badges(picture: Picture, layout: _Layout) -> Iterator[str]:
    """The number of each link, along the bottom of its tile."""
    counts: dict[Tile, int] = {}
    for number, link in enumerate(picture.chain, 1):
        (x, y), before = layout.corner(link.tile), counts.get(link.tile, 0)
        counts[link.tile] = before + 1
        x, y = x + 13 + 19 * (before % 10), y + _HEIGHT - 12 - 19 * (before // 10)
        yield f'<circle cx="{x}" cy="{y}" r="8.5" fill="{_MARK}"/>'
        yield _text(x, y + 4, str(number), 'font-size="10" text-anchor="middle" fill="white"')
