"""What a report shows of one process in a miss table, from one pass over it in bounded memory."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from perfcast.cache.reading import check_is_miss_table
from perfcast.cache.settings import STREAMS
from perfcast.errors import PerfcastError
from perfcast.tables import read_facts

CACHE = ["stream", "line_bytes", "cache_bytes"]
_STRETCHES = 400  # at most, into which a run is cut
_BATCH_ROWS = 2**17


class Need(NamedTuple):
    """The cache that a program needs lies between two of the simulated sizes. Either may be unknown."""

    too_small: int | None
    enough: int | None


@dataclass(frozen=True)
class Summary:
    image: dict  # the process, as the table's facts describe it
    curves: pd.DataFrame  # a row for each cache, over the whole run
    miss_ratios: pd.DataFrame  # a column for each cache, and a row for each stretch, by its first window
    rates: pd.Series  # of the series that was asked for, in each whole window
    working_sets: pd.DataFrame | None
    starts_empty: bool  # whether no skipped instructions warmed the caches

    def curve(self, stream: str, line_bytes: int) -> pd.Series:
        rows = self.curves[(self.curves.stream == stream) & (self.curves.line_bytes == line_bytes)]
        return rows.set_index("cache_bytes").miss_ratio

    def need(self, stream: str, line_bytes: int, avoidable: float) -> Need:
        """A cache is enough if it has at most `avoidable` misses an access beyond the cold ones, which any cache has.

        A flat curve shows nothing by itself: it is as flat far below a program's footprint as above it.
        """
        rows = self.curves[(self.curves.stream == stream) & (self.curves.line_bytes == line_bytes)]
        largest = rows.loc[rows.cache_bytes.idxmax()]
        if "cold_misses" in self.image:
            fewest_cold = most_cold = self.image["cold_misses"][stream][str(line_bytes)]
        else:  # format version 1, where all misses are known to be cold only if the cache never filled
            never_filled = (
                self.starts_empty and not largest.ways and 2 * largest.misses * line_bytes <= largest.cache_bytes
            )
            fewest_cold, most_cold = largest.misses * never_filled, largest.misses
        allowed = avoidable * largest.accesses
        too_small, enough = (
            rows.cache_bytes[which].tolist()
            for which in (rows.misses > most_cold + allowed, rows.misses <= fewest_cold + allowed)
        )
        return Need(max(too_small, default=None), min(enough, default=None))


def _column(batch: pa.RecordBatch, name: str) -> np.ndarray:
    if name != "stream":
        return batch[name].to_numpy()
    return np.array([*map(STREAMS.index, batch[name].dictionary.to_pylist())], np.int8).take(batch[name].indices)


def _windows(path: Path, caches: int, process: int, names: list[str]) -> Iterator[dict[str, np.ndarray]]:
    """Columns as [window, cache]. `trace` writes each window's rows together, with the caches in one order."""
    file, size = pq.ParquetFile(path, read_dictionary=["stream"]), caches * (_BATCH_ROWS // caches + 1)
    order: dict[str, np.ndarray] = {}
    rest: dict[str, np.ndarray] = {}
    for batch in file.iter_batches(size, columns=["process", "window", *CACHE, *names], use_threads=False):
        columns = {name: _column(batch, name) for name in batch.schema.names}
        if not (is_ours := columns.pop("process") == process).all():
            columns = {name: values[is_ours] for name, values in columns.items()}
        columns |= {name: np.concatenate([values, columns[name]]) for name, values in rest.items() if len(values)}
        whole = len(columns["window"]) // caches * caches
        rest = {name: values[whole:] for name, values in columns.items()}
        if whole:
            columns = {name: values[:whole].reshape(-1, caches) for name, values in columns.items()}
            order = order or {name: columns[name][0] for name in CACHE}
            if any(
                (columns[name] != first).any() for name, first in (order | {"window": columns["window"][:, :1]}).items()
            ):
                raise PerfcastError(f"{path} has had its rows moved or dropped: give the table as perfcast wrote it")
            yield columns


def _caches(path: Path) -> pd.DataFrame:
    first = next(pq.ParquetFile(path).iter_batches(_BATCH_ROWS // 8, columns=[*CACHE, "ways"]))
    return first.to_pandas().drop_duplicates().reset_index(drop=True)


def summarise(
    path: Path, process: int | None = None, series: tuple[str, int, int] | None = None, working_sets: bool = False
) -> Summary:
    """By default, of the process with most instructions. `series` is a stream, a line size and a cache size."""
    check_is_miss_table(path)
    if "processes" not in (facts := read_facts(path)):
        raise PerfcastError(f"{path} has lost the facts that perfcast stored with it: give the table as it was written")
    images = {
        traced["process"]: traced for traced in facts["processes"] if traced["instructions"] or traced["data_accesses"]
    }
    if process is not None and process not in images:
        raise PerfcastError(f"{path} has no process {process}: it has {sorted(images)}")
    image = max(images.values(), key=lambda traced: traced["instructions"]) if process is None else images[process]
    whole_windows, caches = image["instructions"] // facts["settings"]["window"], _caches(path)
    columns, step = pd.MultiIndex.from_frame(caches[CACHE]), whole_windows // _STRETCHES + 1
    wanted = [columns.get_loc(series)] if series else []
    each_stream = caches.drop_duplicates(CACHE[:2]).index

    sums, rates, sets = [], [], []
    for batch in _windows(
        path, len(caches), image["process"], ["accesses", "misses", *["working_set_bytes"] * working_sets]
    ):
        window = batch["window"][:, 0]
        starts = np.flatnonzero(np.diff(window // step, prepend=-1))
        counts = np.hstack([np.add.reduceat(batch[name], starts) for name in ("accesses", "misses")])
        sums.append(pd.DataFrame(counts, window[starts] // step * step))
        rates.append(pd.DataFrame(batch["misses"][:, wanted] / np.maximum(batch["accesses"][:, wanted], 1), window))
        if working_sets:
            sets.append(
                pd.DataFrame(batch["working_set_bytes"][:, each_stream], window, columns[each_stream].droplevel(2))
            )

    total = pd.concat(sums).groupby(level=0).sum()
    accesses, misses = np.hsplit(total.to_numpy(), 2)
    curves = caches.assign(accesses=accesses.sum(axis=0), misses=misses.sum(axis=0))
    return Summary(
        image,
        curves.assign(miss_ratio=curves.misses / curves.accesses.clip(lower=1)),
        pd.DataFrame(misses / np.maximum(accesses, 1), total.index, columns).sort_index(axis=1),
        pd.concat(rates).sum(axis=1).iloc[:whole_windows],
        pd.concat(sets).rename_axis("window") if sets else None,
        not facts["settings"]["skip_instructions"],
    )
