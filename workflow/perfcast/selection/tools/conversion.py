"""A tool's results as a selection problem, with sentences that say what was taken as what."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from perfcast.errors import PerfcastError
from perfcast.output.name_lists import listed
from perfcast.selection import times, timing_table
from perfcast.selection.hindsight import refuse_hindsight
from perfcast.selection.problem import Problem, check_size
from perfcast.selection.repeats import is_counter
from perfcast.selection.tools import jobs, roles
from perfcast.selection.tools.grouping import combinations
from perfcast.selection.tools.results import Results
from perfcast.user_input.user_table import key, spellings


def _seconds(results: Results, name: str, maximize: bool | None) -> tuple[pd.Series, bool]:
    """Each row's time, which is inf if it failed, and whether the times are from rates."""
    table = results.table
    if name not in table:
        usual = listed(name for name in results.units if name in table)
        raise PerfcastError(f"--seconds can't be {name}. Drop it, or name one of {usual}")
    failed = pd.Series(results.failed, table.index, dtype=bool)
    if failed.all():
        raise PerfcastError("every benchmark failed, so there is nothing to compare")
    unit = results.units.get(name)
    units = None if unit is None else spellings(pd.Series(unit, table.index, name="the unit"))
    if units is not None and times.unit_column(units.to_frame("unit"), ()) is None:
        raise PerfcastError(f"{name} has no unit of time, nor of a rate")
    (seconds,), is_from_rates = times.as_seconds(table[[name]].mask(failed, axis=0), [name], units, maximize)
    return seconds.mask(failed, np.inf), is_from_rates


def _reading(results: Results, found: roles.Roles, problem: Problem, time: str, pooled: pd.DataFrame) -> Iterator[str]:
    yield f"The algorithms are {listed(problem.algorithms)}, from {' and '.join(found.algorithm_from)}."
    names = list(problem.features)
    yield f"The feature{'s are' if len(names) > 1 else ' is'} {listed(names)}."
    inverted = " It is a rate, so higher is better." * problem.is_from_rates
    yield f"The time is {results.meaning if time == results.time else time}.{inverted}"
    if (most := pooled["count"].max()) > 1:
        yield f"Up to {most:,} rows have one name and the same parameters. As repetitions, they give their median."
    yield from results.notes
    if failures := np.isinf(pooled["max"]).sum():
        yield f"A run failed in {failures:,} of {len(pooled):,} benchmarks, which count as failed."
    if len(found.unlisted.columns):
        yield f"Instances also differ in {listed(found.unlisted)}, which the selector is not told."
    if found.dropped:
        yield f"Benchmarks are compared although they differ in {listed(found.dropped)}."
    if problem.left_out:
        yield f"Instances with a time for only one algorithm are left out: there are {problem.left_out:,}."
    counts = (~np.isnan(problem.runs[0])).sum(axis=0)
    if partial := [
        f"{problem.algorithms[one]} ({counts[one]:,})" for one in np.flatnonzero(counts < len(problem.keys))
    ]:
        yield f"Some algorithms were not timed on all {len(problem.keys):,} instances: {listed(partial)}."
    if unused := [name for name in found.others if name not in (*names, time)]:
        yield f"These columns are not used: {listed(unused)}."


def to_problem(
    results: Results, features: Sequence[str] | None, algorithm: str | None, seconds: str | None, maximize: bool | None
) -> Problem:
    """A benchmark's time is the median of its repetitions.

    A plain table's is the least, but these tools repeat some benchmarks more often, and the least of more is less.
    """
    time = key(seconds) if seconds else results.time
    each, is_from_rates = _seconds(results, time, maximize)
    found = roles.assign(results, algorithm, features)
    described = found.features
    counters = (
        [] if features or described.shape[1] == 1 else [name for name in described if is_counter(described[name], each)]
    )
    described = described.drop(columns=counters)
    instances = combinations(pd.concat([described, found.unlisted], axis=1))
    check_size(instances.max() + 1, found.algorithms.nunique(), described.shape[1])
    jobs.refuse_unshared(found.algorithms, instances, algorithm is not None, ",".join(found.algorithm_from))

    benchmarks = combinations(pd.concat([found.algorithms, instances], axis=1))
    pooled = each.groupby(benchmarks).agg(["median", "max", "count"])
    table = described.assign(algorithm=found.algorithms)
    table["seconds"] = benchmarks.map(pooled["median"].mask(np.isinf(pooled["max"]), np.inf))
    table = table[~benchmarks.duplicated()]
    if len(found.unlisted.columns):
        keys = pd.concat([described, found.unlisted], axis=1).loc[table.index]
        table["instance"] = [
            " ".join(f"{name}={value}" for name, value in row.items()) for row in keys.to_dict("records")
        ]
    problem = timing_table.to_problem(table, list(described), is_declared=True)
    if measured := [name for name in described if name in found.others]:
        refuse_hindsight(replace(problem, features=problem.features[measured]), are_listed=bool(features))
    problem = replace(problem, is_from_rates=is_from_rates, repeat_counters=tuple(counters))
    return replace(problem, reading=tuple(_reading(results, found, problem, time, pooled)))
