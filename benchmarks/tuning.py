"""Tune every network with the same effort, on validation windows alone.

python benchmarks/tuning.py examples/full.yaml results/full/cache/misses/*.parquet [--models lstm mixer]

Each network starts from the config's settings, and gets the same number of trials. They go round one list of changes.
A change that helps is kept, and comes again in the next round. One that doesn't gives way to its opposite.
"""

import argparse
import time
from collections import deque
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import yaml
from joblib import Parallel, delayed

from perfcast.forecast import training_loop
from perfcast.forecast.context import read_context
from perfcast.forecast.series import total_windows
from perfcast.forecast.settings import NETWORKS, ForecastSettings, SeriesSettings, Training
from perfcast.forecast.sources import from_miss_tables
from perfcast.system import machine
from timed import show

type Change = Callable[[Training], dict[str, Any]]

TRIALS = 8
CHANGES: Sequence[tuple[Change, Change]] = (
    (
        lambda now: {"dropout": now.dropout / 3, "weight_decay": now.weight_decay / 3},
        lambda now: {"dropout": min(now.dropout * 2, 0.6), "weight_decay": now.weight_decay * 2},
    ),
    (lambda now: {"learning_rate": now.learning_rate * 2}, lambda now: {"learning_rate": now.learning_rate / 2}),
    (lambda now: {"width": now.width * 3 // 2}, lambda now: {"width": now.width * 2 // 3}),
    (
        lambda now: {"unroll": now.unroll // 2, "batch": now.batch * 2},
        lambda now: {"unroll": now.unroll * 2, "batch": now.batch // 2},
    ),
)


def tune(model: str, settings: ForecastSettings, tables: Sequence[Path]) -> list[dict[str, Any]]:
    named = {str(path): path for path in tables}
    all_series = from_miss_tables(named, SeriesSettings(), settings.split, read_context if model == "mixer" else None)
    trials: list[dict[str, Any]] = []

    def validated(training: Training, change: dict[str, Any]) -> float:
        start = time.perf_counter()
        with training_loop.repeatable(settings.device) as device:
            curve = training_loop.train(model, all_series, training.model_copy(update=change), 0, device)[1]
        best, seconds = curve.loc[curve.validation.idxmax()], time.perf_counter() - start
        found = {"Validation": f"{best.validation:.3f} nats", "At step": int(best.step), "Seconds": round(seconds)}
        trials.append({"Model": model, "Change": change, **found})
        print(trials[-1], flush=True)
        return best.validation

    training = settings.training(model, total_windows(all_series))
    highest = validated(training, {})
    waiting = deque(CHANGES)
    while len(trials) < TRIALS:
        way, opposite = waiting.popleft()
        if (score := validated(training, way(training))) > highest:
            training, highest = training.model_copy(update=way(training)), score
            waiting.append((way, opposite))
        else:
            waiting.append((opposite, way))
    return trials


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("config", type=Path)
    parser.add_argument("tables", type=Path, nargs="+")
    parser.add_argument("--models", nargs="+", default=list(NETWORKS))
    options = parser.parse_args()
    given = ForecastSettings.parse(yaml.safe_load(options.config.read_text())["cache"].get("forecast", {}))
    tuned = Parallel(machine.usable_cpus())(delayed(tune)(model, given, options.tables) for model in options.models)
    show("Every trial", pd.DataFrame([trial for trials in tuned for trial in trials]))
