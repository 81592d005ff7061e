"""What a selector's choices on held-out instances are worth."""

from typing import Any

import numpy as np
import pandas as pd

from perfcast.selection.encoding import Encoding
from perfcast.selection.intervals import TAIL, Bootstrap, Design, Means, Uncertain, gain_along_sweep
from perfcast.selection.problem import Problem, costs, regrets
lazy from perfcast.selection.gaps import completed  # numba is slow to import

_WORTHWHILE_GAIN = 0.01
_CHANCE = 0.05
_FEWEST_FOR_VERDICT, _FEWEST_IN_SWEEP = 10, 6

Estimate = dict[str, float] | None


def _scored_runs(problem: Problem, chosen: np.ndarray) -> list[np.ndarray]:
    """Seconds in each run, of which there are two if two processes timed everything.

    A gap must not flatter the selector. A choice of its own that wasn't timed counts as the instance's slowest time,
    while the time of an algorithm that it is compared with is estimated.
    """
    is_repeated = len(problem.runs) == 2 and np.array_equal(*np.isnan(problem.runs))
    runs = [problem.seconds(run) for run in ((0, 1) if is_repeated else (None,))]
    if not np.isnan(runs[0]).any():
        return runs

    encoded = Encoding.fit(problem.features)(problem.features)
    is_untimed_choice = np.isnan(runs[0]) & (np.arange(len(problem.algorithms)) == chosen[:, None])
    return [
        np.where(is_untimed_choice, np.nanmax(run, axis=1, keepdims=True), completed(encoded, run, 0)) for run in runs
    ]


def _was_cut_short(features: pd.DataFrame, seconds: np.ndarray) -> bool:
    """Whether an algorithm lacks times beyond some value of a feature, on more instances than random gaps explain.

    Nothing then says how it would do if it were always used.
    """
    gaps, numeric = np.isnan(seconds), features.select_dtypes("number")
    if not gaps.any() or gaps.all() or numeric.empty:
        return bool(gaps.all())
    beyond = max((numeric < numeric[~gaps].min()).sum().max(), (numeric > numeric[~gaps].max()).sum().max())
    chance = np.prod((gaps.sum() - np.arange(beyond)) / (len(gaps) - np.arange(beyond)))
    return 2 * len(numeric.columns) * chance < _CHANCE


def _columns(runs: list[np.ndarray], problem: Problem, policies: dict[Any, list[np.ndarray]]) -> dict[Any, np.ndarray]:
    """For each measure and policy, a value for each instance. A policy is a choice for each instance in each run."""
    rows = np.arange(len(runs[0]))
    measures = {
        "cost": [costs(run, problem.objective) for run in runs],
        "regret": [regrets(run, problem.objective) for run in runs],
    }
    return {
        (measure, policy): np.mean([run[rows, choice] for run, choice in zip(values, choices, strict=True)], axis=0)
        for measure, values in measures.items()
        for policy, choices in policies.items()
    }


def _over_the_hardest(gains: list[Uncertain]) -> tuple[int, dict[str, float]]:
    """The algorithm that is hardest to beat, and the gain over whichever truly is.

    The gain is above a bound only if it is so over every algorithm. Its upper bound allows for having picked the
    least of several that are close.
    """
    estimates = [gain.estimate() for gain in gains]
    hardest = int(np.argmin([gain.value for gain in gains]))
    lows = np.array([estimate["low"] for estimate in estimates])
    close = lows <= 2 * estimates[hardest]["high"] - estimates[hardest]["low"]  # within an interval's width of it
    high = gains[hardest].ends(TAIL / close.sum())[1]
    return hardest, estimates[hardest] | {"low": float(lows.min()), "high": max(high, estimates[hardest]["high"])}


def evaluate(problem: Problem, chosen: np.ndarray, seed: int, design: Design | None = None) -> dict[str, Any]:
    """`chosen` gives an algorithm for each instance, from training data alone."""
    design, runs, numbers = design or Design(), _scored_runs(problem, chosen), range(len(problem.algorithms))
    rows, is_relative, is_repeated = np.arange(len(chosen)), problem.objective == "relative", len(runs) == 2
    quality = problem.quality  # its zero is arbitrary, so gains and losses are differences in its own unit
    # Plain strings can't clash with algorithms' numbers.
    policies: dict[Any, list[np.ndarray]] = {"selector": [chosen] * len(runs)}
    policies["oracle"] = [run.argmin(axis=1) for run in runs]
    if is_repeated:
        policies["repeat_oracle"] = policies["oracle"][::-1]
    policies |= {number: [np.full(len(rows), number)] * len(runs) for number in numbers}
    columns = _columns(runs, problem, policies)
    runner_up = {"selector": [np.argpartition(run, 1, axis=1)[:, 1] for run in runs]}
    bootstrap = Bootstrap(columns, _columns(runs, problem, runner_up), design, seed)

    def gain_over(rival: int) -> Uncertain:
        def gain(mean: Means) -> np.ndarray:
            theirs, ours = mean["cost", rival], mean["cost", "selector"]
            return theirs - ours if quality else np.expm1(theirs - ours) if is_relative else theirs / ours - 1

        if (chosen == rival).all():
            return Uncertain(0.0, lambda _: (0.0, 0.0))
        found = bootstrap.of(gain)
        assert found
        if design.sweep is None:
            return found
        each = np.column_stack([columns["cost", number] for number in numbers])
        return gain_along_sweep(problem.features, each, chosen, rival, found.value, not is_relative, design)

    def loss(policy: object) -> Estimate:
        found = bootstrap.of(
            lambda mean: mean["regret", policy] / (1 if is_relative or quality else mean["cost", policy])
        )
        return found and found.estimate()

    def gap_closed(oracle: str) -> Estimate:
        def share(mean: Means) -> np.ndarray:
            gap = mean["regret", least_regret] - mean["regret", oracle]
            return (mean["regret", least_regret] - mean["regret", "selector"]) / np.where(gap > 0, gap, np.nan)

        return (found := bootstrap.of(share)) and found.estimate()

    measured = np.fmin.reduce(problem.runs)
    rivals = [number for number in numbers if not _was_cut_short(problem.features, measured[:, number])] or [*numbers]
    gains, least_regret = [*map(gain_over, numbers)], min(rivals, key=lambda number: columns["regret", number].mean())
    hardest, gain = _over_the_hardest([gains[number] for number in rivals])
    single_best = rivals[hardest]
    independent = len(rows) if design.groups is None else len(np.unique(design.groups))
    is_enough = independent >= (_FEWEST_IN_SWEEP if design.sweep else _FEWEST_FOR_VERDICT)
    timed = {"selector": policies["selector"], "single_best": policies[single_best]}
    timed |= {name: policies[name] for name in ("oracle", "repeat_oracle") if name in policies}
    means = {
        name: float(np.mean([run[rows, choice] for run, choice in zip(runs, choices, strict=True)]))
        for name, choices in timed.items()
    }
    return {
        "objective": problem.objective,
        "held_out_instances": len(rows),
        "failed_runs": int(np.isinf(measured).sum()),
        "unmeasured_cells": int(np.isnan(measured).sum()),
        "unmeasured_choices": int(np.isnan(measured[rows, chosen]).sum()),
        "mean_seconds": None if quality else means,
        "quality": quality
        and {
            "measure": quality.measure,
            "is_maximized": quality.is_maximized,
            "means": {name: quality.of_shortfall(mean) for name, mean in means.items()},
        },
        "single_best": problem.algorithms[single_best],
        "timed_on_part_of_the_range": [problem.algorithms[number] for number in numbers if number not in rivals],
        "gain_over_single_best": gain,
        "loss_under_oracle": loss("selector"),
        "single_best_loss_under_oracle": loss(least_regret),
        "gap_closed": gap_closed("oracle"),
        "noise_floor": loss("repeat_oracle") if is_repeated else None,
        "gap_closed_to_repeat_oracle": gap_closed("repeat_oracle") if is_repeated else None,
        "algorithms": {
            name: {
                "gain_over": gains[number].estimate(),
                "chosen": int((chosen == number).sum()),
                "unmeasured": int(np.isnan(measured[:, number]).sum()),
            }
            for number, name in enumerate(problem.algorithms)
        },
        "distinct_instances": independent,
        "has_enough_instances": is_enough,
        "worthwhile": is_enough and gain["low"] > 0 and (bool(quality) or gain["value"] >= _WORTHWHILE_GAIN),
    }
