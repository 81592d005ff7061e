"""Ways to split a cache, and the misses that each leads to.

curves[window, workload, u] are the misses with u + 1 units. A split gives each workload an index u.
"""

import itertools

import numpy as np


def all_splits(workloads: int, units: int) -> np.ndarray:
    """As [split, workload]. Every workload gets at least one unit."""
    cuts = itertools.combinations(range(1, units), workloads - 1)
    return np.array([np.diff([0, *places, units]) - 1 for places in cuts])


def window_costs(curves: np.ndarray, unit_lines: float) -> np.ndarray:
    """One window's misses, as [workload, units before, units now].

    Lines that a partition gains are empty. Each costs one more miss, up to what the smaller partition would have had.
    """
    units = np.arange(curves.shape[1])
    gained = (units - units[:, None]).clip(min=0) * unit_lines
    saved = (curves[:, :, None] - curves[:, None, :]).clip(min=0)
    return curves[:, None, :] + np.minimum(gained, saved)


def total_misses(curves: np.ndarray, choices: np.ndarray, start: np.ndarray, unit_lines: float) -> np.ndarray:
    """In each window, for choices given as [window, workload]."""
    workloads = np.arange(curves.shape[1])
    steps = zip(curves, np.vstack([start, choices[:-1]]), choices, strict=True)
    return np.array([window_costs(window, unit_lines)[workloads, before, now].sum() for window, before, now in steps])


def follow(expected: np.ndarray, splits: np.ndarray, start: np.ndarray, unit_lines: float) -> np.ndarray:
    """In each window, the split with fewest expected misses. Among equals, the one that moves least."""
    workloads, choices = np.arange(splits.shape[1]), [start]
    for window in expected:
        costs = window_costs(window, unit_lines)[workloads, choices[-1], splits].sum(axis=1)
        choices.append(splits[np.argmin(costs + 1e-6 * np.abs(splits - choices[-1]).sum(axis=1))])
    return np.array(choices[1:])


def best_fixed(curves: np.ndarray, splits: np.ndarray) -> np.ndarray:
    totals = curves.sum(axis=0)[np.arange(splits.shape[1]), splits].sum(axis=1)
    return np.tile(splits[totals.argmin()], (len(curves), 1))


def oracle(curves: np.ndarray, splits: np.ndarray, start: np.ndarray, unit_lines: float) -> np.ndarray:
    """The sequence with fewest misses, refills included, by dynamic programming."""
    totals, came_from = np.where((splits == start).all(axis=1), 0, np.inf), []
    for window in curves:
        # Refilling never costs more than the whole cache's lines, so a split further behind can't be on the path.
        live = np.flatnonzero(totals <= totals.min() + window.shape[1] * unit_lines)
        steps = totals[live, None] + sum(
            costs[units[live]][:, units]
            for costs, units in zip(window_costs(window, unit_lines), splits.T, strict=True)
        )
        totals = steps.min(axis=0)
        came_from.append(live[steps.argmin(axis=0)].astype(np.int16))
    path = [totals.argmin()]
    for earlier in reversed(came_from[1:]):
        path.append(earlier[path[-1]])
    return splits[path[::-1]]
