"""Reading, checking and writing handshake ops, with real CIRCT as the judge."""

import re

import pytest

from aiekit.driver import MlirError, opt
from passes.circt_oracle import Refused
from passes.dataflow_graphs import random_graph

ARGUMENTS = "%a: i32, %b: i64, %c: i1, %i: index, %n: none, %t: tuple<i32, i1>, %f: f32"
CALLEE = "handshake.func private @g(%x: i32) -> i1\n"
ESI = """func.func @outer(%clk: !seq.clock, %rst: i1, %x: !esi.channel<{0}>) {{
  %y = handshake.esi_instance @g "first" clk %clk rst %rst(%x) {{tag}}
     : (!esi.channel<{0}>) -> !esi.channel<i1>
  return
}}"""


def around(line):
    return f"{CALLEE}handshake.func @f({ARGUMENTS}) {{\n{line}\nreturn\n}}"


def memory(signature, inputs="%a, %i, %i", type="memref<4xi32>"):
    return around(
        f"memory[ld = 1, st = 1] ({inputs}) {{id = 0 : i32, lsq = true}} : {type}, {signature}"
    )


def test_the_tests_cover_every_op_of_circt(circt):
    from pycde.circt.dialects import handshake

    theirs = {getattr(cls, "OPERATION_NAME", None) for cls in vars(handshake).values()} - {None}
    texts = [CALLEE + ESI.format("i32"), *map(random_graph, range(60))]
    generic = "".join(opt(text, generic=True) for text in texts)
    assert set(re.findall(r'"(handshake\.\w+)"', generic)) == theirs


def test_random_graphs_read_and_print_as_in_circt(circt):
    for seed in range(60):
        text = random_graph(seed, regions=True)
        custom, generic = circt(text), circt(text, generic=True)
        for form in (text, custom, generic):
            assert opt(form) == custom, seed
            assert opt(form, generic=True) == generic, seed


@pytest.mark.parametrize(
    "text",
    [
        "handshake.func @f()",
        "handshake.func @f(i32, none, ...) -> i1",
        "handshake.func public @f(%named: i32)",
        "handshake.func nested @f(%0: i32 {x.a}) -> (i32 {x.b}) attributes {z} { return %0 : i32 }",
        'handshake.func @f(%a: i32) attributes {argNames = ["b"]} { handshake.return {tag} }',
        "handshake.func @f(none) -> ((i32) -> i32)",
        CALLEE + ESI.format("i32"),
        CALLEE + ESI.format("i32, FIFO"),
        around("%j = join %n {control = true, tag} : none"),
        around("%e = pack : tuple<>\nunpack %e : tuple<>"),
        around("%k = constant %n {value = 1.5 : f32} : f32"),
        around("%k = constant %n {value = true} : i1"),
        around("%k = constant %n {value = dense<[1, 2]> : vector<2xi8>} : vector<2xi8>"),
        around("%r, %s = control_merge %a, %a : i32, i1"),
        around("%d, %x, %y = load [%i, %b] %a, %n : index, i64, i32"),
        memory("(i32, index, index) -> (i32, none, none)"),
    ],
)
def test_rare_spellings_print_as_in_circt(circt, text):
    generic = circt(text, generic=True)
    assert opt(text, generic=True) == generic
    assert opt(text) == opt(generic) == circt(text)


@pytest.mark.parametrize(
    "text",
    [
        around('%s = "handshake.source"() : () -> i32'),
        around('%j = "handshake.join"() : () -> none'),
        around('%l:2 = "handshake.load"(%i, %a, %n) {tag} : (index, i32, none) -> (i32, index)'),
        around('%l:2 = "handshake.store"(%i, %a, %n) : (index, i32, none) -> (i32, i8)'),
        '"handshake.func"() <{function_type = () -> (), sym_name = "f"}> ({}) : () -> ()',
    ],
)
def test_nothing_is_lost_that_circts_own_syntax_cannot_say(circt, text):
    assert circt(opt(text), generic=True) == circt(text, generic=True)


WRONG = [
    (around("%x = merge : i32"), "must have at least one data operand"),
    (around("%x = mux %i [] : index, i32"), "must have at least one data operand"),
    (around("%x = merge %a, %b : i32"), "expects different type than prior uses"),
    (around('%x = "handshake.merge"(%a) : (i32) -> i64'), "must be 'i64'"),
    (around("%x = mux %f [%a] : f32, i32"), "unsupported type for indexing value: 'f32'"),
    (around("%x:2 = control_merge %a, %a, %a : i32, i1"), "index into 2 operands, but found 3"),
    (around("%x:2 = cond_br %a, %a : i32"), "expects different type than prior uses"),
    (around("fork [0] %a : i32"), "a fork has from 1 to"),
    (around('"handshake.lazy_fork"(%a) : (i32) -> ()'), "expected 1 or more results"),
    (around("%x:3 = fork [2] %a : i32"), "defines 2 results"),
    (around('%x = "handshake.fork"(%a) : (i32) -> i1'), "must be 'i32'"),
    (around('"handshake.sync"(%a) : (i32) -> ()'), "must be 'i32'"),
    (around("%x = constant %n {value = 1 : i8} : i32"), "constant value type 'i8' differs"),
    (around("%x = constant %n {value = [1]} : i32"), "must be a typed attribute"),
    (around("%x = constant %n : i32"), "requires attribute 'value'"),
    (around("%x = buffer [0] seq %a : i32"), "'slots' must be at least 1"),
    (around("%x = buffer [1] lifo %a : i32"), "expected one of seq, fifo"),
    (around("%x = buffer [1] fifo %a {initValues = [1]} : i32"), "allowed to have initial values"),
    (around("%x = buffer [2] seq %a {initValues = [1]} : i32"), "expected 2 init values but got 1"),
    (around("%x = pack %a : i32"), "invalid kind of type specified"),
    (around('%x = "handshake.pack"(%a) : (i32) -> tuple<i1>'), "input types match element types"),
    (around('%x = "handshake.unpack"(%t) : (tuple<i32, i1>) -> i32'), "result types match element"),
    (around("%x = load [] %a, %n : i32"), "No addresses were specified"),
    (around("instance @h() : () -> ()"), "'h' does not reference a valid handshake function"),
    (around("%x = instance @g() : () -> i1"), "incorrect number of operands"),
    (around("%x = instance @g(%a) : (i32) -> i8"), "result type 'i1', but provided 'i8'"),
    (CALLEE + ESI.format("i3"), "expected operand type 'i32', but provided '!esi.channel<i3>'"),
    (memory("(i32, index, index) -> (i32, none, none)", type="memref<?xi32>"), "must be static"),
    (memory("(i32, index, index) -> (i32, none, none)", type="memref<i32>"), "single dimension"),
    (memory("(i32, index) -> (i32, none, none)", "%a, %i"), "number of operands 2 does not match"),
    (memory("(i32, index, index) -> (i32, none)"), "number of results 2 does not match"),
    (memory("(i64, index, index) -> (i32, none, none)", "%b, %i, %i"), "type for store port 0"),
    (memory("(i32, index, i64) -> (i32, none, none)", "%a, %i, %b"), "type for load port 0:'i64'"),
    (memory("(i32, index, index) -> (i8, none, none)"), "data type for load port 0:'i8'"),
    (memory("(i32, index, index) -> (i32, i1, none)"), "for store port 0:'i1' is not 'none'"),
    (memory("(i32, index, index) -> (i32, none, i1)"), "for load port 0:'i1' is not 'none'"),
    ("handshake.func @f() {}", "expected non-empty function body"),
    ("handshake.func @f() { return ^second: return }", "to have 0 or 1 blocks"),
    ("handshake.func @f(%a: i1) { sink %a : i1 }", "block with no terminator"),
    ("handshake.func @f() -> i1 { return }", "has 0 operands, but enclosing function returns 1"),
    ("handshake.func @f(%a: i8) -> i1 { return %a : i8 }", "doesn't match function result type"),
    ("handshake.func @f(%m: memref<2xi8>) { return }", "#0 is used by an 'extmemory' operation"),
    ('handshake.func @f() attributes {argNames = ["a"]} { return }', "has 1 entries but is"),
    ("handshake.func @f(%a: i1) attributes {argNames = [1]} { return }", "to be strings"),
    ("func.func @f(%a: i1) { handshake.sink %a : i1\nreturn }", "expects parent op"),
]


@pytest.mark.parametrize(("text", "message"), WRONG, ids=[message for _, message in WRONG])
def test_wrong_ops_are_refused(text, message):
    with pytest.raises(MlirError, match=re.escape(message)):
        opt(text)


def test_circt_refuses_the_same_ops(circt):
    for text, _ in WRONG:
        with pytest.raises(Refused):
            circt(text)


def test_a_huge_fork_is_refused_before_it_is_built():
    with pytest.raises(MlirError, match="a fork has from 1 to 1048576 results"):
        opt(around("fork [99999999999] %a : i32"))
