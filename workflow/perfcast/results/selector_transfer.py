"""What one machine's selector loses on another."""

from collections.abc import Mapping

import numpy as np

from perfcast.results.paths import TimingResults
from perfcast.selection.evaluation import Estimate, evaluate
from perfcast.selection.selector import Selector
from perfcast.selection.sources import read_problem


def loss(trained: TimingResults, tested: TimingResults, names: Mapping[str, str] | None = None) -> Estimate:
    """Under a perfect choice on the second's test instances, picking among the algorithms that both have.

    `names` gives the second machine's name for each of the first's algorithms. None if the studies don't match.
    """
    selector, problem = Selector.load(trained.selector), read_problem(tested.table("timings"))
    test = problem.take(np.flatnonzero(problem.folds == 0))
    there = [name if names is None else names.get(name, "") for name in selector.algorithms]
    shared = [place for place, name in enumerate(there) if name in test.algorithms]
    if not shared or not {*selector.features} <= {*test.features}:
        return None
    numbers = np.array([test.algorithms.index(there[place]) for place in shared])
    chosen = numbers[selector.scores(test.features)[:, shared].argmin(axis=1)]
    return evaluate(test, chosen, 0)["loss_under_oracle"]
