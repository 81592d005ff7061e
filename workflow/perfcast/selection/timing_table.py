"""A timing table, one row a trial, as a selection problem."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from perfcast.errors import PerfcastError
from perfcast.selection import times
from perfcast.selection.hindsight import refuse_hindsight
from perfcast.selection.problem import Problem, check_size
from perfcast.selection.repeats import is_counter
from perfcast.tables import read_facts
from perfcast.user_input import user_table
from perfcast.user_input.user_table import is_missing, labels, numbers, refuse_first, spellings

REQUIRED = ("algorithm", "seconds")
NOT_FEATURES = (*REQUIRED, "instance", "trial", "process", "split", "fold", "status")
_MOST_PROCESSES = 2
_MOSTLY = 0.9
_UNLIKE = np.log(1.25)  # by which two spellings' times differ, if they are different things


def read(
    path: Path,
    listed: Sequence[str] | None = None,
    algorithm: str | None = None,
    seconds: Sequence[str] | None = None,
    maximize: bool | None = None,
) -> Problem:
    """Several columns of `seconds` are each named after an algorithm."""
    results = {user_table.key(name): name.strip() for name in seconds or ["seconds"]}
    named = [*results] if len(results) > 1 else [user_table.key(algorithm or "algorithm"), *results]
    fix = ".\nName yours with --algorithm and --seconds, or list each algorithm's own column in --seconds"
    table = user_table.read(path, named, fix)
    if clashing := [name for name in REQUIRED if name in table and name not in named]:
        raise PerfcastError(f"another column was named for {clashing[0]}: rename or drop this one")
    # The workflow's tables hold declared parameters, spelt as the config spells them.
    facts = read_facts(path) if path.suffix.lower() in user_table.PARQUET else {}
    is_declared = "identities" in facts
    units = None if is_declared else times.unit_column(table, [*map(user_table.key, listed or ())])
    named += [] if units is None else [str(units.name)]
    columns, is_from_rates = times.as_seconds(table, [*results], units, maximize)
    if len(results) > 1:
        rest = table.drop(columns=named)
        table = pd.concat(
            rest.assign(algorithm=name, seconds=column).set_axis(rest.index.astype(str) + f" ({column.name})")
            for name, column in zip(results.values(), columns, strict=True)
        )
    else:
        table = table.drop(columns=named).assign(algorithm=table[named[0]], seconds=columns[0])
    problem = replace(to_problem(table, listed, is_declared), is_from_rates=is_from_rates, measured_on=_machine(facts))
    if not is_declared:
        refuse_hindsight(problem, are_listed=listed is not None)
    return problem


def _machine(facts: dict[str, Any]) -> str | None:
    if not (machine := facts.get("machine")):
        return None
    return f"{machine['cpu']}, {machine['threads']} thread{'s' * (machine['threads'] != 1)}"


def _numbers_if_any(column: pd.Series) -> pd.Series | None:
    """None for a column of labels. A slip among numbers is refused, lest it turn them all into labels."""
    values, missing = numbers(column), is_missing(column)
    is_word = values.isna() & ~missing
    if is_word.any() and is_word.sum() >= 0.2 * (~missing).sum():
        return None  # among labels, "none" is as good a label as any
    refuse_first(is_word, column, "is not a number, as the column's other values are")
    return values.mask(np.isinf(values))


def _values(column: pd.Series) -> pd.Series:
    return labels(column) if (values := _numbers_if_any(column)) is None else values


def _labels_of_things(column: pd.Series, others: dict[str, pd.Series], seconds: pd.Series) -> pd.Series:
    """Two spellings, such as -b and -B, are different things if the table times them side by side.

    That is so if each has a full set of rows of its own, or if they share instances and take clearly different times.
    """

    @cache
    def trials() -> pd.DataFrame:
        alike = [values if pd.api.types.is_numeric_dtype(values) else labels(values) for values in others.values()]
        settings = seconds.groupby(alike, dropna=False).ngroup()
        return np.log(seconds).groupby([spellings(column), settings], observed=True).agg(["size", "min"])

    def are_apart(one: str, other: str) -> bool:
        first, second = trials().loc[one].align(trials().loc[other])
        changes = (first["min"] - second["min"]).dropna()
        is_full = (first["size"] == second["size"]).mean() >= _MOSTLY
        return len(changes) > 1 and bool(is_full or changes.abs().median() > _UNLIKE)

    return labels(column, are_apart)


def _columns(table: pd.DataFrame, names: list[str], is_declared: bool) -> pd.DataFrame:
    """The algorithm and the features, each as numbers or labels."""
    parsed = {name: _numbers_if_any(table[name]) for name in names} | {"algorithm": None}
    columns = {name: table[name] if values is None else values for name, values in parsed.items()}
    for name in sorted(name for name, values in parsed.items() if values is None):
        others = {other: values for other, values in columns.items() if other != name}
        others |= {"instance": table["instance"]} if "instance" in table else {}
        columns[name] = (
            table[name].astype("str") if is_declared else _labels_of_things(table[name], others, table.seconds)
        )
    return pd.DataFrame(columns, copy=False)


def _feature_names(table: pd.DataFrame, listed: Sequence[str] | None) -> list[str]:
    if listed is None:
        return [name for name in table if name not in NOT_FEATURES and not is_missing(table[name]).all()]
    names = list(dict.fromkeys(map(user_table.key, listed)))
    if wrong := [name for name in names if name not in table or name in REQUIRED]:
        raise PerfcastError(f"{wrong[0]} can't be a feature. The columns are {', '.join(table.columns)}")
    return names


def _one_each(column: pd.Series, instances: pd.Series, fix: str) -> pd.Series:
    """Each instance's value, which all of its rows that have one must share."""
    first = column.groupby(instances).transform("first")
    refuse_first(column.notna() & (column != first), column, f"differs from an earlier row of the same instance: {fix}")
    return column.groupby(instances).first()


def _folds(table: pd.DataFrame, instances: pd.Series) -> np.ndarray | None:
    name = next((name for name in ("split", "fold") if name in table), None)
    if name is None:
        return None
    parts = labels(table[name]).str.lower() if name == "split" else _values(table[name])
    refuse_first(parts.isna(), table[name], "is empty")
    if name == "split":
        refuse_first(~parts.isin(["train", "test"]), table[name], "is neither train nor test")
    parts = _one_each(parts, instances, "an instance can't be both trained on and held out")
    if parts.nunique() < 2:
        raise PerfcastError(f"{name} is {parts.iloc[0]} in every row, which leaves nothing to train or test on")
    return np.where(parts == "test", 0, -1) if name == "split" else pd.factorize(parts, sort=True)[0]


def to_problem(table: pd.DataFrame, listed: Sequence[str] | None = None, is_declared: bool = False) -> Problem:
    """`seconds` must be numbers. An instance's time is its best trial's. The order of rows changes nothing."""
    names = _feature_names(table, listed)
    counters = (
        []
        if listed or is_declared or len(names) == 1
        else [name for name in names if is_counter(table[name], table.seconds)]
    )
    if not (names := [name for name in names if name not in counters]):
        raise PerfcastError("the table has no feature: add a column that describes each instance, such as its size")
    refuse_first(
        spellings(table["algorithm"]).isna(), table["algorithm"], "is empty: delete the row if it is a note or a total"
    )
    keys = features = _columns(table, names, is_declared)
    codes, distinct = pd.factorize(features.pop("algorithm"), sort=True)
    if "instance" in table:
        is_text = pd.api.types.is_string_dtype(table["instance"])
        keys = table[["instance"]].assign(instance=table["instance"].str.strip() if is_text else table["instance"])
        refuse_first(keys.instance.isna() | (keys.instance == ""), table["instance"], "is empty")
    instances = keys.groupby(sorted(keys), dropna=False).ngroup()
    check_size(instances.max() + 1, len(distinct), len(names))

    processes = pd.factorize(_values(table["process"]), sort=True)[0] if "process" in table else np.zeros(1, int)
    runs = np.full((min(processes.max(initial=0) + 1, _MOST_PROCESSES), instances.max() + 1, len(distinct)), np.nan)
    np.fmin.at(runs, (processes % len(runs), instances, codes), table["seconds"])
    compared = np.flatnonzero((~np.isnan(runs)).any(axis=0).sum(axis=1) > 1)
    if len(compared) < len(runs[0]) / 2:
        raise PerfcastError(
            f"most instances have a time for one algorithm only. If a column among {', '.join(names)[:200]}"
            " describes a run and not its instance, list the real features with --features. If an algorithm was too"
            " slow to time, give it the time `timeout`"
        )
    fix = "if it isn't a feature, list those that are with --features"
    each = {name: _one_each(features[name], instances, fix) for name in names}
    problem = Problem(
        keys.groupby(instances).first(),
        pd.DataFrame(
            {name: column if column.dtype == float else column.astype(object) for name, column in each.items()}
        ),
        list(distinct),
        runs,
        left_out=len(runs[0]) - len(compared),
        repeat_counters=tuple(counters),
    )
    folds = _folds(table, instances)
    return problem.take(compared, None if folds is None else folds[compared])
