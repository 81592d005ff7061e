"""Write a profile's data files. This follows every profiled run, so it is quick, and never imports pandas."""

import json
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from perfcast import __version__
from perfcast.cache.levels import CAUSES, KINDS
from perfcast.sites import file_names, parquet
from perfcast.sites.callgrind import write_callgrind
from perfcast.sites.counts import RunCounts
from perfcast.sites.flat import FlatSites, flattened


def _totals(accesses: np.ndarray, misses: np.ndarray) -> dict[str, int]:
    """`misses` is by cause."""
    return {"accesses": int(accesses), "misses": int(misses.sum()), **dict(zip(CAUSES, misses.tolist(), strict=True))}


def _summary(counts: RunCounts, sites: FlatSites, title: str) -> dict[str, Any]:
    accesses, misses = sites.accesses.sum(axis=0), sites.misses.sum(axis=0)
    levels = [
        {
            **level._asdict(),
            "sets": level.sets,
            **_totals(accesses[:, index].sum(), misses[:, index].sum(axis=0)),
            "kinds": {name: _totals(accesses[kind, index], misses[kind, index]) for kind, name in enumerate(KINDS)},
        }
        for index, level in enumerate(counts.levels)
    ]
    processes = [
        {
            "process": int(image.process),
            "program": image.program,
            "instructions": int(image.instructions),
            "data_accesses": int(image.data_accesses),
            "period": int(image.period),
        }
        for image in counts.processes
    ]
    about = {"format_version": file_names.FORMAT_VERSION, "perfcast": __version__, "title": title}
    return about | {"levels": levels, "processes": processes} | counts.facts


@contextmanager
def writing_data(folder: Path, counts: RunCounts, title: str) -> Iterator[None]:
    """Writes all of a profile's files but its report, some of them while the block runs."""
    with ThreadPoolExecutor(2) as threads:  # Arrow and NumPy do most of the work, outside Python's lock
        tables = [
            threads.submit(parquet.write_curves, folder / file_names.CURVES, counts),
            threads.submit(parquet.write_timeline, folder / file_names.TIMELINE, counts),
        ]
        sites = flattened(counts)
        tables.append(threads.submit(parquet.write_sites, folder / file_names.SITES, counts, sites))
        write_callgrind(folder / file_names.CALLGRIND, counts, sites, title)
        (folder / file_names.SUMMARY).write_text(json.dumps(_summary(counts, sites, title), indent=1) + "\n")
        yield
        for table in tables:
            table.result()
