"""Naming files, and writing them."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from aiekit.errors import Error
from aiekit.quoting import excerpt

StrPath = str | os.PathLike[str]


def path_text(what: str, path: object) -> str:
    """A caller's path as text, if the system can have a file of that name."""
    if isinstance(path, str | os.PathLike):
        with suppress(UnicodeError):
            if b"\0" not in os.fsencode(path):
                return os.fsdecode(path)
    raise Error(f"{what} must be a path, not {excerpt(path)}")


@contextmanager
def replacing(path: StrPath) -> Iterator[BinaryIO]:
    """Open `path` for writing so that it changes only once the new content is complete."""
    given = Path(path_text("the output", path))
    try:
        if given.exists() and not given.is_file():
            # Renaming over a device or a pipe would replace it.
            with given.open("wb") as file:
                yield file
            return
        final = given.resolve()
        draft = final.with_name(f".aiekit-{os.urandom(6).hex()}.tmp")
        try:
            with draft.open("xb") as file:
                yield file
            if final.exists():
                shutil.copymode(final, draft)
            draft.replace(final)
        finally:
            draft.unlink(missing_ok=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise Error(f"cannot write {given}: {error.strerror}") from error
