"""A selector as a small tree, which is what `perfcast export` writes and what the report's rules of thumb describe."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from perfcast.selection.distilled import Distilled, listed_features
from perfcast.selection.distilling import distil
from perfcast.selection.encoding import terms
from perfcast.selection.rule_tree import Tree
from perfcast.selection.selector import Selector

# The tree should lose under 0.5% to its selector. On new instances it loses about half as much again as on its sample.
TOLERANCE = 0.003
MOST_LEAVES = 256
_SAMPLED_CELLS, _FEWEST_SAMPLES, _MOST_SAMPLES = 150_000, 8000, 30_000
_MOST_SHUFFLED_FEATURES, _SHUFFLED_SAMPLES = 10, 1500


def instances_like(features: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """New instances, which show what the selector does between those that were timed.

    Each is a mixture of two real ones, in normal scores, with weights whose squares add up to 1. So each feature
    keeps its distribution, and features that go together still do. Labels and gaps are those of the greater part.
    """
    count = int(np.clip(_SAMPLED_CELLS / features.shape[1], _FEWEST_SAMPLES, _MOST_SAMPLES))
    greater, lesser = rng.integers(len(features), size=(2, count))
    angles, sample = rng.uniform(0, np.pi / 4, count), {}
    for name, column in features.items():
        sample[name] = column.to_numpy()[greater]
        if pd.api.types.is_numeric_dtype(column):
            ranks = (column.rank().to_numpy() - 0.5) / column.count()
            normal = ndtri(ranks)
            mixed = ndtr(np.cos(angles) * normal[greater] + np.sin(angles) * np.nan_to_num(normal[lesser]))
            knots, rows = np.unique(column.dropna().to_numpy(float), return_index=True)
            knot_ranks = ranks[column.notna()][rows]
            values = (
                np.exp(np.interp(mixed, knot_ranks, np.log(knots)))
                if knots[0] > 0
                else np.interp(mixed, knot_ranks, knots)
            )
            sample[name] = np.clip(values if np.mod(knots, 1).any() else values.round(), knots[0], knots[-1])
    return pd.DataFrame(sample)


def _instances_within(selector: Selector, rng: np.random.Generator) -> pd.DataFrame:
    """For a selector whose training instances are not at hand: each feature is drawn alone, from what it stored."""
    sample: dict[str, np.ndarray] = {}
    for column in selector.encoding.columns:
        name, *others = column["features"]
        if column["kind"] == "quantile" and not others:
            values = np.interp(rng.random(_MOST_SAMPLES), column["ranks"], column["knots"])
            sample[name] = values if np.any(np.mod(column["knots"], 1)) else values.round()
        elif column["kind"] == "missing":
            sample[name] = np.where(rng.random(_MOST_SAMPLES) < 0.2, np.nan, sample.get(name, 0.0))
        elif column["kind"] == "label":
            labels = [*selector.domain.features[name].get("labels", [column["label"]]), None]
            sample[name] = rng.choice(np.array(labels, object), _MOST_SAMPLES)
    return pd.DataFrame(sample).reindex(columns=selector.features)


def _idle_features(selector: Selector, sample: pd.DataFrame, losses: np.ndarray) -> list[str]:
    """Those that can be shuffled at next to no loss. A rule that named one would suggest an effect that isn't there."""
    if sample.shape[1] > _MOST_SHUFFLED_FEATURES:
        return []
    rows = np.arange(_SHUFFLED_SAMPLES)

    def loss_without(name: str) -> float:
        shuffled = sample.iloc[rows].copy()
        shuffled[name] = sample[name].to_numpy()[-len(rows) :]
        return losses[rows, selector.scores(shuffled).argmin(axis=1)].mean()

    return [name for name in sample if loss_without(name) < TOLERANCE / 3]


def selector_tree(selector: Selector, trained_on: pd.DataFrame | None, seed: int) -> tuple[Tree, bool]:
    """And whether it is within the tolerance, as far as that is known."""
    if selector.crossovers:
        return selector.crossovers.tree(int(np.argmin(selector.mean_regrets))), True
    if not selector.weights:
        return int(np.argmin(selector.mean_regrets)), True
    rng = np.random.default_rng(seed)
    if trained_on is None:
        sample = _instances_within(selector, rng)
    else:
        sample = instances_like(trained_on[[name for name in trained_on if name in selector.features]], rng)
    scores = selector.scores(sample)
    scores = scores - scores.min(axis=1, keepdims=True)
    # Without a unit, take the best single algorithm to lose all its speed, which can only make the tree more faithful.
    unit = selector.loss_per_score or 1 / (scores.mean(axis=0).min() or 1)
    sample = sample.drop(columns=_idle_features(selector, sample, unit * scores))
    tree, loss = distil(sample, unit * scores, terms(sample), selector.encoding.labels(sample), TOLERANCE, MOST_LEAVES)
    return tree, loss <= TOLERANCE or not selector.loss_per_score


def distil_stored(folder: Path) -> Distilled:
    """For a selector that was saved without a tree, as those of format version 1 were."""
    selector = Selector.load(folder)
    tree, _ = selector_tree(selector, None, 0)
    features = listed_features(selector.domain.features, tree)
    ignores_case = all(label == label.casefold() for feature in features for label in feature.labels or ())
    return Distilled(algorithms=selector.algorithms, features=features, tree=tree, ignores_case=ignores_case)
