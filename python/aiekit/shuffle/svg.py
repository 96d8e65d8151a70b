"""A plan as a picture: a row of lanes for each register, coloured by where the lanes came from.

Styles are attributes, because a style sheet in an inline SVG would apply to the whole notebook.
"""

import colorsys
from collections.abc import Iterator, Sequence
from html import escape

from aiekit.shuffle.listing import MIXED, UNKNOWN, Listing, check_identifier
from aiekit.shuffle.plan_values import PlanValue

_MARGIN = 12
_ROW = 22
_GAP = 10
_FONT = 12
_FAMILY = "Menlo, Consolas, 'DejaVu Sans Mono', monospace"
_ADVANCE = 0.61
"""The width of a monospaced character, as a part of its size."""
_INK = "#1f2328"
_GREYS = {UNKNOWN: "#f3f4f6", MIXED: "#c8ccd2"}

_Row = tuple[str, Sequence[int]]


def format_svg(plan: PlanValue, name: str | None) -> str:
    listing = Listing(plan)
    title = f"{listing.title()}: {listing.verdict()}"
    if name is not None:
        title = f"{check_identifier(name)}, {title}"
    sections = [rows for rows in _sections(listing) if rows]
    fills = _GREYS | _colours(listing)
    lanes = listing.kind.lanes_per_register
    digits = len(str(max(fills)))
    size = 9 if lanes > 32 else 11
    cell = max(round(digits * size * _ADVANCE) + 5, 512 // lanes)
    longest = max(len(caption) for rows in sections for caption, _ in rows)
    left = _MARGIN + round((longest + 2) * _FONT * _ADVANCE)
    width = _MARGIN + max(left + lanes * cell, _MARGIN + round(len(title) * _FONT * _ADVANCE))

    body, top = [], _MARGIN + _ROW
    for rows in sections:
        for caption, labels in rows:
            body.append(f'<text x="{_MARGIN}" y="{top + 14}">{escape(caption)}</text>')
            body.append(
                f'<g transform="translate({left} {top})" font-size="{size}" text-anchor="middle">'
                f"{''.join(_cells(labels, fills, cell))}</g>"
            )
            top += _ROW
        top += _GAP
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {top}" width="{width}" '
            f'height="{top}" role="img" font-family="{_FAMILY}" '
            f'font-size="{_FONT}" fill="{_INK}">',
            f"<title>{escape(title)}</title>",
            f'<rect width="{width}" height="{top}" fill="#fff"/>',
            f'<text x="{_MARGIN}" y="{_MARGIN + 10}" font-weight="bold">{escape(title)}</text>',
            *body,
            "</svg>\n",
        ]
    )


def _sections(listing: Listing) -> list[list[_Row]]:
    """The sources, the instructions, and the lanes asked of each output register."""
    contents, step = listing.contents(), listing.kind.lanes_per_register
    target = listing.plan.gather.lanes
    return [
        list(listing.source_contents().items()),
        [(listing.statement(at), contents[at]) for at in listing.instructions],
        [
            (statement, target[index * step :][:step])
            for index, statement in enumerate(listing.assignments())
        ],
    ]


def _cells(labels: Sequence[int], fills: dict[int, str], cell: int) -> Iterator[str]:
    for lane, label in enumerate(labels):
        x = lane * cell
        yield f'<rect x="{x}" width="{cell - 1}" height="{_ROW - 2}" fill="{fills[label]}"/>'
        if label != UNKNOWN:
            yield f'<text x="{x + cell // 2}" y="14">{"?" if label == MIXED else label}</text>'


def _colours(listing: Listing) -> dict[int, str]:
    """Each source register has a band of hues, and its lanes darken from first to last."""
    registers = list(listing.source_contents().values())
    spread = 0.8 if len(registers) == 1 else 0.3
    fills = {}
    for index, labels in enumerate(registers):
        # Among many registers, neighbours in hue are told apart by strength.
        saturation = 0.4 if len(registers) > 8 and index % 2 else 0.85
        for lane, label in enumerate(labels):
            along = lane / (len(labels) - 1) if labels[1:] else 0.5
            hue = (0.56 + (index + spread * along) / len(registers)) % 1
            rgb = colorsys.hls_to_rgb(hue, 0.88 - 0.2 * along, saturation)
            fills[label] = "#" + bytes(round(255 * part) for part in rgb).hex()
    return fills
