"""Writing output files."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from aiekit.errors import Error


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Open `path` for writing so that it changes only once the new content is complete."""
    given = Path(path)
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
