"""Train a selector. Every choice is made by cross-validation within the training instances, on regret."""

import itertools
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np
from sklearn.metrics.pairwise import rbf_kernel

from perfcast.selection.crossovers import Crossovers
from perfcast.selection.domain import Domain
from perfcast.selection.encoding import Encoding
from perfcast.selection.forest import Forest, completed
from perfcast.selection.pairwise import Pairwise, fit_duals, votes
from perfcast.selection.problem import Problem, costs, regrets
from perfcast.selection.selector import Selector
from perfcast.selection.settings import SelectorSettings
from perfcast.selection.sweep import Sweep

_Option = TypeVar("_Option")

_INNER_FOLDS = 3
MIN_INSTANCES = 2 * _INNER_FOLDS
_LEAVES = (1, 5)
_SVM_SHARES = (0.2, 0.0, 0.5, 1.0)
# An SVM's time grows with the square of its instances and of its algorithms, so both steps take a sample.
_TUNING_CELLS, _FITTING_CELLS = 5000, 25_000
_MOST_TUNING, _MOST_FITTING = 900, 3000
_MOST_VALIDATING = 6000
# There is an SVM for each pair of algorithms. With many, tuning takes the best few, and with more `auto` does without.
_MANY_ALGORITHMS, _BEST_FEW, _MOST_PAIRED_ALGORITHMS = 16, 8, 32


def _losses(scores: np.ndarray, regret: np.ndarray) -> np.ndarray:
    return regret[np.arange(len(regret)), scores.argmin(axis=1)]


def _settle(losses: Mapping[_Option, np.ndarray]) -> _Option:
    """The first option, unless another beats it by two standard errors: a few instances decide most losses."""
    default = next(iter(losses))

    def cautious_loss(option: _Option) -> float:
        change = losses[option] - losses[default]
        return change.mean() + 2 * change.std() / np.sqrt(len(change))

    return min(losses, key=cautious_loss)


def _held_out(count: int, predict: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> np.ndarray:
    """Scores for each of the first instances, from `predict(training rows, test rows)` on the inner folds."""
    folds = [np.arange(fold, count, _INNER_FOLDS) for fold in range(_INNER_FOLDS)]
    scores = np.concatenate([predict(np.delete(np.arange(count), test), test) for test in folds])
    return scores[np.argsort(np.concatenate(folds))]


def _tune_svm(encoded: np.ndarray, regret: np.ndarray, settings: SelectorSettings) -> tuple[float, float]:
    """Gamma, in units of one over the mean squared distance between instances, and cost."""
    if regret.shape[1] > _MANY_ALGORITHMS:
        regret = regret[:, regret.mean(axis=0).argsort()[:_BEST_FEW]]
    count = min(len(encoded), _MOST_TUNING, _TUNING_CELLS // regret.shape[1])
    unit, losses = 1 / (2 * float(encoded.var(axis=0).sum())), {}
    for gamma, cost in itertools.product(settings.gammas, settings.costs):
        kernel = rbf_kernel(encoded[:count].astype(float), gamma=gamma * unit)

        def predict(train: np.ndarray, test: np.ndarray, kernel: np.ndarray = kernel, cost: float = cost) -> np.ndarray:
            duals = fit_duals(kernel[np.ix_(train, train)], regret[train], cost)
            return votes(kernel[np.ix_(test, train)], duals, regret.shape[1])

        losses[gamma * unit, cost] = _losses(_held_out(count, predict), regret[:count])
    return _settle(losses)


def train(problem: Problem, settings: SelectorSettings, seed: int, sweep: Sweep | None = None) -> Selector:
    problem = problem.take(np.random.default_rng(seed).permutation(len(problem.features)))  # so any start is a sample
    encoding = Encoding.fit(problem.features)
    encoded = encoding(problem.features)
    seconds = completed(encoded, problem.seconds(), seed)
    regret, excess = regrets(seconds, problem.objective), costs(seconds, problem.objective)
    excess = excess - excess.min(axis=1, keepdims=True)
    mean_regrets = excess.mean(axis=0).tolist()
    without_model = Selector(
        problem.algorithms, encoding.features(), encoding, mean_regrets, Domain.of(problem.features)
    )

    def single_best(reason: str) -> Selector:
        return replace(without_model, choices={"model": "single best", "reason": reason})

    if sweep and settings.model == "auto":
        crossovers = Crossovers.fit(sweep, problem.features, seconds)
        if len(crossovers.algorithms()) > 1:
            features = [sweep.feature, *sweep.by]
            return replace(without_model, features=features, crossovers=crossovers, choices={"model": "crossovers"})
        return single_best("no crossover stands out from the noise")
    if not encoding.columns:
        return single_best("no feature varies")
    if len(encoded) < MIN_INSTANCES:
        return single_best("too little data")

    count, most = min(len(encoded), _MOST_VALIDATING), min(_MOST_FITTING, _FITTING_CELLS // regret.shape[1])
    has_svm = settings.model == "svm" or (settings.model == "auto" and regret.shape[1] <= _MOST_PAIRED_ALGORITHMS)
    gamma, cost = _tune_svm(encoded, regret, settings) if has_svm else (0, 0)

    def forest(rows: np.ndarray, leaf: int, trees: int) -> Forest:
        # A few costly instances make up most regret. Log times tell how the algorithms compare on all the others.
        return Forest.fit(encoded[rows], [regret[rows], np.log(seconds[rows])], trees, leaf, seed)

    def pairwise(rows: np.ndarray) -> Pairwise:
        return Pairwise.fit(encoded[rows[:most]], regret[rows[:most]], gamma, cost)

    def held_out(fit: Callable[[np.ndarray], Forest | Pairwise]) -> np.ndarray:
        return _held_out(count, lambda train, test: fit(train).scores(encoded[test]))

    scores, leaf = {}, _LEAVES[0]
    if settings.model != "svm":
        by_leaf = {size: held_out(partial(forest, leaf=size, trees=settings.trees // 5 + 1)) for size in _LEAVES}
        leaf = _settle({size: _losses(by_leaf[size], regret[:count]) for size in _LEAVES})
        scores["forest"] = by_leaf[leaf]
    if has_svm:
        scores["pairwise"] = held_out(pairwise)
    weights, losses = _blend(scores, regret[:count])
    single = _held_out(count, lambda train, test: np.tile(excess[train].mean(axis=0), (len(test), 1)))
    if losses.mean() >= _losses(single, regret[:count]).mean():
        return single_best("no model beat it in cross-validation")

    everything = np.arange(len(encoded))
    return replace(
        without_model,
        forest=forest(everything, leaf, settings.trees) if "forest" in weights else None,
        pairwise=pairwise(everything) if "pairwise" in weights else None,
        weights=weights,
        choices={"model": " + ".join(weights), "gamma": gamma, "cost": cost, "leaf": leaf},
    )


def _blend(scores: dict[str, np.ndarray], regret: np.ndarray) -> tuple[dict[str, float], np.ndarray]:
    """Each model's weight, and the blend's losses. Scores are scaled by how much they differ between algorithms."""
    scales = {name: float(np.sqrt(values.var(axis=1).mean())) or 1.0 for name, values in scores.items()}
    shares = (
        [{"forest": 1 - share, "pairwise": share} for share in _SVM_SHARES]
        if len(scores) > 1
        else [dict.fromkeys(scores, 1.0)]
    )
    options = [{name: share / scales[name] for name, share in blend.items() if share} for blend in shares]
    losses = {
        number: _losses(np.sum([weight * scores[name] for name, weight in weights.items()], axis=0), regret)
        for number, weights in enumerate(options)
    }
    best = _settle(losses)
    return options[best], losses[best]
