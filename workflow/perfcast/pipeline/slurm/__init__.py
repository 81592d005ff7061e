"""A patch of snakemake-executor-plugin-slurm, and the only code that uses Snakemake's internals.

It is written for the pinned version, 2.8.0. That version waits for ever for a job that is preempted, forgotten, in a
hidden partition, on another cluster or unable to start, and for all jobs once a round of status queries has failed.
"""

import shutil
import sys

from snakemake_executor_plugin_slurm import Executor

from perfcast.pipeline.slurm import polling, submission


def status_command() -> str:
    """Applies the patch. profiles/slurm/config.yaml calls this for the value of `slurm-status-command`."""
    if not shutil.which("squeue"):
        sys.exit("perfcast: this machine has no SLURM: run on the cluster's login node, or without --profile slurm")
    Executor.run_job_pre = submission.run_job_pre
    Executor.get_job_exec_suffix = polling.get_job_exec_suffix
    Executor.check_active_jobs = polling.check_active_jobs
    return "squeue"
