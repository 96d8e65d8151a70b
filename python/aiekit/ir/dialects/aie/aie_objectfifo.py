"""The aie dialect: object FIFOs, which we only carry, and what their lowering leaves."""

from __future__ import annotations

from typing import Self

from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Attribute, ParametrizedAttribute, TypeAttribute

from aiekit.ir.declare import kinds, registry
from aiekit.ir.declare.fields import (
    Constraint,
    operand,
    operands,
    optional_prop,
    prop,
    result,
    results,
)
from aiekit.ir.declare.op import Op, carry
from aiekit.ir.declare.symbols import Symbols
from aiekit.ir.declare.template import Draft
from aiekit.ir.declare.type_rules import RANKED_MEMREF
from aiekit.ir.dialects.aie.aie import Device
from aiekit.ir.dialects.aie.aie_attributes import (
    DIMENSIONS,
    PADDINGS,
    BdDimensions,
    BdDimensionsPerConsumer,
)
from aiekit.ir.read.parser import Parser
from aiekit.ir.values.attributes import INDEX
from aiekit.ir.write.printer import Printer


@registry.attribute
class ObjectFifoType(ParametrizedAttribute, TypeAttribute):
    name = "aie.objectfifo"
    memref: MemRefType


@registry.attribute
class SubviewType(ParametrizedAttribute, TypeAttribute):
    name = "aie.objectfifosubview"
    memref: MemRefType


_FIFO_TYPE = kinds.Plain(ObjectFifoType, "an !aie.objectfifo type")
_NO_DIMENSIONS = BdDimensions(())


def _parse_dimensions(parser: Parser, keyword: str) -> Attribute:
    dimensions = DIMENSIONS.parse(parser) if parser.accept(keyword) else _NO_DIMENSIONS
    if not DIMENSIONS.allows(dimensions):
        parser.fail(f"'{keyword}' must be {DIMENSIONS.description}")
    return dimensions


def _dimensions(printer: Printer, keyword: str, dimensions: BdDimensions) -> str:
    return f" {keyword} {printer.body(dimensions)}" if dimensions.data else ""


class ObjectFifo(Op):
    name = "aie.objectfifo"
    carried = True
    syntax = (
        "$sym_name($producer@to_stream, {@consumers}, $depth) attr-dict : $type"
        "` -> $consumer_type` `= $initial_values`"
    )
    spoken_by_pieces = ("dimensionsToStream", "dimensionsFromStreamPerConsumer")
    parents = (Device.name,)
    sym_name = prop(kinds.SYMBOL_NAME)
    producer = operand(INDEX)
    consumers = operands(INDEX)
    depth = prop(kinds.ANY, key="elemNumber")
    type = prop(_FIFO_TYPE, key="elemType")
    consumer_type = optional_prop(_FIFO_TYPE, key="consumerElemType")
    to_stream = prop(DIMENSIONS, key="dimensionsToStream")
    from_stream = prop(kinds.Body(BdDimensionsPerConsumer), key="dimensionsFromStreamPerConsumer")
    initial_values = optional_prop(kinds.LIST, key="initValues")
    via_dma = prop(kinds.BOOL, False, key="via_DMA")
    plio = prop(kinds.BOOL, False)
    disable_synchronization = prop(kinds.BOOL, False)
    repeat_count = optional_prop(kinds.I32)
    iter_count = optional_prop(kinds.I32)
    aie_stream = optional_prop(kinds.I32)
    aie_stream_port = optional_prop(kinds.I32)
    prod_dma_channel = optional_prop(kinds.I32)
    cons_dma_channels = optional_prop(kinds.I32_ARRAY)
    pad_dimensions = optional_prop(PADDINGS, key="padDimensions")
    pad_value = optional_prop(kinds.I32, key="padValue")

    @classmethod
    def parse_to_stream(cls, parser: Parser, draft: Draft) -> None:
        draft.properties["dimensionsToStream"] = _parse_dimensions(parser, "dimensionsToStream")

    def print_to_stream(self, printer: Printer) -> None:
        printer.write(_dimensions(printer, "dimensionsToStream", self.to_stream))

    @classmethod
    def parse_consumers(cls, parser: Parser, draft: Draft) -> None:
        pairs = parser.separated(
            lambda: (parser.use(), _parse_dimensions(parser, "dimensionsFromStream"))
        )
        draft.operands["consumers"], layouts = zip(*pairs, strict=True)
        draft.properties["dimensionsFromStreamPerConsumer"] = BdDimensionsPerConsumer(layouts)

    def print_consumers(self, printer: Printer) -> None:
        items = (
            printer.value(tile) + _dimensions(printer, "dimensionsFromStream", layout)
            for tile, layout in zip(self.consumers, self.from_stream.data, strict=True)
        )
        printer.write(", ".join(items))

    def fits_syntax(self) -> bool:
        return super().fits_syntax() and len(self.from_stream.data) == len(self.consumers) > 0


class _OnFifo(Op):
    fifo = prop(kinds.SYMBOL, key="objFifo_name")


_PORT = kinds.Enum("Produce Consume")


class Acquire(_OnFifo):
    name = "aie.objectfifo.acquire"
    syntax = "attr-dict $fifo($port, $size) : type($result)"
    carried = True
    port = prop(_PORT)
    size = prop(kinds.I32)
    result = result(Constraint("a subview", lambda type: isinstance(type, SubviewType)))

    @classmethod
    def from_draft(cls, parser: Parser, draft: Draft) -> Self:
        if not isinstance(draft.types["result"][0], SubviewType):
            parser.fail("expected an !aie.objectfifosubview type", parser.token.previous_end - 1)
        return super().from_draft(parser, draft)


class AcquireObjects(_OnFifo):
    """Later releases give the objects themselves, in place of a subview."""

    name = "aie.objectfifo.acquire"
    syntax = "attr-dict $fifo(`$port, `@count) : type($objects)"
    carried = True
    port = optional_prop(_PORT)
    objects = results(RANKED_MEMREF)

    @classmethod
    def parse_count(cls, parser: Parser, draft: Draft) -> None:
        parser.integer()

    def print_count(self, printer: Printer) -> None:
        printer.write(str(len(self.results)))

    def fits_syntax(self) -> bool:
        return bool(self.results) and super().fits_syntax()


carry(
    "aie.objectfifo.release",
    "attr-dict $fifo(`$port, `$size)",
    _OnFifo,
    port=optional_prop(_PORT),
    size=prop(kinds.I32),
)
carry(
    "aie.objectfifo.subview.access",
    "$subview[$index] attr-dict : type($subview) -> type($result)",
    subview=operand(),
    index=prop(kinds.I32),
    result=result(RANKED_MEMREF),
)
carry("aie.objectfifo.allocate", "$fifo($tile) attr-dict", _OnFifo, tile=operand(INDEX))
carry(
    "aie.objectfifo.link",
    "$fifoIns -> $fifoOuts($src_offsets $dst_offsets) attr-dict",
    fifoIns=prop(kinds.LIST),
    fifoOuts=prop(kinds.LIST),
    src_offsets=prop(kinds.I64_LIST),
    dst_offsets=prop(kinds.I64_LIST),
)
carry(
    "aie.objectfifo.register_external_buffers",
    "attr-dict $fifo($tile, {$buffers}) : (type($buffers))",
    _OnFifo,
    tile=operand(INDEX),
    buffers=operands(RANKED_MEMREF),
)
carry(
    "aie.objectfifo.register_process",
    "attr-dict $fifo($port, $acquires : type($acquires), $releases : type($releases), $callee,"
    " $length)",
    _OnFifo,
    port=prop(_PORT),
    acquires=operand(),
    releases=operand(),
    callee=prop(kinds.SYMBOL),
    length=operand(INDEX),
)


class RearmBinding(Op):
    """What is left of a FIFO for `aiex.dma_channel_reset_for`: its channels and its locks."""

    name = "aie.objectfifo_rearm_binding"
    syntax = "$sym_name channels(`$tiles : type($tiles)`) locks(`$locks : type($locks)`) attr-dict"
    sym_name = prop(kinds.SYMBOL_NAME)
    tiles = operands(INDEX)
    locks = operands(INDEX)
    channel_dirs = prop(kinds.I32_ARRAY)
    channel_indices = prop(kinds.I32_ARRAY)
    lock_inits = prop(kinds.I32_ARRAY)
    head_bd_ids = optional_prop(kinds.I32_ARRAY)
    repeat_counts = optional_prop(kinds.I32_ARRAY)

    def check(self, symbols: Symbols) -> None:
        for key in ("channel_dirs", "channel_indices", "head_bd_ids", "repeat_counts"):
            numbers = getattr(self, key)
            if numbers is not None and len(numbers) != len(self.tiles):
                raise self.error(f"needs one entry in '{key}' for each channel")
        if len(self.lock_inits) != len(self.locks):
            raise self.error("needs one entry in 'lock_inits' for each lock")
        if not set(self.channel_dirs) <= {0, 1}:
            raise self.error("needs 0 (S2MM) or 1 (MM2S) for each of its 'channel_dirs'")
