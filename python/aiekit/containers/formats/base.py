"""What all containers do alike, and the checks of what callers give them."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self, TypeVar

from aiekit._native import containers as _native
from aiekit.errors import Error
from aiekit.files import StrPath, replacing
from aiekit.quoting import excerpt, printable
from aiekit.txn.arguments import is_iterable
from aiekit.txn.arguments import whole_number as whole_number
from aiekit.txn.errors import DecodeError, EncodeError

_T = TypeVar("_T")


class Container:
    """A well-formed file, byte for byte as it was read or built. It never changes."""

    def __init__(self, data: bytes) -> None:
        if not isinstance(data, bytes | bytearray | memoryview):
            raise DecodeError(
                f"{type(self).__name__} takes a file's bytes, not {type(data).__name__}; "
                "aiekit.containers.read takes a path"
            )
        self._data = bytes(data)

    @property
    def data(self) -> bytes:
        """The file's bytes."""
        return self._data

    def to_bytes(self) -> bytes:
        """The decoded parts, encoded again. No bit is lost, so this equals `data`."""
        return _native.rewrite(self._data)

    def save(self, path: StrPath) -> None:
        """The file changes only once it is complete."""
        with replacing(path) as file:
            file.write(self._data)

    def __bytes__(self) -> bytes:
        return self._data

    def __eq__(self, other: object) -> bool:
        return self._data == other._data if isinstance(other, Container) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._data)

    def __reduce__(self) -> tuple[type[Self], tuple[bytes]]:
        return type(self), (self._data,)


@contextmanager
def within(place: str) -> Iterator[None]:
    """Names the file or the part in front of an error from reading or writing it."""
    try:
        yield
    except DecodeError as error:
        raise error.within(printable(place)) from None
    except EncodeError as error:
        raise EncodeError(f"{printable(place)}: {error}") from None


def instance_of(what: str, value: object, kind: type[_T]) -> _T:
    if not isinstance(value, kind):
        raise Error(f"{what} must be of type {kind.__name__}, not {type(value).__name__}")
    return value


def list_of(what: str, values: object, kind: type[_T]) -> list[_T]:
    """At least one."""
    items = list(values) if is_iterable(values) and not isinstance(values, str) else []
    if not items:
        raise Error(f"{what} must be a list of at least one {kind.__name__}")
    return [instance_of(f"each of {what}", item, kind) for item in items]


def kernel_and_instance(name: object, default_instance: str) -> tuple[str, str]:
    """The halves of `kernel:instance`, where the second may be left out."""
    kernel, colon, instance = instance_of("a kernel's name", name, str).partition(":")
    halves = kernel, instance if colon else default_instance
    if not all(half and half.isprintable() and ":" not in half for half in halves):
        raise EncodeError(f"{excerpt(name)} is no name of the form kernel or kernel:instance")
    return halves
