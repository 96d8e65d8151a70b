"""The two oracles: CIRCT's passes, and programs run by MLIR's own tools."""

import importlib.util
import subprocess

import pytest

from passes.circt_oracle import Circt

LOWERING = [
    "--convert-vector-to-scf",
    "--expand-strided-metadata",
    "--lower-affine",
    "--convert-scf-to-cf",
    "--convert-to-llvm",
    "--reconcile-unrealized-casts",
]


def _pipe(text, *command):
    done = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="session")
def circt(missing):
    if importlib.util.find_spec("pycde") is None:
        missing("CIRCT is not installed (pip install pycde==0.12.1)")
    oracle = Circt()
    yield oracle
    oracle.close()


@pytest.fixture(scope="session")
def real_mlir_opt(llvm_tool):
    tool = llvm_tool("mlir-opt")
    return lambda text, *flags: _pipe(text, tool, *flags).rstrip("\n") + "\n"


@pytest.fixture(scope="session")
def execute(llvm_tool, real_mlir_opt):
    """Compiles a module, runs its `@main` and gives what that prints."""
    runner = llvm_tool("mlir-runner")
    library = min((runner.parent.parent / "lib").glob("*mlir_c_runner_utils.*"))
    flags = ["-e", "main", "-entry-point-result=void", f"-shared-libs={library}"]
    return lambda text: _pipe(real_mlir_opt(text, *LOWERING), runner, *flags)
