"""Spend a time budget on the trials that teach a selector most.

A forest of the sampler's own is refitted between batches. Instances are drawn by the loss that its trees
expect of its choice, over what they cost to time. Algorithms that it finds hopeless there are not run, and
the rest are raced: one drops out once it is clearly slower than the leader.
"""

import time
from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from perfcast.measuring.journal import Entry, Journal
from perfcast.measuring.settings import Instance, Sampler
from perfcast.measuring.trials import Subject, Trials, measure
from perfcast.selection.encoding import Encoding
from perfcast.selection.forest import grow
from perfcast.selection.gaps import fill_missing
from perfcast.selection.problem import penalised, regrets
from perfcast.system.progress import Progress

_TREES = 24
_FIRST_NOISE = 0.03  # assumed until trials have been repeated
_HOPE = 0.1  # an algorithm is run if this share of the trees put it within the margin of the best
_GROWTH = 0.15  # batches grow with what is known, so that refitting stays a small part of the time
_MOST_CONSIDERED = 3000


def _noise(entries: Sequence[Entry]) -> float:
    """The usual difference between two trials, as a share."""
    timings = (seconds for entry in entries for seconds in entry.trials.values())
    pairs = [seconds[:2] for seconds in timings if len(seconds) > 1 and max(seconds) < np.inf]
    return float(np.median(np.abs(np.diff(np.log(pairs))))) if len(pairs) >= 10 else _FIRST_NOISE


def undecided(trials: Trials, noise: float, most: int) -> list[str]:
    """The algorithms whose order another round could change."""
    rounds, best = max(map(len, trials.values())), min(map(min, trials.values()))
    within = best * np.exp(3 * noise / np.sqrt(rounds))
    close = [name for name, seconds in trials.items() if len(seconds) == rounds and min(seconds) <= within]
    return close if len(close) > 1 and rounds < most else []


def _next_batch(
    entries: Sequence[Entry], pool: pd.DataFrame, names: list[str], settings: Sampler, rng: np.random.Generator
) -> list[tuple[int, list[str]]]:
    """Rows of the pool, each with the algorithms to run on it."""
    known = pd.DataFrame([entry.instance for entry in entries])
    encoding = Encoding.fit(known)
    pool = pool.sample(min(len(pool), _MOST_CONSIDERED), random_state=rng)
    seen, unseen = encoding(known), encoding(pool)
    seconds = np.array([[min(entry.trials.get(name, [np.nan])) for name in names] for entry in entries])
    regret = regrets(fill_missing(seen, penalised(seconds, "relative"), 0), "relative")
    by_tree = grow(seen, regret - regret.mean(axis=1, keepdims=True), _TREES, 0).forest.by_tree(unseen)
    by_tree -= by_tree.min(axis=2, keepdims=True)
    expected = by_tree.mean(axis=0, dtype=float)

    trial_cost = [np.log(entry.spent / sum(map(len, entry.trials.values()))) for entry in entries]
    cost = np.exp(
        grow(seen, np.array(trial_cost)[:, None], _TREES // 2, 0, leaf=3).forest.scores(unseen)[:, 0].astype(float)
    )
    # The floor keeps some trials for places where the forest is sure, and may be wrong.
    worth = (expected.min(axis=1) + 0.2 * expected.min(axis=1).mean() + 1e-9) / np.sqrt(cost)
    size = min(len(pool), max(settings.batch, int(_GROWTH * len(entries))))
    has_hope = (by_tree <= settings.margin).mean(axis=0) >= _HOPE
    np.put_along_axis(has_hope, expected.argsort(axis=1)[:, :2], True, axis=1)
    has_hope |= rng.random(has_hope.shape) < _HOPE  # so that a wrong verdict can be overturned
    drawn = rng.choice(len(pool), size, replace=False, p=worth / worth.sum())
    return [(pool.index[row], [names[column] for column in np.flatnonzero(has_hope[row])]) for row in drawn]


def adaptive(subject: Subject, instances: Sequence[Instance], settings: Sampler, seed: int, journal: Journal) -> None:
    """Measure some of `instances`, starting with the first few, until the budget is spent."""
    done = {tuple(entry.instance.values()) for entry in journal.entries}
    pool = pd.DataFrame(instances)[[tuple(instance.values()) not in done for instance in instances]]
    spent = sum(entry.spent for entry in journal.entries)
    # The forest's loops are compiled on their first use, which mustn't come out of the budget.
    grow(np.zeros((1, 1), np.float32), np.zeros((1, 1)), 1, 0).forest.scores(np.zeros((1, 1), np.float32))
    with Progress() as progress:
        while len(pool) and spent < settings.budget_seconds:
            count, start = len(journal.entries), time.perf_counter()
            if count < settings.initial:
                batch = [(row, subject.algorithms) for row in pool.index[: settings.initial - count]]
            else:
                rng = np.random.default_rng([seed, count])
                batch = _next_batch(journal.entries, pool, subject.algorithms, settings, rng)
            race = partial(undecided, noise=_noise(journal.entries), most=settings.trials)
            spent += time.perf_counter() - start
            for row, names in batch:
                if spent < settings.budget_seconds:
                    measure(subject, instances[row], names, len(journal.entries), race, journal)
                    spent += journal.entries[-1].spent
                    progress.show(f"{len(journal.entries)} instances timed in {spent:.0f} s")
            pool = pool.drop([row for row, _ in batch])
