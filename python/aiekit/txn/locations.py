"""Reading mlir-aie's location map, which gives the source line of each op by its byte offset."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from aiekit._native.txn import MAX_BYTES
from aiekit.errors import Error
from aiekit.txn.saving import StrPath
from aiekit.txn.wording import printable

SUFFIX = ".locmap.json"


@dataclass(frozen=True)
class Locations:
    """The size and the location of the op at each byte offset."""

    _entries: dict[int, tuple[int, object]]

    @classmethod
    def load(cls, path: StrPath) -> "Locations":
        try:
            if Path(path).stat().st_size > MAX_BYTES:
                raise Error(f"{printable(path)} is larger than the limit of {MAX_BYTES >> 30} GiB")
            entries = json.loads(Path(path).read_bytes())["operations"]
            return cls(
                {int(e["byte_offset"]): (int(e["byte_size"]), e.get("loc")) for e in entries}
            )
        except OSError as error:
            raise Error(f"cannot read {printable(path)}: {error.strerror}") from error
        except (ValueError, LookupError, TypeError, OverflowError, RecursionError) as error:
            raise Error(f"{printable(path)} is no location map: {error!r}") from None

    def fits(self, size_bytes: int) -> bool:
        """Whether it ends where a stream of this size does."""
        ends = (offset + size for offset, (size, _) in self._entries.items())
        return max(ends, default=size_bytes) == size_bytes

    def at(self, offset: int) -> str | None:
        """Such as `user.py:42:4 (of_in)`."""
        parts = list(_parts(self._entries.get(offset, (0, None))[1]))
        places = [f"{p['file']}:{p.get('line')}:{p.get('col')}" for p in parts if "file" in p]
        names = [f"({part['name']})" for part in parts if "name" in part]
        return printable(" ".join(dict.fromkeys([*places, *names]))) or None


def _parts(location: object) -> Iterator[dict[str, object]]:
    """The objects in a location, which may be named, fused or a call site."""
    stack = [location]
    while stack:
        match stack.pop():
            case dict() as part:
                yield part
                stack.extend(reversed(part.values()))
            case list() as parts:
                stack.extend(reversed(parts))
