"""Users' values in messages: escaped, so that a terminal shows them as text, and short."""

import math
import reprlib


class _Excerpts(reprlib.Repr):
    def __init__(self) -> None:
        super().__init__()
        self.maxstring = self.maxother = 80

    def repr_int(self, x: int, level: int) -> str:
        # Python refuses to write out a number of thousands of digits.
        if x.bit_length() > 128:
            return f"about {'-' * (x < 0)}1e{round(math.log10(abs(x)))}"
        return str(x)


excerpt = _Excerpts().repr


def printable(text: object) -> str:
    """The text with its control characters, apart from line ends, written as escapes."""
    if (whole := str(text)).isprintable():
        return whole
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in whole)
