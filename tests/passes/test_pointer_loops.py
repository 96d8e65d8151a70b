"""The pointer-loop pass: what it converts, and that programs still print the same."""

import re

import pytest

from aiekit.driver import opt
from passes.loop_programs import Program, link

PASS = "aie-vector-to-pointer-loops"
POINTER = "!ptr.ptr<#ptr.generic_space>"
M = "memref<64xi32>"
LOAD = f"%v = vector.load %m[%p] : {M}, vector<4xi32>\nvector.print %v : vector<4xi32>"
STEP = "%n = arith.addi %p, %c4 : index"


def main(body=f"{LOAD}\n{STEP}", *, before="", after="", element="i32", carried=("p",)):
    """A program with `%m[k] = k`, whose loop carries `%p` and `%q`, and yields `%n` and `%o`."""
    types = ", ".join(["index"] * len(carried))
    starts = ", ".join(f"%{name} = %c8" for name in carried)
    value = "%k" if element == "index" else "%x"
    return f"""func.func @main() {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %c8 = arith.constant 8 : index
  %c64 = arith.constant 64 : index
  %m = memref.alloca() : memref<64x{element}>
  scf.for %k = %c0 to %c64 step %c1 {{
    {f"%x = arith.index_cast %k : index to {element}" if value == "%x" else ""}
    memref.store {value}, %m[%k] : memref<64x{element}>
  }}
  {before}
  %r:{len(carried)} = scf.for %i = %c0 to %c3 step %c1 iter_args({starts}) -> ({types}) {{
    {body}
    scf.yield {", ".join(["%n", "%o"][: len(carried)])} : {types}
  }}
  {after}
  return
}}"""


def kernel(memref, vector="vector<1xi32>", start="%s", step="%d", before=""):
    """A loop over an argument, for types that need not run."""
    return f"""func.func @f(%m: {memref}, %s: index, %d: index) {{
  {before}
  %r = scf.for %i = %s to %d step %d iter_args(%p = {start}) -> (index) {{
    %v = vector.load %m[%p] : {memref}, {vector}
    %n = arith.addi %p, {step} : index
    scf.yield %n : index
  }}
  return
}}"""


def pointers(printed):
    """For each loop that carries values, which of them are pointers."""
    loops = re.findall(r"iter_args\(.*\) -> \((.*)\) \{", printed)
    return [[type == POINTER for type in types.split(", ")] for types in loops]


def convert(text):
    converted = opt(text, PASS)
    assert opt(converted, PASS) == converted
    return converted


def first_lanes(printed):
    return [int(lane) for lane in re.findall(r"\( (\d+)", printed)]


def test_upstream_lit_test(corpus, run_lit):
    run_lit(corpus / "data/lit/pointer-loops/aie-vector-to-pointer-loops.mlir")


@pytest.mark.parametrize("batch", range(4))
def test_random_programs_print_the_same(execute, batch):
    programs = [Program(seed) for seed in range(50 * batch, 50 * batch + 50)]
    text = link(programs)
    converted = convert(text)
    assert pointers(converted) == [program.pointers for program in programs]
    assert execute(converted).splitlines() == execute(text).splitlines()


def test_random_loops_that_cannot_convert_stay_exactly_as_they_were():
    programs = [program for program in map(Program, range(200)) if not any(program.pointers)]
    assert len(programs) >= 30
    text = link(programs)
    options = {"generic": True, "debuginfo": True}
    assert opt(text, PASS, **options) == opt(text, **options)


def test_the_whole_rewrite():
    generic = "memref<64xi32, #ptr.generic_space>"
    assert [line.strip() for line in convert(kernel(M)).splitlines()[2:-3]] == [
        f"%0 = builtin.unrealized_conversion_cast %arg0 : {M} to {generic}",
        f"%1 = ptr.to_ptr %0 : {generic} -> <#ptr.generic_space>",
        "%c4 = arith.constant 4 : index",
        "%2 = arith.muli %arg1, %c4 : index",
        f"%3 = ptr.ptr_add %1, %2 : {POINTER}, index",
        "%4 = arith.muli %arg2, %c4 : index",
        "%c0 = arith.constant 0 : index",
        f"%5 = scf.for %arg3 = %arg1 to %arg2 step %arg2 iter_args(%arg4 = %3) -> ({POINTER}) {{",
        f"%6 = ptr.get_metadata %0 : {generic}",
        f"%7 = ptr.from_ptr %arg4 metadata %6 : <#ptr.generic_space> -> {generic}",
        f"%8 = vector.load %7[%c0] : {generic}, vector<1xi32>",
        f"%9 = ptr.ptr_add %arg4, %4 : {POINTER}, index",
        f"scf.yield %9 : {POINTER}",
        "}",
    ]


def through(view, type):
    load = f"%v = vector.load %w[%p] : {type}, vector<1xi32>\nvector.print %v : vector<1xi32>"
    return main(f"{load}\n{STEP}", before=f"%w = {view} : {M} to {type}")


def one_lane(element):
    vector = f"vector<1x{element}>"
    load = f"%v = vector.load %m[%p] : memref<64x{element}>, {vector}\nvector.print %v : {vector}"
    return main(f"{load}\n{STEP}", element=element)


Q_LOAD = LOAD.replace("%v ", "%u ").replace("%p", "%q")
Q_STEP = "%o = arith.addi %q, %c1 : index"
BOTH = f"{LOAD}\n{STEP}\n{Q_LOAD}\n{Q_STEP}"
PQ = ("p", "q")
# Name: (program, which carried values convert, the first lane of each vector it prints).
CASES = {
    "i24": (one_lane("i24"), [False], [8, 12, 16]),
    "i48": (one_lane("i48"), [False], [8, 12, 16]),
    "index elements": (one_lane("index"), [False], [8, 12, 16]),
    "stride of two": (
        through("memref.subview %m[0] [32] [2]", "memref<32xi32, strided<[2]>>"),
        [False],
        [16, 24, 32],
    ),
    "unknown stride": (
        through("memref.subview %m[0] [20] [%c3]", "memref<20xi32, strided<[?]>>"),
        [False],
        [24, 36, 48],
    ),
    "dynamic offset": (
        through("memref.subview %m[%c3] [32] [1]", "memref<32xi32, strided<[1], offset: ?>>"),
        [True],
        [11, 15, 19],
    ),
    "affine offset": (
        through("memref.subview %m[5] [32] [1]", "memref<32xi32, affine_map<(d0) -> (d0 + 5)>>"),
        [True],
        [13, 17, 21],
    ),
    "affine stride": (
        through("memref.subview %m[0] [32] [2]", "memref<32xi32, affine_map<(d0) -> (d0 * 2)>>"),
        [False],
        [16, 24, 32],
    ),
    "rank-0 load beside": (
        main(
            f"%s = vector.load %z[] : memref<i32>, vector<i32>\n{LOAD}\n{STEP}",
            before="%z = memref.alloca() : memref<i32>",
        ),
        [True],
        [8, 12, 16],
    ),
    "rank-2 load at the index": (
        main(
            f"{LOAD}\n%s = vector.load %z[%c0, %p] : memref<2x32xi32>, vector<4xi32>\n{STEP}",
            before="%z = memref.alloca() : memref<2x32xi32>",
        ),
        [False],
        [8, 12, 16],
    ),
    "step first": (main(f"{STEP}\n{LOAD.replace('%p', '%n')}"), [True], [12, 16, 20]),
    "backwards": (main(f"{LOAD}\n%n = arith.subi %p, %c3 : index"), [True], [8, 5, 2]),
    "mirrored": (main(f"{LOAD}\n%n = arith.subi %c8, %p : index"), [False], [8, 0, 8]),
    "growing step": (main(f"{LOAD}\n%n = arith.addi %i, %p : index"), [True], [8, 8, 9]),
    "two on one buffer": (main(BOTH, carried=PQ), [True, True], [8, 8, 12, 9, 16, 10]),
    "one result used": (
        main(BOTH, carried=PQ, after="vector.print %r#0 : index"),
        [False, True],
        [8, 8, 12, 9, 16, 10],
    ),
    "carried step": (
        main(f"{LOAD}\n%n = arith.addi %q, %p : index\n{Q_STEP}", carried=PQ),
        [True, False],
        [8, 16, 25],
    ),
    "step that is an address too": (
        main(f"{LOAD}\n{Q_LOAD}\n{Q_STEP}\n%n = arith.addi %p, %o : index", carried=PQ),
        [False, False],
        [8, 8, 17, 9, 27, 10],
    ),
    "swapped": (
        main(
            f"{LOAD}\n{Q_LOAD}\n%o = arith.addi %p, %c4 : index\n%n = arith.addi %q, %c1 : index",
            carried=PQ,
        ),
        [False, False],
        [8, 8, 9, 12, 13, 13],
    ),
    "added to itself late": (
        main(f"{LOAD}\n%t = arith.addi %p, %c1 : index\n%n = arith.addi %p, %t : index"),
        [False],
        [8, 17, 35],
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_which_indices_convert(name):
    text, expected, _ = CASES[name]
    converted = convert(text)
    assert pointers(converted) == [expected]
    assert any(expected) or converted == opt(text)


@pytest.mark.parametrize("name", CASES)
def test_what_the_converted_program_reads(execute, name):
    text, _, lanes = CASES[name]
    assert first_lanes(execute(opt(text, PASS))) == lanes


@pytest.mark.parametrize(
    ("memref", "vector"),
    [
        ("memref<8xvector<4xi32>>", "vector<4xi32>"),
        ("memref<8xi1>", "vector<1xi1>"),
        ("memref<8xi4>", "vector<1xi4>"),
        ("memref<8xi128>", "vector<1xi128>"),
        ("memref<8xtf32>", "vector<1xtf32>"),
        ("memref<8xi32, strided<[-1], offset: 7>>", "vector<1xi32>"),
        ("memref<8xi32, strided<[2]>>", "vector<i32>"),
        ("memref<8xi32, affine_map<(d0)[s0] -> (d0 * s0)>>", "vector<1xi32>"),
        ("memref<8xi32, affine_map<(d0) -> (d0 mod 4)>>", "vector<1xi32>"),
        ("memref<8xi32, affine_map<(d0) -> (d0, d0)>>", "vector<1xi32>"),
    ],
)
def test_buffers_without_a_sure_step_are_left_alone(memref, vector):
    text = kernel(memref, vector)
    assert opt(text, PASS) == opt(text)


@pytest.mark.parametrize(
    ("memref", "casts"),
    [
        ("memref<?xui32, 2 : i32>", 1),
        ("memref<8xsi32, affine_map<(d0)[s0] -> (d0 + s0)>>", 1),
        ("memref<8xf32, #ptr.generic_space>", 0),
    ],
)
def test_other_spaces_and_signs_convert(real_mlir_opt, memref, casts):
    converted = convert(kernel(memref, f"vector<2x{re.search('x([a-z]+32)', memref)[1]}>"))
    assert pointers(real_mlir_opt(converted)) == [[True]]
    assert converted.count("unrealized_conversion_cast") == casts


def test_a_carried_buffer_is_left_alone():
    text = f"""func.func @f(%a: {M}, %b: {M}, %s: index) {{
      %r:2 = scf.for %i = %s to %s step %s iter_args(%p = %s, %m = %a) -> (index, {M}) {{
        {LOAD}
        scf.yield %p, %b : index, {M}
      }}
      return
    }}"""
    assert opt(text, PASS) == opt(text)


def test_an_inner_loop_starts_from_an_outer_index(execute):
    inner = f"""%t = scf.for %j = %c0 to %c3 step %c1 iter_args(%q = %p) -> (index) {{
        {Q_LOAD}
        %o = arith.addi %q, %p : index
        scf.yield %o : index
    }}"""
    converted = convert(main(f"{inner}\n{STEP}"))
    assert pointers(converted) == [[False], [True]]
    assert first_lanes(execute(converted)) == [8, 16, 24, 12, 24, 36, 16, 32, 48]


def test_attributes_and_locations_are_kept(real_mlir_opt):
    hints = "{alignment = 16 : i64, nontemporal = true, tag}"
    text = f"""func.func @f(%m: {M}, %s: index) {{
      %r = "scf.for"(%s, %s, %s, %s) <{{unsignedCmp}}> ({{
      ^body(%i: index, %p: index loc("carried")):
        %v = vector.load %m[%p] {hints} : {M}, vector<4xi32> loc("load")
        vector.store %v, %m[%p] {hints} : {M}, vector<4xi32> loc("store")
        %n = arith.addi %p, %i {{step}} : index loc("step")
        scf.yield {{last}} %n : index loc("yield")
      }}) {{mark = 1}} : (index, index, index, index) -> index loc("loop")
      return
    }}"""
    ours = opt(text, PASS, generic=True, debuginfo=True)
    flags = ["--mlir-print-debuginfo", "--mlir-print-local-scope"]
    printed = real_mlir_opt(ours, *flags)
    for line in [
        r'ptr.to_ptr .* loc\("loop"\)',
        r"scf.for unsigned ",
        r'ptr.from_ptr .* loc\("load"\)',
        rf'vector.load .*\[%c0\] {hints} .* loc\("load"\)',
        rf'vector.store .*\[%c0\] {hints} .* loc\("store"\)',
        r'ptr.ptr_add .* \{step\} .* loc\("step"\)',
        r'scf.yield \{last\} .* loc\("yield"\)',
        r'\} \{mark = 1 : i64\} loc\("loop"\)',
    ]:
        assert re.search(line, printed), line
    assert f'{POINTER} loc("carried")' in ours


def test_one_address_for_each_buffer_and_no_constant_twice():
    converted = convert(main(BOTH, carried=PQ))
    assert converted.count("ptr.to_ptr") == 1
    constants = re.findall(r"arith.constant (\d+)", converted)
    assert constants == ["0", "1", "3", "4", "8", "64", "32", "16"]


def test_constants_are_reused_only_where_they_are_visible(real_mlir_opt):
    loop = "\n".join(kernel(M).splitlines()[1:-2])
    text = f"""func.func @f(%m: {M}, %s: index, %d: index, %c: i1) {{
      cf.cond_br %c, ^left, ^right
    ^left:
      %zero = arith.constant 0 : index
      return
    ^right:
      scf.if %c {{ {loop} }} else {{ {loop} }}
      {loop}
      %late = arith.constant 0 : index
      return
    }}"""
    assert pointers(real_mlir_opt(convert(text))) == [[True]] * 3


def test_a_core_gets_constants_of_its_own():
    loop = "\n".join(kernel(M, start="%s", step="%s").splitlines()[1:-2])
    text = f"""aie.device(npu2) {{
      %outer = arith.constant 0 : index
      %tile = aie.tile(0, 2)
      %m = aie.buffer(%tile) : {M}
      aie.core(%tile) {{
        %s = arith.constant 1 : index
        %d = arith.constant 2 : index
        {loop}
        aie.end
      }}
    }}"""
    converted = convert(text)
    assert "arith.constant 0 " in converted.partition("aie.core")[2]
    assert opt(text, f"builtin.module(aie.device({PASS}))") == converted


def test_a_constant_product_wraps_like_an_index():
    before = f"%big = arith.constant {(1 << 62) + 3} : index"
    assert "arith.constant 12 : index" in convert(kernel(M, step="%big", before=before))
