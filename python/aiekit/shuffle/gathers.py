"""A static shuffle, stated as the label that each result lane must hold."""

import json
import math
import sys
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np

from aiekit._native import shuffle as native
from aiekit.errors import ShuffleError
from aiekit.hw.dtypes import ElementType, element_type
from aiekit.quoting import excerpt
from aiekit.shuffle.documents import (
    Document,
    format_object,
    naming_kinds,
    parse_object,
    read_fields,
)
from aiekit.shuffle.shapes import Shape, Source, check_size, output_starts, source_shapes

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, DTypeLike, NDArray


class Gather:
    """Result lane `i` must hold label `lanes.flat[i]`; -1 or a masked entry accepts anything.

    `sources` gives each input's lane count or shape, or `"scalar"`. Inputs take labels in order
    from 0, a scalar one in all. By default there is one vector, just long enough.
    """

    __slots__ = ("_hash", "_native", "_outputs", "_sources", "_type")
    _hash: int
    _native: native.Gather
    _outputs: tuple[Shape, ...]
    _sources: tuple[Shape, ...]
    _type: ElementType

    def __init__(
        self, lanes: "ArrayLike", sources: Iterable[Source] | None = None, *, dtype: "DTypeLike"
    ) -> None:
        kind = element_type(dtype)
        labels = _index_array(lanes, kind)
        if sources is None:
            sources = [int(labels.max(initial=0)) + 1]
        self._check([labels], source_shapes(sources, kind), kind)

    @classmethod
    def trace(
        cls, function: Callable[..., Any], sources: Iterable[Source], *, dtype: "DTypeLike"
    ) -> Self:
        """What a NumPy function does to its arguments, one for each of `sources`.

        It may only move lanes, and put -1 where any value will do. If it returns a tuple or a
        list of arrays, each is an output, and the plan shares work between them.
        """
        from aiekit.shuffle.tracing import trace_labels

        kind = element_type(dtype)
        shapes = source_shapes(sources, kind)
        return cls.__new__(cls)._check(trace_labels(function, shapes, kind), shapes, kind)

    @classmethod
    def from_pattern(
        cls,
        pattern: str,
        sources: Iterable[Source] | None = None,
        *,
        dtype: "DTypeLike",
        **axes: int,
    ) -> Self:
        """An einops `rearrange` or `repeat` pattern, with the sizes of its axes as keywords.

        The left side reads all sources end to end. Given those, one of its sizes may be left out.
        """
        return cls._from_pattern(pattern, axes, sources, dtype)

    @classmethod
    def _from_pattern(
        cls,
        pattern: str,
        axes: Mapping[str, int],
        sources: Iterable[Source] | None,
        dtype: "DTypeLike",
    ) -> Self:
        from aiekit.shuffle.patterns import pattern_labels

        kind = element_type(dtype)
        shapes = None if sources is None else source_shapes(sources, kind)
        lanes = None if shapes is None else sum(map(math.prod, shapes))
        shape, labels = pattern_labels(pattern, axes, lanes, kind)
        if shapes is None or shapes == ((lanes,),):
            shapes = (shape,)
        return cls.__new__(cls)._check([labels], shapes, kind)

    @classmethod
    def from_json(cls, text: Document) -> Self:
        """Read a line of a batch, or what `to_json` wrote. Unknown fields are ignored."""
        with naming_kinds(text, expected="a gather"):
            fields = parse_object(text, "a gather")
            checked = read_fields(native.Gather.from_json, fields)
        _warn_if_low(min(fields["target"]))
        bits, size = checked.elem_bits, len(checked.target)
        implied = "f16" if bits == 16 and not checked.can_splat else f"i{bits}"
        kind = element_type(str(fields.get("lane_type", implied)))
        if kind.bits != bits:
            raise ShuffleError(f"lane_type {kind.name} does not have elem_bits = {bits}")
        flat = [[] if lanes is None else [lanes] for lanes in checked.sources]
        sources = _stored_shapes(fields.get("source_shapes", flat), kind)
        if [[math.prod(shape)] if shape else [] for shape in sources] != flat:
            raise ShuffleError(f"the shapes {excerpt(sources)} are not those of the sources")
        outputs = _stored_shapes(
            fields.get("output_shapes", [fields.get("target_shape", [size])]), kind
        )
        if not outputs or () in outputs or _target_lanes(outputs, kind) != size:
            raise ShuffleError(
                f"the shapes {excerpt(outputs)} do not hold the target's {size} lanes"
            )
        return cls.__new__(cls)._fill(checked, kind, sources, outputs)

    def to_json(self) -> str:
        """A line for `aiekit plan --batch`. `from_json` also keeps its type and shapes."""
        fields = json.loads(self._native.to_json())
        fields |= {"lane_type": self.dtype, "target_shape": self.shape}
        if any(shape[1:] for shape in self._sources):
            fields["source_shapes"] = self._sources
        if self._outputs[1:]:
            fields["output_shapes"] = self._outputs
        return format_object(fields)

    def _check(
        self, outputs: "Sequence[NDArray[Any]]", sources: tuple[Shape, ...], kind: ElementType
    ) -> Self:
        shapes = tuple(output.shape for output in outputs)
        target: list[int] = []
        for start, output in zip(output_starts(shapes, kind), outputs, strict=True):
            if not output.size:
                raise ShuffleError("the target is empty: each output needs at least 1 lane")
            target += [-1] * (start - len(target)) + output.ravel().tolist()
        sizes = [math.prod(shape) if shape else None for shape in sources]
        try:
            checked = native.Gather(kind.bits, kind.can_splat, sizes, target)
        except OverflowError:
            raise ShuffleError(f"the label {max(target)} is beyond the sources") from None
        return self._fill(checked, kind, sources, shapes)

    def _fill(
        self,
        checked: native.Gather,
        kind: ElementType,
        sources: tuple[Shape, ...],
        outputs: tuple[Shape, ...],
    ) -> Self:
        self._native, self._type, self._sources, self._outputs = checked, kind, sources, outputs
        self._hash = hash(checked)
        return self

    @property
    def lanes(self) -> tuple[int, ...]:
        """The flat target, with -1 for a lane that accepts anything."""
        return tuple(self._native.target)

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the target. With several outputs it is flat, and each starts a register."""
        outputs = self._outputs
        return (_target_lanes(outputs, self._type),) if outputs[1:] else outputs[0]

    @property
    def output_shapes(self) -> tuple[tuple[int, ...], ...]:
        """The shape of each output; a traced function may have several."""
        return self._outputs

    @property
    def sources(self) -> tuple[int | Literal["scalar"], ...]:
        """The lanes of each source."""
        return tuple(math.prod(shape) if shape else "scalar" for shape in self._sources)

    @property
    def source_shapes(self) -> tuple[tuple[int, ...], ...]:
        """A scalar's shape is empty."""
        return self._sources

    @property
    def dtype(self) -> str:
        """The short name of the element type, such as `u8` or `bf16`."""
        return self._type.name

    @property
    def elem_bits(self) -> int:
        """The width of a lane."""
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
            and self._sources == other._sources
            and self._outputs == other._outputs
        )

    def __hash__(self) -> int:
        return self._hash

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).from_json, (self.to_json(),), getattr(self, "__dict__", None)

    def __repr__(self) -> str:
        return f"<Gather {'x'.join(map(str, self.shape))} {self.dtype} from {list(self.sources)}>"


def estimate_llvm_cost(gather: Gather) -> int:
    """mlir-aie's estimate of the instructions that LLVM spends. It is not compiler output."""
    return require_gather(gather)._native.estimate_llvm_cost()


def require_gather(gather: object) -> Gather:
    if not isinstance(gather, Gather):
        raise ShuffleError(f"expected a Gather, not {type(gather).__name__}")
    return gather


def _index_array(lanes: "ArrayLike", kind: ElementType) -> "NDArray[Any]":
    """A huge range or view is refused before it is copied."""
    if isinstance(lanes, range):
        check_size("the target takes", [(len(lanes[: 2**62]),)], kind)
    try:
        labels = np.atleast_1d(lanes)
    except (ValueError, TypeError) as error:
        raise ShuffleError(f"the lanes do not form an array: {error}") from None
    check_size("the target takes", [labels.shape], kind)
    if labels.size and labels.dtype.kind not in "iu":
        raise ShuffleError(f"lane labels must be 64-bit integers or narrower, not {labels.dtype}")
    if type(labels) is not np.ndarray and isinstance(labels, np.ma.MaskedArray):
        labels = np.ma.filled(labels.astype(object), -1)  # an unsigned array has no -1
    labels = np.asarray(labels)
    _warn_if_low(int(labels.min(initial=0)))
    return labels


def describe_low_label(label: int) -> str:
    return (
        f"the label {label} accepts anything, as -1 does, and does not count from the end; "
        "to wrap around, take the labels modulo the number of lanes"
    )


def _warn_if_low(label: int) -> None:
    if label >= -1:
        return
    # Python shows a warning once for each line that it blames, so blame the caller's.
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("aiekit."):
        level, frame = level + 1, frame.f_back
    warnings.warn(describe_low_label(label), stacklevel=level)


def _stored_shapes(stored: object, kind: ElementType) -> tuple[Shape, ...]:
    if isinstance(stored, list | tuple) and all(
        isinstance(shape, list | tuple) and all(type(n) is int and n > 0 for n in shape)
        for shape in stored
    ):
        return source_shapes(stored, kind)
    raise ShuffleError(f"{excerpt(stored)} is not a list of shapes")


def _target_lanes(outputs: Sequence[Shape], kind: ElementType) -> int:
    return output_starts(outputs, kind)[-1] + math.prod(outputs[-1])
