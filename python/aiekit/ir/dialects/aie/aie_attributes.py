"""The aie dialect's enums and attributes."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar

from xdsl.ir import Data, OpaqueSyntaxAttribute
from xdsl.parser import AttrParser
from xdsl.printer import Printer as XdslPrinter

from aiekit.ir.declare import kinds, registry

if TYPE_CHECKING:
    pass


BUNDLE = kinds.Enum("Core DMA FIFO South West North East PLIO NOC Trace TileControl")
CASCADE_DIRECTION = kinds.Enum("South West North East", first=3)
DMA_DIRECTION = kinds.Enum("S2MM MM2S")
LOCK_ACTION = kinds.Enum("Acquire Release AcquireGreaterEqual")


class _Record(Data[tuple[int, ...]]):
    """`<a = 1, b = 2>`, read in any order."""

    keys: ClassVar[tuple[str, ...]]
    bits: ClassVar[int] = 32

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> tuple[int, ...]:
        def entry() -> tuple[str, int]:
            key = parser.parse_keyword_in(cls.keys)
            parser.parse_punctuation("=")
            start, value = parser.pos, parser.parse_integer(allow_boolean=False)
            if not -(1 << cls.bits - 1) <= value < 1 << cls.bits:
                parser.raise_error(f"'{key}' does not fit in {cls.bits} bits", start)
            return key, value % (1 << cls.bits)

        start = parser.pos
        entries = parser.parse_comma_separated_list(parser.Delimiter.ANGLE, entry)
        if sorted(key for key, _ in entries) != sorted(cls.keys):
            parser.raise_error(f"expected each of {', '.join(cls.keys)} once", start)
        return tuple(map(dict(entries).__getitem__, cls.keys))

    def print_parameter(self, printer: XdslPrinter) -> None:
        entries = (f"{key} = {value}" for key, value in zip(self.keys, self.data, strict=True))
        printer.print_string(f"<{', '.join(entries)}>")


@registry.attribute
class PacketInfo(_Record):
    """`data` is (type, id)."""

    name = "aie.packet_info"
    keys = ("pkt_type", "pkt_id")
    bits = 16


@registry.attribute
class BdIteration(_Record):
    """`data` is (size, stride, current)."""

    name = "aie.bd_iteration"
    keys = ("size", "stride", "current")


@registry.attribute
class BdDimension(_Record):
    """`data` is (size, stride)."""

    name = "aie.bd_dim_layout"
    keys = ("size", "stride")


@registry.attribute
class BdPadding(_Record):
    """`data` is (before, after)."""

    name = "aie.bd_pad_layout"
    keys = ("const_pad_before", "const_pad_after")
    bits = 16


class _List(Data[tuple[Any, ...]], OpaqueSyntaxAttribute):
    """`[<...>, <...>]`: `data` holds the items."""

    item: ClassVar[type[Data[Any]]]

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> tuple[Any, ...]:
        def item() -> Data[Any]:
            parser.parse_optional_characters(f"#{cls.item.name}")
            return cls.item.new(cls.item.parse_parameter(parser))

        return tuple(parser.parse_comma_separated_list(parser.Delimiter.SQUARE, item))

    def print_parameter(self, printer: XdslPrinter) -> None:
        with printer.in_square_brackets():
            printer.print_list(self.data, lambda item: item.print_parameter(printer))


@registry.attribute
class BdDimensions(_List):
    name = "aie.bd_dim_layout_array"
    item = BdDimension


@registry.attribute
class BdDimensionsPerConsumer(_List):
    name = "aie.bd_dim_layout_array_array"
    item = BdDimensions


@registry.attribute
class BdPaddings(_List):
    name = "aie.bd_pad_layout_array"
    item = BdPadding


PACKET = kinds.Body(PacketInfo)
DIMENSIONS = kinds.Body(BdDimensions)
PADDINGS = kinds.Body(BdPaddings)
