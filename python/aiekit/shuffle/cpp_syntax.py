"""How C++ for Peano spells types, casts and declarations."""

from aiekit.hw.dtypes import ElementType
from aiekit.hw.modes import REGISTER_BYTES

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
