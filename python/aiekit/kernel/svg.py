"""A kernel as a picture: where the elements go, and the slots that one iteration fills."""

import colorsys
import math
from collections.abc import Iterable, Iterator
from html import escape
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from aiekit._native import kernel as native
from aiekit.hw.modes import REGISTER_BYTES
from aiekit.kernel import wording
from aiekit.kernel.arrays import places
from aiekit.kernel.layouts import Window
from aiekit.kernel.values import WORD_BYTES, Dims, KernelValue
from aiekit.shuffle.cpp_names import check_identifier
from aiekit.shuffle.svg_syntax import INK, MARGIN, ROW, format_document, text_width

_PANEL = 384
_BETWEEN = 56
_WIDTH = 2 * _PANEL + _BETWEEN
_LARGEST_CELL = 32
_SHORT_SIDE = 32
_CAPTIONS = 110
_HUES, _SHADES = 16, 4
_IDLE = "#f3f4f6"
_FILLS = {
    "load": "#a8d4f5",
    "store": "#b5e3b0",
    "copy": "#d9d9d9",
    "shuffle": "#f9cf94",
    "shift": "#f3b3c4",
    "select": "#d5bff2",
    "broadcast": "#f2ea96",
    "mask reload": "#e8837a",
}

_Indices = NDArray[np.int64]
_Cell = tuple[str, str]
"""A kind of instruction, and its label."""


def format_svg(kernel: KernelValue, name: str | None) -> str:
    title = f"{wording.title(kernel)}: {wording.verdict(kernel)}"
    if name is not None:
        title = f"{check_identifier(name)}, {title}"
    picture = _Picture()
    picture.elements(kernel)
    if kernel.needs_core:
        picture.caption("Outlined: what the first iteration of a nest reads and writes.")
    for side, dims in (("reads in", kernel.dma_in), ("writes out", kernel.dma_out)):
        if dims:
            picture.caption(f"The DMA {side} as {wording.format_dims(dims)}, in 32-bit words.")
    kinds: set[str] = set()
    for number, nest in enumerate(kernel._native.nests, 1):
        picture.top += ROW // 2
        picture.caption(f"Nest {number}: {wording.describe_loop(nest)}", bold=True)
        slots = _slots(nest, kernel)
        picture.slots(slots, nest.interval)
        kinds |= {kind for cells in slots.values() for kind, _ in cells}
    if kinds:
        picture.legend(kind for kind in _FILLS if kind in kinds)
        picture.caption(
            "A box is one cycle of a slot or bank. They show how busy each is, and not an order."
        )
    width = 2 * MARGIN + max(_WIDTH, text_width(len(title)))
    return format_document(title, width, picture.top + MARGIN, picture.body)


class _Picture:
    """Grows downwards."""

    def __init__(self) -> None:
        self.body: list[str] = []
        self.top = MARGIN + ROW

    def _text(self, left: float, text: str, style: str = "") -> None:
        self.body.append(f'<text x="{left:g}" y="{self.top + 14}"{style}>{escape(text)}</text>')

    def _box(self, left: float, width: float, fill: str) -> None:
        self.body.append(
            f'<rect x="{left:g}" y="{self.top}" width="{width:g}" height="{ROW - 2}" '
            f'fill="{fill}"/>'
        )

    def caption(self, text: str, *, bold: bool = False) -> None:
        self._text(MARGIN, text, ' font-weight="bold"' * bold)
        self.top += ROW

    def elements(self, kernel: KernelValue) -> None:
        layout = kernel._layout
        colours = np.zeros(layout.source.span, np.int64)
        colours[places(layout.source)] = _colours(layout.source, layout.kind.lanes_per_register)
        origins = np.array(layout.job.sources()[:: layout.width]) // layout.width
        sides = {
            "in": (layout.source, colours, kernel.dma_in),
            "out": (layout.result, colours[origins], kernel.dma_out),
        }
        heights = []
        for at, (side, (window, held, dims)) in enumerate(sides.items()):
            left, index = MARGIN + at * (_PANEL + _BETWEEN), places(window)
            columns = _columns(window)
            rows = -(-len(index) // columns)
            cell = min(_PANEL / max(rows, columns), _LARGEST_CELL)
            wrapped = f", {columns} to a line" * (columns != window.shape[-1])
            self._text(left, f"{side}: {wording.describe_window(window)}{wrapped}")
            touched = np.isin(index, _first_bytes(kernel, side, dims) // layout.width)
            self.body += [
                f'<g transform="translate({left} {self.top + ROW}) scale({cell:g})" '
                'shape-rendering="crispEdges">',
                *_areas(held[index], columns),
                _outline(touched, columns, 1.5 / cell),
                "</g>",
            ]
            heights.append(math.ceil(rows * cell))
        arrow = f"M{MARGIN + _PANEL + 12} {self.top + ROW + min(heights) // 2}h32m-8-6l8 6l-8 6"
        self.body.append(f'<path d="{arrow}" fill="none" stroke="{INK}" stroke-width="1.5"/>')
        self.top += ROW + max(heights) + ROW // 4

    def slots(self, slots: dict[str, list[_Cell]], interval: int) -> None:
        cell = min((_WIDTH - _CAPTIONS) / interval, _LARGEST_CELL + 8)
        gap = min(1.0, cell / 4)
        for slot, cells in slots.items():
            self._text(MARGIN, slot)
            self._box(MARGIN + _CAPTIONS, cell * interval - gap, _IDLE)
            for at, (kind, label) in enumerate(cells):
                left = MARGIN + _CAPTIONS + at * cell
                self._box(left, cell - gap, _FILLS[kind])
                if label and cell >= text_width(len("x11"), 10) + 2:
                    self._text(left + cell / 2, label, ' font-size="10" text-anchor="middle"')
            self.top += ROW

    def legend(self, kinds: Iterable[str]) -> None:
        self.top += ROW // 2
        left = MARGIN
        for kind in kinds:
            self._box(left, ROW - 2, _FILLS[kind])
            self._text(left + ROW + 2, kind)
            left += ROW + text_width(len(kind) + 2)
        self.top += ROW


def _columns(window: Window) -> int:
    """A line is a row, or several rows or a part of one where that would give a thin strip."""
    size, columns = math.prod(window.shape), window.shape[-1]
    while size / columns > max(2 * columns, _SHORT_SIDE):
        columns *= 2
    while columns > max(4 * size / columns, _SHORT_SIDE):
        columns = -(-columns // 2)
    return columns


def _colours(window: Window, lanes: int) -> _Indices:
    """Hue follows the shorter side, and shade the longer. A single row is cut into registers."""
    size = math.prod(window.shape)
    length = window.shape[-1] if window.rows > 1 else min(size, lanes)
    row, column = np.divmod(np.arange(size), length)
    (hue, hues), (shade, shades) = sorted(
        [(row, -(-size // length)), (column, length)],
        key=lambda axis: axis[1] if axis[1] > 1 else size + 1,
    )
    colours: _Indices = hue * _HUES // hues * _SHADES + shade * _SHADES // shades
    return colours


def _areas(colours: _Indices, columns: int) -> Iterator[str]:
    """A path for each colour, of the rectangles that equal lines and runs in them make."""
    paths: dict[int, list[str]] = {}
    flat, top = colours.tolist(), 0
    for line, equal in groupby(flat[at : at + columns] for at in range(0, len(flat), columns)):
        height, left = len([*equal]), 0
        for colour, run in groupby(line):
            width = len([*run])
            paths.setdefault(colour, []).append(f"M{left} {top}h{width}v{height}h-{width}z")
            left += width
        top += height
    for colour, path in sorted(paths.items()):
        hue, shade = divmod(colour, _SHADES)
        rgb = colorsys.hls_to_rgb((0.56 + hue / _HUES * 0.9) % 1, 0.86 - 0.09 * shade, 0.75)
        fill = bytes(round(255 * part) for part in rgb).hex()
        yield f'<path fill="#{fill}" d="{"".join(path)}"/>'


def _outline(inside: NDArray[np.bool_], columns: int, stroke: float) -> str:
    grid = np.pad(np.pad(inside, (0, -len(inside) % columns)).reshape(-1, columns), 1)
    edges = [f"M{x} {y}h1" for y, x in np.argwhere(grid[1:, 1:-1] != grid[:-1, 1:-1])]
    edges += [f"M{x} {y}v1" for y, x in np.argwhere(grid[1:-1, 1:] != grid[1:-1, :-1])]
    return f'<path fill="none" stroke="{INK}" stroke-width="{stroke:g}" d="{"".join(edges)}"/>'


def _accesses(nest: native.Nest) -> Iterator[tuple[str, native.Address, int, _Cell]]:
    """Each access's slot, address and bytes, and its box."""
    for step in nest.body:
        if isinstance(step, native.Copy):
            yield "load", step.source, step.bytes, ("copy", "")
            yield "store", step.destination, step.bytes, ("copy", "")
        elif isinstance(step, native.Load | native.Store):
            slot = type(step).__name__.lower()
            yield slot, step.address, step.bytes, (slot, f"x{step.reg}")


def _first_bytes(kernel: KernelValue, buffer: str, dims: Dims | None) -> _Indices:
    """The bytes of the whole array that the first iteration of any nest touches."""
    touched = [
        address.offset + byte
        for nest in kernel._native.nests
        for _, address, size, _ in _accesses(nest)
        if address.buffer == buffer
        for byte in range(size)
    ]
    word, byte = np.divmod(np.array(touched, np.int64), WORD_BYTES)
    if dims:
        sizes, strides = zip(*dims, strict=True)
        word = np.dot(strides, np.unravel_index(word, sizes))
    places: _Indices = word * WORD_BYTES + byte
    return places


def _slots(nest: native.Nest, kernel: KernelValue) -> dict[str, list[_Cell]]:
    used: dict[str, list[_Cell]] = {"load": [], "store": []}
    for slot, address, size, cell in _accesses(nest):
        cells = [cell] * (2 if size == REGISTER_BYTES and kernel.target == "aie2" else 1)
        used[slot] += cells
        used.setdefault(f"{address.buffer} bank", []).extend(cells)
    moves = [
        (type(step).__name__.lower(), f"x{step.reg}")
        for step in nest.body
        if not isinstance(step, native.Load | native.Store | native.Copy)
    ]
    moves += [("mask reload", "")] * (nest.usage["move"] - len(moves))
    loads = used.pop("load")
    return {"load A": loads[::2], "load B": loads[1::2], "move": moves} | used
