"""The size of each buffer, and a place for each temporary in the kernel's last argument."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from aiekit.containers.link.errors import mistake
from aiekit.containers.link.kernels import Kernel, Slice

ALIGNMENT_BYTES = 64
"""A cache line, so that no two temporaries share one."""


class Buffer(NamedTuple):
    """One of the ELF's arguments, or a temporary inside the last."""

    name: str
    argument: int
    offset_bytes: int
    size_bytes: int
    """What the steps touch, or the size that was stated."""
    exact: bool
    """False if a stream does not tell all, so that the size is only a lower bound."""
    steps: tuple[int, int] | None
    """The first and the last that use it."""


@dataclass(frozen=True)
class Layout:
    buffers: dict[str, Buffer]
    temporaries: dict[str, Buffer]

    def resolve(self, given: Slice) -> tuple[int, int]:
        """The ELF's argument and the offset in it."""
        buffer = self.buffers.get(given.name) or self.temporaries[given.name]
        return buffer.argument, buffer.offset_bytes + given.offset_bytes


def lay_out(kernel: Kernel) -> Layout:
    sizes, inexact = dict(kernel.sizes), set()
    lives: dict[str, tuple[int, int]] = {}
    for number, step in enumerate(kernel.steps, 1):
        for index, (name, offset) in step.bound():
            need = step.stream.needs[index]
            sizes[name] = max(sizes.get(name, 0), offset + need.size_bytes)
            lives[name] = lives.get(name, (number,))[0], number
            if need.exact or name in kernel.sizes:
                continue
            if name in kernel.temporaries:
                raise mistake(
                    number,
                    f"args[{index}]",
                    f"the stream does not tell how much of the temporary {name} it uses; "
                    "state its size in bytes",
                )
            inexact.add(name)
    used = [name for name in kernel.temporaries if name in lives]
    offsets = _place([sizes[name] for name in used], [lives[name] for name in used])
    return Layout(
        {
            name: Buffer(name, index, 0, sizes.get(name, 0), name not in inexact, lives.get(name))
            for name, index in kernel.buffers.items()
        },
        {
            name: Buffer(name, len(kernel.buffers), offset, sizes[name], True, lives[name])
            for name, offset in zip(used, offsets, strict=True)
        },
    )


def _place(sizes: list[int], lives: list[tuple[int, int]]) -> list[int]:
    """The largest first, each in the lowest gap among those that live at the same time."""
    first, last = np.array(lives, np.int32).reshape(-1, 2).T.copy()
    room = -(-np.array(sizes, np.int64) // ALIGNMENT_BYTES) * ALIGNMENT_BYTES
    offsets, placed = np.zeros(len(sizes), np.int64), np.zeros(len(sizes), np.bool_)
    for index in np.argsort(-room, kind="stable"):
        others = np.flatnonzero(placed & (first <= last[index]) & (last >= first[index]))
        others = others[np.argsort(offsets[others], kind="stable")]
        gap_starts = np.maximum.accumulate(np.append(0, offsets[others] + room[others]))
        fits = np.append(offsets[others] - gap_starts[:-1] >= room[index], True)
        offsets[index], placed[index] = gap_starts[fits.argmax()], True
    return [int(offset) for offset in offsets]
