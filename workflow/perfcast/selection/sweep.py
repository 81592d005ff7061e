"""Sweeps: instances that differ in one number, such as a size, which takes a few dozen values at most.

That is too few to train and tune a general model on, but the order of the instances makes up for it. Two algorithms'
ratio changes smoothly along a sweep, so each value's neighbours show how noisy it is, and where the two cross.
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

FEWEST_VALUES, _MOST_VALUES = 4, 64
_MOST_LINES, _MOST_INSTANCES = 8, 128
_MOST_SETTINGS = 4  # of a number that tells lines apart. With more, a general model does better between them.


class Sweep(NamedTuple):
    """It may be run several times, such as once for each kind of input. Each run is a line."""

    feature: str
    by: tuple[str, ...] = ()  # the features that tell lines apart

    def lines(self, features: pd.DataFrame) -> list[tuple[list[Any], np.ndarray]]:
        """Each line's values of `by`, and its rows in rising order."""
        values = features[self.feature].to_numpy()
        found = features.groupby(list(self.by)).indices.values() if self.by else [np.arange(len(values))]
        return [
            ([features[name].iloc[rows[:1]].tolist()[0] for name in self.by], rows[values[rows].argsort()])
            for rows in found
        ]


def _follows(other: pd.Series, values: pd.Series) -> bool:
    """Whether it adds nothing, as a count of bytes or a file's name does beside a count of elements."""
    if (other.groupby(values).nunique(dropna=False) > 1).any():
        return other.is_unique and not pd.api.types.is_numeric_dtype(other)
    each = other.groupby(values).first()
    if pd.api.types.is_numeric_dtype(other):
        return each.is_monotonic_increasing or each.is_monotonic_decreasing
    return each.is_unique


def _likeness_to_a_size(values: pd.Series) -> tuple[int, bool, float]:
    """A row number or a date may rise with the size, but counts up by one or spans little."""
    rising = np.unique(values)
    span = np.ptp(np.log(rising)) if rising[0] > 0 else np.inf
    return len(rising), not (rising[0] in (0, 1) and (np.diff(rising) == 1).all()), span


def find_sweep(features: pd.DataFrame) -> Sweep | None:
    if len(features) > _MOST_INSTANCES:
        return None
    varied = features.loc[:, features.nunique(dropna=False) > 1].sort_index(axis=1)
    numeric = list(varied.select_dtypes("number"))
    if not numeric or varied.isna().any(axis=None):
        return None
    swept = max(numeric, key=lambda name: _likeness_to_a_size(varied[name]))
    by = [name for name in varied if name != swept and not _follows(varied[name], varied[swept])]
    if varied.duplicated([swept, *by]).any() or any(
        varied[name].nunique() > _MOST_SETTINGS for name in {*by} & {*numeric}
    ):
        return None
    lengths = [len(rows) for _, rows in Sweep(swept, tuple(by)).lines(varied)]
    is_sweep = len(lengths) <= _MOST_LINES and FEWEST_VALUES <= min(lengths) <= max(lengths) <= _MOST_VALUES
    return Sweep(swept, tuple(by)) if is_sweep else None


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
