"""The kernel planner. Every fault in an argument raises `KernelError`. Cycles are a model's."""

from collections.abc import Sequence
from typing import Literal, Self, TypeAlias, final

MEMORY_BYTES: int
MAX_INSTRUCTIONS: int
REGISTERS: int
LOOP_ENTRY_CYCLES: int
STREAM_CYCLES: int
"""For each register's worth of data."""

_Buffer: TypeAlias = Literal["in", "out", "scratch"]
_Slot: TypeAlias = Literal["move", "store", "load", "in", "out", "scratch"]
"""An issue slot, or the bank of a buffer."""

@final
class Job:
    """An axis is its size and its strides in the input and the output, in elements."""

    def __new__(cls, elem_bytes: int, axes: Sequence[tuple[int, int, int]]) -> Self: ...
    @property
    def elem_bytes(self) -> int: ...
    @property
    def axes(self) -> list[tuple[int, int, int]]: ...
    @property
    def in_bytes(self) -> int:
        """From the first byte to the last, gaps included."""
    @property
    def out_bytes(self) -> int: ...
    def sources(self) -> list[int]:
        """The input byte that each output byte takes; -1 in a gap."""
    def __eq__(self, other: object, /) -> bool: ...
    def __hash__(self) -> int: ...

@final
class Options:
    """What the planner may use and spend."""

    def __new__(cls, target: str, dma: bool, effort: str) -> Self: ...
    @property
    def target(self) -> Literal["aie2", "aie2p"]: ...
    @property
    def dma(self) -> bool: ...
    @property
    def effort(self) -> Literal["default", "max"]: ...
    def __eq__(self, other: object, /) -> bool: ...
    def __hash__(self) -> int: ...

@final
class Address:
    """Byte `offset`, plus each loop counter times its stride."""

    @property
    def buffer(self) -> _Buffer: ...
    @property
    def offset(self) -> int: ...
    @property
    def strides(self) -> list[int]: ...

@final
class Load:
    """`bytes` into a register from its byte `at` on. 16 bytes spoil the rest of that half."""

    @property
    def reg(self) -> int: ...
    @property
    def bytes(self) -> int: ...
    @property
    def at(self) -> int: ...
    @property
    def address(self) -> Address: ...

@final
class Store:
    """`bytes` of a register from its byte `at` on."""

    @property
    def reg(self) -> int: ...
    @property
    def bytes(self) -> int: ...
    @property
    def at(self) -> int: ...
    @property
    def address(self) -> Address: ...

@final
class Copy:
    """A scalar load and store."""

    @property
    def bytes(self) -> int: ...
    @property
    def source(self) -> Address: ...
    @property
    def destination(self) -> Address: ...

@final
class Shuffle:
    """`vshuffle`."""

    @property
    def reg(self) -> int: ...
    @property
    def mode(self) -> str: ...
    @property
    def lhs(self) -> int: ...
    @property
    def rhs(self) -> int: ...

@final
class Shift:
    """`vshift`."""

    @property
    def reg(self) -> int: ...
    @property
    def lhs(self) -> int: ...
    @property
    def rhs(self) -> int: ...
    @property
    def bytes(self) -> int: ...

@final
class Select:
    """`vsel`; a set bit takes `rhs`."""

    @property
    def reg(self) -> int: ...
    @property
    def lhs(self) -> int: ...
    @property
    def rhs(self) -> int: ...
    @property
    def bits(self) -> int: ...
    @property
    def mask(self) -> int: ...

@final
class Broadcast:
    """`vextbcst`."""

    @property
    def reg(self) -> int: ...
    @property
    def lhs(self) -> int: ...
    @property
    def bits(self) -> int: ...
    @property
    def index(self) -> int: ...

@final
class Nest:
    """Loops, outermost first, around straight-line code."""

    @property
    def trips(self) -> list[int]: ...
    @property
    def body(self) -> list[Load | Store | Copy | Shuffle | Shift | Select | Broadcast]: ...
    @property
    def usage(self) -> dict[_Slot, int]:
        """The cycles that an iteration takes of each. Reloads of masks count as moves."""
    @property
    def interval(self) -> int:
        """The largest of those."""
    @property
    def limit(self) -> _Slot: ...
    @property
    def cycles(self) -> int: ...

@final
class Kernel:
    """Code that the checker has found to do its job."""

    @staticmethod
    def from_json(text: str) -> Kernel: ...
    def to_json(self) -> str: ...
    @property
    def job(self) -> Job: ...
    @property
    def target(self) -> Literal["aie2", "aie2p"]: ...
    @property
    def nests(self) -> list[Nest]: ...
    @property
    def cycles(self) -> int: ...
    @property
    def lower_bound(self) -> int: ...
    @property
    def bound_slot(self) -> _Slot | None:
        """What gives the lower bound; None where that is 0."""
    @property
    def limit(self) -> _Slot | None:
        """What limits this kernel for the most cycles; None with no nests."""
    @property
    def copy_cycles(self) -> int: ...
    @property
    def instructions(self) -> int: ...
    @property
    def scratch_bytes(self) -> int: ...
    @property
    def dma_in(self) -> list[tuple[int, int]] | None:
        """Sizes and strides in 32-bit words, outermost first."""
    @property
    def dma_out(self) -> list[tuple[int, int]] | None: ...
    @property
    def core_in_bytes(self) -> int:
        """The size of the buffer `in`, which is dense after DMA."""
    @property
    def core_out_bytes(self) -> int: ...
    def apply(self, data: bytes, out: bytes | None = None) -> bytearray:
        """Run on any number of tiles. `out` is what the output held before."""
    def __eq__(self, other: object, /) -> bool: ...

def plan(job: Job, options: Options) -> Kernel:
    """Releases the GIL, and stops on a signal."""

def plan_many(jobs: Sequence[Job], options: Options, threads: int | None) -> list[Kernel]:
    """The same on all cores, each distinct job once."""
