"""What becomes of a plain user's jobs on a real SLURM. One workflow holds every case, so the cluster starts once."""

import pwd
import re
import subprocess
import sys
from pathlib import Path

import pytest

from cluster import slurm, tiny_workflow
from cluster.tiny_workflow import ESTIMATE

SETTINGS = (
    "PreemptType=preempt/partition_prio",
    "PreemptMode=CANCEL",
    "PartitionName=half_day Nodes=n1 MaxTime=12:00:00 Default=YES",
    "PartitionName=secret Nodes=n1 MaxTime=30 Hidden=YES",
    "PartitionName=cancelling Nodes=n2 PreemptMode=CANCEL",
    "PartitionName=requeuing Nodes=n2 PreemptMode=REQUEUE",
    "PartitionName=urgent Nodes=n2 PriorityTier=10",
)
SLEEP_THE_FIRST_TIME = "echo $SLURM_JOB_ID >> {rule}.starts; [ $(wc -l < {rule}.starts) -gt 1 ] || sleep 300"
RULES = {
    "cancelled": ("slurm_partition='cancelling'", SLEEP_THE_FIRST_TIME),
    "requeued": ("slurm_partition='requeuing'", SLEEP_THE_FIRST_TIME),
    "hidden": (f"slurm_partition='secret', {ESTIMATE}", "true"),
    "failing": (ESTIMATE, "false"),
    "too_long": ("runtime=721", "true"),
    "held": ("slurm_extra='--hold'", "true"),
    "timing": (f"{ESTIMATE}, cpus_per_task=-1, slurm_extra='--exclusive', constraint=lambda _: None", "true"),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    if reason := slurm.why_not():
        pytest.skip(reason)
    folder = tmp_path_factory.mktemp("cluster") / "my $work"
    tiny_workflow.write(folder, RULES, ["slurm_extra: --nice=7", "constraint: old|new"])
    slurm.give_to_user(folder)
    cluster = (sys.executable, slurm.__file__, "--user", *(f"--setting={line}" for line in SETTINGS))
    script = Path(__file__).with_name("preempt_and_release.sh")
    subprocess.run([*cluster, script, *tiny_workflow.SNAKEMAKE], cwd=folder, check=True, timeout=300)
    return folder


def attempts(folder, rule, *fields):
    """Those fields of each job that the rule submitted, as the controller has them."""
    lines = [line for line in (folder / "jobs.txt").read_text().splitlines() if f"Comment=rule_{rule} " in line]
    return [tuple(re.search(rf"\b{field}=(\S*)", line)[1] for field in fields) for line in lines]


def test_a_job_in_a_hidden_partition_is_seen(folder):
    assert attempts(folder, "hidden", "JobState", "TimeLimit") == [("COMPLETED", "00:30:00")]
    assert (folder / "hidden.done").stat().st_uid == pwd.getpwnam(slurm.USER).pw_uid != 0


def test_a_job_that_preemption_cancels_is_retried(folder):
    assert attempts(folder, "cancelled", "JobState") == [("PREEMPTED",), ("COMPLETED",)]
    assert (folder / "cancelled.done").exists()


def test_a_job_that_preemption_requeues_is_not_submitted_again(folder):
    assert attempts(folder, "requeued", "JobState", "Restarts") == [("COMPLETED", "1")]
    assert (folder / "requeued.done").exists()


def test_a_failing_job_keeps_to_the_default_partitions_limit_and_fails(folder):
    assert attempts(folder, "failing", "JobState", "Partition", "TimeLimit") == [("FAILED", "half_day", "12:00:00")] * 3


def test_an_explicit_runtime_above_the_limit_fails_with_the_reason_and_the_fix(folder):
    assert attempts(folder, "too_long", "JobState", "TimeLimit") == [("CANCELLED", "12:01:00")] * 3
    assert re.search(r"\(PartitionTimeLimit\).* Lower the rule's runtime", (folder / "snakemake.txt").read_text())


def test_a_held_job_is_waited_for_with_one_word(folder):
    assert attempts(folder, "held", "JobState") == [("COMPLETED",)]
    assert (folder / "snakemake.txt").read_text().count("JobHeldUser") == 1


def test_a_timing_job_gets_a_whole_node_and_the_sites_defaults(folder):
    fields = ("JobState", "OverSubscribe", "Nice", "Features")
    assert attempts(folder, "timing", *fields) == [("COMPLETED", "NO", "7", "old|new")]


def test_with_accounting_and_the_clusters_resource(tmp_path):
    """--clusters needs accounting. The job's record is then read as it would be had the controller forgotten it."""
    if reason := slurm.why_not(accounting=True):
        pytest.skip(reason)
    rules = {"fine": ("clusters='test', runtime=5", "true"), "too_long": ("clusters='test', runtime=2000", "true")}
    tiny_workflow.write(tmp_path, rules, ["slurm_partition: batch", f"slurm_account: {slurm.ACCOUNT}"])
    slurm.give_to_user(tmp_path)
    script = """
import subprocess, sys, time
from perfcast.pipeline.slurm.commands import recorded_state
printed = subprocess.run(sys.argv[1:], capture_output=True, text=True).stderr
name = printed.partition("SLURM run ID: ")[2].split()[0]
while {"", "PENDING", "RUNNING"} & set(states := sorted(recorded_state("test", name, job) for job in "12")):
    time.sleep(0.5)
print(printed, states)
"""
    command = [sys.executable, slurm.__file__, "--accounting", "--user", sys.executable, "-c", script]
    command += [*tiny_workflow.SNAKEMAKE, "--retries", "0"]
    printed = subprocess.run(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True, check=True, timeout=300).stdout
    assert [path.name for path in tmp_path.glob("*.done")] == ["fine.done"]
    assert "(PartitionTimeLimit) in partition batch and can never start" in printed
    assert printed.endswith("['CANCELLED', 'COMPLETED']\n")
