"""The `extern "C"` kernel that loads a plan's sources, calls its function and stores the outputs.

An array lies in rows, a stride apart. A row is the last axis, or a register's worth of a flat
array. Nothing outside the rows is read or written.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

from aiekit.hw.dtypes import ElementType
from aiekit.hw.modes import REGISTER_BYTES
from aiekit.shuffle.cpp_syntax import cast, declare, register_type, scalar_type, signed_register
from aiekit.shuffle.listing import Array, Listing

_NARROWEST_VECTOR_BYTES = 16
_WORDS = signed_register(32)


class _Parameter(NamedTuple):
    cpp: str
    iron: str


def format_kernel(listing: Listing, name: str) -> Iterator[str]:
    kind = listing.kind
    sources = {source: _Rows(source, kind) for source in listing.sources if source.shape}
    outputs = [_Rows(output, kind) for output in listing.outputs]
    arrays = [*sources.values(), *outputs]
    parameters, arguments = [], []
    for source in listing.sources:
        if rows := sources.get(source):
            parameters += rows.parameters("const ")
            arguments.append(rows.argument)
        else:
            parameters.append(_Parameter(f"{scalar_type(kind)} {source.name}", _numpy_type(kind)))
            arguments.append(source.name)
    parameters += [parameter for rows in outputs for parameter in rows.parameters("")]

    yield from (f"// {rows.describe()}" for rows in arrays)
    yield "// A stride counts elements from one row to the next. With no gaps between rows:"
    yield f'//   ExternalFunction("{name}_kernel", source_string=..., arg_types=['
    yield from (f"//       {parameter.iron}," for parameter in parameters)
    yield "//   ])"
    yield declare(f'extern "C" void {name}_kernel', [each.cpp for each in parameters])
    for rows in arrays:
        yield f"  {register_type(kind)} {rows.registers}[{rows.array.registers}];"
    yield from (f"  {line}" for rows in sources.values() for line in rows.loads())
    if len(listing.results) == 1:
        yield f"  {outputs[0].argument} = {name}({', '.join(arguments)});"
    else:
        yield f"  {name}({', '.join([*arguments, *(rows.argument for rows in outputs)])});"
    yield from (f"  {line}" for rows in outputs for line in rows.stores())
    yield "}"


def _numpy_type(kind: ElementType) -> str:
    return {"bf16": "bfloat16", "f16": "np.uint16"}.get(kind.name, f"np.{kind.long_name}")


class _Rows:
    """An array in memory, and the statements that move it to or from registers."""

    def __init__(self, array: Array, kind: ElementType) -> None:
        self.array = array
        self.registers = f"{array.name}_regs"
        self.argument = self.registers + "[0]" * (array.registers == 1)
        self._kind = kind
        self._own = register_type(kind)
        self._width = kind.bits // 8
        flat = len(array.shape) == 1
        self._row_lanes = min(array.lanes, kind.lanes_per_register) if flat else array.shape[-1]
        self._rows = -(-array.lanes // self._row_lanes)
        self._piece_bytes = math.gcd(self._row_lanes * self._width, REGISTER_BYTES)
        self._vectors = self._piece_bytes >= _NARROWEST_VECTOR_BYTES

    def parameters(self, qualifier: str) -> list[_Parameter]:
        name, kind = self.array.name, self._kind
        memory = f"np.ndarray[({self.array.lanes},), np.dtype[{_numpy_type(kind)}]]"
        pointer = _Parameter(f"{qualifier}{scalar_type(kind)} *{name}", memory)
        stride = _Parameter(f"int32_t {name}_stride", "np.int32")
        return [pointer, stride] if self._rows > 1 else [pointer]

    def describe(self) -> str:
        layout = f"{self._rows} rows of " * (self._rows > 1) + f"{self._row_lanes} elements"
        if rest := self.array.lanes % self._row_lanes:
            layout += f" ({rest} in the last)"
        access = f"aligned to {self._piece_bytes} bytes" if self._vectors else "copied by memcpy"
        return f"{self.array.name}: {layout}, {access}."

    def loads(self) -> Iterator[str]:
        if not self._vectors:
            yield self._copy_rows("{registers}, {memory}")
            return
        for register, size, addresses in self._pieces():
            if size == REGISTER_BYTES:
                yield f"{register} = *(const {self._own} *)({addresses[0]});"
            elif _is_vector(size):
                pieces = [f"*(const v{size // 4}int32 *)({address})" for address in addresses]
                # The lanes past the end of a source may hold anything.
                pieces += pieces[-1:] * (REGISTER_BYTES // size - len(pieces))
                call = "concat(\n      " + ",\n      ".join(pieces) + ")"
                yield f"{register} = {cast(call, _WORDS, self._own)};"
            else:
                yield f"__builtin_memcpy(&{register}, {addresses[0]}, {size});"

    def stores(self) -> Iterator[str]:
        if not self._vectors:
            yield self._copy_rows("{memory}, {registers}")
            return
        for register, size, addresses in self._pieces():
            if size == REGISTER_BYTES:
                yield f"*({self._own} *)({addresses[0]}) = {register};"
            elif _is_vector(size):
                vector, words = f"v{size // 4}int32", cast(register, self._own, _WORDS)
                for index, address in enumerate(addresses):
                    yield f"*({vector} *)({address}) = extract_{vector}({words}, {index});"
            else:
                yield f"__builtin_memcpy({addresses[0]}, &{register}, {size});"

    def _pieces(self) -> Iterator[tuple[str, int, list[str]]]:
        """Each register, the size in bytes of its pieces, and their addresses."""
        step = self._kind.lanes_per_register
        for index in range(self.array.registers):
            lanes = range(self.array.lanes)[index * step :][:step]
            size = math.gcd(self._piece_bytes, len(lanes) * self._width)
            if not _is_vector(size):
                size = len(lanes) * self._width  # the short last row of a flat array
            addresses = [self._address(lane) for lane in lanes[:: size // self._width]]
            yield f"{self.registers}[{index}]", size, addresses

    def _address(self, lane: int) -> str:
        name = self.array.name
        row, column = divmod(lane, self._row_lanes)
        return name + f" + {row} * {name}_stride" * (row > 0) + f" + {column}" * (column > 0)

    def _copy_rows(self, direction: str) -> str:
        name, size = self.array.name, self._row_lanes * self._width
        if self._rows == 1:
            operands = direction.format(registers=self.registers, memory=name)
            return f"__builtin_memcpy({operands}, {size});"
        operands = direction.format(
            registers=f"(char *){self.registers} + row * {size}",
            memory=f"{name} + row * {name}_stride",
        )
        return (
            f"for (int row = 0; row < {self._rows}; ++row)\n"
            f"    __builtin_memcpy({operands}, {size});"
        )


def _is_vector(size_bytes: int) -> bool:
    return size_bytes >= _NARROWEST_VECTOR_BYTES and REGISTER_BYTES % size_bytes == 0
