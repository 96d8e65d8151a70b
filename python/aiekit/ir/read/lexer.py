"""MLIR's tokens, from one regular expression. xDSL's lexer takes several times as long."""

import re

from xdsl.utils.exceptions import ParseError
from xdsl.utils.lexer import Input, Span
from xdsl.utils.mlir_lexer import KIND_BY_PUNCTUATION_SPELLING
from xdsl.utils.mlir_lexer import MLIRTokenKind as Kind

STRING = r'"(?:[^"\\\n]++|\\["nt\\]|\\[0-9A-Fa-f]{2})*+"'
BARE_NAME = r"[A-Za-z_][\w$.]*+"
_SUFFIX = r"(?:\d++|[A-Za-z$._-][\w$.-]*+)"
_RULES: tuple[tuple[Kind | None, str], ...] = (
    (None, r"->|\{-\#|\#-\}|\.\.\.|[(),:={}<>\[\]+*?|-]|/(?!/)"),
    (Kind.BARE_IDENT, BARE_NAME),
    (Kind.PERCENT_IDENT, "%" + _SUFFIX),
    (Kind.FLOAT_LIT, r"\d++\.\d*+(?:[eE][+-]?\d++)?"),
    (Kind.INTEGER_LIT, r"0x[0-9A-Fa-f]++|\d++"),
    (Kind.STRING_LIT, STRING),
    (Kind.CARET_IDENT, r"\^" + _SUFFIX),
    (Kind.AT_IDENT, f"@(?:{BARE_NAME}|{STRING})"),
    (Kind.HASH_IDENT, r"\#" + _SUFFIX),
    (Kind.EXCLAMATION_IDENT, "!" + _SUFFIX),
    (Kind.EOF, r"\Z"),
)
_BLANK = r"(?:\s++|//[^\n]*+)*+"
_match = re.compile(
    _BLANK + "(?:" + "|".join(f"({rule})" for _, rule in _RULES) + ")?", re.ASCII
).match
_KINDS = (None, *(kind for kind, _ in _RULES))
_PUNCTUATION: dict[str, Kind] = dict(KIND_BY_PUNCTUATION_SPELLING)
_ESCAPE = re.compile(rb'\\(["nt\\]|..)')
_ESCAPED = {b'"': b'"', b"n": b"\n", b"t": b"\t", b"\\": b"\\"}
_UNSAFE = re.compile(rb"[^ !#-\[\]-~]")


class Token:
    """Stands in for xDSL's token. `previous_end` is where the token before it ended."""

    __slots__ = ("end", "input", "kind", "previous_end", "text")
    kind: Kind
    text: str
    end: int
    previous_end: int
    input: Input[str]

    @property
    def start(self) -> int:
        return self.end - len(self.text)

    @property
    def span(self) -> Span[str]:
        return Span(self.start, self.end, self.input)


def scan(source: Input[str], offset: int) -> Token:
    """The first token at or after `offset`."""
    match = _match(source.content, offset)
    assert match is not None
    rule = match.lastindex
    if rule is None:
        at = match.end()
        raise ParseError(Span(at, at + 1, source), _complaint(source.content, at))
    token = Token()
    token.text = text = match[rule]
    token.kind = _KINDS[rule] or _PUNCTUATION[text]
    token.end = match.end()
    token.previous_end = offset
    token.input = source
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


def unquote(literal: str) -> str:
    """The content of a string token. Bytes that are not UTF-8 become surrogates."""
    content = literal[1:-1]
    if "\\" not in content:
        return content
    data = _ESCAPE.sub(
        lambda match: _ESCAPED.get(match[1]) or bytes([int(match[1], 16)]),
        content.encode(errors="surrogateescape"),
    )
    return data.decode(errors="surrogateescape")


def quote(text: str) -> str:
    """The string token for any text, in printable ASCII."""
    data = _UNSAFE.sub(
        lambda match: b"\\\\" if match[0] == b"\\" else b"\\%02X" % match[0][0],
        text.encode(errors="surrogateescape"),
    )
    return f'"{data.decode()}"'


_is_bare = re.compile(BARE_NAME, re.ASCII).fullmatch


def bare_or_quoted(name: str) -> str:
    """A key or symbol name as MLIR writes it."""
    return name if _is_bare(name) else quote(name)
