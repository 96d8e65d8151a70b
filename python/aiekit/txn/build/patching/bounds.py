"""Keeping transfers inside their buffers, whatever values the sites have together.

A transfer ends at its offset plus its span, and each is linear in the one site that sets it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from aiekit._native import txn as _native
from aiekit.txn.build.patching.sites import Site
from aiekit.txn.errors import EncodeError
from aiekit.txn.stream import Stream
from aiekit.txn.transfers import Transfer

Growth = dict[Site, list[dict[int, int]]]
"""The spans of a site's transfers at its first two values. Finding them replays the stream."""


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
    """`sites` have the ranges that some values of the others allow, and `limits` do the rest."""

    def __init__(
        self,
        stream: Stream,
        transfers: Sequence[Transfer],
        sites: Mapping[str, Site],
        arg_bytes: Mapping[int, int],
        growth: Growth,
    ) -> None:
        self.sites = dict(sites)
        self._stream, self._transfers = stream, transfers
        self._growth = growth
        self._spans: dict[str, list[dict[int, int]]] = {}
        self._lowest = {
            name: min(transfers[index].offset_bytes or 0 for index in site.transfers)
            for name, site in sites.items()
            if site.kind == "offset"
        }
        setters: dict[int, list[str]] = {}
        declared: dict[int | None, int] = {}
        for name, site in sorted(sites.items(), key=lambda each: each[1].kind != "offset"):
            for index in site.transfers:
                setters.setdefault(index, []).append(name)
                if site.arg_bytes is not None and (arg := transfers[index].arg) is not None:
                    declared[arg] = max(declared.get(arg, 0), site.arg_bytes)
        tightest: dict[tuple[Term, Term], Limit] = {}
        for index, names in setters.items():
            transfer = transfers[index]
            given = [sites[name].arg_bytes for name in names]
            given.append(None if transfer.arg is None else arg_bytes.get(transfer.arg))
            size = min((each for each in given if each is not None), default=None)
            if size is None:
                # Another site's word for the buffer holds here too, unless the stream belies it.
                size, span = declared.get(transfer.arg), transfer.span_bytes
                if size is None or span is None or (transfer.offset_bytes or 0) + span > size:
                    continue
            if limit := self._bound(transfer, [(name, sites[name]) for name in names], size):
                known = tightest.setdefault(limit[:2], limit)
                tightest[limit[:2]] = min(known, limit, key=lambda each: each.max_bytes)
        self.limits = list(tightest.values())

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

    def _bound(self, transfer: Transfer, sites: list[tuple[str, Site]], size: int) -> Limit | None:
        offset, span = transfer.offset_bytes, transfer.span_bytes
        if offset is None or span is None:
            what = "offset" if offset is None else "length"
            raise EncodeError(
                f"no single op of the stream gives transfer {transfer.index} its {what}"
            )
        every = [self._term(name, site, transfer) for name, site in sites]
        terms = [term for term in every if term.bytes_per_step]
        room = size - offset - span + sum(term.built_bytes for term in terms)
        moves = sum(term.built_bytes for term in terms if self.sites[term.site].kind == "offset")
        if offset - moves + span > size:
            where = "at any offset" if sites[0][1].kind == "offset" else "as it is built"
            raise EncodeError(
                f"transfer {transfer.index} does not fit the argument's buffer {where}"
            )
        least = {term: term.bytes_at(self.sites[term.site].min) for term in terms}
        for term in terms:
            site = self.sites[term.site]
            largest = term.largest(room - sum(least.values()) + least[term])
            if largest < site.min:
                raise EncodeError(f"transfer {transfer.index} does not fit the argument's buffer")
            if largest < site.max:
                self.sites[term.site] = replace(site, max=largest, advice="")
        return Limit(terms[0], terms[1], room, transfer.index, size) if len(terms) == 2 else None

    def _term(self, name: str, site: Site, transfer: Transfer) -> Term:
        if site.kind == "offset":
            return Term(name, site.step, site.step * site.elem_bytes, self._lowest[name])
        if name not in self._spans:
            if site not in self._growth:
                values = site.min, min(site.min + site.step, site.max)
                self._growth[site] = [self._spans_at(site, value) for value in values]
            self._spans[name] = self._growth[site]
        first, second = (spans[transfer.index] for spans in self._spans[name])
        slope = second - first
        return Term(name, site.step, slope, (transfer.span_bytes or 0) - first + slope)

    def _spans_at(self, site: Site, value: int) -> dict[int, int]:
        words = self._stream.words.copy()
        _native.bind(words, {"": site.native()}, {"": value})
        moved = Stream(words).transfers()
        return {index: moved[index].span_bytes or 0 for index in site.transfers}
