"""How much a series differs between two runs of the same workload."""

from pathlib import Path

import numpy as np
import pandas as pd

from perfcast.cache.reading import miss_rates
from perfcast.forecast.series import to_bins
from perfcast.forecast.settings import SeriesSettings
from perfcast.tables import write_table


def compare_runs(
    workloads: list[str], first_runs: list[Path], second_runs: list[Path], which: SeriesSettings, output: Path
) -> None:
    rows = []
    for name, *paths in zip(workloads, first_runs, second_runs, strict=True):
        first, second = (miss_rates(path, **which.model_dump()).to_numpy() for path in paths)
        count = min(len(first), len(second))
        apart = np.abs(to_bins(first[:count]) - to_bins(second[:count]))
        rows.append((name, count, (apart == 0).mean(), apart.mean(), first[:count].mean(), second[:count].mean()))
    columns = ["series", "windows", "same_bin", "mean_bins_apart", "first_mean_rate", "second_mean_rate"]
    write_table(output, pd.DataFrame(rows, columns=columns))
