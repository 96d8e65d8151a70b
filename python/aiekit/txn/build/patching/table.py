"""The sites of a file, for a host in another language. docs/patching.md has the format."""

import json
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from aiekit.txn.build.patching.bounds import Bounds
from aiekit.txn.build.patching.sites import Place, Site, Wide, as_dicts

_FORMAT = 1

Placing = Callable[[tuple[Place, ...]], tuple[Place, ...]]


class Table:
    """`placed` takes places from the stream to `data`, the file that the host patches."""

    def __init__(self, data: bytes, bounds: Bounds, placed: Placing) -> None:
        self.data = data
        self.limits = bounds.limits
        self.sites: dict[str, Site] = {}
        self._safe = bounds.safe_max()
        for name, site in bounds.sites.items():
            wide = site.wide if site.wide and site.wide.min <= site.max else None
            wide = wide and Wide(wide.min, placed(wide.places))
            self.sites[name] = replace(site, places=placed(site.places), wide=wide)

    def to_json(self) -> str:
        """A host that knows only `min`, `max` and `places` is safe with any values in range."""
        sites = [self._site(name, site) for name, site in self.sites.items()]
        table: dict[str, Any] = {"format": _FORMAT, "bytes": len(self.data), "sites": sites}
        if any("full_max" in site for site in sites) and self.limits:
            table["limits"] = [
                {
                    "terms": [
                        {"site": term.site, "bytes_per_step": term.bytes_per_step}
                        for term in (limit.offset, limit.extent)
                    ],
                    "max_bytes": limit.max_bytes,
                }
                for limit in self.limits
            ]
        return json.dumps(table, indent=2)

    def _site(self, name: str, site: Site) -> dict[str, Any]:
        safe = min(self._safe[name], site.wide.min - 1 if site.wide else site.max)
        fields: dict[str, Any] = {
            "name": name,
            "min": site.min,
            "max": safe - safe % site.step,
            "step": site.step,
            "forbidden_bits": site.forbidden_bits,
            "places": as_dicts(site.places),
        }
        if fields["max"] < site.max:
            fields["full_max"] = site.max
        if site.wide:
            fields["wide"] = {"min": site.wide.min, "places": as_dicts(site.wide.places)}
        return fields
