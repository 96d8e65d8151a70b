"""A kernel as a C++ function for Peano: its loop nests, with a variable for each register."""

from collections.abc import Iterator, Sequence

from aiekit._native import kernel as native
from aiekit.hw.modes import REGISTER_BYTES, Target
from aiekit.kernel import wording
from aiekit.kernel.values import KernelValue, move_fields
from aiekit.shuffle.cpp_instructions import format_call
from aiekit.shuffle.cpp_names import check_function_name
from aiekit.shuffle.cpp_syntax import WORDS, cast, declare, format_header, scalar_type
from aiekit.shuffle.listing import operands_of

_HALF_BYTES = REGISTER_BYTES // 2


def format_cpp(kernel: KernelValue, name: str) -> str:
    check_function_name(name)
    summary = f"{wording.title(kernel)}: {wording.verdict(kernel)}"
    return format_header(
        name, kernel.target, summary, [*_contract(kernel), *_function(kernel, name)]
    )


def _contract(kernel: KernelValue) -> Iterator[str]:
    layout, planned = kernel._layout, kernel._native
    for side, window, dims, size, verb in (
        ("in", layout.source, kernel.dma_in, planned.core_in_bytes, "reads from"),
        ("out", layout.result, kernel.dma_out, planned.core_out_bytes, "writes to"),
    ):
        shape = wording.describe_window(window)
        if dims:
            yield f"// {side}: the {size} bytes that a DMA {verb} {shape}, in the order"
            yield f"//   {wording.format_dims(dims)} of (size, stride) in 32-bit words."
        else:
            yield f"// {side}: {shape}, {size} bytes."
    if kernel.scratch_bytes:
        yield f"// scratch: {kernel.scratch_bytes} bytes, which may hold anything."
    if kernel.needs_core:
        yield f"// The buffers are aligned to {REGISTER_BYTES} bytes, and do not overlap."
    else:
        yield "// The DMA does the whole job, so there is no function."


def _function(kernel: KernelValue, name: str) -> Iterator[str]:
    if not kernel.needs_core:
        return
    element = scalar_type(kernel._layout.kind)
    buffers = {"in": "const ", "out": ""} | ({"scratch": ""} if kernel.scratch_bytes else {})
    yield declare(
        f'extern "C" void {name}',
        [f"{const}{element} *__restrict {buffer}" for buffer, const in buffers.items()],
    )
    for buffer, const in buffers.items():
        yield f"  {const}char *const {buffer}_bytes = ({const}char *){buffer};"
    steps = [step for nest in kernel._native.nests for step in nest.body]
    for size in sorted({step.bytes for step in steps if isinstance(step, native.Copy)}):
        yield f"  typedef uint{size * 8}_t bits{size * 8} __attribute__((may_alias));"
    for nest in kernel._native.nests:
        yield f"  // {wording.describe_loop(nest)}"
        loops = [
            f"for (int i{at} = 0; i{at} < {trips}; ++i{at})" for at, trips in enumerate(nest.trips)
        ]
        *outer, inner = loops or [""]
        yield from ("  " * depth + loop for depth, loop in enumerate(outer, 1))
        indent = "  " * (len(outer) + 1)
        yield indent + f"{inner} {{".lstrip()
        yield from (f"{indent}  {line}" for line in _Body(nest, kernel.target).lines())
        yield indent + "}"
    yield "}"


class _Body:
    def __init__(self, nest: native.Nest, target: Target) -> None:
        self._steps, self._target = nest.body, target
        self._declared: set[int] = set()

    def lines(self) -> Iterator[str]:
        for at, step in enumerate(self._steps):
            match step:
                case native.Load():
                    yield self._assign(step.reg, self._load(step, at))
                case native.Store():
                    yield from _store(step)
                case native.Copy():
                    bits = f"bits{step.bytes * 8}"
                    value = _memory(f"const {bits}", step.source)
                    yield f"{_memory(bits, step.destination)} = {value};"
                case _:
                    vector, call = format_call(move_fields(step), self._target, WORDS, self._read)
                    yield self._assign(step.reg, cast(call, vector, WORDS))

    def _assign(self, register: int, value: str) -> str:
        declaration = f"{WORDS} " * (register not in self._declared)
        self._declared.add(register)
        return f"{declaration}x{register} = {value};"

    def _read(self, register: int, wanted: str) -> str:
        return cast(f"x{register}", WORDS, wanted)

    def _load(self, step: native.Load, at: int) -> str:
        if _in_halves(step):
            halves = (_memory("const v8int32", step.address, more) for more in (0, _HALF_BYTES))
            return f"concat({', '.join(halves)})"
        value = _memory(f"const v{step.bytes // 4}int32", step.address)
        if step.bytes == REGISTER_BYTES:
            return value
        half = step.at // _HALF_BYTES
        if step.reg not in self._declared or self._other_half_dies(step, at):
            return f"set_v16int32({half}, {value})"
        if step.bytes < _HALF_BYTES:
            value = f"extract_v8int32(set_v16int32(0, {value}), 0)"
        return f"insert(x{step.reg}, {half}, {value})"

    def _other_half_dies(self, load: native.Load, at: int) -> bool:
        """Whether it is replaced before it is read. Keeping it would tie two values together."""
        for step in self._steps[at + 1 :]:
            match step:
                case native.Copy():
                    continue
                case native.Load() | native.Store():
                    touches = step.bytes == REGISTER_BYTES or step.at != load.at
                    if step.reg == load.reg and touches:
                        return isinstance(step, native.Load)
                case _ if load.reg in operands_of(move_fields(step), self._target):
                    return False
                case _ if step.reg == load.reg:
                    return True
        return True


def _store(step: native.Store) -> Iterator[str]:
    register = f"x{step.reg}"
    if _in_halves(step):
        for half in (0, 1):
            place = _memory("v8int32", step.address, half * _HALF_BYTES)
            yield f"{place} = extract_v8int32({register}, {half});"
        return
    vector = f"v{step.bytes // 4}int32"
    value = (
        register if vector == WORDS else f"extract_{vector}({register}, {step.at // _HALF_BYTES})"
    )
    yield f"{_memory(vector, step.address)} = {value};"


def _in_halves(step: native.Load | native.Store) -> bool:
    """aie2 moves a register as halves anyway. Said outright, the code is also right on aie2p."""
    terms: Sequence[int] = [step.address.offset, *step.address.strides]
    return step.bytes == REGISTER_BYTES and any(term % REGISTER_BYTES for term in terms)


def _memory(pointee: str, address: native.Address, more_bytes: int = 0) -> str:
    terms = [f"{stride} * i{at}" for at, stride in enumerate(address.strides) if stride]
    terms += [str(offset)] if (offset := address.offset + more_bytes) else []
    return f"*({pointee} *)({' + '.join([f'{address.buffer}_bytes', *terms])})"
