"""Cross-validation within the training instances, which are in random order."""

from collections.abc import Callable

import numpy as np

INNER_FOLDS = 3


def held_out_scores(count: int, predict: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> np.ndarray:
    """Scores for each of the first instances, from `predict(training rows, test rows)` on the inner folds."""
    folds = [np.arange(fold, count, INNER_FOLDS) for fold in range(INNER_FOLDS)]
    scores = np.concatenate([predict(np.delete(np.arange(count), test), test) for test in folds])
    return scores[np.argsort(np.concatenate(folds))]


def losses(scores: np.ndarray, regret: np.ndarray) -> np.ndarray:
    """The regret of the algorithm with the least score, on each of the first instances."""
    return regret[np.arange(len(scores)), scores.argmin(axis=1)]
