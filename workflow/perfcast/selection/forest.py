"""Extremely randomised trees that predict every algorithm's regret at once, kept as plain arrays."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors.numpy import load, save
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.tree._tree import NODE_DTYPE, Tree

from perfcast.errors import PerfcastError

_MOST_LEAVES = 4000  # in a tree, which bounds a model's size
_BEYOND = 1.001  # so that a tie goes to an algorithm that was timed
_FIELDS = ("left_child", "right_child", "feature", "threshold")


def grow(encoded: np.ndarray, targets: np.ndarray, trees: int, leaf: int, seed: int) -> ExtraTreesRegressor:
    share = max(1 / 3, min(1.0, 5 / encoded.shape[1]))
    leaf = max(leaf, len(encoded) // _MOST_LEAVES)
    return ExtraTreesRegressor(trees, min_samples_leaf=leaf, max_features=share, random_state=seed).fit(
        encoded, targets
    )


def fill_missing(encoded: np.ndarray, seconds: np.ndarray, seed: int) -> np.ndarray:
    """Estimate unmeasured times from like instances. An estimate never beats the instance's best measured time."""
    best = np.fmin.reduce(seconds, axis=1, keepdims=True)
    slowdown = np.log(seconds / best)
    for column in slowdown.T:
        known = ~np.isnan(column)
        if not known.any():
            column[:] = np.nanmax(slowdown)
        elif not known.all():
            column[~known] = grow(encoded[known], column[known], 20, 2, seed).predict(encoded[~known])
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


@dataclass(frozen=True)
class Forest:
    trees: list[Tree]

    @classmethod
    def fit(cls, encoded: np.ndarray, targets: Sequence[np.ndarray], trees: int, leaf: int, seed: int) -> "Forest":
        """The trees are shared among the targets, each of which is brought to the scale of the first."""
        # Only differences between algorithms decide a choice, so splits are spent on those alone.
        centred = [target - target.mean(axis=1, keepdims=True) for target in targets]
        scaled = [target * (centred[0].std() / (target.std() or 1)) for target in centred]
        each = math.ceil(trees / len(scaled))
        return cls([tree.tree_ for target in scaled for tree in grow(encoded, target, each, leaf, seed).estimators_])

    def by_tree(self, encoded: np.ndarray) -> np.ndarray:
        """Regrets, up to a constant for each instance, as [tree, instance, algorithm]."""
        return np.stack([tree.predict(encoded)[..., 0] for tree in self.trees])

    def scores(self, encoded: np.ndarray) -> np.ndarray:
        return np.divide(sum(tree.predict(encoded)[..., 0] for tree in self.trees), len(self.trees))

    def save(self, path: Path) -> None:
        nodes = np.concatenate([tree.__getstate__()["nodes"] for tree in self.trees])
        arrays = {name: np.ascontiguousarray(nodes[name]) for name in _FIELDS}
        arrays["regrets"] = np.concatenate([tree.value[..., 0] for tree in self.trees]).astype(np.float32)
        arrays["nodes"] = np.array([tree.node_count for tree in self.trees])
        path.write_bytes(save(arrays))  # save_file would make it private, whatever the umask

    @classmethod
    def load(cls, path: Path, width: int) -> "Forest":
        arrays, trees, start = load(path.read_bytes()), [], 0
        for count in arrays["nodes"]:
            nodes, values = np.zeros(count, NODE_DTYPE), arrays["regrets"][start : start + count, :, None]
            for name in _FIELDS:
                nodes[name] = arrays[name][start : start + count]
            inner = np.flatnonzero(nodes["left_child"] != -1)
            bounds = {"left_child": (inner + 1, count), "right_child": (inner + 1, count), "feature": (0, width)}
            if not count or any(
                ((nodes[n][inner] < low) | (nodes[n][inner] >= top)).any() for n, (low, top) in bounds.items()
            ):
                raise PerfcastError(f"{path} is damaged")  # scikit-learn would follow such a node out of bounds
            tree = Tree(width, np.ones(values.shape[1], np.intp), values.shape[1])
            tree.__setstate__({"max_depth": 0, "node_count": count, "nodes": nodes, "values": values.astype(float)})
            trees.append(tree)
            start += count
        return cls(trees)
