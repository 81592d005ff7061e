"""What each site and function costs, over all processes. A cost is a number of weighted misses, and is not a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from operator import itemgetter

import numpy as np

from perfcast.cache.levels import CAUSES, KINDS, Level
from perfcast.report.page.text import printable
from perfcast.report.sites.wording import listed
from perfcast.sites.counts import ProcessCounts, RunCounts, Site

# KCachegrind's estimate also counts a miss in the last level as ten in the first.
LAST_LEVEL_WEIGHT = 10


def weights(levels: Sequence[Level]) -> np.ndarray:
    """1 for I1, D1 and DTLB. The unified levels rise from there by equal factors."""
    is_unified = np.array([level.is_unified for level in levels])
    depth = is_unified.cumsum() * is_unified / max(is_unified.sum(), 1)
    return np.rint(LAST_LEVEL_WEIGHT**depth).astype(np.int64)


def rule(levels: Sequence[Level]) -> str:
    names: dict[int, list[str]] = {}
    for level, weight in zip(levels, weights(levels).tolist(), strict=True):
        names.setdefault(weight, []).append(printable(level.name))
    parts = [f"{weight} in {listed(names[weight], 'or')}" for weight in sorted(names)]
    return f"Places are ranked by weighted misses: a miss counts {listed(parts)}. This is a rule of thumb, not a time."


def largest(values: np.ndarray, count: int) -> np.ndarray:
    """The indices of the largest positive values, largest first. Of equal values, the earlier comes first."""
    found = np.flatnonzero(values)
    if len(found) > count:
        kept = values[found]
        found = found[kept >= np.partition(kept, -count)[-count]]
    return found[np.argsort(-values[found], kind="stable")[:count]]


def sum_by(groups: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """Exact while the sums are below 2**53."""
    return np.bincount(groups, values, count).astype(np.int64)


def _joined(arrays: list[np.ndarray]) -> np.ndarray:
    return np.concatenate([np.zeros(0, np.int64), *arrays])


@dataclass
class Code:
    """A site or a function. Curves and timelines are of one process, so the one where it costs most stands for all."""

    site: Site  # for a function, it has no file or line
    misses: np.ndarray  # [kind, level, cause], over all processes
    cost: int
    processes: int  # in which it misses
    process: ProcessCounts
    function: int  # among those of `process`
    process_misses: np.ndarray  # [kind, level, cause], in `process`
    function_misses: np.ndarray  # likewise, of its whole function
    function_accesses: np.ndarray  # [kind, level], likewise


class Ranking:
    """The distinct sites and functions of a run. An entry is one site in one process."""

    def __init__(self, counts: RunCounts) -> None:
        self.levels, self.processes = counts.levels, counts.processes
        self.weights = weights(self.levels)
        self.sites, self.site_of_entry = self._distinct_sites()
        self.functions = list(dict.fromkeys(chain.from_iterable(process.functions for process in self.processes)))
        numbers = {function: number for number, function in enumerate(self.functions)}
        keys = map(itemgetter(0, 1), self.sites)
        self.function_of_site = np.fromiter(map(numbers.__getitem__, keys), np.int64, len(self.sites))
        self._function_of_entry = self.function_of_site[self.site_of_entry]
        lengths = [len(process.sites) for process in self.processes]
        self._first_entries = np.cumsum([0, *lengths])
        self._process_of_entry = np.repeat(np.arange(len(lengths)), lengths)

        self.accesses = np.zeros((len(KINDS), len(self.levels)), np.int64)
        self.misses = np.zeros((*self.accesses.shape, len(CAUSES)), np.int64)
        cell_weights = np.broadcast_to(self.weights[:, None], self.misses.shape).ravel()
        entry_costs = []
        for process in self.processes:
            misses = process.misses.astype(np.int64, copy=False)
            self.accesses += process.accesses.sum(0, np.int64)
            self.misses += misses.sum(0)
            entry_costs.append(misses.reshape(-1, len(cell_weights)) @ cell_weights)
        self._entry_costs = _joined(entry_costs)
        self.site_costs = sum_by(self.site_of_entry, self._entry_costs, len(self.sites))
        self.function_costs = sum_by(self.function_of_site, self.site_costs, len(self.functions))
        self.process_costs = sum_by(self._process_of_entry, self._entry_costs, len(self.processes))
        self.cost = int(self.site_costs.sum())

    def _distinct_sites(self) -> tuple[list[Site], np.ndarray]:
        if len(self.processes) == 1:
            return self.processes[0].sites, np.arange(len(self.processes[0].sites))
        numbers: dict[Site, int] = {}
        found = [numbers.setdefault(site, len(numbers)) for process in self.processes for site in process.sites]
        return list(numbers), np.array(found, np.int64)

    def cause_costs(self, misses: np.ndarray) -> np.ndarray:
        """From misses as [kind, level, cause]."""
        return self.weights @ misses.sum(0)

    def site(self, number: int) -> Code:
        """The site must have a miss."""
        return self._code(self.sites[number], self.site_of_entry == number, self.function_of_site[number])

    def function(self, number: int) -> Code:
        """The function must have a miss."""
        return self._code(Site(*self.functions[number], "", 0), self._function_of_entry == number, number)

    def _code(self, site: Site, is_member: np.ndarray, function: int) -> Code:
        entries = np.flatnonzero(is_member)
        costs = sum_by(self._process_of_entry[entries], self._entry_costs[entries], len(self.processes))
        misses = {
            number: self.processes[number].misses[is_member[self._entries(number)]].sum(0, np.int64)
            for number in np.flatnonzero(costs).tolist()
        }
        worst = int(costs.argmax())
        process = self.processes[worst]
        in_function = np.flatnonzero(self._function_of_entry[self._entries(worst)] == function)
        return Code(
            site=site,
            misses=np.sum(list(misses.values()), axis=0),
            cost=int(costs.sum()),
            processes=len(misses),
            process=process,
            function=process.functions.index(self.functions[function]),
            process_misses=misses[worst],
            function_misses=process.misses[in_function].sum(0, np.int64),
            function_accesses=process.accesses[in_function].sum(0, np.int64),
        )

    def _entries(self, process: int) -> slice:
        return slice(*self._first_entries[process : process + 2])
