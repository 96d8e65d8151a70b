"""Reading ops, regions and whole files."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from xdsl.dialects.builtin import DYNAMIC_INDEX, LocationAttr, StringAttr
from xdsl.ir import Attribute, Block, BlockArgument, Operation, Region, SSAValue
from xdsl.parser.core import ForwardDeclaredValue
from xdsl.utils.exceptions import DiagnosticException, ParseError
from xdsl.utils.mlir_lexer import MLIRTokenKind as Kind

from aiekit.ir.declare import registry
from aiekit.ir.declare.op import Op, unregistered
from aiekit.ir.declare.shape import Misfit
from aiekit.ir.diagnostics import Diagnostic, IRError
from aiekit.ir.dialects.mlir.builtin import Module
from aiekit.ir.read.attribute_parser import AttributeParser
from aiekit.ir.read.lexer import Token
from aiekit.ir.read.source import Source
from aiekit.ir.read.token_parser import MAX_DEPTH
from aiekit.ir.values.locations import Position, file_location
from aiekit.ir.write.attribute_printer import AttributePrinter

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


@dataclass
class _Scope:
    """The names that one region defines."""

    values: list[str] = field(default_factory=list)
    blocks: dict[str, Block] = field(default_factory=dict)
    awaited_blocks: dict[str, int] = field(default_factory=dict)


def parse_module(source: Source) -> Module:
    """Read a file, without verifying it. Ops that are not in one module get one around them."""
    parser = None
    try:
        parser = Parser(source)
        return parser.file()
    except ParseError as error:
        offset, message = error.span.start, error.msg
    except (ValueError, OverflowError, DiagnosticException) as error:
        # This is how xDSL's attributes refuse a value.
        assert parser is not None
        offset, message = parser.token.previous_end - 1, str(error).partition("\n")[0]
    position = Position(source.name, *source.position(max(offset, 0)))
    raise IRError(Diagnostic("error", message, position))


class Parser(AttributeParser):
    """What an op's `parse` works with."""

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self._file = StringAttr(source.name)
        self._values: dict[str, Sequence[SSAValue]] = {}
        self._awaited: dict[str, dict[int, tuple[SSAValue, int]]] = {}
        self._scopes = [_Scope()]
        self._depth_limit = MAX_DEPTH
        self._default_dialect = "builtin"
        self._spellings: dict[str, list[type[Op]]] = {}
        self.op_location = self.here()

    def file(self) -> Module:
        block, trailer = Block(), ""
        while self.token.kind is not Kind.EOF:
            if self.token.kind in (Kind.HASH_IDENT, Kind.EXCLAMATION_IDENT):
                self.parse_alias_definition()
            elif self.token.kind is Kind.FILE_METADATA_BEGIN:
                trailer += self.raw_brackets() + "\n"
            else:
                # The outer module is not a level, since printing adds one where there is none.
                outer = self.token.text.strip('"') in ("module", Module.name)
                self._depth_limit = MAX_DEPTH + outer
                block.add_op(self.parse_operation())
        self._close_scope()
        if self._awaited:
            offset, name = min((at, n) for n, u in self._awaited.items() for _, at in u.values())
            self.fail(f"use of undeclared SSA value name '{name}'", offset)
        module = block.first_op
        if isinstance(module, Module) and module is block.last_op:
            block.detach_op(module)
        else:
            module = Module(body=Region(block), location=file_location(self._file, 0, 0))
        module.resources = trailer
        return module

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
            value = awaited.setdefault(number, (ForwardDeclaredValue(type), use.token.start))[0]
        elif number < len(known):
            value = known[number]
        else:
            self.fail(f"'{name}' has no result #{number}", use.token.start)
        if value._type is not type:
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

    def dictionary(self, *, keyword: bool = False) -> dict[str, Attribute]:
        """An optional `{...}`, or `attributes {...}`."""
        if keyword:
            if not self.accept("attributes"):
                return {}
            if self.token.text != "{":
                self.expected("'{'")
        return self.parse_optional_dictionary_attr_dict()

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
            block.add_op(registry.spellings(name)[0](location=self.op_location))

    def _block(self, block: Block, arguments: Sequence[Argument]) -> Block:
        if arguments:
            block._args = tuple(
                BlockArgument(argument.type, block, index, argument.location)
                for index, argument in enumerate(arguments)
            )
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
        names = []
        if self.token.kind is Kind.PERCENT_IDENT:
            names = self.separated(self._result_name)
            self.require("=")
        start = self.token.start
        outer = (self.op_location, self._default_dialect)
        line, column = self.source.position(start)
        location = self.op_location = file_location(self._file, line, column)
        op = self._generic_op() if self.token.kind is Kind.STRING_LIT else self._custom_op()
        op.location = location
        if self.token.text == "loc":
            op.location = self.parse_optional_location() or location
            op.written_at = Position(self.source.name, line, column)
            self._relocate_terminators(op, location)
        self.op_location, self._default_dialect = outer
        if names:
            self._bind(names, tuple(op.results), start)
        return op

    def _relocate_terminators(self, op: Op, old: LocationAttr) -> None:
        for region in op.regions:
            last = region.last_block and region.last_block.last_op
            if last and last.location is old:
                last.location = op.location

    def _result_name(self) -> tuple[Token, int]:
        token = self.take(Kind.PERCENT_IDENT, "a result name")
        count = self.integer() if self.accept(":") else 1
        if count < 1:
            self.fail("a name must stand for at least one result", token.start)
        return token, count

    def _bind(self, names: list[tuple[Token, int]], values: Sequence[SSAValue], at: int) -> None:
        done = 0
        for token, count in names:
            self._define(token, values[done : done + count])
            done += count
        if done != len(values):
            self.fail(
                f"operation defines {len(values)} results but was provided {done} to bind", at
            )

    def _known(self, name: str) -> list[type[Op]]:
        if name not in self._spellings:
            self._spellings[name] = registry.spellings(name)
        return self._spellings[name]

    def _custom_op(self) -> Op:
        token = self.take(Kind.BARE_IDENT, "an operation")
        name = token.text
        if "." not in name:
            name = f"{self._default_dialect}.{name}"
        spellings = self._known(name) or self._known(f"builtin.{token.text}")
        if not spellings or not spellings[0].has_syntax():
            self.fail(
                f"custom op '{token.text}' is unknown; print the file with --mlir-print-op-generic,"
                " in which any op can be read",
                token.start,
            )
        self._default_dialect = spellings[0].default_dialect
        # Ops with several spellings have no regions, so a failed try leaves nothing behind.
        resume, errors = self.token, list[ParseError]()
        for spelling in spellings:
            try:
                op = spelling.parse(self)
                # A short spelling must not hide the fault in a longer one.
                if all(error.span.start < self.token.previous_end for error in errors):
                    return op
            except ParseError as error:
                errors.append(error)
            except Misfit as error:
                self.fail(f"'{name}' op {error}", token.start)
            self.token = resume
        raise max(errors, key=lambda error: error.span.start)

    def _generic_op(self) -> Op:
        name = self.string()
        spellings = self._known(name)
        self._default_dialect = spellings[0].default_dialect if spellings else ""
        uses = self.enclosed("()", self.use)
        successors = self.enclosed("[]", self.parse_successor) if self.token.text == "[" else []
        properties = {}
        if self.accept("<"):
            properties = self.dictionary()
            self.require(">")
        regions = self.enclosed("()", self.region) if self.token.text == "(" else []
        attributes = self.dictionary()
        self.require(":")
        signature = self.parse_function_type()
        operands, outputs = self.values(uses, signature.inputs.data), signature.outputs.data
        cls = spellings[0] if spellings else unregistered(name)
        if len(spellings) > 1:
            fitting = (s for s in spellings if s.recognizes(operands, properties | attributes))
            cls = next(fitting, cls)
        if cls.carried and not cls.admits(operands, outputs, properties | attributes, regions):
            cls = unregistered(name)
        return cls.from_generic(operands, outputs, properties, attributes, successors, regions)
