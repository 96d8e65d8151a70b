"""MLIR's tokens, from one regular expression. xDSL's lexer takes several times as long."""

import re
from enum import Enum, auto

from aiekit.ir.values.strings import BARE_NAME, STRING


class Kind(Enum):
    PUNCTUATION = auto()
    MINUS = auto()
    BARE_IDENT = auto()
    PERCENT_IDENT = auto()
    CARET_IDENT = auto()
    AT_IDENT = auto()
    HASH_IDENT = auto()
    EXCLAMATION_IDENT = auto()
    FLOAT_LIT = auto()
    INTEGER_LIT = auto()
    STRING_LIT = auto()
    EOF = auto()


class ParseError(Exception):
    """Text that cannot be read, at an offset into it."""

    def __init__(self, message: str, offset: int) -> None:
        super().__init__(message)
        self.offset = offset


_SUFFIX = r"(?:\d++|[A-Za-z$._-][\w$.-]*+)"
_RULES = (
    (Kind.PUNCTUATION, r"->|\{-\#|\#-\}|\.\.\.|[(),:={}<>\[\]+*?|]|/(?!/)"),
    (Kind.BARE_IDENT, BARE_NAME),
    (Kind.PERCENT_IDENT, "%" + _SUFFIX),
    (Kind.FLOAT_LIT, r"\d++\.\d*+(?:[eE][+-]?\d++)?"),
    (Kind.INTEGER_LIT, r"0x[0-9A-Fa-f]++|\d++"),
    (Kind.STRING_LIT, STRING),
    (Kind.CARET_IDENT, r"\^" + _SUFFIX),
    (Kind.AT_IDENT, f"@(?:{BARE_NAME}|{STRING})"),
    (Kind.HASH_IDENT, r"\#" + _SUFFIX),
    (Kind.EXCLAMATION_IDENT, "!" + _SUFFIX),
    (Kind.MINUS, "-"),
    (Kind.EOF, r"\Z"),
)
_BLANK = r"(?:\s++|//[^\n]*+)*+"
_match = re.compile(
    _BLANK + "(?:" + "|".join(f"({rule})" for _, rule in _RULES) + ")?", re.ASCII
).match
_KINDS = dict(enumerate((kind for kind, _ in _RULES), 1))


class Token:
    """`previous_end` is where the token before it ended."""

    __slots__ = ("end", "kind", "previous_end", "text")
    kind: Kind
    text: str
    end: int
    previous_end: int

    @property
    def start(self) -> int:
        return self.end - len(self.text)


def scan(text: str, offset: int) -> Token:
    """The first token at or after `offset`."""
    match = _match(text, offset)
    assert match is not None
    rule = match.lastindex
    if rule is None:
        at = match.end()
        raise ParseError(_complaint(text, at), at)
    token = Token()
    token.text = match[rule]
    token.kind = _KINDS[rule]
    token.end = match.end()
    token.previous_end = offset
    return token


def _complaint(text: str, offset: int) -> str:
    character = text[offset]
    if character == '"':
        return "this string is not closed on its line, or holds an unknown escape"
    if character in "%^@#!":
        return f"expected a name after '{character}'"
    if character == "\0" or "\udc80" <= character <= "\udcff":
        return "this is not UTF-8 text; save UTF-16 as UTF-8, and print bytecode as text"
    if character == "\x1b":
        return "unexpected terminal colour code; save the text itself, not a terminal's output"
    return f"unexpected character '{character}' (U+{ord(character):04X})"
