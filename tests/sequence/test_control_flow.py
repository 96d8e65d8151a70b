"""Loops, branches, arithmetic and calls, and the values that `compile` is given for them."""

import random
import re
import subprocess

import numpy as np
import pytest

import aiekit
from aiekit import driver
from sequence.designs import (
    ARGUMENTS,
    BIG,
    bd,
    compiled,
    constants,
    design,
    free,
    refusal,
    rtp,
    task,
    wait,
    written,
)

SCALARS = f"%a: {BIG}, %n: i32, %twice: i1, %unused: f32"
SIZED = (
    constants("i32", zero=0, one=1, row=64)
    + f"""scf.for %i = %zero to %n step %one : i32 {{
      %at = arith.muli %i, %row : i32
      %wide = arith.extsi %n : i32 to i64
      %len = arith.muli %n, %n : i32
      {task("t", bd("offset = %at len = %len sizes = [%wide, %wide] strides = [1024, 1]"))}
      {wait("t")}
    }}
    scf.if %twice {{ {task("u")} }}"""
)


def written_out(n, twice):
    layout = "offset = {} len = {} sizes = [{n}, {n}] strides = [1024, 1]"
    names = [f"t{i}" for i in range(n)]
    tasks = (task(t, bd(layout.format(64 * i, n * n, n=n))) + wait(t) for i, t in enumerate(names))
    return "".join(tasks) + task("u") * twice


@pytest.mark.parametrize(("n", "twice"), [(0, 1), (1, 0), (3, 1)])
def test_values_give_the_stream_of_the_sequence_written_out(n, twice):
    expected = compiled(design(written_out(n, twice)))
    for values in ({"n": n, "twice": twice}, {1: np.int64(n), "%twice": bool(twice)}):
        assert compiled(design(SIZED, SCALARS), values=values) == expected


def test_generic_form_takes_positions():
    text = driver.opt(design(SIZED, SCALARS), generic=True)
    assert compiled(text, values={"1": 2, "arg2": 0}) == compiled(design(written_out(2, 0)))


@pytest.mark.parametrize(
    ("values", "message", "at"),
    [
        ({}, "value for %n, %twice: give --set n=VALUE --set twice=VALUE", "scf.for"),
        ({"n": 2}, "value for %twice: give --set twice=VALUE", "scf.if"),
        (
            {"m": 2},
            "no argument 'm' to set; its scalars are n (1), twice (2), unused (3)",
            "sequence",
        ),
        ({9: 2}, "no argument 9", "sequence"),
        ({"a": 2}, "only for integers, not for %a", "sequence"),
        ({"twice": 2}, "cannot take 2 for %twice, of type i1", "sequence"),
        ({"n": 1 << 32}, "cannot take 4294967296", "sequence"),
        ({"n": 1, 1: 1}, "two values for %n", "sequence"),
    ],
)
def test_a_missing_or_wrong_value_is_named(values, message, at):
    first, line = refusal(design(SIZED, SCALARS), values=values)
    assert message in first
    assert at in line


@pytest.mark.parametrize("values", [[1], {"n": 1.5}, {"n": "1"}, {None: 1}])
def test_values_must_be_integers_by_name(values):
    with pytest.raises(aiekit.Error, match="values must map"):
        compiled(design(""), values=values)


def test_a_branch_that_is_not_taken_needs_no_value():
    text = design(f"scf.if %twice {{ {rtp('%n')} }}", SCALARS)
    assert written(compiled(text, values={"twice": 0})) == []


def test_a_bound_may_be_an_outer_loops_variable():
    inner = f"scf.for %j = %zero to %i step %one : i32 {{ {rtp('%j')} }}"
    body = constants("i32", zero=0, one=1, end=4)
    body += f"scf.for %i = %zero to %end step %one : i32 {{ {inner} }}"
    assert written(compiled(design(body))) == [0, 0, 1, 0, 1, 2]


def test_while_and_switch_are_followed():
    body = (
        constants("i32", one=1, two=2, odd=111, even=222)
        + f"""%last = scf.while (%x = %n) : (i32) -> i32 {{
          %more = arith.cmpi sgt, %x, %one : i32
          scf.condition(%more) %x : i32
        }} do {{
        ^body(%x: i32):
          %rest = arith.remsi %x, %two : i32
          %case = arith.index_cast %rest : i32 to index
          %word = scf.index_switch %case -> i32
            case 0 {{ scf.yield %even : i32 }}
            default {{ scf.yield %odd : i32 }}
          {rtp("%word")}
          %half = arith.divsi %x, %two : i32
          scf.yield %half : i32
        }}
        {rtp("%last")}"""
    )
    assert written(compiled(design(body, SCALARS), values={"n": 13})) == [111, 222, 111, 1]
    assert "%n" in refusal(design(body, SCALARS))[0]


def test_a_task_is_carried_from_trip_to_trip():
    body = constants(zero=0, one=1, end=3) + task("first")
    body += f"""%last = scf.for %i = %zero to %end step %one iter_args(%before = %first) -> index {{
      {task("t")}{wait("before")}{free("before")} scf.yield %t : index
    }}{wait("last")}"""
    assert [transfer.bd for transfer in compiled(design(body)).transfers()] == [0, 1, 0, 1]


def test_a_view_moves_with_a_loop():
    row = "memref<64xi32, strided<[1], offset: ?>>"
    view = f"%row = memref.subview %a[%i, 8] [1, 64] [1, 1] : memref<4x100xi32> to {row}\n"
    body = constants(zero=0, one=1) + "%end = memref.dim %a, %zero : memref<4x100xi32>\n"
    inside = view + task("t", bd(buffer=f"%row : {row}"))
    body += f"scf.for %i = %zero to %end step %one {{ {inside} }}"
    stream = compiled(design(body, "%a: memref<4x100xi32>"))
    assert [transfer.offset_bytes for transfer in stream.transfers()] == [32, 432, 832, 1232]


def test_a_view_with_gaps_is_refused():
    part = "memref<4x8xi32, strided<[100, 1]>>"
    body = f"%v = memref.subview %a[0, 0] [4, 8] [1, 1] : memref<4x100xi32> to {part}\n"
    body += task("t", bd("len = 32", f"%v : {part}"))
    assert "contiguous" in refusal(design(body, "%a: memref<4x100xi32>"))[0]


def test_affine_maps_and_the_bits_of_a_float_are_computed():
    body = constants(seven=7, two=2) + constants("f32", half=0.5)
    body += """%i = affine.apply affine_map<(d)[s] -> (d * 10 + d floordiv s)>(%seven)[%two]
    %v = index.casts %i : index to i32
    %bits = arith.bitcast %half : f32 to i32
    """
    assert written(compiled(design(body + rtp("%v") + rtp("%bits")))) == [73, 0x3F000000]


BINARY = """addi subi muli andi ori xori divsi divui remsi remui floordivsi ceildivsi ceildivui
    maxsi maxui minsi minui shli shrsi shrui"""
PREDICATES = "eq ne slt sle sgt sge ult ule ugt uge"


def test_arithmetic_is_mlirs(llvm_tool):
    rng, lines = random.Random(0), []
    names = [*BINARY.split(), *(f"cmpi {each}," for each in PREDICATES.split())]
    for number, name in enumerate(names * 8):
        type = rng.choice(["i8", "i16", "i64"])
        a, b = rng.randint(-127, 127), rng.randint(-127, 127) or 1
        b = b % 8 if name.startswith("sh") else b
        source = "i1" if name.startswith("cmpi") else type
        cast = "trunci" if source == "i64" else rng.choice(["extsi", "extui"])
        lines += [
            constants(type, **{f"a{number}": a, f"b{number}": b}),
            f"%r{number} = arith.{name} %a{number}, %b{number} : {type}\n",
            f"%v{number} = arith.{cast} %r{number} : {source} to i32\n",
            f'"test.use"(%v{number}) : (i32) -> ()\n',
        ]
    text = "".join(lines)
    theirs = subprocess.run(
        [llvm_tool("mlir-opt"), "--canonicalize", "--allow-unregistered-dialect"],
        input=f"func.func @f() {{\n{text}return\n}}",
        capture_output=True,
        text=True,
        check=True,
    ).stdout
    expected = [int(value) % (1 << 32) for value in re.findall(r'use"\(%c(-?\d+)_i32\)', theirs)]
    assert len(expected) == len(names) * 8
    ours = re.sub(r'"test.use"\((%\w+)\).*', lambda use: rtp(use[1]), text)
    assert written(compiled(design(ours))) == expected


def test_a_division_by_zero_is_no_number():
    body = constants("i32", zero=0) + "%v = arith.divsi %zero, %zero : i32\n" + rtp("%v")
    assert "non-constant" in refusal(design(body))[0]


def loop(end, inside, name="i"):
    return f"scf.for %{name} = %zero to %{end} step %one {{\n{inside}\n}}"


ENDLESS = """%yes = arith.constant true
scf.while : () -> () { scf.condition(%yes) } do { scf.yield }"""


@pytest.mark.parametrize(
    "body",
    [
        loop("huge", task("t")),
        loop("many", loop("many", task("t"), "j")),
        loop("many", loop("i", task("t"), "j")),
        ENDLESS,
    ],
    ids=["long", "nested", "triangular", "endless"],
)
def test_unrolling_stops_at_its_limit_before_it_makes_any_op(body, monkeypatch):
    monkeypatch.setattr("aiekit.ir.rewrite.cloning.Cloner.op", None)
    first, line = refusal(design(constants(zero=0, one=1, many=5000, huge=1 << 62) + body))
    assert "limit of 500,000 ops" in first
    assert "scf." in line


def test_a_step_of_zero_is_refused():
    body = constants(zero=0, end=4) + f"scf.for %i = %zero to %end step %zero {{ {task('t')} }}"
    assert "step must be positive" in refusal(design(body))[0]


def calling(callee, times=1):
    calls = f"aiex.run @sequence(%a, %b) : ({BIG}, {BIG})\n" * times
    return f"aiex.configure @{callee} {{\n{calls}}}\n"


def test_calls_nest_and_pass_on_buffers_and_scalars():
    leaf = design(rtp("%n") + task("t") + wait("t"), f"%a: {BIG}, %n: i32", name="leaf")
    call = f"aiex.configure @leaf {{ aiex.run @sequence(%b, %i) : ({BIG}, i32) }}"
    middle = constants("i32", zero=0, one=1, two=2)
    middle += f"scf.for %i = %zero to %two step %one : i32 {{ {call} }}"
    stream = compiled(design(calling("middle")) + design(middle, name="middle") + leaf)
    assert stream.pdis == [(2, "middle"), (3, "leaf")]
    assert [transfer.arg for transfer in stream.transfers()] == [1, 1]
    assert written(stream)[::2] == [0, 1]


def test_a_callees_locks_and_buffers_stay_out_of_the_callers_configuration():
    own = """%l = aie.lock(%core, 1) {init = 7 : i32}
    aie.buffer(%core) {address = 0 : i32, sym_name = "filled"} : memref<1xi32> = dense<[99]>"""
    leaf = "aiex.set_lock(%l, 1)\naiex.npu.rtp_write(@filled, 0, 5)"
    text = design("aiex.configure @middle {}") + design(calling("leaf"), name="middle")
    stream = compiled(text + design(leaf, extra=own, name="leaf"), expand=True)
    assert {op.name for op in stream.ops} == {"load_pdi"}


def test_a_recursive_run_is_refused():
    text = design(calling("other")) + design(calling("other"), name="other")
    assert "comes to run itself" in refusal(text)[0]


def test_inlining_stops_at_its_limit_before_it_makes_any_op(monkeypatch):
    monkeypatch.setattr("aiekit.ir.rewrite.cloning.Cloner.op", None)
    text = design(calling("d0")) + design(task("t"), name="d40")
    text += "".join(design(calling(f"d{k + 1}", 2), name=f"d{k}") for k in range(40))
    first, line = refusal(text)
    assert "limit of 500,000 ops" in first
    assert "aiex.run" in line


def test_callees_share_one_scratchpad():
    create = "aiex.npu.create_scratchpad {{size = {} : ui32}}"
    text = design(calling("callee", 2)) + design(create.format(8), name="callee")
    assert [op.name for op in compiled(text).ops] == ["create_scratchpad", "load_pdi"]
    text = text.replace("aiex.configure", create.format(16) + "\naiex.configure")
    assert "one scratchpad" in refusal(text)[0]


def test_a_named_chain_is_a_task():
    chain = f"aie.bd_chain @pair(%x: {BIG}) {{ {bd(buffer=f'%x : {BIG}')} aie.end }}"
    start = f"%t = aiex.dma_start_bd_chain_for @pair(%b) : ({BIG}) for @in {{issue_token = true}}"
    expected = compiled(design(task("t", bd(buffer=f"%b : {BIG}")), ARGUMENTS))
    assert compiled(design(start, extra=chain)) == expected


def test_a_ring_starts_at_the_block_that_its_entry_names():
    ring = f"""%t = aiex.dma_configure_task_for @in {{
      aie.next_bd ^second
    ^first: {bd("offset = 0 len = 4")} aie.next_bd ^second
    ^second: {bd("offset = 4 len = 4")} aie.next_bd ^first
    }}
    aiex.dma_start_task(%t)"""
    links = [
        (each.offset_bytes, each.bd, each.next_bd) for each in compiled(design(ring)).transfers()
    ]
    assert links == [(16, 1, 0), (0, 0, 1)]
