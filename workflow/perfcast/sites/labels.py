"""From counts by label to counts by site.

A label stands for one access at one site, after all that its parent stands for. One counter can thus serve a
whole run of code. The labels of events, and so of misses, have no parent. Label 0 stands for nothing.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from perfcast.cache.hierarchy import LabelCounts
from perfcast.cache.levels import CAUSES, FETCH, INSTRUCTION_LEVEL, KINDS, TLB, Level
from perfcast.sites.counts import ProcessCounts, Site

LABEL_FIELDS = 5
PARENT, KIND, FUNCTION, FILE, LINE = range(LABEL_FIELDS)


class Labels(NamedTuple):
    table: np.ndarray  # [label, field]
    executions: np.ndarray  # how often all that each label stands for has happened
    functions: list[tuple[str, str]]  # object and name
    files: list[str]


def _executions(table: np.ndarray, executions: np.ndarray) -> np.ndarray:
    """How often each label's own access happened."""
    totals, labels = np.zeros_like(executions), np.flatnonzero(executions)
    counts = executions[labels]
    while len(labels):
        np.add.at(totals, labels, counts)
        parents = table[labels, PARENT]
        labels, counts = parents[parents != 0], counts[parents != 0]
    return totals


def _accesses(executions: np.ndarray, misses: np.ndarray, levels: Sequence[Level]) -> np.ndarray:
    """By [site, kind, level], from the executions and each level's misses."""
    accesses, passed_on = np.zeros_like(misses), np.zeros_like(executions)
    is_fetch = np.arange(len(KINDS)) == FETCH
    for index, level in sorted(enumerate(levels), key=lambda numbered: numbered[1].is_unified):
        if level.is_unified:
            accesses[..., index], passed_on = passed_on, misses[..., index]
        else:
            accesses[..., index] = executions * (is_fetch == (level.name == INSTRUCTION_LEVEL))
            passed_on += misses[..., index] * (level.name != TLB)
    return accesses


def by_site(counts: LabelCounts, labels: Labels, levels: Sequence[Level], process: int, program: str) -> ProcessCounts:
    table, executions = labels.table, _executions(labels.table, labels.executions)
    by_label = counts.misses.reshape(len(counts.misses), -1)
    missing, cells = np.nonzero(by_label)
    run = np.flatnonzero(executions + np.bincount(missing, minlength=len(table)))  # a killed run may lack a count
    _, in_file = np.unique(table[run, FUNCTION].astype(np.int64) << 32 | table[run, FILE], return_inverse=True)
    _, examples, site_of_run = np.unique(in_file << 32 | table[run, LINE], return_index=True, return_inverse=True)
    described = table[run[examples]][:, [FUNCTION, FILE, LINE]]
    functions, files = labels.functions, labels.files
    sites = [Site._make((*functions[function], files[file], line)) for function, file, line in described.tolist()]

    rows = np.zeros(len(table), np.int64)  # of [site, kind]
    rows[run] = site_of_run * len(KINDS) + table[run, KIND]
    site_executions = np.zeros((len(sites), len(KINDS)), np.int64)
    np.add.at(site_executions.reshape(-1), rows[run], executions[run])
    misses = np.zeros((len(sites), len(KINDS), len(levels), len(CAUSES)), np.int64)
    places = rows[missing] * len(levels) * len(CAUSES) + cells
    np.add.at(misses.reshape(-1), places, by_label[missing, cells])

    used = np.flatnonzero(np.bincount(described[:, 0]))
    # In a saved trace all are used, and a copy of their timelines could take gigabytes.
    kept = slice(None) if len(used) == len(counts.timeline) else used
    return ProcessCounts(
        process,
        program,
        counts.instructions,
        counts.data_accesses,
        sites,
        _accesses(site_executions, np.einsum("sklc->skl", misses), levels),
        misses,
        [functions[function] for function in used.tolist()],
        counts.timeline[kept],
        counts.period,
        counts.curves[kept],
        counts.curve_bytes,
    )
