"""Naming files, and writing them.

Every command imports this, so pathlib and shutil are imported only when a file is written.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import BinaryIO

from aiekit.errors import Error
from aiekit.quoting import excerpt

StrPath = str | os.PathLike[str]

_MOST_LINKS = 40
_inputs: ContextVar[list[StrPath] | None] = ContextVar("inputs", default=None)


def path_text(what: str, path: object) -> str:
    """A caller's path as text, if the system can have a file of that name."""
    if isinstance(path, str | os.PathLike):
        with suppress(UnicodeError):
            if b"\0" not in os.fsencode(path):
                return os.fsdecode(path)
    raise Error(f"{what} must be a path, not {excerpt(path)}")


@contextmanager
def keeping_inputs() -> Iterator[None]:
    """Within this, `replacing` refuses each file that `note_input` was told of."""
    token = _inputs.set([])
    try:
        yield
    finally:
        _inputs.reset(token)


def note_input(path: StrPath) -> None:
    """For a file that another file names, which no check of the command line can see."""
    if (inputs := _inputs.get()) is not None:
        inputs.append(path)


def _descriptor(name: StrPath) -> int | None:
    """The open file that a name such as /dev/stdout or /dev/fd/3 stands for."""
    from pathlib import Path

    path = Path(name)
    for _ in range(_MOST_LINKS):
        folder = path.parent.resolve()
        if path.name.isdecimal() and folder == Path("/dev/fd").resolve():
            return int(path.name)
        if not path.is_symlink():
            break
        path = folder / path.readlink()
    return None


def beside(output: str, suffix: str) -> str | None:
    """The name for a file that goes with `output`; None if that is `-`, a device or a pipe."""
    from pathlib import Path

    with suppress(OSError):
        path = Path(output)
        if output == "-" or _descriptor(path) is not None or (path.exists() and not path.is_file()):
            return None
    return output + suffix


@contextmanager
def replacing(path: StrPath) -> Iterator[BinaryIO]:
    """Open `path` for writing so that it changes only once the new content is complete."""
    import shutil
    from pathlib import Path

    given = Path(path_text("the output", path))
    try:
        if given.is_file() and any(
            map(given.samefile, filter(os.path.exists, _inputs.get() or ()))
        ):
            raise Error(f"cannot write {given}: it is one of the inputs")
        if (descriptor := _descriptor(given)) is not None:
            # Others write there too, so keep both the file and the position in it.
            with os.fdopen(os.dup(descriptor), "wb") as file:
                yield file
            return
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
