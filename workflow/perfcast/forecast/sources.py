"""Series from miss tables, or from a user's own table of miss rates."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from perfcast.cache.reading import miss_rates
from perfcast.cache.settings import STREAMS
from perfcast.errors import PerfcastError, naming
from perfcast.forecast.series import MIN_WINDOWS, Series
from perfcast.forecast.settings import SeriesSettings, Split
from perfcast.user_input import user_table
from perfcast.user_input.user_table import refuse_first

MAX_WINDOWS = 5 * 10**6


def check_rates(column: pd.Series) -> pd.Series:
    rates = user_table.numbers(column)
    refuse_first(user_table.is_missing(column), column, "is a gap: fill it, or split the series in two")
    refuse_first(rates.isna(), column, "is not a plain number")
    refuse_first(~rates.between(0, 1), column, "is outside [0, 1]: give misses per access, not a percentage or a count")
    return rates


def _series_names(column: pd.Series, windows: pd.Series | None) -> pd.Series:
    """Two spellings, such as zstd -b and zstd -B, are two series if they share windows or are equally long."""

    def are_apart(*pair: str) -> bool:
        first, second = (user_table.spellings(column) == spelling for spelling in pair)
        if windows is None:
            return first.sum() == second.sum() >= MIN_WINDOWS
        return windows[first].isin(windows[second]).any()

    return user_table.labels(column, are_apart)


def _user_rates(path: Path) -> dict[str, np.ndarray]:
    table = user_table.read(path, ["miss_rate"])
    windows = user_table.numbers(table["window"]) if "window" in table else None
    names = _series_names(table["series"], windows) if "series" in table else pd.Series(path.stem, table.index)
    refuse_first(names.isna(), table.get("series"), "is empty: delete the row if it is a note or a total")
    found = {}
    for name, rows in table.groupby(names, sort=False):
        with naming(f"series {name}"):
            if windows is not None:
                refuse_first(windows[rows.index].isna(), rows["window"], "is not a number")
                order = windows[rows.index].sort_values(kind="stable")
                refuse_first(order.diff().fillna(1) != 1, rows["window"], "leaves a gap, or repeats a window")
                rows = rows.loc[order.index]
            found[name] = check_rates(rows["miss_rate"]).to_numpy()
    return found


def _is_miss_table(path: Path) -> bool:
    return path.suffix.lower() in user_table.PARQUET and "cache_bytes" in pq.read_schema(path).names


def read_rates(paths: Sequence[Path], which: SeriesSettings) -> dict[str, np.ndarray]:
    """A miss table gives one series, named after its file. Any other table gives those that it names."""
    found: list[tuple[str, np.ndarray]] = []
    for path in paths:
        with naming(path.name), user_table.whole_parquet():
            is_miss_table = _is_miss_table(path)
            found += [] if is_miss_table else _user_rates(path).items()
        if is_miss_table:
            found.append((path.stem, miss_rates(path, **which.model_dump()).to_numpy()))
    for name, count in Counter(name for name, _ in found).items():
        if count > 1:
            raise PerfcastError(f"{count} series are named {name}: give them different names")
    if (total := sum(len(rates) for _, rates in found)) > MAX_WINDOWS:
        raise PerfcastError(f"{total:,} windows are more than the {MAX_WINDOWS:,} that can be forecast at once")
    return dict(found)


def from_miss_tables(
    tables: Mapping[str, Path], which: SeriesSettings, split: Split, line_bytes: Sequence[int] = ()
) -> list[Series]:
    """With `line_bytes`, each series carries the others at those line sizes and the same cache size."""

    def read(name: str, path: Path, chosen: SeriesSettings) -> Series:
        return Series.from_rates(name, miss_rates(path, **chosen.model_dump()).to_numpy(), split)

    every = [
        which.model_copy(update={"stream": stream, "line_bytes": line}) for line in line_bytes for stream in STREAMS
    ]
    return [
        replace(read(name, path, which), others=tuple(read(name, path, other) for other in every if other != which))
        for name, path in tables.items()
    ]
