"""The `extern "C"` kernel that runs a plan from memory to memory.

An array lies in rows, a stride apart. A row is the last axis, or a register's worth of a flat
array. Nothing outside the rows is read or written. A source register is loaded when it is first
needed and a result is stored as soon as it is made, so no array lies on the stack.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

from aiekit.hw.dtypes import ElementType
from aiekit.hw.modes import REGISTER_BYTES, VECTOR_REGISTERS
from aiekit.shuffle.cpp_instructions import Instructions
from aiekit.shuffle.cpp_syntax import (
    WORDS,
    cast,
    declare,
    numpy_type,
    register_type,
    scalar_type,
)
from aiekit.shuffle.listing import Array, Listing

_NARROWEST_VECTOR_BYTES = 16


class _Parameter(NamedTuple):
    cpp: str
    iron: str


class _Register(NamedTuple):
    """A register's worth of an array."""

    array: Array
    chunk: int


class _Event(NamedTuple):
    """A load makes a register, an instruction a node, and a store nothing."""

    makes: _Register | int | None
    reads: tuple[_Register | int, ...] = ()
    stores: _Register | None = None


def format_kernel(listing: Listing, name: str) -> Iterator[str]:
    kind = listing.kind
    arrays = [array for array in (*listing.sources, *listing.outputs) if array.shape]
    strided = {array: _Rows(array, kind) for array in arrays}
    parameters = []
    for source in listing.sources:
        scalar = _Parameter(f"{scalar_type(kind)} {source.name}", numpy_type(kind))
        parameters += strided[source].parameters("const ") if source.shape else [scalar]
    parameters += [each for output in listing.outputs for each in strided[output].parameters("")]
    events, in_place = _schedule(listing)

    yield from (f"// {rows.describe()}" for rows in strided.values())
    if in_place:
        yield "// out may be in, with the same rows or no gaps. They may not overlap otherwise."
    else:
        yield "// An output may not overlap a source."
    yield "// A stride counts elements from one row to the next. With no gaps between rows:"
    yield f'//   ExternalFunction("{name}_kernel", source_string=..., arg_types=['
    yield from (f"//       {parameter.iron}," for parameter in parameters)
    yield "//   ])"
    yield declare(f'extern "C" void {name}_kernel', [each.cpp for each in parameters])
    if joined := [rows for rows in strided.values() if rows.splits_registers]:
        whole = strided | {rows.array: _Rows(rows.array, kind, contiguous=True) for rows in joined}
        yield "  if (" + " &&\n      ".join(rows.is_contiguous() for rows in joined) + ") {"
        yield from (f"    {line}" for line in _statements(listing, events, whole))
        yield "    return;"
        yield "  }"
    yield from (f"  {line}" for line in _statements(listing, events, strided))
    yield "}"


def _schedule(listing: Listing) -> tuple[list[_Event], bool]:
    """The order of the kernel's work, and whether the output may then be the input.

    It may if each register is loaded before its place is stored to, which is done where that
    costs no spill.
    """
    lazy = _order(listing, overwritten=None)
    match [source for source in listing.sources if source.shape], listing.outputs:
        case [source], [_]:
            careful = _order(listing, overwritten=source)
            if _most_live(careful) <= max(VECTOR_REGISTERS, _most_live(lazy)):
                return careful, True
    return lazy, False


def _order(listing: Listing, overwritten: Array | None) -> list[_Event]:
    def value(at: int) -> _Register | int:
        node = listing.nodes[at]
        if node["op"] != "source":
            return at
        return _Register(listing.sources[node["source"]], node["chunk"])

    def reads(at: int) -> tuple[_Register | int, ...]:
        node = listing.nodes[at]
        if node["op"] != "splat":
            return tuple(map(value, listing.operands(node)))
        source, lane = listing.locate(node["label"])
        return (_Register(source, lane // listing.kind.lanes_per_register),) * bool(source.shape)

    places = [_Register(out, chunk) for out in listing.outputs for chunk in range(out.registers)]
    stores: dict[int | None, list[_Event]] = {}
    for place, at in zip(places, listing.plan.results, strict=True):
        held = () if at is None else (value(at),)
        stores.setdefault(at, []).append(_Event(None, held, place))
    work = []
    for at in listing.instructions:
        work += [_Event(at, reads(at)), *stores.pop(at, [])]
    work += [store for copies in stores.values() for store in copies]

    unloaded = {read for event in work for read in event.reads if isinstance(read, _Register)}
    events = []
    for event in work:
        lost = [_Register(overwritten, event.stores.chunk)] if overwritten and event.stores else []
        for register in (*event.reads, *lost):
            if register in unloaded:
                unloaded.remove(register)
                events.append(_Event(register))
        events.append(event)
    return events


def _most_live(events: list[_Event]) -> int:
    live: set[_Register | int | None] = set()
    most = 0
    for event in reversed(events):
        live.discard(event.makes)
        live.update(event.reads)
        most = max(most, len(live))
    return most


def _statements(
    listing: Listing, events: list[_Event], memory: dict[Array, "_Rows"]
) -> Iterator[str]:
    instructions = Instructions(listing, _variable)
    results = iter(listing.plan.results)
    held = {
        _Register(out, at): next(results) for out in listing.outputs for at in range(out.registers)
    }
    for event in events:
        if event.stores:
            array, chunk = event.stores
            yield from memory[array].store(chunk, instructions.value(held[event.stores]))
        elif isinstance(event.makes, _Register):
            yield from memory[event.makes.array].load(event.makes.chunk)
        elif event.makes is not None:
            yield instructions.statement(event.makes)


def _variable(array: Array, chunk: int) -> str:
    return f"{array.name}_{chunk}"


class _Rows:
    """An array in memory, and the statements that move its registers."""

    def __init__(self, array: Array, kind: ElementType, *, contiguous: bool = False) -> None:
        self.array = array
        self._kind = kind
        self._contiguous = contiguous
        self._own = register_type(kind)
        self._width = kind.bits // 8
        if contiguous:
            self._row_lanes = kind.lanes_per_register
        elif len(array.shape) == 1:
            self._row_lanes = min(array.lanes, kind.lanes_per_register)
        else:
            self._row_lanes = array.shape[-1]
        self._rows = -(-array.lanes // self._row_lanes)
        self._piece_bytes = math.gcd(self._row_lanes * self._width, REGISTER_BYTES)
        self._vectors = self._piece_bytes >= _NARROWEST_VECTOR_BYTES
        self.splits_registers = self._piece_bytes < REGISTER_BYTES and (
            self._rows > 1 or array.registers > 1
        )

    def parameters(self, qualifier: str) -> list[_Parameter]:
        name, kind = self.array.name, self._kind
        memory = f"np.ndarray[({self.array.lanes},), np.dtype[{numpy_type(kind)}]]"
        pointer = _Parameter(f"{qualifier}{scalar_type(kind)} *{name}", memory)
        stride = _Parameter(f"int32_t {name}_stride", "np.int32")
        return [pointer, stride] if self._rows > 1 else [pointer]

    def describe(self) -> str:
        layout = f"{self._rows} rows of " * (self._rows > 1) + f"{self._row_lanes} elements"
        if rest := self.array.lanes % self._row_lanes:
            layout += f" ({rest} in the last)"
        access = f"aligned to {self._piece_bytes} bytes" if self._vectors else "at any address"
        faster = f" Fastest with no gaps, aligned to {REGISTER_BYTES}." * self.splits_registers
        return f"{self.array.name}: {layout}, {access}.{faster}"

    def is_contiguous(self) -> str:
        """The condition under which the array can move as whole registers."""
        name = self.array.name
        aligned = f"(uintptr_t){name} % {REGISTER_BYTES} == 0"
        return f"{name}_stride == {self._row_lanes} && " * (self._rows > 1) + aligned

    def load(self, chunk: int) -> Iterator[str]:
        register, (lanes, size) = _variable(self.array, chunk), self._pieces(chunk)
        if not _is_vector(size):
            yield f"{self._own} {register} = {cast('undef_v16int32()', WORDS, self._own)};"
            yield from self._copy("{register}, {memory}", register, lanes, size)
            return
        if size == REGISTER_BYTES:
            value = f"*(const {self._own} *)({self._address(lanes[0])})"
        else:
            pieces = [f"*(const v{size // 4}int32 *)({self._address(lane)})" for lane in lanes]
            # The lanes past the end of a source may hold anything.
            pieces += pieces[-1:] * (REGISTER_BYTES // size - len(pieces))
            value = cast("concat(\n      " + ",\n      ".join(pieces) + ")", WORDS, self._own)
        yield f"const {self._own} {register} = {value};"

    def store(self, chunk: int, value: str) -> Iterator[str]:
        lanes, size = self._pieces(chunk)
        if size == REGISTER_BYTES:
            yield f"*({self._own} *)({self._address(lanes[0])}) = {value};"
            return
        register = _variable(self.array, chunk)
        yield f"const {self._own} {register} = {value};"
        if not _is_vector(size):
            yield from self._copy("{memory}, {register}", register, lanes, size)
            return
        vector, words = f"v{size // 4}int32", cast(register, self._own, WORDS)
        for index, lane in enumerate(lanes):
            yield f"*({vector} *)({self._address(lane)}) = extract_{vector}({words}, {index});"

    def _pieces(self, chunk: int) -> tuple[range, int]:
        """A register's pieces, which each lie together in memory: their first lanes, and bytes."""
        step = self._kind.lanes_per_register
        lanes = range(self.array.lanes)[chunk * step :][:step]
        size = math.gcd(self._piece_bytes, len(lanes) * self._width)
        return lanes[:: size // self._width], size

    def _address(self, lane: int) -> str:
        name = self.array.name
        row, column = (0, lane) if self._contiguous else divmod(lane, self._row_lanes)
        return name + f" + {row} * {name}_stride" * (row > 0) + f" + {column}" * (column > 0)

    def _copy(self, direction: str, register: str, lanes: range, size: int) -> Iterator[str]:
        """For pieces that are too small for a vector access."""
        name, row = self.array.name, self._row_lanes
        if lanes[0] // row == lanes[-1] // row:
            operands = direction.format(
                register=f"(char *)&{register}", memory=self._address(lanes[0])
            )
            yield f"__builtin_memcpy({operands}, {size * len(lanes)});"
            return
        operands = direction.format(
            register=f"(char *)&{register} + (at - {lanes.start}) * {self._width}",
            memory=f"{name} + at / {row} * {name}_stride + at % {row}",
        )
        yield f"for (int at = {lanes.start}; at < {lanes.stop}; at += {lanes.step})"
        yield f"  __builtin_memcpy({operands}, {size});"


def _is_vector(size_bytes: int) -> bool:
    return size_bytes >= _NARROWEST_VECTOR_BYTES
