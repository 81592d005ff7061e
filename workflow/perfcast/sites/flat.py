"""The sites of all a run's processes as columns, from which its files are written."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from perfcast.sites.counts import RunCounts


class Coded(NamedTuple):
    """A column of names, whose rows are `names[code]`."""

    codes: np.ndarray
    names: list[str]

    def at(self, rows: np.ndarray) -> Coded:
        return Coded(self.codes[rows], self.names)


class FlatSites(NamedTuple):
    process: np.ndarray
    object: Coded
    function: Coded
    file: Coded
    line: np.ndarray
    accesses: np.ndarray  # [site, kind, level]
    misses: np.ndarray  # [site, kind, level, cause]


def coded(names: Sequence[str]) -> Coded:
    codes = {name: code for code, name in enumerate(dict.fromkeys(names))}
    return Coded(np.fromiter(map(codes.__getitem__, names), np.int32, len(names)), [*codes])


def joined(arrays: Sequence[np.ndarray]) -> np.ndarray:
    """As 64-bit integers. One process's are not copied."""
    return (arrays[0] if len(arrays) == 1 else np.concatenate(arrays)).astype(np.int64, copy=False)


def flattened(counts: RunCounts) -> FlatSites:
    sites = [site for image in counts.processes for site in image.sites]
    return FlatSites(
        joined([np.full(len(image.sites), image.process) for image in counts.processes]),
        coded([site.object for site in sites]),
        coded([site.function for site in sites]),
        coded([site.file for site in sites]),
        np.array([site.line for site in sites], np.int64),
        joined([image.accesses for image in counts.processes]),
        joined([image.misses for image in counts.processes]),
    )
