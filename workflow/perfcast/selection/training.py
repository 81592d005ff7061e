"""Train a selector. Every choice is made on instances that were held out within the training instances."""

from dataclasses import replace
from typing import Any

import numpy as np

from perfcast.selection.crossovers import Crossovers
from perfcast.selection.domain import Domain
from perfcast.selection.encoding import Encoding
from perfcast.selection.forest import grow
from perfcast.selection.gaps import completed
from perfcast.selection.held_out import INNER_FOLDS, held_out_scores, losses
from perfcast.selection.kernel_ridge import KernelRidge
from perfcast.selection.problem import Problem, costs, regrets
from perfcast.selection.selector import Model, Selector
from perfcast.selection.settings import Objective, SelectorSettings
from perfcast.selection.sweep import Sweep
lazy from perfcast.selection.svm_tuning import tuned_pairwise  # scikit-learn takes a second to import

MIN_INSTANCES = 2 * INNER_FOLDS
_LEAST_WEIGHT = 0.05  # below which a model isn't worth storing and running


def _centred(values: np.ndarray) -> np.ndarray:
    """Only differences between algorithms decide a choice."""
    return values - values.mean(axis=1, keepdims=True)


def _regressions(
    encoded: np.ndarray, seconds: np.ndarray, objective: Objective, settings: SelectorSettings, seed: int
) -> tuple[dict[str, Model], dict[str, float], np.ndarray]:
    """The models of regret, their weights, and their blend's held-out scores of the first instances."""
    # A few instances make up most regret. Log times tell how the algorithms compare on all the others.
    targets, guides = regrets(seconds, objective), [_centred(np.log(seconds))]
    if objective == "total":  # where one time-out would outweigh all its neighbours, and hardness matters too
        targets, guides = np.sqrt(targets), [*guides, np.sqrt(seconds)]
    targets = _centred(targets)
    forest, by_forest, importances = grow(encoded, targets, settings.trees, seed, guides=guides, folds=INNER_FOLDS)
    if settings.model == "forest":
        return {"forest": forest}, {"forest": 1.0}, by_forest
    ridge, by_ridge = KernelRidge.fit(encoded, targets, importances)
    # Least squares is much steadier than regret would be, as every instance and algorithm has a say.
    change, error = by_ridge[: len(by_forest)] - by_forest, targets[: len(by_forest)] - by_forest
    share = float((change * error).sum() / ((change**2).sum() or 1))
    share = share if _LEAST_WEIGHT < share < 1 - _LEAST_WEIGHT else float(share > 0.5)
    weights = {name: weight for name, weight in {"forest": 1 - share, "kernel_ridge": share}.items() if weight}
    models: dict[str, Model] = {"forest": forest, "kernel_ridge": ridge}
    return {name: models[name] for name in weights}, weights, by_forest + share * change


def _loss_per_score(scores: np.ndarray, seconds: np.ndarray, objective: Objective) -> float:
    """The slope of the share of speed that an algorithm loses, against its held-out score."""
    loss = regrets(seconds, objective) / (1 if objective == "relative" else losses(scores, seconds).mean())
    return max(float((_centred(scores) * loss[: len(scores)]).sum() / ((_centred(scores) ** 2).sum() or 1)), 0.0)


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

    models: dict[str, Model]
    tuned: dict[str, Any] = {}
    if settings.model == "svm":
        pairwise, scores, tuned = tuned_pairwise(encoded, regret, settings)
        models, weights = {"pairwise": pairwise}, {"pairwise": 1.0}
    else:
        models, weights, scores = _regressions(encoded, seconds, problem.objective, settings, seed)
    single = held_out_scores(len(scores), lambda train, test: np.tile(excess[train].mean(axis=0), (len(test), 1)))
    if losses(scores, regret).mean() >= losses(single, regret).mean():
        return single_best("no model beat it in cross-validation")
    return replace(
        without_model,
        models=models,
        weights=weights,
        loss_per_score=_loss_per_score(scores, seconds, problem.objective),
        choices={"model": " + ".join(weights).replace("_", " "), **tuned},
    )
