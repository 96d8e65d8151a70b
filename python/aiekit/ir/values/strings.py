"""Strings and names as MLIR spells them."""

import re

STRING = r'"(?:[^"\\\n]++|\\["nt\\]|\\[0-9A-Fa-f]{2})*+"'
BARE_NAME = r"[A-Za-z_][\w$.]*+"
_ESCAPE = re.compile(rb'\\(["nt\\]|..)')
_ESCAPED = {b'"': b'"', b"n": b"\n", b"t": b"\t", b"\\": b"\\"}
_UNSAFE = re.compile(rb"[^ !#-\[\]-~]")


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
