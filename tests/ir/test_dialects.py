"""The mlir-aie dialects, for which there is no oracle here but the corpus."""

from pathlib import Path

import pytest

from aiekit.driver import MlirError, opt
from aiekit.ir.declare import registry
from aiekit.ir.declare.op import DECLARED
from aiekit.ir.declare.registry import DIALECTS
from aiekit.ir.dialects.aie import aie, aie_dma, aiex
from aiekit.ir.parsing import parse_module
from aiekit.ir.read.source import Source

CASES = Path(__file__).with_name("cases")
TESTED_WITH_THEIR_PASSES = ("handshake", "ptr", "memref.dma_")


def case(name):
    return (CASES / f"{name}.mlir").read_text(encoding="utf-8")


def ops_of(text, cls):
    return [op for op in parse_module(Source(text)).walk() if isinstance(op, cls)]


def in_device(body):
    return f"aie.device(npu2) {{\n%t = aie.tile(0, 2)\n{body}\n}}"


def in_sequence(body):
    return in_device(f"aie.runtime_sequence(%n: i32) {{\n{body}\n}}")


@pytest.mark.parametrize("name", ["aie", "aievec", "older"])
def test_custom_syntax_comes_back_from_the_generic_form(name):
    printed = opt(opt(case(name), generic=True))
    assert [line.rstrip() for line in printed.strip().splitlines()] == case(name).splitlines()[2:]


def test_the_cases_hold_every_spelling_of_every_op():
    for dialect in DIALECTS:
        registry.spellings(dialect)
    seen = {type(op) for path in CASES.iterdir() for op in ops_of(case(path.stem), object)}
    declared = [cls for classes in DECLARED.values() for cls in classes]
    unseen = [cls.name for cls in declared if cls not in seen]
    assert [name for name in unseen if not name.startswith(TESTED_WITH_THEIR_PASSES)] == []


def test_every_op_in_the_census_of_real_files_has_custom_syntax(corpus):
    rows = (corpus / "data/op-census.tsv").read_text(encoding="utf-8").splitlines()[1:]
    names = [row.split("\t")[0] for row in rows]
    assert [
        name for name in names if not any(s.has_syntax() for s in registry.spellings(name))
    ] == []


def test_enums_and_defaults_are_stored_as_upstream_stores_them():
    generic = opt(case("aie"), generic=True)
    for expected in (
        '<{device = 8 : i32, sym_name = "physical"}>',
        '<{device = 4 : i32, sym_name = "main"}>',
        "<{inputDir = 5 : i32, outputDir = 6 : i32}>",
        "<{ID = -1 : i8, keep_pkt_header = true}>",
        "<{acq_en = false, action = 2 : i32, blocking = 0 : i32}>",
        "operandSegmentSizes = array<i32: 1, 1, 0, 1, 0>, static_len = 2 : i32",
        "#aie<bd_pad_layout_array[<const_pad_before = 2, const_pad_after = 4>]>",
        "#aie<bd_dim_layout_array_array[[], [<size = 1, stride = 2>]]>",
    ):
        assert expected in generic


@pytest.mark.parametrize("generic", [False, True])
def test_both_spellings_of_a_write_give_the_same_numbers(generic):
    text = in_sequence("""
        %a = arith.constant 119300 : i32
        %v = arith.constant -2147483647 : i32
        aiex.npu.write32(%a, %v) : i32, i32
        aiex.npu.write32 {address = 119300 : ui32, value = 2147483649 : ui32}
        aiex.npu.write32(%a, %n) : i32, i32""")
    writes = ops_of(opt(text, generic=generic), aiex.AnyWrite32)
    numbers = [(op.constant("address"), op.constant("value")) for op in writes]
    assert numbers == [(119300, 0x8000_0001), (119300, 0x8000_0001), (119300, None)]


@pytest.mark.parametrize("generic", [False, True])
def test_both_spellings_of_a_descriptor_and_a_lock_give_the_same_numbers(generic):
    text = in_device("""
        %b = aie.buffer(%t) : memref<16xi32>
        %l = aie.lock(%t)
        aie.mem(%t) {
          %two = arith.constant 2 : i32
          %four = arith.constant 4 : i64
          aie.use_lock(%l, Release, %two)
          aie.use_lock(%l, "Release", 2)
          aie.dma_bd(%b : memref<16xi32> offset = %two len = 8 sizes = [2, %four] strides = [4, 1])
          aie.dma_bd(%b : memref<16xi32>, 2, 8, [<size = 2, stride = 4>, <stride = 1, size = 4>])
          aie.end
        }""")
    text = opt(text, generic=generic)
    found = [
        (op.offset_elems(), op.len_elems(), op.dims()) for op in ops_of(text, aie_dma.AnyDmaBd)
    ]
    assert found == [(2, 8, [(2, 4), (4, 1)])] * 2
    assert [op.constant("value") for op in ops_of(text, aie.AnyUseLock)] == [2, 2]


def test_a_fault_in_todays_spelling_is_not_hidden_by_the_older_one():
    with pytest.raises(MlirError, match="'%n' expects different type"):
        opt(in_sequence("aiex.npu.write32(%n, %n) : i32, i64"))


def test_a_property_from_a_later_release_is_kept():
    tile = '"aie.tile"() <{col = 1 : i32, later = 5 : i8, row = 2 : i32}> : () -> index'
    assert tile in opt(in_device(tile))


def test_a_carried_op_with_other_fields_passes_through():
    push = '"aiex.dma_bd_pool_push"() <{later = true}> : () -> ()'
    assert push in opt(in_sequence(push))


def test_an_op_that_we_lower_must_have_its_fields():
    with pytest.raises(MlirError, match="expected 1 operands"):
        opt(in_sequence('"aiex.dma_free_task"() : () -> ()'))


def test_a_buffer_whose_value_has_another_type_keeps_it():
    buffer = "aie.buffer(%t) {initial_value = dense<[1, 2]> : tensor<2xi16>} : memref<1xi32>"
    assert "dense<[1, 2]> : tensor<2xi16>" in opt(in_device(buffer))
