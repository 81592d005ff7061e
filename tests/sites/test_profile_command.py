"""perfcast profile's options, its folder and its start-up."""

import json
import subprocess
import sys

import pytest

from made_up_counts import D1, L2
from perfcast.errors import PerfcastError
from perfcast.sites.file_names import CONTENTS
from perfcast.sites.reading import read_profile

LEVELS = ("--level", "d1=48K,12,64", "--level", "L2=1M,16,64")


def test_a_program_gets_its_options_and_a_default_folder(in_process, tmp_path):
    script = 'echo "$A" "$@" > said; exit 3'
    options = "--env", "A=1", "--exit-code", "3"
    printed = in_process("profile", *LEVELS, *options, "--", "/bin/sh", "-c", script, "sh", "-o", "x")
    assert (tmp_path / "said").read_text() == "1 -o x\n"
    assert printed.endswith(" The report is perfcast-profile/report.html")
    assert {path.name for path in tmp_path.glob("perfcast-profile/[!.]*")} == set(CONTENTS.patterns)
    profile = read_profile("perfcast-profile")
    assert (profile.levels, profile.summary["title"]) == ((D1, L2), "sh")
    assert profile.summary["notes"] == [
        "The hierarchy has no I1, so instruction fetches are not simulated at any level."
    ]


def test_a_saved_trace_gets_its_options(in_process, tmp_path):
    accesses = "".join(f" L {64 * line:x},8\n" for line in range(2000))
    (tmp_path / "log").write_text(f"==7== Lackey, an example Valgrind tool\n{accesses}")
    printed = in_process("profile", *LEVELS, "--trace", "log", "--format", "lackey", "--allow-partial", "-o", "out")
    assert "Read the trace as --format lackey" in printed
    assert "The trace was cut short" in printed
    summary = read_profile("out").summary
    assert (summary["title"], summary["levels"][0]["cold"]) == ("log", 2000)


@pytest.mark.parametrize(
    ("arguments", "saying"),
    [
        ("", "no program to profile"),
        ("--trace t -- ls", "leave out the program"),
        ("--trace t --time-limit 1", "leave out the program"),
        ("--format hex -- ls", "name it with --trace"),
        ("--level L3=1M -- ls", "write NAME=SIZE,WAYS,LINE"),
        ("-o . -- ls", "summary.json is not known to be perfcast's"),
        ("-o new -- cat new/report.html", "also an input"),
        ("-o summary.json -- ls", "is not a folder"),
    ],
)
def test_a_mistake_is_found_before_the_run(in_process, tmp_path, monkeypatch, arguments, saying):
    for name in ("count_program", "count_saved"):
        monkeypatch.setattr(f"perfcast.tracing.attribution.{name}", lambda *_: pytest.fail("the run began"))
    (tmp_path / "summary.json").write_text("mine")
    with pytest.raises(PerfcastError, match=saying):
        in_process("profile", *LEVELS, *arguments.split())
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_failed_run_leaves_the_last_profile_as_it_was(in_process, tmp_path):
    for name, text in {"first": " L 10,4\n", "second": " S 10,4\n", "third": "I  10,4\n"}.items():
        (tmp_path / name).write_text(text)
    options = *LEVELS, "-o", "out", "--format", "lackey", "--allow-partial", "--trace"
    for name in ("first", "second"):
        in_process("profile", *options, name)
    with pytest.raises(PerfcastError, match=r"third has no access to simulate\. The hierarchy has no I1"):
        in_process("profile", *options, "third")
    assert read_profile("out").summary["title"] == "second"
    assert not list(tmp_path.rglob(".partial-*"))


def test_large_libraries_wait_until_the_program_runs_and_pandas_never_comes(tmp_path):
    script = f"""
import json, sys
from perfcast import cli
from perfcast.tracing import fast

def imported():
    print(json.dumps(sorted({{"numpy", "pandas", "pyarrow", "numba", "jinja2", "matplotlib"}} & set(sys.modules))))

run = fast.run
fast.run = lambda *arguments: (imported(), run(*arguments))[1]
cli.main(["profile", *{LEVELS}, "--", "true"])
imported()
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert [*map(json.loads, done.stdout.splitlines())] == [[], ["jinja2", "numba", "numpy", "pyarrow"]]
    assert done.stderr.startswith("The profile covers")
