"""Reading ops and whole files: the parser of `read`, tied to the ops that are declared."""

from collections.abc import Sequence

from xdsl.dialects.builtin import LocationAttr
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.utils.exceptions import DiagnosticException

from aiekit.file_kinds import advice
from aiekit.ir.declare import registry
from aiekit.ir.declare.op import Op, unregistered
from aiekit.ir.declare.shape import Misfit
from aiekit.ir.diagnostics import Diagnostic, IRError
from aiekit.ir.dialects.mlir.builtin import Module
from aiekit.ir.read.lexer import Kind, ParseError, Token
from aiekit.ir.read.parser import Parser
from aiekit.ir.read.source import Source
from aiekit.ir.read.token_parser import MAX_DEPTH
from aiekit.ir.values.locations import Position, file_location


def parse_module(source: Source) -> Module:
    """Read a file, without verifying it. Ops that are not in one module get one around them."""
    parser = None
    try:
        parser = _FileParser(source)
        return parser.file()
    except ParseError as error:
        offset, message = error.offset, str(error)
    except (ValueError, OverflowError, DiagnosticException) as error:
        # This is how xDSL's attributes refuse a value.
        assert parser is not None
        offset, message = parser.token.previous_end - 1, str(error).partition("\n")[0]
    if other_kind := advice(source.text, unless=("MLIR",)):
        raise IRError(Diagnostic("error", other_kind, None))
    position = Position(source.name, *source.position(max(offset, 0)))
    raise IRError(Diagnostic("error", message, position))


class _FileParser(Parser):
    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self._default_dialect = "builtin"
        self._spellings: dict[str, list[type[Op]]] = {}

    def attribute_class(self, name: str) -> type[Attribute] | None:
        return registry.attribute_class(name)

    def terminator(self, name: str) -> Operation:
        return self._known(name)[0](location=self.op_location)

    def file(self) -> Module:
        block, trailer = Block(), ""
        while self.token.kind is not Kind.EOF:
            if self.token.kind in (Kind.HASH_IDENT, Kind.EXCLAMATION_IDENT):
                self.parse_alias_definition()
            elif self.token.text == "{-#":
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
            if not spelling.has_syntax():
                continue
            try:
                op = spelling.parse(self)
                # A short spelling must not hide the fault in a longer one.
                if all(error.offset < self.token.previous_end for error in errors):
                    return op
            except ParseError as error:
                errors.append(error)
            except Misfit as error:
                self.fail(f"'{name}' op {error}", token.start)
            self.token = resume
        raise max(errors, key=lambda error: error.offset)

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
