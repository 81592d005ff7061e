"""Deal instances into folds, and get a choice for each from a selector and its tree that were made without it."""

from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from perfcast.errors import PerfcastError
from perfcast.selection.intervals import Design
from perfcast.selection.problem import Problem
from perfcast.selection.repeats import Groups, as_one_sweep, repeat_groups
from perfcast.selection.rule_tree import Tree, choices
from perfcast.selection.selector import Selector
from perfcast.selection.selector_tree import selector_tree
from perfcast.selection.settings import SelectorSettings
from perfcast.selection.sweep import Sweep, find_sweep
from perfcast.selection.training import train
from perfcast.system.progress import Progress
from perfcast.system.threads import thread_pool

_MOST_FOLDS = 100


class Validation(NamedTuple):
    selector: Selector  # the one to keep
    tree: Tree  # distilled from it
    is_tree_within_tolerance: bool
    held_out: Problem
    chosen: np.ndarray  # for each held-out instance
    chosen_by_tree: np.ndarray
    design: Design
    grouped_despite: list[str] | None  # the features in which instances that were held out together differ


def _check_folds(problem: Problem, folds: np.ndarray) -> None:
    if len(np.unique(folds)) < 2:
        raise PerfcastError(
            "scoring needs two instances that have times for two algorithms, one to train on and one to test"
        )
    if folds.max() >= _MOST_FOLDS:
        raise PerfcastError(f"{folds.max() + 1} folds are more than the {_MOST_FOLDS} that select takes")
    timed_on = (~np.isnan(problem.runs[:, folds >= 0])).any(axis=0).sum(axis=0)
    if 2 * timed_on.max() <= (folds >= 0).sum():
        raise PerfcastError(
            f"none of the {len(timed_on)} algorithms was timed on more than {timed_on.max()} of {(folds >= 0).sum()}"
            f" instances, so they can't be compared. If a name such as {problem.algorithms[0]!r} holds a parameter,"
            " give the algorithm a column of its own"
        )


def _units(problem: Problem, sweep: Sweep | None, groups: Groups | None) -> np.ndarray:
    """Instances with one number are held out together, and count once. A sweep's numbers rise with its values."""
    if sweep:
        return np.unique(problem.features[sweep.feature], return_inverse=True)[1]
    return groups.numbers if groups else np.arange(len(problem.features))


def cross_validate(problem: Problem, settings: SelectorSettings, seed: int, distils: bool = True) -> Validation:
    """With a test split, the selector to keep is the one that was scored. With folds it is trained on all.

    Unless it `distils`, which is most of the work on a small table, each tree is just the first algorithm.
    """
    if not np.isfinite(problem.runs).any():
        raise PerfcastError("every run failed, so there is nothing to choose by")
    folds, is_split = problem.folds, problem.folds is not None and problem.folds.max() == 0
    groups = repeat_groups(problem) if folds is None else None
    if groups and not problem.quality and (merged := as_one_sweep(problem, groups)):
        problem = merged
    # Crossovers compare ratios, which mean nothing for a measure of quality.
    sweep = None if problem.quality else find_sweep(problem.features[folds == -1] if is_split else problem.features)
    scored_sweep, groups = None if is_split else sweep, None if sweep else groups
    units = _units(problem, scored_sweep, groups)
    if folds is None:  # in a sweep, each held-out value has its neighbours in training
        folds = (units if sweep else np.random.default_rng(seed).permutation(units.max() + 1)[units]) % settings.folds
    _check_folds(problem, folds)
    scored = np.unique(folds[folds >= 0])

    def run(fold: int | None) -> tuple[Selector, Tree, bool]:
        training = problem.take(np.flatnonzero(folds != fold))
        selector = train(training, settings, seed, sweep)
        trained = selector, *(selector_tree(selector, training.features, seed) if distils else (0, False))
        if fold is not None:
            chosen[folds == fold] = selector.scores(problem.features[folds == fold]).argmin(axis=1)
            by_tree[folds == fold] = choices(trained[1], problem.features[folds == fold])
        return trained

    chosen, by_tree = np.full((2, len(folds)), -1)
    with threadpool_limits(1), thread_pool() as threads, Progress() as progress:
        wanted = [*scored, *[None] * (not is_split)]
        for done, trained in enumerate(threads.map(run, wanted), 1):  # noqa: B007  the last one is kept
            progress.show(f"{done} of {len(wanted)} selectors trained")
    rows = np.flatnonzero(folds >= 0)
    design = Design(len(scored), units[rows], scored_sweep)
    return Validation(
        *trained, problem.take(rows), chosen[rows], by_tree[rows], design, groups.ignoring if groups else None
    )
