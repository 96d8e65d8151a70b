"""The lowest layer of the parser: xDSL's, moved onto our tokens, with limits."""

import re
from collections.abc import Callable
from typing import Any, NoReturn, TypeVar, cast

from xdsl.context import Context
from xdsl.parser import Parser as XdslParser
from xdsl.utils.exceptions import ParseError
from xdsl.utils.lexer import Input, Span
from xdsl.utils.mlir_lexer import MLIRLexer, MLIRToken
from xdsl.utils.mlir_lexer import MLIRTokenKind as Kind

from aiekit.ir.read.lexer import Token, scan, unquote
from aiekit.ir.read.source import Source
from aiekit.ir.values.dense import integer_literal

T = TypeVar("T")

MAX_DEPTH = 500


class TokenParser(XdslParser):
    """Tokens, literals and lists."""

    def __init__(self, source: Source) -> None:
        super().__init__(Context(), "")
        self.source = source
        self._input = Input(source.text, source.name)
        self._parser_state.lexer = MLIRLexer(self._input)
        self.token = scan(self._input, 0)

    def advance(self) -> Token:
        """Take the current token."""
        token = self.token
        self.token = scan(self._input, token.end)
        return token

    def seek(self, offset: int) -> None:
        self.token = scan(self._input, offset)

    def accept(self, text: str) -> bool:
        """Take the current token if it is this keyword or punctuation."""
        token = self.token
        if token.text != text:
            return False
        self.token = scan(self._input, token.end)
        return True

    def require(self, *texts: str) -> None:
        for text in texts:
            if self.token.text != text:
                self.expected(f"'{text}'")
            self.token = scan(self._input, self.token.end)

    def take(self, kind: Kind, what: str) -> Token:
        if self.token.kind is not kind:
            self.expected(what)
        return self.advance()

    def fail(self, message: str, offset: int | None = None) -> NoReturn:
        offset = self.token.start if offset is None else offset
        raise ParseError(Span(offset, offset, self._input), message)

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

    def string(self) -> str:
        return unquote(self.take(Kind.STRING_LIT, "a string").text)

    def symbol(self) -> str:
        """The name in `@name`."""
        name = self.take(Kind.AT_IDENT, "a symbol name such as @main").text[1:]
        return unquote(name) if name[0] == '"' else name

    def keyword_or_string(self, what: str) -> str:
        if self.token.kind is Kind.STRING_LIT:
            return self.string()
        return self.take(Kind.BARE_IDENT, what).text

    def remembered(self, shape: re.Pattern[str], seen: dict[str, T], parse: Callable[[], T]) -> T:
        """Run `parse`, unless it has read the same text before: real files repeat themselves.

        `shape` guesses how far it will read. A wrong guess only costs time.
        """
        guess = shape.match(self._input.content, self.token.start)
        if guess is None:
            return parse()
        if (value := seen.get(guess[0])) is not None:
            self.seek(guess.end())
            return value
        value = parse()
        if self.token.previous_end == guess.end():
            seen[guess[0]] = value
        return value

    # xDSL's methods reach the tokens through the rest of this class.

    @property
    def _current_token(self) -> MLIRToken:
        return cast(MLIRToken, self.token)

    def _consume_token(self, expected_kind: Kind | None = None) -> MLIRToken:
        return cast(MLIRToken, self.advance())

    def _resume_from(self, pos: Any) -> None:
        self.seek(pos)

    def parse_optional_str_literal(self) -> str | None:
        return self.string() if self.token.kind is Kind.STRING_LIT else None
