"""The handshake dialect's memories, and the load and store ports that talk to them."""

from __future__ import annotations

from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType

from aiekit.ir.declare import kinds
from aiekit.ir.declare.fields import operand, operands, prop, result, results
from aiekit.ir.declare.op import define
from aiekit.ir.declare.symbols import Symbols
from aiekit.ir.declare.template import Draft
from aiekit.ir.declare.type_rules import RANKED_MEMREF
from aiekit.ir.dialects.circt.handshake import CONTROL, Unit, quoted
from aiekit.ir.read.parser import Parser
from aiekit.ir.write.printer import Printer

_COUNTS = "[ld = $loads, st = $stores]"
_SIGNATURE = "functional-type($inputs, $outputs)"


class _AnyMemory(Unit):
    loads = prop(kinds.I32, key="ldCount")
    stores = prop(kinds.I32, key="stCount")
    id = prop(kinds.I32)


class Memory(_AnyMemory):
    """Takes data and address for each store, then each load's address.

    Gives each load's data, then a token for each finished store and each finished load.
    """

    name = "handshake.memory"
    syntax = f"{_COUNTS} ($inputs) attr-dict : $type, {_SIGNATURE}"
    type = prop(kinds.Plain(MemRefType, "a ranked memref type"), key="memRefType")
    lsq = prop(kinds.BOOL)
    inputs = operands()
    outputs = results()

    def check(self, symbols: Symbols) -> None:
        sizes, loads, stores = self.type.get_shape(), self.loads, self.stores
        if DYNAMIC_INDEX in sizes:
            raise self.error("memref dimensions for handshake.memory must be static.")
        if len(sizes) != 1:
            raise self.error("memref must have only a single dimension.")
        if min(loads, stores) < 0:
            raise self.error("cannot have a negative number of ports")
        inputs, outputs = self.operand_types, self.result_types
        for noun, found, wanted in (
            ("operands", len(inputs), 2 * stores + loads),
            ("results", len(outputs), stores + 2 * loads),
        ):
            if found != wanted:
                raise self.error(
                    f"number of {noun} {found} does not match number expected of {wanted}"
                    " with 1 address inputs per port"
                )
        if not inputs:
            return
        data, address = self.type.element_type, inputs[1 if stores else 0]
        wrong_data = f"doesn't match memory type {quoted(data)}"
        wrong_address = f"doesn't match address type {quoted(address)}"
        done = outputs[loads:]
        for what, types, type, complaint in (
            ("data type for store", inputs[: 2 * stores : 2], data, wrong_data),
            ("address type for store", inputs[1 : 2 * stores : 2], address, wrong_address),
            ("address type for load", inputs[2 * stores :], address, wrong_address),
            ("data type for load", outputs[:loads], data, wrong_data),
            ("data type for sync port for store", done[:stores], CONTROL, "is not 'none'"),
            ("data type for sync port for load", done[stores:], CONTROL, "is not 'none'"),
        ):
            for port, given in enumerate(types):
                if given != type:
                    raise self.error(f"{what} port {port}:{quoted(given)} {complaint}")


define(
    "handshake.extmemory",
    f"{_COUNTS} ($memref : type($memref)) ($inputs) attr-dict : {_SIGNATURE}",
    _AnyMemory,
    memref=operand(RANKED_MEMREF),
    inputs=operands(),
    outputs=results(),
)


class _Port(Unit):
    """Passes on its data and addresses once `trigger` has a token."""

    syntax = " [$addresses] $data, $trigger attr-dict : @types"
    addresses = operands()
    data = operand()
    trigger = operand(CONTROL)
    data_out = result()
    addresses_out = results()

    @classmethod
    def parse_types(cls, parser: Parser, draft: Draft) -> None:
        *addresses, data = parser.separated(parser.parse_type)
        draft.types.update(
            addresses=addresses, addresses_out=addresses, data=[data], data_out=[data]
        )

    def print_types(self, printer: Printer) -> None:
        printer.write(printer.types([*self.addresses, self.data]))

    def fits_syntax(self) -> bool:
        # CIRCT's syntax for these has no place for attributes or for result types of their own.
        implied = tuple(value.type for value in (self.data, *self.addresses))
        return not self.attributes and self.result_types == implied and super().fits_syntax()

    def check(self, symbols: Symbols) -> None:
        if not self.addresses:
            raise self.error("No addresses were specified")


define("handshake.load", None, _Port, result_names=lambda op: ("dataResult", "addressResults"))
define("handshake.store", None, _Port, result_names=lambda op: ("dataResult", "addressResult"))
