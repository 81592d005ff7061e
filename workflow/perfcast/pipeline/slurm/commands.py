"""Calls to squeue, sacct, sinfo and scancel. A job is picked by its id and by the name that all jobs of a run share."""

import math
import os
import subprocess
from typing import Any, NamedTuple

_TIMEOUT_SECONDS = 60


class SlurmError(Exception):
    """A command failed or timed out, which says nothing about any job."""


class Status(NamedTuple):
    state: str
    partitions: str
    priority: str
    reason: str


def clusters_of(job: Any) -> str:
    """The clusters that sbatch was given for the job. It is empty for the local one."""
    named = job.resources.get("cluster") or job.resources.get("clusters") or job.resources.get("slurm_cluster")
    return str(named or os.environ.get("SBATCH_CLUSTERS", ""))


def _rows(clusters: str, *command: str) -> list[list[str]]:
    # A user's SQUEUE_PARTITION, for example, would hide jobs, and SCANCEL_INTERACTIVE would ask a question.
    env = {name: value for name, value in os.environ.items() if not name.startswith(f"{command[0].upper()}_")}
    words = [*command, f"--clusters={clusters}"] if clusters else command
    try:
        done = subprocess.run(words, env=env, capture_output=True, text=True, timeout=_TIMEOUT_SECONDS)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise SlurmError(error) from error
    if done.returncode:
        raise SlurmError(done.stderr.strip())
    return [line.split("|", 4) for line in done.stdout.splitlines() if "|" in line]


def queued(clusters: str, name: str) -> dict[str, Status]:
    """The jobs that the controller remembers, by id. A REVOKED one is left out, as another cluster has taken it."""
    everywhere = ("--all", "--federation", "--states=all", "--array")
    rows = _rows(clusters, "squeue", *everywhere, f"--name={name}", "--noheader", "--format=%i|%T|%P|%Q|%r")
    return {job_id: Status(state, *rest) for job_id, state, *rest in rows if state != "REVOKED"}


def recorded_state(clusters: str, name: str, job_id: str) -> str:
    """The job's last state in the accounting database. It is empty if there is no record, or no database."""
    columns = ("--allocations", "--noheader", "--parsable2", "--format=JobID,State")
    try:
        rows = _rows(clusters, "sacct", f"--jobs={job_id}", f"--name={name}", *columns)
    except SlurmError:
        return ""
    return rows[-1][1].partition(" ")[0] if rows else ""  # sacct writes "CANCELLED by 1000"


def cancel(clusters: str, name: str, job_id: str) -> None:
    _rows(clusters, "scancel", f"--name={name}", job_id)


def _minutes(limit: str) -> float:
    """Reads sinfo's [days-][hours:]minutes:seconds, or a word such as "infinite"."""
    if ":" not in limit:
        return math.inf
    *_, days, hours, minutes, _ = 0, 0, *map(int, limit.replace("-", ":").split(":"))
    return (days * 24 + hours) * 60 + minutes


def max_minutes(clusters: str, partitions: str) -> float:
    """The longest MaxTime of the comma-separated partitions, or that of the default partition if none is named."""
    rows = _rows(clusters, "sinfo", "--all", "--noheader", "--format=%P|%l")
    if partitions:
        limits = [limit for name, limit in rows if name.removesuffix("*") in partitions.split(",")]
    else:
        limits = [limit for name, limit in rows if name.endswith("*")]
    return max(map(_minutes, limits), default=math.inf)
