"""Whether a plan fits the registers, how its search went, and stopping one."""

import signal
import time

import numpy as np
import pytest

import aiekit
from aiekit.shuffle.planner import preferred
from shuffle.sample_plans import stored_plan

LARGE = ["plan", "r c -> c r", "r=32", "c=32", "--dtype", "bf16"]


def selects(count, bits, target, masks=99):
    """A copy, by way of selects that each have a mask of their own, as far as `masks` go."""
    nodes = [{"op": "source", "source": 0, "chunk": 0}]
    for at in range(count):
        nodes.append(
            {"op": "select", "lhs": at, "rhs": at, "bits": bits, "mask": hex(at % masks + 1)}
        )
    gather = {"elem_bits": 32, "sources": [{"lanes": 16}], "target": list(range(16))}
    return stored_plan(gather, nodes, [count], target)


@pytest.mark.parametrize(
    ("target", "bits", "room"),
    [("aie2", 32, 8), ("aie2p", 32, 16), ("aie2", 8, 8), ("aie2p", 8, 16)],
)
def test_masks_fit_while_their_registers_last(target, bits, room):
    fitting, over = selects(room, bits, target), selects(room + 1, bits, target)
    assert (fitting.fits, over.fits) == (True, False)
    assert "not fit" not in fitting.to_text() + fitting.to_cpp()
    assert f"its {room + 1} select masks exceed" in over.to_text()
    assert "// This plan does not fit" in over.to_cpp()


def test_a_longer_plan_that_fits_is_preferred():
    short, long = selects(17, 32, "aie2p"), selects(20, 32, "aie2p", masks=2)
    assert preferred((short, long)) == long
    assert preferred((short, selects(18, 32, "aie2p"))) == short


def test_a_plan_that_spills_points_to_kernels(cli):
    assert aiekit.plan("r c -> c r", r=16, c=16, dtype="bf16").fits
    text, code = cli(*LARGE), cli(*LARGE, "--emit", "mlir")
    assert ("aiekit kernel" in " ".join(text.stdout.split()), text.stderr) == (True, "")
    assert code.returncode == 0
    assert code.stderr.startswith("warning: no plan found fits the registers")
    assert "aiekit kernel" in code.stderr


def test_explain_names_the_winner_and_keeps_code_clean(cli):
    arguments = ["plan", "--mask", "1,2,3,0", "--dtype", "i32"]
    report = aiekit.Planner().explain(aiekit.Gather([1, 2, 3, 0], dtype="i32"))
    winner = report.split()[2].rstrip(",")
    assert "search stopped     proved" in report
    assert winner in report[report.index("tried") :]
    assert cli(*arguments, "--explain").stdout == f"{cli(*arguments).stdout}\n{report}"
    code = cli(*arguments, "--emit", "cpp", "--explain")
    assert (code.stdout, code.stderr) == (cli(*arguments, "--emit", "cpp").stdout, report)


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs POSIX timers")
@pytest.mark.parametrize(
    "search", [aiekit.plan, lambda *one, **rest: aiekit.plan_many(one, **rest)]
)
def test_a_signal_stops_a_search_midway(search):
    gather = aiekit.Gather(np.random.default_rng(5).permutation(4096), dtype="u8")
    usual = signal.signal(signal.SIGPROF, signal.default_int_handler)
    try:
        start = time.process_time()
        signal.setitimer(signal.ITIMER_PROF, 0.02)
        with pytest.raises(KeyboardInterrupt):
            search(gather, effort="max")
        assert time.process_time() - start < 0.5
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, usual)
