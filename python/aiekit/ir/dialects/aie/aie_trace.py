"""The aie dialect: event tracing, which we only carry."""

from __future__ import annotations

import re

from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Attribute

from aiekit.ir.declare import kinds, registry
from aiekit.ir.declare.fields import operand, optional_prop, prop, region
from aiekit.ir.declare.op import Op, carry
from aiekit.ir.dialects.aie.aie import End
from aiekit.ir.dialects.aie.aie_attributes import BUNDLE, DMA_DIRECTION
from aiekit.ir.read.attribute_parser import AttributeParser
from aiekit.ir.read.lexer import Kind
from aiekit.ir.read.token_parser import TokenParser
from aiekit.ir.read.type_parser import DialectData
from aiekit.ir.values.attributes import INDEX
from aiekit.ir.values.strings import quote
from aiekit.ir.write.attribute_printer import AttributePrinter

_is_enumerator = re.compile(r"[A-Za-z_]\w*::[A-Za-z_]\w*", re.ASCII).fullmatch


def _parse_event(parser: TokenParser) -> str:
    """`"NAME"` or `CoreEventAIE2::NAME`."""
    if parser.token.kind is Kind.STRING_LIT:
        return parser.string()
    family = parser.take(Kind.BARE_IDENT, "a trace event").text
    parser.require(":", ":")
    return f"{family}::{parser.take(Kind.BARE_IDENT, 'a trace event').text}"


def _event_text(name: str) -> str:
    return name if _is_enumerator(name) else quote(name)


@registry.attribute
class TraceEvent(DialectData[str]):
    name = "aie.trace_event"

    @classmethod
    def read(cls, parser: TokenParser) -> str:
        parser.require("<")
        event = _parse_event(parser)
        parser.require(">")
        return event

    def text(self) -> str:
        return f"<{_event_text(self.data)}>"


class _RegisterValue(kinds.Plain[Attribute]):
    """A number, or an event's name. Upstream's passes also store a whole event attribute."""

    def parse(self, parser: AttributeParser) -> Attribute:
        if kinds.I32.starts(parser):
            return kinds.I32.parse(parser)
        return StringAttr(_parse_event(parser))

    def text(self, printer: AttributePrinter, attribute: Attribute) -> str:
        if isinstance(attribute, StringAttr):
            return _event_text(attribute.data)
        return printer.untyped(attribute)


_EVENT = kinds.Body(TraceEvent)
_PACKET_TYPE = kinds.Enum("core mem shimtile memtile")
_SLOT = prop(kinds.I32)
_OF_TILE = {"tile": operand(INDEX), "sym_name": prop(kinds.SYMBOL_NAME), "body": region(End.name)}

carry("aie.trace", "$sym_name($tile) $body attr-dict", **_OF_TILE)
carry(
    "aie.trace.config",
    "$sym_name($tile)` packet_type = $packet_type` $body attr-dict",
    **_OF_TILE,
    packet_type=optional_prop(_PACKET_TYPE),
)
carry("aie.trace.mode", "$mode attr-dict", mode=prop(kinds.Enum("Event-Time Event-PC Execution")))
carry(
    "aie.trace.event",
    " $event` label = $label` attr-dict",
    event=prop(_EVENT),
    label=optional_prop(kinds.STRING),
)
carry(
    "aie.trace.packet",
    "` id = $id` type = $type attr-dict",
    id=optional_prop(kinds.I32),
    type=prop(_PACKET_TYPE),
)
carry(
    "aie.trace.port",
    "<$slot> port = $port channel = $channel direction = $direction attr-dict",
    slot=_SLOT,
    port=prop(BUNDLE),
    channel=prop(kinds.I32),
    direction=prop(DMA_DIRECTION),
)
for _name in ("start", "stop"):
    carry(
        f"aie.trace.{_name}",
        "` broadcast = $broadcast`` event = $event` attr-dict",
        broadcast=optional_prop(kinds.I32),
        event=optional_prop(_EVENT),
    )
carry(
    "aie.trace.reg",
    "register = $reg_name` field = $field` value = $value` mask = $mask`` comment = $comment`"
    " attr-dict",
    reg_name=prop(kinds.STRING),
    field=optional_prop(kinds.STRING),
    value=prop(_RegisterValue(Attribute, "an attribute")),
    mask=optional_prop(kinds.I32),
    comment=optional_prop(kinds.STRING),
    fits_syntax=lambda op: (
        Op.fits_syntax(op) and (kinds.I32.allows(op.value) or kinds.STRING.allows(op.value))
    ),
)
carry(
    "aie.trace.combo_event",
    "<$slot> $eventA $logic $eventB attr-dict",
    slot=_SLOT,
    eventA=prop(_EVENT),
    logic=prop(kinds.Enum("AND AND_NOT OR OR_NOT")),
    eventB=prop(_EVENT),
)
carry(
    "aie.trace.edge_event",
    "<$slot> event = $event trigger = $trigger attr-dict",
    slot=_SLOT,
    event=prop(_EVENT),
    trigger=prop(kinds.Enum("RISING FALLING BOTH", first=1)),
)
carry(
    "aie.trace.host_config",
    "attr-dict",
    buffer_size=prop(kinds.I32),
    reuse_output_buffer=prop(kinds.BOOL, False),
    routing=prop(kinds.Enum("single"), "single"),
    egress_shim_col=prop(kinds.I32, 0),
)
carry("aie.trace.start_config", "$trace_config attr-dict", trace_config=prop(kinds.SYMBOL))
