"""Train a selector on a timing table or an ASlib scenario, and score it on instances that it never saw."""

import json
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from perfcast.errors import PerfcastError, reading_stored
from perfcast.output.files import write_json
from perfcast.output.folders import Contents, whole_folder
from perfcast.selection import file_names
from perfcast.selection.crossovers import Crossovers
from perfcast.selection.distilled import Distilled, HeldOut, listed_features
from perfcast.selection.domain import Domain
from perfcast.selection.evaluation import evaluate
from perfcast.selection.export.export import write_source
from perfcast.selection.problem import Problem
from perfcast.selection.regions import line_conditions, regions, sweep_regions
from perfcast.selection.rule_tree import leaves
from perfcast.selection.selector_tree import distil_stored
from perfcast.selection.settings import SelectorSettings
from perfcast.selection.sources import read_problem
from perfcast.selection.sweep import Sweep
from perfcast.selection.validation import Validation, cross_validate
from perfcast.tables import write_table

CONTENTS = Contents("select", file_names.PATTERNS)


def _sweep_facts(held_out: Problem, sweep: Sweep, crossovers: Crossovers | None) -> dict[str, Any]:
    """Each line's times, and where the saved selector switches on it."""
    seconds, values = np.fmin.reduce(held_out.runs), held_out.features[sweep.feature].to_numpy()
    times = np.where(np.isfinite(seconds), seconds.astype(object), None)
    lines = [
        {
            "where": line_conditions(sweep, settings),
            "values": values[rows].tolist(),
            "seconds": dict(zip(held_out.algorithms, times[rows].T.tolist(), strict=True)),
            "limits": crossovers.lines[place].limits if crossovers else [],
        }
        for place, (settings, rows) in enumerate(sweep.lines(held_out.features))
    ]
    return {"feature": sweep.feature, "distinct_values": len(np.unique(values)), "lines": lines}


def _scores(found: Validation, seed: int) -> dict[str, Any]:
    held_out, design, crossovers = found.held_out, found.design, found.selector.crossovers
    metrics = evaluate(held_out, found.chosen, seed, design)
    by_tree = metrics
    if (found.chosen_by_tree != found.chosen).any():
        by_tree = evaluate(held_out, found.chosen_by_tree, seed, design)
    kept = ("loss_under_oracle", "single_best", "gain_over_single_best", "worthwhile")
    return metrics | {
        "folds": design.folds,
        "tree": {"rules": len([*leaves(found.tree)]), **{name: by_tree[name] for name in kept}},
        "regions": sweep_regions(held_out, crossovers)
        if design.sweep and crossovers
        else regions(held_out, found.tree),
        "sweep": design.sweep and _sweep_facts(held_out, design.sweep, crossovers),
    }


def _distilled(found: Validation, metrics: dict[str, Any], timings: Path) -> Distilled:
    problem = found.held_out
    return Distilled(
        algorithms=problem.algorithms,
        features=listed_features(found.selector.domain.features, found.tree),
        tree=found.tree,
        is_within_tolerance=found.is_tree_within_tolerance,
        source=os.fsencode(timings.resolve().name).decode(errors="replace"),
        measured_on=problem.measured_on,
        held_out=HeldOut(
            **metrics | metrics["tree"],
            measure=problem.quality and problem.quality.measure,
            is_sweep=found.design.sweep is not None,
            selector_loss_under_oracle=metrics["loss_under_oracle"],
        ),
    )


def select(
    timings: str | Path,
    output: str | Path,
    settings: SelectorSettings | None = None,
    features: Sequence[str] | None = None,
    seed: int = 0,
    algorithm: str | None = None,
    seconds: Sequence[str] | None = None,
    maximize: bool | None = None,
    only: str | None = None,
) -> dict[str, Any]:
    """Write predictions.parquet, metrics.json, model/, pick.h and pick.py in `output`. Returns the metrics.

    `algorithm` and `seconds` name a table's columns. Several of the latter are one for each algorithm. `maximize`
    says whether they hold rates, of which higher is better. `only` is a pattern for the benchmarks to keep.
    """
    settings = settings or SelectorSettings()
    with whole_folder(Path(output), CONTENTS, [Path(timings)]) as folder:
        problem = read_problem(Path(timings), features, only, algorithm=algorithm, seconds=seconds, maximize=maximize)
        problem = replace(problem, objective=settings.objective or problem.objective)
        if problem.is_from_rates and problem.objective == "total":
            raise PerfcastError("rates don't add up to a total time: drop --objective total, or give times")
        if problem.quality and problem.objective != "total":
            raise PerfcastError(f"{problem.quality.measure} is no time, so its ratios mean nothing: drop --objective")
        found = cross_validate(problem, settings, seed)
        selector, held_out = found.selector, found.held_out
        metrics = _scores(found, seed) | {
            "instances": len(held_out.features if problem.folds is None else problem.features),
            "instances_left_out": problem.left_out,
            "features": list(held_out.features),
            "needed_features": selector.features,
            "repeat_counters": list(held_out.repeat_counters),
            "grouped_despite": found.grouped_despite,
            "is_from_rates": problem.is_from_rates,
            "reading": list(problem.reading),
            "model": selector.choices,
        }
        write_table(
            folder / "predictions.parquet", held_out.keys.assign(chosen=np.array(problem.algorithms)[found.chosen])
        )
        write_json(folder / "metrics.json", metrics)
        # A question may give the columns that were set aside, with any value.
        domain = Domain({name: {} for name in held_out.repeat_counters} | selector.domain.features)
        replace(selector, domain=domain).save(folder / "model")
        distilled = _distilled(found, metrics, Path(timings))
        distilled.save(folder / "model" / file_names.DISTILLED)
        for name in file_names.EXPORTS:
            write_source(distilled, folder / name)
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
    unrecorded["needed_features"] = stored["features"]
    folded = test.features.map(lambda value: value.casefold() if isinstance(value, str) else value)  # as its tree's are
    rules = regions(replace(test, features=folded), distil_stored(folder).tree)
    return stored | unrecorded | evaluate(test, chosen, 0) | {"folds": 1, "regions": rules, "sweep": None}
