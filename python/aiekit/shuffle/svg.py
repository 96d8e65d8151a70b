"""A plan as a picture: a row of lanes for each register, coloured by where the lanes came from."""

import colorsys
from collections.abc import Iterator, Sequence
from html import escape

from aiekit.shuffle.cpp_names import check_identifier
from aiekit.shuffle.listing import MIXED, UNKNOWN, Listing
from aiekit.shuffle.plan_values import PlanValue
from aiekit.shuffle.svg_syntax import MARGIN, ROW, format_document, text_width

_GAP = 10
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
    cell = max(text_width(digits, size) + 5, 512 // lanes)
    longest = max(len(caption) for rows in sections for caption, _ in rows)
    left = MARGIN + text_width(longest + 2)
    width = MARGIN + max(left + lanes * cell, MARGIN + text_width(len(title)))

    body, top = [], MARGIN + ROW
    for rows in sections:
        for caption, labels in rows:
            body.append(f'<text x="{MARGIN}" y="{top + 14}">{escape(caption)}</text>')
            body.append(
                f'<g transform="translate({left} {top})" font-size="{size}" text-anchor="middle">'
                f"{''.join(_cells(labels, fills, cell))}</g>"
            )
            top += ROW
        top += _GAP
    return format_document(title, width, top, body)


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
        yield f'<rect x="{x}" width="{cell - 1}" height="{ROW - 2}" fill="{fills[label]}"/>'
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
