"""Element types. A shuffle needs only the width; generated code also needs the name."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from aiekit.errors import ShuffleError
from aiekit.hw.modes import REGISTER_BYTES
from aiekit.quoting import excerpt

if TYPE_CHECKING:
    from numpy.typing import DTypeLike


@dataclass(frozen=True)
class ElementType:
    name: str
    long_name: str
    bits: int

    @property
    def lanes_per_register(self) -> int:
        return REGISTER_BYTES * 8 // self.bits

    @property
    def can_splat(self) -> bool:
        """Whether `aievec.broadcast_scalar` takes this type."""
        return self.bits < 64 and self.name != "f16"


_KINDS = {
    ("i", "int"): (8, 16, 32, 64),
    ("u", "uint"): (8, 16, 32, 64),
    ("f", "float"): (16, 32, 64),
    ("bf", "bfloat"): (16,),
}
TYPES = [
    ElementType(f"{short}{bits}", f"{long}{bits}", bits)
    for (short, long), widths in _KINDS.items()
    for bits in widths
]
_BY_NAME = {name: known for known in TYPES for name in (known.name, known.long_name)}
_BY_NAME |= {f"fp{bits}": _BY_NAME[f"f{bits}"] for bits in _KINDS["f", "float"]}


def element_type(dtype: "DTypeLike") -> ElementType:
    """The type that a name such as `u8`, `int8` or `bfloat16`, or a NumPy dtype, stands for."""
    try:
        if dtype is None:
            raise TypeError  # NumPy would make it float64
        # Text never goes through NumPy, whose "i8" is a 64-bit integer.
        name = dtype.strip().lower() if isinstance(dtype, str) else np.dtype(dtype).name
        return _BY_NAME[name.removesuffix("_t")]
    except (KeyError, TypeError, ValueError):
        choices = ", ".join(known.name for known in TYPES)
        raise ShuffleError(
            f"unsupported element type {excerpt(dtype)}: the types, of 8 to 64 bits, are {choices}"
        ) from None
