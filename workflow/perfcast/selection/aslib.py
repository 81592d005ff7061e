"""An ASlib scenario (Bischl et al., 2016): its first measure, its default feature steps, and its own folds."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import arff
import numpy as np
import pandas as pd
import yaml

from perfcast.errors import PerfcastError
from perfcast.selection.problem import PENALTY, Problem, Quality

_RESOLUTION = 1e-3  # some scenarios record runs that were too short to time as 0
_BEYOND_BEST = 0.01  # of the range of a measure of quality, at which its ideal lies


def _table(path: Path, *columns: str) -> pd.DataFrame:
    try:
        content = arff.loads(path.read_text(encoding="utf-8-sig"))
    except (arff.ArffException, ValueError) as error:
        raise PerfcastError(f"{path.name}: {error}") from None
    table = pd.DataFrame(content["data"], columns=[name for name, _ in content["attributes"]])
    if missing := [name for name in ("instance_id", *columns) if name not in table]:
        raise PerfcastError(f"{path.name} has no attribute {missing[0]}")
    return table


class _Description(NamedTuple):
    measure: str
    is_time: bool
    is_maximized: bool
    cutoff: float | None
    features: list[str]  # of the default steps


def _description(folder: Path) -> _Description:
    try:
        about = yaml.safe_load((folder / "description.txt").read_bytes())
        keys = ("performance_measures", "performance_type", "maximize")
        measure, kind, maximize = (np.ravel(np.array(about[key], object))[0] for key in keys)
        if kind not in ("runtime", "solution_quality") or not isinstance(maximize, bool):
            raise PerfcastError(
                f"description.txt has performance_type {kind} and maximize {maximize}: the first must be runtime or"
                " solution_quality, and the second true or false"
            )
        of_algorithms = {*(about.get("algorithm_feature_steps") or ())} - {*about["feature_steps"]}
        steps = [about["feature_steps"][step] for step in about["default_steps"] if step not in of_algorithms]
        is_time, cutoff = kind == "runtime" and not maximize, about.get("algorithm_cutoff_time")
        seconds = float(cutoff) if is_time and cutoff not in ("?", None) else 0
        return _Description(
            str(measure), is_time, maximize, seconds or None, [name for step in steps for name in step["provides"]]
        )
    except (yaml.YAMLError, KeyError, TypeError, ValueError, IndexError) as error:
        raise PerfcastError(f"description.txt is not an ASlib description: {type(error).__name__} {error}") from None


def _with_par10(problem: Problem, runs: pd.DataFrame, about: _Description) -> Problem:
    if (runs.result < 0).any():
        raise PerfcastError(f"algorithm_runs.arff: run {(runs.result < 0).idxmax() + 1} has a negative {about.measure}")
    cutoff = about.cutoff or max(runs.result.max(), _RESOLUTION)
    failed = PENALTY * cutoff
    par = _means(
        runs, runs.result.clip(lower=_RESOLUTION).where((runs.runstatus == "ok") & (runs.result <= cutoff), failed)
    )
    limit = "the cutoff" if about.cutoff else "the longest run, as there is no cutoff"
    reading = f"The time is {about.measure}, and a failed run counts as {failed:,.15g}, which is ten times {limit}."
    return replace(problem, runs=np.where(par == failed, np.inf, par), failure_seconds=failed, reading=(reading,))


def _with_quality(problem: Problem, runs: pd.DataFrame, about: _Description) -> Problem:
    """A failed run has the result that the scenario's authors gave it. One with no result has the worst."""
    costs = -runs.result if about.is_maximized else runs.result
    ideal = costs.min() - (_BEYOND_BEST * (costs.max() - costs.min()) or 1)
    reading = f"The measure is {about.measure}, of which {'higher' if about.is_maximized else 'lower'} is better."
    if count := costs.isna().sum():
        reading += f" Runs without a result ({count:,}) count as the worst in the scenario."
    quality = Quality(about.measure, about.is_maximized, float(-ideal if about.is_maximized else ideal))
    return replace(problem, runs=_means(runs, costs.fillna(costs.max()) - ideal), quality=quality, reading=(reading,))


def _means(runs: pd.DataFrame, values: pd.Series) -> np.ndarray:
    """Over repetitions, as [one run, instance, algorithm]."""
    return values.groupby([runs.instance_id, runs.algorithm]).mean().unstack().to_numpy()[None]


def read(folder: Path, listed: Sequence[str] | None = None) -> Problem:
    about = _description(folder)
    names = list(dict.fromkeys(listed or about.features))
    runs = _table(folder / "algorithm_runs.arff", "algorithm", about.measure, "runstatus")
    runs["result"] = runs[about.measure].astype(float).replace([np.inf, -np.inf], np.nan)
    if runs.result.isna().all():
        raise PerfcastError(f"algorithm_runs.arff has no value of {about.measure}")
    instances, algorithms = (np.unique(runs[name].dropna()) for name in ("instance_id", "algorithm"))

    values = _table(folder / "feature_values.arff", *names).set_index("instance_id")[names]
    features = values.astype(float).replace([np.inf, -np.inf], np.nan).groupby(level=0).mean().reindex(instances)
    folds = None
    if (folder / "cv.arff").exists():
        assignments = _table(folder / "cv.arff", "repetition", "fold").sort_values("repetition", kind="stable")
        folds = pd.factorize(assignments.groupby("instance_id").fold.first().reindex(instances), sort=True)[0]
    keys, features = pd.DataFrame({"instance": instances}), features.reset_index(drop=True)
    problem = Problem(keys, features, algorithms.tolist(), np.empty(0), "total", folds)
    return (_with_par10 if about.is_time else _with_quality)(problem, runs, about)
