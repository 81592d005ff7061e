"""What a miss table holds about each window beside one series: the misses of other caches, and which code ran."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
from scipy.sparse import coo_array

from perfcast.cache.reading import code_mix, miss_rates, whole_windows
from perfcast.errors import reading_stored
from perfcast.forecast.series import BINS, Context, to_levels
from perfcast.forecast.settings import SeriesSettings

_CACHE = ["stream", "line_bytes", "cache_bytes"]
_SMALLEST, _LARGEST = 1 / 8, 512  # of the caches that are read, as multiples of the series' own
_FEW_MISSES = 100  # is added to each count, so that a handful of misses doesn't look like a large change
_ACCESSES_WEIGHT = 4  # as their number changes far less than that of misses
_CODE_COLUMNS = 32
_CODE_SCALE = 20  # puts two windows that have no function in common about 28 bins apart


def _in_bins(counts: np.ndarray) -> np.ndarray:
    return np.log10(counts + _FEW_MISSES) * BINS / 6


def _chosen_caches(caches: pd.DataFrame, which: SeriesSettings) -> pd.MultiIndex:
    """Each is at least twice the size of the one before. Unified caches add little to the two that they join."""
    chosen = []
    for (stream, line_bytes), sizes in caches.astype({"stream": str}).groupby(_CACHE[:2]).cache_bytes:
        least, most = (1, 1) if stream == "both" != which.stream else (_SMALLEST, _LARGEST)
        for size in sorted(sizes):
            if least * which.cache_bytes <= size <= most * which.cache_bytes:
                chosen.append((stream, line_bytes, size))
                least = 2 * size / which.cache_bytes
    return pd.MultiIndex.from_tuples(chosen)


def _misses(path: Path, process: int, windows: pd.Index, which: SeriesSettings) -> np.ndarray:
    """As [window, cache], with the data accesses last. The table is read in batches, as it may be far larger."""
    first = pd.read_parquet(path, columns=_CACHE, filters=[("process", "==", process), ("window", "==", windows[0])])
    caches = _chosen_caches(first, which)
    found = np.zeros((len(windows), len(caches) + 1), np.float32)
    columns = ["process", "window", "accesses", "misses", *_CACHE]
    for batch in pq.ParquetFile(path, read_dictionary=["stream"]).iter_batches(2**20, columns=columns):
        rows = batch.to_pandas()
        places, cache = windows.get_indexer(rows.window), caches.get_indexer(pd.MultiIndex.from_frame(rows[_CACHE]))
        is_wanted = (rows.process == process).to_numpy() & (places >= 0) & (cache >= 0)
        found[places[is_wanted], cache[is_wanted]] = _in_bins(rows.misses.to_numpy()[is_wanted])
        is_wanted &= (rows.stream == "data").to_numpy() & (rows.line_bytes == which.line_bytes).to_numpy()
        found[places[is_wanted], -1] = _ACCESSES_WEIGHT * _in_bins(rows.accesses.to_numpy()[is_wanted])
    return found


def _signs(names: pd.Index) -> np.ndarray:
    """For each name, a row of 1 and -1 that looks random and depends on that name alone."""
    digests = b"".join(hashlib.blake2b(name.encode(), digest_size=_CODE_COLUMNS // 8).digest() for name in names)
    return np.unpackbits(np.frombuffer(digests, np.uint8)).reshape(-1, _CODE_COLUMNS) * 2.0 - 1


def _code(mix: pd.DataFrame | None, windows: pd.Index) -> np.ndarray:
    """A random projection, which keeps the Hellinger distance between two windows' mixes of functions."""
    if mix is None:
        return np.zeros((len(windows), 0), np.float32)
    mix = mix[mix.window.isin(windows)]
    objects, functions = mix.object.cat, mix.function.cat
    places, pairs = pd.factorize(objects.codes.astype(np.int64) * len(functions.categories) + functions.codes)
    object_places, function_places = np.divmod(pairs, len(functions.categories))
    signs = _signs(objects.categories)[object_places] * _signs("f" + functions.categories)[function_places]
    roots = coo_array((np.sqrt(mix.share), (windows.get_indexer(mix.window), places)), (len(windows), len(pairs)))
    return (roots @ signs * _CODE_SCALE).astype(np.float32)


def read_context(path: Path, which: SeriesSettings) -> Context:
    """With a row for each window of that series."""
    rows = whole_windows(path, **which.model_dump())
    process, windows = int(rows.process.iloc[0]), pd.Index(rows.window)
    with reading_stored(path):
        misses = _misses(path, process, windows, which)
    return Context(misses, _code(code_mix(path, process), windows))


def read_siblings(path: Path, which: SeriesSettings, line_bytes: Iterable[int]) -> Context:
    """A smaller context: the series with the same size of cache, at these line sizes."""
    levels = [
        to_levels(miss_rates(path, **each.model_dump()).to_numpy()) for each in (which, *which.siblings(line_bytes))
    ]
    return Context.none(len(levels[0]))._replace(misses=np.column_stack(levels))
