import os
import subprocess
import sys
from pathlib import Path

import pytest

from perfcast.toolchain.programs import find

# Snakemake's SLURM plugin looks for a controller whenever it loads. No test may reach a real one.
os.environ["SLURM_CONF"] = os.devnull


@pytest.fixture(scope="session")
def public_data():
    if "PERFCAST_TEST_DATA" not in os.environ:
        pytest.skip("PERFCAST_TEST_DATA does not name a folder of public traces and ASlib scenarios")
    return Path(os.environ["PERFCAST_TEST_DATA"])


@pytest.fixture(scope="session")
def compiled(tmp_path_factory):
    """Compiles C source text, and returns the program's path."""

    def build(source, *flags):
        program = tmp_path_factory.mktemp("c") / "program"
        subprocess.run([find("cc"), "-O1", "-xc", "-", "-o", program, *flags], input=source, text=True, check=True)
        return str(program)

    return build


@pytest.fixture
def perfcast(tmp_path):
    """Runs the command as a user would, in tmp_path."""

    def run(*arguments, **options):
        command = [Path(sys.executable).with_name("perfcast"), *map(str, arguments)]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=240, **options)

    return run


@pytest.fixture
def refused(perfcast, tmp_path):
    """Runs a command that must fail cleanly: a short message, no traceback, and no new file."""

    def run(*arguments, saying, **options):
        before = set(tmp_path.rglob("*"))
        done = perfcast(*arguments, **options)
        assert done.returncode != 0
        assert saying in done.stderr
        assert "Traceback" not in done.stderr
        assert len(done.stderr.splitlines()) <= 3
        assert set(tmp_path.rglob("*")) == before

    return run
