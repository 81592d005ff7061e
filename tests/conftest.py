import os
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from perfcast import cli
from perfcast.toolchain.programs import find

# Snakemake's SLURM plugin looks for a controller whenever it loads. No test may reach a real one.
os.environ["SLURM_CONF"] = os.devnull


@pytest.fixture(scope="session", autouse=True)
def _machine_to_itself(tmp_path_factory):
    """No test depends on how long a timing takes, so pytest's workers need not wait for each other's."""
    os.environ["PERFCAST_MACHINE_LOCK"] = str(tmp_path_factory.mktemp("machine"))


@pytest.fixture(scope="session")
def version_1(tmp_path_factory):
    """A run of the first release, less its report and library. Every later release must open it as it is."""
    folder = tmp_path_factory.mktemp("version-1")
    with tarfile.open(Path(__file__).parent / "pipeline/results-version-1.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder / "first"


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
def in_process(tmp_path, monkeypatch, capsys):
    """Runs a command in tmp_path without starting Python again. Returns what it prints, on one line."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        options = cli.parse([*map(str, arguments)])
        options.run(options)
        return " ".join("".join(capsys.readouterr()).split())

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
