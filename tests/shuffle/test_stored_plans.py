"""A stored plan is not trusted: neither its instructions nor its bound."""

import json
import pickle

import pytest

import aiekit
from aiekit import Plan, ShuffleError

TRANSPOSE = aiekit.plan("r c -> c r", r=8, c=8, dtype="u8")
SOURCE = {"op": "source", "source": 0, "chunk": 0}


def test_no_code_is_written_for_a_wrong_plan():
    edited = Plan.from_json(TRANSPOSE.to_json().replace("t8_8x8", "t8_4x16"))
    fault = "lane 1 of result 0 should hold label 8, but holds label 16"
    for emit in (edited.to_cpp, edited.to_mlir):
        with pytest.raises(ShuffleError, match=fault):
            emit("f")
    assert fault in " ".join(edited.to_text().split())


@pytest.mark.parametrize(
    ("count", "fault"),
    [
        (8, "lane 0 of result 1 should hold label 1, but holds label 2"),
        (5, "but holds mixed bytes, the first from label 1"),
        (16, "but holds an undefined value"),
    ],
)
def test_a_failed_simulation_says_where_and_what(count, fault):
    gather = aiekit.Gather([-1] * 16 + [1], [4], dtype="i32")

    def shifted(count):
        shift = {"op": "shift", "lhs": 0, "rhs": 0, "bytes": count}
        return {"nodes": [SOURCE, shift], "results": [None, 1]}

    aiekit.verify(gather, shifted(4))
    assert not aiekit.simulate(gather, shifted(count))
    with pytest.raises(ShuffleError, match=fault):
        aiekit.verify(gather, shifted(count))


def test_a_stored_bound_is_no_proof():
    fields = json.loads(TRANSPOSE.to_json())
    fields["plans"][0]["nodes"].append({"op": "shift", "lhs": 1, "rhs": 1, "bytes": 0})
    fields["plans"][0]["results"] = [2]
    padded = Plan.from_json(fields | {"lower_bound": 2})
    for plan in (padded, pickle.loads(pickle.dumps(padded))):
        assert (plan.cost, plan.lower_bound, plan.optimal) == (2, 1, False)
        assert "optimal" not in plan.to_cpp() + plan.to_text() + repr(plan)
    assert Plan.from_json(TRANSPOSE.to_json()).optimal
