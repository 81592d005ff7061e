"""An ASlib scenario (Bischl et al., 2016): PAR10, its default feature steps, and its own folds."""

from collections.abc import Sequence
from pathlib import Path

import arff
import numpy as np
import pandas as pd
import yaml

from perfcast.errors import PerfcastError
from perfcast.selection.problem import PENALTY, Problem

_RESOLUTION = 1e-3  # some scenarios record runs that were too short to time as 0


def _table(path: Path, *columns: str) -> pd.DataFrame:
    try:
        content = arff.loads(path.read_text(encoding="utf-8-sig"))
    except (arff.ArffException, ValueError) as error:
        raise PerfcastError(f"{path.name}: {error}") from None
    table = pd.DataFrame(content["data"], columns=[name for name, _ in content["attributes"]])
    if missing := [name for name in ("instance_id", *columns) if name not in table]:
        raise PerfcastError(f"{path.name} has no attribute {missing[0]}")
    return table


def _description(folder: Path) -> tuple[str, float, list[str]]:
    """The measure, the cutoff, and the default steps' features."""
    try:
        about = yaml.safe_load((folder / "description.txt").read_bytes())
        first = {key: np.ravel(about[key])[0] for key in ("performance_measures", "performance_type", "maximize")}
        if first["performance_type"] != "runtime" or first["maximize"]:
            raise PerfcastError("its first performance measure is not a run time to minimise")
        names = [name for step in about["default_steps"] for name in about["feature_steps"][step]["provides"]]
        return str(first["performance_measures"]), float(about["algorithm_cutoff_time"]), names
    except (yaml.YAMLError, KeyError, TypeError, ValueError) as error:
        raise PerfcastError(f"description.txt is not an ASlib description: {type(error).__name__} {error}") from None


def read(folder: Path, listed: Sequence[str] | None = None) -> Problem:
    measure, cutoff, names = _description(folder)
    names = list(dict.fromkeys(listed or names))
    runs = _table(folder / "algorithm_runs.arff", "algorithm", measure, "runstatus")
    seconds = runs[measure].astype(float)
    if (seconds < 0).any():
        raise PerfcastError(f"algorithm_runs.arff: run {(seconds < 0).idxmax() + 1} has a negative {measure}")
    runs["par"] = seconds.clip(lower=_RESOLUTION).where(
        (runs.runstatus == "ok") & (seconds <= cutoff), PENALTY * cutoff
    )
    par = runs.pivot_table("par", "instance_id", "algorithm", "mean")  # over repetitions

    values = _table(folder / "feature_values.arff", *names).set_index("instance_id")[names]
    features = values.astype(float).replace([np.inf, -np.inf], np.nan).groupby(level=0).mean().reindex(par.index)
    folds = None
    if (folder / "cv.arff").exists():
        assignments = _table(folder / "cv.arff", "repetition", "fold").sort_values("repetition", kind="stable")
        folds = pd.factorize(assignments.groupby("instance_id").fold.first().reindex(par.index), sort=True)[0]
    failed = PENALTY * cutoff
    return Problem(
        keys=pd.DataFrame({"instance": par.index}),
        features=features.reset_index(drop=True),
        algorithms=list(par.columns),
        runs=par.mask(par == failed, np.inf).to_numpy()[None],
        objective="total",
        folds=folds,
        failure_seconds=failed,
    )
