"""Choose the pairwise SVMs' settings by cross-validation within the training instances, on regret."""

import itertools
from collections.abc import Mapping

import numpy as np
from sklearn.metrics.pairwise import rbf_kernel

from perfcast.selection.held_out import held_out_scores, losses
from perfcast.selection.pairwise import Pairwise, fit_duals, votes
from perfcast.selection.settings import SelectorSettings

# An SVM's time grows with the square of its instances and of its algorithms, so both steps take a sample.
_TUNING_CELLS, _FITTING_CELLS = 5000, 25_000
_MOST_TUNING, _MOST_FITTING = 900, 3000
_MOST_VALIDATING = 6000
_MANY_ALGORITHMS, _BEST_FEW = 16, 8  # there is an SVM for each pair, so with many, tuning takes the best few


def _settle[Option](by_option: Mapping[Option, np.ndarray]) -> Option:
    """The first option, unless another's losses are less by two standard errors: a few instances decide most losses."""
    default = next(iter(by_option))

    def cautious_loss(option: Option) -> float:
        change = by_option[option] - by_option[default]
        return change.mean() + 2 * change.std() / np.sqrt(len(change))

    return min(by_option, key=cautious_loss)


def _tune(encoded: np.ndarray, regret: np.ndarray, settings: SelectorSettings) -> tuple[float, float]:
    """Gamma and cost. The settings give gamma in units of one over the mean squared distance between instances."""
    if regret.shape[1] > _MANY_ALGORITHMS:
        regret = regret[:, regret.mean(axis=0).argsort()[:_BEST_FEW]]
    count = min(len(encoded), _MOST_TUNING, _TUNING_CELLS // regret.shape[1])
    unit, by_option = 1 / (2 * float(encoded.var(axis=0).sum())), {}
    for gamma, cost in itertools.product(settings.gammas, settings.costs):
        kernel = rbf_kernel(encoded[:count].astype(float), gamma=gamma * unit)

        def predict(train: np.ndarray, test: np.ndarray, kernel: np.ndarray = kernel, cost: float = cost) -> np.ndarray:
            duals = fit_duals(kernel[np.ix_(train, train)], regret[train], cost)
            return votes(kernel[np.ix_(test, train)], duals, regret.shape[1])

        by_option[gamma * unit, cost] = losses(held_out_scores(count, predict), regret)
    return _settle(by_option)


def tuned_pairwise(
    encoded: np.ndarray, regret: np.ndarray, settings: SelectorSettings
) -> tuple[Pairwise, np.ndarray, dict[str, float]]:
    """The model, its held-out scores of the first instances, and the settings that were chosen."""
    gamma, cost = _tune(encoded, regret, settings)
    most = min(_MOST_FITTING, _FITTING_CELLS // regret.shape[1])

    def fit(rows: np.ndarray) -> Pairwise:
        return Pairwise.fit(encoded[rows[:most]], regret[rows[:most]], gamma, cost)

    scores = held_out_scores(min(len(encoded), _MOST_VALIDATING), lambda train, test: fit(train).scores(encoded[test]))
    return fit(np.arange(len(encoded))), scores, {"gamma": gamma, "cost": cost}
