"""A static shuffle, stated as the label that each result lane must hold."""

import json
import math
import operator
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Literal, Self, TypeAlias

import numpy as np

from aiekit._native import shuffle as native
from aiekit.errors import ShuffleError
from aiekit.hw.modes import REGISTER_BYTES
from aiekit.shuffle.documents import Document, format_object, parse_object
from aiekit.shuffle.dtypes import ElementType, element_type

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, DTypeLike

Source: TypeAlias = int | Literal["scalar"]


class Gather:
    """Result lane `i` must hold label `lanes.flat[i]`; a negative label accepts anything.

    `sources` gives each input's lane count, or `"scalar"`. Inputs take labels in order from 0,
    a scalar one in all. By default there is one vector, just long enough.
    """

    __slots__ = ("_hash", "_native", "_shape", "_type")
    _hash: int
    _native: native.Gather
    _shape: tuple[int, ...]
    _type: ElementType

    def __init__(
        self, lanes: "ArrayLike", sources: Iterable[Source] | None = None, *, dtype: "DTypeLike"
    ) -> None:
        kind = element_type(dtype)
        labels = _index_array(lanes, kind)
        target: list[int] = labels.ravel().tolist()
        try:
            sizes = [max([0, *target]) + 1] if sources is None else _source_sizes(sources)
            checked = native.Gather(kind.bits, kind.can_splat, sizes, target)
        except OverflowError:
            raise ShuffleError(
                "a label or a source size needs more than 63 bits: "
                f"the limit is {native.MAX_REGISTERS} registers"
            ) from None
        self._fill(checked, kind, labels.shape)

    def _fill(self, checked: native.Gather, kind: ElementType, shape: tuple[int, ...]) -> None:
        self._native, self._type, self._shape = checked, kind, shape
        self._hash = hash(checked)

    @classmethod
    def from_json(cls, text: Document) -> Self:
        """Read a line of a batch, or what `to_json` wrote. Unknown fields are ignored."""
        fields = parse_object(text, "a gather")
        checked = native.Gather.from_json(format_object(fields))
        bits, size = checked.elem_bits, len(checked.target)
        implied = "f16" if bits == 16 and not checked.can_splat else f"i{bits}"
        kind = element_type(str(fields.get("lane_type", implied)))
        if kind.bits != bits:
            raise ShuffleError(f"lane_type {kind.name} does not have elem_bits = {bits}")
        shape = fields.get("target_shape", [size])
        is_shape = isinstance(shape, list) and all(type(n) is int and n > 0 for n in shape)
        if not is_shape or math.prod(shape) != size:
            raise ShuffleError(f"target_shape {shape!r} does not hold the target's {size} lanes")
        gather = cls.__new__(cls)
        gather._fill(checked, kind, tuple(shape))
        return gather

    def to_json(self) -> str:
        fields = json.loads(self._native.to_json())
        return format_object({**fields, "lane_type": self.dtype, "target_shape": self._shape})

    @property
    def lanes(self) -> tuple[int, ...]:
        """The flat target, with -1 for a lane that accepts anything."""
        return tuple(self._native.target)

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape that the target was given in."""
        return self._shape

    @property
    def sources(self) -> tuple[Source, ...]:
        return tuple("scalar" if lanes is None else lanes for lanes in self._native.sources)

    @property
    def dtype(self) -> str:
        """The short name of the element type, such as `u8` or `bf16`."""
        return self._type.name

    @property
    def elem_bits(self) -> int:
        return self._type.bits

    @property
    def can_splat(self) -> bool:
        """Whether a plan may splat a lane of a vector. It may always splat a scalar."""
        return self._native.can_splat

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Gather)
            and self._native == other._native
            and self._type is other._type
            and self._shape == other._shape
        )

    def __hash__(self) -> int:
        return self._hash

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).from_json, (self.to_json(),)

    def __repr__(self) -> str:
        return f"<Gather {'x'.join(map(str, self._shape))} {self.dtype} from {list(self.sources)}>"


def estimate_llvm_cost(gather: Gather) -> int:
    """mlir-aie's estimate of the instructions that LLVM spends. It is not compiler output."""
    return require_gather(gather)._native.estimate_llvm_cost()


def require_gather(gather: object) -> Gather:
    if not isinstance(gather, Gather):
        raise ShuffleError(f"expected a Gather, not {type(gather).__name__}")
    return gather


def _index_array(lanes: "ArrayLike", kind: ElementType) -> "np.ndarray[Any, Any]":
    if isinstance(lanes, range):
        _check_size(len(lanes[: 2**62]), kind)
    try:
        labels = np.atleast_1d(lanes)
    except ValueError as error:
        raise ShuffleError(f"the lanes do not form an array: {error}") from None
    _check_size(labels.size, kind)
    if labels.size and labels.dtype.kind not in "iu":
        raise ShuffleError(f"lane labels must be 64-bit integers or narrower, not {labels.dtype}")
    return labels


def _check_size(lanes: int, kind: ElementType) -> None:
    """Refuse a huge view before it is copied."""
    registers = -(-lanes * kind.bits // (8 * REGISTER_BYTES))
    if registers > native.MAX_REGISTERS:
        raise ShuffleError(
            f"the target takes {registers} registers of 512 bits: "
            f"the limit is {native.MAX_REGISTERS}"
        )


def _source_sizes(sources: Iterable[Source]) -> list[int | None]:
    try:
        return [None if source == "scalar" else operator.index(source) for source in sources]
    except (TypeError, ValueError):
        raise ShuffleError(
            f'sources must be a list of lane counts and "scalar", not {sources!r}'
        ) from None
