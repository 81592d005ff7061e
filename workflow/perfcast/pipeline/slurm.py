"""What profiles/slurm finds out about a site for itself."""

import re
import shutil
import subprocess
import sys

_LONGEST_POLL_SECONDS = 200


def status_command() -> str:
    """squeue, unless the site forgets a finished job between two polls and has accounting to ask instead.

    The executor takes sacct's "CANCELLED by" for a job that is still running, and without accounting waits for ever.
    """
    if not shutil.which("scontrol"):
        sys.exit("perfcast: this machine has no SLURM: run on the cluster's login node, or without --profile slurm")
    site = subprocess.run(["scontrol", "show", "config"], capture_output=True, text=True).stdout
    age = re.search(r"^MinJobAge\s*= (\d+)", site, re.MULTILINE)
    return (
        "sacct"
        if age and 0 < int(age[1]) < _LONGEST_POLL_SECONDS and "accounting_storage/slurmdbd" in site
        else "squeue"
    )
