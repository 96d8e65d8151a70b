"""A kernel as a few lines for people."""

from collections import Counter
from collections.abc import Iterator

from aiekit._native import kernel as native
from aiekit.kernel import wording
from aiekit.kernel.values import KernelValue
from aiekit.kernel.wording import RESOURCES, count
from aiekit.shuffle.text import format_rows

_PARTS = {64: "", 32: "half ", 16: "quarter "}


def format_text(kernel: KernelValue) -> str:
    return "\n".join([wording.title(kernel), "", *format_rows([*_rows(kernel)]), ""])


def _rows(kernel: KernelValue) -> Iterator[tuple[str, str]]:
    planned, layout = kernel._native, kernel._layout
    if kernel.needs_core:
        copy = f"a plain copy takes {kernel.copy_cycles}"
        yield "cycles", f"{kernel.cycles} in a model of the issue slots, where {copy}"
        reason = f" from {RESOURCES[planned.bound_slot]}" if planned.bound_slot else ""
        proof = ", so this kernel is optimal" * kernel.optimal
        yield "lower bound", f"{kernel.lower_bound}{reason}{proof}"
    else:
        yield "cycles", "0 (no core is needed: a memory tile's DMA does the whole job)"
    yield "in", f"{wording.describe_window(layout.source)}, {planned.job.in_bytes} bytes"
    yield "out", f"{wording.describe_window(layout.result)}, {planned.job.out_bytes} bytes"
    if kernel.scratch_bytes:
        room = native.MEMORY_BYTES - planned.core_in_bytes - planned.core_out_bytes
        place = ", which need a neighbouring tile's memory" * (kernel.scratch_bytes > room)
        yield "scratch", f"{kernel.scratch_bytes} bytes{place}"
    for side, dims in (("in", kernel.dma_in), ("out", kernel.dma_out)):
        if dims:
            yield f"DMA {side}", f"{wording.format_dims(dims)} as (size, stride) in 32-bit words"
    if not kernel.needs_core:
        return
    used = {step.reg for nest in kernel._native.nests for step in nest.body if hasattr(step, "reg")}
    registers = count(len(used), "vector register") if used else "scalar registers"
    yield "code", f"{count(kernel.instructions, 'instruction')} on {registers}"
    for number, nest in enumerate(kernel._native.nests, 1):
        yield f"nest {number}", wording.describe_loop(nest)
        yield "", ", ".join(_work(nest))
    if kernel.dma_in is None and kernel.dma_out is None:
        yield from _dma_hint(kernel)


def _work(nest: native.Nest) -> Iterator[str]:
    """Loads first and stores last."""
    kinds: Counter[tuple[int, str, str]] = Counter()
    for step in nest.body:
        match step:
            case native.Load():
                kinds[0, f"{_PARTS[step.bytes]}load", f" from {step.address.buffer}"] += 1
            case native.Store():
                kinds[2, f"{_PARTS[step.bytes]}store", f" to {step.address.buffer}"] += 1
            case native.Copy():
                kinds[1, "scalar copy", ""] += 1
            case _:
                kinds[1, type(step).__name__.lower(), ""] += 1
    for (_, noun, place), number in sorted(kinds.items()):
        yield count(number, noun) + place


def _dma_hint(kernel: KernelValue) -> Iterator[tuple[str, str]]:
    helped = native.plan(kernel._native.job, native.Options(kernel.target, True, "default"))
    if not helped.cycles:
        yield "with --dma", "no core is needed"
    elif helped.cycles < kernel.cycles:
        yield "with --dma", f"{helped.cycles} cycles"
