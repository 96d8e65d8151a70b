"""The frame and the type that the pictures of plans and kernels share.

Styles are attributes, because a style sheet in an inline SVG would apply to the whole notebook.
"""

from collections.abc import Iterable
from html import escape

MARGIN = 12
ROW = 22
INK = "#1f2328"
_FONT = 12
_FAMILY = "Menlo, Consolas, 'DejaVu Sans Mono', monospace"
_ADVANCE = 0.61
"""The width of a monospaced character, as a part of its size."""


def text_width(characters: int, size: int = _FONT) -> int:
    return round(characters * size * _ADVANCE)


def format_document(title: str, width: int, height: int, body: Iterable[str]) -> str:
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" '
            f'width="{width}" height="{height}" role="img" font-family="{_FAMILY}" '
            f'font-size="{_FONT}" fill="{INK}">',
            f"<title>{escape(title)}</title>",
            f'<rect width="{width}" height="{height}" fill="#fff"/>',
            f'<text x="{MARGIN}" y="{MARGIN + 10}" font-weight="bold">{escape(title)}</text>',
            *body,
            "</svg>\n",
        ]
    )
