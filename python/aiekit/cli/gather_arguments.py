"""Reading the masks, sources and axis sizes that people type or paste on the command line."""

import os
import re
import unicodedata
from collections.abc import Iterable

from aiekit.errors import ShuffleError
from aiekit.file_kinds import advice
from aiekit.quoting import excerpt
from aiekit.shuffle.shapes import Source

MAX_MASK_BYTES = 1 << 18
"""Twice what the largest mask takes in its most wasteful spelling."""

_ANYTHING = ("_", "poison", "undef", "none", "null")
# What NumPy, MLIR and LLVM print around the numbers of a list.
_DECORATION = re.compile(
    r"""
    (?:\b(?:np|numpy|torch)\.)?\b(?:array|tensor|u?int\d+)[(<]
    | ,\s*(?:shape=\([\d, ]*\)|dtype=[\w.]+)
    | <\d+\ x\ i\d+> | \bi(?:32|64)\b:?
    | [][(){}<>"'\ufeff\u200b]
    """,
    re.VERBOSE,
)
# In a list with commas, these are how spreadsheets write 1500 and -1.
_AMBIGUOUS = re.compile(r"""\b\d\d?\d?\ \d{3}\b | "\d,\d{3}" | (?<!\w)\(\d+\)""", re.VERBOSE)
_HEX = re.compile(r"[+-]?0x[0-9a-f]{1,16}")
# With a point or an exponent, as np.savetxt writes them. 1.000 might be a thousand.
_DECIMAL = re.compile(r"[+-]?[0-9]{1,20}(\.0?|(\.[0-9]{1,20})?e\+?[01]?[0-9])?")


def parse_mask(text: str) -> list[int]:
    labels = [
        -1 if word in _ANYTHING else _number(word, "--mask") for word in _words(text, "--mask")
    ]
    if labels and not -(2**63) <= min(labels) <= max(labels) < 2**63:
        raise ShuffleError(f"--mask holds {max(labels, key=abs)}, which is too large for a label")
    return labels


def parse_sources(text: str) -> list[Source]:
    """Lane counts, shapes such as `16x16`, and `scalar`."""
    return [_source(word) for word in _words(text, "--sources")]


def _source(word: str) -> Source:
    if word == "scalar":
        return "scalar"
    sizes = word.split("x") if re.fullmatch(r"[1-9]\d*(x\d+)+", word) else [word]
    return [_number(size, "--sources") for size in sizes]


def refuse_file(pattern: str) -> None:
    """Other commands take a file where these take a pattern."""
    # Importing pathlib would add a thirtieth to the run of `aiekit plan`.
    if "->" not in pattern and os.path.isfile(pattern):  # noqa: PTH113
        with open(pattern, "rb") as file:  # noqa: PTH123
            if hint := advice(file.read(MAX_MASK_BYTES)):
                raise ShuffleError(f"{pattern} is a file and not a pattern; {hint}")


def parse_axes(arguments: Iterable[str]) -> dict[str, int]:
    axes: dict[str, int] = {}
    for argument in re.sub(r"\s*=\s*", "=", " ".join(arguments)).replace(",", " ").split():
        name, equals, size = argument.partition("=")
        if not equals:
            raise ShuffleError(
                f"{excerpt(argument)} is not the size of an axis, such as r=16; "
                "put the pattern in quotes"
            )
        if name in axes:
            raise ShuffleError(f"the axis {excerpt(name)} has two sizes")
        axes[name] = _number(size, f"the size of {excerpt(name)}")
    return axes


def _words(text: str, flag: str) -> list[str]:
    plain = unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-").lower()
    # A comma may follow the last entry of any list, as in C and Python.
    plain = re.sub(r",\s*(?=[])}])", "", plain)
    fields = re.split("[,;]", _DECORATION.sub(" ", plain))
    if fields[1:] and (found := _AMBIGUOUS.search(plain)):
        raise ShuffleError(f"{flag} holds {found[0]!r}, which can be read in two ways")
    if not all(map(str.strip, fields[:-1])):
        entry = [field.strip() for field in fields].index("") + 1
        raise ShuffleError(f"{flag} has nothing before comma {entry}")
    return " ".join(fields).split()


def _number(word: str, where: str) -> int:
    if _HEX.fullmatch(word):
        return int(word, 16)
    if (match := _DECIMAL.fullmatch(word)) and float(word).is_integer():
        return int(float(word) if match[1] else word)
    raise ShuffleError(f"{where} holds {excerpt(word)}, which is not a whole number")
