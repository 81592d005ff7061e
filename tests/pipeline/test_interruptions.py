"""After kill -9 the same command finishes the run, and keeps what was done."""

import os
import signal
import subprocess
import time
from collections import Counter

import pandas as pd
import psutil
import pytest

from perfcast.pipeline.manifest import verify
from working_folder import CONFIG, SCRIPTS, SORTS, WorkingFolder

# It goes on until a file that it doesn't name is there.
WAITING = ["perl", "-e", '$h{$_} = 1 for 1..3000; select(undef, undef, undef, 0.05) until -e "go" . "-on"']
STALLING = [
    "sh",
    "-c",
    "echo stalling {size} >> calls.txt; until [ $(wc -l < calls.txt) -lt 30 -o -e go-on ]; do sleep 0.05; done; echo 5",
]


def kill_when(workdir, has_begun, everything):
    """Kill Snakemake alone, or its whole process group. Either way no job may go on."""
    command = [SCRIPTS / "snakemake", "--cores", "1"]
    process = subprocess.Popen(command, cwd=workdir.folder, stderr=subprocess.DEVNULL, start_new_session=True)
    try:
        deadline = time.monotonic() + 120
        while not has_begun():
            assert process.poll() is None
            assert time.monotonic() < deadline
            time.sleep(0.02)
        jobs = psutil.Process(process.pid).children()
    finally:
        (os.killpg if everything else os.kill)(process.pid, signal.SIGKILL)
        process.wait()
    assert jobs
    assert all(job.status() == psutil.STATUS_ZOMBIE for job in psutil.wait_procs(jobs, 10)[1])
    assert list(workdir.folder.glob(".snakemake/locks/*"))


def finishes(workdir):
    before = workdir.shards()
    (workdir.folder / "go-on").touch()
    printed = workdir.snakemake("--cores", "1").stdout
    assert before.items() <= workdir.shards().items()
    assert verify(workdir.results)
    assert not list(workdir.results.rglob(".partial-*"))
    return printed


def cache_study(workloads, **forecast):
    keys = {"workloads": workloads, "window": 5000, "partition": None, "mixer_variants": [], "forecast": forecast}
    return {"cache": CONFIG["cache"] | keys}


@pytest.mark.parametrize("everything", [True, False], ids=["process group", "snakemake alone"])
def test_during_timing(tmp_path, everything):
    study = SORTS | {"algorithms": SORTS["algorithms"] | {"stalling": STALLING}, "writes": ["go-on"]}
    workdir = WorkingFolder.create(tmp_path / "study", {"studies": [study]})
    log = workdir.folder / "calls.txt"
    kill_when(
        workdir,
        lambda: log.exists() and len(lines := log.read_text().splitlines()) >= 30 and "stalling" in lines[-1],
        everything,
    )
    finishes(workdir)
    timings = pd.read_parquet(workdir.results / "studies/sort/local/timings.parquet")
    needed = Counter(zip(timings.algorithm, timings["size"].astype(str), strict=True))
    assert len(timings) == 3 * 44
    untimed = needed  # as there is one trial of each
    assert len({size for _, size in Counter(workdir.calls()) - needed - untimed}) == 1  # the one that was under way


def test_during_tracing(tmp_path):
    gzip = CONFIG["cache"]["workloads"][0] | {"repeat": False}
    workdir = WorkingFolder.create(tmp_path / "study", cache_study([gzip], models="delta"))
    workdir.snakemake("misses")
    waiting = {"name": "waiting", "group": "C", "command": WAITING, "max_instructions": 10**12}
    workdir.change(cache_study([gzip, waiting], models="delta"))
    kill_when(workdir, lambda: list(workdir.results.glob("cache/shards/.partial-*/*")), everything=True)
    assert len(workdir.shards()) == 1
    assert finishes(workdir).count(": trace: ") == 1


def test_during_training(tmp_path):
    lstm = {"steps": 300, "validate_every": 20, "patience": 99, "width": 16}
    workdir = WorkingFolder.create(
        tmp_path / "study", cache_study(CONFIG["cache"]["workloads"][1:2], models="lstm", lstm=lstm)
    )
    kill_when(workdir, (workdir.results / "cache/models/.lstm.checkpoint").exists, everything=True)
    assert not (workdir.results / "cache/models/lstm").exists()
    assert ": trace: " not in finishes(workdir)
    assert pd.read_parquet(workdir.results / "cache/models/lstm/curve.parquet").step.iloc[-1] == 300
