"""The loops that grow and walk extremely randomised trees (Geurts, Ernst and Wehenkel, 2006) with several outputs.

Nodes lie in preorder, so an inner node's low child follows it. Its link is its high child. A leaf has the column
LEAF, and its link is a row of a table of values.
"""

from typing import NamedTuple

import numpy as np

from perfcast.system.jit import float_inline, inline, kernel

LEAF = -1
STEPS = 2**16  # a threshold is a whole number of these between 0 and 1, so that it can be stored in two bytes
_PURE = 1e-9  # a node's sum of squares, below which it isn't split. Guides have a variance of 1.
_LANES = 8  # instances that walk a tree together, so that each one's loads hide the others' delays


class Nodes(NamedTuple):
    columns: np.ndarray
    thresholds: np.ndarray
    links: np.ndarray

    @classmethod
    def empty(cls, count: int) -> Nodes:
        return cls(np.empty(count, np.int32), np.zeros(count, np.float32), np.empty(count, np.int32))


class Workspace(NamedTuple):
    pending: np.ndarray  # of each node that is still to be grown: its first row, its end, and whose high child it is
    centred: np.ndarray  # a node's guide, as [output, row]
    cells: np.ndarray  # a node's values of one column, and then whether each is low
    order: np.ndarray  # of the columns
    random_state: np.ndarray
    gains: np.ndarray  # the squared error that each column's splits have removed

    @classmethod
    def of(cls, rows: int, columns: int, outputs: int, seed: int) -> Workspace:
        centred, cells = np.empty((outputs, rows), np.float32), np.empty(rows, np.float32)
        state = np.random.SeedSequence(seed).generate_state(1, np.uint64)
        return cls(np.empty((rows + 1, 3), np.int64), centred, cells, np.arange(columns), state, np.zeros(columns))


@inline
def _uniform(state: np.ndarray) -> float:
    """Knuth's linear congruential generator, of which only the high bits are good."""
    state[0] = state[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return (state[0] >> np.uint64(40)) / 2**24


@float_inline
def _centre(guide: np.ndarray, rows: np.ndarray, centred: np.ndarray) -> float:
    """Returns the sum of squares."""
    squares = np.float32(0)
    for output in range(guide.shape[1]):
        total = np.float32(0)
        for place in range(len(rows)):
            centred[output, place] = guide[np.uint32(rows[place]), output]
            total += centred[output, place]
        mean = total / np.float32(len(rows))
        for place in range(len(rows)):
            centred[output, place] -= mean
            squares += centred[output, place] * centred[output, place]
    return float(squares)


@float_inline
def _gain(cells: np.ndarray, threshold: np.float32, centred: np.ndarray, outputs: int, leaf: int) -> float:
    """The squared error that a split removes, or -1 if it leaves a side with too few rows."""
    lows = np.float32(0)
    for place in range(len(cells)):
        cells[place] = cells[place] <= threshold
        lows += cells[place]
    if min(lows, len(cells) - lows) < leaf:
        return -1.0
    squares = np.float32(0)
    for output in range(outputs):
        total = np.float32(0)
        for place in range(len(cells)):
            total += cells[place] * centred[output, place]
        squares += total * total
    return np.float64(squares) * len(cells) / (lows * (len(cells) - lows))


@float_inline
def _split(
    by_column: np.ndarray, rows: np.ndarray, outputs: int, tries: int, leaf: int, space: Workspace
) -> tuple[int, np.float32]:
    """The best of `tries` columns that vary among the rows, each cut at a random threshold."""
    best, best_column, best_threshold = -1.0, LEAF, np.float32(0)
    cells, order = space.cells[: len(rows)], space.order
    for drawn in range(len(order)):
        other = drawn + int(_uniform(space.random_state) * (len(order) - drawn))
        order[drawn], order[other] = order[other], order[drawn]
        low, high = np.float32(1), np.float32(0)
        for place in range(len(rows)):
            cells[place] = by_column[order[drawn], np.uint32(rows[place])]
            low, high = min(low, cells[place]), max(high, cells[place])
        if low < high:
            steps = int((low + _uniform(space.random_state) * (high - low)) * STEPS)
            threshold = np.float32(min(steps, STEPS - 1) / STEPS)
            gain = _gain(cells, threshold, space.centred, outputs, leaf)
            if gain > best:
                best, best_column, best_threshold = gain, order[drawn], threshold
            tries -= 1
            if not tries or (len(rows) == 2 and best_column != LEAF):  # every split of two rows is the same
                break
    if best_column != LEAF:
        space.gains[best_column] += best
    return best_column, best_threshold


@kernel
def grow_tree(
    by_column: np.ndarray, guide: np.ndarray, rows: np.ndarray, tries: int, leaf: int, space: Workspace, nodes: Nodes
) -> int:
    """Split `rows` so as to predict `guide`, and return the number of nodes.

    `rows` end up in the order of the leaves, and each leaf's link is the place of its first row.
    """
    count, waiting, pending = 0, 1, space.pending
    pending[0, 0], pending[0, 1], pending[0, 2] = 0, len(rows), -1
    while waiting:
        waiting -= 1
        start, end, parent = pending[waiting, 0], pending[waiting, 1], pending[waiting, 2]
        if parent >= 0:
            nodes.links[parent] = count
        column, threshold = LEAF, np.float32(0)
        if end - start >= 2 * leaf and _centre(guide, rows[start:end], space.centred) > _PURE:
            column, threshold = _split(by_column, rows[start:end], guide.shape[1], tries, leaf, space)
        nodes.columns[count], nodes.thresholds[count], nodes.links[count] = column, threshold, start
        if column != LEAF:
            middle = start
            for place in range(start, end):
                row = rows[place]
                rows[place], rows[middle] = rows[middle], row
                middle += by_column[column, row] <= threshold
            pending[waiting, 0], pending[waiting, 1], pending[waiting, 2] = middle, end, count
            pending[waiting + 1, 0], pending[waiting + 1, 1], pending[waiting + 1, 2] = start, middle, -1
            waiting += 2
        count += 1
    return count


@kernel
def link_children(nodes: Nodes, roots: np.ndarray, waiting: np.ndarray) -> bool:
    """Work out the inner nodes' links and the roots from the preorder. Returns whether the nodes are whole trees."""
    trees, depth = 0, 0
    for node in range(len(nodes.columns)):
        if node and nodes.columns[node - 1] == LEAF and depth:
            depth -= 1
            nodes.links[waiting[depth]] = node
        elif not node or nodes.columns[node - 1] == LEAF:
            if trees == len(roots):
                return False
            roots[trees] = node
            trees += 1
        if nodes.columns[node] != LEAF:
            waiting[depth] = node
            depth += 1
    return trees == len(roots) > 0 and not depth


@kernel
def add_leaves(
    encoded: np.ndarray, nodes: Nodes, roots: np.ndarray, values: np.ndarray, at: np.ndarray, sums: np.ndarray
) -> None:
    """Add to each instance's row of `sums` its leaf's values in each tree. `at` has room for _LANES nodes."""
    for root in roots:
        for first in range(0, len(encoded), _LANES):
            lanes = min(_LANES, len(encoded) - first)
            for lane in range(lanes):
                at[lane] = root
            is_moving = True
            while is_moving:
                is_moving = False
                for lane in range(lanes):
                    node = np.uint32(at[lane])
                    column, link = nodes.columns[node], nodes.links[node]
                    is_high = encoded[np.uint32(first + lane), np.uint32(max(column, 0))] > nodes.thresholds[node]
                    at[lane] = node + (column != LEAF) * (1 + is_high * (link - node - 1))
                    is_moving |= column != LEAF
            for lane in range(lanes):
                row = np.uint32(nodes.links[np.uint32(at[lane])])
                for output in range(values.shape[1]):
                    sums[np.uint32(first + lane), output] += values[row, output]


def summed(encoded: np.ndarray, nodes: Nodes, roots: np.ndarray, values: np.ndarray) -> np.ndarray:
    sums = np.zeros((len(encoded), values.shape[1]), np.float32)
    add_leaves(np.ascontiguousarray(encoded), nodes, roots, values, np.empty(_LANES, np.int32), sums)
    return sums
