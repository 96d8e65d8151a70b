"""`--aie-verify-dispatch`, and the safe scheme against it."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aiekit import driver
from reconfig.builders import ROUTED, device, load, program, sequence

VERIFY = "--aie-verify-dispatch"
UNSAFE = "configures an array that was not reset"


def check(text, options=""):
    return driver.opt(program(text), [f"--aie-expand-load-pdi={options}", VERIFY])


def complaint(text, options=""):
    with pytest.raises(driver.MlirError, match=UNSAFE) as caught:
        check(text, options)
    return str(caught.value)


@pytest.mark.parametrize(
    ("text", "options", "order"),
    [
        ("W ; W W", "", "@main::@s1, then @main::@s0"),
        ("C ; C C", "", "@main::@s1, then @main::@s0"),
        ("for{ W }", "", "@main::@s0"),
        ("for{ C }", "", "@main::@s0"),
        ("W if{ W }", "", "@main::@s0, then @main::@s0"),
        ("W if{ W }", "teardown=true", "@main::@s0"),
        ("W for{ W }", "teardown=true", "@main::@s0"),
        (
            "W | N",
            "teardown=true init-entry=true",
            "@main::@reconfig_init, then @host1::@s0, then @main::@s0",
        ),
        ("while{ W }do{ yield}", "", "@main::@s0"),
        ("W if{ W }else{ W }", "", "@main::@s0"),
    ],
)
def test_unsafe_programs_fail_with_a_shortest_order(text, options, order):
    assert complaint(text, options).splitlines()[0].endswith(f"host dispatches {order}")


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("W ; W", ""),
        ("W N W", ""),
        ("W U W", ""),
        ("for{ W W }  N", "pdi-scheme=safe"),
        ("if{ C }", ""),
        ("while{ C }do{ C yield} N", ""),
        ("if{ C }else{ C } N", ""),
        ("W W ; W", "teardown=true"),
        ("W W ; W | W", "teardown=true init-entry=true"),
        ("W | N", "teardown=true init-entry=true pdi-scheme=safe"),
    ],
)
def test_safe_programs_pass_unchanged(text, options):
    assert check(text, options) == driver.opt(program(text), [f"--aie-expand-load-pdi={options}"])


def test_the_report_points_at_each_step():
    lines = program("W ; W W").splitlines()
    only, first, second = (n for n, line in enumerate(lines, 1) if "load_pdi" in line)
    found = re.findall(r"^<input>:(\d+):\d+: (\w+): (.*)", complaint("W ; W W"), re.MULTILINE)
    assert [(int(line), kind) for line, kind, _ in found[:1]] == [(only, "error")]
    assert [(int(line), text) for line, _, text in found[1:]] == [
        (first, "dispatch 1 (@main::@s1) loads @empty_1"),
        (first, "dispatch 1 (@main::@s1) configures @a"),
        (second, "dispatch 1 (@main::@s1) loads @empty_0"),
        (second, "dispatch 1 (@main::@s1) configures @a"),
        (only, "dispatch 2 (@main::@s0) skips the load of @empty_0, which was loaded last"),
    ]


def test_a_long_run_is_cut_to_its_end():
    report = complaint("W " * 20 + "if{ W } W")
    assert "steps from here on are not shown" in report
    assert report.count(": note: ") == 13


def by_hand(*sequences):
    devices = device("", "e0") + device("", "e1") + device(ROUTED, "a") + device(ROUTED, "b")
    return devices + device("".join(sequence(s, f"s{n}") for n, s in enumerate(sequences)))


CONFIG, TEARDOWN = "aiex.npu.write_config @a\n", "aiex.npu.write_teardown @a\n"


@pytest.mark.parametrize(
    "body",
    [
        CONFIG + TEARDOWN,
        load("e0") + CONFIG + CONFIG + load("e1"),
        load("e0")
        + CONFIG
        + f"scf.if %flag {{ {load('b')} }}\n"
        + (TEARDOWN + CONFIG)
        + load("e1"),
    ],
    ids=["never reset", "configured twice", "the teardown undoes another design"],
)
def test_what_the_reset_rule_lets_through(body):
    driver.opt(by_hand(body))
    with pytest.raises(driver.MlirError, match=UNSAFE):
        driver.opt(by_hand(body), [VERIFY])


def test_a_load_by_id_is_the_device_with_that_id():
    text = by_hand(load("e0") + CONFIG + "aiex.npu.load_pdi {id = 1 : i32}")
    driver.opt(text, [VERIFY])
    with pytest.raises(driver.MlirError, match="skips the load of @e0"):
        driver.opt(text, ["--aie-assign-pdi-ids", VERIFY])


def test_packets_with_no_overlay_load_are_no_configuration():
    packet = (
        "aiex.control_packet {address = 0 : ui32, data = array<i32: 1>, opcode = 0 : i32,"
        " stream_id = 0 : i32}"
    )
    text = program("C").replace("@main {\n", "@main {\n" + sequence(packet, "poke"))
    assert "@poke" in driver.opt(text, ["--aie-expand-load-pdi=pdi-scheme=safe", VERIFY])


def test_it_says_when_inlining_left_it_nothing_to_check():
    with pytest.warns(UserWarning, match="no configuration was checked"):
        check("W ; W W", "inline-config=true")


def test_it_refuses_loads_that_it_cannot_see():
    with pytest.raises(driver.MlirError, match="--aie-materialize-runtime-sequences"):
        driver.opt(by_hand(load("e0") + CONFIG + load("e1"), "aiex.configure @b {}"), [VERIFY])


def bodies(letters):
    def regions(inner):
        return st.one_of(
            inner.map(lambda body: f"for{{ {body} }}"),
            inner.map(lambda body: f"if{{ {body} }}"),
            st.tuples(inner, inner).map(lambda pair: "if{{ {} }}else{{ {} }}".format(*pair)),
            st.tuples(inner, inner).map(lambda pair: "while{{ {} }}do{{ {} yield}}".format(*pair)),
            st.lists(inner, max_size=4).map(" ".join),
        )

    item = st.recursive(st.sampled_from(letters), regions, max_leaves=5)
    return st.lists(item, min_size=1, max_size=4).map(" ".join)


def modules(body):
    hosts = st.lists(body, min_size=1, max_size=3).map(" ; ".join)
    return st.lists(hosts, min_size=1, max_size=2).map(" | ".join)


@settings(max_examples=200)
@given(modules(bodies("WWXCCNUO")))
def test_the_safe_scheme_is_safe_and_final(text):
    expanded = check(text, "pdi-scheme=safe")
    assert driver.opt(expanded, ["--aie-expand-load-pdi"]) == expanded


@settings(max_examples=100)
@given(modules(st.lists(st.sampled_from("WWWXNU"), max_size=4).map(" ".join)), st.booleans())
def test_the_safe_scheme_is_safe_with_teardown(text, init_entry):
    options = f"pdi-scheme=safe teardown=true init-entry={init_entry}"
    expanded = check(text, options)
    assert driver.opt(expanded, [f"--aie-expand-load-pdi={options}"]) == expanded
