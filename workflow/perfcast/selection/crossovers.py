"""The model for a sweep: each line is cut into stretches, in each of which one algorithm is chosen."""

from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from perfcast.selection.sweep import Sweep, residuals

_STANDARD_ERRORS = 3  # by which a stretch's algorithm must beat its neighbour's
_MEDIAN_OF_NORMAL = 0.6745  # in absolute value


class Line(NamedTuple):
    settings: list[Any]  # its values of the features that tell lines apart
    limits: list[float]  # where each stretch but the last ends
    mean_costs: list[list[float]]  # of each algorithm in each stretch, above the best one's


@dataclass(frozen=True)
class Crossovers:
    sweep: Sweep
    lines: list[Line]

    @classmethod
    def fit(cls, sweep: Sweep, features: pd.DataFrame, seconds: np.ndarray) -> "Crossovers":
        values = features[sweep.feature].to_numpy(float)
        return cls(
            sweep,
            [_fit_line(settings, values[rows], np.log(seconds[rows])) for settings, rows in sweep.lines(features)],
        )

    @classmethod
    def of_json(cls, sweep: list[Any], lines: list[list[Any]]) -> "Crossovers":
        return cls(Sweep(sweep[0], tuple(sweep[1])), [Line(*line) for line in lines])

    def algorithms(self) -> set[int]:
        """Those that it ever chooses."""
        return {int(np.argmin(stretch)) for line in self.lines for stretch in line.mean_costs}

    def scores(self, features: pd.DataFrame, if_unknown: list[float]) -> np.ndarray:
        """An instance is on the line with its labels and the nearest numbers."""
        values, scores = features[self.sweep.feature].to_numpy(float), np.tile(if_unknown, (len(features), 1)) * 1.0
        nearest = np.full(len(features), np.inf)
        for line in self.lines:
            distances = sum(map(_distances, (features[name] for name in self.sweep.by), line.settings), 0 * values)
            is_nearer = distances < nearest  # which an unknown value never is
            nearest[is_nearer] = distances[is_nearer]
            scores[is_nearer] = np.array(line.mean_costs)[np.searchsorted(line.limits, values[is_nearer])]
        return scores


def _distances(column: pd.Series, setting: Any) -> np.ndarray:
    if not isinstance(setting, str):
        return np.abs(np.arcsinh(column.to_numpy(float)) - np.arcsinh(setting))  # like a log, but for any number
    text = column.astype("str")
    return np.select([text == setting, text.str.casefold() == setting.casefold()], [0, 1e-9], np.inf)


def _fit_line(settings: list[Any], values: np.ndarray, logs: np.ndarray) -> Line:
    cuts = _settled(logs, _merged(values, logs))
    means = [logs[start:end].mean(axis=0) for start, end in pairwise(cuts)]
    limits = [
        _crossing(values[cut - 1 : cut + 1], (logs[:, left.argmin()] - logs[:, right.argmin()])[cut - 1 : cut + 1])
        for cut, (left, right) in zip(cuts[1:-1], pairwise(means), strict=True)
    ]
    return Line(settings, limits, [(mean - mean.min()).tolist() for mean in means])


def _best(logs: np.ndarray) -> int:
    return int(logs.sum(axis=0).argmin())


def _evidence(values: np.ndarray, logs: np.ndarray, start: int, cut: int, end: int) -> float:
    """What a cut saves against one algorithm for both its sides, in standard errors."""
    common, saved, variance = _best(logs[start:end]), 0.0, 1e-24
    for side in (slice(start, cut), slice(cut, end)):
        lead = logs[:, common] - logs[:, _best(logs[side])]
        noise = np.median(np.abs(residuals(values, lead))) / _MEDIAN_OF_NORMAL if len(values) > 2 else 0.0
        saved, variance = saved + lead[side].sum(), variance + len(lead[side]) * noise**2
    return saved / np.sqrt(variance)


def _merged(values: np.ndarray, logs: np.ndarray) -> list[int]:
    """Cut wherever the fastest algorithm changes, and then undo the cuts that noise could explain, weakest first."""
    cuts = np.cumsum([0, *(len(list(run)) for _, run in groupby(logs.argmin(axis=1)))]).tolist()
    while len(cuts) > 2:
        evidence = [_evidence(values, logs, *cuts[place : place + 3]) for place in range(len(cuts) - 2)]
        if min(evidence) >= _STANDARD_ERRORS:
            break
        del cuts[1 + np.argmin(evidence)]
    return cuts


def _settled(logs: np.ndarray, cuts: list[int]) -> list[int]:
    """Move each cut to where it costs least, which merging may have passed over."""
    for place in range(1, len(cuts) - 1):
        start, cut, end = cuts[place - 1 : place + 2]
        behind = logs[start : end - 1, _best(logs[start:cut])] - logs[start : end - 1, _best(logs[cut:end])]
        cuts[place] = start + 1 + int(behind.cumsum().argmin())
    return cuts


def _crossing(ends: np.ndarray, log_ratios: np.ndarray) -> float:
    """Where the ratio passes 1 between two values: from the first, and below the second."""
    share = log_ratios[0] / (log_ratios[0] - log_ratios[1]) if log_ratios[0] <= 0 < log_ratios[1] else 0.5
    low, high = ends
    crossing = low * (high / low) ** share if low > 0 else low + share * (high - low)
    return float(np.clip(crossing, low, np.nextafter(high, low)))
