"""Estimates, with 95% intervals, that bear on the paper's claims.

The intervals allow for which shapes were drawn and for the noise in their timings. They take the trained SVMs as given.
"""

from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from scipy.stats import binomtest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from perfcast.gemm.largest_gap import largest_gap
from perfcast.gemm.levelling import levelling
from perfcast.gemm.paper_statistics import FEATURES, advantage, peak_gflops, scores
from perfcast.selection.evaluation import Estimate
from perfcast.selection.intervals import Bootstrap, Design, Means

_FEWEST_SHAPES = 10  # for an interval
_SEED = 0


def _share(hits: pd.Series) -> Estimate:
    """With the exact binomial interval."""
    if len(hits) < _FEWEST_SHAPES:
        return None
    low, high = binomtest(int(hits.sum()), len(hits)).proportion_ci()
    return {"value": float(hits.mean()), "low": float(low), "high": float(high)}


def _mean(values: pd.Series, unseen: pd.Series) -> Estimate:
    """`unseen` has each shape's value after a choice that the test shapes may have been too few to show."""
    if len(values) < _FEWEST_SHAPES:
        return None
    bootstrap = Bootstrap({"mean": values.to_numpy(float)}, {"mean": unseen.to_numpy(float)}, Design(), _SEED)
    found = bootstrap.of(lambda means: means["mean"])
    return found.estimate() if found else None


def _paired(test: pd.DataFrame, measure: str, first: pd.Series, second: pd.Series) -> Estimate:
    """The first choice's mean score less the second's. An unseen disagreement may favour either."""

    def difference(one: pd.Series, other: pd.Series) -> pd.Series:
        return scores(test, one)[measure].astype(float) - scores(test, other)[measure]

    is_right = np.arange(len(test)) % 2 == 0
    right_by_turns = (test.carma > test.blas) == is_right
    return _mean(difference(first, second), difference(right_by_turns, ~right_by_turns))


def _weighting(test: pd.DataFrame, weighted: pd.Series, unweighted: pd.Series) -> dict[str, Any]:
    saved = _paired(test, "loss_under_best", unweighted, weighted)
    return {"loss_saved": saved, "disagreements": int((weighted != unweighted).sum())}


def _extra_lead_when_right(test: pd.DataFrame, is_right: pd.Series) -> Estimate:
    """The faster algorithm's mean lead where the selector is right, less that where it is wrong."""
    if min(is_right.sum(), (~is_right).sum()) < _FEWEST_SHAPES:
        return None

    def extra(means: Means) -> np.ndarray:
        return means["lead if right"] / means["right"] - means["lead if wrong"] / (1 - means["right"])

    lead, right = advantage(test).to_numpy(), is_right.to_numpy(float)
    columns = {"right": right, "lead if right": lead * right, "lead if wrong": lead * (1 - right)}
    mistaken = {"right": 0 * right, "lead if right": 0 * lead, "lead if wrong": lead}
    found = Bootstrap(columns, mistaken, Design(), _SEED).of(extra)
    return found.estimate() if found else None


def _mistakes_near_boundary(test: pd.DataFrame, chose_carma: pd.Series, is_right: pd.Series) -> Estimate:
    """The share of mistakes in the third of shapes that lie closest to one for which the selector picks the other."""
    if chose_carma.nunique() < 2:
        return None
    distance = pd.Series(0.0, test.index)
    for side in (chose_carma, ~chose_carma):
        distance[side] = KDTree(test.loc[~side, FEATURES]).query(test.loc[side, FEATURES])[0]
    is_near = distance.rank(method="first") <= len(test) / 3
    return _share(is_near[~is_right])


def _accuracy_over_flat_boundary(train: pd.DataFrame, test: pd.DataFrame, chose_carma: pd.Series) -> Estimate:
    carma_wins = train.carma > train.blas
    if carma_wins.nunique() < 2:
        return None
    flat = make_pipeline(StandardScaler(), LogisticRegression()).fit(train[FEATURES], carma_wins)
    return _paired(test, "accuracy", chose_carma, pd.Series(flat.predict(test[FEATURES]), test.index))


def _long_k(shapes: pd.DataFrame) -> dict[str, Any]:
    """Shapes with k in the top third of the range of sizes, and m and n in the bottom third."""
    sizes = shapes[FEATURES]
    thrice, span = 3 * (sizes - sizes.min()), sizes.max() - sizes.min()
    is_long = (thrice.k >= 2 * span.k) & (thrice.m <= span.m) & (thrice.n <= span.n)
    carma_wins = shapes.carma > shapes.blas
    return {
        "shapes": int(is_long.sum()),
        "carma_wins": _share(carma_wins[is_long]),
        "carma_wins_elsewhere": float(carma_wins[~is_long].mean()),
    }


def evidence(trials: pd.DataFrame, choices: pd.DataFrame, convergence: pd.DataFrame) -> dict[str, Any]:
    """From one precision's rows of the tables of timings, predictions and convergence."""
    shapes = peak_gflops(trials)
    train, test = shapes[shapes.split == "train"], shapes[shapes.split == "test"].merge(choices)
    weighted, unweighted = test.chosen == "carma", test.chosen_unweighted == "carma"
    carma_wins = test.carma > test.blas
    commoner = pd.Series(carma_wins.mean() > 0.5, test.index)
    scored, if_wrong = scores(test, weighted), scores(test, ~carma_wins)
    fixed_accuracy = float(scores(test, commoner).accuracy.mean())
    over_fixed = _paired(test, "accuracy", weighted, commoner)
    has_learned = bool(over_fixed and over_fixed["low"] > 0)
    return {
        **{name: _mean(scored[name], if_wrong[name]) for name in ("vs_carma", "vs_blas", "loss_under_best")},
        "accuracy": _share(scored.accuracy),
        "fixed_accuracy": fixed_accuracy,
        "has_learned": has_learned,
        "rarer_winner": _share(carma_wins != commoner),
        "mistakes": int((~scored.accuracy).sum()),
        "extra_lead_when_right": _extra_lead_when_right(test, scored.accuracy),
        "mistakes_near_boundary": _mistakes_near_boundary(test, weighted, scored.accuracy),
        "accuracy_over_flat_boundary": _accuracy_over_flat_boundary(train, test, unweighted),
        "long_k": _long_k(shapes),
        "weighting": _weighting(test, weighted, unweighted),
        "levelling": levelling(convergence, fixed_accuracy, has_learned),
        "largest_gap": largest_gap(trials),
    }
