"""What profiles/slurm finds out about a site for itself."""

import re
import shutil
import subprocess
import sys
from typing import Any

import snakemake_executor_plugin_slurm as executor
from snakemake_executor_plugin_slurm.job_status_query import query_job_status

_LONGEST_POLL_SECONDS = 200


async def _plain_states(*arguments: Any) -> tuple[dict[str, str] | None, float | None]:
    """Version 2.8.0 of the executor takes sacct's "CANCELLED by 1000" for a job that still runs, and waits for ever."""
    states, seconds = await query_job_status(*arguments)
    return states and {job: state.partition(" ")[0] for job, state in states.items()}, seconds


def status_command() -> str:
    """squeue, unless the site forgets a finished job between two polls and has accounting to ask instead."""
    if not shutil.which("scontrol"):
        sys.exit("perfcast: this machine has no SLURM: run on the cluster's login node, or without --profile slurm")
    executor.query_job_status = _plain_states
    site = subprocess.run(["scontrol", "show", "config"], capture_output=True, text=True).stdout
    age = re.search(r"^MinJobAge\s*= (\d+)", site, re.MULTILINE)
    forgets = age and 0 < int(age[1]) < _LONGEST_POLL_SECONDS
    return "sacct" if forgets and "accounting_storage/slurmdbd" in site else "squeue"
