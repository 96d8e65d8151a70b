"""What the reader accepts, and what it says about the rest."""

import pickle

import pytest

from aiekit import Error
from aiekit.driver import MlirError, opt

CLEAN = """// a comment
func.func @f(%a: i32) -> i32 {
  %0 = arith.addi %a, %a : i32
  return %0 : i32
}
"""


def complaint(text):
    with pytest.raises(MlirError) as caught:
        opt(text, filename="in.mlir")
    return str(caught.value)


def in_function(body, arguments="%a: i32, %v: vector<4xi32>, %m: memref<4xi32>, %i: index"):
    return f"func.func @f({arguments}) {{\n{body}\nreturn\n}}"


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "\ufeff" + CLEAN,
        CLEAN.rstrip(),
        CLEAN.replace("comment", "commentaire écrit à la main"),
    ],
)
def test_a_file_as_editors_save_it_reads_like_the_clean_one(saved):
    assert opt(saved, debuginfo=True) == opt(CLEAN, debuginfo=True)


def test_a_diagnostic_has_the_place_the_line_and_a_caret():
    with pytest.raises(Error) as caught:
        opt("\ufeff" + CLEAN.replace("%a, %a", "%a, %b").replace("\n", "\r\n"), filename="in.mlir")
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.file, error.line, error.column) == ("in.mlir", 3, 23)
    assert str(error).splitlines() == [
        "in.mlir:3:23: error: use of undeclared SSA value name '%b'",
        "  %0 = arith.addi %a, %b : i32",
        "                      ^",
    ]


def test_an_op_with_its_own_location_is_reported_where_it_is_written_and_there():
    lines = complaint('\naie.tile(-1, 0) loc("design.py":7:3)').splitlines()
    assert lines[0].startswith("in.mlir:2:1: error: 'aie.tile' op ")
    assert lines[3].startswith("design.py:7:3: note: ")


def test_a_diagnostic_shows_no_control_characters_and_only_part_of_a_long_line():
    text = complaint(f'"a.b"() {{x = "\x1b[2J{"y" * 5000}\x1b[2J", z = }} : () -> ()')
    assert "\x1b" not in text
    _, line, caret = text.splitlines()
    assert len(line) <= 160
    assert line[caret.index("^")] == "}"


def test_unknown_ops_types_and_attributes_pass_through_in_generic_form():
    text = """module {
  %0:2 = "other.source"() <{kind = #other<odd [1, "}"]>}> {flag} : () -> (!other.t<a -> b>, i1)
  "other.graph"() ({
    %1 = "other.use"(%2, %0#0) : (i8, !other.t<a -> b>) -> i8
    %2 = "other.use"(%1) : (i8) -> i8
  }, {
  ^bb0(%arg0: i8):
    "other.jump"()[^bb1] : () -> ()
  ^bb1:  // pred: ^bb0
    "other.stop"() : () -> ()
  }, {
  }) : () -> ()
}
{-# dialect_resources: {builtin: {blob: "0x0400000001000000"}} #-}"""
    assert opt(text).strip() == text


def test_unknown_custom_syntax_names_the_op_and_the_way_out():
    first = complaint("module {\n  %0 = hw.constant 1 : i8\n}").splitlines()[0]
    assert first.startswith("in.mlir:2:8: error: custom op 'hw.constant' is unknown")
    assert "--mlir-print-op-generic" in first


def test_an_alias_inside_an_unknown_attribute_is_written_out():
    text = '#a = #x.a<1>\n!t = i8\n"x.op"() {b = #x.b<#a, "#a", !t>} : () -> ()'
    assert '#x.b<#x.a<1>, "#a", i8>' in opt(text)


def test_a_comparison_in_an_affine_set_is_not_a_bracket():
    attribute = "affine_set<(d0) : (d0 <= 5, d0 >= 1)>"
    assert attribute in opt(f'"x.op"() {{set = {attribute}}} : () -> ()')


def test_names_that_differ_only_in_a_suffix_stay_apart():
    buffers = "".join(
        f'%b{index} = aie.buffer(%t) {{sym_name = "{name}"}} : memref<1xi8>\n'
        for index, name in enumerate(["a", "a_0", "tile_0_2", "0 %\\22"])
    )
    printed = opt(f"aie.device(npu1) {{ %t = aie.tile(0, 2)\n{buffers} }}")
    names = [line.split()[0] for line in printed.splitlines() if " = aie." in line]
    assert names == ["%tile_0_2", "%a", "%a_0", "%tile_0_2_0", "%_0_2522"]


@pytest.mark.parametrize(
    ("written", "start"),
    [('"f":1', '"f":1:0'), ('"f":1:2 to 3:4', '"f":1:2'), ('"f":1:2 to :4', '"f":1:2')],
)
def test_a_range_keeps_its_start(written, start):
    assert f"loc({start})" in opt(f"module {{}} loc({written})", debuginfo=True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("module {", "1:9: error: expected an operation or '}', but the input ends"),
        ('"a.b"() {x = "open} : () -> ()', "1:14: error: this string is not closed"),
        ("module {} \u201c", "1:11: error: unexpected character '\u201c' (U+201C)"),
        ("\x1b[1mmodule {}", "1:1: error: unexpected terminal colour code"),
        ("m\0o\0d\0", "1:2: error: this is not UTF-8 text"),
        ('"a.b"() {x, x} : () -> ()', "duplicate key 'x'"),
        ("arith.constant 256 : i8", "integer 256 does not fit in i8"),
        ("arith.constant 1.5 : i8", "expected an integer"),
        ("arith.constant dense<[1, 300]> : vector<2xi8>", "integer 300 does not fit in i8"),
        ("arith.constant dense<[1, 2]> : vector<3xi8>", "has the shape [2]"),
        ("arith.constant dense<[[1], [1, 2]]> : vector<2x2xi8>", "differ in length"),
        ('arith.constant dense<"0x010203"> : vector<2xi16>', "3 bytes of data do not fill"),
        ("module {} loc(#nowhere)", "undefined symbol alias id 'nowhere'"),
        ("module {} loc(#a)\n#a = loc(#a)", "undefined symbol alias id 'a'"),
        ("aie.device(npu3) {}", "expected one of xcvc1902"),
        ("aie.tile(0, 4294967296)", "does not fit in i32"),
        ('"aie.tile"() <{col = 0 : i32}> : () -> index', "'aie.tile' op requires attribute 'row'"),
        ('"aie.tile"() <{col = 0, row = 0}> : () -> index', "'col' must be an integer of type i32"),
        ("aie.connect<DMA : 0, North : 0>", "expects parent op to be one of 'aie.switchbox"),
        ("%a, %b = aie.tile(0, 0)", "defines 1 results but was provided 2"),
        ("func.func private @f()\nfunc.func private @f()", "2:1: error: redefinition of symbol"),
        ("func.func @f() { arith.constant 1 : i8 }", "block with no terminator"),
        ("func.func @f() -> i8 { return }", "do not match the result types of @f"),
        ("%c = arith.constant 1 : i8\n" + in_function("arith.addi %c, %c : i8"), "outside the"),
        (in_function("%a = arith.constant 1 : i8"), "redefinition of SSA value '%a'"),
        (in_function("arith.addi %a, %a : i8"), "'i8' vs 'i32'"),
        (in_function("arith.addi %a#1, %a : i32"), "'%a' has no result #1"),
        (in_function("arith.addf %a, %a : i32"), "must be floating-point-like"),
        (in_function("%x = arith.addi %x, %a : i32"), "operand #0 does not dominate this use"),
        (in_function("cf.br ^none\n^other:"), "reference to an undefined block '^none'"),
        (in_function("return"), "must be the last operation"),
        (in_function("func.call @g() : () -> ()"), "'g' does not reference a valid function"),
        (in_function("memref.get_global @g : memref<1xi8>"), "not reference a valid global"),
        (in_function("memref.load %m[%i, %i] : memref<4xi32>"), "requires 1 indices"),
        (in_function("vector.shuffle %v, %v [8] : vector<4xi32>, vector<4xi32>"), "out of range"),
        (in_function("vector.extract %v[4] : i32 from vector<4xi32>"), "position 4 is outside"),
        (in_function("aievec.shuffle %v [t32_4x4] : vector<4xi32>"), "vectors of 512 bits"),
        (in_function("aievec.shuffle %v [t32_16x2_lo] : vector<4xi32>"), "a second operand"),
        (
            in_function("scf.for %k = %i to %i step %i iter_args(%x = %a) -> i32 {}"),
            "must yield 1 values",
        ),
        (
            in_function(
                "cf.cond_br %c, ^one, ^join\n^one:\n%x = arith.constant 1 : i8\ncf.br ^join\n"
                "^join:\narith.addi %x, %x : i8",
                "%c: i1",
            ),
            "7:1: error: operand #0 does not dominate this use",
        ),
    ],
)
def test_bad_input_is_refused_with_the_cause(text, message):
    assert message in complaint(text)
