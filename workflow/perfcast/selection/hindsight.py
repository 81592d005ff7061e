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
# Beside an algorithm's name, these can only be results. The others could also describe the input, as in sparse_ratio.
_RESULTS = {
    *("time", "times", "seconds", "sec", "ms", "us", "ns", "elapsed", "runtime", "duration", "latency", "wall"),
    *("stdev", "stddev", "std", "sd", "err", "error", "stderr", "sem", "ci", "p50", "p90", "p95", "p99"),
    *("better", "worse", "best", "worst", "cycles", "rss", "gflops", "throughput", "joules", "energy", "watts"),
}
_STATISTICS = _RESULTS | {
    *("s", "mean", "avg", "average", "median", "min", "max", "total", "sum", "dev", "deviation", "var", "variance"),
    *("cv", "iqr", "mad", "spread", "ratio", "diff", "difference", "delta", "gain", "rel", "relative", "pct", "low"),
    *("high", "user", "system", "sys", "cpu", "real", "iterations", "rank", "improvement", "advantage", "margin"),
}
_FILLERS = {"of", "vs", "over", "per", "to", "minus", "is"}
_FEWEST_VALUES = 8  # a measured column has at least this many, or a different one for each instance
_SAMPLE, _MOST_COMPARED = 100, 12  # instances and algorithms, on which columns are compared with the times


def _words(name: str) -> frozenset[str]:
    return frozenset(re.findall(r"[^\W_]+", name.casefold()))


def _parted(word: str, algorithms: list[frozenset[str]]) -> set[str]:
    """An algorithm's name and a statistic that are written as one word, as in quickStdDev."""
    for name in (name for words in algorithms if len(words) == 1 for name in words):
        for rest in {word.removeprefix(name), word.removesuffix(name)} - {word}:
            if len(rest) > 3 and rest in _STATISTICS:
                return {name, rest}
    return set()


def _is_measured(column: pd.Series) -> bool:
    return pd.api.types.is_numeric_dtype(column) and column.nunique() >= min(_FEWEST_VALUES, len(column))


def _by_name(problem: Problem) -> Iterator[tuple[str, bool]]:
    """Each such column, and whether its name leaves no doubt."""
    algorithms = [words for name in problem.algorithms if not "".join(words := _words(name)).isdigit() and words]
    rests = {}
    for name, column in problem.features.items():
        parts = _words(name).union(*(_parted(word, algorithms) for word in _words(name)))
        parts -= {word for word in _words(name) if _parted(word, algorithms)}
        named = [words for words in algorithms if words <= parts]
        rest = parts.difference(_FILLERS, *named)
        if rest & _OUTCOMES or (named and rest and rest <= _RESULTS):
            yield name, True
        elif _is_measured(column) and rest <= _STATISTICS and (rest or named):
            if named or not rest <= {"s", "iterations"}:  # which are as often a run's parameters
                yield name, len(named) > 1 and not rest  # such as a / b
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


def _is_formula(column: pd.Series, formulas: np.ndarray, seconds: np.ndarray) -> bool:
    """Both the column and the times may have been rounded."""
    values, spread = column.to_numpy(), (column - column.median()).abs().median()
    is_whole = not (values % 1).any()
    # A size can equal the ratio of two times, but unlike a result it rises with them.
    if is_whole and (spread < 3 or abs(column.rank().corr(pd.Series(seconds.sum(axis=1), column.index).rank())) > 0.8):
        return False
    return (np.abs(formulas - values) <= 0.5 * is_whole + 0.05 * spread + 0.002 * np.abs(values)).all(axis=1).any()


def _tells_the_winner(column: pd.Series, seconds: np.ndarray) -> bool:
    """Whether a few values tell the winner even of near ties, which nothing that is known before the run could."""
    winners = pd.Series(seconds.argmin(axis=1), column.index)
    first, second = np.sort(np.log(seconds), axis=1)[:, :2].T
    has_near_ties = np.sort(second - first)[2] < 0.25 * np.median(second - first)
    is_few = 1 < winners.nunique() <= column.nunique() <= seconds.shape[1] and len(column) >= 2 * _FEWEST_VALUES
    return is_few and has_near_ties and (winners.groupby(column).nunique() == 1).all()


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
        if _is_measured(column):
            is_suspect = _is_formula(column, formulas, seconds)
        else:
            names_winner = column.nunique() > 1 and (column.astype("str").str.casefold() == winners).mean() >= 0.9
            is_suspect = names_winner or _tells_the_winner(column, seconds)
        if is_suspect:
            yield name


def refuse_hindsight(problem: Problem, are_listed: bool) -> None:
    """Listing a feature settles a doubt about it, but not a name such as a_stddev or speedup."""
    named = dict(_by_name(problem))
    if plain := [name for name, is_plain in named.items() if is_plain and are_listed]:
        raise PerfcastError(
            f"{', '.join(plain)} is named like a result of the run, which would give the answer away: drop it from"
            " --features or, if it is known before, rename it"
        )
    if not are_listed and (suspects := list(dict.fromkeys([*named, *_by_values(problem)]))):
        others = ",".join(name for name in problem.features if name not in suspects) or "NAMES"
        raise PerfcastError(
            f"{', '.join(suspects)} may be known only after the run, and would give the answer away.\n"
            f"List the columns that are known before it, as in --features {others[:200]}"
        )
