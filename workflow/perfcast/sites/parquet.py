"""Write a profile's three tables."""

import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from perfcast.cache.levels import CAUSES, KINDS
from perfcast.output.arrow import QUICK_MEMORY, integers, labels
from perfcast.sites import file_names
from perfcast.sites.counts import RunCounts
from perfcast.sites.flat import Coded, FlatSites, coded, joined
from perfcast.tables import FACTS_KEY


def _write(path: Path, columns: Mapping[str, np.ndarray | Coded]) -> None:
    arrays = [labels(*column) if isinstance(column, Coded) else integers(column) for column in columns.values()]
    batch = pa.RecordBatch.from_arrays(arrays, names=[*columns])
    names = [name for name, column in columns.items() if isinstance(column, Coded)]
    # Without Arrow's own schema, names are read back as plain strings.
    with pq.ParquetWriter(
        path,
        batch.schema,
        compression="snappy",
        use_dictionary=names,
        write_statistics=False,
        store_schema=False,
        memory_pool=QUICK_MEMORY,
    ) as writer:
        writer.write_batch(batch)
        writer.add_key_value_metadata({FACTS_KEY: json.dumps({"format_version": file_names.FORMAT_VERSION})})


def _level_names(counts: RunCounts, codes: np.ndarray) -> Coded:
    return Coded(codes, [level.name for level in counts.levels])


def write_sites(path: Path, counts: RunCounts, sites: FlatSites) -> None:
    """A row for each kind of access that a site made at a level."""
    cells = np.flatnonzero(sites.accesses != 0)
    site, kind, level = np.unravel_index(cells, sites.accesses.shape)
    causes = [sites.misses.reshape(-1, len(CAUSES))[:, cause][cells] for cause in range(len(CAUSES))]
    _write(
        path,
        {
            "process": sites.process[site],
            "object": sites.object.at(site),
            "function": sites.function.at(site),
            "file": sites.file.at(site),
            "line": sites.line[site],
            "kind": Coded(kind, [*KINDS]),
            "level": _level_names(counts, level),
            "accesses": sites.accesses.ravel()[cells],
            "misses": sum(causes[1:], causes[0]),
            **dict(zip(CAUSES, causes, strict=True)),
        },
    )


def _functions(counts: RunCounts, rows: list[np.ndarray]) -> dict[str, np.ndarray | Coded]:
    """The columns that name a function. `rows` has, for each process, indexes into its functions."""
    functions = [function for image in counts.processes for function in image.functions]
    sizes = [len(image.functions) for image in counts.processes]
    index = joined([start + indexes for start, indexes in zip(np.cumsum(sizes) - sizes, rows, strict=True)])
    return {
        "process": np.repeat([image.process for image in counts.processes], [*map(len, rows)]),
        "object": coded([name for name, _ in functions]).at(index),
        "function": coded([name for _, name in functions]).at(index),
    }


def write_timeline(path: Path, counts: RunCounts) -> None:
    """A row for each period in which a function missed at a level."""
    functions, periods, levels, misses = [], [], [], []
    for image in counts.processes:
        cells = np.flatnonzero(image.timeline != 0)
        function, period, level = np.unravel_index(cells, image.timeline.shape)
        functions.append(function)
        periods.append(period)
        levels.append(level)
        misses.append(image.timeline.ravel()[cells])
    level_names = _level_names(counts, joined(levels))
    _write(
        path,
        _functions(counts, functions) | {"period": joined(periods), "level": level_names, "misses": joined(misses)},
    )


def write_curves(path: Path, counts: RunCounts) -> None:
    """A row for each size, for each function whose data missed at any."""
    functions, sizes, misses = [], [], []
    for image in counts.processes:
        missing = np.flatnonzero(image.curves.any(axis=1))
        functions.append(np.repeat(missing, len(image.curve_bytes)))
        sizes.append(np.tile(image.curve_bytes, len(missing)))
        misses.append(image.curves[missing].ravel())
    _write(path, _functions(counts, functions) | {"cache_bytes": joined(sizes), "misses": joined(misses)})
