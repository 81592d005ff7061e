"""Columns that are known only after the run. As features they would give the answer away."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import permutations

import numpy as np
import pandas as pd

from perfcast.errors import PerfcastError
from perfcast.selection.problem import Problem

_OUTCOMES = {"speedup", "slowdown", "winner", "wins", "won", "fastest", "slowest", "faster", "slower"}
_STATISTICS = {
    *("time", "times", "seconds", "sec", "s", "ms", "us", "ns", "elapsed", "runtime", "duration", "latency", "wall"),
    *("mean", "avg", "average", "median", "min", "max", "best", "worst", "total", "sum", "p50", "p90", "p95", "p99"),
    *("std", "stdev", "stddev", "sd", "dev", "deviation", "var", "variance", "err", "error", "stderr", "sem", "ci"),
    *("cv", "iqr", "mad", "spread", "ratio", "diff", "difference", "delta", "gain", "rel", "relative", "pct", "low"),
    *("high", "user", "system", "sys", "cpu", "real", "cycles", "rss", "gflops", "throughput", "iterations"),
}
_FILLERS = {"of", "vs", "over", "per", "to", "minus", "is"}
_FEWEST_VALUES = 8  # a measured column has at least this many, or a different one for each instance
_SAMPLE, _MOST_COMPARED = 40, 12  # instances and algorithms, on which columns are compared with the times


def _words(name: str) -> frozenset[str]:
    return frozenset(re.findall(r"[^\W_]+", name.casefold()))


def _is_measured(column: pd.Series) -> bool:
    return pd.api.types.is_numeric_dtype(column) and column.nunique() >= min(_FEWEST_VALUES, len(column))


def _by_name(problem: Problem) -> Iterator[tuple[str, bool]]:
    """Each such column, and whether its name leaves no doubt."""
    algorithms = [words for name in problem.algorithms if not "".join(words := _words(name)).isdigit() and words]
    rests = {}
    for name, column in problem.features.items():
        named = [words for words in algorithms if words <= _words(name)]
        rest = _words(name).difference(_FILLERS, *named)
        if rest & _OUTCOMES:
            yield name, True
        elif _is_measured(column) and rest <= _STATISTICS and (rest or named):
            if named or not rest <= {"s", "iterations"}:  # which are as often a run's parameters
                yield name, bool(named and (rest or len(named) > 1))
        elif _is_measured(column) and named:
            rests[name] = rest
    counts = Counter(rests.values())
    yield from ((name, False) for name, rest in rests.items() if counts[rest] > 1)  # such as a_misses and b_misses


def _formulas(seconds: np.ndarray) -> np.ndarray:
    """What people work out from the times, as [formula, instance]."""
    found = [seconds.min(axis=1), seconds.max(axis=1), seconds.sum(axis=1), seconds.max(axis=1) / seconds.min(axis=1)]
    for first, second in permutations(seconds.T[:_MOST_COMPARED], 2):
        ratio = first / second
        found += [first - second, ratio, ratio - 1, 100 * ratio, 100 * (ratio - 1), 1 - ratio, 100 * (1 - ratio)]
        found += [np.log(ratio), np.log2(ratio), np.log10(ratio)]
    return np.array(found)


def _by_values(problem: Problem) -> Iterator[str]:
    seconds = np.fmin.reduce(problem.runs)
    whole = np.flatnonzero(np.isfinite(seconds).all(axis=1))
    rows = whole[:: len(whole) // _SAMPLE + 1]
    if len(rows) < _FEWEST_VALUES:
        return
    seconds = seconds[rows]
    winners = pd.Series(problem.algorithms).str.casefold().to_numpy()[seconds.argmin(axis=1)]
    varied = seconds[:, np.ptp(seconds, axis=0) > 0]  # beside a constant time, a formula may just restate a size
    formulas = _formulas(varied) if varied.shape[1] > 1 else np.empty((0, len(rows)))
    for name, column in problem.features.iloc[rows].items():
        if not pd.api.types.is_numeric_dtype(column):
            if column.nunique() > 1 and (column.astype("str").str.casefold() == winners).mean() >= 0.9:
                yield name
        elif (column % 1 > 0).any() and _is_measured(column):
            values = column.to_numpy()
            # Both the column and the times may have been rounded.
            if (
                (np.abs(formulas - values) <= 0.05 * (column - column.median()).abs().median() + 0.002 * np.abs(values))
                .all(axis=1)
                .any()
            ):
                yield name


def refuse_hindsight(problem: Problem, are_listed: bool) -> None:
    """Listing a feature settles a doubt about it, but not a name such as a_stddev or speedup."""
    named = dict(_by_name(problem))
    if plain := [name for name, is_plain in named.items() if is_plain and are_listed]:
        raise PerfcastError(
            f"{', '.join(plain)} can be known only after the run, and would give the answer away: drop it from"
            " --features or, if it is known before, rename it"
        )
    if not are_listed and (suspects := list(dict.fromkeys([*named, *_by_values(problem)]))):
        others = ",".join(name for name in problem.features if name not in suspects) or "NAMES"
        raise PerfcastError(
            f"{', '.join(suspects)} may be known only after the run, and would give the answer away.\n"
            f"List the columns that are known before it, as in --features {others[:200]}"
        )
