"""Fixtures for every area: the corpus, the command line, and seeded property tests."""

import os
import subprocess
import sys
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
