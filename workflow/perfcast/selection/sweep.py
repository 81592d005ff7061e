"""Sweeps: a few dozen instances at most, which differ in one number such as a size.

That is too few to train and tune a general model on, but the order of the instances makes up for it. Two algorithms'
ratio changes smoothly along a sweep, so each value's neighbours show how noisy it is, and where the two cross.
"""

from dataclasses import dataclass
from itertools import groupby, pairwise

import numpy as np
import pandas as pd

FEWEST_VALUES, MOST_VALUES = 4, 64
_STANDARD_ERRORS = 3  # by which a stretch's algorithm must beat its neighbour's
_MEDIAN_OF_NORMAL = 0.6745  # in absolute value


def swept_feature(features: pd.DataFrame) -> str | None:
    """The feature that a sweep runs along, or None. Others may rise or fall with it, as bytes do with elements."""
    if not FEWEST_VALUES <= len(features) <= MOST_VALUES:
        return None
    varied = features.loc[:, features.nunique(dropna=False) > 1]
    if (
        varied.empty
        or len(varied.select_dtypes("number").columns) < len(varied.columns)
        or varied.isna().any(axis=None)
    ):
        return None
    for name in sorted(name for name in varied if varied[name].is_unique):
        steps = varied.sort_values(name).diff().iloc[1:]
        return name if ((steps >= 0).all() | (steps <= 0).all()).all() else None
    return None


def _positions(values: np.ndarray) -> np.ndarray:
    return np.log(values) if values.min() > 0 else values


def residuals(values: np.ndarray, log_ratios: np.ndarray) -> np.ndarray:
    """How far each inner point lies from the line through its neighbours, scaled to the noise of one point.

    `values` rise. This is the estimator of Gasser, Sroka and Jennen-Steinmetz (1986). A bend counts as noise.
    """
    places = _positions(values)
    before = (places[2:] - places[1:-1]) / (places[2:] - places[:-2])
    off = before * log_ratios[:-2] + (1 - before) * log_ratios[2:] - log_ratios[1:-1]
    return off / np.sqrt(1 + before**2 + (1 - before) ** 2)


@dataclass(frozen=True)
class Crossovers:
    """A sweep cut into stretches, in each of which one algorithm is chosen."""

    limits: list[float]  # where each stretch but the last ends
    mean_costs: list[list[float]]  # of each algorithm in each stretch, above the best one's

    @classmethod
    def fit(cls, values: pd.Series, seconds: np.ndarray) -> "Crossovers":
        order = np.argsort(values.to_numpy())
        rising, logs = values.to_numpy(float)[order], np.log(seconds[order])
        cuts = _settled(logs, _merged(rising, logs))
        means = [logs[start:end].mean(axis=0) for start, end in pairwise(cuts)]
        limits = [
            _crossing(
                rising[cut - 1 : cut + 1],
                logs[cut - 1 : cut + 1, left.argmin()] - logs[cut - 1 : cut + 1, right.argmin()],
            )
            for cut, (left, right) in zip(cuts[1:-1], pairwise(means), strict=True)
        ]
        return cls(limits, [(mean - mean.min()).tolist() for mean in means])

    def scores(self, values: np.ndarray, if_unknown: list[float]) -> np.ndarray:
        stretches = np.where(np.isnan(values), -1, np.searchsorted(self.limits, values))
        return np.array([*self.mean_costs, if_unknown])[stretches]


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
