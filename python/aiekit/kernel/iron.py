"""A kernel as lines of an IRON program.

The calls are those of `python/iron` in mlir-aie at 3ca0193, and the limits on dimensions those of
its `DMABDOp::verify`, which are narrower than the hardware's.
"""

import textwrap
from collections.abc import Iterator

from aiekit._native import kernel as native
from aiekit.hw.modes import REGISTER_BYTES
from aiekit.kernel import wording
from aiekit.kernel.cpp import format_cpp
from aiekit.kernel.values import WORD_BYTES, Dims, KernelValue
from aiekit.shuffle.cpp_syntax import numpy_type

_MOST_DIMS = 4
_LONGEST_DIM = 512
_STACK_BYTES = 1024
_USUAL_DEPTH = 2


def format_iron(kernel: KernelValue, name: str) -> str:
    source = format_cpp(kernel, name)
    return "\n".join(_Program(kernel, name).lines(source)) + "\n"


def dims_in_elements(words: Dims, width: int) -> Dims | None:
    """The same order for elements of `width` bytes, or None if mlir-aie takes no form of it."""
    dims = [(size, stride * WORD_BYTES) for size, stride in words if size > 1]
    if width != WORD_BYTES:
        # The innermost dimension must then be a run of whole elements.
        run = dims.pop()[0] if dims and dims[-1][1] == WORD_BYTES else 1
        if run * WORD_BYTES % width or any(stride % width for _, stride in dims):
            return None
        dims.append((run * WORD_BYTES // width, width))
    cut: list[tuple[int, int]] = []
    for size, stride in reversed(dims or [(1, width)]):
        while size > _LONGEST_DIM:
            whole_words = (n for n in range(_LONGEST_DIM, 1, -1) if n * stride % WORD_BYTES == 0)
            factor = next((n for n in whole_words if size % n == 0), None)
            if factor is None:
                return None
            cut.append((factor, stride // width))
            size, stride = size // factor, stride * factor
        cut.append((size, stride // width))
    return tuple(reversed(cut)) if len(cut) <= _MOST_DIMS else None


def _comment(text: str) -> str:
    return textwrap.fill(text, 100, initial_indent="# ", subsequent_indent="# ")


class _Program:
    def __init__(self, kernel: KernelValue, name: str) -> None:
        self._kernel, self._name, self._planned = kernel, name, kernel._native
        self._transfers = [dims for dims in (kernel.dma_in, kernel.dma_out) if dims]
        # A forwarded FIFO moves whole buffers, so it cannot cut out a window.
        planned = self._planned
        self._read = kernel.dma_in if planned.core_in_bytes == planned.job.in_bytes else None
        self._written = kernel.dma_out if planned.core_out_bytes == planned.job.out_bytes else None
        self._width, self._element = kernel._layout.width, numpy_type(kernel._layout.kind)
        self._in_words = not self._has_form(self._width) and self._width != WORD_BYTES
        if self._in_words:
            self._width, self._element = WORD_BYTES, "np.int32"
        core = self._planned.core_in_bytes + self._planned.core_out_bytes
        self._room = native.MEMORY_BYTES - _STACK_BYTES - kernel.scratch_bytes - core
        self._depth = _USUAL_DEPTH if self._room >= core or not kernel.needs_core else 1

    def lines(self, source: str) -> Iterator[str]:
        kernel, name = self._kernel, self._name
        classes = ["Buffer"] * bool(kernel.scratch_bytes)
        classes += (
            ["ExternalFunction", "ObjectFifo", "Worker"] if kernel.needs_core else ["ObjectFifo"]
        )
        yield f"# Written by aiekit. {wording.title(kernel)}: {wording.verdict(kernel)}."
        yield "import numpy as np"
        yield f"from aie.iron import {', '.join(classes)}"
        if self._element == "bfloat16":
            yield "from ml_dtypes import bfloat16"
        yield ""
        if kernel.needs_core:
            yield f"{name}_source = '''\\\n{source}'''\n"
        for note in self._notes():
            yield _comment(note)
        yield from self._windows()
        yield from self._with_core() if kernel.needs_core else self._without_core()
        worker = f", and run {name}_worker" * kernel.needs_core
        yield f"# Fill {name}_in.prod(), drain {name}_out.cons(){worker}."

    def _has_form(self, width: int) -> bool:
        return all(dims_in_elements(dims, width) for dims in self._transfers)

    def _notes(self) -> Iterator[str]:
        kernel, planned = self._kernel, self._planned
        sizes = (planned.core_in_bytes, planned.core_out_bytes)
        if self._in_words:
            yield (
                f"The FIFOs carry the {kernel.dtype} elements as int32 words, since mlir-aie takes "
                "these dimensions only in words."
            )
        if not self._has_form(self._width):
            yield (
                f"A size above {_LONGEST_DIM} is within the hardware's limit, but mlir-aie's "
                "verifier refused it as of August 2026. Use a smaller tile if yours does."
            )
        if any(size % WORD_BYTES for size in sizes):
            yield "A FIFO moves whole 32-bit words, so its type is rounded up to those."
        if (
            kernel.needs_core
            and kernel.target == "aie2p"
            and any(n % REGISTER_BYTES for n in sizes)
        ):
            yield (
                f"The core's buffers must start at multiples of {REGISTER_BYTES} bytes. mlir-aie "
                "promises only 32, so check their addresses, or pad these types."
            )
        if kernel.needs_core and self._room < 0:
            yield (
                f"With the stack these buffers exceed one core's memory by {-self._room} bytes. "
                "Put one on a neighbouring tile, or use a smaller tile."
            )

    def _windows(self) -> Iterator[str]:
        for side, verb, dims, forwarded in (
            ("in", "fills", self._kernel.dma_in, self._read),
            ("out", "drains", self._kernel.dma_out, self._written),
        ):
            if dims and not forwarded:
                fifo = f"{self._name}_{side}"
                yield _comment(
                    f"A FIFO cannot cut out a window, so the transfer that {verb} {fifo} must "
                    "visit the larger buffer in this order of (size, stride):"
                )
                yield self._dims(f"{fifo}_dims = ", dims)

    def _array(self, size_bytes: int) -> str:
        whole_words = -(-size_bytes // WORD_BYTES) * WORD_BYTES
        return f"np.ndarray[({whole_words // self._width},), np.dtype[{self._element}]]"

    def _dims(self, head: str, words: Dims) -> str:
        return f"{head}{wording.format_dims(dims_in_elements(words, self._width) or words)}"

    def _fifo(self, role: str, size_bytes: int, depth: int = _USUAL_DEPTH) -> str:
        fifo = f"{self._name}_{role}"
        return f'{fifo} = ObjectFifo({self._array(size_bytes)}, depth={depth}, name="{fifo}")'

    def _forward(
        self,
        role: str,
        source: str,
        size_bytes: int,
        *,
        read: Dims | None = None,
        written: Dims | None = None,
    ) -> str:
        """Through a buffer in a memory tile, which is `written` and then `read` in those orders."""
        fifo = f"{self._name}_{role}"
        arriving = self._dims("dims_from_stream=", written) if written else ""
        arguments = [f"obj_type={self._array(size_bytes)}", f'name="{fifo}"']
        arguments += [f"depth={self._depth}"] * (self._depth != _USUAL_DEPTH)
        arguments += [self._dims("dims_to_stream=", read)] if read else []
        listed = "".join(f"    {argument},\n" for argument in arguments)
        return f"{fifo} = {self._name}_{source}.cons({arriving}).forward(\n{listed})"

    def _without_core(self) -> Iterator[str]:
        read, written, size = self._read, self._written, self._planned.core_in_bytes
        yield self._fifo("in", size)
        if read and written:
            # Reading comes first, so the two orders cannot share a buffer.
            yield self._forward("between", "in", size, read=read)
            yield self._forward("out", "between", size, written=written)
        else:
            yield self._forward("out", "in", size, read=read, written=written)

    def _with_core(self) -> Iterator[str]:
        kernel, name, planned = self._kernel, self._name, self._planned
        arriving = "to_core" if self._read else "in"
        leaving = "from_core" if self._written else "out"
        yield self._fifo("in", planned.core_in_bytes, self._depth)
        if self._read:
            yield self._forward(arriving, "in", planned.core_in_bytes, read=self._read)
        yield self._fifo(leaving, planned.core_out_bytes, self._depth)
        if self._written:
            yield self._forward("out", leaving, planned.core_out_bytes, written=self._written)
        sizes = [planned.core_in_bytes, planned.core_out_bytes]
        passed = [f"{name}_{arriving}.cons()", f"{name}_{leaving}.prod()", f"{name}_function"]
        if kernel.scratch_bytes:
            sizes.append(kernel.scratch_bytes)
            passed.append(f"{name}_scratch")
            yield f'{name}_scratch = Buffer({self._array(sizes[-1])}, name="{name}_scratch")'
        scratch = ", scratch" * bool(kernel.scratch_bytes)
        yield f"{name}_function = ExternalFunction("
        yield f'    "{name}",'
        yield f"    source_string={name}_source,"
        yield "    arg_types=["
        yield from (f"        {self._array(size)}," for size in sizes)
        yield "    ],"
        yield ")\n\n"
        yield f"def {name}_core(tiles_in, tiles_out, function{scratch}):"
        yield f"    function(tiles_in.acquire(1), tiles_out.acquire(1){scratch})"
        yield "    tiles_in.release(1)"
        yield "    tiles_out.release(1)\n\n"
        yield f"{name}_worker = Worker(\n    {name}_core,\n    fn_args=[{', '.join(passed)}],\n)"
