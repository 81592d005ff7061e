"""A timing table, one row a trial, as a selection problem."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from perfcast import user_table
from perfcast.errors import PerfcastError
from perfcast.selection.problem import Problem, check_size
from perfcast.user_table import is_missing, labels, numbers, refuse_first

REQUIRED = ("algorithm", "seconds")
_NOT_FEATURES = (*REQUIRED, "instance", "trial", "process", "split", "fold", "status")
_FAILURES = ("timeout", "timed out", "memout", "oom", "fail", "failed", "error", "crash", "crashed", "killed", "dnf")
_SUCCESSES = ("ok", "success", "succeeded", "done", "pass", "passed", "completed", "solved")
_MOST_PROCESSES = 2


def read(path: Path, algorithm: str = "algorithm", seconds: Sequence[str] = ("seconds",)) -> pd.DataFrame:
    """With these columns under their usual names. Several columns of `seconds` are each named after an algorithm."""
    times = {user_table.key(name): name.strip() for name in seconds}
    names = {} if len(times) > 1 else {user_table.key(algorithm): "algorithm", next(iter(times)): "seconds"}
    fix = ".\nName yours with --algorithm and --seconds, or list each algorithm's own column in --seconds"
    table = user_table.read(path, names or times, fix)
    if clashing := [name for name in REQUIRED if name in table and name not in (names or times)]:
        raise PerfcastError(f"another column was named for {clashing[0]}: rename or drop this one")
    if names:
        return table.rename(columns=names)
    rest = table.drop(columns=list(times))
    return pd.concat(
        rest.assign(algorithm=name, seconds=_seconds(rest.assign(seconds=table[column]))).set_axis(
            rest.index.astype(str) + f" ({column})"
        )
        for column, name in times.items()
    )


def feature_column(column: pd.Series) -> pd.Series:
    """Numbers or labels. A slip among numbers is refused, lest it turn them all into labels."""
    values, missing = numbers(column), is_missing(column)
    is_word = values.isna() & ~missing
    if column[is_word].nunique() > 0 and is_word.sum() >= 0.2 * (~missing).sum():
        # Among labels, "none" is as good a label as any.
        return labels(column).astype(object)
    refuse_first(is_word, column, "is not a number, as the column's other values are")
    return values.mask(np.isinf(values))


def _seconds(table: pd.DataFrame) -> pd.Series:
    column, seconds = table["seconds"], numbers(table["seconds"])
    if not pd.api.types.is_numeric_dtype(column):
        seconds = seconds.mask(labels(column).str.lower().isin(_FAILURES), np.inf)
    refuse_first(seconds.isna() & ~is_missing(column), column, "is neither a plain number nor a word such as timeout")
    if "status" in table:
        status = labels(table["status"]).str.lower()
        refuse_first(
            ~status.isin([*_SUCCESSES, *_FAILURES]) & status.notna(), table["status"], "is not ok, failed or timeout"
        )
        seconds = seconds.mask(status.isin(_FAILURES), np.inf)
    refuse_first(seconds <= 0, column, "is not above zero")
    return seconds


def _feature_names(table: pd.DataFrame, listed: Sequence[str] | None) -> list[str]:
    if listed is None:
        return [name for name in table if name not in _NOT_FEATURES and not is_missing(table[name]).all()]
    names = list(dict.fromkeys(map(user_table.key, listed)))
    if wrong := [name for name in names if name not in table or name in REQUIRED]:
        raise PerfcastError(f"{wrong[0]} can't be a feature. The columns are {', '.join(table.columns)}")
    return names


def _one_each(column: pd.Series, instances: pd.Series, fix: str) -> pd.Series:
    """Each instance's value, which all of its rows that have one must share."""
    first = column.groupby(instances).transform("first")
    refuse_first(column.notna() & (column != first), column, f"differs from an earlier row of the same instance: {fix}")
    return column.groupby(instances).first()


def _folds(table: pd.DataFrame, instances: pd.Series) -> np.ndarray | None:
    name = next((name for name in ("split", "fold") if name in table), None)
    if name is None:
        return None
    own = labels(table[name]).str.lower() if name == "split" else feature_column(table[name])
    refuse_first(own.isna(), table[name], "is empty")
    if name == "split":
        refuse_first(~own.isin(["train", "test"]), table[name], "is neither train nor test")
    own = _one_each(own, instances, "an instance can't be both trained on and held out")
    if own.nunique() < 2:
        raise PerfcastError(f"{name} is {own.iloc[0]} in every row, which leaves nothing to train or test on")
    return np.where(own == "test", 0, -1) if name == "split" else pd.factorize(own, sort=True)[0]


def to_problem(table: pd.DataFrame, listed: Sequence[str] | None = None) -> Problem:
    """An instance's time is its best trial's. The order of rows and of columns changes nothing."""
    algorithms = labels(table["algorithm"])
    refuse_first(algorithms.isna(), table["algorithm"], "is empty: delete the row if it is a note or a total")
    seconds, names = _seconds(table), _feature_names(table, listed)
    if not names:
        raise PerfcastError("the table has no feature: add a column that describes each instance, such as its size")
    features = pd.DataFrame({name: feature_column(table[name]) for name in names})
    keys = features
    if "instance" in table:
        is_text = pd.api.types.is_string_dtype(table["instance"])
        keys = table[["instance"]].assign(instance=table["instance"].str.strip() if is_text else table["instance"])
        refuse_first(keys.instance.isna() | (keys.instance == ""), table["instance"], "is empty")
    instances = keys.groupby(sorted(keys), dropna=False).ngroup()
    codes, distinct = pd.factorize(algorithms, sort=True)
    check_size(instances.max() + 1, len(distinct), len(names))

    processes = pd.factorize(feature_column(table["process"]), sort=True)[0] if "process" in table else 0 * codes
    runs = np.full((min(processes.max(initial=0) + 1, _MOST_PROCESSES), instances.max() + 1, len(distinct)), np.nan)
    np.fmin.at(runs, (processes % len(runs), instances, codes), seconds)
    compared = np.flatnonzero((~np.isnan(runs)).any(axis=0).sum(axis=1) > 1)
    if len(compared) < len(runs[0]) / 2:
        raise PerfcastError(
            f"most instances have a time for one algorithm only. If a column among {', '.join(names)[:200]}"
            " describes a run and not its instance, list the real features with --features"
        )
    fix = "if it isn't a feature, list those that are with --features"
    problem = Problem(
        keys.groupby(instances).first(),
        pd.DataFrame({name: _one_each(features[name], instances, fix) for name in names}),
        list(distinct),
        runs,
    )
    folds = _folds(table, instances)
    problem = replace(problem, left_out=len(runs[0]) - len(compared))
    return problem.take(compared, None if folds is None else folds[compared])
