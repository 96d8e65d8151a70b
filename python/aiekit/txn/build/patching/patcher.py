"""Changing a stream's offsets, sizes and register values between dispatches."""

import builtins
import operator
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from aiekit import hw
from aiekit._native import txn as _native
from aiekit.quoting import excerpt
from aiekit.txn.arguments import flag, is_iterable, whole_number
from aiekit.txn.build.patching import resizing
from aiekit.txn.build.patching.bounds import Bounds
from aiekit.txn.build.patching.c_header import format_c
from aiekit.txn.build.patching.elfs import Enclosure
from aiekit.txn.build.patching.sites import Site
from aiekit.txn.build.patching.table import Table
from aiekit.txn.build.patterns import WORD_BYTES, Pattern, remembered, remembering
from aiekit.txn.design.settings import Container
from aiekit.txn.errors import EncodeError
from aiekit.txn.files import containers
from aiekit.txn.files.saving import Target, save, save_bytes
from aiekit.txn.reports import wording
from aiekit.txn.stream import Stream, flow_of, made_for
from aiekit.txn.transfers import Direction, Flow, Transfer, element_bytes

_MAX_COUNT = (1 << 64) - 1
_ONE_ROW = "the transfer has one row, and a length cannot say where more would lie; use a size"

Selected = Transfer | Iterable[Transfer]


class Patcher:
    """A copy of a stream in which named sites can be set, again and again.

    Name each site once with `offset`, `size`, `length` or `value`; then `bind` sets them.
    `arg_bytes` gives the sizes of the host's buffers by index, and no `bind` leaves those.
    """

    def __init__(
        self,
        stream: Stream,
        *,
        flow: Flow | None = None,
        arg_bytes: Mapping[int, int] | None = None,
    ) -> None:
        if not isinstance(stream, Stream):
            raise EncodeError(
                f"a Patcher takes a Stream, not {type(stream).__name__}; Patcher.load takes a file"
            )
        if not isinstance(arg_bytes, Mapping | None):
            raise EncodeError(f"arg_bytes must be a dict by argument, not {excerpt(arg_bytes)}")
        buffers = {
            whole_number("an argument", arg, _MAX_COUNT): whole_number("arg_bytes", n, _MAX_COUNT)
            for arg, n in (arg_bytes or {}).items()
        }
        self._patterns, flow = remembered(stream), flow_of(stream, flow)
        # Only the stream's own words can be set, so its control packets are left out.
        stream = (
            Stream(_native.Stream(stream.words.tobytes(), stream._assumed()))
            if stream._has_packets()
            else stream
        )
        self._stream, self._flow = stream, flow
        self._transfers = stream.transfers(flow=flow)
        self._by_push = {(each.op, each.col, each.bd): each.index for each in self._transfers}
        self._enclosure: Enclosure | None = None
        self._take(stream.words)
        self._bounds = Bounds(stream, self._transfers, buffers)
        self._sites: dict[str, _native.Site] = {}
        self._values: dict[str, int] = {}
        """What each site was last set to. Only limits need it, but any site may come under one."""
        self._owners: dict[int, str] = {}
        self._doubtful: dict[str, int] = {}
        """The lengths that may be of one row, as they were built, until a warning has said so."""

    @classmethod
    def load(
        cls,
        source: containers.Source | Container,
        *,
        name: str | None = None,
        device: str | None = None,
        flow: Flow | None = None,
        arg_bytes: Mapping[int, int] | None = None,
    ) -> Self:
        """A patcher for the stream in a file. `name` and `device` are as for `txn.load`.

        An ELF stays one: `save`, `to_bytes` and the exported tables are then about the whole file,
        relocations included.
        """
        path, data = containers.read_bytes(source.data if isinstance(source, Container) else source)
        file = containers.decode(path, data, device=device)
        if file.is_configuration:
            raise EncodeError(f"{path} is a configuration; patch the stream that runs on it")
        if file.flow and flow is not None and not (isinstance(flow, str) and flow == file.flow):
            raise EncodeError(f"{path} has the flow {file.flow!r}, not {excerpt(flow)}")
        patcher = cls(Stream(file.stream(name)), flow=file.flow or flow, arg_bytes=arg_bytes)
        if section := file.choose(name, packets=False).section:
            patcher._enclosure = Enclosure(data, section, patcher._stream)
        return patcher

    def _take(self, words: NDArray[np.uint32]) -> None:
        self._words = words.copy()
        self._view = self._words.view()
        self._view.flags.writeable = False

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_sites": None, "_values": dict(self._values), "_view": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._sites = {name: site.native() for name, site in self._bounds.sites.items()}
        self._take(self._words)

    @property
    def ranges(self) -> dict[str, range]:
        """The values that each site takes, for some values of the others."""
        sites = self._bounds.sites
        return {name: range(site.min, site.max + 1, site.step) for name, site in sites.items()}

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
            raise EncodeError(
                f"the stream has no transfer{f' with {excerpt(given)}' if given else ''}"
            )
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
        `arg_bytes`, only offsets and sizes that keep them within a buffer of that size are taken.
        """
        indices, unit = self._indices(transfers), element_bytes(dtype)
        found = _native.Site.offset(self._stream, indices, unit, self._flow)
        self._add(name, Site.of("offset", found, tuple(indices), unit), arg_bytes)

    def size(
        self,
        name: str,
        transfers: Selected,
        *,
        dim: int,
        dtype: DTypeLike | None = None,
        sizes: Iterable[int] | None = None,
        strides: Iterable[int] | None = None,
        max: int | None = None,
        arg_bytes: int | None = None,
    ) -> None:
        """Name the size of one dimension, counted from the outermost. The others stay as they are.

        A stream that comes straight from a `TransferBuilder` knows its dimensions. For any other,
        give the `dtype` and `sizes` that it was built with, and `strides` where it cannot tell
        them. `max` is the largest size that is needed.
        """
        if sizes is None and strides is not None:
            raise EncodeError("strides need sizes")
        if sizes is not None and dtype is None:
            raise EncodeError("sizes need the dtype whose elements they count")
        unit = None if dtype is None else element_bytes(dtype)
        given = None if sizes is None else Pattern.of(sizes, strides, unit or 1)
        choices = [self._choice(index, dim, given, unit) for index in self._indices(transfers)]
        most = None if max is None else whole_number("max", max, _MAX_COUNT)
        if most == 0:
            raise EncodeError("max must be at least 1")
        if most and most < (built := builtins.max(c.pattern.sizes[c.dim] for c in choices)):
            raise EncodeError(f"the dimension was built with {built}, above max")
        self._add(name, resizing.size_site(self._stream, choices, most), arg_bytes)

    def length(
        self,
        name: str,
        transfers: Selected,
        *,
        dtype: DTypeLike = "u8",
        arg_bytes: int | None = None,
        contiguous: bool = False,
    ) -> None:
        """Name the length of each of the transfers, in elements of `dtype` and without repeats.

        A strided transfer changes by whole steps of its BD's outermost dimension. One that is known
        to have been built with one row can only shrink; `size` grows it. In a file, one row looks
        like a contiguous transfer, so growing either warns unless `contiguous` vouches for it.
        """
        indices, unit = self._indices(transfers), element_bytes(dtype)
        contiguous = flag("contiguous", contiguous)
        found = _native.Site.length(self._stream, indices, unit)
        site = Site.of("length", found, tuple(indices), unit)
        doubtful = []
        for transfer in (self._transfers[index] for index in indices):
            built_bytes = WORD_BYTES * (transfer.length_words or 0)
            built, pattern = built_bytes // unit, self._patterns.get(transfer.op)
            is_linear = transfer.strides[-1:] == (1,) and (
                transfer.sizes[-1] >= (transfer.length_words or 0)
            )
            if pattern and built_bytes not in (pattern.run_bytes(), pattern.total_bytes()):
                raise EncodeError(
                    f"the sizes {list(pattern.sizes)} were cut to fit BDs, so the length of "
                    f"transfer {transfer.index} is not theirs; use a size"
                )
            if (pattern and pattern.has_one_row() and not contiguous) or (
                is_linear and built == site.max
            ):
                site = replace(site, max=min(site.max, built - built % site.step), advice=_ONE_ROW)
            elif is_linear and not pattern and not contiguous:
                doubtful.append(built)
        if site.max < site.min:
            raise EncodeError(f"no length suits all of the transfers: {site.advice or 'name each'}")
        self._add(name, site, arg_bytes)
        if doubtful:
            self._doubtful = self._doubtful | {name: min(doubtful)}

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
        self._add(name, Site.of("value", writes[nth or 0][1]), None)

    def bind(self, /, **values: int) -> None:
        """Set sites by name. If any value is out of range, alone or with others, none is set."""
        try:
            if self._bounds.limits or self._doubtful:
                values = self._checked(values)
            _native.bind(self._words, self._sites, values)
        except EncodeError as error:
            raise self._advised(error, values) from None
        self._values |= values

    def stream(self) -> Stream:
        """A copy of the stream as it is now."""
        stream = Stream(_native.Stream(self._words.tobytes(), self._stream._assumed()))
        reshaped = {
            self._transfers[index].op
            for name in self._values
            if self._bounds.sites[name].kind != "offset"
            for index in self._bounds.sites[name].transfers
        }
        kept = {op: each for op, each in self._patterns.items() if op not in reshaped}
        return remembering(made_for(self._flow, stream), kept | self._resized())

    def to_bytes(self) -> bytes:
        """The stream as it is now; or if it was loaded from an ELF, that ELF with it."""
        return self._enclosure.holding(self.stream()) if self._enclosure else self._words.tobytes()

    def save(self, path: Target, *, hex: bool = False) -> None:
        """Write `to_bytes()`, or the stream as hex text. A bare stream never replaces an ELF."""
        if self._enclosure and not flag("hex", hex):
            save_bytes(self.to_bytes(), path)
        else:
            save(self._words, path, hex=hex)

    def to_json(self) -> str:
        """The table of sites, for a host in another language. docs/patching.md has the format."""
        return self._table().to_json()

    def to_c(self, prefix: str = "txn") -> str:
        """A header with no dependencies, whose `<prefix>_patch` does what `bind` does."""
        return format_c(self._table(), prefix)

    def _table(self) -> Table:
        self._warn_of_growth({name: site.max for name, site in self._bounds.sites.items()})
        if self._enclosure:
            return Table(self._enclosure.data, self._bounds, self._enclosure.placed)
        return Table(self._words.tobytes(), self._bounds, tuple)

    def _resized(self) -> dict[int, Pattern]:
        """The patterns of the transfers whose size has been set."""
        patterns = {}
        for name, value in self._values.items():
            for op, pattern, dim in self._bounds.sites[name].patterns:
                sizes = (*pattern.sizes[:dim], operator.index(value), *pattern.sizes[dim + 1 :])
                strides = None if pattern.packed else pattern.strides
                patterns[op] = Pattern.of(sizes, strides, pattern.elem_bytes)
        return patterns

    def _checked(self, values: dict[str, int]) -> dict[str, int]:
        _native.bind(None, self._sites, values)
        values = {name: operator.index(value) for name, value in values.items()}
        coming = self._values | values
        for limit in self._bounds.limits:
            if limit.offset.site in values or limit.extent.site in values:
                limit.check(coming)
        self._warn_of_growth(values)
        return values

    def _warn_of_growth(self, values: Mapping[str, int]) -> None:
        for name, built in self._doubtful.items():
            if values.get(name, 0) > built:
                warnings.warn(
                    f"above {built}, {name!r} grows as one contiguous run. The stream cannot tell "
                    "that from one row of a strided transfer: use a size for rows, or pass "
                    "contiguous=True",
                    stacklevel=4,
                )
                self._doubtful = {n: most for n, most in self._doubtful.items() if n != name}

    def _advised(self, error: EncodeError, values: dict[str, int]) -> EncodeError:
        for name, site in self._bounds.sites.items():
            value = values.get(name)
            if site.advice and isinstance(value, Integral) and int(value) > site.max:
                return EncodeError(
                    f"{name}: {excerpt(int(value))} is above {site.max}: {site.advice}"
                )
        return error

    def _choice(
        self, index: int, dim: int, given: Pattern | None, elem_bytes: int | None
    ) -> resizing.Choice:
        transfer = self._transfers[index]
        built = self._patterns.get(transfer.op)
        as_built = built and given and given.packed and given[::2] == built[::2]
        pattern = built if given is None or as_built else given
        if pattern is None:
            raise EncodeError(
                f"a stream does not keep the dimensions of transfer {index}; give the dtype and "
                f"the sizes that it was built with. In 32-bit words it is {transfer}"
            )
        if elem_bytes not in (None, pattern.elem_bytes):
            raise EncodeError(f"transfer {index} has elements of {pattern.elem_bytes} bytes")
        rank = len(pattern.sizes)
        if not isinstance(dim, Integral) or not -rank <= dim < rank:
            raise EncodeError(
                f"dim is {excerpt(dim)}, but transfer {index} has the sizes {list(pattern.sizes)}"
            )
        dim = int(dim) % rank
        if pattern is given and given.packed:
            pattern = resizing.with_strides(transfer, given, dim)
        return resizing.Choice(transfer, pattern, dim)

    def _indices(self, selected: Selected) -> list[int]:
        chosen: list[Any] = list(selected) if is_iterable(selected) else [selected]
        own = self._by_push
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

    def _add(self, name: str, site: Site, arg_bytes: int | None) -> None:
        if not isinstance(name, str):
            raise EncodeError(f"a site's name must be a str, not {type(name).__name__}")
        if name in self._sites:
            raise EncodeError(f"there is already a site named {name!r}")
        if arg_bytes is not None:
            site = replace(site, arg_bytes=whole_number("arg_bytes", arg_bytes, _MAX_COUNT))
        offsets = [place.byte_offset for place in site.places]
        for offset in offsets:
            if offset in self._owners:
                raise EncodeError(f"{name!r} would set the same word as {self._owners[offset]!r}")
        self._bounds, changed = self._bounds.with_site(name, site)
        self._sites = self._sites | {each: self._bounds.sites[each].native() for each in changed}
        self._owners = self._owners | dict.fromkeys(offsets, name)
