"""Fits the resources of perfcast's jobs to the site, just before sbatch gets them. Other jobs go as they are."""

import shlex
from contextlib import suppress
from typing import Any

from snakemake.iocontainers import ResourceList
from snakemake_interface_common.exceptions import WorkflowError

from perfcast.pipeline.slurm import commands


def _with_site_defaults(workflow: Any, job: Any) -> ResourceList:
    """Snakemake drops a default resource whenever the rule names it, even if the rule's function returns None."""
    resources, defaults = dict(job.resources.items()), workflow.resource_settings._parsed_default_resources
    member = next(iter(job.jobs)) if job.is_group() else job
    context = {"input": member.input, "attempt": member.attempt, "threads": member.threads, "rulename": member.name}
    for name in ("slurm_partition", "constraint", "gpu", "slurm_extra"):
        default = defaults.get(name).evaluate(member.wildcards, **context, async_run=workflow.async_run).value
        if default and name not in resources:
            resources[name] = default
        elif default and name == "slurm_extra" and default != resources[name]:
            resources[name] = f"{default} {resources[name]}"
    return ResourceList(fromdict=resources)


def run_job_pre(executor: Any, job: Any) -> None:
    """The plugin calls this before each submission. Snakemake works the resources out afresh for each attempt."""
    if job.resources.get("runtime_is_estimate"):
        job._resources = _with_site_defaults(executor.workflow, job)
        # If sinfo fails, the job goes as it is, and sbatch or the polling reports what is wrong with it.
        with suppress(commands.SlurmError, WorkflowError):
            partitions = "".join(shlex.split(executor.get_partition_arg(job))[1:])  # from "-p NAMES", or from ""
            limit = commands.max_minutes(commands.clusters_of(job), partitions)
            if job.resources.get("runtime", 0) > limit:
                job._resources = ResourceList(fromdict=dict(job.resources.items(), runtime=limit))
    _ = executor.tmpdir  # it is made on first use, and the two submitting threads could otherwise make one each
    executor.printjob(job)
