"""How long users wait for --help, a dry run, and the report on a large run.

python benchmarks/interface.py [commands] [report]
"""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import yaml

from perfcast.cache.settings import CacheSettings
from perfcast.cache.writer import Windows, miss_table
from perfcast.forecast.file_names import OUTCOMES
from perfcast.results.paths import CacheResults
from perfcast.system import machine
from perfcast.tables import write_table
from timed import PERFCAST, show, timed

SNAKEMAKE = Path(PERFCAST).with_name("snakemake")
_WORKLOADS, _WINDOWS, _STRETCH = 50, 100_000, 2000


def _configure(folder: Path, cache: dict) -> None:
    config = yaml.safe_load((folder / "config.yaml").read_text())
    (folder / "config.yaml").write_text(yaml.safe_dump(config | {"cache": config["cache"] | cache}))


def commands(folder: Path) -> None:
    def median(*command: object) -> float:
        return float(np.median([timed(command, folder).seconds for _ in range(5)]))

    rows = [("perfcast --help", median(PERFCAST, "--help"), 0.3), ("Dry run", median(SNAKEMAKE, "-n"), 3)]
    for count, target in ((200, 15), (2000, np.nan)):
        _configure(
            folder,
            {"workloads": [{"name": f"w{place}", "group": "C", "command": f"seq {place}"} for place in range(count)]},
        )
        rows.append((f"Dry run of {count} workloads", median(SNAKEMAKE, "-n"), target))
    show("Median of five", pd.DataFrame(rows, columns=["Command", "Seconds", "Target"]))


def _write_long_table(path: Path, rng: np.random.Generator) -> None:
    """Phases of different working sets, with noise in every count, at every default size."""
    settings, sizes = CacheSettings(), np.array([size for *_, size in CacheSettings().columns()])
    image = {"process": 0, "program": "synthetic", "instructions": _WINDOWS * settings.window, "data_accesses": 1}
    facts = {"processes": [image], "stopped": None, "machine": machine.describe(), "tracer": "fast"}
    with miss_table(path, settings, facts) as writer:
        for first in range(0, _WINDOWS, _STRETCH):
            means = 3e4 / (1 + sizes / 2 ** rng.uniform(12, 22)) ** 2 * rng.lognormal(0, 0.3, (_STRETCH, 1))
            counts = {
                "instructions": np.full(_STRETCH, settings.window),
                "data_accesses": rng.integers(300_000, 400_000, _STRETCH),
            }
            ones = np.ones(means.shape, int)
            writer.add(0, Windows(first, **counts, misses=rng.poisson(means), working_set_lines=ones, cold_misses=ones))


def _lengthen(folder: CacheResults, names: list[str]) -> None:
    """Put long series in place of a finished run's short ones. Each is ten times the usual 10,000 windows."""
    rng, outcomes = np.random.default_rng(0), pd.read_parquet(folder.forecaster / OUTCOMES)
    _write_long_table(folder.misses(names[0]), rng)
    for name in names[1:]:
        shutil.copyfile(folder.misses(names[0]), folder.misses(name))
    tests = _WINDOWS // 5
    longer = outcomes.groupby(["series", "horizon"]).sample(tests, replace=True, random_state=rng)
    write_table(folder.forecaster / OUTCOMES, longer.assign(window=_WINDOWS - tests + np.arange(len(longer)) % tests))


def report(folder: Path) -> None:
    names = [f"{('solver', 'a-much-longer-name-for-a-parser')[place % 2]}-{place}" for place in range(_WORKLOADS)]
    groups = ["C", "Fortran", "Java"]
    workloads = [
        {"name": name, "group": groups[place % 3], "command": f"seq {place + 1}e5"} for place, name in enumerate(names)
    ]
    forecast = {model: {"steps": 20} for model in ("lstm", "wavenet", "samplernn", "mixer")}
    _configure(folder, {"workloads": workloads, "window": 4000, "max_instructions": 1e6, "forecast": forecast})
    timed([SNAKEMAKE, "--config", "gemm=null"], folder)
    results = folder / "results/default"
    _lengthen(CacheResults(results / "cache"), names)
    os.sync()

    recipe, start = folder / "logs/default/report.log.json", time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "perfcast.pipeline.recipe", recipe], cwd=folder)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    measured = [time.perf_counter() - start, usage.ru_maxrss / 1024, (results / "report.html").stat().st_size / 1e6]
    table = pd.DataFrame(
        {"": ["Seconds", "Peak memory, MB", "Size, MB"], "Measured": measured, "Target": [60, 2000, 15]}
    )
    show(f"The report on {_WORKLOADS} workloads of {_WINDOWS:,} windows", table)


if __name__ == "__main__":
    for part in [globals()[name] for name in sys.argv[1:]] or [commands, report]:
        with TemporaryDirectory() as scratch:
            timed([PERFCAST, "init", scratch])
            part(Path(scratch))
