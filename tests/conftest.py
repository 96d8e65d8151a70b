"""Fixtures for every area: the corpus, the command line, and seeded property tests."""

import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# A shell's background job ignores Ctrl-C, as do its children, so tests of Ctrl-C would hang.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def missing():
    """Call with a reason when the corpus or an oracle is absent: a skip, but a failure in CI."""
    return pytest.fail if os.environ.get("AIEKIT_REQUIRE_ALL") else pytest.skip


@pytest.fixture(scope="session")
def corpus(missing):
    """The folder of real files and upstream results."""
    folder = os.environ.get("AIEKIT_CORPUS")
    if not folder or not Path(folder, "data").is_dir():
        missing("AIEKIT_CORPUS does not name the corpus folder")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def cli():
    """Runs `aiekit` in a new process, and checks that it never shows a traceback or a panic."""

    def run(*args, stdin=b"", cwd=None):
        done = subprocess.run(
            [sys.executable, "-m", "aiekit", *map(str, args)],
            input=stdin.encode() if isinstance(stdin, str) else stdin,
            capture_output=True,
            cwd=cwd,
            check=False,
        )
        done.raw = done.stdout
        done.stdout = done.raw.decode(errors="replace")
        done.stderr = done.stderr.decode(errors="replace")
        assert "Traceback" not in done.stderr, done.stderr
        assert "panicked" not in done.stderr, done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def ctrl_c():
    """Interrupts a process, and gives its exit status."""

    def press(process):
        process.send_signal(signal.SIGINT)
        # Python sleeps through a signal that comes just before a read blocks.
        with suppress(subprocess.TimeoutExpired):
            return process.wait(10)
        process.send_signal(signal.SIGINT)
        return process.wait(10)

    return press


@pytest.fixture(scope="session")
def capped_python():
    """Runs Python code in a new process with 600 MiB of address space and 20 s of CPU time."""
    pytest.importorskip("resource", reason="this platform cannot cap a process")
    caps = """import resource
resource.setrlimit(resource.RLIMIT_AS, (600 << 20, 600 << 20))
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
"""
    # NumPy's threads would reserve address space for each core.
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}

    def run(code, *args, stdin=None):
        command = [sys.executable, "-c", caps + code, *map(str, args)]
        return subprocess.run(
            command, stdin=stdin, env=environment, capture_output=True, text=True, check=False
        )

    return run


@pytest.fixture(scope="session")
def llvm_tool(missing):
    """Finds a tool of LLVM 22, such as `mlir-opt` or `FileCheck`, under Debian's names."""

    def find(name):
        found = shutil.which(name, path="/usr/lib/llvm-22/bin") or shutil.which(f"{name}-22")
        if not found:
            missing(f"{name} 22 is not installed (Debian: mlir-22-tools and llvm-22-tools)")
        return Path(found).resolve()

    return find


@pytest.fixture
def run_lit(llvm_tool, tmp_path):
    """Runs a file's RUN lines under lit, with aiekit standing in for upstream's tools.

    The file is copied into `tmp_path`, where a test may put other files first. `edits` maps old
    text to new, and `skip` maps a piece of a RUN line to the reason for leaving that line out.
    """

    def run(path, *, edits=None, skip=None):
        text = Path(path).read_text(encoding="utf-8")
        for old, new in (edits or {}).items():
            assert old in text, f"nothing to edit: {old}"
            text = text.replace(old, new)
        for piece in skip or {}:
            text, count = re.subn(f"RUN:(?=.*{re.escape(piece)})", "SKIPPED:", text)
            assert count, f"no RUN line to skip: {piece}"
        copy = tmp_path / Path(path).name
        copy.write_text(text, encoding="utf-8")
        shutil.copy(Path(__file__).with_name("lit.cfg"), tmp_path)
        tools = f"--param=tools={llvm_tool('FileCheck').parent}"
        done = subprocess.run(
            [sys.executable, "-c", "import lit.main; lit.main.main()", "-v", "-j1", tools, copy],
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        assert "Traceback" not in done.stdout

    return run
