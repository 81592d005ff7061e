"""A forest that predicts a value for every algorithm at once, kept as plain arrays."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

import numpy as np
from safetensors.numpy import load, save

from perfcast.selection.extra_trees import LEAF, STEPS, Nodes, Workspace, grow_tree, link_children, summed

# These bound a stored forest. A large table gets larger leaves, and then fewer trees.
_MOST_LEAVES, _MOST_BYTES, _FEWEST_TREES = 2500, 4e6, 24
_BYTES_A_LEAF = 8  # with its parent, and without its values
_MOST_HELD_OUT = 6000


@dataclass(frozen=True)
class Forest:
    nodes: Nodes
    roots: np.ndarray
    values: np.ndarray  # as [row, output]. All leaves that hold just one training instance share its row.

    def by_tree(self, encoded: np.ndarray) -> np.ndarray:
        """As [tree, instance, output]."""
        return np.stack([summed(encoded, self.nodes, root, self.values) for root in self.roots[:, None]])

    def scores(self, encoded: np.ndarray) -> np.ndarray:
        return summed(encoded, self.nodes, self.roots, self.values) / len(self.roots)

    def save(self, path: Path) -> None:
        columns, thresholds, links = self.nodes
        whole_numbers = {
            "columns": columns - LEAF,
            "steps": (thresholds[columns != LEAF] * STEPS).astype(int),
            "rows": links[columns == LEAF],
        }
        arrays = {name: each.astype(np.min_scalar_type(each.max(initial=0))) for name, each in whole_numbers.items()}
        path.write_bytes(save(arrays | {"values": self.values}))  # save_file would ignore the umask

    @classmethod
    def load(cls, path: Path, width: int) -> Forest:
        arrays = load(path.read_bytes())
        nodes, values = _version_1(arrays) if "left_child" in arrays else (_unpacked(arrays), arrays["values"])
        is_leaf, rows = nodes.columns == LEAF, nodes.links[nodes.columns == LEAF]
        roots = np.empty(max(2 * is_leaf.sum() - len(is_leaf), 0), np.int32)  # a tree has one more leaf than splits
        # The walk checks no bounds.
        is_in_bounds = (
            LEAF <= nodes.columns.min() <= nodes.columns.max() < width and 0 <= rows.min() <= rows.max() < len(values)
        )
        if not (is_in_bounds and values.ndim == 2 and link_children(nodes, roots, np.empty_like(nodes.links))):
            raise ValueError("its trees are broken")
        return cls(nodes, roots, values.astype(np.float32))


def _unpacked(arrays: dict[str, np.ndarray]) -> Nodes:
    nodes = Nodes.empty(len(arrays["columns"]))
    nodes.columns[:] = arrays["columns"].astype(np.int32) + LEAF
    nodes.thresholds[nodes.columns != LEAF] = arrays["steps"] / STEPS
    nodes.links[nodes.columns == LEAF] = arrays["rows"]
    return nodes


def _version_1(arrays: dict[str, np.ndarray]) -> tuple[Nodes, np.ndarray]:
    """It stored scikit-learn's nodes, which are in preorder too, with values for each and thresholds in float64."""
    nodes = Nodes.empty(len(arrays["left_child"]))
    nodes.columns[:] = np.where(arrays["left_child"] < 0, LEAF, arrays["feature"])
    nodes.thresholds[:], nodes.links[:] = arrays["threshold"], np.arange(len(nodes.links))
    np.nextafter(nodes.thresholds, -np.inf, out=nodes.thresholds, where=nodes.thresholds > arrays["threshold"])
    return nodes, arrays["regrets"]


class Grown(NamedTuple):
    forest: Forest
    held_out: np.ndarray  # scores of the first instances, from the trees that were grown without them
    importances: np.ndarray  # of each column


def grow(
    encoded: np.ndarray,
    targets: np.ndarray,
    trees: int,
    seed: int,
    leaf: int = 1,
    guides: Sequence[np.ndarray] = (),
    folds: int = 1,
) -> Grown:
    """Leaves hold the mean of `targets`. The trees take turns to choose their splits by those, and by each guide.

    With several `folds`, each tree is grown without one of them.
    """
    (count, width), outputs, rng = encoded.shape, targets.shape[1], np.random.default_rng(seed)
    grown_on = count * (1 - 1 / folds) if folds > 1 else count
    leaf = max(leaf, math.ceil(grown_on / _MOST_LEAVES))
    tree_bytes = grown_on / leaf * (_BYTES_A_LEAF + (leaf > 1) * 4 * outputs)
    rounds = math.ceil(min(trees, max(_MOST_BYTES / tree_bytes, _FEWEST_TREES)) / folds)
    scaled = [np.ascontiguousarray((each - each.mean()) / (each.std() or 1), np.float32) for each in (targets, *guides)]
    by_column, space = np.ascontiguousarray(encoded.T), Workspace.of(count, width, outputs, seed)
    scratch, tries = Nodes.empty(2 * count), max(width // 3, min(width, 5))
    targets = np.ascontiguousarray(targets, np.float32)
    parts, values, held_out = [], [targets], np.zeros((min(count, _MOST_HELD_OUT), outputs))
    for guide, _ in zip(cycle(scaled), range(rounds)):
        dealt = rng.permutation(count) % folds
        for fold in range(folds):
            rows = np.flatnonzero(dealt != fold).astype(np.int32) if folds > 1 else np.arange(count, dtype=np.int32)
            size = grow_tree(by_column, guide, rows, tries, leaf, space, scratch)
            tree = Nodes(*(array[:size].copy() for array in scratch))
            values.append(_point_leaves_at_values(tree, rows, targets, sum(map(len, values))))
            parts.append((tree, dealt[: len(held_out)] == fold))
    forest = _joined([tree for tree, _ in parts], np.concatenate(values))
    for root, (_, is_out) in zip(forest.roots[:, None], parts if folds > 1 else [], strict=False):
        held_out[is_out] += summed(encoded[: len(held_out)][is_out], forest.nodes, root, forest.values) / rounds
    return Grown(forest, held_out, space.gains)


def _point_leaves_at_values(tree: Nodes, rows: np.ndarray, targets: np.ndarray, first_new_row: int) -> np.ndarray:
    """Returns the new rows of values, which are those of the leaves that hold several instances."""
    starts = tree.links[tree.columns == LEAF]
    sizes = np.diff(starts, append=len(rows))
    tree.links[tree.columns == LEAF] = np.where(sizes > 1, first_new_row + np.cumsum(sizes > 1) - 1, rows[starts])
    several = sizes[sizes > 1]
    if not len(several):
        return targets[:0]
    sums = np.add.reduceat(targets[rows[np.repeat(sizes > 1, sizes)]], np.cumsum(several) - several, dtype=float)
    return (sums / several[:, None]).astype(np.float32)


def _joined(trees: list[Nodes], values: np.ndarray) -> Forest:
    """With each distinct row of values that is used, once."""
    nodes, roots = Nodes(*map(np.concatenate, zip(*trees, strict=True))), np.empty(len(trees), np.int32)
    link_children(nodes, roots, np.empty_like(nodes.links))
    used, places = np.unique(nodes.links[nodes.columns == LEAF], return_inverse=True)
    as_bytes = values[used].view(f"V{values.strides[0]}")[:, 0]
    _, firsts, same = np.unique(as_bytes, return_index=True, return_inverse=True)
    nodes.links[nodes.columns == LEAF] = same[places]
    return Forest(nodes, roots, values[used[firsts]])
