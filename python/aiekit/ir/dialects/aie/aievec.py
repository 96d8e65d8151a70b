"""The aievec dialect: the vector unit's own operations."""

from __future__ import annotations

from math import prod

from xdsl.dialects.builtin import i32
from xdsl.ir import Attribute

from aiekit.hw.modes import modes_of
from aiekit.ir.declare import kinds
from aiekit.ir.declare.fields import like, operand, operands, optional_operand, prop, result
from aiekit.ir.declare.op import Op, define
from aiekit.ir.declare.symbols import Symbols
from aiekit.ir.declare.template import Draft
from aiekit.ir.declare.type_rules import INTEGER, RANKED, VECTOR, element, shape
from aiekit.ir.read.parser import Parser
from aiekit.ir.values.attributes import INDEX
from aiekit.ir.write.printer import Printer

_MODES = modes_of("aie2") | modes_of("aie2p")
_MODE = kinds.Keyword("#aievec<mode[{}]>", " ".join(_MODES))


class _Explicit(Op):
    """Upstream's reader needs these ops' properties in the dictionary, even at their defaults."""

    def unspoken(self, *spoken: str) -> dict[str, Attribute]:
        shown = {key: self.properties[key] for key in self.shape.fillers if key != "fmsub"}
        return super().unspoken(*spoken) | shown


class _Conversion(_Explicit):
    syntax = "$source attr-dict : type($source), type($result)"
    source = operand(VECTOR)
    result = result(VECTOR)


class Shuffle(Op):
    name = "aievec.shuffle"
    syntax = "$lhs@rhs [$mode] attr-dict : type($result)"
    lhs = operand(like("result"))
    rhs = optional_operand(like("result"))
    mode = prop(_MODE)
    result = result(VECTOR)

    @classmethod
    def parse_rhs(cls, parser: Parser, draft: Draft) -> None:
        # Upstream's own tests have a comma with no operand after it.
        if parser.accept(",") and parser.token.text != "[":
            draft.operands["rhs"] = [parser.use()]

    def print_rhs(self, printer: Printer) -> None:
        printer.write(f", {printer.value(self.rhs)}" if self.rhs else "")

    def check(self, symbols: Symbols) -> None:
        mode = _MODES[self.mode]
        if (self.rhs is not None) != (mode.inputs == 2):
            needs = "requires" if self.rhs is None else "does not admit"
            raise self.error(f"shuffle mode '{self.mode}' {needs} a second operand")
        bits = getattr(element(self.result.type), "bitwidth", None)
        if bits != mode.elem_bits:
            raise self.error(
                f"shuffle mode '{self.mode}' requires vectors of {mode.elem_bits}-bit elements"
            )
        if prod(shape(self.result.type)) * bits != 8 * len(mode.permutation):
            raise self.error(f"requires vectors of {8 * len(mode.permutation)} bits")


class Shift(_Explicit):
    name = "aievec.shift"
    syntax = "$lhs, $rhs, $shift attr-dict : type($lhs), type($rhs), type($shift), type($result)"
    lhs = operand(VECTOR)
    rhs = operand(like("lhs"))
    shift = operand(i32)
    is_acc = prop(kinds.BOOL, False, key="isAcc")
    result = result(like("lhs"))


class Sel(Op):
    name = "aievec.sel"
    syntax = "$lhs, $rhs, $sel attr-dict : type($lhs), type($rhs), type($sel), type($result)"
    lhs = operand(VECTOR)
    rhs = operand(like("lhs"))
    sel = operand(INTEGER)
    result = result(like("lhs"))


class Broadcast(_Conversion):
    name = "aievec.broadcast"
    idx = prop(kinds.I8, 0)


class BroadcastScalar(Op):
    name = "aievec.broadcast_scalar"
    syntax = _Conversion.syntax
    source = operand(like("result", element))
    result = result(VECTOR)


class Concat(Op):
    name = "aievec.concat"
    syntax = "$first, $rest attr-dict : type($first), type($result)"
    first = operand(VECTOR)
    rest = operands(like("first"))
    result = result(VECTOR)

    def check(self, symbols: Symbols) -> None:
        if not self.rest:
            raise self.error("must concatenate at least two vectors")


define("aievec.ups", None, _Conversion, shift=prop(kinds.I8, 0))
define("aievec.cast", None, _Conversion, isResAcc=prop(kinds.BOOL, False))
define("aievec.ext", None, _Conversion, index=prop(kinds.I8))
define("aievec.legacyshuffle", None, _Conversion, mode=prop(kinds.I32, 0))
define("aievec.pack", None, _Conversion)
define("aievec.unpack", None, _Conversion)
define(
    "aievec.srs",
    "$source, $shift attr-dict : type($source), type($shift), type($result)",
    source=operand(VECTOR),
    shift=operand(INTEGER),
    sign=prop(kinds.I32, 1),
    result=result(VECTOR),
)
define(
    "aievec.upd",
    "$source[$indices]`, $vector` attr-dict : type($source), type($result)",
    _Explicit,
    source=operand(RANKED),
    indices=operands(INDEX),
    vector=optional_operand(like("result")),
    offset=prop(kinds.I32, 0),
    index=prop(kinds.I8, 0),
    result=result(VECTOR),
)
define(
    "aievec.ext_elem",
    "$source, $index attr-dict : type($source), type($index), type($result)",
    source=operand(VECTOR),
    index=operand(i32),
    result=result(like("source", element)),
)

for _name in ("neg", "bneg", "exp", "tanh", "inv"):
    define(
        f"aievec.{_name}",
        "$source attr-dict : type($result)",
        source=operand(like("result")),
        result=result(),
    )
for _name in ("add_elem", "sub_elem", "min", "max"):
    define(
        f"aievec.{_name}",
        "$lhs, $rhs attr-dict : type($result)",
        lhs=operand(like("result")),
        rhs=operand(like("result")),
        result=result(VECTOR),
    )
for _name in ("matmul", "matmul_aie2p"):
    define(
        f"aievec.{_name}",
        "$lhs, $rhs, $acc attr-dict : type($lhs), type($rhs) into type($acc)",
        **dict.fromkeys(("lhs", "rhs", "acc"), operand(VECTOR)),
        result=result(like("acc")),
    )

_TYPES = " attr-dict : type($lhs), type($rhs), type($result)"
_TWO = {"lhs": operand(VECTOR), "rhs": operand(VECTOR), "result": result()}
_THREE = {**_TWO, "acc": operand(like("result")), "fmsub": prop(kinds.BOOL, False)}
_WINDOW = dict.fromkeys("MN", prop(kinds.I32, 0))

for _name in ("mul_elem", "band", "bor", "bxor"):
    define(f"aievec.{_name}", "$lhs, $rhs" + _TYPES, **_TWO)
define("aievec.cmp", "$lhs, $rhs" + _TYPES, **_TWO, pred=prop(kinds.STRING))
define("aievec.mul_conv", "$lhs, $rhs" + _TYPES, _Explicit, **_TWO, **_WINDOW)
define("aievec.mac_elem", "$lhs, $rhs, $acc" + _TYPES, **_THREE)
define("aievec.fma_conv", "$lhs, $rhs, $acc" + _TYPES, _Explicit, **_THREE, **_WINDOW)


def _lane_selectors(sides: str, *extra: str) -> dict[str, object]:
    parts = ("start", "offsets", "offsets_hi", "square", *extra)
    return {side + part: prop(kinds.STRING, "") for side in sides for part in parts}


# The first generation's ops, which are in a dialect of their own.
define("aievec_aie1.add", "$lhs, $rhs" + _TYPES, **_TWO, **_lane_selectors("xz"))
define("aievec_aie1.sub", "$lhs, $rhs" + _TYPES, **_TWO, **_lane_selectors("xz"))
define("aievec_aie1.mul", "$lhs, $rhs" + _TYPES, **_TWO, **_lane_selectors("xz", "step"))
define("aievec_aie1.mac", "$lhs, $rhs, $acc" + _TYPES, **_THREE, **_lane_selectors("xz", "step"))
define("aievec_aie1.ext", None, _Conversion, index=prop(kinds.I8))


class _FirstGenerationSelect(Op):
    x = operand(VECTOR)
    y = optional_operand(VECTOR)
    select = prop(kinds.STRING, "")
    result = result(VECTOR)

    @classmethod
    def parse_second_type(cls, parser: Parser, draft: Draft) -> None:
        if "y" in draft.operands:
            parser.require(",")
            draft.types["y"] = [parser.parse_type()]

    def print_second_type(self, printer: Printer) -> None:
        printer.write(f", {printer.text(self.y.type)}" if self.y else "")


define(
    "aievec_aie1.select",
    "$x`, $y` attr-dict : type($x)@second_type, type($result)",
    _FirstGenerationSelect,
    **_lane_selectors("xy"),
)
