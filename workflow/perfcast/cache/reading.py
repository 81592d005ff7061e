"""Read a miss table."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from perfcast.cache.mix_storage import read_samples
from perfcast.errors import PerfcastError, reading_stored
from perfcast.tables import read_facts

_COLUMNS = ("process", "window", "instructions", "stream", "line_bytes", "cache_bytes", "accesses", "misses")


def check_is_miss_table(path: str | Path) -> None:
    try:
        missing = set(_COLUMNS) - set(pq.read_schema(path).names)
    except pa.ArrowInvalid:
        missing = set(_COLUMNS)
    if missing:
        raise PerfcastError(f"{path} is not a miss table: it lacks {', '.join(sorted(missing))}")


def read_misses(path: str | Path, process: int | None = None, **wanted: object) -> pd.DataFrame:
    """One process's rows with these column values, by window. By default, the process with most instructions."""
    check_is_miss_table(path)
    with reading_stored(path):
        rows = pd.read_parquet(path, filters=[(column, "==", value) for column, value in wanted.items()] or None)
    if rows.empty:
        present = pd.read_parquet(path, columns=list(wanted))
        choices = "; ".join(f"{column} {', '.join(map(str, sorted(present[column].unique())))}" for column in wanted)
        raise PerfcastError(f"{path} has no rows with {wanted}. It has {choices}")
    if process is None:
        process = rows.drop_duplicates(["process", "window"]).groupby("process").instructions.sum().idxmax()
    elif process not in set(rows.process):
        raise PerfcastError(f"{path} has no process {process}: it has {sorted(set(rows.process))}")
    return rows[rows.process == process].sort_values("window", kind="stable", ignore_index=True)


def whole_windows(path: str | Path, process: int | None = None, **wanted: object) -> pd.DataFrame:
    """As `read_misses`, without the last window if it is partial."""
    rows = read_misses(path, process, **wanted)
    window = read_facts(path).get("settings", {}).get("window", rows.instructions.max())
    return rows if rows.instructions.iloc[-1] == window else rows[rows.window < rows.window.iloc[-1]]


def miss_rates(
    path: str | Path, stream: str, line_bytes: int, cache_bytes: int, process: int | None = None
) -> pd.Series:
    """Misses over accesses in each whole window, or 0 where there are no accesses."""
    rows = whole_windows(path, process, stream=stream, line_bytes=line_bytes, cache_bytes=cache_bytes)
    if len(wrong := rows.window[rows.window.diff().fillna(1) != 1]):
        raise PerfcastError(f"{path} has a gap before window {wrong.iloc[0]}, or has that window twice")
    rates = (rows.misses / rows.accesses.clip(lower=1)).set_axis(rows.window)
    if len(wrong := rates.index[~rates.between(0, 1)]):
        raise PerfcastError(f"{path} has a miss rate outside [0, 1] in window {wrong[0]}")
    return rates


def code_mix(path: str | Path, process: int | None = None) -> pd.DataFrame | None:
    """The share of each window's instructions that each function ran: `window, object, function, share`.

    It is estimated from a sample of that window alone. By default it is of the process with most instructions.
    Only a table of the fast tracer's has one.
    """
    check_is_miss_table(path)
    facts = read_facts(path)
    lengths = {image["process"]: image["instructions"] for image in facts.get("processes", ())}
    if not lengths:
        return None
    if process is None:
        process = max(lengths, key=lengths.__getitem__)
    elif process not in lengths:
        raise PerfcastError(f"{path} has no process {process}: it has {sorted(lengths)}")
    with reading_stored(path):
        if (stored := read_samples(Path(path), facts, process)) is None:
            return None
    (windows, codes, counts), names = stored
    objects, functions = (pd.Categorical([name[part] for name in names]).take(codes) for part in range(2))
    shares = counts / np.bincount(windows, counts)[windows]
    return pd.DataFrame({"window": windows, "object": objects, "function": functions, "share": shares}, copy=False)
