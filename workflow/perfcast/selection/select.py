"""Train a selector on a timing table or an ASlib scenario, and score it on instances that it never saw."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from perfcast.errors import PerfcastError, reading_stored
from perfcast.output.files import write_json
from perfcast.output.folders import Contents, whole_folder
from perfcast.selection.crossovers import Crossovers
from perfcast.selection.domain import Domain
from perfcast.selection.evaluation import evaluate
from perfcast.selection.intervals import Design
from perfcast.selection.problem import Problem
from perfcast.selection.regions import line_conditions, regions, sweep_regions
from perfcast.selection.settings import SelectorSettings
from perfcast.selection.sources import read_problem
from perfcast.selection.sweep import Sweep
from perfcast.selection.validation import cross_validate
from perfcast.tables import write_table

_MODEL_FILES = ("selector.json", "forest.safetensors", "pairwise/[0-9]*-[0-9]*.libsvm")
CONTENTS = Contents("select", ("predictions.parquet", "metrics.json", *(f"model/{name}" for name in _MODEL_FILES)))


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


def _scores(
    held_out: Problem, chosen: np.ndarray, seed: int, design: Design, crossovers: Crossovers | None = None
) -> dict[str, Any]:
    metrics = evaluate(held_out, chosen, seed, design) | {"folds": design.folds}
    if (sweep := design.sweep) is None:
        return metrics | {"regions": regions(held_out), "sweep": None}
    return metrics | {"regions": sweep_regions(held_out, sweep), "sweep": _sweep_facts(held_out, sweep, crossovers)}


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
    """Write predictions.parquet, metrics.json and model/ in `output`. Returns the metrics.

    `algorithm` and `seconds` name a table's columns. Several of the latter are one for each algorithm. `maximize`
    says whether they hold rates, of which higher is better.
    """
    settings = settings or SelectorSettings()
    with whole_folder(Path(output), CONTENTS, [Path(timings)]) as folder:
        problem = read_problem(Path(timings), features, only, algorithm=algorithm, seconds=seconds, maximize=maximize)
        problem = replace(problem, objective=settings.objective or problem.objective)
        if problem.is_from_rates and problem.objective == "total":
            raise PerfcastError("rates don't add up to a total time: drop --objective total, or give times")
        selector, held_out, chosen, design, grouped_despite = cross_validate(problem, settings, seed)
        metrics = _scores(held_out, chosen, seed, design, selector.crossovers) | {
            "instances": len(held_out.features if problem.folds is None else problem.features),
            "instances_left_out": problem.left_out,
            "features": list(held_out.features),
            "needed_features": selector.features,
            "repeat_counters": list(held_out.repeat_counters),
            "grouped_despite": grouped_despite,
            "is_from_rates": problem.is_from_rates,
            "reading": list(problem.reading),
            "model": selector.choices,
        }
        write_table(folder / "predictions.parquet", held_out.keys.assign(chosen=np.array(problem.algorithms)[chosen]))
        write_json(folder / "metrics.json", metrics)
        # A question may give the columns that were set aside, with any value.
        domain = Domain({name: {} for name in held_out.repeat_counters} | selector.domain.features)
        replace(selector, domain=domain).save(folder / "model")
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
    return stored | unrecorded | _scores(test, chosen, 0, Design())
