"""Every job state and kind of reason, played by fake SLURM commands to one real workflow under the shipped profile."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from cluster import tiny_workflow
from cluster.tiny_workflow import ESTIMATE
from perfcast.pipeline.slurm import commands


def listed(state, reason="None", partitions="main", priority=1):
    return f"{state}|{partitions}|{priority}|{reason}"


def for_a_while(line):
    """The workflow has 3 s of patience, and polls at most once a second."""
    return {"squeue": [line] * 5 + [listed("COMPLETED")]}


def pending(reason, **fields):
    return {"squeue": [listed("PENDING", reason, **fields)]}


# The three lists of states are all those of squeue(1), less COMPLETED, REVOKED and the two that can never start.
ENDED = ["BOOT_FAIL", "CANCELLED", "DEADLINE", "FAILED", "NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED", "TIMEOUT"]
ACTIVE = ["CONFIGURING", "COMPLETING", "PENDING", "RUNNING", "REQUEUE_FED", "REQUEUED", "RESIZING", "SIGNALING"]
ACTIVE += ["STAGE_OUT"]
HALTED = ["REQUEUE_HOLD", "STOPPED", "SUSPENDED"]
NEVER = ["PartitionTimeLimit", "PartitionNodeLimit", "PartitionConfig", "BadConstraints", "InvalidQOS", "QOSMinGRES"]
NEVER += ["QOSMaxWallDurationPerJobLimit", "AssocMaxCpuPerJobLimit", "QOSMaxMemoryPerNode", "MaxMemPerLimit"]
NEVER += ["DependencyNeverSatisfied", "JobHoldMaxRequeue", "launch failed requeued held"]
NEVER += ["Job's QOS not permitted to use this partition (main allows short not normal)"]
LATER = ["JobHeldUser", "JobHeldAdmin", "PartitionDown", "QOSMaxJobsPerUserLimit", "QOSMaxCpuPerUserLimit"]
LATER += ["AssocMaxJobsLimit", "AssocGrpCpuLimit", "ReqNodeNotAvail, UnavailableNodes:n1"]

GOING_ON = {
    **{state: for_a_while(listed(state)) for state in ACTIVE + HALTED},
    **{reason: for_a_while(listed("PENDING", reason)) for reason in LATER},
    "other nodes drained": for_a_while(listed("PENDING", "ReqNodeNotAvail, UnavailableNodes:n[1-2]")),
    "requeued, with the old state on record": {**for_a_while(listed("PENDING", "BeginTime")), "sacct": "NODE_FAIL"},
    "too long for one of two partitions": {
        **for_a_while(listed("PENDING", "PartitionTimeLimit", "short,main")),
        "resources": "runtime=240",
    },
    "a reason that passes": {"squeue": [listed("PENDING", "PartitionConfig"), listed("COMPLETED")]},
    "an unknown state that passes": {"squeue": [listed("NOVEL"), listed("COMPLETED")]},
    "missing from one poll": {"squeue": [listed("RUNNING"), "", listed("COMPLETED")]},
    "forgotten after success": {"squeue": [""], "run": True},
    "forgotten, with success on record": {"squeue": [""], "sacct": "COMPLETED"},
    "revoked after success elsewhere": {"squeue": [listed("REVOKED")], "sacct": "COMPLETED"},
    "on another cluster": {**for_a_while(listed("RUNNING")), "resources": "clusters='far'"},
    "while squeue fails": {"squeue": [listed("COMPLETED")], "resources": "slurm_cluster='flaky'"},
}
FAILING = {
    **{state: {"squeue": [listed("RUNNING"), listed(state)], "saying": f"ended as {state}."} for state in ENDED},
    **{f"{state} on record": {"squeue": [""], "sacct": state, "saying": f"ended as {state}."} for state in ENDED},
    "cancelled by someone": {"squeue": [""], "sacct": "CANCELLED by 1000", "saying": "ended as CANCELLED."},
}
CANCELLED = {
    **{reason: {**pending(reason), "saying": f"({reason}) in partition main and can never start"} for reason in NEVER},
    **{
        state: {"squeue": [listed(state)], "saying": state} for state in ("SPECIAL_EXIT", "RESV_DEL_HOLD", "NEWFANGLED")
    },
    "too long for both partitions": {
        **pending("PartitionTimeLimit", partitions="short,main"),
        **{"resources": "runtime=241", "saying": "Lower the rule's runtime"},
    },
    "held in both partitions": {**pending("BadConstraints", partitions="short,main", priority=0), "saying": "never"},
    "stuck on another cluster": {**pending("BadConstraints"), "resources": "clusters='far'", "saying": "never"},
    "when scancel fails once": {**pending("BadConstraints"), "failing_scancels": 1, "saying": "never"},
    "revoked for good": {"squeue": [listed("REVOKED")], "saying": "no longer known"},
    "forgotten after failure": {"squeue": [""], "run": True, "command": "false", "saying": "no longer known"},
    "forgotten, but running on record": {"squeue": [""], "sacct": "RUNNING", "saying": "no longer known"},
}
NONE = "slurm_partition=lambda _: None, constraint=lambda _: None, gpu=lambda _: None"
# Each has the rule's resources, and what sbatch must get. The site's defaults are in the fixture.
SUBMITTED = {
    "perfcast's, naming nothing": (f"{ESTIMATE}, {NONE}", "-p short -t 30 -C intel --ntasks=1"),
    "perfcast's, naming both": (f"{ESTIMATE}, slurm_partition='long', constraint='amd'", "-p long -t 720 -C amd"),
    "perfcast's, in two partitions": (f"{ESTIMATE}, slurm_partition='short,main'", "-t 240"),
    "perfcast's, without a limit": (f"{ESTIMATE}, slurm_partition='endless'", "-t 720"),
    "perfcast's, far away": (f"{ESTIMATE}, slurm_partition='main', clusters='far'", "-t 10"),
    "perfcast's, exclusive": (f"{ESTIMATE}, cpus_per_task=-1, slurm_extra='--exclusive'", "--nice=7 --exclusive"),
    "perfcast's, on a GPU": (f"{ESTIMATE}, gpu=lambda _: 1", "--gpus=1"),
    "a user's": (f"runtime=720, slurm_extra='--exclusive', {NONE}", "-p main -t 720 --exclusive"),
}
STORIES = GOING_ON | FAILING | CANCELLED
STORIES |= {name: {"squeue": [listed("COMPLETED")], "resources": asked} for name, (asked, _) in SUBMITTED.items()}
RULE_OF = {name: f"story{number}" for number, name in enumerate(STORIES)}


def install(folder, name, script):
    (folder / name).write_text(f"#!/bin/sh\n{script}\n")
    (folder / name).chmod(0o755)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, programs = tmp_path_factory.mktemp("states"), tmp_path_factory.mktemp("bin")
    fake = shlex.join([sys.executable, "-IS", str(Path(__file__).with_name("fake_slurm.py"))])
    for name in ("sbatch", "squeue", "sacct", "sinfo", "scancel"):
        install(programs, name, f'exec {fake} {name} "$@"')
    install(programs, "scontrol", "echo 'MinJobAge = 2 sec'")
    stories = {RULE_OF[name]: story for name, story in STORIES.items()}
    rules = {
        rule: (story.get("resources", "runtime=1"), story.get("command", "true")) for rule, story in stories.items()
    }
    tiny_workflow.write(folder, rules, ["slurm_partition: short", "constraint: intel", "slurm_extra: --nice=7"])
    (folder / "stories.json").write_text(json.dumps(stories))
    env = os.environ | {"PATH": f"{programs}:{os.environ['PATH']}", "SQUEUE_PARTITION": "elsewhere"}
    # With --slurm-requeue, the unpatched plugin waits for ever on NODE_FAIL.
    command = [*tiny_workflow.SNAKEMAKE, "--slurm-requeue", "--slurm-no-account", "--scheduler", "greedy"]
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr[-4000:]
    (folder / "snakemake.txt").write_text(done.stderr)
    return folder


def jobs_of(folder, name):
    return [job for job in json.loads((folder / "site.json").read_text())["jobs"] if job["rule"] == RULE_OF[name]]


def error_of(folder, name):
    return (folder / "snakemake.txt").read_text().partition(f"Error in rule {RULE_OF[name]}:\n")[2].splitlines()[0]


@pytest.mark.parametrize("name", GOING_ON)
def test_a_job_that_goes_on_is_followed_to_its_end_and_runs_once(folder, name):
    (job,) = jobs_of(folder, name)
    assert len(job["squeue"]) == 1
    assert "scancels" not in job


@pytest.mark.parametrize("name", FAILING)
def test_a_job_that_failed_is_retried(folder, name):
    assert len(jobs_of(folder, name)) == 2
    assert FAILING[name]["saying"] in error_of(folder, name)


@pytest.mark.parametrize("name", CANCELLED)
def test_a_job_that_would_never_end_is_cancelled_and_retried(folder, name):
    first, _ = jobs_of(folder, name)
    assert first["scancels"] == 1 + CANCELLED[name].get("failing_scancels", 0)
    assert CANCELLED[name]["saying"] in error_of(folder, name)


def test_the_user_is_told_once_of_each_unusual_wait(folder):
    told = [line for line in (folder / "snakemake.txt").read_text().splitlines() if line.startswith("perfcast:")]
    topics = [*HALTED, *LATER[:-1], "ReqNodeNotAvail", "PartitionTimeLimit", "Unable to contact", "Kill job error"]
    assert [sum(topic in line for line in told) for topic in topics] == [1] * len(topics)
    assert len(told) == len(topics)


@pytest.mark.parametrize("name", SUBMITTED)
def test_perfcasts_jobs_get_the_sites_defaults_and_limits(folder, name):
    (job,) = jobs_of(folder, name)
    words, wanted = job["sbatch"], SUBMITTED[name][1].split()
    for option, value in zip(wanted, [*wanted[1:], ""], strict=True):
        if option.startswith("--"):
            assert option in words
        elif option.startswith("-"):
            assert words[words.index(option) + 1] == value
    assert words.count("--nice=7") == ("-C" in words) == (name != "a user's")


def test_a_squeue_that_hangs_is_an_error_and_not_an_empty_queue(tmp_path, monkeypatch):
    install(tmp_path, "squeue", "exec sleep 60")
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    monkeypatch.setattr(commands, "_TIMEOUT_SECONDS", 0.2)
    with pytest.raises(commands.SlurmError, match="timed out"):
        commands.queued("", "run")
