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


def _extended(times: pd.Index, windows: int) -> pd.Index:
    """With those of `windows` more, if the times are regular enough to say."""
    if windows < 1 or (step := _usual_step(times)) is None:
        return times
    ahead = pd.Index(np.arange(1, windows + 1) * step)
    if times.dtype.kind == "i":
        return times.append(ahead.round().astype(times.dtype) + times[-1])
    later = ahead + times[-1]
    return times.append(later.round(9) if times.dtype.kind == "f" else later)


def with_times(table: pd.DataFrame, times: pd.Index | None) -> pd.DataFrame:
    """A table about one series, with `time` after `window` if the series has times."""
    if times is None:
        return table
    windows = table.window.to_numpy()
    known = pd.Series(_extended(times, windows.max(initial=0) + 1 - len(times)))
    table = table.copy()
    table.insert(table.columns.get_loc("window") + 1, TIME, known.reindex(windows).array)
    return table


def joined(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Tables about several series, as one. If their times are of different kinds, all become text."""
    timed = [table for table in tables if TIME in table]
    if len({table[TIME].dtype for table in timed}) > 1:
        tables = [table.astype({TIME: "str"}) if TIME in table else table for table in tables]
    whole = pd.concat(tables, ignore_index=True)
    return whole[timed[0].columns] if timed else whole
