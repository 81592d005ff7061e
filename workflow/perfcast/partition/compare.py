"""Total misses of each mix under each policy, over the test windows at the end of its workloads' runs."""

from pathlib import Path

import numpy as np
import pandas as pd

from perfcast.cache.reading import whole_windows
from perfcast.forecast.context import read_context
from perfcast.forecast.forecaster import Forecaster
from perfcast.forecast.series import TEST, deal_in_order
from perfcast.forecast.settings import SeriesSettings, Split
from perfcast.forecast.training_loop import repeatable
from perfcast.partition import policies
from perfcast.partition.curves import forecast_curves
from perfcast.partition.settings import SharedCache
from perfcast.tables import write_table


def read_curves(table: Path, which: SeriesSettings, cache: SharedCache) -> tuple[np.ndarray, np.ndarray]:
    """Misses as [window, size], and each window's accesses."""
    rows = whole_windows(table, which.process, stream=which.stream, line_bytes=which.line_bytes)
    misses = rows.pivot(index="window", columns="cache_bytes", values="misses")[cache.sizes()]
    return misses.to_numpy(float), rows.groupby("window").accesses.first().to_numpy(float)


def compare_policies(actual: np.ndarray, last: np.ndarray, expected: np.ndarray, unit_lines: float) -> dict[str, float]:
    """All are curves as [window, workload, size]. Every policy that moves starts from the equal split."""
    splits = policies.all_splits(*actual.shape[1:])
    equal, fixed = splits[splits.var(axis=1).argmin()], policies.best_fixed(actual, splits)
    choices = {
        "equal": np.tile(equal, (len(actual), 1)),
        "best_fixed": fixed,
        "last_window": policies.follow(last, splits, equal, 0),  # as published, it doesn't foresee refills
        "last_window_with_refills": policies.follow(last, splits, equal, unit_lines),
        "forecast": policies.follow(expected, splits, equal, unit_lines),
        "oracle": policies.oracle(actual, splits, equal, unit_lines),
    }
    return {name: policies.total_misses(actual, chosen, equal, unit_lines).sum() for name, chosen in choices.items()}


def compare(
    workloads: list[str],
    tables: list[Path],
    mixes: list[tuple[str, ...]],
    forecaster: Path,
    which: SeriesSettings,
    split: Split,
    cache: SharedCache,
    seed: int,
    output: Path,
) -> None:
    model, test_curves = Forecaster.load(forecaster), {}
    for name, table in zip(workloads, tables, strict=True):
        curves, accesses = read_curves(table, which, cache)
        first = int(np.argmax(deal_in_order(len(curves), split) == TEST))
        with repeatable("cpu"):
            test_curves[name] = (
                curves[first:],
                curves[first - 1 : -1],
                forecast_curves(model, curves, accesses, first, seed, read_context(table, which)),
            )
    rows, unit_lines = [], cache.sizes()[0] / which.line_bytes
    for mix in mixes:
        count = min(len(test_curves[name][0]) for name in mix)
        actual, last, expected = (
            np.stack([test_curves[name][part][:count] for name in mix], axis=1) for part in range(3)
        )
        totals = compare_policies(actual, last, expected, unit_lines)
        rows += [(", ".join(mix), count, policy, round(misses)) for policy, misses in totals.items()]
    write_table(output, pd.DataFrame(rows, columns=["mix", "windows", "policy", "misses"]), cache.model_dump())
