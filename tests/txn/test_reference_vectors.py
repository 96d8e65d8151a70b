"""The words that mlir-aie's `TxnEncoding.h` and AMD's aie-codegen gave."""

import json

import numpy as np
import pytest

from aiekit import txn
from aiekit.txn import ops

METHODS = {"loadpdi": "load_pdi"}
ARGUMENTS = {"dir": "direction", "chan": "channel", "fold_ddr_addr_offset": "fold"}
INFO = ("major", "minor", "devGen", "numRows", "numCols", "numMemTileRows")
# The builder owns the header, and encodes the version that it stamps.
INEXPRESSIBLE = {"init_missing_or_late", "op_count_unchecked", "version_unchecked"}


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.fixture(scope="module")
def vectors(corpus):
    return lines(corpus / "data/txn/vectors.jsonl")


def run_pool(case):
    pops = []
    for call in case["calls"]:
        name, args = call["fn"].removeprefix("bd_pool_"), call["args"].values()
        if name.startswith("init"):
            pool = txn.BdPool(*args)
        elif name != "pop":
            getattr(pool, name)(*args)
        elif pool.free:
            pops.append(pool.pop())
        else:
            with pytest.raises(txn.EncodeError, match="pool is empty"):
                pool.pop()
            pops.append(None)
    return {"pops": pops, "free": pool.free}


def run_builder(case, *, with_header=True):
    headers = [call["args"] for call in case["calls"] if call["fn"] == "txn_prepend_header"]
    info = headers[0].get("info") if headers and with_header else None
    builder = txn.Builder(txn.DeviceInfo(*(info[key] for key in INFO if info)))
    for call in case["calls"]:
        if (name := call["fn"].removeprefix("txn_append_")) != call["fn"]:
            args = {ARGUMENTS.get(key, key): value for key, value in call["args"].items()}
            getattr(builder, METHODS.get(name, name))(**args)
    return {"words": builder.finish().words.tolist()[0 if headers else 4 :]}


def test_every_case_without_traps_matches(vectors):
    cases = [case for case in vectors if not case["traps"] and case["id"] != "v040"]
    assert len(cases) == 216
    for case in cases:
        found = (run_pool if case["kind"] == "pool" else run_builder)(case)
        assert found == {key: case[key] for key in found}, case["id"]


def test_every_trap_that_can_be_expressed_is_an_error(vectors):
    cases = [case for case in vectors if set(case["traps"]) - INEXPRESSIBLE]
    assert len(cases) > 50
    for case in cases:
        with pytest.raises(txn.EncodeError, match=r"range of|has not handed it out"):
            run_pool(case) if case["kind"] == "pool" else run_builder(case, with_header=False)


def test_all_ops_of_aie_codegen_in_both_versions(corpus):
    streams = []
    for case in lines(corpus / "data/txn/serializer-vectors.jsonl"):
        words = case["header"] + [word for op in case["ops"] for word in op["words"]]
        stream = txn.Stream(np.array(words, np.uint32))
        streams.append(stream)
        builder = txn.Builder(stream.header)
        for op, expected in zip(stream.ops, case["ops"], strict=True):
            assert stream.words[op.offset // 4] & 0xFF == ops.Opcode[expected["op"].upper()]
            assert op.padding == ()
            builder.append(op)
        assert builder.finish() == stream
    assert list(streams[0].ops) == list(streams[1].ops)
    assert streams[0].ops[5] == ops.AddressPatch(0x201D024, 2, 1 << 32 | 1024)
    assert streams[0].ops[7] == ops.UpdateReg(0x201D024, entry=3, function=0, argument=4)
    assert streams[0].ops[16] == ops.LoadPmStart(count=2, id=5)
