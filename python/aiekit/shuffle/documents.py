"""The JSON that gathers and plans are stored as."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeAlias, TypeVar

from aiekit.errors import Error, ShuffleError

FORMAT = 1
Document: TypeAlias = str | bytes | Mapping[str, Any]

_Value = TypeVar("_Value")


def parse_object(document: Document, what: str) -> Mapping[str, Any]:
    """A JSON object, given as text or already parsed."""
    try:
        if isinstance(document, str):
            document = document.removeprefix("\ufeff")
        fields = json.loads(document) if isinstance(document, str | bytes) else document
    except (ValueError, RecursionError) as error:
        if (
            isinstance(error, json.JSONDecodeError)
            and error.msg == "Extra data"
            and error.doc.startswith("\n{", error.pos - 1)
        ):
            raise ShuffleError(
                f"{what} is one JSON object, but line {error.lineno} starts another; "
                "give one line of a batch at a time"
            ) from None
        raise ShuffleError(f"{what} is not valid JSON: {error}") from None
    if not isinstance(fields, Mapping):
        raise ShuffleError(f"{what} must be a JSON object, not {type(fields).__name__}")
    return fields


@contextmanager
def naming_kinds(
    document: object, *, expected: str, error: type[Error] = ShuffleError
) -> Iterator[None]:
    """If reading fails on a file of another of our kinds, say what reads that kind."""
    try:
        yield
    except error:
        from aiekit.file_kinds import advice

        if isinstance(document, str | bytes) and (hint := advice(document, unless=(expected,))):
            raise error(f"expected {expected}, but {hint}") from None
        raise


def format_object(fields: Mapping[str, Any]) -> str:
    try:
        return json.dumps(dict(fields), separators=(",", ":"))
    except (TypeError, ValueError, RecursionError) as error:
        raise ShuffleError(f"not JSON data: {error}") from None


def read_fields(reader: Callable[[str], _Value], fields: Mapping[str, Any]) -> _Value:
    """Hand parsed fields to a native reader, whose positions are not those of the user's text."""
    text = format_object(fields)
    try:
        return reader(text)
    except Error as error:
        if not (place := re.search(r" at (?:line 1 )?column (\d+)$", str(error))):
            raise
        problem = str(error)[: place.start()]
        keys = re.findall(r'"(\w+)":', text[: int(place[1])])
        near = f" near `{keys[-1]}`" if keys and not problem.startswith("missing") else ""
        raise type(error)(problem + near) from None
