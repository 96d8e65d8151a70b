"""Reading mlir-aie's location map, which gives the source line of each op by its byte offset."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from aiekit import file_kinds
from aiekit._native.txn import MAX_BYTES
from aiekit.errors import Error
from aiekit.files import StrPath, path_text
from aiekit.quoting import printable

SUFFIX = ".locmap.json"


@dataclass(frozen=True)
class Locations:
    """The location of the op at each byte offset."""

    _by_offset: dict[int, object]

    @classmethod
    def load(cls, path: StrPath, stream_bytes: int) -> "Locations":
        """A map that does not end where the stream does is left over from another build."""
        name, data = printable(path_text("locations", path)), b""
        try:
            if Path(path).stat().st_size > MAX_BYTES:
                raise Error(f"{name} is larger than the limit of {MAX_BYTES >> 30} GiB")
            data = Path(path).read_bytes()
            listed = json.loads(data)["operations"]
            end = max(entry["byte_offset"] + entry["byte_size"] for entry in listed)
            by_offset = {entry["byte_offset"]: entry.get("loc") for entry in listed}
        except OSError as error:
            raise Error(f"cannot read {name}: {error.strerror}") from error
        except (ValueError, LookupError, TypeError, RecursionError) as error:
            why = file_kinds.advice(data, unless=("a location map",)) or repr(error)
            raise Error(f"{name} is no location map ({why})") from None
        if end != stream_bytes:
            raise Error(f"the map {name} is that of another stream")
        return cls(by_offset)

    def at(self, offset: int) -> str | None:
        """Such as `user.py:42:4 (of_in)`."""
        parts = list(_parts(self._by_offset.get(offset)))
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
