"""Series from miss tables, from the output of `perf stat -I`, or from a user's own table."""

import shutil
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import pandas as pd
import pyarrow.parquet as pq

from perfcast.cache.reading import miss_rates
from perfcast.errors import PerfcastError, naming
from perfcast.forecast import perf_events, perf_lines, perf_stat, user_series
from perfcast.forecast.context import read_context
from perfcast.forecast.perf_events import Pair
from perfcast.forecast.series import Context, Series
from perfcast.forecast.settings import SeriesSettings, Split
from perfcast.user_input import user_table

MAX_WINDOWS = 5 * 10**6


def print_note(note: str) -> None:
    print(f"perfcast: {note}", file=sys.stderr)  # standard output is predict's table


@contextmanager
def _readable_twice(path: Path) -> Iterator[Path]:
    """Looking at the start of a pipe, to see what it holds, would use that start up."""
    if path.is_file():
        yield path
        return
    with path.open("rb") as pipe, TemporaryDirectory() as folder:
        with (copy := Path(folder, path.name)).open("wb") as file:
            shutil.copyfileobj(pipe, file)
        yield copy


def _is_miss_table(path: Path) -> bool:
    return path.suffix.lower() in user_table.PARQUET and "cache_bytes" in pq.read_schema(path).names


def _is_perf_output(path: Path, events: Sequence[Pair]) -> bool:
    """A table's row can look like one of perf's, and what a program prints among perf's lines like a header.

    A file that has both is a table if it reads as one. If not, it is perf's if it has events to take rates from.
    """
    found = [] if path.suffix.lower() in user_table.PARQUET else perf_lines.first_events(path)
    if not found or not user_series.rate_columns(path):
        return bool(found)
    try:
        user_series.read(path)
    except PerfcastError:
        return bool(events or perf_events.paired_by_name(found))
    return False


class Source(NamedTuple):
    rates: pd.Series  # indexed by `time` if it has times
    context: Context | None = None


def read_sources(
    paths: Sequence[Path],
    which: SeriesSettings,
    events: Sequence[Pair] = (),
    fewest: int = 1,
    tell: Callable[[str], None] = print_note,
    with_context: bool = False,
) -> dict[str, Source]:
    """Each series by its name. `tell` is given notes on how each file was read.

    A miss table gives one series, named after its file, and it alone has a context. In perf's output, `events` are the
    misses and accesses to take, and a series with under `fewest` windows, such as an idle thread's, is left out.
    """
    found: list[tuple[str, Source]] = []
    has_perf_output = False
    for given in paths:
        with _readable_twice(given) as path:
            with naming(path.name), user_table.whole_parquet():
                if not (is_miss_table := _is_miss_table(path)):
                    has_perf_output |= (is_perf_output := _is_perf_output(path, events))
                    series, notes = perf_stat.read(path, events, fewest) if is_perf_output else user_series.read(path)
            if is_miss_table:
                rates = miss_rates(path, **which.model_dump()).reset_index(drop=True)
                has_context = with_context and 0 < len(rates) <= MAX_WINDOWS  # other lengths are about to be refused
                found.append((path.stem, Source(rates, read_context(path, which) if has_context else None)))
                continue
        found += [(name, Source(rates)) for name, rates in series.items()]
        for note in notes:
            tell(f"{path.name}: {note}")
    if events and not has_perf_output:
        raise PerfcastError("--events is for the output of `perf stat -I`: name a table's columns misses and accesses")
    for name, count in Counter(name for name, _ in found).items():
        if count > 1:
            raise PerfcastError(f"{count} series are named {name}: give them different names")
    if (total := sum(len(source.rates) for _, source in found)) > MAX_WINDOWS:
        raise PerfcastError(f"{total:,} windows are more than the {MAX_WINDOWS:,} that can be forecast at once")
    return dict(found)


def from_miss_tables(
    tables: Mapping[str, Path],
    which: SeriesSettings,
    split: Split,
    context_of: Callable[[Path, SeriesSettings], Context] | None = None,
) -> list[Series]:
    def read(name: str, path: Path) -> Series:
        series = Series.from_rates(name, miss_rates(path, **which.model_dump()).to_numpy(), split)
        return replace(series, context=context_of(path, which)) if context_of else series

    return [read(name, path) for name, path in tables.items()]
