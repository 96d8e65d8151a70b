"""The two handshake passes, against CIRCT's recorded and live output."""

import re

import pytest

from aiekit.driver import MlirError, opt
from aiekit.ir.diagnostics import IRError
from aiekit.ir.printing import print_module
from aiekit.ir.read.source import Source
from aiekit.ir.session import Session
from aiekit.passes.handshake.forks_and_sinks import (
    DematerializeForksSinks,
    add_forks,
    add_sinks,
    insert_fork,
    verify_one_use,
)
from passes.circt_oracle import Refused
from passes.dataflow_graphs import random_graph

MATERIALIZE = "handshake-materialize-forks-sinks"
DEMATERIALIZE = "handshake-dematerialize-forks-sinks"


def function(*lines, results="i32"):
    return f"handshake.func @f(%a: i32, %b: i32) -> ({results}) {{\n" + "\n".join(lines) + "\n}"


def body(printed):
    return [line.strip() for line in printed.splitlines()[2:-2]]


def read(text):
    module = Session(Source(text, "input")).read()
    return module, module.body.block.last_op


def quietly(text, passes, **options):
    return opt(text, passes, on_warning=lambda warning: None, **options)


@pytest.mark.parametrize("name", ["materialize.mlir", "test-dematerialize.mlir"])
def test_upstream_lit_test(corpus, run_lit, name):
    run_lit(corpus / "data/lit/handshake" / name)


def recorded(corpus):
    """(stem, a function that reads one of that case's files) for each case of the corpus."""
    cases = sorted((corpus / "data/lit/handshake/corpus").glob("*.generic.mlir"))
    assert len(cases) == 27
    for path in cases:
        stem = path.name.removesuffix(".generic.mlir")
        yield stem, lambda form, stem=stem, at=path: at.with_name(f"{stem}{form}.mlir").read_text()


def test_corpus_comes_out_byte_for_byte(corpus):
    for stem, form in recorded(corpus):
        if stem == "to_dc_basic":  # its custom form has hw, sv and esi syntax
            continue
        assert opt(form(""), generic=True) == form(".generic"), stem
        for text in (form(""), form(".generic")):
            assert opt(text) == form(""), stem
            assert opt(text, DEMATERIALIZE) == form(".dematerialized"), stem
            materialized = opt(text, MATERIALIZE)
            if stem != "fork_result_reused":  # CIRCT fails on it
                assert materialized == form(".materialized"), stem
            assert opt(materialized, MATERIALIZE) == materialized, stem
            assert opt(materialized, DEMATERIALIZE) == form(".dematerialized"), stem


@pytest.mark.parametrize("name", [MATERIALIZE, DEMATERIALIZE])
def test_functions_beside_foreign_ops(corpus, circt, name):
    form = dict(recorded(corpus))["to_dc_basic"]
    assert circt(opt(form(".generic"), name)) == form(f".{name.split('-')[1]}d")


@pytest.mark.parametrize("name", [MATERIALIZE, DEMATERIALIZE])
@pytest.mark.parametrize("regions", [False, True])
def test_random_graphs_equal_circt_byte_for_byte(circt, name, regions):
    for seed in range(150):
        text = random_graph(seed, regions=regions)
        ours = quietly(text, name)
        assert ours == circt.run_on_functions(text, name), seed
        assert quietly(ours, name) == ours, seed


def test_new_ops_have_circts_locations(circt):
    for seed in range(30):
        text = random_graph(seed)
        ours = circt(opt(text, MATERIALIZE, debuginfo=True), locations=True)
        assert ours == circt.run_on_functions(text, MATERIALIZE, locations=True), seed


def test_graphs_that_reuse_fork_results_keep_their_connections(circt):
    refused = 0
    for seed in range(150):
        text = random_graph(seed, reuse_forks=True)
        try:
            circt.run_on_functions(text, MATERIALIZE)
        except Refused:
            refused += 1
        ours = opt(text, MATERIALIZE)
        # CIRCT's pass ends with its one-use check, and must have had nothing left to add.
        assert circt.run_on_functions(ours, MATERIALIZE) == ours, seed
        bare = circt.run_on_functions(text, DEMATERIALIZE)
        assert circt.run_on_functions(ours, DEMATERIALIZE) == bare, seed
        assert opt(text, [MATERIALIZE, DEMATERIALIZE]) == bare, seed
    assert refused >= 3


def test_numbering_depends_on_the_text_alone():
    for seed in range(30):
        text = random_graph(seed)
        in_turn = opt(opt(text, DEMATERIALIZE), MATERIALIZE)
        assert opt(text, [DEMATERIALIZE, MATERIALIZE]) == in_turn, seed


def test_later_uses_take_earlier_fork_results():
    text = function(
        "%x = arith.addi %a, %b : i32", "%y = arith.subi %a, %a : i32", "return %a : i32"
    )
    assert body(opt(text, MATERIALIZE)) == [
        "%0:4 = fork [4] %arg0 : i32",
        "%1 = arith.addi %0#3, %arg1 : i32",
        "sink %1 : i32",
        "%2 = arith.subi %0#1, %0#2 : i32",
        "sink %2 : i32",
        "return %0#0 : i32",
    ]


def test_a_reused_fork_result_is_forked_again():
    text = function("%f:2 = fork [2] %a : i32", "return %f#0, %f#0 : i32, i32", results="i32, i32")
    assert body(opt(text, MATERIALIZE)) == [
        "sink %arg1 : i32",
        "%0:2 = fork [2] %arg0 : i32",
        "sink %0#1 : i32",
        "%1:2 = fork [2] %0#0 : i32",
        "return %1#0, %1#1 : i32, i32",
    ]


def test_an_unused_memref_load_gets_a_sink():
    text = function(
        "%m = memref.alloc() : memref<i32>",
        "%x = memref.load %m[] : memref<i32>",
        "return %a : i32",
    )
    assert "sink %0 : i32" in body(opt(text, MATERIALIZE))


def test_a_shared_memref_argument_is_an_error_as_in_circt(circt):
    port = "extmemory[ld = 0, st = 0] (%m : memref<4xi8>) () {id = 0 : i32} : () -> ()"
    text = f"handshake.func @f(%m: memref<4xi8>) {{\n{port}\n{port}\nreturn\n}}"
    assert opt(text) == circt(text)
    with pytest.raises(MlirError, match="is used by an 'extmemory'"):
        opt(text, MATERIALIZE)
    with pytest.raises(Refused, match="is used by an 'extmemory'"):
        circt.run_on_functions(text, MATERIALIZE)


def test_lazy_forks_stay_and_marked_forks_go():
    text = function(
        "%f:2 = fork [2] %a {keep} : i32",
        "%l:2 = lazy_fork [2] %f#1 : i32",
        "sink %l#1 : i32",
        "return %l#0 : i32",
    )
    assert body(opt(text, DEMATERIALIZE)) == [
        "%0:2 = lazy_fork [2] %arg0 : i32",
        "return %0#0 : i32",
    ]


def test_an_op_with_regions_gets_a_warning():
    text = function(
        "%c = arith.cmpi eq, %a, %b : i32",
        "scf.if %c {",
        "  %unused = arith.addi %a, %a : i32",
        "}",
        "return %a : i32",
    )
    warnings = []
    lines = body(opt(text, MATERIALIZE, on_warning=warnings.append))
    assert [warning.splitlines()[0] for warning in warnings] == [
        "<input>:3:1: warning: values defined inside 'scf.if' get no forks or sinks"
    ]
    assert "%0:4 = fork [4] %arg0 : i32" in lines
    assert not any(line.startswith("sink") for line in lines)


@pytest.mark.parametrize("length", [1, 2, 5])
def test_a_ring_of_forks_is_an_error_that_changes_nothing(length):
    ring = [f"%r{i}:2 = fork [2] %r{(i + 1) % length}#0 : i32" for i in range(length)]
    sound = function("sink %b : i32", "return %a : i32").replace("@f", "@sound")
    text = sound + "\n" + function("%tail = fork [1] %r0#1 : i32", *ring, "return %tail : i32")
    with pytest.raises(MlirError, match=r":7:9: error: 'handshake.fork' op is fed by its own"):
        opt(text, DEMATERIALIZE)
    module, _ = read(text)
    with pytest.raises(IRError):
        DematerializeForksSinks().apply(module, None)
    assert print_module(module) == opt(text)


def test_a_cycle_through_another_op_is_not_a_ring():
    text = function(
        "%f:2 = fork [2] %l : i32", "%l = lazy_fork [1] %f#0 : i32", "return %f#1 : i32"
    )
    assert body(opt(text, DEMATERIALIZE)) == ["%0 = lazy_fork [1] %0 : i32", "return %0 : i32"]


@pytest.mark.parametrize("order", [list, reversed])
def test_a_long_chain_of_forks_collapses(order):
    chain = ["%f0 = fork [1] %a : i32", *(f"%f{i + 1} = fork [1] %f{i} : i32" for i in range(3000))]
    text = function(*order(chain), "return %f3000 : i32")
    assert body(opt(text, DEMATERIALIZE)) == ["return %arg0 : i32"]


def test_only_handshake_functions_change():
    plain = "func.func @g(%a: i32) {\n%x = arith.addi %a, %a : i32\nreturn\n}"
    assert opt(plain, MATERIALIZE) == opt(plain)
    text = function("return %a : i32")
    assert "sink" in opt(f"module {{ module @inner {{ {text} }} }}", MATERIALIZE)
    assert opt(text, f"builtin.module(handshake.func({MATERIALIZE}))") == opt(text, MATERIALIZE)


def test_insert_fork_can_be_lazy():
    module, f = read(function("%x = arith.addi %a, %a : i32", "return %a : i32"))
    a, b = f.body.block.args
    insert_fork(a, lazy=True)
    assert body(print_module(module)) == [
        "%0:3 = lazy_fork [3] %arg0 : i32",
        "%1 = arith.addi %0#1, %0#2 : i32",
        "return %0#0 : i32",
    ]
    with pytest.raises(ValueError, match="needs a sink"):
        insert_fork(b)


def test_add_forks_is_insert_fork_on_each_shared_value():
    for seed in range(20):
        (together, f), (singly, g) = (read(random_graph(seed, regions=True)) for _ in range(2))
        add_forks(f.body)
        block = g.body.block
        for value in [*(value for op in block.ops for value in op.results), *block.args]:
            if value.has_more_than_one_use():
                insert_fork(value)
        assert print_module(singly) == print_module(together), seed


@pytest.mark.parametrize(
    ("lines", "repair", "message"),
    [
        (["%x = merge %a : i32", "return %b : i32"], add_sinks, "merge' op result 0 has no uses."),
        (
            ["%x:2 = sync %a, %b : i32, i32", "%y = merge %x, %x#1, %x#1 : i32", "return %y : i32"],
            add_forks,
            "sync' op result 1 has multiple uses.",
        ),
        (["return %a : i32"], add_sinks, "func' op argument 1 has no uses."),
        (
            ["%x = merge %a, %a, %b : i32", "return %x : i32"],
            add_forks,
            "func' op argument 0 has multiple uses.",
        ),
    ],
)
def test_the_one_use_check(lines, repair, message):
    _, f = read(function(*lines))
    with pytest.raises(IRError, match=re.escape(f"'handshake.{message}")):
        verify_one_use(f)
    repair(f.body)
    verify_one_use(f)
