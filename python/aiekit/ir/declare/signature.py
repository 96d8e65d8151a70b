"""Function headers: `private @name(%a: i32 {attributes}) -> (i32 {attributes})`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, FunctionType, StringAttr
from xdsl.ir import Attribute, Region

from aiekit.ir.declare import kinds
from aiekit.ir.declare.fields import optional_prop, prop, region
from aiekit.ir.declare.op import Op
from aiekit.ir.declare.symbols import Symbols
from aiekit.ir.declare.template import Draft
from aiekit.ir.read.lexer import Kind
from aiekit.ir.read.parser import Argument, Parser
from aiekit.ir.write.printer import Printer

_VISIBILITIES = ("public", "private", "nested")


@dataclass
class Header:
    """A header as read. `arguments` is empty if only types were given."""

    draft: Draft
    arguments: list[Argument]


class Function(Op):
    """The base of function-like ops. `ellipsis` allows and prints a last `...` argument."""

    isolated = True
    ellipsis = False
    sym_name = prop(kinds.SYMBOL_NAME)
    function_type = prop(kinds.FUNCTION_TYPE)
    sym_visibility = optional_prop(kinds.STRING)
    arg_attrs = optional_prop(kinds.LIST)
    res_attrs = optional_prop(kinds.LIST)
    body = region()

    @classmethod
    def parse_header(cls, parser: Parser) -> Header:
        """Everything before the body."""
        draft, arguments = Draft(), []

        def unnamed() -> tuple[Attribute, dict[str, Attribute]]:
            type, attributes = parser.parse_type(), parser.dictionary()
            parser.parse_optional_location()
            return type, attributes

        def parameter() -> tuple[Attribute, dict[str, Attribute]] | None:
            if cls.ellipsis and parser.accept("..."):
                return None
            if parser.token.kind is not Kind.PERCENT_IDENT:
                return unnamed()
            arguments.append(parser.argument())
            return arguments[-1].type, arguments[-1].attributes

        if parser.token.text in _VISIBILITIES:
            draft.properties["sym_visibility"] = StringAttr(parser.advance().text)
        draft.properties["sym_name"] = StringAttr(parser.symbol())
        inputs = [item for item in parser.enclosed("()", parameter) if item]
        outputs: list[tuple[Attribute, dict[str, Attribute]]] = []
        if parser.accept("->"):
            listed = parser.token.text == "("
            outputs = parser.enclosed("()", unnamed) if listed else [(parser.parse_type(), {})]
        draft.properties["function_type"] = FunctionType.from_lists(
            [type for type, _ in inputs], [type for type, _ in outputs]
        )
        for key, items in (("arg_attrs", inputs), ("res_attrs", outputs)):
            if any(attributes for _, attributes in items):
                draft.properties[key] = ArrayAttr(DictionaryAttr(entry) for _, entry in items)
        draft.attributes = parser.dictionary(keyword=True)
        return Header(draft, arguments)

    @classmethod
    def parse(cls, parser: Parser) -> Self:  # type: ignore[override]
        header = cls.parse_header(parser)
        body = parser.region(header.arguments) if parser.token.text == "{" else Region()
        header.draft.parts["body"] = [body]
        return cls.from_draft(parser, header.draft)

    def print(self, printer: Printer) -> None:  # type: ignore[override]
        def typed(types: Sequence[Attribute], key: str) -> list[str]:
            return [
                printer.text(type) + (f" {printer.dictionary(entry)}" if entry else "")
                for type, entry in zip(types, self._entries(key, len(types)), strict=True)
            ]

        inputs, outputs = self.function_type.inputs.data, self.function_type.outputs.data
        entry = self.body.first_block
        if entry is None:
            parameters = typed(inputs, "arg_attrs")
        else:
            entries = self._entries("arg_attrs", len(inputs))
            parameters = list(map(printer.argument, entry.args, entries))
        visibility = f" {self.sym_visibility}" if self.sym_visibility else ""
        name = kinds.SYMBOL_NAME.text(printer, self.properties["sym_name"])
        printer.write(f"{visibility} {name}({', '.join(parameters + ['...'] * self.ellipsis)})")
        if any(self._entries("res_attrs", len(outputs))):
            printer.write(f" -> ({', '.join(typed(outputs, 'res_attrs'))})")
        elif outputs:
            printer.write(f" -> {printer.result_types(outputs)}")
        spoken = ("sym_name", "sym_visibility", "function_type", "arg_attrs", "res_attrs")
        printer.attributes(self.unspoken(*spoken), keyword=True)
        if entry is not None:
            printer.write(" ")
            printer.region(self.body, arguments=False)

    def fits_syntax(self) -> bool:
        # Lists of only empty dictionaries would read back as absent.
        lists = (self.arg_attrs, self.res_attrs)
        return super().fits_syntax() and all(
            items is None or any(item != DictionaryAttr({}) for item in items) for items in lists
        )

    def _entries(self, key: str, count: int) -> list[Mapping[str, Attribute]]:
        stored = self.properties.get(key)
        if stored is None:
            return [{}] * count
        items = kinds.LIST.decode(stored).data
        entries = [item.data for item in items if isinstance(item, DictionaryAttr)]
        if len(entries) != count or len(items) != count:
            raise self.error(f"needs {count} dictionaries in '{key}'")
        return list(entries)

    def check(self, symbols: Symbols) -> None:
        inputs = self.function_type.inputs.data
        self._entries("arg_attrs", len(inputs))
        self._entries("res_attrs", len(self.function_type.outputs))
        if self.sym_visibility not in (None, *_VISIBILITIES):
            raise self.error(f"visibility must be one of {', '.join(_VISIBILITIES)}")
        entry = self.body.first_block
        if entry is not None and tuple(entry.arg_types) != inputs:
            raise self.error("entry block arguments must match the function signature")
