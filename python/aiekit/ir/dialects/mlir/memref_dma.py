"""The memref dialect's DMA ops. Only the memrefs' ranks tell how their operands divide."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar, Self

from xdsl.ir import Attribute, SSAValue

from aiekit.ir.declare.fields import operands
from aiekit.ir.declare.op import Op
from aiekit.ir.declare.symbols import Symbols
from aiekit.ir.declare.template import Draft
from aiekit.ir.declare.type_rules import RANKED_MEMREF, shape
from aiekit.ir.read.parser import Parser, Use
from aiekit.ir.values.attributes import INDEX
from aiekit.ir.write.printer import Printer


class _Dma(Op):
    """A list of items, each `%memref[%indices]` or a lone index, then the memrefs' types."""

    layouts: ClassVar[tuple[str, ...]]
    """The allowed lists, with a letter for each item: m for a memref, i for an index."""
    inputs = operands()

    @classmethod
    def parse(cls, parser: Parser) -> Self:  # type: ignore[override]
        def item() -> tuple[Use, list[Use] | None]:
            use = parser.use()
            return use, parser.enclosed("[]", parser.use) if parser.token.text == "[" else None

        draft, items = Draft(), parser.separated(item)
        draft.attributes = parser.dictionary()
        parser.require(":")
        start, memrefs = parser.token.start, parser.separated(parser.parse_type)
        ranks = [len(indices) for _, indices in items if indices is not None]
        if ranks != [len(shape(type)) for type in memrefs]:
            parser.fail("expected a type for each memref, of the rank that its indices give", start)
        uses: list[Use] = []
        types: list[Attribute] = []
        for use, indices in items:
            uses += [use, *(indices or ())]
            types += [INDEX] if indices is None else [memrefs.pop(0), *[INDEX] * len(indices)]
        draft.operands["inputs"], draft.types["inputs"] = uses, types
        return cls.from_draft(parser, draft)

    def _items(self) -> list[tuple[SSAValue, Sequence[SSAValue] | None]]:
        values, at = self.inputs, 0
        items: list[tuple[SSAValue, Sequence[SSAValue] | None]] = []
        while at < len(values):
            head, end = values[at], at + 1 + len(shape(values[at].type))
            indices = values[at + 1 : end] if RANKED_MEMREF.allows(head.type) else None
            plain = [head] if indices is None else indices
            if end > len(values) or any(value.type != INDEX for value in plain):
                raise self.error(f"operand #{at} must be an index, or a memref with its indices")
            items.append((head, indices))
            at = end
        return items

    def print(self, printer: Printer) -> None:  # type: ignore[override]
        items = self._items()
        texts = (
            printer.value(head) + ("" if indices is None else f"[{printer.values(indices)}]")
            for head, indices in items
        )
        printer.write(" " + ", ".join(texts))
        printer.attributes(self.attributes)
        printer.write(f" : {printer.types(head for head, indices in items if indices is not None)}")

    def check(self, symbols: Symbols) -> None:
        layout = "".join("i" if indices is None else "m" for _, indices in self._items())
        if layout not in self.layouts:
            raise self.error("has the wrong number or order of operands")


class DmaStart(_Dma):
    """Source, destination, element count and tag; then perhaps a stride and a run length."""

    name = "memref.dma_start"
    layouts = ("mmim", "mmimii")


class DmaWait(_Dma):
    """Tag and element count."""

    name = "memref.dma_wait"
    layouts = ("mi",)
