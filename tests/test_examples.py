"""The programs in examples/. The tutorial checks what they print; this, what they leave."""

import ast
import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

from aiekit import containers, txn
from manual import ROOT, Page, run, run_python

EXAMPLES = sorted(path.name for path in ROOT.glob("examples/*.py"))


@pytest.fixture(scope="module")
def results(tmp_path_factory, missing):
    """Runs an example once, from a copy and without arguments. Gives the folder that it made."""
    top = tmp_path_factory.mktemp("run") / "a folder"
    shutil.copytree(ROOT / "examples", top / "examples")
    (top / "elsewhere").mkdir()
    before, made = set(top.rglob("*")), {}

    def result(name):
        if name not in made:
            if name == "decode_loop.py" and not shutil.which("c++"):
                missing("c++ is not installed")
            temporary = tmp_path_factory.mktemp("temporary")
            environment = os.environ | {"TMPDIR": str(temporary), "AIEKIT_CORPUS": ""}
            printed = run_python(top / "examples" / name, cwd=top / "elsewhere", env=environment)
            (made[name],) = temporary.glob("aiekit-*")
            assert str(made[name]) in printed
            assert set(top.rglob("*")) == before
        return made[name]

    return result


@pytest.mark.parametrize("name", EXAMPLES)
def test_it_runs_anywhere_and_writes_only_to_its_folder(name, results):
    assert list(results(name).iterdir())


@pytest.mark.parametrize("name", EXAMPLES)
def test_it_ends_with_lines_for_an_npu_and_is_in_the_tutorial(name):
    module = ast.parse(Path(ROOT, "examples", name).read_text(encoding="utf-8"))
    last = [node for node in module.body if isinstance(node, ast.FunctionDef)][-1]
    assert ast.get_docstring(last).startswith("NOT RUN")
    assert f"$ python examples/{name} " in Page("docs/tutorial.md").text


def test_the_linked_designs_transpose_and_then_cut_into_blocks(results):
    """Moves a matrix as the outgoing BD of each PDI says."""
    matrix = np.arange(1024).reshape(32, 32)
    words = matrix.ravel()
    elf = results("link_designs.py") / "model.elf"
    for name in ("transpose", "blocks"):
        pdi = containers.read(elf.with_name(name) / "final.xclbin").pdi()
        assert pdi in containers.read(elf).pdis.values()
        dump = run(f"aiekit txn dump '{elf.with_name(name)}/final.xclbin'").stdout
        bd = dict(re.findall(r"(\w+)=(\d+)", re.search("bd 1:.*", dump)[0]))
        sizes = [-1, *(int(bd.get(f"d{at}_wrap", 1)) for at in (2, 1, 0))]
        strides = [int(bd.get(f"d{at}_step", 1)) for at in (3, 2, 1, 0)]
        words = words[np.tensordot(strides, np.indices(words.reshape(sizes).shape), 1).ravel()]
    blocks = matrix.T.reshape(4, 8, 4, 8).transpose(0, 2, 1, 3)
    assert np.array_equal(words, blocks.ravel())


def test_the_repaired_stream_moves_what_the_designs_own_does(results):
    def moves(path):
        return {
            (each.direction, each.sizes, each.span_bytes) for each in txn.load(path).transfers()
        }

    own = results("link_designs.py") / "transpose/insts.bin"
    assert moves(results("trace_hang.py") / "repaired.bin") == moves(own)
