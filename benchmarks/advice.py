"""How often `select` calls selection worthwhile, and its intervals hold the truth, on tables whose truth is known.

python benchmarks/advice.py [TABLES_OF_NOISE [SEED]]
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from perfcast.selection.evaluation import evaluate
from perfcast.selection.problem import Objective, Problem, costs, regrets
from perfcast.selection.settings import SelectorSettings
from perfcast.selection.validation import cross_validate
from perfcast.system import machine
from timed import show

_FRESH = 4000  # instances on which the truth is found
_TRUE_GAIN = 0.1


@dataclass(frozen=True)
class World:
    """Instances are points in a unit cube, whose sides are logs of sizes."""

    features: int
    algorithms: int
    effects: Callable[[np.ndarray], np.ndarray]  # on each algorithm's log time
    noise: float
    has_outliers: bool = False
    objective: Objective = "relative"

    def timed(self, points: np.ndarray, rng: np.random.Generator) -> Problem:
        shape = len(points), self.algorithms
        noise = rng.standard_t(3, shape) / np.sqrt(3) if self.has_outliers else rng.normal(size=shape)
        features = pd.DataFrame(2 ** (4 + 12 * points)).add_prefix("size_")
        seconds = np.exp(3 * points[:, :1] + self.effects(points) + self.noise * noise)
        return Problem(features, features, [*"abcde"[: self.algorithms]], seconds[None], self.objective)


def _without_gain(rng: np.random.Generator) -> World:
    objective: Objective = "total" if rng.random() < 0.2 else "relative"
    features, algorithms = int(rng.integers(1, 4)), int(rng.integers(2, 6))
    return World(features, algorithms, lambda _: np.zeros(1), rng.uniform(0.03, 0.25), rng.random() < 0.3, objective)


def _with_gain(rng: np.random.Generator, features: int) -> World:
    """Each algorithm leads in a part of the cube, by slopes or by steps. A perfect choice gains exactly 10%."""
    algorithms, has_steps = int(rng.integers(2, 6)), rng.random() < 0.5
    slopes, offsets = rng.normal(size=(features, algorithms)), rng.normal(0, 0.1, algorithms)

    def shape(points: np.ndarray) -> np.ndarray:
        lines = (points - 0.5) @ slopes + offsets
        return 1.0 * (lines > lines.min(axis=1, keepdims=True)) if has_steps else lines

    sample = shape(rng.random((50_000, features)))
    if np.bincount(sample.argmin(axis=1)).max() > 0.8 * len(sample):  # one algorithm is best nearly everywhere
        return _with_gain(rng, features)
    scale = np.log1p(_TRUE_GAIN) / (sample.mean(axis=0).min() - sample.min(axis=1).mean())
    return World(features, algorithms, lambda points: scale * shape(points), 0.05)


def _case(kind: str, rng: np.random.Generator) -> tuple[World, Problem]:
    if kind.startswith("noise"):
        world, count = _without_gain(rng), round(np.exp(rng.uniform(np.log(15), np.log(200))))
    else:
        world, count = (
            _with_gain(rng, 2 if "3 lines" in kind else 1 if "sweep" in kind else int(rng.integers(1, 4))),
            100,
        )
    if "3 lines" in kind:
        world = replace(world, features=2)
        return world, world.timed(np.array([*product(np.linspace(0, 1, 12), (0, 0.5, 1))]), rng)
    if "sweep" in kind:
        world = replace(world, features=1)
        return world, world.timed(np.linspace(0, 1, 12)[:, None], rng)
    problem = world.timed(rng.random((count, world.features)), rng)
    return world, replace(problem, folds=-(np.arange(count) % 3 > 0).astype(int)) if "split" in kind else problem


def _trial(kind: str, seed: list[int]) -> dict[str, Any]:
    rng = np.random.default_rng(seed)
    world, problem = _case(kind, rng)
    found = cross_validate(problem, SelectorSettings(), 0, distils=False)
    selector, design, metrics = found.selector, found.design, evaluate(found.held_out, found.chosen, 0, found.design)

    # The truth is the saved selector's score on new instances or, for a sweep's gain, on the same ones timed again.
    def truth(points: np.ndarray) -> tuple[float, float]:
        fresh = world.timed(points, rng)
        picked = np.arange(len(points)), selector.scores(fresh.features).argmin(axis=1)
        loss = regrets(fresh.seconds(), world.objective)[picked].mean()
        exact = costs(replace(world, noise=0).timed(points, rng).seconds(), world.objective)
        single, ours = exact.mean(axis=0).min(), exact[picked].mean()
        if world.objective == "relative":
            return np.expm1(single - ours), loss
        return single / ours - 1, loss / fresh.seconds()[picked].mean()

    gain, loss = truth(rng.random((_FRESH, world.features)))
    if design.sweep:
        gain, _ = truth((np.log2(problem.features.to_numpy()) - 4) / 12)
    holds = {
        key: metrics[key]["low"] - 1e-9 <= value <= metrics[key]["high"] + 1e-9
        for key, value in (("gain_over_single_best", gain), ("loss_under_oracle", loss))
    }
    return {"Tables": kind, "worthwhile": metrics["worthwhile"], **holds}


def main(tables_of_noise: int = 400, seed: int = 0) -> None:
    counts = {
        "noise": tables_of_noise,
        "noise, test split": tables_of_noise // 2,
        "noise, sweep of 12": tables_of_noise,
        "noise, sweep of 12 in 3 lines": tables_of_noise // 2,
        "gain of 10%": tables_of_noise // 4,
        "gain of 10%, test split": tables_of_noise // 2,
        "gain of 10%, sweep of 12": tables_of_noise,
        "gain of 10%, sweep of 12 in 3 lines": tables_of_noise // 2,
    }
    trials = [
        delayed(_trial)(kind, [seed, place, number])
        for place, (kind, count) in enumerate(counts.items())
        for number in range(count)
    ]
    table = 100 * pd.DataFrame(Parallel(machine.usable_cpus())(trials)).groupby("Tables", sort=False).mean()
    table.columns = pd.Index(["Worthwhile, %", "Gain's interval holds, %", "Loss's interval holds, %"])
    table.insert(0, "Count", counts)
    title = "Targets: at most 2.5% of noise is worthwhile, and at least 90% of 100 instances with a gain of 10%"
    show(title, table.reset_index())


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
