"""The page's tables of functions, lines and processes. Each has a bounded number of rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np

from perfcast.cache.levels import CAUSES, KINDS
from perfcast.report.page.text import printable
from perfcast.report.sites import wording
from perfcast.report.sites.advice import main_cause
from perfcast.report.sites.ranking import Ranking, largest, sum_by

FUNCTIONS, LINES, PROCESSES = 50, 100, 20
LEADERS = 10  # Each column's largest values are listed too, so that sorting by it shows the true worst.
_FULL_NAME_WIDTH = 1000
_PLURALS = dict(zip(KINDS, ("Fetches", "Reads", "Writes"), strict=True))


class Row(NamedTuple):
    number: int
    function: str
    location: str
    full_name: str
    cost: int
    share: str
    cause: str
    counts: list[int]


@dataclass
class Table:
    rows: list[Row]
    missing: int  # how many functions or lines have a miss, listed or not

    @property
    def is_partial(self) -> bool:
        return sum(row.cost > 0 for row in self.rows) < self.missing


class Columns:
    """The columns that the tables share: misses by level and kind, then accesses by kind, where the run has any."""

    def __init__(self, ranking: Ranking) -> None:
        self.ranking = ranking
        self.cells = np.argwhere(ranking.accesses.T).tolist()  # level and kind
        self.kinds = np.flatnonzero(ranking.accesses.any(1)).tolist()
        self.groups = [
            (f"{printable(ranking.levels[level].name)} misses", [_PLURALS[KINDS[kind]] for _, kind in cells])
            for level, cells in groupby(self.cells, lambda cell: cell[0])
        ] + [("Accesses", [_PLURALS[KINDS[kind]] for kind in self.kinds])]
        by_entry = np.concatenate([self._of(process.misses, process.accesses) for process in ranking.processes], axis=1)
        is_merged = len(ranking.processes) > 1
        self.by_site = _summed(ranking.site_of_entry, by_entry, len(ranking.sites)) if is_merged else by_entry

    def _of(self, misses: np.ndarray, accesses: np.ndarray) -> np.ndarray:
        """As [column, site]. The cost of each cause comes before the columns that are shown."""
        found = np.zeros((len(CAUSES) + len(self.cells) + len(self.kinds), len(misses)), np.int64)
        for column, (level, kind) in enumerate(self.cells, len(CAUSES)):
            by_cause = misses[:, kind, level].T.astype(np.int64, order="C")
            found[column] = by_cause.sum(0)
            found[: len(CAUSES)] += by_cause * self.ranking.weights[level]
        for column, kind in enumerate(self.kinds, len(CAUSES) + len(self.cells)):
            found[column] = accesses[:, kind, self.ranking.accesses[kind].argmax()]
        return found

    def by_level(self, counts: list[int]) -> list[int]:
        """A row's misses, with the kinds added together."""
        totals = [0] * len(self.ranking.levels)
        for (level, _), count in zip(self.cells, counts, strict=False):
            totals[level] += count
        return totals

    def functions(self) -> Table:
        ranking = self.ranking
        counts = _summed(ranking.function_of_site, self.by_site, len(ranking.functions))
        rows = []
        for number in _listed(ranking.function_costs, counts, FUNCTIONS):
            path, function = ranking.functions[number]
            rows.append(self.row(number, function, wording.object_name(path, function), path, counts[:, number]))
        return Table(rows, int(np.count_nonzero(ranking.function_costs)))

    def lines(self) -> Table:
        rows = []
        for number in _listed(self.ranking.site_costs, self.by_site, LINES):
            site = self.ranking.sites[number]
            path = site.file or site.object
            rows.append(self.row(number, site.function, wording.location(site), path, self.by_site[:, number]))
        return Table(rows, int(np.count_nonzero(self.ranking.site_costs)))

    def row(self, number: int, function: str, location: str, path: str, values: np.ndarray) -> Row:
        costs, counts = values[: len(CAUSES)].tolist(), values[len(CAUSES) :].tolist()
        return Row(
            number=number,
            function=wording.function_name(function),
            location=location,
            full_name=full_name(function, path),
            cost=sum(costs),
            share=wording.share(sum(costs), self.ranking.cost),
            cause=main_cause(costs),
            counts=counts,
        )


def full_name(function: str, path: str) -> str:
    return "\n".join(wording.elided(name, _FULL_NAME_WIDTH) for name in (function, path) if name)


def _summed(groups: np.ndarray, columns: np.ndarray, count: int) -> np.ndarray:
    return np.stack([sum_by(groups, column, count) for column in columns])


def _listed(costs: np.ndarray, counts: np.ndarray, limit: int) -> list[int]:
    leaders = [largest(column, LEADERS) for column in counts[len(CAUSES) :]]
    numbers = np.array(sorted(set(np.concatenate([largest(costs, limit), *leaders]).tolist())))
    return numbers[np.argsort(-costs[numbers], kind="stable")].tolist()


def processes(ranking: Ranking) -> Iterator[Row]:
    """The counts are instructions, data accesses and each level's misses."""
    for number in largest(ranking.process_costs, PROCESSES).tolist():
        process, cost = ranking.processes[number], int(ranking.process_costs[number])
        misses = process.misses.sum(0, np.int64)
        yield Row(
            number=number,
            function=wording.base_name(process.program),
            location=f"process {process.process}",
            full_name=full_name("", process.program),
            cost=cost,
            share=wording.share(cost, ranking.cost),
            cause=main_cause(ranking.cause_costs(misses).tolist()),
            counts=[process.instructions, process.data_accesses, *misses.sum((0, 2)).tolist()],
        )
