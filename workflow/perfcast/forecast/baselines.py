"""The baseline models, which are made of histograms and fitted to each series alone.

Each is a mixture of experts that differ in how much they smooth. The experts count training windows, the
mixture's weights are fitted on validation windows, and the experts then count both.
"""

from collections.abc import Callable, Iterator
from functools import cache

import numpy as np
from scipy.linalg import block_diag
from scipy.ndimage import gaussian_filter1d

from perfcast.forecast.series import BINS, TEST, TRAIN, UNKNOWN, VALIDATION, Series

_WIDTHS = (0.25, 1.0, 3.0, 9.0)  # of the smoothing kernels, in bins
_COARSE = 8  # bins that share a context, two windows back
_EM_STEPS = 200

# Given a series and the last part that they may count, experts yield each window's probability.
Experts = Callable[[Series, int], Iterator[np.ndarray]]


def _smoothed(counts: np.ndarray) -> Iterator[np.ndarray]:
    return (gaussian_filter1d(counts.astype(float), width, axis=-1) for width in _WIDTHS)


def _uniform(series: Series, _counted: int) -> Iterator[np.ndarray]:
    yield np.full(len(series.bins), 1 / BINS)


def _marginal(series: Series, counted: int) -> Iterator[np.ndarray]:
    yield from _uniform(series, counted)
    for counts in _smoothed(np.bincount(series.bins[series.parts <= counted], minlength=BINS)):
        yield counts[series.bins] / counts.sum()


def _context(series: Series, lag: int, counted: int) -> np.ndarray:
    """Windows are predicted with one part more in view than was counted."""
    return series.earlier(lag, counted + 1)


def _delta(series: Series, counted: int) -> Iterator[np.ndarray]:
    yield from _uniform(series, counted)
    last = series.earlier(1, counted)
    steps = (series.bins - last)[(series.parts <= counted) & (last != UNKNOWN)]
    step_to = np.arange(BINS) - np.arange(BINS)[:, None] + BINS - 1
    for counts in _smoothed(np.bincount(steps + BINS - 1, minlength=2 * BINS - 1)):
        table = np.vstack([counts[step_to], np.zeros(BINS)]) + 1e-12
        yield (table / table.sum(axis=1, keepdims=True))[_context(series, 1, counted), series.bins]


@cache
def _spreads(width: float) -> tuple[np.ndarray, np.ndarray]:
    """How a count is shared among the bins near its last window's, which may be UNKNOWN, and near its own."""
    spread = gaussian_filter1d(np.eye(BINS), width)
    return block_diag(spread / spread.diagonal(), 1), spread


def _ngram(series: Series, counted: int) -> Iterator[np.ndarray]:
    """Counts after like values of the last one or two windows, which fall back on `delta` where they are few."""
    simpler = [*_delta(series, counted), *_marginal(series, counted)]
    yield from simpler
    fallback, is_counted = np.mean(simpler, axis=0), series.parts <= counted
    counts = np.zeros((BINS // _COARSE + 1, BINS + 1, BINS))
    cells = series.earlier(2, counted) // _COARSE, series.earlier(1, counted), series.bins
    np.add.at(counts, tuple(axis[is_counted] for axis in cells), 1)
    second, last = _context(series, 2, counted) // _COARSE, _context(series, 1, counted)
    for table, first in ((counts.sum(axis=0, keepdims=True), 0), (counts, second)):
        contexts, place = np.unique(first * (BINS + 1) + last, return_inverse=True)  # only these rows are smoothed
        firsts, lasts = np.divmod(contexts, BINS + 1)
        for width in _WIDTHS[:3]:
            near_last, spread = _spreads(width)
            smooth = np.vstack([near_last[lasts[firsts == each]] @ table[each] for each in np.unique(firsts)]) @ spread
            yield (smooth[place, series.bins] + fallback) / (smooth.sum(axis=1)[place] + 1)


EXPERTS: dict[str, Experts] = {"uniform": _uniform, "marginal": _marginal, "delta": _delta, "ngram": _ngram}


def mixture_weights(probabilities: np.ndarray) -> np.ndarray:
    """Weights of the rows that make the columns most likely, with one imagined column shared by all."""
    weights = np.full(len(probabilities), 1 / len(probabilities))
    for _ in range(_EM_STEPS):
        credit = weights * (probabilities @ (1 / (weights @ probabilities)))
        weights = (credit + 1 / len(weights)) / (probabilities.shape[1] + 1)
    return weights


def log_likelihoods(model: str, series: Series) -> np.ndarray:
    """Of each test window."""
    tuning = np.array([expert[series.parts == VALIDATION] for expert in EXPERTS[model](series, TRAIN)])
    testing = np.array([expert[series.parts == TEST] for expert in EXPERTS[model](series, VALIDATION)])
    return np.log(mixture_weights(tuning) @ testing)
