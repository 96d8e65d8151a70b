"""Aliases, text that is carried unread, and the limits on how deep and large either may be."""

import re
from collections.abc import Callable
from typing import TypeVar

from xdsl.ir import Attribute

from aiekit.ir.read.source import MAX_BYTES, Source
from aiekit.ir.read.token_parser import MAX_DEPTH, TokenParser
from aiekit.ir.values.strings import STRING
from aiekit.ir.write.attribute_printer import AttributePrinter

T = TypeVar("T")

_MAX_ALIAS_GROWTH = 1_000_000
_BODY_PART = re.compile(rf'{STRING}|->|[#!][A-Za-z_][\w$]*+(?![.<])|[<>()\[\]{{}}"]', re.ASCII)
_LOCATION_ALIAS = re.compile(r"^[ \t]*+(#[\w$.-]++)\s*+=\s*+(?=loc\b)", re.MULTILINE)


class AliasParser(TokenParser):
    """A use of an alias counts as deep and as long as its value is when written out."""

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self._depth = self._deepest = 0
        # An alias's value, with its length and depth when written out.
        self._aliases: dict[str, tuple[Attribute, int, int]] = {}
        self._defined_aliases: set[str] = set()
        self._later_locations: dict[str, int] | None = None
        self._written_out = 0

    def parse_type(self) -> Attribute:
        raise NotImplementedError

    def parse_attribute(self) -> Attribute:
        raise NotImplementedError

    def _nested(self, parse: Callable[[], T]) -> T:
        self._depth += 1
        try:
            if self._depth > self._deepest:
                self._reach(self._depth)
            return parse()
        finally:
            self._depth -= 1

    def _reach(self, depth: int) -> None:
        # The innermost value is a level here, but opens no bracket.
        if depth > MAX_DEPTH + 1:
            self.too_deep()
        self._deepest = max(depth, self._deepest)

    def parse_alias_definition(self) -> None:
        name = self.advance()
        if name.text in self._defined_aliases:
            self.fail(f"redefinition of alias '{name.text}'", name.start)
        self._defined_aliases.add(name.text)
        self.require("=")
        self._read_alias(name.text)

    def _read_alias(self, name: str) -> None:
        start, before = self.token.start, self._written_out
        outer, self._deepest = self._deepest, self._depth
        value = self.parse_type() if name[0] == "!" else self.parse_attribute()
        length = self.token.previous_end - start + self._written_out - before
        if length > len(self.source.text) + _MAX_ALIAS_GROWTH:
            self.fail(f"alias '{name}' is too large when written out", start)
        self._aliases[name] = (value, length, self._deepest - self._depth)
        self._written_out, self._deepest = before, max(outer, self._deepest)

    def _alias(self, name: str, offset: int) -> Attribute:
        if name not in self._aliases:
            if self._later_locations is None:
                found = _LOCATION_ALIAS.finditer(self.source.text)
                self._later_locations = {match[1]: match.end() for match in found}
            if name not in self._later_locations:
                self.fail(f"undefined symbol alias id '{name[1:]}'", offset)
            resume = self.token
            self.seek(self._later_locations.pop(name))
            self._read_alias(name)
            self.token = resume
        value, length, depth = self._aliases[name]
        self._reach(self._depth + depth - 1)
        self._written_out += length
        if self._written_out > MAX_BYTES:
            self.fail("the input is too large when its aliases are written out", offset)
        return value

    def raw_brackets(self) -> str:
        """The text from the current bracket to its partner, with aliases written out."""
        text, start = self.source.text, self.token.start
        parts: list[str] = []
        closers: list[str] = []
        copied = start
        for match in _BODY_PART.finditer(text, start):
            part = match[0]
            if part in "<>" and text.startswith("=", match.end()) and closers[-1:] == [")"]:
                continue  # a comparison in an affine set
            if part in ("<", "(", "[", "{"):
                closers.append(">)]}"["<([{".index(part)])
                self._reach(len(closers))
            elif part in (">", ")", "]", "}", '"'):
                if closers.pop() != part:
                    self.fail(f"unbalanced '{part}'", match.start())
                if not closers:
                    self.seek(match.end())
                    return "".join([*parts, text[copied : match.end()]])
            elif part in self._aliases:
                value = self._alias(part, match.start())
                parts += [text[copied : match.start()], AttributePrinter().text(value)]
                copied = match.end()
        self.fail("this bracket is never closed")

    def _bracketed(self, opener: str) -> str:
        if self.token.text != opener:
            self.expected(f"'{opener}'")
        return self.raw_brackets()
