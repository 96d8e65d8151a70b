"""Reading values, blocks and regions. `aiekit.ir.parsing` adds the ops."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from xdsl.dialects.builtin import DYNAMIC_INDEX, LocationAttr, StringAttr
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue

from aiekit.ir.read.attribute_parser import AttributeParser
from aiekit.ir.read.lexer import Kind, Token
from aiekit.ir.read.source import Source
from aiekit.ir.read.token_parser import MAX_DEPTH
from aiekit.ir.values.locations import file_location
from aiekit.ir.write.attribute_printer import AttributePrinter
from aiekit.ir.xdsl_internals import give_arguments

_OP_START = (Kind.PERCENT_IDENT, Kind.BARE_IDENT, Kind.STRING_LIT)


class Use(NamedTuple):
    """`%name#number`, whose type may not have been read yet."""

    token: Token
    number: int


@dataclass
class Argument:
    """A block argument that is named ahead of its region."""

    token: Token
    type: Attribute
    location: LocationAttr
    attributes: dict[str, Attribute] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.token.text[1:]


class _Awaited(SSAValue):
    """Stands for a value that is used before its definition."""

    @property
    def owner(self) -> Operation | Block:
        raise NotImplementedError


@dataclass
class _Scope:
    """The names that one region defines."""

    values: list[str] = field(default_factory=list)
    blocks: dict[str, Block] = field(default_factory=dict)
    awaited_blocks: dict[str, int] = field(default_factory=dict)


class Parser(AttributeParser):
    """What an op's `parse` works with."""

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self._file = StringAttr(source.name)
        self._values: dict[str, Sequence[SSAValue]] = {}
        self._awaited: dict[str, dict[int, tuple[SSAValue, int]]] = {}
        self._scopes = [_Scope()]
        self._depth_limit = MAX_DEPTH
        self.op_location = self.here()

    def here(self) -> LocationAttr:
        """The location of the current token."""
        return file_location(self._file, *self.source.position(self.token.start))

    # Values

    def use(self) -> Use:
        token = self.take(Kind.PERCENT_IDENT, "an SSA operand")
        if self.token.kind is Kind.HASH_IDENT and self.token.text[1:].isdigit():
            return Use(token, int(self.advance().text[1:20]))
        return Use(token, 0)

    def uses(self) -> list[Use]:
        """Zero or more operands. A comma that no operand follows is left for the caller."""
        uses: list[Use] = []
        while self.token.kind is Kind.PERCENT_IDENT:
            uses.append(self.use())
            comma = self.token
            if not self.accept(",") or self.token.kind is not Kind.PERCENT_IDENT:
                self.token = comma
                break
        return uses

    def mixed_list(self, brackets: str) -> tuple[list[int], list[Use]]:
        """`[1, %a]`: the numbers, with a gap marker for each operand, and the operands."""
        uses: list[Use] = []

        def item() -> int:
            if self.token.kind is Kind.PERCENT_IDENT:
                uses.append(self.use())
                return DYNAMIC_INDEX
            return self.integer()

        return self.enclosed(brackets, item), uses

    def value(self, use: Use, type: Attribute) -> SSAValue:
        name, number = use.token.text, use.number
        if (known := self._values.get(name)) is None:
            awaited = self._awaited.setdefault(name, {})
            value = awaited.setdefault(number, (_Awaited(type), use.token.start))[0]
        elif number < len(known):
            value = known[number]
        else:
            self.fail(f"'{name}' has no result #{number}", use.token.start)
        if value.type is not type:
            self._same_type(name, type, value.type, use.token.start)
        return value

    def values(self, uses: Sequence[Use], types: Sequence[Attribute]) -> list[SSAValue]:
        if len(uses) != len(types):
            offset = uses[0].token.start if uses else self.token.previous_end - 1
            self.fail(f"{len(uses)} operands are given {len(types)} types", offset)
        return list(map(self.value, uses, types))

    def _same_type(self, name: str, used: Attribute, known: Attribute, offset: int) -> None:
        if used != known:
            text = AttributePrinter().text
            self.fail(
                f"use of value '{name}' expects different type than prior uses: "
                f"'{text(used)}' vs '{text(known)}'",
                offset,
            )

    def _define(self, token: Token, values: Sequence[SSAValue]) -> None:
        name = token.text
        if name in self._values:
            self.fail(f"redefinition of SSA value '{name}'", token.start)
        self._values[name] = values
        self._scopes[-1].values.append(name)
        if name in self._awaited:
            for number, (placeholder, offset) in self._awaited.pop(name).items():
                if number >= len(values):
                    self.fail(f"'{name}' has no result #{number}", offset)
                self._same_type(name, placeholder.type, values[number].type, offset)
                placeholder.replace_all_uses_with(values[number])

    def argument(self, type: Attribute | None = None) -> Argument:
        """`%name: type {attributes} loc(...)`, or only `%name` if the type is given."""
        location = self.here()
        token = self.take(Kind.PERCENT_IDENT, "an argument name")
        attributes = {}
        if type is None:
            self.require(":")
            type = self.parse_type()
            attributes = self.dictionary()
        return Argument(token, type, self.parse_optional_location() or location, attributes)

    # Regions

    def region(self, arguments: Sequence[Argument] = (), ends_with: str | None = None) -> Region:
        """`{ ... }`. If its last block has no terminator, an `ends_with` op is added."""
        if len(self._scopes) > self._depth_limit:
            self.too_deep()
        self.require("{")
        scope = _Scope()
        self._scopes.append(scope)
        region = Region()
        if arguments or self.token.kind in _OP_START:
            if self.token.kind is Kind.CARET_IDENT:
                self.fail("invalid block name in region with named arguments")
            region.add_block(self._block(Block(), arguments))
        while not self.accept("}"):
            label = self.take(Kind.CARET_IDENT, "an operation or '}'")
            if label.text in scope.blocks and scope.awaited_blocks.pop(label.text, None) is None:
                self.fail(f"redefinition of block '{label.text}'", label.start)
            block = scope.blocks.setdefault(label.text, Block())
            arguments = self.enclosed("()", self.argument) if self.token.text == "(" else ()
            self.require(":")
            region.add_block(self._block(block, arguments))
        self._close_scope()
        if ends_with:
            self._terminate(region, ends_with)
        return region

    def _terminate(self, region: Region, name: str) -> None:
        if region.last_block is None:
            region.add_block(Block())
        block = region.last_block
        assert block is not None
        if not getattr(block.last_op, "is_terminator", False):
            block.add_op(self.terminator(name))

    def _block(self, block: Block, arguments: Sequence[Argument]) -> Block:
        if arguments:
            give_arguments(block, ((argument.type, argument.location) for argument in arguments))
        for argument, value in zip(arguments, block.args, strict=True):
            self._define(argument.token, (value,))
        while self.token.kind in _OP_START:
            block.add_op(self.parse_operation())
        return block

    def _close_scope(self) -> None:
        scope = self._scopes.pop()
        for label, offset in scope.awaited_blocks.items():
            self.fail(f"reference to an undefined block '{label}'", offset)
        for name in scope.values:
            del self._values[name]

    def parse_successor(self) -> Block:
        label = self.take(Kind.CARET_IDENT, "a block name")
        scope = self._scopes[-1]
        if label.text not in scope.blocks:
            scope.blocks[label.text] = Block()
            scope.awaited_blocks[label.text] = label.start
        return scope.blocks[label.text]

    # Ops

    def parse_operation(self) -> Operation:
        raise NotImplementedError

    def terminator(self, name: str) -> Operation:
        """The op that custom syntax leaves out at the end of a region."""
        raise NotImplementedError
