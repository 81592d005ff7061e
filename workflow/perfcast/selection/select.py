"""Train a selector on a timing table or an ASlib scenario, and score it on instances that it never saw."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from perfcast.errors import PerfcastError, naming, reading_stored
from perfcast.output.files import write_json
from perfcast.output.folders import Contents, whole_folder
from perfcast.progress import Progress
from perfcast.selection import aslib, timing_table
from perfcast.selection.evaluation import evaluate
from perfcast.selection.intervals import Design
from perfcast.selection.problem import Problem
from perfcast.selection.regions import regions, sweep_regions
from perfcast.selection.repeats import repeat_groups
from perfcast.selection.selector import Selector
from perfcast.selection.settings import SelectorSettings
from perfcast.selection.sweep import swept_feature
from perfcast.selection.training import train
from perfcast.tables import write_table
from perfcast.threads import thread_pool

_MODEL_FILES = ("selector.json", "forest.safetensors", "pairwise/[0-9]*-[0-9]*.libsvm")
CONTENTS = Contents("select", ("predictions.parquet", "metrics.json", *(f"model/{name}" for name in _MODEL_FILES)))
_MOST_FOLDS = 100


class Validation(NamedTuple):
    selector: Selector  # the one to keep
    held_out: Problem
    chosen: np.ndarray  # for each held-out instance
    design: Design
    grouped_despite: list[str] | None  # the features in which instances that were held out together differ


def read_problem(source: Path, features: Sequence[str] | None = None, **columns: Any) -> Problem:
    with naming(source.name):
        if not source.is_dir():
            return timing_table.read(source, features, **columns)
        if columns.get("maximize"):
            raise PerfcastError("an ASlib scenario says itself what it measures: drop --maximize")
        return aslib.read(source, features)


def _check_folds(problem: Problem, folds: np.ndarray) -> None:
    if len(np.unique(folds)) < 2:
        raise PerfcastError(
            "scoring needs two instances that have times for two algorithms, one to train on and one to test"
        )
    if folds.max() >= _MOST_FOLDS:
        raise PerfcastError(f"{folds.max() + 1} folds are more than the {_MOST_FOLDS} that select takes")
    timed_on = (~np.isnan(problem.runs[:, folds >= 0])).any(axis=0).sum(axis=0)
    if 2 * timed_on.max() <= (folds >= 0).sum():
        raise PerfcastError(
            f"none of the {len(timed_on)} algorithms was timed on more than {timed_on.max()} of {(folds >= 0).sum()}"
            f" instances, so they can't be compared. If a name such as {problem.algorithms[0]!r} holds a parameter,"
            " give the algorithm a column of its own"
        )


def cross_validate(problem: Problem, settings: SelectorSettings, seed: int) -> Validation:
    """With a test split, the selector to keep is the one that was scored. With folds it is trained on all."""
    folds, groups = problem.folds, None
    is_split = folds is not None and folds.max() == 0
    swept = swept_feature(problem.features[folds == -1] if is_split else problem.features)
    if folds is None and swept:  # so that each held-out value has its neighbours in training
        folds = problem.features[swept].to_numpy().argsort().argsort() % settings.folds
    elif folds is None:
        groups = repeat_groups(problem)
        units = groups.numbers if groups else np.arange(len(problem.features))
        folds = np.random.default_rng(seed).permutation(units.max() + 1)[units] % settings.folds
    _check_folds(problem, folds)
    scored = np.unique(folds[folds >= 0])

    def run(fold: int | None) -> Selector:
        return train(problem.take(np.flatnonzero(folds != fold)), settings, seed, swept)

    chosen = np.full(len(folds), -1)
    with threadpool_limits(1), thread_pool() as threads, Progress() as progress:
        wanted = [*scored, *[None] * (not is_split)]
        for done, (fold, selector) in enumerate(zip(wanted, threads.map(run, wanted), strict=True), 1):
            if fold is not None:
                chosen[folds == fold] = selector.scores(problem.features[folds == fold]).argmin(axis=1)
            progress.show(f"{done} of {len(wanted)} selectors trained")
    rows = np.flatnonzero(folds >= 0)
    design = Design(len(scored), groups.numbers if groups else None, None if is_split else swept)
    return Validation(selector, problem.take(rows), chosen[rows], design, groups.ignoring if groups else None)


def _scores(held_out: Problem, chosen: np.ndarray, seed: int, design: Design) -> dict[str, Any]:
    metrics = evaluate(held_out, chosen, seed, design) | {"folds": design.folds}
    if design.swept is None:
        return metrics | {"regions": regions(held_out), "sweep": None}
    order = held_out.features[design.swept].to_numpy().argsort()
    seconds = np.fmin.reduce(held_out.runs)[order]
    times = {
        name: [float(time) if np.isfinite(time) else None for time in column]
        for name, column in zip(held_out.algorithms, seconds.T, strict=True)
    }
    sweep = {"feature": design.swept, "values": held_out.features[design.swept].iloc[order].tolist(), "seconds": times}
    return metrics | {"regions": sweep_regions(held_out, design.swept), "sweep": sweep}


def select(
    timings: str | Path,
    output: str | Path,
    settings: SelectorSettings | None = None,
    features: Sequence[str] | None = None,
    seed: int = 0,
    algorithm: str = "algorithm",
    seconds: Sequence[str] = ("seconds",),
    maximize: bool | None = None,
) -> dict[str, Any]:
    """Write predictions.parquet, metrics.json and model/ in `output`. Returns the metrics.

    `algorithm` and `seconds` name a table's columns. Several of the latter are one for each algorithm. `maximize`
    says whether they hold rates, of which higher is better.
    """
    settings = settings or SelectorSettings()
    with whole_folder(Path(output), CONTENTS, [Path(timings)]) as folder:
        problem = read_problem(Path(timings), features, algorithm=algorithm, seconds=seconds, maximize=maximize)
        problem = replace(problem, objective=settings.objective or problem.objective)
        if problem.is_from_rates and problem.objective == "total":
            raise PerfcastError("rates don't add up to a total time: drop --objective total, or give times")
        selector, held_out, chosen, design, grouped_despite = cross_validate(problem, settings, seed)
        metrics = _scores(held_out, chosen, seed, design) | {
            "instances": len(problem.features),
            "instances_left_out": problem.left_out,
            "features": list(problem.features),
            "repeat_counters": list(problem.repeat_counters),
            "grouped_despite": grouped_despite,
            "is_from_rates": problem.is_from_rates,
            "model": selector.choices | ({"limits": selector.crossovers.limits} if selector.crossovers else {}),
        }
        write_table(folder / "predictions.parquet", held_out.keys.assign(chosen=np.array(problem.algorithms)[chosen]))
        write_json(folder / "metrics.json", metrics)
        selector.save(folder / "model")
    return metrics


def score_again(folder: Path, timings: Path) -> dict[str, Any]:
    """Today's metrics for the stored choices of a selector that format version 1 scored on a table's test split."""
    problem = read_problem(timings)
    with reading_stored(folder):
        stored = json.loads((folder / "metrics.json").read_bytes())
        test = replace(problem, objective=stored["objective"]).take(np.flatnonzero(problem.folds == 0))
        choices = test.keys.merge(pd.read_parquet(folder / "predictions.parquet"), how="left").chosen
    chosen = pd.Index(test.algorithms).get_indexer(choices)
    unrecorded: dict[str, Any] = {"repeat_counters": [], "grouped_despite": None, "is_from_rates": False}
    return stored | unrecorded | _scores(test, chosen, 0, Design())
