"""A workflow measures again when what a command really read has changed, and at no other time."""

import re
import shutil
import subprocess

import pandas as pd
import pytest

from perfcast.tables import read_facts
from perfcast.toolchain.programs import find
from working_folder import MEASURING, WorkingFolder, tracing_only

TARGETS = ("timings", "misses")
WORKLOADS = {
    "piped": "sh -c 'gzip -c piped.txt | wc -c'",
    "grep": "grep -r 77 data",
    "sourcing": "sh -c '. ./sourced.sh'",
    "loading": "./loading",
    "dd": "dd if=in.txt of=out.bin",
}
CASES = {
    "name": "cases",
    "parameters": {"i": {"values": [5, 6, 7, 8]}},
    "algorithms": {"cat": "cat case{i}.txt", "variables": ["sh", "-c", "echo ${UNLISTED:-1}${LISTED:-1} # {i}"]},
    **{"inherit": ["LISTED"], "seconds": "printed", "train": 2, "test": 2, "trials": 1, "adaptive": None},
}


def compile_library(folder, value):
    command = [find("cc"), "-shared", "-fPIC", "-xc", "-", "-o", folder / "libmine.so"]
    subprocess.run(command, input=f"int mine(void) {{ return {value}; }}", text=True, check=True)


@pytest.fixture(scope="module")
def measured(tmp_path_factory, compiled):
    config = tracing_only(*({"name": name, "command": command} for name, command in WORKLOADS.items()))
    workdir = WorkingFolder.create(tmp_path_factory.mktemp("stale") / "folder", config | {"studies": [CASES]})
    folder = workdir.folder
    (folder / "data").mkdir()
    files = {"piped.txt": "text", "data/a.txt": "77", "sourced.sh": "true", "in.txt": "x" * 5000}
    for name, text in (files | {f"case{i}.txt": str(i) for i in range(5, 10)}).items():
        (folder / name).write_text(text)
    compile_library(folder, 1)
    program = compiled(
        "int mine(void); int main(void) { return !mine(); }", f"-L{folder}", "-lmine", "-Wl,-rpath,$ORIGIN"
    )
    shutil.copy(program, folder / "loading")
    workdir.env["UNLISTED"] = "9"
    workdir.snakemake(*TARGETS)
    return workdir


@pytest.fixture
def workdir(measured, tmp_path):
    """Without Snakemake's records, which must make no difference."""
    workdir = measured.copy(tmp_path / "folder")
    shutil.rmtree(workdir.folder / ".snakemake")
    return workdir


def out_of_date(workdir):
    """The tables that a run would make again."""
    printed = workdir.snakemake("--dry-run", *TARGETS).stdout
    tables = {name: f"misses/{name}.parquet" for name in WORKLOADS} | {"cases": "local/timings.parquet"}
    return {name for name, path in tables.items() if re.search(f"^Job .*{path}", printed, re.MULTILINE)}


def timings(workdir, algorithm):
    table = pd.read_parquet(workdir.results / "studies/cases/local/timings.parquet")
    return table[table.algorithm == algorithm].groupby("i").seconds.min().to_dict()


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("piped.txt", "piped"),
        ("data/a.txt", "grep"),
        ("data/new.txt", "grep"),
        ("sourced.sh", "sourcing"),
        ("libmine.so", "loading"),
    ],
)
def test_a_file_that_no_word_of_the_command_names(workdir, name, expected):
    (workdir.folder / name).write_text("other")
    assert out_of_date(workdir) == {expected}
    assert workdir.pending(*TARGETS)["trace"] == 1


def test_a_file_that_a_parameter_names_and_its_restoring(workdir):
    (workdir.folder / "case7.txt").write_text("70")
    assert "because case7.txt has changed" in workdir.snakemake(*TARGETS).stdout
    assert timings(workdir, "cat") == {5: 5, 6: 6, 7: 70, 8: 8}
    (workdir.folder / "case7.txt").write_text("7")
    assert ": time_shard: " not in workdir.snakemake(*TARGETS).stdout
    assert timings(workdir, "cat")[7] == 7


def test_a_variable_is_either_checked_or_never_inherited(workdir):
    assert set(timings(workdir, "variables").values()) == {11}
    workdir.env["LISTED"] = "2"
    assert out_of_date(workdir) == {"cases"}
    workdir.snakemake(*TARGETS)
    assert set(timings(workdir, "variables").values()) == {12}


def test_a_deleted_output_hides_no_longer_input(workdir):
    def instructions():
        return read_facts(workdir.results / "cache/misses/dd.parquet")["processes"][0]["instructions"]

    before = instructions()
    (workdir.folder / "out.bin").unlink()
    (workdir.folder / "in.txt").write_text("x" * 50000)
    assert out_of_date(workdir) == {"dd"}
    workdir.snakemake(*TARGETS)
    assert instructions() > before


def test_a_missing_program_is_no_excuse_for_our_own_measurement(workdir):
    (workdir.folder / "loading").unlink()
    assert "command not found: ./loading" in workdir.snakemake(*TARGETS, check=False).stdout


def test_what_no_command_reads_is_no_reason_to_measure(workdir, tmp_path):
    (workdir.folder / "out.bin").unlink()
    for name in ("case9.txt", "notes.txt"):
        (workdir.folder / name).write_text("other")
    (workdir.folder / "piped.txt").touch()
    workdir.env |= {"PATH": f"{tmp_path}:{workdir.env['PATH']}", "UNLISTED": "3", "TMPDIR": str(tmp_path)}
    assert not MEASURING & set(workdir.pending(*TARGETS))
    assert "used as stored" not in workdir.snakemake("--dry-run").stdout
