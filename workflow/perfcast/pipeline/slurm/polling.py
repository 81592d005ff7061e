"""Decides at each poll whether a job goes on, has succeeded, or has failed, which makes Snakemake retry it.

The controller is asked first, because the accounting database lags, and shows PREEMPTED or NODE_FAIL for a job that
is already back in the queue. `executor` is the plugin's Executor, and `submitted` is its record of one job.
"""

import shlex
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from perfcast.pipeline.slurm import commands, states
from perfcast.pipeline.slurm.commands import SlurmError, Status

_LONGEST_POLL_SECONDS = 180


def _success_file(executor: Any, job: Any) -> Path:
    return Path(executor.tmpdir, f"{job.jobid}.{job.attempt}.succeeded")


def get_job_exec_suffix(executor: Any, job: Any) -> str:
    """A job that succeeds leaves a file, so that its work is kept even if SLURM forgets it between two polls."""
    if executor.array_jobs:  # the plugin adds arguments to the end of an array's command
        return ""
    return f"(touch {shlex.quote(str(_success_file(executor, job)))} || true)"


def _tell_once(executor: Any, topic: str, message: str) -> None:
    told = vars(executor).setdefault("perfcast_told", set())
    if topic not in told:
        told.add(topic)
        executor.logger.warning(f"perfcast: {message}")


def _seconds_in(submitted: Any, trouble: str, previous: tuple[str, float] | None) -> float:
    """Notes the job's trouble, and returns for how long each poll has seen it."""
    now = time.monotonic()
    since = previous[1] if previous and previous[0] == trouble else now
    submitted.aux["trouble"] = trouble, since
    return now - since


def _may_start_elsewhere(job: Any, status: Status) -> bool:
    """A job that is queued in several partitions shows the reason of only one. Priority 0 holds it in all."""
    if "," not in status.partitions or status.priority == "0":
        return False
    return job.resources.get("runtime", 0) <= commands.max_minutes(commands.clusters_of(job), status.partitions)


def _outcome(executor: Any, submitted: Any, status: Status | None) -> str | None:
    """Returns states.SUCCEEDED, or the words for how the job failed, or None while it goes on."""
    job, job_id, previous = submitted.job, submitted.external_jobid, submitted.aux.pop("trouble", None)
    address = commands.clusters_of(job), executor.run_uuid, job_id
    if status:
        state = status.state
    else:
        state = states.SUCCEEDED if _success_file(executor, job).exists() else commands.recorded_state(*address)
    if state == states.SUCCEEDED:
        return state
    if state in states.FAILED:
        return f"ended as {state}"

    # Shared file systems and the database may lag, and a state that is new to us may pass.
    patience = executor.workflow.execution_settings.latency_wait
    if not status:
        if _seconds_in(submitted, "forgotten", previous) <= patience:
            return None
        with suppress(SlurmError):  # scancel fails for a job that is really gone
            commands.cancel(*address)
        return "is no longer known to SLURM, and left no sign of success"
    if state not in states.MOVING | states.PAUSED | states.WAITING:
        if _seconds_in(submitted, state, previous) <= patience:
            return None
        commands.cancel(*address)
        return f"was cancelled, because it stayed in the unknown state {state}"

    described = f"{state} ({status.reason})"
    fix = states.fix_for(state, status.reason) if state in states.WAITING else None
    if fix and not _may_start_elsewhere(job, status):
        if not _seconds_in(submitted, described, previous):  # the scheduler's first reason may not be its last
            return None
        commands.cancel(*address)
        return f"was cancelled, because it is {described} in partition {status.partitions} and can never start. {fix}"
    if state not in states.MOVING and (state != "PENDING" or status.reason not in states.ORDINARY_REASONS):
        advice = f"The workflow waits for it, and for others like it. `scancel {job_id}` makes it fail instead."
        topic = described.partition(",")[0]  # a list of nodes may follow the comma
        _tell_once(executor, topic, f"SLURM job {job_id} of {job.name} is {described}. {advice}")
    return None


async def check_active_jobs(executor: Any, active_jobs: list[Any]) -> AsyncIterator[Any]:
    """Reports the jobs that have ended, and yields the others."""
    settings, queues, calm = executor.workflow.executor_settings, {}, bool(active_jobs)
    trouble = "a SLURM command failed. The workflow waits, and tries it again at each poll"
    for clusters in {commands.clusters_of(submitted.job) for submitted in active_jobs}:
        try:
            queues[clusters] = commands.queued(clusters, executor.run_uuid)
        except SlurmError as error:
            _tell_once(executor, "squeue", f"{trouble}: {error}")

    for submitted in active_jobs:
        outcome, log = None, submitted.aux["slurm_logfile"]
        if (queue := queues.get(commands.clusters_of(submitted.job))) is not None:
            try:
                outcome = _outcome(executor, submitted, queue.get(submitted.external_jobid))
            except SlurmError as error:
                _tell_once(executor, "scancel or sinfo", f"{trouble}: {error}")
        calm = calm and not outcome and "trouble" not in submitted.aux
        if outcome is None:
            yield submitted
        elif outcome == states.SUCCEEDED:
            executor.report_job_success(submitted)
            if not settings.keep_successful_logs:
                with suppress(OSError):
                    log.unlink()
        else:
            message = f"SLURM job {submitted.external_jobid} {outcome}. "
            executor.report_job_error(submitted, msg=message, aux_logs=[str(log)])

    slower = min(1.5 * executor.next_seconds_between_status_checks, _LONGEST_POLL_SECONDS)
    executor.next_seconds_between_status_checks = slower if calm else settings.init_seconds_before_status_checks
