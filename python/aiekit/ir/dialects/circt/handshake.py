"""CIRCT's handshake dialect: functions, and the ops that steer tokens between units.

Memories and their ports are in `handshake_memory`. Messages use CIRCT's words.
"""

from __future__ import annotations

from typing import Self

from xdsl.dialects.builtin import (
    ArrayAttr,
    IndexType,
    IntegerType,
    MemRefType,
    NoneType,
    StringAttr,
    TupleType,
    i1,
)
from xdsl.ir import Attribute, Region

from aiekit.ir.declare import kinds
from aiekit.ir.declare.fields import (
    Constraint,
    like,
    operand,
    operands,
    optional_prop,
    prop,
    result,
    results,
)
from aiekit.ir.declare.op import Op, define
from aiekit.ir.declare.signature import Function
from aiekit.ir.declare.symbols import Symbols
from aiekit.ir.declare.template import Draft
from aiekit.ir.diagnostics import error_at
from aiekit.ir.read.parser import Parser
from aiekit.ir.values.attributes import OpaqueType
from aiekit.ir.write.attribute_printer import AttributePrinter
from aiekit.ir.write.printer import Printer

CONTROL = NoneType()
"""The type of a token that carries no data."""

MAX_FORK_RESULTS = 1 << 20
"""A few characters ask for any number of results, so the number is limited."""


def quoted(type: Attribute) -> str:
    return f"'{AttributePrinter().text(type)}'"


class Func(Function):
    name = "handshake.func"
    default_dialect = "handshake"
    graph_regions = ellipsis = True

    @classmethod
    def parse(cls, parser: Parser) -> Self:  # type: ignore[override]
        header = cls.parse_header(parser)
        draft = header.draft
        type = kinds.FUNCTION_TYPE.decode(draft.properties["function_type"])
        inputs = [argument.name for argument in header.arguments]
        for key, names in (
            ("argNames", inputs or (f"in{index}" for index in range(len(type.inputs)))),
            ("resNames", (f"out{index}" for index in range(len(type.outputs)))),
        ):
            draft.attributes.setdefault(key, ArrayAttr(map(StringAttr, names)))
        body = Region()
        if parser.token.text == "{":
            start = parser.token.start
            body = parser.region(header.arguments)
            if body.first_block is None:
                parser.fail("expected non-empty function body", start)
        draft.parts["body"] = [body]
        return cls.from_draft(parser, draft)

    def fits_syntax(self) -> bool:
        # Reading custom syntax would add the names that a declaration may lack.
        return self.attributes.keys() >= {"argNames", "resNames"} and super().fits_syntax()

    def check(self, symbols: Symbols) -> None:
        super().check(symbols)
        entry = self.body.first_block
        if entry is None:
            return
        if entry.next_block is not None:
            raise self.error("expects graph region #0 to have 0 or 1 blocks")
        self._check_names("argNames", len(self.function_type.inputs))
        self._check_names("resNames", len(self.function_type.outputs))
        for argument in entry.args:
            if isinstance(argument.type, MemRefType) and not any(
                use.operation.name == "handshake.extmemory" for use in argument.uses
            ):
                raise self.error(
                    f"expected that block argument #{argument.index} is used by an 'extmemory'"
                    " operation"
                )

    def _check_names(self, key: str, count: int) -> None:
        names = self.attributes.get(key)
        if not isinstance(names, ArrayAttr):
            raise self.error(f"expected attribute '{key}'.")
        if len(names) != count:
            raise self.error(
                f"attribute '{key}' has {len(names)} entries but is expected to have {count}."
            )
        if not all(map(kinds.STRING.allows, names.data)):
            raise self.error(f"expected all entries in attribute '{key}' to be strings.")


class Unit(Op):
    """The base of the ops that make up a function's body."""

    parents = (Func.name,)


class Return(Unit):
    name = "handshake.return"
    syntax = "attr-dict` $values : type($values)`"
    is_terminator = True
    values = operands()

    def check(self, symbols: Symbols) -> None:
        function = self.parent_op()
        assert isinstance(function, Func)
        found, wanted = self.operand_types, function.function_type.outputs.data
        if len(found) != len(wanted):
            raise self.error(
                f"has {len(found)} operands, but enclosing function returns {len(wanted)}"
            )
        for index, (type, declared) in enumerate(zip(found, wanted, strict=True)):
            if type != declared:
                raise error_at(
                    self,
                    f"type of return operand {index} ({quoted(type)}) doesn't match function"
                    f" result type ({quoted(declared)})",
                )


class _Call(Op):
    module = prop(kinds.SYMBOL)

    def carries(self, type: Attribute, declared: Attribute) -> bool:
        """Whether a value of `type` fits a port that the function declares."""
        return type == declared

    def check(self, symbols: Symbols) -> None:
        function = symbols.nearest(self, self.module)
        if not isinstance(function, Func):
            raise self.error(f"'{self.module}' does not reference a valid handshake function")
        for noun, field, wanted in (
            ("operand", "inputs", function.function_type.inputs.data),
            ("result", "outputs", function.function_type.outputs.data),
        ):
            values = self.values_of(field)
            if len(values) != len(wanted):
                raise self.error(
                    f"incorrect number of {noun}s for the referenced handshake function"
                )
            for index, (value, declared) in enumerate(zip(values, wanted, strict=True)):
                if not self.carries(value.type, declared):
                    raise self.error(
                        f"{noun} type mismatch: expected {noun} type {quoted(declared)}, but"
                        f" provided {quoted(value.type)} for {noun} number {index}"
                    )


_ARGUMENTS = "($inputs) attr-dict : functional-type($inputs, $outputs)"


class Instance(_Call, Unit):
    name = "handshake.instance"
    syntax = f"$module{_ARGUMENTS}"
    inputs = operands()
    outputs = results()


class EsiInstance(_Call):
    """A function as a unit of a hardware module, with an ESI channel for each port."""

    name = "handshake.esi_instance"
    syntax = f"$module $instName clk $clock rst $reset{_ARGUMENTS}"
    instName = prop(kinds.STRING)
    clock = operand(OpaqueType("!seq.clock"))
    reset = operand(i1)
    inputs = operands()
    outputs = results()

    def carries(self, type: Attribute, declared: Attribute) -> bool:
        # ESI's types are carried as text. Signaling and a delay may follow the data's type.
        found, inner = ("".join(AttributePrinter().text(t).split()) for t in (type, declared))
        return found.startswith((f"!esi.channel<{inner}>", f"!esi.channel<{inner},"))


class _AnyFork(Unit):
    syntax = "$input attr-dict : type($input)"
    input = operand()
    outputs = results(like("input"))

    @classmethod
    def parse(cls, parser: Parser) -> Self:  # type: ignore[override]
        parser.require("[")
        start, size = parser.token.start, parser.integer()
        if not 1 <= size <= MAX_FORK_RESULTS:
            parser.fail(f"a fork has from 1 to {MAX_FORK_RESULTS} results", start)
        parser.require("]")
        draft = cls.template().parse(parser)
        draft.types["outputs"] = [*draft.types["input"]] * size
        return cls.from_draft(parser, draft)

    def print(self, printer: Printer) -> None:  # type: ignore[override]
        printer.write(f" [{len(self.results)}]")
        super().print(printer)

    def check(self, symbols: Symbols) -> None:
        if not self.results:
            raise self.error("expected 1 or more results")


class Fork(_AnyFork):
    """Hands each consumer its copy as soon as that one is ready."""

    name = "handshake.fork"


class LazyFork(_AnyFork):
    """Waits until all consumers are ready."""

    name = "handshake.lazy_fork"


class Sink(Unit):
    name = "handshake.sink"
    syntax = "$input attr-dict : type($input)"
    input = operand()


class Source(Unit):
    name = "handshake.source"
    syntax = "attr-dict"
    result = result()

    @classmethod
    def parse(cls, parser: Parser) -> Self:  # type: ignore[override]
        return cls(result=CONTROL, attributes=parser.dictionary())

    def fits_syntax(self) -> bool:
        return self.result.type == CONTROL and super().fits_syntax()


define("handshake.never", "attr-dict : type($result)", Unit, result=result())


class Constant(Unit):
    name = "handshake.constant"
    syntax = "$trigger attr-dict : type($result)"
    value = prop(kinds.ANY)
    trigger = operand(CONTROL)
    result = result()

    def check(self, symbols: Symbols) -> None:
        # A string has the type `none`.
        type = CONTROL if kinds.STRING.allows(self.value) else getattr(self.value, "type", None)
        if type is None:
            raise self.error("constant value must be a typed attribute")
        if type != self.result.type:
            raise self.error(
                f"constant value type {quoted(type)} differs from operation result type"
                f" {quoted(self.result.type)}"
            )


class Buffer(Unit):
    name = "handshake.buffer"
    syntax = " [$slots] $kind $input attr-dict : type($input)"
    slots = prop(kinds.I32)
    kind = prop(kinds.Keyword("#handshake<buffer_type_enum {}>", "seq fifo"), key="bufferType")
    initial_values = optional_prop(kinds.I64_LIST, key="initValues")
    input = operand()
    result = result(like("input"))

    def check(self, symbols: Symbols) -> None:
        if self.slots < 1:
            raise self.error("attribute 'slots' must be at least 1")
        if (values := self.initial_values) is None:
            return
        if self.kind != "seq":
            raise self.error("only bufferType buffers are allowed to have initial values.")
        if len(values) != self.slots:
            raise self.error(f"expected {self.slots} init values but got {len(values)}.")


class _Merging(Unit):
    """Passes on one of its `data` operands. A `selector` field, if any, says which."""

    def check(self, symbols: Symbols) -> None:
        count = len(self.values_of("data"))
        if not count:
            raise self.error("must have at least one data operand")
        if "selector" not in self.shape.fields:
            return
        type = self.values_of("selector")[0].type
        if not isinstance(type, IntegerType | IndexType):
            raise error_at(self, f"unsupported type for indexing value: {quoted(type)}")
        if isinstance(type, IntegerType) and count > 1 << type.bitwidth:
            raise error_at(
                self,
                f"bitwidth of indexing value is {type.bitwidth}, which can index into"
                f" {1 << type.bitwidth} operands, but found {count} operands",
            )


define(
    "handshake.merge",
    "$data attr-dict : type($result)",
    _Merging,
    data=operands(like("result")),
    result=result(),
)
define(
    "handshake.mux",
    "$selector [$data] attr-dict : type($selector), type($result)",
    _Merging,
    selector=operand(),
    data=operands(like("result")),
    result=result(),
)
define(
    "handshake.control_merge",
    "$data attr-dict : type($result), type($selector)",
    _Merging,
    data=operands(like("result")),
    result=result(),
    selector=result(),
    result_names=lambda op: ("result", "index"),
)
define(
    "handshake.br",
    "$data attr-dict : type($data)",
    Unit,
    data=operand(),
    result=result(like("data")),
)
define(
    "handshake.cond_br",
    "$condition, $data attr-dict : type($data)",
    Unit,
    condition=operand(i1),
    data=operand(),
    if_true=result(like("data")),
    if_false=result(like("data")),
    result_names=lambda op: ("trueResult", "falseResult"),
)


class _Waiting(Unit):
    """Waits for a token on each operand."""

    syntax = "$data attr-dict : type($data)"
    data = operands()

    def fits_syntax(self) -> bool:
        return bool(self.operands) and super().fits_syntax()


class Join(_Waiting):
    name = "handshake.join"
    result = result(CONTROL)

    def unspoken(self, *spoken: str) -> dict[str, Attribute]:
        # Older files mark joins as `control`. They all are, and CIRCT's syntax leaves it out.
        return {key: value for key, value in super().unspoken(*spoken).items() if key != "control"}


define("handshake.sync", None, _Waiting, outputs=results(like("data")))

_TUPLE = Constraint("a tuple", lambda type: isinstance(type, TupleType))


class _Tupling(Unit):
    """Between a `whole` tuple and its `parts`."""

    mismatch = ""

    @classmethod
    def parse_tuple(cls, parser: Parser, draft: Draft) -> None:
        start, type = parser.token.start, parser.parse_type()
        if not isinstance(type, TupleType):
            parser.fail(f"custom op '{cls.name}' invalid kind of type specified", start)
        draft.types.update(whole=[type], parts=type.types.data)

    def print_tuple(self, printer: Printer) -> None:
        printer.write(printer.types(self.values_of("whole")))

    def check(self, symbols: Symbols) -> None:
        whole = self.values_of("whole")[0].type
        assert isinstance(whole, TupleType)
        if list(whole.types) != [part.type for part in self.values_of("parts")]:
            raise self.error(
                f"failed to verify that {self.mismatch} types match element types of 'tuple'"
            )


define(
    "handshake.pack",
    "$parts attr-dict : @tuple",
    _Tupling,
    mismatch="input",
    parts=operands(),
    whole=result(_TUPLE),
)
define(
    "handshake.unpack",
    "$whole attr-dict : @tuple",
    _Tupling,
    mismatch="result",
    whole=operand(_TUPLE),
    parts=results(),
)
