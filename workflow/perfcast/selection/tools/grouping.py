"""Which columns tell rows apart, and which only follow others."""

import pandas as pd


def combinations(columns: pd.DataFrame) -> pd.Series:
    """A number for each distinct row."""
    if columns.columns.empty:
        return pd.Series(0, columns.index)
    return columns.groupby([column for _, column in columns.items()], dropna=False, sort=False).ngroup()


def determines(known: pd.DataFrame, column: pd.Series) -> bool:
    """Whether rows that are alike in `known` are alike in this column too."""
    return bool(column.groupby(combinations(known)).nunique(dropna=False).max() <= 1)


def telling_apart(known: pd.DataFrame, others: pd.DataFrame) -> list[str]:
    """Those of `others` that tell apart rows which are alike in `known` and in the ones before."""
    found: list[str] = []
    for name, column in others.items():
        if column.nunique(dropna=False) > 1 and not determines(pd.concat([known, others[found]], axis=1), column):
            found.append(name)
    return found
