"""A table of sites as a header for C, C++ and Rust hosts."""

import re
from collections.abc import Iterable
from string import Template

import numpy as np

from aiekit.quoting import excerpt
from aiekit.txn.build.patching.sites import Place
from aiekit.txn.build.patching.table import Table
from aiekit.txn.errors import EncodeError

_HEADER = Template("""\
/* Written by aiekit: sets the sites of one file of $bytes bytes, in memory.
 *
 * C99 or C++11. For Rust or another FFI, compile this file with -x c -D${P}_API= -c.
 */
#ifndef ${P}_PATCH_H
#define ${P}_PATCH_H

#include <stddef.h>
#include <stdint.h>

#ifndef ${P}_API
#define ${P}_API static inline
#endif

#ifdef __cplusplus
extern "C" {
#endif

enum { ${P}_BYTES = $bytes, ${P}_SITES = $count };

/* The index of each site's value. */
enum {
$indices
};

/* What ${p}_patch returns. A positive number is 1 + the index of a value out of its range. */
enum { ${P}_OK = 0, ${P}_WRONG_SIZE = -1, ${P}_PAST_BUFFER = -2 };

/* The name of a site in UTF-8, or NULL past the last. */
${P}_API const char *${p}_site_name(size_t site) {
    static const char *const names[] = {
$names
    };
    return site < ${P}_SITES ? names[site] : NULL;
}

/* Whether this is the file that the header was written for, patched or not. Ask once. */
${P}_API int ${p}_matches(const void *file, size_t bytes) {
    static const uint32_t patched[] = {
$patched
    };
    const unsigned char *at = (const unsigned char *)file;
    uint64_t sum = 0, weight = 1;
    size_t next = 0;
    if (bytes != ${P}_BYTES) return 0;
    for (size_t i = 0; i < bytes; i++) {
        if (i == patched[next] + 4) next++;
        weight *= UINT64_C($weight);
        if (i < patched[next]) sum += at[i] * weight;
    }
    return sum == UINT64_C($checksum);
}

/* Sets every site from values[${P}_SITES], or changes nothing and says why. */
${P}_API int ${p}_patch(void *file, size_t bytes, const uint64_t *values) {
    static const struct { uint64_t min, max, step, forbidden_bits; } sites[] = {
$sites
    };
    static const struct {
        uint32_t site, byte_offset, mask, shift;
        uint64_t scale, bias, divisor, first, last;
    } places[] = {
$places
    };
    if (bytes != ${P}_BYTES) return ${P}_WRONG_SIZE;
    for (int i = 0; i < ${P}_SITES; i++) {
        uint64_t value = values[i];
        if (value < sites[i].min || value > sites[i].max) return i + 1;
        if (value % sites[i].step != 0 || (value & sites[i].forbidden_bits) != 0) return i + 1;
    }
$limits    for (size_t i = 0; i < sizeof places / sizeof places[0]; i++) {
        unsigned char *at = (unsigned char *)file + places[i].byte_offset;
        uint64_t value = values[places[i].site];
        uint64_t field = (value * places[i].scale + places[i].bias) / places[i].divisor;
        uint32_t mask = places[i].mask, bits = (uint32_t)(field << places[i].shift) & mask;
        if (value < places[i].first || value > places[i].last) continue;
        for (int byte = 0; byte < 4; byte++, mask >>= 8, bits >>= 8)
            at[byte] = (unsigned char)((at[byte] & ~mask) | bits);
    }
    return ${P}_OK;
}

#ifdef __cplusplus
}
#endif

#endif
""")
_WEIGHT = 0x9E3779B97F4A7C15


def format_c(table: Table, prefix: str) -> str:
    if not isinstance(prefix, str) or not re.fullmatch(r"[A-Za-z](_?[A-Za-z0-9])*", prefix):
        raise EncodeError(
            f"the prefix {excerpt(prefix)} must be ASCII letters and digits, start with a letter, "
            "and have only single underscores between them"
        )
    if not table.sites:
        raise EncodeError("there is no site to write a header for")
    upper = prefix.upper()
    index = dict(zip(table.sites, _identifiers(f"{upper}_SITE_", table.sites), strict=True))
    places: list[tuple[str, Place, int, int]] = []
    for name, site in table.sites.items():
        ranges = [(site.places, site.min, site.wide.min - 1 if site.wide else site.max)]
        ranges += [(site.wide.places, site.wide.min, site.max)] if site.wide else []
        places += [
            (index[name], place, low, high) for found, low, high in ranges for place in found
        ]
    patched = sorted({place.byte_offset for _, place, *_ in places})
    limits = "".join(
        "    if ("
        + " +\n        ".join(
            f"values[{index[term.site]}] / {term.step}u * {term.bytes_per_step}u"
            for term in (limit.offset, limit.extent)
        )
        + f" > {limit.max_bytes}u)\n        return {upper}_PAST_BUFFER;\n"
        for limit in table.limits
    )
    sites = table.sites.values()
    return _HEADER.substitute(
        p=prefix,
        P=upper,
        bytes=len(table.data),
        count=len(index),
        indices=",\n".join(f"    {each}" for each in index.values()),
        names=_rows(map(_literal, table.sites)),
        patched=_rows(f"{offset}u" for offset in [*patched, len(table.data)]),
        weight=f"{_WEIGHT:#x}",
        checksum=f"{_checksum(table.data, patched):#x}",
        sites=_rows(f"{{{s.min}u, {s.max}u, {s.step}u, {s.forbidden_bits:#x}u}}" for s in sites),
        places=_rows(_place(*each) for each in places),
        limits=limits,
    )


def _identifiers(start: str, names: Iterable[str]) -> list[str]:
    """Distinct, and of a name's ASCII letters and digits alone."""
    found: list[str] = []
    for number, name in enumerate(names):
        identifier = start + ("_".join(re.findall("[A-Za-z0-9]+", name)).upper() or str(number))
        while identifier in found:
            identifier += f"_{number}"
        found.append(identifier)
    return found


def _literal(text: str) -> str:
    """Escapes all that could end the literal, form a trigraph or depend on a character set."""
    data = text.encode(errors="backslashreplace")
    escaped = re.sub(rb"[^\w .,:+-]", lambda found: b"\\%03o" % ord(found[0]), data)
    return f'"{escaped.decode()}"'


def _place(site: str, place: Place, *ends: int) -> str:
    byte_offset, mask, *others = place
    numbers = ", ".join(f"{number}u" for number in (*others, *ends))
    return f"{{{site}, {byte_offset}u, {mask:#x}u, {numbers}}}"


def _rows(rows: Iterable[str]) -> str:
    return "\n".join(f"        {row}," for row in rows)


def _checksum(data: bytes, patched: list[int]) -> int:
    """Of the bytes that no site sets."""
    kept = np.frombuffer(data, np.uint8).copy()
    kept[np.add.outer(patched, range(4))] = 0
    total, weight = 0, 1
    for first in range(0, len(kept), 1 << 16):
        part = kept[first : first + (1 << 16)]
        weights = np.cumprod(np.full(len(part), _WEIGHT, np.uint64))
        total += weight * int((weights * part).sum())
        weight = weight * int(weights[-1]) % (1 << 64)
    return total % (1 << 64)
