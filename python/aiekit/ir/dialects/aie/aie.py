"""The aie dialect: devices, tiles, cores, buffers, locks, switches and flows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Self

from xdsl.dialects.builtin import StringAttr, i32
from xdsl.ir import BlockArgument, SSAValue

from aiekit.ir.declare import kinds
from aiekit.ir.declare.fields import (
    implied_prop,
    operand,
    operands,
    optional_prop,
    prop,
    region,
    result,
)
from aiekit.ir.declare.op import Op, define
from aiekit.ir.declare.symbols import Symbols
from aiekit.ir.declare.template import Draft
from aiekit.ir.declare.type_rules import INTEGER, RANKED_MEMREF
from aiekit.ir.dialects.aie.aie_attributes import BUNDLE, CASCADE_DIRECTION, LOCK_ACTION
from aiekit.ir.dialects.mlir.arith import constant_value
from aiekit.ir.dialects.mlir.memref import fills, parse_initial_value
from aiekit.ir.read.parser import Parser
from aiekit.ir.values.attributes import INDEX
from aiekit.ir.write.attribute_printer import AttributePrinter
from aiekit.ir.write.printer import Printer

DEVICE = kinds.Enum(
    "xcvc1902 xcve2302 xcve2802 npu1 npu1_1col npu1_2col npu1_3col"
    " npu2 npu2_1col npu2_2col npu2_3col npu2_4col npu2_5col npu2_6col npu2_7col",
    first=1,
)
_XCVE2302_NOC_COLUMNS = (2, 3, 6, 7, 10, 11)
_TILE_TYPE = kinds.Enum("CoreTile MemTile ShimNOCTile ShimPLTile")


class End(Op):
    name = "aie.end"
    syntax = "attr-dict"
    is_terminator = pure = True


class Device(Op):
    name = "aie.device"
    syntax = "($device)` $sym_name` $body attr-dict"
    isolated = symbol_table = True
    parents = ("builtin.module",)
    device = prop(DEVICE)
    sym_name = prop(kinds.SYMBOL_NAME, "main")
    body = region(End.name)

    def check(self, symbols: Symbols) -> None:
        if self.body.first_block is None:
            raise self.error("needs a body")


class WithArguments(Op):
    """An op whose syntax names its body's arguments, as `(@arguments)`, ahead of `@body`."""

    body = region()

    written_names: Sequence[str] = ()
    """What the input calls the arguments, without `%`. Generic form leaves it empty."""

    @property
    def arguments(self) -> Sequence[BlockArgument]:
        entry = self.body.first_block
        return entry.args if entry else ()

    def check_call(self, call: Op, values: Sequence[SSAValue]) -> None:
        if len(values) != len(self.arguments):
            raise call.error(f"gives {len(values)} arguments, but {len(self.arguments)} are taken")
        for number, (value, argument) in enumerate(zip(values, self.arguments, strict=True)):
            if value.type != argument.type:
                given, wanted = map(AttributePrinter().text, (value.type, argument.type))
                raise call.error(f"gives {given} for argument {number}, which is {wanted}")

    @classmethod
    def from_draft(cls, parser: Parser, draft: Draft) -> Self:
        op = super().from_draft(parser, draft)
        op.written_names = [argument.token.text[1:] for argument in draft.parts["arguments"]]
        return op

    @classmethod
    def parse_arguments(cls, parser: Parser, draft: Draft) -> None:
        empty = parser.token.text == ")"
        draft.parts["arguments"] = [] if empty else parser.separated(parser.argument)

    def print_arguments(self, printer: Printer) -> None:
        printer.write(", ".join(map(printer.argument, self.arguments)))

    @classmethod
    def parse_body(cls, parser: Parser, draft: Draft) -> None:
        draft.parts["body"] = [parser.region(draft.parts["arguments"])]

    def print_body(self, printer: Printer) -> None:
        printer.region(self.body, arguments=False, empty_entry=True)


class RuntimeSequence(WithArguments):
    """As upstream, the body of `aie.runtime_sequence() {}` has no block at all."""

    name = "aie.runtime_sequence"
    syntax = "` $sym_name`(@arguments) attr-dict-with-keyword @body"
    needs_terminator = False
    parents = (Device.name,)
    sym_name = prop(kinds.SYMBOL_NAME, "sequence")
    emit_parameter_sync_preamble = optional_prop(kinds.BOOL)


class Tile(Op):
    name = "aie.tile"
    syntax = "($col, $row) attr-dict"
    col = prop(kinds.I32)
    row = prop(kinds.I32)
    allocation_scheme = optional_prop(kinds.STRING)
    result = result(INDEX)

    def check(self, symbols: Symbols) -> None:
        if min(self.col, self.row) < 0:
            raise self.error("column and row cannot be negative")

    def result_names(self) -> Sequence[str]:
        device = self.parent_op()
        part = device.device if isinstance(device, Device) else ""
        kind = ""
        if part.startswith("npu") or part == "xcve2302":
            on_noc = part.startswith("npu") or self.col in _XCVE2302_NOC_COLUMNS
            kind = {0: "shim_noc_" if on_noc else "shim_pl_", 1: "mem_"}.get(self.row, "")
        return [f"{kind}tile_{self.col}_{self.row}"]


class LogicalTile(Op):
    name = "aie.logical_tile"
    syntax = "<$tile_type>(@place) attr-dict"
    spoken_by_pieces = ("col", "row")
    tile_type = prop(_TILE_TYPE)
    col = optional_prop(kinds.I32)
    row = optional_prop(kinds.I32)
    allocation_scheme = optional_prop(kinds.STRING)
    result = result(INDEX)

    @classmethod
    def parse_place(cls, parser: Parser, draft: Draft) -> None:
        if not parser.accept("?"):
            draft.properties["col"] = kinds.I32.parse(parser)
        parser.require(",")
        if not parser.accept("?"):
            draft.properties["row"] = kinds.I32.parse(parser)

    def print_place(self, printer: Printer) -> None:
        printer.write(", ".join("?" if at is None else str(at) for at in (self.col, self.row)))

    def result_names(self) -> Sequence[str]:
        kind = ("core", "mem", "shim_noc", "shim_pl")[_TILE_TYPE.numbers[self.tile_type]]
        return [f"logical_{kind}"]


class TileElement(Op):
    """An op that belongs to a tile, and whose result is named after it."""

    tile = operand(INDEX)

    def result_names(self) -> Sequence[str]:
        if isinstance(name := self.properties.get("sym_name"), StringAttr):
            return [name.data]
        tile = self.tile.owner
        if isinstance(tile, Tile | LogicalTile) and None not in (tile.col, tile.row):
            return [f"{self.name.partition('.')[2]}_{tile.col}_{tile.row}"]
        return ()


class TileProgram(TileElement):
    syntax = "($tile) $body attr-dict"
    body = region()
    result = result(INDEX)


class Core(TileProgram):
    name = "aie.core"
    stack_size = optional_prop(kinds.I32)
    link_with = optional_prop(kinds.STRING)
    link_files = optional_prop(kinds.LIST)
    link_merge_files = optional_prop(kinds.LIST)
    elf_file = optional_prop(kinds.STRING)
    dynamic_objfifo_lowering = optional_prop(kinds.BOOL)
    emit_parameter_sync_preamble = optional_prop(kinds.BOOL)


class Buffer(TileElement):
    name = "aie.buffer"
    syntax = "($tile) attr-dict : type($result) @initial_value"
    spoken_by_pieces = ("initial_value",)
    sym_name = optional_prop(kinds.STRING)
    address = optional_prop(kinds.I32)
    initial_value = optional_prop(kinds.ANY)
    mem_bank = optional_prop(kinds.I32)
    aligned = prop(kinds.BOOL, True)
    result = result(RANKED_MEMREF)

    @classmethod
    def parse_initial_value(cls, parser: Parser, draft: Draft) -> None:
        if parser.accept("="):
            draft.properties["initial_value"] = parse_initial_value(parser, *draft.types["result"])

    def print_initial_value(self, printer: Printer) -> None:
        if self.initial_value is not None:
            printer.write("= " + printer.untyped(self.initial_value))

    def fits_syntax(self) -> bool:
        value = self.initial_value
        return super().fits_syntax() and (value is None or fills(value, self.result.type))


class ExternalBuffer(Op):
    name = "aie.external_buffer"
    syntax = "attr-dict : type($result)"
    sym_name = optional_prop(kinds.STRING)
    address = optional_prop(kinds.I64)
    result = result(RANKED_MEMREF)

    def result_names(self) -> Sequence[str]:
        return [self.sym_name or ""]


class Lock(TileElement):
    name = "aie.lock"
    syntax = "($tile`, $lock_id`) attr-dict"
    lock_id = optional_prop(kinds.I32, key="lockID")
    init = optional_prop(kinds.I32)
    sym_name = optional_prop(kinds.STRING)
    result = result(INDEX)


class Spelled(Op):
    """An op whose numbers were attributes until July 2026, and are operands since."""

    def constant(self, field: str) -> int | None:
        """A field's value as an unsigned number; None if it is absent or not a constant."""
        value = getattr(self, field, None)
        if not isinstance(value, SSAValue):
            return None if value is None else int(value) & 0xFFFF_FFFF
        number = constant_value(value)
        return None if number is None else number % (1 << getattr(value.type, "bitwidth", 64))


class AnyUseLock(Spelled):
    """Its `value` is read with `constant`."""

    lock = operand(INDEX)
    action = prop(LOCK_ACTION)
    blocking = optional_prop(kinds.Enum("NonBlocking Blocking"))
    acq_en = implied_prop(kinds.BOOL, True)


class UseLock(AnyUseLock):
    name = "aie.use_lock"
    syntax = "($lock, $action, $value`, $blocking`) attr-dict"
    value = operand(i32)


class OldUseLock(AnyUseLock):
    name = UseLock.name
    syntax = "($lock, $action`, $value``, $blocking`) attr-dict"
    value = optional_prop(kinds.I32)


class _Switch(TileElement):
    syntax = "($tile) $body attr-dict"
    body = region(End.name)
    result = result(INDEX)


class Switchbox(_Switch):
    name = "aie.switchbox"


class ShimMux(_Switch):
    name = "aie.shim_mux"


class _Route(Op):
    source_bundle = prop(BUNDLE)
    source_channel = prop(kinds.I32)
    dest_bundle = prop(BUNDLE)
    dest_channel = prop(kinds.I32)


class Connect(_Route):
    name = "aie.connect"
    syntax = "<$source_bundle : $source_channel, $dest_bundle : $dest_channel> attr-dict"
    parents = (Switchbox.name, ShimMux.name)


class AmSel(Op):
    name = "aie.amsel"
    syntax = "<$arbiter> ($msel) attr-dict"
    parents = (Switchbox.name,)
    arbiter = prop(kinds.I8, key="arbiterID")
    msel = prop(kinds.I8)
    result = result(INDEX)


class MasterSet(Op):
    name = "aie.masterset"
    syntax = "($dest_bundle : $dest_channel, $amsels) attr-dict"
    parents = (Switchbox.name,)
    dest_bundle = prop(BUNDLE)
    dest_channel = prop(kinds.I32)
    keep_pkt_header = optional_prop(kinds.BOOL)
    amsels = operands(INDEX)
    result = result(INDEX)


class PacketRules(Op):
    name = "aie.packet_rules"
    syntax = "($source_bundle : $source_channel) $body attr-dict"
    source_bundle = prop(BUNDLE)
    source_channel = prop(kinds.I32)
    body = region(End.name)


class Rule(Op):
    name = "aie.rule"
    syntax = "($mask, $value, $amsel) attr-dict"
    parents = (PacketRules.name,)
    mask = prop(kinds.I8)
    value = prop(kinds.I8)
    amsel = operand(INDEX)


class ConfigureCascade(Op):
    name = "aie.configure_cascade"
    syntax = "($tile, $input_dir, $output_dir) attr-dict"
    parents = (Device.name,)
    tile = operand(INDEX)
    input_dir = prop(CASCADE_DIRECTION, key="inputDir")
    output_dir = prop(CASCADE_DIRECTION, key="outputDir")


class TilePort(Op):
    syntax = "<$tile, $bundle : $channel> attr-dict"
    tile = operand(INDEX)
    bundle = prop(BUNDLE)
    channel = prop(kinds.I32)


_ENDS = {"source": operand(INDEX), "dest": operand(INDEX)}
define(
    "aie.flow",
    "($source, $source_bundle : $source_channel, $dest, $dest_bundle : $dest_channel) attr-dict",
    _Route,
    **_ENDS,
)
define(
    "aie.wire",
    "($source : $source_bundle, $dest : $dest_bundle) attr-dict",
    **_ENDS,
    source_bundle=prop(BUNDLE),
    dest_bundle=prop(BUNDLE),
)
define("aie.cascade_flow", "($source, $dest) attr-dict", **_ENDS)
define(
    "aie.packet_flow",
    "($ID) $ports attr-dict",
    ID=prop(kinds.I8),
    keep_pkt_header=optional_prop(kinds.BOOL),
    priority_route=optional_prop(kinds.BOOL),
    ports=region(End.name),
)
define("aie.packet_source", None, TilePort, parents=("aie.packet_flow",))
define("aie.packet_dest", None, TilePort, parents=("aie.packet_flow",))
define(
    "aie.shim_switchbox",
    "($col) $body attr-dict",
    col=prop(kinds.I32),
    body=region(End.name),
    result=result(INDEX),
)
define("aie.plio", "($col) attr-dict", col=prop(kinds.I32), result=result(INDEX))
define("aie.event", "($val) attr-dict", val=prop(kinds.I32))
define("aie.debug", "($value : type($value)) attr-dict", value=operand())
define("aie.put_cascade", "($value : type($value)) attr-dict", value=operand())
define("aie.get_cascade", "() attr-dict : type($result)", result=result())
define(
    "aie.get_stream",
    "($channel : type($channel)) attr-dict : type($result)",
    channel=operand(INTEGER),
    result=result(),
)
define(
    "aie.put_stream",
    "($channel : type($channel), $value : type($value)) attr-dict",
    channel=operand(INTEGER),
    value=operand(),
)
