"""Writing the parts of a container as files of their own."""

import re
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from aiekit.containers.formats.configuration import Cdo, Pdi
from aiekit.containers.formats.elf import Elf
from aiekit.containers.formats.xclbin import Xclbin
from aiekit.containers.reading import Content
from aiekit.containers.reports.parts import configurations
from aiekit.errors import Error
from aiekit.files import StrPath, path_text, replacing
from aiekit.txn import Stream

_LONGEST_NAME = 100
_SUFFIXES = {"EMBEDDED_METADATA": ".xml"}


def parts(content: Content) -> dict[str, memoryview]:
    """Each part by a plain file name: letters, digits, `_` and `-`, then a suffix of our own."""
    found: dict[str, memoryview] = {}
    uses: dict[str, int] = {}
    for name, suffix, data in _parts(content):
        stem = re.sub(r"[^a-z0-9_]+", "-", name.lower())[:_LONGEST_NAME].strip("-")
        uses[stem] = uses.get(stem, 0) + 1
        found[f"{stem}{f'.{uses[stem]}' if uses[stem] > 1 else ''}{suffix}"] = data
    return found


@contextmanager
def writing(files: Mapping[str, memoryview], folder: StrPath) -> Iterator[None]:
    """The files appear together, if the block ends without an error. No link is followed."""
    target = Path(path_text("the folder", folder))
    new_folders = [each for each in (target, *target.parents) if not each.exists()]
    try:
        if taken := next((name for name in files if (target / name).is_dir()), None):
            raise Error(f"cannot write {target / taken}: it is a folder")
        target.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".aiekit-", dir=target) as drafts:
            for name, data in files.items():
                with replacing(Path(drafts, name)) as file:
                    file.write(data)
            yield
            for name in files:
                Path(drafts, name).replace(target / name)
        new_folders.clear()
    except OSError as error:
        raise Error(f"cannot write into {target}: {error.strerror}") from error
    finally:
        for each in new_folders:
            with suppress(OSError):
                each.rmdir()


def _parts(content: Content) -> Iterator[tuple[str, str, memoryview]]:
    """Every name starts with a word of ours, so none is empty, or a device's on Windows."""
    if isinstance(content, Pdi | Cdo):
        yield "writes", ".bin", content.writes().words.data
        if isinstance(content, Pdi) and content.cdo:
            yield "commands", ".cdo", memoryview(content.cdo.data)
    elif isinstance(content, Xclbin | Elf):
        for part in configurations(content):
            yield part.name, ".pdi", memoryview(part.configuration.data)
        yield from _sections(content)
    elif isinstance(content, Stream):
        yield "stream", ".bin", content.words.data
    else:
        yield "packets", ".bin", memoryview(bytes(content))


def _sections(content: Xclbin | Elf) -> Iterator[tuple[str, str, memoryview]]:
    data = memoryview(content.data)
    if isinstance(content, Xclbin):
        for kind, _, offset, size in content.sections:
            yield f"section.{kind}", _SUFFIXES.get(kind, ".bin"), data[offset : offset + size]
        return
    instances = content.instance_names
    for name, role, offset, size in content.sections:
        if role in ("stream", "packets", "other"):
            stem = name if role != "other" else f"section.{name}"
            yield f"{stem}.{instances.get(name, '')}", ".bin", data[offset : offset + size]
