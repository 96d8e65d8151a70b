"""Changing a stream's offsets, lengths and register values between dispatches."""

import json
from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from aiekit import hw
from aiekit._native import txn as _native
from aiekit.quoting import excerpt
from aiekit.txn.arguments import is_iterable
from aiekit.txn.errors import EncodeError
from aiekit.txn.files.saving import Target, save
from aiekit.txn.reports import wording
from aiekit.txn.stream import Stream
from aiekit.txn.transfers import Direction, Flow, Transfer, element_bytes

_FORMAT = 1

Selected = Transfer | Iterable[Transfer]


class Patcher:
    """A copy of a stream in which named sites can be set, again and again.

    Name each site once with `offset`, `length` or `value`; then `bind` sets them.
    """

    def __init__(self, stream: Stream, *, flow: Flow | None = None) -> None:
        if not isinstance(stream, Stream):
            raise EncodeError(f"a Patcher takes a Stream, not {type(stream).__name__}")
        # Only the stream's own words can be set, so its control packets are left out.
        stream = (
            Stream(_native.Stream(stream.words.tobytes(), stream._assumed()))
            if stream._has_packets()
            else stream
        )
        self._stream, self._flow = stream, flow
        self._transfers = stream.transfers(flow=flow)
        self._take(stream.words)
        self._sites: dict[str, _native.Site] = {}
        self._owners: dict[int, str] = {}

    def _take(self, words: NDArray[np.uint32]) -> None:
        self._words = words.copy()
        self._view = self._words.view()
        self._view.flags.writeable = False

    def __getstate__(self) -> dict[str, Any]:
        sites = {name: site.fields() for name, site in self._sites.items()}
        return vars(self) | {"_sites": sites, "_owners": dict(self._owners), "_view": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._sites = {name: _native.Site(fields) for name, fields in state["_sites"].items()}
        self._take(self._words)

    @property
    def words(self) -> NDArray[np.uint32]:
        """A read-only view that follows every `bind`."""
        return self._view

    def transfers(
        self,
        *,
        arg: int | None = None,
        col: int | None = None,
        direction: Direction | None = None,
        channel: int | None = None,
    ) -> list[Transfer]:
        """The transfers of the original stream that match, in order. There must be one."""
        wanted = {"arg": arg, "col": col, "direction": direction, "channel": channel}
        given = {name: value for name, value in wanted.items() if value is not None}
        for name, value in given.items():
            if not isinstance(value, Integral | str):
                raise EncodeError(f"{name} must be one value, not {excerpt(value)}")
        found = [t for t in self._transfers if all(getattr(t, k) == v for k, v in given.items())]
        if not found:
            raise EncodeError(f"the stream has no transfer with {excerpt(given)}")
        return found

    def offset(
        self,
        name: str,
        transfers: Selected,
        *,
        dtype: DTypeLike = "u8",
        arg_bytes: int | None = None,
    ) -> None:
        """Name the offset of a transfer, in elements of `dtype`.

        Of several transfers it is the lowest offset, and the others keep their distance. With
        `arg_bytes`, only offsets that keep them within a buffer of that size are taken.
        """
        indices, unit = self._indices(transfers), element_bytes(dtype)
        self._add(name, _native.Site.offset(self._stream, indices, unit, self._flow, arg_bytes))

    def length(self, name: str, transfers: Selected, *, dtype: DTypeLike = "u8") -> None:
        """Name the length of each of the transfers, in elements of `dtype` and without repeats.

        A strided transfer changes by whole steps of its BD's outermost dimension.
        """
        indices, unit = self._indices(transfers), element_bytes(dtype)
        self._add(name, _native.Site.length(self._stream, indices, unit))

    def value(
        self, name: str, *, col: int, row: int, register: str | int, nth: int | None = None
    ) -> None:
        """Name the value that the stream writes to a register, alone or in a block.

        `register` is a name such as `"LOCK0_VALUE"`, or a byte offset within the tile, as for a
        word of its memory. If it is written more than once, `nth` says which write, from 0.
        """
        address = self._address(hw.Tile(col, row), register)
        writes = _native.Site.values(self._stream, address)
        where = _native.register_name(wording.family(self._stream), address)
        if not writes:
            raise EncodeError(f"the stream does not write {where}")
        if not isinstance(nth, Integral | None) or nth not in (
            range(-len(writes), len(writes)) if len(writes) > 1 else (None, 0, -1)
        ):
            raise EncodeError(
                f"the ops that write {where} are {wording.listed([op for op, _ in writes])}; "
                f"choose one with nth from 0 to {len(writes) - 1}"
            )
        self._add(name, writes[nth or 0][1])

    def bind(self, /, **values: int) -> None:
        """Set sites by name. If any value is out of range, none is set."""
        _native.bind(self._words, self._sites, values)

    def stream(self) -> Stream:
        """A copy of the stream as it is now."""
        return Stream(_native.Stream(self._words.tobytes(), self._stream._assumed()))

    def save(self, path: Target, *, hex: bool = False) -> None:
        """Write the bare stream as it is now. Saving over an ELF is refused."""
        save(self._words, path, hex=hex)

    def to_json(self) -> str:
        """The table of sites, for a host in another language. docs/streams.md has the format."""
        sites = [{"name": name, **site.fields()} for name, site in self._sites.items()]
        return json.dumps(
            {"format": _FORMAT, "bytes": self._words.nbytes, "sites": sites}, indent=2
        )

    def _indices(self, selected: Selected) -> list[int]:
        chosen: list[Any] = list(selected) if is_iterable(selected) else [selected]
        own = {(each.op, each.col, each.bd): each.index for each in self._transfers}
        keys = [(t.op, t.col, t.bd) for t in chosen if isinstance(t, Transfer) and not t.by_packet]
        if not chosen or len(keys) < len(chosen) or not own.keys() >= set(keys):
            raise EncodeError("select one or more of this stream's transfers, from transfers()")
        return [
            t.index if self._transfers[t.index : t.index + 1] == [t] else own[key]
            for t, key in zip(chosen, keys, strict=True)
        ]

    def _address(self, tile: hw.Tile, register: str | int) -> int:
        if not all(isinstance(n, Integral) for n in tile) or not isinstance(
            register, Integral | str
        ):
            raise EncodeError("col and row must be integers, and register a name or an integer")
        if isinstance(register, str):
            known = hw.register_map(wording.family(self._stream), tile.kind)
            offsets = [each.offset for each in known if each.name == register.upper()]
            if len(offsets) != 1:
                choices = " and ".join(f"{offset:#x}" for offset in offsets)
                problem = f"is at both {choices}; give the offset" if offsets else "is unknown"
                raise EncodeError(f"register {register!r} of {tile} {problem}")
            [register] = offsets
        if not tile.has_address(register):
            raise EncodeError(
                f"column {excerpt(int(tile.col))}, row {excerpt(int(tile.row))}, "
                f"offset {register:#x} is no address"
            )
        return tile.address(register)

    def _add(self, name: str, site: _native.Site) -> None:
        if not isinstance(name, str):
            raise EncodeError(f"a site's name must be a str, not {type(name).__name__}")
        if name in self._sites:
            raise EncodeError(f"there is already a site named {name!r}")
        offsets = [place["byte_offset"] for place in site.fields()["places"]]
        for offset in offsets:
            if offset in self._owners:
                raise EncodeError(f"{name!r} would set the same word as {self._owners[offset]!r}")
        self._sites[name] = site
        self._owners |= dict.fromkeys(offsets, name)
