"""95% intervals for what a selector is worth. benchmarks/advice.py measures how often they hold the truth."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr, stdtrit

from perfcast.selection.sweep import Sweep, residuals

TAIL = 0.025
_RESAMPLES = 4000
_MOST_GROUPS = 500  # more instances are pooled at random, which keeps the variance of their mean
_UNSEEN_MISTAKES = 0.5  # as in Jeffreys' interval for a share

Means = Mapping[Any, np.ndarray]


@dataclass(frozen=True)
class Design:
    """How the held-out choices came about."""

    folds: int = 1  # 1 for a single test split
    groups: np.ndarray | None = None  # of instances that are repeats of each other
    sweep: Sweep | None = None

    @property
    def inflation(self) -> float:
        """Of a variance: folds share training data, so their scores move together (Nadeau and Bengio, 2003)."""
        return 1 + self.folds / (self.folds - 1) if self.folds > 1 else 1.0


class Uncertain(NamedTuple):
    value: float
    ends: Callable[[float], tuple[float, float]]  # of the interval that leaves out this much on each side

    def estimate(self) -> dict[str, float]:
        low, high = self.ends(TAIL)
        return {"value": self.value, "low": min(low, self.value), "high": max(high, self.value)}


class Bootstrap:
    """The Bayesian bootstrap (Rubin, 1981) of means over instances, widened in three ways.

    The weights vary more where folds share training data. The quantiles lie further out for few instances, as
    Student's do. And a selector that made no mistake on a few instances may on the next, so half an instance is
    added on which it does: `mistaken` has the columns as they would then be.
    """

    def __init__(self, columns: Means, mistaken: Means, design: Design, seed: int) -> None:
        rng, count = np.random.default_rng(seed), len(next(iter(columns.values())))
        groups = np.arange(count) if design.groups is None else np.unique(design.groups, return_inverse=True)[1]
        self._count = min(int(groups.max()) + 1, _MOST_GROUPS)
        groups = rng.permutation(groups.max() + 1)[groups] % self._count
        self._concentration = 1 / design.inflation
        weights = rng.gamma(self._concentration, size=(_RESAMPLES, self._count))
        total, more = weights @ np.bincount(groups), rng.gamma(_UNSEEN_MISTAKES * self._concentration, size=_RESAMPLES)
        added = rng.integers(count, size=_RESAMPLES)
        self._means = {}
        for name, values in columns.items():
            sums = weights @ np.bincount(groups, values)
            with_mistake = (sums + more * mistaken.get(name, values)[added]) / (total + more)
            self._means[name] = np.concatenate([[values.mean()], sums / total, with_mistake])

    def of(self, statistic: Callable[[Means], np.ndarray]) -> Uncertain | None:
        with np.errstate(divide="ignore", invalid="ignore"):
            values = statistic(self._means)
        draws = [part[np.isfinite(part)] for part in np.split(values[1:], 2)]
        if not np.isfinite(values[0]):
            return None
        freedom, concentration = max(self._count - 1, 1), self._concentration

        def ends(tail: float) -> tuple[float, float]:
            tail = ndtr(stdtrit(freedom, tail) * np.sqrt((self._count * concentration + 1) / (freedom * concentration)))
            found = np.array([np.quantile(part, [tail, 1 - tail]) for part in draws])
            return float(found.min()), float(found.max())

        return Uncertain(float(values[0]), ends)


def gain_along_sweep(
    features: pd.DataFrame,
    costs: np.ndarray,
    chosen: np.ndarray,
    rival: int,
    gain: float,
    is_total: bool,
    design: Design,
) -> Uncertain:
    """A sweep's values were picked and not drawn, so only timing noise makes the gain on them uncertain.

    `costs` are as [instance, algorithm]. Lines may share a quirk at one value, so their errors are added outright.
    """
    assert design.sweep
    logs, values = np.log(costs) if is_total else costs, features[design.sweep.feature].to_numpy()
    shares, error = np.full(len(values), 1 / len(values)), 0.0
    if is_total:
        shares = np.maximum(
            *(times / times.sum() for times in (costs[np.arange(len(values)), chosen], costs[:, rival]))
        )
    for _, rows in design.sweep.lines(features):
        variance = 0.0
        for algorithm in {*chosen[rows]} - {rival}:
            squares = np.pad(residuals(values[rows], logs[rows, rival] - logs[rows, algorithm]) ** 2, 1, "edge")
            where = chosen[rows] == algorithm
            variance += (shares[rows][where] ** 2).sum() * max(squares[1:-1].mean(), squares[where].mean())
        error += np.sqrt(design.inflation * variance)
    freedom = len(np.unique(values)) / 2  # neighbouring residuals overlap

    def ends(tail: float) -> tuple[float, float]:
        low, high = (1 + gain) * np.exp(stdtrit(freedom, [tail, 1 - tail]) * error) - 1
        return float(low), float(high)

    return Uncertain(gain, ends)
