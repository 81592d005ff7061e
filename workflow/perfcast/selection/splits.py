"""The questions that a distilled tree may ask of a sample of instances, and the search for the best one."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from perfcast.selection.encoding import Term
from perfcast.selection.round_numbers import roundest, significant_digits
from perfcast.selection.rule_tree import Comparison, HasLabel, IsKnown, Question
from perfcast.system.jit import kernel

_ALL_LIMITS, _FEWEST_LIMITS, _MOST_LIMITS = 8000, 64, 1000  # of all columns together, and of each
_PLAINER = 1e-6  # a feature is asked about, and not its product, unless that is better by this share


class Split(NamedTuple):
    """Rows are low if their bin in the column is at most `last_low`."""

    column: int
    last_low: int
    is_unknown_low: bool


@kernel
def _side_cost(sums: np.ndarray, count: float, is_variance: bool) -> float:
    least, squares = sums[0], 0.0
    for output in range(len(sums)):
        least, squares = min(least, sums[output]), squares + sums[output] ** 2
    return -squares / count if is_variance else least


@kernel
def _fill_costs(
    bins: np.ndarray, rows: np.ndarray, values: np.ndarray, is_variance: bool, sums: np.ndarray, costs: np.ndarray
) -> None:
    """For one column, the cost of each split as [last low bin, whether unknown is low]. Unknown is the last bin.

    `values` are as [row, output], with a last output of ones. `sums` has three rows more than there are bins.
    """
    unknown, outputs = len(costs), values.shape[1] - 1
    low, high, total = sums[unknown + 1], sums[unknown + 2], sums[unknown + 3]
    for cleared in range(unknown + 4):
        for output in range(outputs + 1):
            sums[cleared, output] = 0
    for place in range(len(rows)):
        row_bin = bins[np.uint32(rows[place])]
        for output in range(outputs + 1):
            sums[row_bin, output] += values[place, output]
            total[output] += values[place, output]
    for is_unknown_low in range(1 + (sums[unknown, outputs] > 0)):
        for output in range(outputs + 1):
            low[output] = is_unknown_low * sums[unknown, output]
        cost = np.inf
        for last_low in range(unknown):
            if sums[last_low, outputs]:
                for output in range(outputs + 1):
                    low[output] += sums[last_low, output]
                    high[output] = total[output] - low[output]
                cost = np.inf
                if high[outputs]:
                    cost = _side_cost(low[:outputs], low[outputs], is_variance)
                    cost += _side_cost(high[:outputs], high[outputs], is_variance)
            costs[last_low, is_unknown_low] = cost


@kernel
def _fill_all_costs(
    bins: np.ndarray,
    starts: np.ndarray,
    rows: np.ndarray,
    values: np.ndarray,
    is_variance: bool,
    sums: np.ndarray,
    costs: np.ndarray,
) -> None:
    for column in range(len(bins)):
        _fill_costs(bins[column], rows, values, is_variance, sums, costs[starts[column] : starts[column + 1]])


def _limits(values: np.ndarray, most: int) -> np.ndarray:
    """A round number between each two values, or quantiles if there are too many."""
    values = np.sort(values[np.isfinite(values)])
    if len(points := np.unique(values)) > most:
        points = np.unique(values[np.linspace(0, len(values) - 1, most).astype(int)])
    return roundest(points[:-1], points[1:])


class Splits:
    """A column is a term or a label. Its values are put in bins between the limits that a question may name."""

    def __init__(self, sample: pd.DataFrame, terms: Sequence[Term], labels: Mapping[str, Sequence[str]]) -> None:
        asked = [HasLabel(feature, label) for feature, each in labels.items() for label in each]
        self._columns: list[Term | HasLabel] = [*terms, *asked]
        values = [term.values(sample) for term in terms] + [1.0 - question.holds(sample) for question in asked]
        most = int(np.clip(_ALL_LIMITS / max(len(terms), 1), _FEWEST_LIMITS, _MOST_LIMITS))
        self._limits = [_limits(column, most) for column in values]
        self._starts = np.cumsum([0, *(len(limits) + 1 for limits in self._limits)])
        self._bins = np.empty((len(values), len(sample)), np.uint16)
        for bins, limits, column in zip(self._bins, self._limits, values, strict=True):
            bins[:] = np.searchsorted(limits, column) + np.isnan(column)
        is_derived = [isinstance(column, Term) and column != Term(column.factors[:1]) for column in self._columns]
        self._penalties = np.repeat(_PLAINER * np.array(is_derived, float), np.diff(self._starts))[:, None]

    def is_low(self, split: Split, rows: np.ndarray) -> np.ndarray:
        bins = self._bins[split.column, rows]
        return (bins <= split.last_low) | (split.is_unknown_low & (bins > len(self._limits[split.column])))

    def best(self, rows: np.ndarray, values: np.ndarray, is_variance: bool, slack: float = 0) -> Split | None:
        """The split with the least variance of `values`, or else the least sum of each side's least sum of them.

        A limit with fewer digits may cost `slack` more.
        """
        if not self._columns:
            return None
        costs, sums = np.full((self._starts[-1], 2), np.inf), np.empty((_MOST_LIMITS + 4, values.shape[1] + 1))
        counted = np.column_stack([values, np.ones(len(rows))])
        _fill_all_costs(self._bins, self._starts, rows, counted, is_variance, sums, costs)
        costs += self._penalties * values.sum()
        place, is_unknown_low = divmod(int(costs.argmin()), 2)
        if np.isinf(costs[place, is_unknown_low]):
            return None
        column = int(np.searchsorted(self._starts, place, "right")) - 1
        costs, limits = costs[self._starts[column] : self._starts[column + 1], is_unknown_low], self._limits[column]
        near = np.flatnonzero(costs <= costs.min() + slack)
        if near[-1] == len(limits):  # it is enough to ask whether the value is known
            return Split(column, len(limits), False)
        middle = np.median(np.flatnonzero(costs == costs.min()))
        digits = {low: significant_digits(limits[low]) if slack else 0 for low in near}
        last_low = min(near, key=lambda low: (digits[low], costs[low], abs(low - middle)))
        return Split(column, int(last_low), bool(is_unknown_low))

    def question(self, split: Split) -> tuple[Question, bool]:
        """And the answer that low rows give. An unknown value answers no to every question."""
        column, limits = self._columns[split.column], self._limits[split.column]
        if isinstance(column, HasLabel):
            return column, True
        if split.last_low < len(limits):
            limit = float(limits[split.last_low])
            return Comparison(column, ">" if split.is_unknown_low else "<=", limit), not split.is_unknown_low
        if column == Term(column.factors[:1]):
            return IsKnown(column.factors[0]), True
        return Comparison(column, ">", 0.0), True  # sizes are above 0 if they are known
