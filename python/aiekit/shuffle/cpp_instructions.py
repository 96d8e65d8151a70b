"""A plan's instructions as calls of Peano's intrinsics.

They are called on the signed integer vectors only. In Peano's headers `broadcast_elem` takes the
wrong lane width for bf16 and f32, and so does `broadcast_elem_s64` on aie2.
"""

from collections.abc import Callable, Mapping
from typing import Any

from aiekit.hw.modes import Target, modes_of
from aiekit.shuffle.cpp_syntax import WORDS, cast, register_type, signed_register
from aiekit.shuffle.listing import Array, Listing, operands_of

_SIGNED_SCALARS = {8: "char", 16: "short", 32: "int", 64: "v2int32"}


def format_call(
    node: Mapping[str, Any], target: Target, usual: str, operand: Callable[[int, str], str]
) -> tuple[str, str]:
    """The type of a shuffle, shift, select or broadcast, and the expression for it.

    `usual` is the type where any will do, and `operand` writes an operand in a given type.
    """
    vector = signed_register(min(node["bits"], 32)) if "bits" in node else usual
    operands = ", ".join(operand(at, vector) for at in operands_of(node, target))
    match node:
        case {"op": "shuffle", "mode": mode}:
            return vector, f"shuffle({operands}, {modes_of(target)[mode].c_name})"
        case {"op": "shift", "bytes": count}:
            return vector, f"shift_bytes({operands}, {count})"
        case {"op": "select", "bits": bits, "mask": mask}:
            return vector, f"sel({operands}, {mask}{'ull' if bits == 8 else 'u'})"
        case _:
            suffix = {64: "_s64", 128: "_128"}.get(node["bits"], "")
            return vector, f"broadcast_elem{suffix}({operands}, {node['index']})"


class Instructions:
    """Writes a plan's statements, operands first. `source` names a register of a source."""

    def __init__(self, listing: Listing, source: Callable[[Array, int], str]) -> None:
        self._listing, self._source = listing, source
        self._own = register_type(listing.kind)
        self._usual = signed_register(min(listing.kind.bits, 32))
        self._types = [self._own] * len(listing.nodes)

    def statement(self, at: int) -> str:
        listing, node = self._listing, self._listing.nodes[at]
        if node["op"] == "splat":
            self._types[at], call = self._usual, self._splat(node["label"])
        else:
            self._types[at], call = format_call(node, listing.plan.target, self._usual, self._read)
        return f"const {self._types[at]} {listing.names[at]} = {call};"

    def value(self, at: int | None) -> str:
        """A node, or anything, in the type of the gather's lanes."""
        if at is None:
            return cast("undef_v16int32()", WORDS, self._own)
        return self._read(at, self._own)

    def _read(self, at: int, wanted: str) -> str:
        node, name = self._listing.nodes[at], self._listing.names[at]
        if node["op"] == "source":
            name = self._source(self._listing.sources[node["source"]], node["chunk"])
        return cast(name, self._types[at], wanted)

    def _splat(self, label: int) -> str:
        kind = self._listing.kind
        source, lane = self._listing.locate(label)
        broadcast = "broadcast_v2s32" if kind.bits == 64 else f"broadcast_s{kind.bits}"
        if not source.shape:
            return f"{broadcast}(__builtin_bit_cast({_SIGNED_SCALARS[kind.bits]}, {source.name}))"
        chunk, lane = divmod(lane, kind.lanes_per_register)
        register = cast(self._source(source, chunk), self._own, self._usual)
        if kind.bits == 64:
            return f"{broadcast}(ext_v2int32({register}, {lane}, 0))"
        return f"broadcast_elem({register}, {lane})"
