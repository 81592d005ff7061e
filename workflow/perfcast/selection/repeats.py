"""Repeats of an instance that look like different instances, because a column numbers them.

If some repeats are trained on and others are held out, a model is rewarded for remembering the instance.
"""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from perfcast.selection.problem import Problem
from perfcast.selection.sweep import FEWEST_VALUES, find_sweep
from perfcast.user_input.user_table import numbers

_COUNTER = re.compile(
    r"(?:rep|repeat|repetition|replicate|replication|run|rerun|trial|attempt|(?P<may_be_work>sample|round|iter|iteration))"
    r"_?(?:id|no|nr|num|number|index|idx)?\.?"
)
_TIME_STAMP = re.compile(r"(?:.*_)?(?:time_?stamp|date|date_?time|start_time|end_time|started|finished|\w+ed_at)")
_FEWEST_GROUPS = 10
_MOST_LOST = 0.02  # of the speed, by giving all of a group's instances one algorithm
_MOST_FEATURES = 16  # that are searched for a counter
_MOST_INSTANCES = 50_000  # that the tests look at
_BINS = 8
_ALIKE, _EFFECT = 0.01, 0.001  # the levels of the two tests
_WARMING = 0.2  # the most that a counter moves all algorithms' log times by, as a standard deviation


def is_counter(column: pd.Series, seconds: pd.Series) -> bool:
    """Whether it is a time stamp, or is named like a counter of repeats and counts up from 0 or 1."""
    if _TIME_STAMP.fullmatch(str(column.name)) or pd.api.types.is_datetime64_any_dtype(column):
        return True
    if not (name := _COUNTER.fullmatch(str(column.name))):
        return False
    values = numbers(column)
    rising = np.sort(values.unique())
    if rising[0] not in (0, 1) or (np.diff(rising) != 1).any():
        return False
    return not (name["may_be_work"] and np.log(seconds).groupby(values).median().std() > _WARMING)


class Groups(NamedTuple):
    numbers: np.ndarray  # each instance's group, from 0
    ignoring: list[str]  # the features in which a group's instances may differ


def _explained(values: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, float]:
    """What is left of each row after its group's mean, and the p-value of the analysis of variance."""
    means = pd.DataFrame(values).groupby(groups).transform("mean").to_numpy()
    between, within = ((means - values.mean(axis=0)) ** 2).sum(), ((values - means) ** 2).sum()
    count, columns = len(np.unique(groups)), max(values.shape[1] - 1, 1)
    if not 1 < count < len(values) or between < 1e-18:
        return values - means, 1.0
    ratio = between / (count - 1) / max(within / (len(values) - count), 1e-300)
    return values - means, float(fdtrc(columns * (count - 1), columns * (len(values) - count), ratio))


def _bins(column: pd.Series) -> np.ndarray:
    if pd.api.types.is_numeric_dtype(column) and column.nunique() > _BINS:
        column = np.ceil(_BINS * column.rank(pct=True))
    return pd.factorize(column)[0]


def _has_effect(column: pd.Series, relative: np.ndarray, level: np.ndarray) -> bool:
    """Whether it changes how the algorithms compare or, by more than warming up would, how long they all take."""
    bins = _bins(column)
    rest, p_value = _explained(level, bins)
    return _explained(relative, bins)[1] < _EFFECT or (p_value < _EFFECT and (level - rest).std() > _WARMING)


def _numbered(features: pd.DataFrame) -> np.ndarray:
    return features.groupby(sorted(features), dropna=False).ngroup().to_numpy()


def repeat_groups(problem: Problem) -> Groups | None:
    """Groups of instances that are timed alike, and differ at most in features that have no effect on the times."""
    features, logs = problem.features, np.log(problem.seconds())
    level = np.nanmean(logs, axis=1, keepdims=True)
    relative, counts = np.nan_to_num(logs - level), features.nunique(dropna=False)
    numeric = features.select_dtypes("number").columns

    def spread(ignored: list[str]) -> float:
        """Within the groups that these features' absence leaves, or inf if those aren't repeats."""
        if not 0 < counts.drop(ignored).max() < len(features):  # which spares most of the grouping
            return np.inf
        groups = _numbered(features.drop(columns=ignored))
        # A few labels are all the instances that there will be, but a few sizes stand for others.
        has_size = any(counts[name] >= FEWEST_VALUES for name in numeric.difference(ignored))
        if not (FEWEST_VALUES if has_size else _FEWEST_GROUPS) <= groups.max() + 1 < len(groups):
            return np.inf
        rows = np.flatnonzero(np.bincount(groups)[groups] > 1)
        rows = rows[np.argsort(groups[rows], kind="stable")][:_MOST_INSTANCES]
        (rest, p_value), (level_rest, _) = (_explained(values[rows], groups[rows]) for values in (relative, level))
        if p_value > _ALIKE or any(_has_effect(features[name].iloc[rows], rest, level_rest) for name in ignored):
            return np.inf
        return (rest**2).sum() / (len(rows) - len(np.unique(groups[rows])))

    varied = sorted(counts.index[counts > 1])
    # Dropping one column that differs in every row, such as a time stamp, joins no rows while another is left.
    unique = [name for name in varied if counts[name] > len(features) / 2]
    ignored: list[str] = []
    least = spread(ignored)
    while len(varied) <= _MOST_FEATURES:
        options = {tuple(sorted({*ignored, *more, name})) for name in varied for more in ([], unique)} - {
            tuple(ignored)
        }
        found, names = min(((spread(list(option)), option) for option in options), default=(np.inf, ()))
        if not found < np.inf or found > 1.5 * least + 1e-12:
            break
        ignored, least = list(names), min(least, found)
    return Groups(_numbered(features.drop(columns=ignored)), ignored) if least < np.inf else None


def as_one_sweep(problem: Problem, groups: Groups) -> Problem | None:
    """The problem with each group as the trials of one instance, if that makes it a sweep and loses next to nothing."""
    features = problem.features.drop(columns=groups.ignoring).groupby(groups.numbers).first()
    if not groups.ignoring or not find_sweep(features):
        return None
    runs = np.stack([pd.DataFrame(run).groupby(groups.numbers).min() for run in problem.runs])
    merged = replace(problem, keys=features, features=features, runs=runs)
    seconds, chosen = problem.seconds(), np.nanargmin(merged.seconds(), axis=1)[groups.numbers]
    if np.nanmean(1 - np.nanmin(seconds, axis=1) / seconds[np.arange(len(seconds)), chosen]) > _MOST_LOST:
        return None
    return replace(merged, repeat_counters=(*problem.repeat_counters, *groups.ignoring))
