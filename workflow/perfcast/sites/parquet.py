"""Write a profile's three tables."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain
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

_Columns = Mapping[str, np.ndarray | Coded]
_FUNCTIONS_AT_ONCE = 2**14  # Each may have hundreds of rows, and a saved trace has one for each instruction.


def _batch(columns: _Columns) -> pa.RecordBatch:
    arrays = [labels(*column) if isinstance(column, Coded) else integers(column) for column in columns.values()]
    return pa.RecordBatch.from_arrays(arrays, names=[*columns])


def _write(path: Path, parts: Iterable[_Columns]) -> None:
    batches = map(_batch, parts)
    first = next(batches)
    # Without Arrow's own schema, names are read back as plain strings.
    with pq.ParquetWriter(
        path,
        first.schema,
        compression="snappy",
        use_dictionary=[field.name for field in first.schema if pa.types.is_dictionary(field.type)],
        write_statistics=False,
        store_schema=False,
        memory_pool=QUICK_MEMORY,
    ) as writer:
        for batch in chain([first], batches):
            writer.write_batch(batch)
        writer.add_key_value_metadata({FACTS_KEY: json.dumps({"format_version": file_names.FORMAT_VERSION})})


def _level_names(counts: RunCounts, codes: np.ndarray) -> Coded:
    return Coded(codes, [level.name for level in counts.levels])


def write_sites(path: Path, counts: RunCounts, sites: FlatSites) -> None:
    """A row for each kind of access that a site made at a level."""
    cells = np.flatnonzero(sites.accesses != 0)
    site, kind, level = np.unravel_index(cells, sites.accesses.shape)
    causes = [sites.misses.reshape(-1, len(CAUSES))[:, cause][cells] for cause in range(len(CAUSES))]
    columns: _Columns = {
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
    }
    _write(path, [columns])


def _in_parts(counts: RunCounts) -> Iterator[RunCounts]:
    """Each has some of the functions, with their timelines and curves."""
    if sum(len(image.functions) for image in counts.processes) <= _FUNCTIONS_AT_ONCE:
        yield counts
        return
    for image in counts.processes:
        for start in range(0, len(image.functions), _FUNCTIONS_AT_ONCE):
            at = slice(start, start + _FUNCTIONS_AT_ONCE)
            part = replace(image, functions=image.functions[at], timeline=image.timeline[at], curves=image.curves[at])
            yield replace(counts, processes=[part])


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
    _write(path, map(_timeline, _in_parts(counts)))


def _timeline(counts: RunCounts) -> _Columns:
    functions, periods, levels, misses = [], [], [], []
    for image in counts.processes:
        cells = np.flatnonzero(image.timeline != 0)
        function, period, level = np.unravel_index(cells, image.timeline.shape)
        functions.append(function)
        periods.append(period)
        levels.append(level)
        misses.append(image.timeline[function, period, level])
    level_names = _level_names(counts, joined(levels))
    return _functions(counts, functions) | {"period": joined(periods), "level": level_names, "misses": joined(misses)}


def write_curves(path: Path, counts: RunCounts) -> None:
    """A row for each size, for each function whose data missed at any."""
    _write(path, map(_curves, _in_parts(counts)))


def _curves(counts: RunCounts) -> _Columns:
    functions, sizes, misses = [], [], []
    for image in counts.processes:
        missing = np.flatnonzero(image.curves.any(axis=1))
        functions.append(np.repeat(missing, len(image.curve_bytes)))
        sizes.append(np.tile(image.curve_bytes, len(missing)))
        misses.append(image.curves[missing].ravel())
    return _functions(counts, functions) | {"cache_bytes": joined(sizes), "misses": joined(misses)}
