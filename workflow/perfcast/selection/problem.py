"""An algorithm selection problem: instances with features, and what each algorithm costs on each."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from perfcast.errors import PerfcastError
from perfcast.selection.settings import Objective

MAX_ALGORITHMS = 100
MAX_FEATURES = 2000
MAX_INSTANCES = 10**6
PENALTY = 10  # times the slowest run, for a run that failed


class Quality(NamedTuple):
    """A measure that is no time. A problem's `runs` then hold how far each result falls short of `ideal`."""

    measure: str
    is_maximized: bool
    ideal: float  # a little better than the best result, so that every shortfall is above zero, as times are

    def of_shortfall(self, shortfall: float) -> float:
        return self.ideal - shortfall if self.is_maximized else self.ideal + shortfall


@dataclass(frozen=True)
class Problem:
    keys: pd.DataFrame  # what identifies each instance to the user
    features: pd.DataFrame
    algorithms: list[str]
    runs: np.ndarray  # seconds as [run, instance, algorithm]: NaN where not measured, inf where it failed
    objective: Objective = "relative"
    folds: np.ndarray | None = None  # each instance's fold, or -1 if it is only trained on
    failure_seconds: float | None = None  # by default, PENALTY times the slowest run
    left_out: int = 0  # instances that had a time for one algorithm only
    repeat_counters: tuple[str, ...] = ()  # columns that were taken to count repeats, and so are no features
    is_from_rates: bool = False  # whether the seconds are reciprocals of rates, and so can't be added up
    reading: tuple[str, ...] = ()  # sentences that say what was taken as what, in another tool's file
    measured_on: str | None = None  # the machine, as far as the source describes it
    quality: Quality | None = None

    def __post_init__(self) -> None:
        check_size(len(self.features), len(self.algorithms), self.features.shape[1])

    def take(self, rows: np.ndarray, folds: np.ndarray | None = None) -> Problem:
        keys, features = (frame.iloc[rows].reset_index(drop=True) for frame in (self.keys, self.features))
        return replace(self, keys=keys, features=features, runs=self.runs[:, rows], folds=folds)

    def seconds(self, run: int | None = None) -> np.ndarray:
        """Of one run, or the best of all, with failures penalised. NaN where not measured."""
        return penalised(
            np.fmin.reduce(self.runs) if run is None else self.runs[run], self.objective, self.failure_seconds
        )


def penalised(seconds: np.ndarray, objective: Objective, failure_seconds: float | None = None) -> np.ndarray:
    """For the relative objective the slowest run is the instance's own, as instances may differ vastly in size."""
    finished = np.where(np.isfinite(seconds), seconds, 0)
    slowest = finished.max(axis=1, keepdims=True) if objective == "relative" else finished.max()
    return np.where(np.isinf(seconds), failure_seconds or PENALTY * np.where(slowest > 0, slowest, 1), seconds)


def regrets(seconds: np.ndarray, objective: Objective) -> np.ndarray:
    """What each choice loses to the best: a share of its speed, as in the paper, or seconds."""
    best = np.fmin.reduce(seconds, axis=1, keepdims=True)
    return 1 - best / seconds if objective == "relative" else seconds - best


def costs(seconds: np.ndarray, objective: Objective) -> np.ndarray:
    """The measure in which gains are stated. The single best algorithm is the one with the least mean cost."""
    return np.log(seconds) if objective == "relative" else seconds


def check_size(instances: int, algorithms: int, features: int) -> None:
    limits = (instances, MAX_INSTANCES, "instances"), (algorithms, MAX_ALGORITHMS, "algorithms")
    for count, most, what in (*limits, (features, MAX_FEATURES, "features")):
        if count > most:
            raise PerfcastError(f"{count:,} {what} are more than the {most:,} that a selector takes")
    if algorithms < 2:
        raise PerfcastError("there is only one algorithm, so nothing to select")
