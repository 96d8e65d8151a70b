"""How C++ for Peano spells types, casts and declarations."""

from collections.abc import Iterable

from aiekit.hw.dtypes import ElementType
from aiekit.hw.modes import PEANO_ARCHES, REGISTER_BYTES, Target

WORDS = "v16int32"
# Peano has no f16, and no vector of f64, so integers carry their bits.
_SCALARS = {"bf16": "bfloat16", "f16": "uint16_t", "f32": "float", "f64": "double"}
_LANES = {"f16": "uint16", "f32": "float", "f64": "uint64"}


def scalar_type(kind: ElementType) -> str:
    return _SCALARS.get(kind.name, f"{kind.long_name}_t")


def register_type(kind: ElementType) -> str:
    return f"v{kind.lanes_per_register}{_LANES.get(kind.name, kind.long_name)}"


def signed_register(bits: int) -> str:
    return f"v{REGISTER_BYTES * 8 // bits}int{bits}"


def declare(head: str, parameters: list[str]) -> str:
    """The start of a function's definition, on one line if that is short enough."""
    line = f"{head}({', '.join(parameters)}) {{"
    return line if len(line) <= 100 else f"{head}(\n    " + ",\n    ".join(parameters) + ") {"


def cast(expression: str, given: str, wanted: str) -> str:
    return expression if given == wanted else f"({wanted}){expression}"


def numpy_type(kind: ElementType) -> str:
    """The type as an IRON program names it."""
    return {"bf16": "bfloat16", "f16": "np.uint16"}.get(kind.name, f"np.{kind.long_name}")


def format_header(name: str, target: Target, summary: str, body: Iterable[str]) -> str:
    """A guarded header, which refuses a core that lacks the target's instructions."""
    guard = f"AIEKIT_{name}_H"
    others = " && ".join(f"__AIEARCH__ != {arch}" for arch in PEANO_ARCHES[target])
    lines = [
        f"// Written by aiekit, for Peano. {summary}.",
        f"#ifndef {guard}",
        f"#define {guard}",
        "",
        "#include <stdint.h>",
        "",
        f"#if defined(__AIEARCH__) && {others}",
        f'#error "{name} was planned for {target}"',
        "#endif",
        "",
        *body,
        "",
        "#endif",
    ]
    return "\n".join(lines) + "\n"
