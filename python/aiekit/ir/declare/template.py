"""Custom syntax from a template, which reads like the printed op.

    $field, ${field}             operands, a property, regions or successors
    type($field)                 the types of operands or results
    functional-type($a, $b)      `(types of a) -> types of b`
    mixed($values, $static)      `[1, %a]`, kept as operands and an array with gaps
    either($value, $static)      `1` or `%a`
    attr-dict                    the attributes and properties shown nowhere else, if any
    attr-dict-with-keyword       the same, after `attributes`
    @piece                       the op's own `parse_piece` and `print_piece`
    `...`                        optional: read if it begins, printed if its first field is set

Any other text is read as tokens and printed exactly as written.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from xdsl.dialects.builtin import DYNAMIC_INDEX
from xdsl.ir import Attribute

from aiekit.ir.declare.fields import Count, Operands, Property, Regions, Successors, Typed
from aiekit.ir.declare.shape import ShapedOp
from aiekit.ir.read.lexer import Kind
from aiekit.ir.read.parser import Parser, Use
from aiekit.ir.write.printer import Printer

_DIRECTIVE = re.compile(
    r"`(?P<optional>[^`]*)`| ?attr-dict(?P<keyword>-with-keyword)?|@(?P<piece>\w+)"
    r"|\$(?P<field>\w+|\{\w+\})"
    r"|\b(?P<function>functional-type|type|mixed|either)"
    r"\(\$(?P<first>\w+)(?:, \$(?P<second>\w+))?\)"
)
_LITERAL = re.compile(r"->|\w+|\S")


class Draft:
    """What has been read of an op so far, by field name; properties are by key."""

    __slots__ = ("attributes", "operands", "parts", "properties", "types")

    def __init__(self) -> None:
        self.operands: dict[str, Sequence[Use]] = {}
        self.types: dict[str, Sequence[Attribute]] = {}
        self.parts: dict[str, Sequence[Any]] = {}
        self.properties: dict[str, Attribute] = {}
        self.attributes: dict[str, Attribute] = {}


class _Element:
    def starts(self, parser: Parser) -> bool:
        return True

    def is_set(self, op: ShapedOp) -> bool:
        return True

    def parse(self, parser: Parser, draft: Draft) -> None:
        raise NotImplementedError

    def print(self, printer: Printer, op: ShapedOp) -> None:
        raise NotImplementedError


class _Literal(_Element):
    def __init__(self, text: str) -> None:
        self.text = text
        self.tokens = _LITERAL.findall(text)

    def parse(self, parser: Parser, draft: Draft) -> None:
        parser.require(*self.tokens)

    def print(self, printer: Printer, op: ShapedOp) -> None:
        printer.write(self.text)


class _Operands(_Element):
    def __init__(self, field: Operands[Any]) -> None:
        self.field = field

    def starts(self, parser: Parser) -> bool:
        return parser.token.kind is Kind.PERCENT_IDENT

    def is_set(self, op: ShapedOp) -> bool:
        return bool(self.field.items(op))

    def parse(self, parser: Parser, draft: Draft) -> None:
        many = self.field.count is Count.MANY
        draft.operands[self.field.name] = parser.uses() if many else [parser.use()]

    def print(self, printer: Printer, op: ShapedOp) -> None:
        printer.write(printer.values(self.field.items(op)))


class _Types(_Element):
    def __init__(self, field: Typed[Any]) -> None:
        self.field = field

    def is_set(self, op: ShapedOp) -> bool:
        return bool(self.field.items(op))

    def parse(self, parser: Parser, draft: Draft) -> None:
        if self.field.count is not Count.MANY:
            types = [parser.parse_type()]
        else:
            types = [] if parser.token.text == ")" else parser.separated(parser.parse_type)
        draft.types[self.field.name] = types

    def print(self, printer: Printer, op: ShapedOp) -> None:
        printer.write(printer.types(self.field.items(op)))


class _FunctionalType(_Element):
    def __init__(self, inputs: Typed[Any], outputs: Typed[Any]) -> None:
        self.inputs = inputs
        self.outputs = outputs

    def parse(self, parser: Parser, draft: Draft) -> None:
        signature = parser.parse_function_type()
        draft.types[self.inputs.name] = signature.inputs.data
        draft.types[self.outputs.name] = signature.outputs.data

    def print(self, printer: Printer, op: ShapedOp) -> None:
        inputs, outputs = ([v.type for v in f.items(op)] for f in (self.inputs, self.outputs))
        printer.write(printer.signature(inputs, outputs))


class _Property(_Element):
    def __init__(self, field: Property[Any]) -> None:
        self.field = field

    def starts(self, parser: Parser) -> bool:
        return self.field.kind.starts(parser)

    def is_set(self, op: ShapedOp) -> bool:
        value = op.properties.get(self.field.key)
        return value is not None and value != self.field.filler

    def parse(self, parser: Parser, draft: Draft) -> None:
        draft.properties[self.field.key] = self.field.kind.parse(parser)

    def print(self, printer: Printer, op: ShapedOp) -> None:
        printer.write(self.field.kind.text(printer, op.properties[self.field.key]))


class _Either(_Element):
    def __init__(self, value: Operands[Any], static: Property[Any]) -> None:
        self.value = _Operands(value)
        self.static = _Property(static)

    def is_set(self, op: ShapedOp) -> bool:
        return self.value.is_set(op) or self.static.is_set(op)

    def parse(self, parser: Parser, draft: Draft) -> None:
        (self.value if self.value.starts(parser) else self.static).parse(parser, draft)

    def print(self, printer: Printer, op: ShapedOp) -> None:
        (self.value if self.value.is_set(op) else self.static).print(printer, op)


class _Mixed(_Element):
    def __init__(self, values: Operands[Any], static: Property[Any]) -> None:
        self.values = values
        self.static = static

    def is_set(self, op: ShapedOp) -> bool:
        return self.static.key in op.properties

    def parse(self, parser: Parser, draft: Draft) -> None:
        numbers, draft.operands[self.values.name] = parser.mixed_list("[]")
        draft.properties[self.static.key] = self.static.kind.encode(numbers)

    def print(self, printer: Printer, op: ShapedOp) -> None:
        printer.write(f"[{printer.mixed_list(self.static.__get__(op), self.values.items(op))}]")


class _Regions(_Element):
    def __init__(self, field: Regions[Any]) -> None:
        self.field = field

    def starts(self, parser: Parser) -> bool:
        return parser.token.text == "{"

    def is_set(self, op: ShapedOp) -> bool:
        return any(region.first_block for region in self.field.items(op))

    def parse(self, parser: Parser, draft: Draft) -> None:
        def one() -> Any:
            return parser.region(ends_with=self.field.ends_with)

        if self.field.count is Count.ONE:
            draft.parts[self.field.name] = [one()]
        elif self.starts(parser):
            draft.parts[self.field.name] = parser.separated(one)

    def print(self, printer: Printer, op: ShapedOp) -> None:
        for index, region in enumerate(self.field.items(op)):
            printer.write(", " if index else "")
            printer.region(region, ends_with=self.field.ends_with, empty_entry=True)


class _Successors(_Element):
    def __init__(self, field: Successors[Any]) -> None:
        self.field = field

    def parse(self, parser: Parser, draft: Draft) -> None:
        draft.parts[self.field.name] = [parser.parse_successor()]

    def print(self, printer: Printer, op: ShapedOp) -> None:
        printer.write(printer.label(self.field.__get__(op)))


class _Dictionary(_Element):
    def __init__(self, keyword: bool, spoken: list[str]) -> None:
        self.keyword = keyword
        self.spoken = spoken

    def parse(self, parser: Parser, draft: Draft) -> None:
        draft.attributes = parser.dictionary(keyword=self.keyword)

    def print(self, printer: Printer, op: ShapedOp) -> None:
        printer.attributes(op.unspoken(*self.spoken), keyword=self.keyword)


class _Piece(_Element):
    def __init__(self, cls: type[ShapedOp], name: str) -> None:
        self.read = getattr(cls, f"parse_{name}")
        self.show = getattr(cls, f"print_{name}")

    def parse(self, parser: Parser, draft: Draft) -> None:
        self.read(parser, draft)

    def print(self, printer: Printer, op: ShapedOp) -> None:
        self.show(op, printer)


class _Optional(_Element):
    def __init__(self, elements: list[_Element]) -> None:
        self.elements = elements
        self.anchor = next(element for element in elements if not isinstance(element, _Literal))
        self.lead = elements[0].tokens if isinstance(elements[0], _Literal) else []

    def starts(self, parser: Parser) -> bool:
        if not self.lead:
            return self.anchor.starts(parser)
        if parser.token.text != self.lead[0]:
            return False
        if self.lead[0] != ",":
            return True
        # Several groups may begin with a comma, so look past it.
        comma = parser.advance()
        found = parser.token.text == self.lead[1] if self.lead[1:] else self.anchor.starts(parser)
        parser.token = comma
        return found

    def parse(self, parser: Parser, draft: Draft) -> None:
        if self.starts(parser):
            for element in self.elements:
                element.parse(parser, draft)

    def print(self, printer: Printer, op: ShapedOp) -> None:
        if self.anchor.is_set(op):
            for element in self.elements:
                element.print(printer, op)


class Template:
    """The reader and writer for one op class's `syntax`."""

    def __init__(self, cls: type[ShapedOp], syntax: str, spoken_by_pieces: Sequence[str]) -> None:
        self._cls = cls
        self._spoken = list(spoken_by_pieces)
        self.paired: list[_Mixed | _Either] = []
        bare = syntax.startswith(("(", "[", "<", "`", "@", " ", "attr-dict"))
        self._elements = self._compile(syntax if bare else " " + syntax)

    def _compile(self, syntax: str) -> list[_Element]:
        elements: list[_Element] = []
        done = 0
        for match in _DIRECTIVE.finditer(syntax):
            if match.start() > done:
                elements.append(_Literal(syntax[done : match.start()]))
            elements.append(self._directive(match))
            done = match.end()
        if done < len(syntax):
            elements.append(_Literal(syntax[done:]))
        return elements

    def _directive(self, match: re.Match[str]) -> _Element:
        if match["optional"]:
            return _Optional(self._compile(match["optional"]))
        if match["piece"]:
            return _Piece(self._cls, match["piece"])
        names = filter(None, match.group("field", "first", "second"))
        fields: list[Any] = [self._cls.shape.fields[name.strip("{}")] for name in names]
        if not fields:
            return _Dictionary(bool(match["keyword"]), self._spoken)
        self._spoken += [field.key for field in fields if isinstance(field, Property)]
        element: _Element = _ELEMENTS[match["function"] or type(fields[0])](*fields)
        if isinstance(element, _Mixed | _Either):
            self.paired.append(element)
        return element

    def parse(self, parser: Parser) -> Draft:
        draft = Draft()
        for element in self._elements:
            element.parse(parser, draft)
        return draft

    def print(self, printer: Printer, op: ShapedOp) -> None:
        for element in self._elements:
            element.print(printer, op)

    def check(self, op: ShapedOp) -> None:
        """Values given partly as operands and partly as a property must agree."""
        for pair in self.paired:
            if isinstance(pair, _Either):
                if pair.value.is_set(op) and pair.static.is_set(op):
                    raise op.error(f"has both '{pair.static.field.key}' and an operand for it")
            elif (pair.static.__get__(op) or ()).count(DYNAMIC_INDEX) != len(pair.values.items(op)):
                raise op.error(f"needs one operand for each gap in '{pair.static.key}'")


_ELEMENTS: dict[object, Any] = {
    Operands: _Operands,
    Property: _Property,
    Regions: _Regions,
    Successors: _Successors,
    "type": _Types,
    "functional-type": _FunctionalType,
    "mixed": _Mixed,
    "either": _Either,
}
