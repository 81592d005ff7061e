"""A tiny real study, in a folder made by `perfcast init`."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import yaml
from snakemake.utils import update_config

ODD_NAME = "$odd$ & 'name'"
CONFIG = {
    "gemm": {
        "precisions": ["float64", "float32"],
        "shapes": {"smallest": 8, "largest": 90, "grid": 3, "test": 12, "plane_grid": 2, "plane_test": 3},
        "timing": {"trials": 2, "min_seconds": 0.0002},
        "svm": {"convergence_repeats": 2},
        "portfolio": {
            **{"precisions": ["float64"], "largest": 128, "train": 40, "test": 12, "trials": 1, "min_seconds": 0.0001},
            **{"adaptive": {"budget_seconds": 60}, "selector": {"trees": 20, "costs": 2, "gammas": 2}},
        },
    },
    "studies": [
        {
            "name": "my sort",
            "parameters": {"size": {"low": 1, "high": 99}},
            "algorithms": {"rising": "echo {size}", "flat": "echo 50"},
            **{"seconds": "printed", "train": 60, "test": 20, "trials": 1, "adaptive": None},
        }
    ],
    "cache": {
        "window": 20_000,
        "max_instructions": 3_000_000,
        "workloads": [
            {"name": "gzip", "group": "C", "command": "gzip -c numbers.txt", "repeat": True},
            {"name": ODD_NAME, "group": "=<b>C", "command": ["perl", "-e", 'my %h; $h{$_ * 7} = "$_" for 1..1e5']},
            {"name": "jdeps", "group": "Java", "command": "jdeps --version"},
        ],
        "forecast": {model: {"steps": 10} for model in ("lstm", "wavenet", "samplernn", "mixer")},
        "mixer_variants": ["all_series"],
        "partition": {"cache_bytes": "16K"},
    },
}


class Study:
    def __init__(self, folder):
        self.folder, self.results = folder, folder / "results/default"

    @classmethod
    def create(cls, folder, config=CONFIG):
        subprocess.run([Path(sys.executable).with_name("perfcast"), "init", folder], check=True)
        (folder / "config.yaml").write_text(yaml.safe_dump(config))
        (folder / "numbers.txt").write_text(" ".join(str(number**3 % 99991) for number in range(20000)))
        return cls(folder)

    def copy(self, folder):
        """As `cp -r` does, with new modification times."""
        shutil.copytree(self.folder, folder, copy_function=shutil.copy, symlinks=True)
        return Study(folder)

    def change(self, changes):
        config = yaml.safe_load((self.folder / "config.yaml").read_text())
        update_config(config, changes)
        (self.folder / "config.yaml").write_text(yaml.safe_dump(config))

    def snakemake(self, *arguments, check=True):
        command = [Path(sys.executable).with_name("snakemake"), *arguments]
        done = subprocess.run(command, cwd=self.folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        assert not check or done.returncode == 0, done.stdout[-4000:]
        return done

    def pending(self):
        """How many jobs of each rule a run would start."""
        rules = re.findall(r"^(?:local)?rule (\w+):", self.snakemake("--dry-run").stdout, re.MULTILINE)
        return {rule: rules.count(rule) for rule in rules if rule != "all"}
