"""A plan as a C++ header for Peano, whose driver includes the intrinsics by itself."""

import textwrap
from collections.abc import Iterator

from aiekit.shuffle.cpp_instructions import Instructions
from aiekit.shuffle.cpp_kernel import format_kernel
from aiekit.shuffle.cpp_names import check_function_name
from aiekit.shuffle.cpp_syntax import declare, format_header, register_type, scalar_type
from aiekit.shuffle.listing import Array, Listing
from aiekit.shuffle.plan_values import PlanValue


def format_cpp(plan: PlanValue, name: str, kernel: bool) -> str:
    check_function_name(name)
    plan._verify()
    listing = Listing(plan)
    body = [*_Function(listing).lines(name)]
    if misfit := listing.misfit():
        note = f"This plan does not fit: {misfit}."
        body[:0] = textwrap.wrap(note, 100, initial_indent="// ", subsequent_indent="// ")
    if kernel:
        body += ["", *format_kernel(listing, name)]
    return format_header(name, plan.target, f"{listing.title()}: {listing.verdict()}", body)


class _Function:
    """The function on registers. It writes its outputs last, so they may be its inputs."""

    def __init__(self, listing: Listing) -> None:
        self._listing = listing
        self._own = register_type(listing.kind)

    def lines(self, name: str) -> Iterator[str]:
        listing = self._listing
        returns = len(listing.results) == 1
        parameters = [self._input(source) for source in listing.sources]
        parameters += [] if returns else [self._output(output) for output in listing.outputs]
        yield "static inline __attribute__((always_inline))"
        yield declare(f"{self._own if returns else 'void'} {name}", parameters)
        instructions = Instructions(listing, Array.register_name)
        yield from (f"  {instructions.statement(at)}" for at in listing.instructions)
        values = {register: instructions.value(at) for register, at in listing.results.items()}
        if returns:
            yield f"  return {values.popitem()[1]};"
            yield "}"
            return
        for index, (register, held) in enumerate(listing.results.items()):
            if held is not None and listing.nodes[held]["op"] == "source":
                yield f"  const {self._own} kept{index} = {values[register]};"
                values[register] = f"kept{index}"
        yield from (f"  {register} = {value};" for register, value in values.items())
        yield "}"

    def _input(self, source: Array) -> str:
        if not source.shape:
            return f"{scalar_type(self._listing.kind)} {source.name}"
        if source.registers == 1:
            return f"{self._own} {source.name}"
        return f"const {self._own} {source.name}[{source.registers}]"

    def _output(self, output: Array) -> str:
        if output.registers == 1:
            return f"{self._own} &{output.name}"
        return f"{self._own} {output.name}[{output.registers}]"
