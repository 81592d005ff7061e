"""The model for a sweep: each line is cut into stretches, in each of which one algorithm is chosen."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from perfcast.selection.encoding import Term
from perfcast.selection.rule_tree import Comparison, HasLabel, Tree, branch, choices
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
    def fit(cls, sweep: Sweep, features: pd.DataFrame, seconds: np.ndarray) -> Crossovers:
        values = features[sweep.feature].to_numpy(float)
        return cls(
            sweep,
            [_fit_line(settings, values[rows], np.log(seconds[rows])) for settings, rows in sweep.lines(features)],
        )

    @classmethod
    def of_json(cls, sweep: list[Any], lines: list[list[Any]]) -> Crossovers:
        return cls(Sweep(sweep[0], tuple(sweep[1])), [Line(*line) for line in lines])

    def algorithms(self) -> set[int]:
        """Those that it ever chooses."""
        return {int(np.argmin(stretch)) for line in self.lines for stretch in line.mean_costs}

    def scores(self, features: pd.DataFrame, if_unknown: list[float]) -> np.ndarray:
        """An instance is on the line with its labels and the nearest numbers."""
        features = features[[self.sweep.feature, *self.sweep.by]].copy()
        for place, name in enumerate(self.sweep.by):
            if isinstance(self.lines[0].settings[place], str):
                features[name] = _as_spelt(features[name], [line.settings[place] for line in self.lines])
        stretches = [if_unknown, *(stretch for line in self.lines for stretch in line.mean_costs)]
        places = choices(self._tree(stretches.index, 0), features)
        return np.array(stretches, float)[np.where(features.isna().any(axis=1), 0, places)]

    def tree(self, if_unknown: int) -> Tree:
        """The same choices as a tree, except that an unknown number counts as larger than any."""
        return self._tree(lambda mean_costs: int(np.argmin(mean_costs)), if_unknown)

    def _tree(self, leaf: Callable[[list[float]], int], if_unknown: int) -> Tree:
        # Labels come first, as no line stands in for another label's.
        order = sorted(range(len(self.sweep.by)), key=lambda place: not isinstance(self.lines[0].settings[place], str))

        def subtree(lines: list[Line], places: list[int]) -> Tree:
            if not places:
                return _steps(self.sweep.feature, lines[0].limits, [*map(leaf, lines[0].mean_costs)])
            name, settings = self.sweep.by[places[0]], sorted({line.settings[places[0]] for line in lines})
            trees = [
                subtree([line for line in lines if line.settings[places[0]] == each], places[1:]) for each in settings
            ]
            if not isinstance(settings[0], str):
                return _steps(name, [_halfway(*pair) for pair in pairwise(settings)], trees)
            tree: Tree = if_unknown
            for label, with_label in zip(settings[::-1], trees[::-1], strict=True):
                tree = branch(HasLabel(name, label), with_label, tree)
            return tree

        return subtree(self.lines, order)


def _as_spelt(column: pd.Series, labels: list[str]) -> pd.Series:
    """Case is ignored, unless it tells two labels apart."""
    text = column.astype("str")
    return text.where(text.isin(labels), text.str.casefold().map({label.casefold(): label for label in labels[::-1]}))


def _steps(feature: str, limits: list[float], trees: list[Tree]) -> Tree:
    """One tree up to each limit, and the last above them all."""
    if not limits:
        return trees[0]
    return branch(Comparison(Term((feature,)), "<=", limits[0]), trees[0], _steps(feature, limits[1:], trees[1:]))


def _halfway(low: float, high: float) -> float:
    return _rounded(np.sinh((np.arcsinh(low) + np.arcsinh(high)) / 2), low, high)  # like a log, but for any number


def _rounded(limit: float, low: float, high: float) -> float:
    """With two digits, or as many more as keep it from `low` and below `high`."""
    return next((near for digits in range(2, 18) if low <= (near := float(f"{limit:.{digits}g}")) < high), float(low))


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
    return _rounded(np.clip(crossing, low, np.nextafter(high, low)), low, high)
