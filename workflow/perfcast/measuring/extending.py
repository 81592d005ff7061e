"""Add algorithms to a shard that is already measured: time them beside one old one, which shows any drift."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from perfcast.dependencies.comparison import Comparison
from perfcast.dependencies.record import Record, read_private, read_shared
from perfcast.dependencies.survey import Survey
from perfcast.measuring.journal import Journal
from perfcast.measuring.trials import Subject, exhaustive
from perfcast.tables import read_facts

DRIFT = 0.05  # of the median instance
_FAR = 0.25  # more than noise explains, if it holds for many instances
_MANY = 0.25
_TRIAL_COLUMNS = ["algorithm", "trial", "seconds"]


class Earlier(NamedTuple):
    rows: pd.DataFrame  # of the algorithms that are still the same
    facts: dict[str, Any]
    record: Record | None  # of what those algorithms read


def _unchanged(shard: Path, algorithms: list[str], survey: Survey, comparison: Comparison) -> Record | None:
    """The shard's record, with only those of these algorithms whose dependencies are known to hold."""
    if not (shared := read_shared(shard)) or not (record := read_private(shared)):
        return None
    known = filter(record.parts.__contains__, algorithms)
    holding = [name for name in known if not any(record.changes([name], comparison, survey.writes))]
    return record._replace(parts={name: record.parts[name] for name in holding})


def find_earlier(
    output: Path, conditions: dict[str, Any], identities: dict[str, str], survey: Survey | None = None
) -> Earlier | None:
    """Of the shards that differ from `output` in their algorithms alone, the one that shares most of them.

    An algorithm whose files have changed is not the same algorithm.
    """
    found, comparison = [], Comparison(survey.environment if survey else {})
    for path in sorted(output.parent.glob(f"{output.stem.rpartition('-')[0]}-*.parquet")):
        facts, record = read_facts(path), None
        kept = [name for name, identity in identities.items() if facts["identities"].get(name) == identity]
        if survey:
            record = _unchanged(path, kept, survey, comparison)
            kept = list(record.parts) if record else []
        if kept and conditions.items() <= facts["set_up"].items():
            found.append((kept, path, facts, record))
    if not found:
        return None
    kept, path, facts, record = max(found, key=lambda candidate: len(candidate[0]))
    return Earlier(pd.read_parquet(path, filters=[("algorithm", "in", kept)]), facts, record)


def _features(rows: pd.DataFrame) -> list[str]:
    return list(rows.columns.drop(_TRIAL_COLUMNS))


def _anchor(rows: pd.DataFrame) -> str:
    """The algorithm that finished most instances and, among equals, the fastest."""
    finished = rows[np.isfinite(rows.seconds) & (rows.trial == 0)]
    merits = np.log(finished.seconds).groupby(finished.algorithm).agg(["size", "mean"])
    return min(
        [*merits.index], key=lambda name: (-merits["size"][name], merits["mean"][name]), default=rows.algorithm[0]
    )


def drift(before: pd.DataFrame, now: pd.DataFrame) -> tuple[float, bool]:
    """One algorithm's median change in time, and whether it is too much. Each side gets as many trials."""
    features = _features(before)
    both = before.merge(now, on=[*features, "trial"]).groupby(features)[["seconds_x", "seconds_y"]].min()
    changes = np.log(both.seconds_y / both.seconds_x.where(both.seconds_x < np.inf, 1e-300)).clip(-9, 9)
    changes = changes[np.isfinite(both).any(axis=1)]
    if changes.empty:
        return 0.0, True
    median = changes.median()
    return float(np.expm1(median)), bool(
        abs(median) > np.log1p(DRIFT) or (changes.abs() > np.log1p(_FAR)).mean() > _MANY
    )


def extend(subject: Subject, earlier: Earlier, journal: Journal) -> tuple[pd.DataFrame | None, dict[str, Any]]:
    """The shard with the subject's algorithms, or None if the old timings can't be kept; and what was done."""
    rows = earlier.rows
    added = [name for name in subject.algorithms if name not in set(rows.algorithm)]
    if not added:
        return rows, {}
    anchor, instances = _anchor(rows), rows[_features(rows)].drop_duplicates().to_dict("records")
    # An adaptive shard has as many trials as each race took.
    trials = int(rows.groupby([*_features(rows), "algorithm"]).size().median())
    exhaustive(subject, instances, trials, journal, [anchor, *added])
    timed = journal.table()
    change, has_drifted = drift(rows[rows.algorithm == anchor], timed[timed.algorithm == anchor])
    note = {"added": added, "beside": anchor, "drift": change, "kept": not has_drifted}
    return None if has_drifted else pd.concat([rows, timed[timed.algorithm != anchor]], ignore_index=True), note
