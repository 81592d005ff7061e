"""What a selector's choices on held-out instances are worth, with 95% bootstrap intervals over instances."""

from collections.abc import Callable
from typing import Any

import numpy as np

from perfcast.selection.problem import Problem, regrets

_RESAMPLES = 1000
_WORTHWHILE_GAIN = 0.01
_FEWEST_FOR_VERDICT = 10

Estimate = dict[str, float] | None


def _scored_runs(problem: Problem) -> tuple[list[np.ndarray], bool]:
    """Seconds in each run, and whether there are two. An unmeasured cell counts as its instance's slowest."""
    is_repeated = len(problem.runs) == 2 and np.array_equal(*np.isnan(problem.runs))
    runs = [problem.seconds(run) for run in ((0, 1) if is_repeated else (None,))]
    return [np.where(np.isnan(own), np.nanmax(own, axis=1, keepdims=True), own) for own in runs], is_repeated


class _Bootstrap:
    """Means over instances, first of the instances themselves and then of each resample."""

    def __init__(self, columns: dict[Any, np.ndarray], seed: int) -> None:
        values, rng = np.stack(list(columns.values()), axis=1), np.random.default_rng(seed)
        count = len(values)
        draws = (np.bincount(rng.integers(count, size=count), minlength=count) for _ in range(_RESAMPLES))
        means = np.array([values.mean(axis=0), *(draw @ values / count for draw in draws)])
        self._means = dict(zip(columns, means.T, strict=True))

    def estimate(self, statistic: Callable[[dict[Any, np.ndarray]], np.ndarray]) -> Estimate:
        with np.errstate(divide="ignore", invalid="ignore"):
            values = statistic(self._means)
        if not np.isfinite(values[0]):
            return None
        low, high = np.quantile(values[np.isfinite(values)], [0.025, 0.975])
        return {"value": float(values[0]), "low": float(low), "high": float(high)}


def evaluate(problem: Problem, chosen: np.ndarray, single_best: np.ndarray, seed: int) -> dict[str, Any]:
    """`chosen` and `single_best` give an algorithm for each instance, both from training data alone."""
    (runs, is_repeated), rows = _scored_runs(problem), np.arange(len(chosen))
    is_relative = problem.objective == "relative"
    # A policy is a choice for each instance in each run. Plain strings can't clash with algorithms' numbers.
    policies: dict[Any, list[np.ndarray]] = {"selector": [chosen] * len(runs), "single_best": [single_best] * len(runs)}
    policies["oracle"] = [own.argmin(axis=1) for own in runs]
    if is_repeated:
        policies["repeat_oracle"] = policies["oracle"][::-1]
    policies |= {number: [np.full(len(rows), number)] * len(runs) for number in range(len(problem.algorithms))}

    measures = {
        "seconds": runs,
        "regret": [regrets(own, problem.objective) for own in runs],
        "log": [*map(np.log, runs)],
    }
    columns = {
        (measure, policy): np.mean([own[rows, choice] for own, choice in zip(values, choices, strict=True)], axis=0)
        for measure, values in measures.items()
        for policy, choices in policies.items()
    }
    estimate = _Bootstrap(columns, seed).estimate

    def gain_over(policy: object) -> Estimate:
        if is_relative:
            return estimate(lambda mean: np.exp(mean["log", policy] - mean["log", "selector"]) - 1)
        return estimate(lambda mean: mean["seconds", policy] / mean["seconds", "selector"] - 1)

    def loss(policy: str) -> Estimate:
        return estimate(lambda mean: mean["regret", policy] / (1 if is_relative else mean["seconds", policy]))

    def gap_closed(oracle: str) -> Estimate:
        def share(mean: dict[Any, np.ndarray]) -> np.ndarray:
            gap = mean["regret", "single_best"] - mean["regret", oracle]
            return (mean["regret", "single_best"] - mean["regret", "selector"]) / np.where(gap > 0, gap, np.nan)

        return estimate(share)

    measured = np.fmin.reduce(problem.runs)
    metrics = {
        "objective": problem.objective,
        "held_out_instances": len(rows),
        "failed_runs": int(np.isinf(measured).sum()),
        "unmeasured_cells": int(np.isnan(measured).sum()),
        "unmeasured_choices": int(np.isnan(measured[rows, chosen]).sum()),
        "mean_seconds": {name: float(columns["seconds", name].mean()) for name in policies if isinstance(name, str)},
        "gain_over_single_best": gain_over("single_best"),
        "loss_under_oracle": loss("selector"),
        "single_best_loss_under_oracle": loss("single_best"),
        "gap_closed": gap_closed("oracle"),
        "noise_floor": loss("repeat_oracle") if is_repeated else None,
        "gap_closed_to_repeat_oracle": gap_closed("repeat_oracle") if is_repeated else None,
        "algorithms": {
            name: {"gain_over": gain_over(number), "chosen": int((chosen == number).sum())}
            for number, name in enumerate(problem.algorithms)
        },
    }
    return metrics | {"worthwhile": _is_worthwhile(gain_over("single_best"), len(rows))}


def _is_worthwhile(gain: Estimate, instances: int) -> bool:
    return bool(gain and instances >= _FEWEST_FOR_VERDICT and gain["low"] > 0 and gain["value"] >= _WORTHWHILE_GAIN)
