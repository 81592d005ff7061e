"""Split a model's surprise, which is minus its log-likelihood, between changes of phase and the rest."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, stdtrit

_BATCHES = 10  # as for the scores: long stretches are nearly independent, as windows aren't
FEWEST_BATCHES = 5  # with windows of each kind, for an interval


class Split(NamedTuple):
    """Intervals are 95%. What the windows can't show is NaN."""

    test_windows: int
    window_share: float  # of the test windows, those at a change
    surprise_share: float  # of their surprise, that at a change
    surprise_share_low: float
    surprise_share_high: float
    at_changes: float  # nats a window
    within_phases: float
    excess: float  # the first less the second
    excess_low: float
    excess_high: float


def at_changes(phases: np.ndarray) -> np.ndarray:
    """Whether each window is the first of a visit to a phase, or is next to one. The run's first visit is no change.

    The code changes inside a window, which goes to either phase, and both it and the next differ from the one before.
    """
    is_first = np.pad(np.diff(phases) != 0, (2, 1))
    return is_first[:-2] | is_first[1:-1] | is_first[2:]


def _half_width(left_out: np.ndarray, informative: int) -> float:
    """By the jackknife, from the estimates without each batch. Only batches with both kinds give degrees of freedom."""
    return stdtrit(informative - 1, 0.975) * np.sqrt((len(left_out) - 1) * left_out.var())


def split_surprise(is_at_change: np.ndarray, log_likelihoods: np.ndarray) -> Split:
    """Both are of the test windows, in order."""
    count = len(log_likelihoods)
    places = np.arange(count) * _BATCHES // count * 2 + ~is_at_change
    # By [batch, kind], with changes first.
    windows, nats = (
        np.bincount(places, weights, 2 * _BATCHES).reshape(-1, 2) for weights in (None, np.maximum(-log_likelihoods, 0))
    )
    low = high = excess_half = np.nan
    with np.errstate(divide="ignore", invalid="ignore"):
        share, means = nats[:, 0].sum() / nats.sum(), nats.sum(axis=0) / windows.sum(axis=0)
        if (informative := int((windows > 0).sum(axis=0).min())) >= FEWEST_BATCHES:
            other_nats, other_windows = nats.sum(axis=0) - nats, windows.sum(axis=0) - windows
            half = _half_width(np.log(other_nats[:, 0] / other_nats[:, 1]), informative)
            low, high = expit(logit(share) - half), expit(logit(share) + half)
            excess_half = _half_width(np.diff(other_nats / other_windows), informative)
    excess = means[0] - means[1]
    return Split(
        count,
        is_at_change.mean(),
        share,
        low,
        high,
        means[0],
        means[1],
        excess,
        excess - excess_half,
        excess + excess_half,
    )
