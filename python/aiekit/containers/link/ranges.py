"""The bytes of a buffer that transfers touch, as sorted ranges."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from math import prod

from aiekit.txn import Transfer

WORD_BYTES = 4
MAX_RUNS = 1 << 20
"""The reads or the writes of an argument are not listed if they are in more pieces than this."""

Range = tuple[int, int]
"""The first byte, and the one past the last."""
_Dimension = tuple[int, int]


class Ranges:
    """A set of bytes that only grows."""

    def __init__(self, ranges: Iterable[Range] = ()) -> None:
        self._bounds: list[int] = []
        """Starts and ends in turn, strictly rising."""
        for start, end in sorted(ranges):
            self.add(start, end)

    def __iter__(self) -> Iterator[Range]:
        return zip(self._bounds[::2], self._bounds[1::2], strict=True)

    def __bool__(self) -> bool:
        return bool(self._bounds)

    def add(self, start: int, end: int) -> None:
        if start < end:
            low, high = bisect_left(self._bounds, start), bisect_right(self._bounds, end)
            self._bounds[low:high] = [start][low % 2 :] + [end][high % 2 :]

    def first_gap(self, start: int, end: int) -> Range | None:
        """The first part of this range that the set lacks."""
        index = bisect_right(self._bounds, start)
        if index % 2:
            start, index = self._bounds[index], index + 1
        return (start, min([end, *self._bounds[index : index + 1]])) if start < end else None


def ranges_of(transfer: Transfer, most: int = MAX_RUNS) -> list[Range] | None:
    """What a transfer touches in its argument; None if unknown, or in over `most` pieces."""
    start, length = transfer.offset_bytes, transfer.length_words
    if start is None or length is None or transfer.adjusted or not transfer.sizes:
        return None
    if not length:
        return []
    dimensions = list(zip(transfer.sizes, transfer.strides, strict=True))
    # Unless the BD stops short or iterates on its own, `sizes` has all that it visits.
    whole = prod(transfer.sizes) % length == 0
    nests = [(0, dimensions)] if whole else list(_first_words(dimensions, length))
    starts = [0]
    if transfer.iteration:
        size, stride, first = transfer.iteration
        starts = [(first + run) % size * stride for run in range(min(transfer.repeat, size))]
    found: list[Range] = []
    for offset, nest in nests:
        run, outer = _contiguous(nest)
        if len(found) + len(starts) * prod(size for size, _ in outer) > most:
            return None
        words = [offset + each for each in starts]
        for size, stride in outer:
            words = [word + index * stride for word in words for index in range(size)]
        found += [(start + word * WORD_BYTES, start + (word + run) * WORD_BYTES) for word in words]
    return found


def _first_words(nest: list[_Dimension], count: int) -> Iterator[tuple[int, list[_Dimension]]]:
    """The first `count` words of a nest, as whole nests and their offsets."""
    offset = 0
    for depth, (_, stride) in enumerate(nest):
        inner = nest[depth + 1 :]
        rows, count = divmod(count, prod(size for size, _ in inner))
        if rows:
            yield offset, [(rows, stride), *inner]
        offset += rows * stride


def _contiguous(nest: list[_Dimension]) -> tuple[int, list[_Dimension]]:
    """A run's length and the dimensions around it. Order is lost, so a transpose is one run."""
    run, outer = 1, []
    for size, stride in sorted(nest, key=lambda dimension: dimension[1]):
        if stride <= run:
            run += (size - 1) * stride
        else:
            outer.append((size, stride))
    return run, outer
