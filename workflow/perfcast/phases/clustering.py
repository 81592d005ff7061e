"""Cut a run into a few recurring phases by its mix of code, as SimPoint does with basic-block vectors.

A window is the point whose coordinates are the square roots of its functions' shares. Sampling noise is then about the
same in every direction, and two windows lie between 0 (the same mix) and 1.41 (no code in common) apart.

Half of the windows are cut into too many groups, which are joined until all differ. The other half judges whether they
do, since any clustering finds differences in the noise that it was fitted to.
"""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy import sparse

from perfcast.system.jit import kernel

MOST_PHASES = 6
_FIRST_GROUPS, _ITERATIONS = 16, 10
_ATTEMPTS = 9
_MOST_WINDOWS = 8000  # that the groups are found from
_FEWEST_JUDGES, _SMALLEST_SHARE = 3, 0.01  # of the judging windows, in a phase
_NEAR = 0.3  # as when a tenth of the instructions move to other code. Nearer groups are one phase
_FAR = 0.5  # as when a quarter do. Further groups are two phases, even if the run drifts from one to the other
_DEVIATIONS = 4  # between groups with a gap. The halves of a bell curve are 2.7 apart, and those of an even drift 3.5
_BLEND = 0.9  # the squares of its two steps over that of the whole: 0.5 for a window midway, and 1 at either end
_CHANGE_COST = 0.04  # in squared distance. Just under half of _NEAR^2, so one window of another phase still counts


def points_of(mix: pd.DataFrame, windows: int) -> sparse.csr_array:
    """A row for each of the first `windows` windows of a mix of code, and a column for each function."""
    mix = mix[mix.window < windows]
    functions = mix.groupby(["object", "function"], observed=True).ngroup().to_numpy()
    return sparse.csr_array((np.sqrt(mix.share.to_numpy()), (mix.window, functions)), (windows, functions.max() + 1))


def _renumbered(groups: np.ndarray) -> np.ndarray:
    """From 0, in the order in which they first appear."""
    return pd.factorize(groups)[0]


def _centres(points: sparse.csr_array, groups: np.ndarray) -> np.ndarray:
    weights = 1 / np.bincount(groups)[groups]
    return (sparse.csr_array((weights, (groups, np.arange(len(groups))))) @ points).toarray()


def _squared_distances(points: sparse.csr_array, centres: np.ndarray) -> np.ndarray:
    """As [window, centre]. Shares add up to 1, so every point has length 1."""
    return np.maximum(1 - 2 * (points @ centres.T) + (centres**2).sum(axis=1), 0)


def _settled_windows(points: sparse.csr_array) -> np.ndarray:
    """All but those that blend their two unlike neighbours, and so hold a change. Those would pass for a phase."""
    next_to, across = (2 - 2 * points[lag:].multiply(points[:-lag]).sum(axis=1) for lag in (1, 2))  # squared distances
    is_blend = np.pad((across >= _NEAR**2) & (next_to[:-1] + next_to[1:] < _BLEND * across), 1)
    return np.flatnonzero(~is_blend) if is_blend.mean() <= 0.5 else np.arange(len(is_blend))


def _k_means(points: sparse.csr_array, count: int, rng: np.random.Generator) -> np.ndarray:
    """Each window's group, from seeds that are drawn as in k-means++."""
    seeds: list[int] = []
    nearest = np.ones(points.shape[0])
    while len(seeds) < count and nearest.max() > 1e-9:
        seeds.append(rng.choice(len(nearest), p=nearest / nearest.sum()))
        nearest = np.minimum(nearest, _squared_distances(points, points[seeds[-1:]].toarray())[:, 0])
    centres = points[seeds].toarray()
    for _ in range(_ITERATIONS):
        groups = _renumbered(_squared_distances(points, centres).argmin(axis=1))
        centres = _centres(points, groups)
    return groups


def _differ(one: np.ndarray, other: np.ndarray) -> bool:
    """Given where two groups' judging windows lie along the line through their centres."""
    gap, spread = one.mean() - other.mean(), np.sqrt((one.var(ddof=1) + other.var(ddof=1)) / 2)
    return bool(gap >= _FAR or gap >= max(_NEAR, _DEVIATIONS * spread))


def _pair_to_join(
    centres: np.ndarray, sizes: np.ndarray, judges: sparse.csr_array, judges_groups: np.ndarray
) -> tuple[int, int] | None:
    """Of the pairs that may be joined, the one that adds least to the squared error, as in Ward's method."""
    pairs = list(combinations(range(len(centres)), 2))
    apart = {(a, b): np.linalg.norm(centres[a] - centres[b]) + 1e-12 for a, b in pairs}
    pairs.sort(key=lambda pair: apart[pair] ** 2 / (1 / sizes[list(pair)]).sum())
    products = judges @ centres.T
    members = [products[judges_groups == group] for group in range(len(centres))]
    is_small = [len(rows) < max(_FEWEST_JUDGES, _SMALLEST_SHARE * len(judges_groups)) for rows in members]
    for a, b in pairs:
        one, other = ((members[group][:, a] - members[group][:, b]) / apart[a, b] for group in (a, b))
        if is_small[a] or is_small[b] or not _differ(one, other):
            return a, b
    return pairs[0] if len(centres) > MOST_PHASES else None


@kernel
def _cheapest_path(costs: np.ndarray, change_cost: float, phases: np.ndarray) -> None:
    """Viterbi's algorithm. `costs` are by [window, phase], and become the least cost of ending there."""
    windows, count = costs.shape
    least = 0.0
    for window in range(windows):
        best = 0
        for phase in range(count):
            if window:
                costs[window, phase] += min(costs[window - 1, phase], least + change_cost)
            if costs[window, phase] < costs[window, best]:
                best = phase
        phases[window], least = best, costs[window, best]
    for window in range(windows - 2, -1, -1):
        if costs[window, phases[window + 1]] <= costs[window, phases[window]] + change_cost:
            phases[window] = phases[window + 1]


def _attempt(points: sparse.csr_array, settled: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    chosen = rng.permutation(settled)[:_MOST_WINDOWS]
    fitted, judges = (points[half] for half in np.array_split(chosen, 2))
    groups = _k_means(fitted, min(_FIRST_GROUPS, fitted.shape[0] // _FEWEST_JUDGES), rng)
    centres = _centres(fitted, groups)
    judges_groups = _squared_distances(judges, centres).argmin(axis=1)
    while pair := _pair_to_join(centres, np.bincount(groups), judges, judges_groups):
        numbers = np.arange(len(centres)) - (np.arange(len(centres)) > pair[1])
        numbers[pair[1]] = pair[0]
        groups, judges_groups = numbers[groups], numbers[judges_groups]
        centres = _centres(fitted, groups)
    phases = np.empty(points.shape[0], np.int64)
    _cheapest_path(_squared_distances(points, centres), _CHANGE_COST, phases)
    return _renumbered(phases)


def find_phases(points: sparse.csr_array, seed: int = 0) -> np.ndarray:
    """Each window's phase, numbered from 0 as they first appear. It uses the whole run, later windows too.

    Where groups only just differ, chance decides. So the attempt with the median number of changes is kept.
    """
    if points.shape[0] < 4 * _FEWEST_JUDGES:
        return np.zeros(points.shape[0], np.int64)
    rng, settled = np.random.default_rng(seed), _settled_windows(points)
    attempts = [_attempt(points, settled, rng) for _ in range(_ATTEMPTS)]
    return sorted(attempts, key=lambda phases: np.count_nonzero(np.diff(phases)))[_ATTEMPTS // 2]
