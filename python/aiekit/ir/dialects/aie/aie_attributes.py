"""The aie dialect's enums and attributes."""

from __future__ import annotations

from typing import Any, ClassVar

from xdsl.ir import OpaqueSyntaxAttribute

from aiekit.ir.declare import kinds, registry
from aiekit.ir.read.token_parser import TokenParser
from aiekit.ir.read.type_parser import DialectData

BUNDLE = kinds.Enum("Core DMA FIFO South West North East PLIO NOC Trace TileControl")
CASCADE_DIRECTION = kinds.Enum("South West North East", first=3)
DMA_DIRECTION = kinds.Enum("S2MM MM2S")
LOCK_ACTION = kinds.Enum("Acquire Release AcquireGreaterEqual")


class _Record(DialectData[tuple[int, ...]]):
    """`<a = 1, b = 2>`, read in any order."""

    keys: ClassVar[tuple[str, ...]]
    bits: ClassVar[int] = 32

    @classmethod
    def read(cls, parser: TokenParser) -> tuple[int, ...]:
        def entry() -> tuple[str, int]:
            key = parser.keyword(cls.keys)
            parser.require("=")
            start, value = parser.token.start, parser.integer()
            if not -(1 << cls.bits - 1) <= value < 1 << cls.bits:
                parser.fail(f"'{key}' does not fit in {cls.bits} bits", start)
            return key, value % (1 << cls.bits)

        start = parser.token.start
        entries = parser.enclosed("<>", entry)
        if sorted(key for key, _ in entries) != sorted(cls.keys):
            parser.fail(f"expected each of {', '.join(cls.keys)} once", start)
        return tuple(map(dict(entries).__getitem__, cls.keys))

    def text(self) -> str:
        entries = (f"{key} = {value}" for key, value in zip(self.keys, self.data, strict=True))
        return f"<{', '.join(entries)}>"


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


class _List(DialectData[tuple[Any, ...]], OpaqueSyntaxAttribute):
    """`[<...>, <...>]`: `data` holds the items."""

    item: ClassVar[type[DialectData[Any]]]

    @classmethod
    def read(cls, parser: TokenParser) -> tuple[Any, ...]:
        def item() -> DialectData[Any]:
            parser.accept(f"#{cls.item.name}")
            return cls.item.new(cls.item.read(parser))

        return tuple(parser.enclosed("[]", item))

    def text(self) -> str:
        return f"[{', '.join(item.text() for item in self.data)}]"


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
