"""Estimates of the times that weren't measured."""

import numpy as np

from perfcast.selection.forest import grow

_TREES, _LEAF = 20, 2
_BEYOND = 1.001  # so that a tie goes to an algorithm that was timed


def fill_missing(encoded: np.ndarray, seconds: np.ndarray, seed: int) -> np.ndarray:
    """Estimate unmeasured times from like instances. An estimate never beats the instance's best measured time."""
    best = np.fmin.reduce(seconds, axis=1, keepdims=True)
    slowdown = np.log(seconds / best)
    for column in slowdown.T:
        known = ~np.isnan(column)
        if not known.any():
            column[:] = np.nanmax(slowdown)
        elif not known.all():
            forest = grow(encoded[known], column[known, None], _TREES, seed, _LEAF).forest
            column[~known] = forest.scores(encoded[~known])[:, 0]
    return np.where(np.isnan(seconds), best * np.exp(slowdown), seconds)


def completed(encoded: np.ndarray, seconds: np.ndarray, seed: int) -> np.ndarray:
    """As `fill_missing`, but an algorithm counts as the slowest beyond the range in which it was timed.

    People stop timing an algorithm where it becomes too slow, or can't run.
    """
    filled, slowest = fill_missing(encoded, seconds, seed), np.nanmax(seconds, axis=1)
    for algorithm in np.flatnonzero(np.isnan(seconds).any(axis=0)):
        timed = encoded[~np.isnan(seconds[:, algorithm])]
        is_beyond = ((encoded < timed.min(0, initial=np.inf)) | (encoded > timed.max(0, initial=-np.inf))).any(axis=1)
        filled[is_beyond, algorithm] = np.maximum(filled[:, algorithm], _BEYOND * slowest)[is_beyond]
    return filled
