"""The linker's exception, which says where in a plan the mistake is."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from aiekit.errors import Error


class LinkError(Error):
    """A plan that cannot be linked.

    `step` counts a kernel's steps from 1, and `key` is the plan's key or the call's argument. Each
    is None where it does not apply.
    """

    def __init__(self, message: str, step: int | None = None, key: str | None = None) -> None:
        super().__init__(message)
        self.step, self.key = step, key


def mistake(step: int | None, key: str | None, reason: object) -> LinkError:
    places = [f"step {step}"] * (step is not None) + [key] * (key is not None)
    return LinkError(": ".join(map(str, [*places, reason])), step, key)


@contextmanager
def at(step: int | None, key: str) -> Iterator[None]:
    """Gives any error that has no place yet this one."""
    try:
        yield
    except LinkError:
        raise
    except Error as error:
        raise mistake(step, key, error) from None


def placed(place: str | None, warnings: Iterable[str]) -> list[str]:
    return [text if place is None else f"{place}: {text}" for text in warnings]


@contextmanager
def within(place: str | None) -> Iterator[None]:
    """Names the plan's file, or one of several kernels, in front of an error."""
    try:
        yield
    except LinkError as error:
        if place is None:
            raise
        raise LinkError(f"{place}: {error}", error.step, error.key) from None
