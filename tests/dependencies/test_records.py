"""What is stored, what a colleague gets, and what a timing job keeps from earlier ones."""

import os
import shutil
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import pandas as pd
import psutil
import pytest

from perfcast.command_study.settings import Commands
from perfcast.command_study.timing import time_commands
from perfcast.dependencies import check
from perfcast.dependencies.environment import inherited
from perfcast.dependencies.events import Action, Event
from perfcast.errors import PerfcastError
from perfcast.measuring.settings import Placement, Sampler
from perfcast.tables import read_facts
from perfcast.tracing.file_log import read_events
from perfcast.tracing.settings import Program
from perfcast.tracing.trace import trace

PRIVATE = Path(".perfcast-dependencies")
INSTANCES = [{"i": i} for i in range(4)]
# It says that it ran, prints the time in its first file, and waits for as long as there is a file `stall`.
SCRIPT = (
    "#!/bin/sh\necho $0 $1 >> calls\ncat case$1\nif [ $1 = 3 ] && [ -p stall ]; then echo $$ > pid; cat stall; fi\n"
)
ALGORITHMS = {name: f"./{name} {{i}}" for name in "abc"}


@pytest.fixture
def study(folder):
    folder.write(dict.fromkeys("abc", SCRIPT) | {f"case{i}": "1\n" for i in range(4)})
    return folder


def calls():
    lines = Path("calls").read_text().splitlines()
    Path("calls").unlink()
    return [(line[2], int(line[4])) for line in lines]


def assert_nothing_private(*secrets):
    for path in filter(Path.is_file, Path("results").rglob("*")):
        for secret in (str(Path.cwd()), str(Path.home()), "/usr/", "/lib/", *secrets):
            assert secret.encode() not in path.read_bytes(), path


def test_a_colleague_s_folder(folder, source, monkeypatch):
    monkeypatch.setenv("JAVA_HOME", "secret-value")
    folder.write({"in.txt": "1", "../secret-name": "1"})
    shard = folder.measure(source, "cat in.txt ../secret-name")
    assert_nothing_private("secret")
    shutil.rmtree(PRIVATE)
    folder.write({"../secret-name": "2"})
    assert folder.standing(shard) == (None, "they were measured in another working folder")
    folder.write({"in.txt": "2"})
    assert folder.standing(shard) == ("in.txt has changed", None)
    Path("in.txt").unlink()
    assert folder.standing(shard).unchecked.endswith("with files that are missing here")
    shard.with_suffix(".json").unlink()
    assert folder.standing(shard).unchecked.startswith("there is no record")


@pytest.mark.parametrize("text", ['{"tok', "[]", '{"token": "../x", "files": {}}'])
def test_a_damaged_record(folder, text):
    shard = folder.measure("timed", "true")
    for path in (*PRIVATE.glob("*.json"), shard.with_suffix(".json")):
        path.write_text(text)
        with pytest.raises(PerfcastError, match=f"{path} is damaged"):
            folder.standing(shard)


def test_the_workflow_s_environment_is_recorded_and_the_job_s_is_used(folder, monkeypatch):
    planned, shard = inherited(), folder.next_shard()
    folder.write({".snakemake/conda/bin/gzip": "#!/bin/sh\necho $JAVA_HOME > seen\n"})
    monkeypatch.setenv("JAVA_HOME", "conda")
    monkeypatch.setenv("PATH", f"{Path.cwd()}/.snakemake/conda/bin:{os.environ['PATH']}")
    time_commands([{"i": 1}], 1, 0, Commands(algorithms={"a": "gzip", "b": "true"}), Placement(), shard, planned)
    assert Path("seen").read_text() == "conda\n"
    shutil.rmtree(".snakemake")
    assert check.standing(shard, planned) == (None, None)


def test_one_algorithm_s_script_is_edited(study):
    first = study.time(ALGORITHMS, INSTANCES, 2, seconds="printed")
    assert Counter(calls()) == {(name, i): 1 + 2 for name in "abc" for i in range(4)}
    study.write({"c": SCRIPT + "echo 5\n"})
    assert study.changed(first) == "c has changed"
    second = study.time(ALGORITHMS, INSTANCES, 2, seconds="printed")
    assert {name for name, _ in calls()} == {"a", "c"}
    assert pd.read_parquet(second).groupby("algorithm").seconds.mean().to_dict() == {"a": 1, "b": 1, "c": 5}
    assert study.changed(second) is None
    study.write({"b": SCRIPT + "echo 6\n"})
    assert study.changed(second) == "b has changed"
    study.write({"b": SCRIPT, "case2": "1.0\n"})
    study.time(ALGORITHMS, INSTANCES, 2, seconds="printed")
    assert {name for name, _ in calls()} == {"a", "b", "c"}


def test_a_dropped_algorithm_s_files_no_longer_count(study):
    study.time(ALGORITHMS, INSTANCES)
    Path("calls").unlink()
    shard = study.time({name: ALGORITHMS[name] for name in "ab"}, INSTANCES)
    Path("c").unlink()
    assert not Path("calls").exists()
    assert study.changed(shard) is None


@pytest.mark.parametrize("untimed_run", [True, False])
def test_a_killed_job_takes_its_command_along_and_resumes(study, untimed_run):
    os.mkfifo("stall")
    shard = study.next_shard()
    code = f"""if True:
        from pathlib import Path
        from perfcast.command_study.timing import Commands, Placement, time_commands
        commands = Commands(algorithms={ALGORITHMS}, untimed_run={untimed_run})
        time_commands({INSTANCES}, 1, 0, commands, Placement(), Path("{shard}"))"""
    with subprocess.Popen([sys.executable, "-c", code]) as job:
        while not (Path("pid").exists() and Path("pid").read_text()):
            assert job.poll() is None
            time.sleep(0.02)
        time.sleep(0.2)
        command = psutil.Process(int(Path("pid").read_text()))
        family = [command, *command.children()]
        job.kill()
    assert all(process.status() == "zombie" for process in psutil.wait_procs(family, 2)[1])
    assert_nothing_private()
    calls()
    study.write({"case1": "2\n"})
    Path("stall").unlink()
    study.time(ALGORITHMS, INSTANCES, shard=shard, untimed_run=untimed_run)
    assert {i for _, i in calls()} == ({1, 3} if untimed_run else {3})
    assert sorted(pd.read_parquet(shard).i) == sorted([0, 1, 2, 3] * 3)
    assert study.changed(shard) is None
    assert not list(Path().rglob("*.journal"))
    study.write({"case0": "2\n"})
    assert study.changed(shard) == ("case0 has changed" if untimed_run else None)
    study.write({"a": SCRIPT + "\n"})
    assert study.changed(shard) == "a has changed"


def test_the_untimed_run_counts_in_no_budget_and_obeys_the_timeout(folder):
    slow_at_first = "sh -c 'test -e {i} || { touch {i}; sleep 60; }'"
    start = time.monotonic()
    shard = folder.time({"a": slow_at_first, "b": "true"}, INSTANCES[:3], Sampler(budget_seconds=0.9), timeout=1)
    assert 3 < time.monotonic() - start < 30
    assert len(spent := read_facts(shard)["spent"]) == 3
    assert sum(spent) < 0.9


def test_a_command_that_leaves_a_process_behind_is_not_waited_for(folder):
    start = time.monotonic()
    folder.measure("timed", "sh -c 'sleep 60 &'")
    assert time.monotonic() - start < 30


def test_a_program_that_cannot_start_is_not_blamed_on_strace(folder):
    folder.write({"script": "echo there is no first line that names an interpreter"})
    Path("script").chmod(0o755)
    with pytest.raises(OSError, match="Exec format error"):
        folder.measure("timed", "./script")


def test_where_strace_cannot_trace(folder, monkeypatch):
    folder.write({"bin/strace": "#!/bin/sh\necho ptrace: Operation not permitted >&2; exit 1\n"})
    monkeypatch.setenv("PATH", f"{Path.cwd()}/bin:{os.environ['PATH']}")
    with pytest.raises(PerfcastError, match=r"not permitted.*untimed_run: false"):
        folder.measure("timed", "true")
    assert folder.changed(folder.measure("timed", "true", untimed_run=False)) is None


def test_logging_files_changes_no_count(folder, compiled):
    code = '#include <stdio.h>\nint main() { for (int i = 0; i < 999; i++) fopen(i % 2 ? "absent" : ".", "r"); }'
    program = Program(command=[compiled(code, "-static")], inherit_env=False)
    counts = [trace(program, "misses.parquet", file_log=log)["processes"] for log in (None, Path("log").absolute())]
    assert counts[0] == counts[1]
    assert read_events(Path("log")).count(Event(Action.MISS, f"{Path.cwd()}/absent")) == 499
