"""Findings in plain words."""

import math
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from typing import Any

import pandas as pd

from perfcast.cache.summary import cache_needed
from perfcast.forecast.series import BINS
from perfcast.pipeline.redaction import redacted
from perfcast.report.blocks import Answer
from perfcast.report.numbers import Number, interval, plain, size

AVOIDABLE = 0.001  # misses an access, with which a cache is large enough
ACCESSES = {"instr": "instructions", "data": "data", "both": "instructions and data together"}
NEEDS_CAPTION = "The smallest cache that no larger one beats by one miss in so many accesses."
_MOST_NAMES = 12
_GRADES = {1.15: "Easy to predict", 1.6: "Fairly predictable", math.inf: "Hard to predict"}


def _listed(names: Iterable[str]) -> str:
    names = list(names)
    return ", ".join(names[:_MOST_NAMES]) + f" and {len(names) - _MOST_NAMES} more" * (len(names) > _MOST_NAMES)


def selection(metrics: dict[str, Any], topic: str, lead: str = "Selection") -> Iterator[Answer]:
    best, gain = metrics["single_best"], interval(metrics["gain_over_single_best"])
    if metrics["worthwhile"]:
        text = f"{lead} is {gain} faster than always using {best}, the best single algorithm in training."
    else:
        text = f"{lead} isn't worth it on this evidence: use {best}. Selecting gains {gain} over it."
    text += f" It loses {interval(metrics['loss_under_oracle'])} to a perfect choice."
    if metrics["noise_floor"]:
        text += f" Timing noise alone costs {metrics['noise_floor']['value']:.1%}."
    if count := metrics["unmeasured_choices"]:
        text += f" {count:,} choices were never timed, and count as their instance's slowest time."
    if count := metrics["instances_left_out"]:
        text += f" {count:,} instances had a time for one algorithm only, and are left out."
    rules = [
        f"{own['algorithm']} where {' and '.join(redacted(own['where']))} (the fastest on {own['fastest_on']:,} of"
        f" {own['instances']:,})"
        for own in metrics["regions"]
        if own["where"] and metrics["worthwhile"]
    ]
    yield Answer(topic, text + " As a rule of thumb, the winner is:" * bool(rules), rules)


def within_factor(log_likelihood: float) -> float:
    """An even guess over a range of this factor either way would score the same."""
    return 10 ** (6 / BINS * math.exp(-log_likelihood) / 2)


def predictability(means: pd.DataFrame, topic: str) -> Iterator[Answer]:
    """`means` has a row for each series, and a column for each model."""
    overall = means.mean()
    best = overall.idxmax()
    against = [
        f"{overall[model]:.2f} for {model}" for model in ("marginal", "uniform") if model in overall and model != best
    ]
    text = f"{best} predicts the next window's miss rate best, at {overall[best]:.2f} nats a window"
    text += f", against {' and '.join(against)}." if against else "."
    has_base = "marginal" in means and best != "marginal"
    text += " That is as good as knowing each rate to within these factors"
    text += " (in brackets, the same without looking at the past):" if has_base else ":"

    def described(name: str) -> str:
        base = f" ({within_factor(means.marginal[name]):.2f})" if has_base else ""
        return f"{name} {within_factor(means[best][name]):.2f}{base}"

    def grade(name: str) -> str:
        return next(word for limit, word in _GRADES.items() if within_factor(means[best][name]) < limit)

    graded = groupby(means[best].sort_values(ascending=False).index, grade)
    yield Answer(topic, text, [f"{word}: {_listed(map(described, names))}" for word, names in graded])


def needs_cells(curve: pd.Series) -> dict[str, Number]:
    cells = {
        f"For 1 in {1 / share:,.0f} accesses": size(cache_needed(curve, share)) for share in (0.01, AVOIDABLE, 0.0001)
    }
    return cells | {"Least miss ratio": plain(curve.min(), ".3g")}


def cache_needs(needed: Mapping[str, int], largest: int, accesses: str, topic: str) -> Iterator[Answer]:
    by_size = groupby(sorted(needed, key=needed.__getitem__), needed.__getitem__)
    yield Answer(
        topic,
        f"This much cache is enough, for {accesses}. No larger one, up to {size(largest)}, saves one miss in"
        f" {1 / AVOIDABLE:,.0f} accesses:",
        [f"{size(own)}{' or more' if own == largest else ''}: {_listed(names)}" for own, names in by_size],
    )
