"""Series of miss rates from the output of `perf stat -I`: one for each pair of events, place and run.

An interval without a measured rate is left out, never filled in. The series closes up, and its times show the gap.
"""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from perfcast.errors import PerfcastError
from perfcast.forecast import perf_events
from perfcast.forecast.perf_events import Pair
from perfcast.forecast.perf_lines import NOT_COUNTED, NOT_SUPPORTED, Counts, read_counts
from perfcast.forecast.times import TIME

_WHOLE, _OVERLONG = 0.9, 1.9  # of the run's usual interval
# perf reads one counter after another, so where nearly every access misses, the misses can be slightly ahead.
_READ_SKEW = 1.01
# Scaling puts the odd rate above 1. If more are, leaving them out would bend the series.
_MOST_ABOVE_ONE = 0.1
_WRAPPED = 2.0**63  # a difference of perf's unsigned counts that was below zero
_MOST_LISTED = 8

_KEPT, _SHORT, _MISSING, _UNSUPPORTED, _IDLE, _NO_COUNTER, _OVERFLOW, _NO_ACCESSES, _ABOVE_ONE = range(9)
_LEFT_OUT = {
    _SHORT: "cut short by the end of the run",
    _MISSING: "with a line missing or broken",
    _UNSUPPORTED: "<not supported>",
    _IDLE: "<not counted> as the program didn't run",
    _NO_COUNTER: "<not counted> as an event had no counter",
    _OVERFLOW: "with a count that overflowed",
    _NO_ACCESSES: "without accesses",
    _ABOVE_ONE: "with more misses than accesses",
}


class _Candidate(NamedTuple):
    """A series, which may turn out to be of no use."""

    pair: Pair
    place: str
    run: int
    rates: pd.Series
    fates: np.ndarray  # how many intervals were kept, and left out for each reason
    scaled: int
    is_repeated: bool


def _intervals(counts: Counts) -> tuple[np.ndarray, pd.DataFrame]:
    """The interval of each row, and each interval's `time`, `run`, `is_short` and `is_long`."""
    times, lines = counts.rows.time.to_numpy(), counts.rows.line.to_numpy()
    has_heading = np.diff(np.searchsorted(counts.run_headings, lines), prepend=-1) > 0
    is_first = has_heading | (np.diff(times, prepend=-1) != 0)
    times, lines, has_heading = times[is_first], lines[is_first], has_heading[is_first]
    goes_back = np.diff(times, prepend=0) < 0
    # On standard error a run has no heading. Its first time is then about as long as its second interval.
    could_start = times <= 2 * np.maximum(np.diff(times, append=0), times.min())
    if (is_disordered := goes_back & ~has_heading & ~could_start).any():
        at = is_disordered.argmax()
        raise PerfcastError(
            f"line {lines[at]}: the time goes back from {times[at - 1]} to {times[at]}, and no run starts there:"
            " keep perf's lines in order, and give each perf a file of its own with -o"
        )
    starts = has_heading | goes_back
    runs, lengths = np.cumsum(starts), pd.Series(np.where(starts, times, np.diff(times, prepend=0)))
    is_last = np.append(starts[1:], True)
    relative = lengths / lengths.mask(is_last).groupby(runs).transform("median")
    table = {"time": times, "run": runs, "is_short": is_last & (relative < _WHOLE), "is_long": relative > _OVERLONG}
    return np.cumsum(is_first, dtype=np.int32) - 1, pd.DataFrame(table)


def _fates(both: pd.DataFrame, is_short: np.ndarray) -> np.ndarray:
    """Whether each interval is kept, or why not. perf calls a counter 100% running if it was never asked to run."""
    lesser, greater = np.minimum(both.misses, both.accesses), np.maximum(both.misses, both.accesses)
    reasons = {
        _UNSUPPORTED: lesser == NOT_SUPPORTED,
        _SHORT: is_short,
        _MISSING: lesser.isna(),
        _IDLE: (greater == NOT_COUNTED) & (both.running == 100),
        _NO_COUNTER: lesser == NOT_COUNTED,
        _OVERFLOW: greater >= _WRAPPED,
        _NO_ACCESSES: greater == 0,
        _ABOVE_ONE: both.misses > both.accesses * _READ_SKEW,
    }
    return np.select(list(reasons.values()), [np.int8(reason) for reason in reasons], np.int8(_KEPT))


def _side_by_side(rows: pd.DataFrame, pair: Pair) -> pd.DataFrame:
    """A row for each interval and place, with its `misses`, its `accesses`, and the lesser of their `running`."""
    width, codes, sides = len(rows.place.cat.categories), rows.place.cat.codes.to_numpy(), {}
    for name, event in zip(("misses", "accesses"), pair, strict=True):
        chosen = np.flatnonzero(rows.event == event)
        sides[name] = chosen, rows.interval.to_numpy()[chosen].astype(np.int64) * width + codes[chosen]
    keys = np.sort(np.concatenate([found for _, found in sides.values()]))
    keys = keys[np.diff(keys, prepend=-1) > 0]
    both = {"running": np.full(len(keys), 100, np.float32), "is_repeated": np.zeros(len(keys), bool)}
    for name, (chosen, found) in sides.items():
        at, counts = np.searchsorted(keys, found), rows["count"].to_numpy()[chosen]
        both[name] = np.full(len(keys), np.nan)
        both[name][at] = counts
        both["is_repeated"][at[both[name][at] != counts]] = True
        both["running"][at] = np.minimum(both["running"][at], rows.running.to_numpy()[chosen])
    return pd.DataFrame({"interval": keys // width, "place": keys % width, **both}, copy=False)


def _candidates(rows: pd.DataFrame, intervals: pd.DataFrame, pair: Pair) -> list[_Candidate]:
    both, run_lengths, found = _side_by_side(rows, pair), np.bincount(intervals.run), []
    at = both.interval.to_numpy()
    fates, times = _fates(both, intervals.is_short.to_numpy()[at]), intervals.time.to_numpy()[at]
    misses, accesses, running, is_repeated = (
        both[name].to_numpy() for name in ("misses", "accesses", "running", "is_repeated")
    )
    for (run, place), members in both.groupby([intervals.run.to_numpy()[at], "place"]).indices.items():
        kept, tally = members[fates[members] == _KEPT], np.bincount(fates[members], minlength=len(_LEFT_OUT) + 1)
        tally[_MISSING] += run_lengths[run] - len(members)
        rates = pd.Series(misses[kept] / accesses[kept], pd.Index(times[kept], name=TIME))
        scaled, name = int((running[kept] < 100).sum()), rows.place.cat.categories[place]
        found.append(_Candidate(pair, name, run, rates, tally, scaled, is_repeated[members].any()))
    return found


def _reasons(fates: np.ndarray) -> str:
    return ", ".join(f"{fates[reason]:,} {words}" for reason, words in _LEFT_OUT.items() if fates[reason])


def _flaw(candidate: _Candidate, fewest: int) -> str:
    """Why this series can't be used, if it can't."""
    fates, (misses, accesses) = candidate.fates, candidate.pair
    if candidate.is_repeated:
        return f"{misses} or {accesses} has two counts in one interval: record each event once"
    if fates[_UNSUPPORTED] and not fates[_KEPT]:
        return (
            f"{misses} or {accesses} is <not supported>, as is usual on a virtual machine:"
            " record events that `perf list` shows, or simulate the cache with `perfcast trace`"
        )
    if fates[_ABOVE_ONE] > _MOST_ABOVE_ONE * (measured := fates[_ABOVE_ONE] + fates[_KEPT]):
        return (
            f"{misses} exceeds {accesses} in {fates[_ABOVE_ONE]:,} of {measured:,} intervals, so their ratio is not a"
            " miss rate: name other events with --events or, if they were multiplexed,"
            f" record with -e '{{{misses},{accesses}}}'"
        )
    if not fates[_KEPT]:
        return (
            f"no interval has a rate for {misses} ({_reasons(fates)}):"
            " record a program that runs, with few enough events that each gets a counter"
        )
    if fates[_KEPT] < fewest:
        rest = f" (left out: {_reasons(fates)})" * bool(fates[1:].any())
        return (
            f"{misses} has too few intervals with a rate, {fates[_KEPT]:,} where {fewest} are needed{rest}:"
            " record for longer, or with a smaller -I"
        )
    return ""


def _names(stem: str, candidates: Sequence[_Candidate]) -> list[str]:
    """The file's name, and whatever tells its series apart."""
    shares_misses = max(Counter(misses for misses, _ in {each.pair for each in candidates}).values()) > 1
    parts = [(" per ".join(each.pair[: 1 + shares_misses]), each.place, f"run {each.run}") for each in candidates]
    varies = [len(set(column)) > 1 for column in zip(*parts, strict=True)]
    return [
        " ".join([stem, *(part for part, wanted in zip(row, varies, strict=True) if wanted and part)]) for row in parts
    ]


def _listed(names: Sequence[str]) -> str:
    rest = len(names) - _MOST_LISTED
    return ", ".join(names[:_MOST_LISTED]) + f" and {rest:,} more" * (rest > 0)


def _pair_notes(pair: Pair, used: Sequence[_Candidate]) -> list[str]:
    fates, scaled = np.sum([each.fates for each in used], axis=0), sum(each.scaled for each in used)
    note = f"misses are {pair[0]} and accesses are {pair[1]}: {fates[_KEPT]:,} windows in {len(used):,} series"
    notes = [f"{note}. Intervals left out: {_reasons(fates)}" if fates[1:].any() else note]
    if scaled:
        notes.append(
            f"in {scaled:,} of those windows an event had a counter only part of the time, so the rate is an estimate"
        )
    if capped := sum((each.rates > 1).sum() for each in used):
        notes.append(f"in {capped:,} of those windows misses were up to 1% over accesses, so the rate is taken as 1")
    return notes


def read(path: Path, named: Sequence[Pair], fewest: int) -> tuple[dict[str, pd.Series], list[str]]:
    """The series with at least `fewest` windows, and notes on what was taken and what was left out."""
    counts = read_counts(path)
    rows, events = counts.rows, list(counts.rows.event.unique())
    pairs = perf_events.pairs(events, named)
    rows["interval"], intervals = _intervals(counts)
    candidates = [each for pair in pairs for each in _candidates(rows, intervals, pair)]
    used, flawed = {}, {}
    for name, candidate in zip(_names(path.stem, candidates), candidates, strict=True):
        if flaw := _flaw(candidate, fewest):
            flawed[name] = flaw
        else:
            used[name] = candidate
    if not used:
        raise PerfcastError(next(iter(flawed.values())))
    notes = []
    for pair in pairs:
        if of_pair := [each for each in used.values() if each.pair == pair]:
            notes += _pair_notes(pair, of_pair)
    notes += [f"series {name} is left out, as {flawed[name]}" for name in list(flawed)[:_MOST_LISTED]]
    if further := list(flawed)[_MOST_LISTED:]:
        notes.append(f"further series left out: {_listed(further)}")
    if unused := [event for event in events if not any(event in pair for pair in pairs)]:
        notes.append(f"events not used: {_listed(unused)}")
    if overlong := intervals.is_long.sum():
        notes.append(f"intervals of about twice the usual length or more, where lines may be missing: {overlong:,}")
    if counts.other_lines:
        notes.append(f"lines passed over, such as totals or the program's own output: {counts.other_lines:,}")
    return {name: each.rates.clip(upper=1) for name, each in used.items()}, notes
