"""Whole-run miss-ratio curves and working sets over time, from a miss table's rows for one process."""

import pandas as pd


def miss_ratio_curves(rows: pd.DataFrame) -> pd.DataFrame:
    totals = rows.groupby(["stream", "line_bytes", "cache_bytes", "ways"], as_index=False)[["accesses", "misses"]].sum()
    return totals.assign(miss_ratio=totals.misses / totals.accesses.clip(lower=1))


def working_sets(rows: pd.DataFrame) -> pd.DataFrame:
    """The bytes of the distinct lines that each window touches."""
    keys = ["window", "stream", "line_bytes"]
    return rows.drop_duplicates(keys)[[*keys, "working_set_bytes"]].reset_index(drop=True)
