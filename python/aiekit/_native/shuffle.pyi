"""The shuffle planner. Every fault in an argument raises `ShuffleError`."""

from collections.abc import Sequence
from typing import Literal, Self, final

REGISTER_BYTES: int
MAX_REGISTERS: int
MAX_LINE_BYTES: int
TARGETS: list[str]
OPS: list[str]

@final
class Gather:
    """A checked gather. A source is its lane count, or None for a scalar."""

    def __new__(
        cls, elem_bits: int, can_splat: bool, sources: Sequence[int | None], target: Sequence[int]
    ) -> Self: ...
    @staticmethod
    def from_json(text: str) -> Gather: ...
    def to_json(self) -> str: ...
    @property
    def elem_bits(self) -> int: ...
    @property
    def can_splat(self) -> bool: ...
    @property
    def sources(self) -> list[int | None]: ...
    @property
    def target(self) -> list[int]: ...
    def estimate_llvm_cost(self) -> int: ...
    def __eq__(self, other: object, /) -> bool: ...
    def __hash__(self) -> int: ...

@final
class Options:
    """What a search may use and spend. With `ops` None it may use all."""

    def __new__(cls, target: str, ops: Sequence[str] | None, effort: str) -> Self: ...
    @property
    def target(self) -> Literal["aie2", "aie2p"]: ...
    @property
    def ops(self) -> list[Literal["shuffle", "splat", "shift", "select", "broadcast"]]: ...
    @property
    def effort(self) -> Literal["default", "max"]: ...
    def __eq__(self, other: object, /) -> bool: ...
    def __hash__(self) -> int: ...

@final
class Plan:
    """Nodes and results, apart from any gather."""

    @staticmethod
    def from_json(text: str) -> Plan: ...
    @property
    def nodes(self) -> list[dict[str, int | str]]:
        """Each with the keys of the stored format."""
    @property
    def results(self) -> list[int | None]: ...
    @property
    def cost(self) -> int: ...
    @property
    def constants(self) -> list[tuple[Literal["mode", "shift", "mask"], int]]: ...
    @property
    def live_registers(self) -> int: ...
    @property
    def masks(self) -> tuple[int, int]:
        """The distinct masks of 16 or 32-bit lanes, and of bytes."""
    def masks_fit(self, options: Options) -> bool: ...
    def check_form(self, gather: Gather, options: Options) -> None:
        """Raise unless the target can run every node on the gather's sources."""
    def simulate(self, gather: Gather, options: Options) -> bool: ...
    def verify(self, gather: Gather, options: Options) -> None:
        """Raise where `simulate` gives False, and say why."""
    def contents(self, gather: Gather, options: Options) -> list[list[int]]:
        """The 64 byte labels of each node, -1 where unknown."""
    def apply(self, gather: Gather, options: Options, rows: bytes) -> bytearray:
        """Run the instructions on rows that each hold the sources end to end."""
    def __eq__(self, other: object, /) -> bool: ...
    def __hash__(self) -> int: ...

@final
class Batch:
    """A thread pool and a cache. Its calls release the GIL and stop on a signal."""

    def __new__(cls, options: Options, jobs: int | None) -> Self: ...
    def plan(self, gathers: Sequence[Gather]) -> list[tuple[list[Plan], int]]: ...
    def plan_lines(self, text: bytes) -> bytes:
        """Answer the next whole lines of a JSON Lines file."""
    @property
    def failures(self) -> int: ...
    @property
    def first_low_label(self) -> tuple[int, int] | None:
        """The first line with a label below -1, and that label."""

@final
class Report:
    """How a search went."""

    @property
    def winner(self) -> str:
        """Empty if there is no plan."""
    @property
    def polished(self) -> bool: ...
    @property
    def stop(self) -> tuple[str, str]:
        """Why it ended: a name and a sentence."""
    @property
    def argument(self) -> tuple[str, str]:
        """What the lower bound rests on: a name and a sentence."""
    @property
    def attempts(self) -> list[tuple[str, int | None, int]]:
        """Each strategy that ran, the cost of its plan unless others beat it, and its steps."""
    @property
    def wrong_plans(self) -> int: ...

def explain(gather: Gather, options: Options) -> Report: ...
def candidates(gather: Gather, options: Options) -> tuple[list[Plan], int]:
    """The plans, cheapest first, and the lower bound. A long search stops on a signal."""

def modes(target: str) -> list[tuple[int, str, int, int, bytes]]:
    """Each mode's number, name, element bits, input count and byte permutation."""

def widest_broadcast_bits(target: str) -> int: ...
