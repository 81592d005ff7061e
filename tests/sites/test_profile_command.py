"""perfcast profile around the counting, which is made up here."""

import json
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from made_up_counts import D1, L2, random_image, run
from perfcast.errors import PerfcastError
from perfcast.sites.counts import Site
from perfcast.sites.file_names import CONTENTS
from perfcast.sites.reading import read_profile

LEVELS = ("--level", "d1=48K,12,64", "--level", "L2=1M,16,64")


@pytest.fixture
def counting(monkeypatch):
    """Records the calls to count. Its `then` runs in the program's place, and may change the counts."""
    state = SimpleNamespace(calls=[], then=lambda counts: None)

    def count(source, levels, *rest):
        state.calls.append((source, levels, *rest))
        counts = run(random_image([Site("p", "f.cold", "a.c", line) for line in range(9)], 0, levels), levels=levels)
        state.then(counts)
        return counts

    for name, module in {
        "tracing.attribution": SimpleNamespace(count_program=count, count_saved=count),
        "report.sites.page": SimpleNamespace(render=lambda counts, title: title),
        "report.sites.terminal": SimpleNamespace(describe=lambda counts: counts.processes[0].functions[0][1]),
    }.items():
        monkeypatch.setitem(sys.modules, f"perfcast.{name}", module)
    return state


def test_a_program_gets_its_options_and_a_default_folder(counting, in_process, tmp_path):
    printed = in_process("profile", *LEVELS, "--env", "A=1", "--exit-code", "3", "--", "bin/solver", "-o", "x")
    [(program, levels, _)] = counting.calls
    assert (program.command, program.env, program.exit_codes) == (("bin/solver", "-o", "x"), {"A": "1"}, (0, 3))
    assert printed == "f The report is perfcast-profile/report.html"
    assert {path.name for path in tmp_path.glob("perfcast-profile/[!.]*")} == set(CONTENTS.patterns)
    profile = read_profile("perfcast-profile")
    assert profile.levels == levels == (D1, L2)
    assert (profile.summary["title"], set(profile.sites.function)) == ("solver", {"f"})
    assert profile.summary["notes"] == [
        "The hierarchy has no I1, so instruction fetches are not simulated at any level."
    ]


def test_a_saved_trace_gets_its_options(counting, in_process):
    in_process("profile", *LEVELS, "--trace", "t.din", "--format", "dinero", "--allow-partial", "-o", "out")
    assert counting.calls == [("t.din", (D1, L2), "dinero", None, True)]
    assert read_profile("out").summary["title"] == "t.din"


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
def test_a_mistake_is_found_before_the_run(counting, in_process, tmp_path, arguments, saying):
    (tmp_path / "summary.json").write_text("mine")
    with pytest.raises(PerfcastError, match=saying):
        in_process("profile", *LEVELS, *arguments.split())
    assert not counting.calls
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_failed_run_leaves_the_last_profile_as_it_was(counting, in_process, tmp_path):
    for program in ("first", "second"):
        in_process("profile", *LEVELS, "-o", "out", "--", program)
    counting.then = lambda counts: counts.processes[0].accesses.fill(0)
    with pytest.raises(PerfcastError, match=r"third has no access to simulate\. The hierarchy has no I1"):
        in_process("profile", *LEVELS, "-o", "out", "--", "third")
    assert read_profile("out").summary["title"] == "second"
    assert not list(tmp_path.rglob(".partial-*"))


def test_large_libraries_wait_until_the_program_runs_and_pandas_never_comes(tmp_path):
    script = f"""
import json, sys, types
from perfcast import cli

def imported():
    print(json.dumps(sorted({{"numpy", "pandas", "pyarrow", "numba", "jinja2", "matplotlib"}} & set(sys.modules))))

def count_program(program, levels, meanwhile):
    imported()
    meanwhile()
    imported()
    sys.path.append({str(Path(__file__).parents[1])!r})
    from made_up_counts import Site, random_image, run
    return run(random_image([Site("p", "f", "a.c", line) for line in range(9)], 0, levels), levels=levels)

sys.modules["perfcast.tracing.attribution"] = types.SimpleNamespace(count_program=count_program)
sys.modules["perfcast.report.sites.page"] = types.SimpleNamespace(render=lambda counts, title: title)
sys.modules["perfcast.report.sites.terminal"] = types.SimpleNamespace(describe=lambda counts: "findings")
cli.main(["profile", *{LEVELS}, "--", "true"])
imported()
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert [*map(json.loads, done.stdout.splitlines())] == [[], ["numpy", "pyarrow"], ["numpy", "pyarrow"]]
    assert done.stderr.startswith("findings")
