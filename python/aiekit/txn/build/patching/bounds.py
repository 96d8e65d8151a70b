"""Keeping transfers inside their buffers, whatever values the sites have together.

A transfer ends at its offset plus its span, and each is linear in the one site that sets it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, Self

from aiekit._native import txn as _native
from aiekit.txn.build.patching.sites import Site
from aiekit.txn.errors import EncodeError
from aiekit.txn.stream import Stream
from aiekit.txn.transfers import Transfer


class Term(NamedTuple):
    """A site adds `value // step * bytes_per_step` to where a transfer ends."""

    site: str
    step: int
    bytes_per_step: int
    built_bytes: int
    """What it adds until it is first set."""

    def bytes_at(self, value: int | None) -> int:
        return self.built_bytes if value is None else value // self.step * self.bytes_per_step

    def largest(self, room_bytes: int) -> int:
        return room_bytes // self.bytes_per_step * self.step


class Limit(NamedTuple):
    """An offset and a size or length, whose terms add up to at most `max_bytes`."""

    offset: Term
    extent: Term
    max_bytes: int
    transfer: int
    arg_bytes: int

    def check(self, values: Mapping[str, int]) -> None:
        terms = self.offset, self.extent
        excess = sum(term.bytes_at(values.get(term.site)) for term in terms) - self.max_bytes
        if excess > 0:
            given = " and ".join(f"{t.site} = {values.get(t.site, 'as built')}" for t in terms)
            raise EncodeError(
                f"with {given}, transfer {self.transfer} reaches byte {self.arg_bytes + excess} "
                f"of a buffer of {self.arg_bytes}"
            )


class Bounds:
    """`sites` have the ranges that some values of the others allow, and `limits` do the rest.

    It never changes. `with_site` looks again only at the transfers that the new site bears on.
    """

    def __init__(
        self, stream: Stream, transfers: Sequence[Transfer], arg_bytes: Mapping[int, int]
    ) -> None:
        self.sites: dict[str, Site] = {}
        self.limits: list[Limit] = []
        self._stream, self._transfers, self._arg_bytes = stream, transfers, arg_bytes
        self._declared: dict[str, Site] = {}
        self._lowest: dict[str, int] = {}
        self._spans: dict[str, list[dict[int, int]]] = {}
        """Those of a site's transfers at its first two values. Finding them replays the stream."""
        self._said_bytes: dict[int | None, int] = {}
        """By argument, the largest size that a site gave for it."""
        self._setters: dict[int, tuple[str, ...]] = {}
        """By transfer, its offset first."""
        self._caps: dict[int, dict[str, int]] = {}
        self._limits: dict[int, Limit] = {}

    def with_site(self, name: str, site: Site) -> tuple[Self, set[str]]:
        """The bounds with one more site, and the sites whose range may have changed."""
        grown = object.__new__(type(self))
        for key, value in vars(self).items():
            setattr(grown, key, value.copy() if isinstance(value, dict) else value)
        return grown, grown._add(name, site)

    def _add(self, name: str, site: Site) -> set[str]:
        self._declared[name] = site
        own = [self._transfers[index] for index in site.transfers]
        if site.kind == "offset":
            self._lowest[name] = min(each.offset_bytes or 0 for each in own)
        for index in site.transfers:
            names = self._setters.get(index, ())
            self._setters[index] = (name, *names) if site.kind == "offset" else (*names, name)
        affected = set(site.transfers)
        for arg in {each.arg for each in own} - {None}:
            if site.arg_bytes is not None and site.arg_bytes > self._said_bytes.get(arg, -1):
                self._said_bytes[arg] = site.arg_bytes
                affected |= {at for at in self._setters if self._transfers[at].arg == arg}
        for index in sorted(affected):
            if (size := self._buffer_bytes(self._transfers[index])) is not None:
                self._bound(self._transfers[index], size)

        changed = {name}.union(*(self._setters[index] for index in affected))
        for each in changed:
            declared = self._declared[each]
            caps = (self._caps.get(at, {}).get(each, declared.max) for at in declared.transfers)
            most = min(caps, default=declared.max)
            is_narrower = most < declared.max
            self.sites[each] = replace(declared, max=most, advice="") if is_narrower else declared
        loosest_first = sorted(self._limits.values(), key=lambda limit: -limit.max_bytes)
        self.limits = list({limit[:2]: limit for limit in loosest_first}.values())
        return changed

    def safe_max(self) -> dict[str, int]:
        """For each site, the largest value that needs no look at the others."""
        most = {name: site.max for name, site in self.sites.items()}
        for offset, extent, max_bytes, *_ in self.limits:
            most[offset.site] = min(
                most[offset.site], offset.largest(max_bytes - extent.built_bytes)
            )
        for offset, extent, max_bytes, *_ in self.limits:
            # An offset may stay as it was built, unless that is itself past the buffer.
            built = offset.built_bytes * (offset.built_bytes + extent.built_bytes <= max_bytes)
            moved = max(offset.bytes_at(most[offset.site]), built)
            most[extent.site] = min(most[extent.site], extent.largest(max_bytes - moved))
        return most

    def _buffer_bytes(self, transfer: Transfer) -> int | None:
        given = [self._declared[name].arg_bytes for name in self._setters[transfer.index]]
        given.append(None if transfer.arg is None else self._arg_bytes.get(transfer.arg))
        if sizes := [each for each in given if each is not None]:
            return min(sizes)
        # Another site's word for the buffer holds here too, unless the stream belies it.
        size, span = self._said_bytes.get(transfer.arg), transfer.span_bytes
        fits = size is not None and span is not None and (transfer.offset_bytes or 0) + span <= size
        return size if fits else None

    def _bound(self, transfer: Transfer, size: int) -> None:
        index, offset, span = transfer.index, transfer.offset_bytes, transfer.span_bytes
        if offset is None or span is None:
            what = "offset" if offset is None else "length"
            raise EncodeError(f"no single op of the stream gives transfer {index} its {what}")
        names, sites = self._setters[index], self._declared
        every = [self._term(name, transfer) for name in names]
        terms = [term for term in every if term.bytes_per_step]
        room = size - offset - span + sum(term.built_bytes for term in terms)
        if offset - self._lowest.get(names[0], 0) + span > size:
            where = "at any offset" if names[0] in self._lowest else "as it is built"
            raise EncodeError(f"transfer {index} does not fit the argument's buffer {where}")
        least = {term: term.bytes_at(sites[term.site].min) for term in terms}
        caps = {term.site: term.largest(room - sum(least.values()) + least[term]) for term in terms}
        if any(most < sites[name].min for name, most in caps.items()):
            raise EncodeError(f"transfer {index} does not fit the argument's buffer")
        self._caps[index] = caps
        if len(terms) == 2:
            self._limits[index] = Limit(terms[0], terms[1], room, index, size)

    def _term(self, name: str, transfer: Transfer) -> Term:
        site = self._declared[name]
        if site.kind == "offset":
            return Term(name, site.step, site.step * site.elem_bytes, self._lowest[name])
        if name not in self._spans:
            values = site.min, min(site.min + site.step, site.max)
            self._spans[name] = [self._spans_at(site, value) for value in values]
        first, second = (spans[transfer.index] for spans in self._spans[name])
        slope = second - first
        return Term(name, site.step, slope, (transfer.span_bytes or 0) - first + slope)

    def _spans_at(self, site: Site, value: int) -> dict[int, int]:
        words = self._stream.words.copy()
        _native.bind(words, {"": site.native()}, {"": value})
        spans = [each["span_bytes"] for each in _native.Transfers(Stream(words), None)]
        return {index: spans[index] or 0 for index in site.transfers}
