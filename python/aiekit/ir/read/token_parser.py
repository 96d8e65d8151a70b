"""The lowest layer of the parser: tokens, literals and lists, with limits."""

import re
from collections.abc import Callable, Collection
from typing import NoReturn, TypeVar

from aiekit.ir.read.lexer import Kind, ParseError, Token, scan
from aiekit.ir.read.source import Source
from aiekit.ir.values.dense import integer_literal
from aiekit.ir.values.strings import unquote

T = TypeVar("T")

MAX_DEPTH = 500


class TokenParser:
    """Tokens, literals and lists."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self._text = source.text
        self.token = scan(self._text, 0)

    def advance(self) -> Token:
        """Take the current token."""
        token = self.token
        self.token = scan(self._text, token.end)
        return token

    def seek(self, offset: int) -> None:
        self.token = scan(self._text, offset)

    def accept(self, text: str) -> bool:
        """Take the current token if it is this keyword or punctuation."""
        token = self.token
        if token.text != text:
            return False
        self.token = scan(self._text, token.end)
        return True

    def require(self, *texts: str) -> None:
        for text in texts:
            if self.token.text != text:
                self.expected(f"'{text}'")
            self.token = scan(self._text, self.token.end)

    def take(self, kind: Kind, what: str) -> Token:
        if self.token.kind is not kind:
            self.expected(what)
        return self.advance()

    def fail(self, message: str, offset: int | None = None) -> NoReturn:
        offset = self.token.start if offset is None else offset
        raise ParseError(message, offset)

    def expected(self, what: str) -> NoReturn:
        if self.token.kind is Kind.EOF:
            self.fail(f"expected {what}, but the input ends", self.token.previous_end)
        self.fail(f"expected {what}, found '{self.token.text[:40]}'")

    def too_deep(self) -> NoReturn:
        self.fail(f"nesting is deeper than the limit of {MAX_DEPTH} levels")

    def separated(self, parse: Callable[[], T]) -> list[T]:
        """One or more items with commas between them."""
        items = [parse()]
        while self.accept(","):
            items.append(parse())
        return items

    def enclosed(self, brackets: str, parse: Callable[[], T]) -> list[T]:
        """A list, perhaps empty, between a pair of brackets such as `"()"`."""
        self.require(brackets[0])
        items = [] if self.token.text == brackets[1] else self.separated(parse)
        self.require(brackets[1])
        return items

    def number_literal(self) -> str:
        """The text of a number with its sign, or of a boolean."""
        if self.token.text in ("true", "false"):
            return self.advance().text
        sign = "-" if self.accept("-") else ""
        if self.token.kind not in (Kind.INTEGER_LIT, Kind.FLOAT_LIT):
            self.expected("a number")
        return sign + self.advance().text

    def integer(self) -> int:
        sign = -1 if self.accept("-") else 1
        return sign * integer_literal(self.take(Kind.INTEGER_LIT, "an integer").text)

    def natural(self, what: str) -> int:
        return integer_literal(self.take(Kind.INTEGER_LIT, what).text)

    def string(self) -> str:
        return unquote(self.take(Kind.STRING_LIT, "a string").text)

    def symbol(self) -> str:
        """The name in `@name`."""
        name = self.take(Kind.AT_IDENT, "a symbol name such as @main").text[1:]
        return unquote(name) if name[0] == '"' else name

    def keyword(self, choices: Collection[str]) -> str:
        if self.token.text not in choices:
            self.expected(f"one of {', '.join(choices)}")
        return self.advance().text

    def keyword_or_string(self, what: str) -> str:
        if self.token.kind is Kind.STRING_LIT:
            return self.string()
        return self.take(Kind.BARE_IDENT, what).text

    def remembered(self, shape: re.Pattern[str], seen: dict[str, T], parse: Callable[[], T]) -> T:
        """Run `parse`, unless it has read the same text before: real files repeat themselves.

        `shape` guesses how far it will read. A wrong guess only costs time.
        """
        guess = shape.match(self._text, self.token.start)
        if guess is None:
            return parse()
        if (value := seen.get(guess[0])) is not None:
            self.seek(guess.end())
            return value
        value = parse()
        if self.token.previous_end == guess.end():
            seen[guess[0]] = value
        return value
