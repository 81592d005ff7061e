"""Counts as a run might give them, for testing what is done with them afterwards."""

import numpy as np

from perfcast.cache.levels import CAUSES, FETCH, KINDS, READ, Level
from perfcast.sites.counts import ProcessCounts, RunCounts, Site
from perfcast.sites.writer import writing_data

I1, D1, L2 = Level("I1", 32768, 8, 64), Level("D1", 49152, 12, 64), Level("L2", 2**20, 16, 64)
LEVELS = (I1, D1, L2, Level("DTLB", 64 * 4096, 0, 4096))
PERIODS, SIZES = 5, 4


def image(sites, accesses, misses, process=0, rng=None):
    functions = [*dict.fromkeys(site[:2] for site in sites)]
    rng = rng or np.random.default_rng(0)
    timeline = rng.integers(3, size=(len(functions), PERIODS, accesses.shape[2]))
    curves = rng.integers(2, size=(len(functions), 1)) * rng.integers(9, size=(len(functions), SIZES))
    instructions, data = accesses[:, FETCH].max(axis=1).sum(), accesses[:, READ:].max(axis=2).sum()
    sizes = 32768 << np.arange(SIZES)
    return ProcessCounts(
        process, "program", instructions, data, sites, accesses, misses, functions, timeline, 1000, curves, sizes
    )


def random_image(sites, process=0, levels=LEVELS):
    """A quarter of its sites make no access of a given kind."""
    rng = np.random.default_rng(process)
    sees = [[level.is_unified or (level.name == "I1") == (kind == "fetch") for level in levels] for kind in KINDS]
    is_seen = np.array(sees) & (rng.random((len(sites), len(KINDS), 1)) < 0.75)
    misses = rng.integers(100, size=(*is_seen.shape, len(CAUSES))) * is_seen[..., None]
    return image(sites, misses.sum(axis=3) + rng.integers(1, 10**10, is_seen.shape) * is_seen, misses, process, rng)


def run(*images, levels=LEVELS, **facts):
    return RunCounts(levels, [*images], {"stopped": None, "seconds": 1.0} | facts)


def store_reads(folder, conflicts, levels=(D1,), reads=10**6, process=0, line=1, **facts):
    """A profile in which each object and function makes `reads` reads, with this many conflict misses at each level."""
    sites = [Site(*function, "a.c", line) for function in conflicts]
    accesses = np.zeros((len(sites), len(KINDS), len(levels)), np.int64)
    misses = np.zeros((*accesses.shape, len(CAUSES)), np.int64)
    accesses[:, READ] = [reads * (level.name != "I1") for level in levels]
    misses[:, READ, :, CAUSES.index("conflict")] = np.reshape([*conflicts.values()], (len(sites), -1))
    folder.mkdir()
    with writing_data(folder, run(image(sites, accesses, misses, process), levels=levels, **facts), "program"):
        return folder
