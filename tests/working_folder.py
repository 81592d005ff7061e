"""Tiny real studies, in a working folder made by `perfcast init`."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import yaml
from snakemake.utils import update_config

import forked_snakemake
from perfcast.layout import ROOT

ODD_NAME = "$odd$ & 'name', \"$(touch owned)\""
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


def announcing(name, seconds):
    """A command that prints its own time, and notes each call in calls.txt."""
    return ["sh", "-c", f"echo {name} {{size}} >> calls.txt; echo {seconds}"]


SORTS = {
    "name": "sort",
    "parameters": {"size": {"low": 1, "high": 99}},
    "algorithms": {"rising": announcing("rising", "{size}"), "flat": announcing("flat", 50)},
    **{"seconds": "printed", "train": 24, "test": 10, "trials": 1, "adaptive": None, "selector": {"trees": 10}},
}
SCRIPTS = Path(sys.executable).parent
MEASURING = {"time_shard", "trace"}


def tracing_only(*workloads):
    """The smallest config that traces these workloads, each given as a command or as its keys."""
    workloads = [{"command": keys} if isinstance(keys, str) else keys for keys in workloads]
    named = [{"name": f"w{place}", "group": "C"} | keys for place, keys in enumerate(workloads)]
    return {
        "cache": {"window": 2000, "max_instructions": 3_000_000, "workloads": named, "forecast": {"models": "delta"}}
    }


def documented(heading, language):
    """The code blocks under a heading of the architecture's manual."""
    section = (ROOT / "docs/architecture.md").read_text().partition(f"# {heading}\n")[2].partition("\n## ")[0]
    return re.findall(rf"```{language}\n(.*?)```", section, re.DOTALL)


class WorkingFolder:
    def __init__(self, folder, env=None):
        self.folder, self.results, self.env = folder, folder / "results/default", os.environ | (env or {})

    @classmethod
    def create(cls, folder, config=CONFIG):
        subprocess.run([SCRIPTS / "perfcast", "init", folder], check=True)
        return cls(folder).fill(config)

    def fill(self, config):
        (self.folder / "config.yaml").write_text(yaml.safe_dump(config))
        (self.folder / "numbers.txt").write_text(" ".join(str(number**3 % 99991) for number in range(20000)))
        return self

    def copy(self, folder, keeps_times=True):
        shutil.copytree(self.folder, folder, copy_function=shutil.copy2 if keeps_times else shutil.copy, symlinks=True)
        return WorkingFolder(folder)

    def change(self, changes):
        config = yaml.safe_load((self.folder / "config.yaml").read_text())
        update_config(config, changes)
        (self.folder / "config.yaml").write_text(yaml.safe_dump(config))

    def add_rules(self, text):
        with (self.folder / "Snakefile").open("a") as snakefile:
            snakefile.write(f"\n\n{text}")

    def run(self, *command, check=True):
        output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        done = subprocess.run(command, cwd=self.folder, env=self.env, timeout=540, **output)
        assert not check or done.returncode == 0, done.stdout[-4000:]
        return done

    def snakemake(self, *arguments, check=True):
        return self.run(SCRIPTS / "snakemake", *arguments, check=check)

    def pending(self, *arguments):
        """How many jobs of each rule a run would start."""
        printed = forked_snakemake.printed_by(["--dry-run", *arguments], self.folder, self.env)
        counts = re.findall(r"^(\w+) +(\d+)$", printed, re.MULTILINE)
        return {rule: int(count) for rule, count in counts if rule not in ("all", "total")}

    def shards(self):
        return {path.relative_to(self.results): path.read_bytes() for path in self.results.glob("**/shards/*.parquet")}

    def calls(self):
        """The algorithm and instance of each call since this was last asked."""
        log = self.folder / "calls.txt"
        lines = log.read_text().splitlines() if log.exists() else []
        log.unlink(missing_ok=True)
        return [tuple(line.split()) for line in lines]
