"""The times of a series' windows, and their place in the tables that are written about those windows.

Rates that have times are a pandas Series whose index is named `time`.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

TIME = "time"
_JITTER = 0.1  # of the usual step


def times_of(rates: pd.Series) -> pd.Index | None:
    return rates.index if rates.index.name == TIME else None


def _usual_step(times: pd.Index) -> float | pd.Timedelta | None:
    """The median step, if most steps are near it."""
    if len(times) < 2 or times.dtype.kind not in "ifmM":
        return None
    steps = pd.Series(times[1:] - times[:-1])
    usual = steps.median()
    return usual if usual > usual * 0 and ((steps - usual).abs() <= usual * _JITTER).mean() > 0.5 else None


def _ahead(times: pd.Index, windows: int) -> pd.Index:
    """The times of `windows` more, if those so far are regular enough to say."""
    if windows < 1 or (step := _usual_step(times)) is None:
        return times[:0]
    ahead = pd.Index(np.arange(1, windows + 1) * step)
    if times.dtype.kind == "i":
        return pd.Index(np.array([int(times[-1]) + round(offset) for offset in ahead], np.int64), dtype=times.dtype)
    later = ahead + times[-1]
    return later.round(9) if times.dtype.kind == "f" else later


def _extended(times: pd.Index, windows: int) -> pd.Index:
    try:
        return times.append(_ahead(times, windows))
    except OverflowError, pd.errors.OutOfBoundsDatetime:  # they don't fit the times' type
        return times


def with_times(table: pd.DataFrame, times: pd.Index | None) -> pd.DataFrame:
    """A table about one series, with `time` if the series has times. It comes last, so no other column moves."""
    if times is None:
        return table
    windows = table.window.to_numpy()
    known = pd.Series(_extended(times, windows.max(initial=0) + 1 - len(times)))
    return table.assign(**{TIME: known.reindex(windows).array})


def joined(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Tables about several series, as one. If their times are of different kinds, all become text."""
    if len({table[TIME].dtype for table in tables if TIME in table}) > 1:
        tables = [table.astype({TIME: "str"}) if TIME in table else table for table in tables]
    return pd.concat(tables, ignore_index=True)
