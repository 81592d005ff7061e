"""Which algorithm wins where, as a few rules that a person can read."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from perfcast.selection.crossovers import Crossovers
from perfcast.selection.domain import number_text
from perfcast.selection.encoding import Encoding, size_features
from perfcast.selection.forest import completed
from perfcast.selection.problem import Problem, regrets
from perfcast.selection.sweep import Sweep

_MOST_REGIONS = 4
_MOST_INSTANCES = 3000
_MOST_LABELS = 20
_FEWEST, _LEAST_SHARE = 4, 0.05  # of the instances, in a region
_LEAST_GAIN = 0.05  # of the single best algorithm's regret, for a rule to be worth reading
_STANDARD_ERRORS = 2


class Split(NamedTuple):
    regret: float
    rows: np.ndarray  # those on the first side
    feature: str
    tests: tuple[tuple[str, str], tuple[str, str]]  # each side's relation and value


def _roundest(low: float, high: float) -> float:
    """From `low`, and below `high`."""
    return next(
        (limit for digits in range(1, 17) if low <= (limit := float(f"{(low + high) / 2:.{digits}g}")) < high), low
    )


def _splits(values: pd.Series, regret: np.ndarray, fewest: int) -> Iterator[Split]:
    name, total = str(values.name), regret.sum(axis=0)
    if not pd.api.types.is_numeric_dtype(values):
        for label, count in values.value_counts().head(_MOST_LABELS).items():
            if fewest <= count <= len(values) - fewest:
                with_label = regret[rows := (values == label).to_numpy(bool)].sum(axis=0)
                yield Split(
                    with_label.min() + (total - with_label).min(), rows, name, (("is", label), ("is not", label))
                )
        return
    numbers = values.to_numpy(float)
    order = np.argsort(numbers)  # with NaN last
    below, rising = regret[order].cumsum(axis=0), numbers[order]
    places = np.arange(fewest - 1, len(values) - fewest)
    if len(places := places[rising[places] < rising[places + 1]]):
        costs = below[places].min(axis=1) + (total - below[places]).min(axis=1)
        limit = _roundest(*rising[places[costs.argmin()] :][:2])
        text = number_text(limit)
        tests = ("≤", text), (">", text + " or unknown" * bool(np.isnan(rising[-1])))
        yield Split(costs.min(), numbers <= limit, name, tests)


def _with_product(features: pd.DataFrame) -> pd.DataFrame:
    """The product of a few sizes is often the amount of work."""
    sizes = size_features(features)
    return features.assign(**{" x ".join(sizes): features[sizes].to_numpy(float).prod(axis=1)}) if sizes else features


def _gain(regret: np.ndarray, first: np.ndarray) -> float:
    """What a split saves, or 0 if chance could explain that."""
    best = [regret[:, rows.sum(axis=0).argmin()] for rows in (regret, regret[first], regret[~first])]
    saved = best[0] - np.where(first, best[1], best[2])
    return saved.sum() * (saved.sum() > _STANDARD_ERRORS * saved.std() * np.sqrt(len(saved)))


def _conditions(where: dict[tuple[str, str], str]) -> list[str]:
    features = dict.fromkeys(feature for feature, _ in where)
    # An unknown value goes above each limit, so there is none where an upper limit holds.
    where = {key: test.removesuffix(" or unknown") if (key[0], "≤") in where else test for key, test in where.items()}
    return [
        f"{name} {' and '.join(test for (feature, _), test in sorted(where.items()) if feature == name)}"
        for name in features
    ]


def regions(problem: Problem) -> list[dict[str, Any]]:
    """Split the instances, each time where that saves most regret. An unmeasured cell counts as the slowest."""
    problem = problem.take(np.random.default_rng(0).permutation(len(problem.features))[:_MOST_INSTANCES])
    features, regret = _with_product(problem.features), regrets(problem.seconds(), problem.objective)
    regret = np.where(np.isnan(regret), np.nanmax(regret, axis=1, keepdims=True), regret)
    fewest = max(_FEWEST, round(_LEAST_SHARE * len(regret)))
    found: list[tuple[np.ndarray, dict[tuple[str, str], str]]] = [(np.arange(len(regret)), {})]
    while len(found) < _MOST_REGIONS:
        options = []
        for place, (rows, _) in enumerate(found):
            splits = (
                split for _, values in features.iloc[rows].items() for split in _splits(values, regret[rows], fewest)
            )
            if split := min(splits, key=lambda candidate: candidate.regret, default=None):
                options.append((_gain(regret[rows], split.rows), place, split))
        if not options or max(options)[0] <= _LEAST_GAIN * regret.sum(axis=0).min():
            break
        _, place, split = max(options)
        rows, where = found[place]
        found[place : place + 1] = [
            # A later limit on a number replaces the looser one.
            (rows[side], where | {(split.feature, relation + value * (relation == "is not")): f"{relation} {value}"})
            for side, (relation, value) in zip((split.rows, ~split.rows), split.tests, strict=True)
        ]
    return [_region(problem, rows, _conditions(where), regret[rows].sum(axis=0).argmin()) for rows, where in found]


def _region(problem: Problem, rows: np.ndarray, where: list[str], algorithm: int) -> dict[str, Any]:
    """Its instances are those on which some algorithm finished."""
    seconds = np.fmin.reduce(problem.runs)[rows]
    least = np.fmin.reduce(seconds, axis=1)
    is_fastest = (seconds[:, algorithm] == least)[np.isfinite(least)]
    name = problem.algorithms[algorithm]
    return {"where": where, "algorithm": name, "instances": len(is_fastest), "fastest_on": int(is_fastest.sum())}


def line_conditions(sweep: Sweep, settings: list[Any]) -> list[str]:
    texts = (setting if isinstance(setting, str) else number_text(setting) for setting in settings)
    return [f"{name} is {text}" for name, text in zip(sweep.by, texts, strict=True)]


def sweep_regions(problem: Problem, sweep: Sweep) -> list[dict[str, Any]]:
    """The stretches between a sweep's crossovers. Each ends at a value that was timed, and so claims no more."""
    features, found = problem.features, []
    crossovers = Crossovers.fit(sweep, features, completed(Encoding.fit(features)(features), problem.seconds(), 0))
    if len(algorithms := crossovers.algorithms()) == 1:
        return [_region(problem, np.arange(len(features)), [], *algorithms)]
    for line, (_, rows) in zip(crossovers.lines, sweep.lines(features), strict=True):
        values = features[sweep.feature].to_numpy()[rows]
        for stretch, mean_costs in enumerate(line.mean_costs):
            is_within = np.searchsorted(line.limits, values) == stretch
            ends = " to ".join(dict.fromkeys(map(number_text, values[is_within][[0, -1]])))
            where = [*line_conditions(sweep, line.settings), f"{sweep.feature} is {ends}"]
            found.append(_region(problem, rows[is_within], where, int(np.argmin(mean_costs))))
    return found
