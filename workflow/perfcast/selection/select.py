"""Train a selector on a timing table or an ASlib scenario, and score it on instances that it never saw."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from perfcast import machine
from perfcast.errors import PerfcastError, naming
from perfcast.output import whole_folder, write_json
from perfcast.progress import Progress
from perfcast.selection import aslib, timing_table
from perfcast.selection.evaluation import evaluate
from perfcast.selection.problem import Problem
from perfcast.selection.regions import regions
from perfcast.selection.selector import Selector
from perfcast.selection.settings import SelectorSettings
from perfcast.selection.training import train
from perfcast.tables import write_table

_MOST_FOLDS = 100


def read_problem(source: Path, features: Sequence[str] | None = None, **columns: Any) -> Problem:
    with naming(source.name):
        if source.is_dir():
            return aslib.read(source, features)
        return timing_table.to_problem(timing_table.read(source, **columns), features)


def _folds(problem: Problem, count: int, seed: int) -> np.ndarray:
    folds = problem.folds
    if folds is None:
        folds = np.random.default_rng(seed).permutation(len(problem.features)) % count
    if len(np.unique(folds)) < 2:
        raise PerfcastError(
            "scoring needs two instances that have times for two algorithms, one to train on and one to test"
        )
    if folds.max() >= _MOST_FOLDS:
        raise PerfcastError(f"{folds.max() + 1} folds are more than the {_MOST_FOLDS} that select takes")
    return folds


def cross_validate(problem: Problem, settings: SelectorSettings, seed: int) -> tuple[Selector, np.ndarray, np.ndarray]:
    """The selector to keep, the held-out instances, and for each the chosen and the single best algorithm.

    With a test split, the selector to keep is the one that was scored. With folds it is trained on all.
    """
    folds = _folds(problem, settings.folds, seed)
    scored = np.unique(folds[folds >= 0])
    is_split = len(scored) == 1

    def run(fold: int | None) -> Selector:
        return train(problem.take(np.flatnonzero(folds != fold)), settings, seed)

    choices = np.full((2, len(folds)), -1)
    with ThreadPoolExecutor(machine.usable_cpus()) as threads, threadpool_limits(1), Progress() as progress:
        wanted = [*scored, *[None] * (not is_split)]
        for done, (fold, selector) in enumerate(zip(wanted, threads.map(run, wanted), strict=True), 1):
            if fold is not None:
                choices[0, folds == fold] = selector.scores(problem.features[folds == fold]).argmin(axis=1)
                choices[1, folds == fold] = selector.single_best
            progress.show(f"{done} of {len(wanted)} selectors trained")
    return selector, np.flatnonzero(folds >= 0), choices[:, folds >= 0]


def select(
    timings: str | Path,
    output: str | Path,
    settings: SelectorSettings | None = None,
    features: Sequence[str] | None = None,
    seed: int = 0,
    algorithm: str = "algorithm",
    seconds: Sequence[str] = ("seconds",),
) -> dict[str, Any]:
    """Write predictions.parquet, metrics.json and model/ in `output`. Returns the metrics.

    `algorithm` and `seconds` name a table's columns. Several of the latter are one for each algorithm.
    """
    settings, problem = (
        settings or SelectorSettings(),
        read_problem(Path(timings), features, algorithm=algorithm, seconds=seconds),
    )
    problem = replace(problem, objective=settings.objective or problem.objective)
    selector, rows, (chosen, single_best) = cross_validate(problem, settings, seed)
    held_out, names = problem.take(rows), np.array(problem.algorithms)
    metrics = evaluate(held_out, chosen, single_best, seed) | {
        "instances": len(problem.features),
        "instances_left_out": problem.left_out,
        "features": list(problem.features),
        "single_best": problem.algorithms[selector.single_best],
        "model": selector.choices,
        "regions": regions(held_out),
    }
    with whole_folder(Path(output)) as folder:
        write_table(folder / "predictions.parquet", held_out.keys.assign(chosen=names[chosen]))
        write_json(folder / "metrics.json", metrics)
        selector.save(folder / "model")
    return metrics
