"""Checks on what callers give, for values that NumPy would take in silence or refuse obscurely."""

import operator
from collections.abc import Iterable, Sized
from typing import Any, TypeGuard

from aiekit.quoting import excerpt
from aiekit.txn.errors import EncodeError


def flag(name: str, value: object) -> bool:
    """One truth value. A list or a text would count as true, whatever it held."""
    if (isinstance(value, Sized) and getattr(value, "size", None) != 1) or is_masked(value):
        raise EncodeError(f"{name} must be True or False, not {excerpt(value)}")
    return bool(value)


def is_iterable(value: object) -> TypeGuard[Iterable[Any]]:
    """An array of no dimensions only claims to be."""
    return isinstance(value, Iterable) and getattr(value, "ndim", None) != 0


def is_masked(values: object) -> bool:
    """Whether an array, or a row in a list, hides elements that a conversion would uncover."""
    if isinstance(values, list | tuple):
        return bool(values) and isinstance(values[0], Sized) and any(map(_hides, values))
    return _hides(values)


def _hides(array: object) -> bool:
    # Asking by attribute saves importing numpy.ma.
    mask = getattr(array, "recordmask", None)
    return mask is not None and bool(mask.any())


def whole_number(what: str, value: object, most: int) -> int:
    try:
        number = -1 if isinstance(value, bool) else operator.index(value)  # type: ignore[arg-type]
    except TypeError:
        number = -1
    if not 0 <= number <= most:
        raise EncodeError(f"{what} must be a whole number from 0 to {most}, not {excerpt(value)}")
    return number
