"""Distil a model into a small tree, from what it expects each algorithm to lose on a sample of instances.

A tree is grown, and then improved and pruned in turn. Improving asks each node's question anew, given the subtrees
below it, as in the alternating optimisation of Carreira-Perpinan and Tavallali (2018). Pruning finds the fewest leaves
that stay within the tolerance.
"""

import heapq
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from perfcast.selection.encoding import Term
from perfcast.selection.rule_tree import HasLabel, Tree, branch
from perfcast.selection.splits import Split, Splits

_MOST_LEVELS = 24
# Many labels take a long chain of questions. At this share of a level each, no tree is too deep for Python to nest.
_LEVEL_OF_A_LABEL = 0.25
_HOPELESS = 0.75  # quantile of the losses, above which all look alike to the growing tree
_OVERGROWTH = 0.25  # of the tolerance. Growing stops at this loss, which leaves pruning something to choose from.
_ROUNDING = 0.1  # of the tolerance, that is spent on limits with fewer digits
_PARTS_PRUNED = (8, 24)  # one leaf in so many goes in a try
_IF_OUT_OF_REACH = 1.05  # times the least loss that the most leaves reach, which is then the tolerance


class _Fork(NamedTuple):
    split: Split
    low: _Node
    high: _Node


_Node = _Fork | int


@dataclass(order=True)
class _Bud:
    """A node of the growing tree. The one that loses most is split first."""

    minus_loss: float
    rows: np.ndarray = field(compare=False)
    level: float = field(compare=False)
    fork: tuple[Split, _Bud, _Bud] | None = field(default=None, compare=False)


def _size(node: _Node) -> int:
    return _size(node.low) + _size(node.high) if isinstance(node, _Fork) else 1


class _Search:
    def __init__(self, splits: Splits, losses: np.ndarray) -> None:
        self.splits, self.losses, self.everything = splits, losses, np.arange(len(losses))

    def _sides(self, split: Split, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        is_low = self.splits.is_low(split, rows)
        return rows[is_low], rows[~is_low]

    def _leaf(self, rows: np.ndarray) -> tuple[float, int]:
        sums = self.losses[rows].sum(axis=0)
        return sums.min(), int(sums.argmin())

    def row_losses(self, node: _Node, rows: np.ndarray) -> np.ndarray:
        if not isinstance(node, _Fork):
            return self.losses[rows, node]
        is_low, found = self.splits.is_low(node.split, rows), np.empty(len(rows))
        found[is_low] = self.row_losses(node.low, rows[is_low])
        found[~is_low] = self.row_losses(node.high, rows[~is_low])
        return found

    def loss(self, node: _Node) -> float:
        return self.row_losses(node, self.everything).sum()

    def grown(self, enough: float, most_leaves: int) -> _Node:
        # The square root spends splits on who is best, and not on how bad the others are.
        targets = np.sqrt(np.minimum(self.losses, np.quantile(self.losses, _HOPELESS) or np.inf))
        root = _Bud(-self._leaf(self.everything)[0], self.everything, 0)
        buds, loss, leaves = [root], -root.minus_loss, 1
        while buds and loss > enough and leaves < most_leaves:
            bud = heapq.heappop(buds)
            if bud.level < _MOST_LEVELS and (split := self.splits.best(bud.rows, targets[bud.rows], is_variance=True)):
                level = bud.level + (_LEVEL_OF_A_LABEL if isinstance(self.splits.question(split)[0], HasLabel) else 1)
                low, high = (_Bud(-self._leaf(rows)[0], rows, level) for rows in self._sides(split, bud.rows))
                bud.fork, leaves = (split, low, high), leaves + 1
                loss = loss + bud.minus_loss - low.minus_loss - high.minus_loss
                heapq.heappush(buds, low)
                heapq.heappush(buds, high)

        def node(bud: _Bud) -> _Node:
            return _Fork(bud.fork[0], node(bud.fork[1]), node(bud.fork[2])) if bud.fork else self._leaf(bud.rows)[1]

        return node(root)

    def improved(self, node: _Node, rows: np.ndarray, slack: float = 0) -> _Node:
        """It loses no more than `node` on these rows, but for the slack at each fork."""
        if not isinstance(node, _Fork):
            return self._leaf(rows)[1]
        children: Sequence[_Node] = node[1:]
        if _size(node) == 2:  # any two algorithms may take its leaves
            children = range(self.losses.shape[1])
        through = np.column_stack([self.row_losses(child, rows) for child in children])
        if not (split := self.splits.best(rows, through, is_variance=False, slack=slack)):
            return self.improved(children[int(through.sum(axis=0).argmin())], rows, slack)
        is_low = self.splits.is_low(split, rows)
        low, high = (children[through[side].sum(axis=0).argmin()] for side in (is_low, ~is_low))
        if low == high:
            return self.improved(low, rows, slack)
        return _Fork(split, self.improved(low, rows[is_low], slack), self.improved(high, rows[~is_low], slack))

    def prunings(self, node: _Node, rows: np.ndarray) -> list[tuple[float, _Node]]:
        """The one that loses least with one leaf, with two, and so on."""
        if not isinstance(node, _Fork):
            return [self._leaf(rows)]
        lows, highs = map(self.prunings, node[1:], self._sides(node.split, rows), strict=True)
        best: dict[int, tuple[float, _Node, _Node]] = {}
        for low_size, (low_loss, low) in enumerate(lows, 1):
            for size, (high_loss, high) in enumerate(highs, low_size + 1):
                if size not in best or low_loss + high_loss < best[size][0]:
                    best[size] = low_loss + high_loss, low, high
        return [self._leaf(rows), *((loss, _Fork(node.split, low, high)) for loss, low, high in best.values())]

    def pruned(self, node: _Node, allowed: float) -> list[_Node]:
        """Its best prunings by size, up to the first that loses no more than is allowed."""
        options = self.prunings(node, self.everything)
        size = next((size for size, (loss, _) in enumerate(options, 1) if loss <= allowed), len(options))
        return [option for _, option in options[:size]]

    def smallest(self, node: _Node, allowed: float) -> _Node:
        """`node` must be within what is allowed. Pruning goes a little too far each time, and improving makes up."""
        while (size := len(options := self.pruned(node, allowed))) > 1:
            tries = sorted({max(size - max(size // part, 1), 1) for part in _PARTS_PRUNED})
            bolder = (self.improved(options[fewer - 1], self.everything) for fewer in tries)
            if (smaller := next((tried for tried in bolder if self.loss(tried) <= allowed), None)) is None:
                break
            node = smaller
        return options[-1]

    def as_tree(self, node: _Node) -> Tree:
        if not isinstance(node, _Fork):
            return node
        (question, is_low_yes), low, high = self.splits.question(node.split), *map(self.as_tree, node[1:])
        return branch(question, low, high) if is_low_yes else branch(question, high, low)


def distil(
    sample: pd.DataFrame,
    losses: np.ndarray,
    terms: Sequence[Term],
    labels: Mapping[str, Sequence[str]],
    tolerance: float,
    most_leaves: int,
) -> tuple[Tree, float]:
    """The smallest tree that is found to lose at most `tolerance` on average, and what it loses.

    `losses` are as [instance, algorithm], and only their differences count. The tree may ask about `terms` and
    `labels`. If `most_leaves` are too few for the tolerance, it loses more.
    """
    search = _Search(Splits(sample, terms, labels), (losses - losses.min(axis=1, keepdims=True)).astype(float))
    allowed = tolerance * len(sample)
    node = search.improved(search.grown(_OVERGROWTH * allowed, most_leaves), search.everything)
    if (least := search.loss(node)) > (1 - _ROUNDING) * allowed:
        node = search.pruned(node, _IF_OUT_OF_REACH * least)[-1]
    else:
        node = search.smallest(node, (1 - _ROUNDING) * allowed)
    node = search.improved(node, search.everything, _ROUNDING * allowed / _size(node))
    return search.as_tree(node), search.loss(node) / len(sample)
