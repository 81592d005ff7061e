"""A few plain rules in a folder, to be run under the shipped SLURM profile."""

import shutil
import sys
from pathlib import Path

from perfcast.layout import ROOT

# Only the polling is quicker than the profile's.
SNAKEMAKE = (Path(sys.executable).with_name("snakemake"), "--profile", "profiles/slurm", "--latency-wait", "3")
SNAKEMAKE += ("--slurm-init-seconds-before-status-checks", "1", "--seconds-between-status-checks", "1")
ESTIMATE = "runtime=lambda wildcards, attempt: 720 * 2 ** (attempt - 1), runtime_is_estimate=1"


def write(folder, rules, defaults=()):
    """`rules` maps each name to its resources and shell command. A rule's output is NAME.done."""
    shutil.copytree(ROOT / "profiles/slurm", folder / "profiles/slurm")
    profile = folder / "profiles/slurm/config.yaml"
    profile.write_text(
        profile.read_text().replace("  mpi: 0", "\n".join(f"  {line}" for line in ("mpi: 0", *defaults)))
    )
    text = f"rule all:\n    input: {[f'{name}.done' for name in rules]}\n"
    for name, (resources, command) in rules.items():
        text += f"rule {name}:\n    output: touch('{name}.done')\n    resources: {resources}\n    shell: {command!r}\n"
    (folder / "Snakefile").write_text(text)
