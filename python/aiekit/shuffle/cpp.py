"""A plan as a C++ header for Peano, whose driver includes the intrinsics by itself.

Intrinsics are called on the signed integer vectors only. In Peano's headers `broadcast_elem`
takes the wrong lane width for bf16 and f32, and so does `broadcast_elem_s64` on aie2.
"""

import re
from collections.abc import Iterator

from aiekit.errors import ShuffleError
from aiekit.hw.modes import PEANO_ARCHES, modes_of
from aiekit.shuffle.cpp_kernel import format_kernel
from aiekit.shuffle.cpp_syntax import cast, declare, register_type, scalar_type, signed_register
from aiekit.shuffle.listing import Array, Listing, Node, check_identifier
from aiekit.shuffle.plan_values import PlanValue

_KEYWORDS = """
    alignas alignof and and_eq asm auto bitand bitor bool break case catch char class co_await
    co_return co_yield compl concept const const_cast consteval constexpr constinit continue
    decltype default delete do double dynamic_cast else enum explicit export extern false float for
    friend goto if inline int long main mutable namespace new noexcept not not_eq nullptr operator
    or or_eq private protected public register reinterpret_cast requires restrict return short
    signed sizeof static static_assert static_cast struct switch template this thread_local throw
    true try typedef typeid typename typeof union unsigned using virtual void volatile while xor
    xor_eq
"""
_TAKEN = re.compile(
    r"""
    _[A-Z_].* | .*__.*                                              # reserved for the compiler
    | (u?int|bfloat|char)\d+(_t)? | wchar_t | v\d+(u?int|bfloat|float)\d*       # types
    | T\d+_\d+x\d+\w*                                               # modes
    | shuffle | shift_bytes | sel | concat | broadcast_(s\d+|v2s32|elem\w*)
    | (ext|extract|undef)_v\d+int32                                 # the intrinsics called here
    | (in|out)\d*(_stride|_regs)?                                   # would be hidden in the kernel
    """,
    re.VERBOSE,
)
_SIGNED_SCALARS = {8: "char", 16: "short", 32: "int", 64: "v2int32"}


def format_cpp(plan: PlanValue, name: str, kernel: bool) -> str:
    if check_identifier(name) in _KEYWORDS.split() or _TAKEN.fullmatch(name):
        raise ShuffleError(f"the name {name!r} is taken by C++, Peano or the generated code")
    listing = Listing(plan)
    guard = f"AIEKIT_{name}_H"
    others = " && ".join(f"__AIEARCH__ != {arch}" for arch in PEANO_ARCHES[plan.target])
    lines = [
        f"// Written by aiekit, for Peano. {listing.title()}: {listing.verdict()}.",
        f"#ifndef {guard}",
        f"#define {guard}",
        "",
        "#include <stdint.h>",
        "",
        f"#if defined(__AIEARCH__) && {others}",
        f'#error "{name} was planned for {plan.target}"',
        "#endif",
        "",
        *_Function(listing).lines(name),
        *(["", *format_kernel(listing, name)] if kernel else []),
        "",
        "#endif",
    ]
    return "\n".join(lines) + "\n"


class _Function:
    """The function on registers. It writes its outputs last, so they may be its inputs."""

    def __init__(self, listing: Listing) -> None:
        self._listing = listing
        self._own = register_type(listing.kind)
        self._usual = signed_register(min(listing.kind.bits, 32))
        self._types = [self._own] * len(listing.nodes)

    def lines(self, name: str) -> Iterator[str]:
        listing = self._listing
        returns = len(listing.results) == 1
        parameters = [self._input(source) for source in listing.sources]
        parameters += [] if returns else [self._output(output) for output in listing.outputs]
        yield "static inline __attribute__((always_inline))"
        yield declare(f"{self._own if returns else 'void'} {name}", parameters)
        for at in listing.instructions:
            self._types[at], call = self._call(listing.nodes[at])
            yield f"  const {self._types[at]} {listing.names[at]} = {call};"
        values = {register: self._result(at) for register, at in listing.results.items()}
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

    def _result(self, at: int | None) -> str:
        if at is None:
            return cast("undef_v16int32()", "v16int32", self._own)
        return cast(self._listing.names[at], self._types[at], self._own)

    def _call(self, node: Node) -> tuple[str, str]:
        """The type of an instruction's result, and the expression for it."""
        if node["op"] == "splat":
            return self._splat(node["label"])
        listing = self._listing
        vector = signed_register(min(node["bits"], 32)) if "bits" in node else self._usual
        operands = ", ".join(
            cast(listing.names[at], self._types[at], vector) for at in listing.operands(node)
        )
        match node:
            case {"op": "shuffle", "mode": mode}:
                return vector, f"shuffle({operands}, {modes_of(listing.plan.target)[mode].c_name})"
            case {"op": "shift", "bytes": count}:
                return vector, f"shift_bytes({operands}, {count})"
            case {"op": "select", "bits": bits, "mask": mask}:
                return vector, f"sel({operands}, {mask}{'ull' if bits == 8 else 'u'})"
            case _:
                suffix = {64: "_s64", 128: "_128"}.get(node["bits"], "")
                return vector, f"broadcast_elem{suffix}({operands}, {node['index']})"

    def _splat(self, label: int) -> tuple[str, str]:
        kind, vector = self._listing.kind, self._usual
        source, lane = self._listing.locate(label)
        broadcast = "broadcast_v2s32" if kind.bits == 64 else f"broadcast_s{kind.bits}"
        if not source.shape:
            bits = f"__builtin_bit_cast({_SIGNED_SCALARS[kind.bits]}, {source.name})"
            return vector, f"{broadcast}({bits})"
        chunk, lane = divmod(lane, kind.lanes_per_register)
        register = cast(source.register_name(chunk), self._own, vector)
        if kind.bits == 64:
            return vector, f"{broadcast}(ext_v2int32({register}, {lane}, 0))"
        return vector, f"broadcast_elem({register}, {lane})"
