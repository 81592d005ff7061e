"""What each tool's module provides: how to know its files, and what their columns mean."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd


@dataclass(frozen=True)
class Results:
    """All frames and series have the rows of `table`: one for each benchmark or repetition, and no aggregates."""

    table: pd.DataFrame
    name_parts: pd.DataFrame  # such as a class and a method, as text
    parameters: pd.DataFrame  # as text, and missing where a benchmark has no such parameter
    time: str  # the column to use, unless the user names another
    meaning: str  # of that column, to follow "The time is"
    units: Mapping[str, pd.Series | str]  # of the columns that have one
    failed: pd.Series | bool = False
    counters: Sequence[str] = ()  # columns that the benchmark's own code set, which may describe its input or its run
    added: Sequence[str] = ()  # columns that the tool doesn't write
    settings: Sequence[str] = ()  # columns that say how it ran, and that the user may name as parameters
    notes: Sequence[str] = ()  # sentences for the user


@dataclass(frozen=True)
class Tool:
    name: str
    names: Callable[[pd.DataFrame], pd.Series]  # each row's benchmark in full, which --only searches
    results: Callable[[pd.DataFrame], Results]
    headers: Sequence[Collection[str]] = ()  # its CSV has all the columns of one of these
    wrote_table: Callable[[pd.DataFrame], bool] = lambda _: True  # for a header that a plain table may have too
    wrote_json: Callable[[Any], bool] = lambda _: False
    records: Callable[[Any], list[dict[str, Any]]] = lambda _: []  # its JSON as the rows of a table
    # Words for the machine, from the JSON or else the text above the CSV's header, and from the table.
    machine: Callable[[Any, pd.DataFrame], Sequence[str | None]] = lambda *_: ()


def lists_records(document: Any, keys: Collection[str], under: str | None = None) -> bool:
    """Whether the JSON is a list, or has one `under` this key, in which a record has all these keys."""
    if under is not None:
        document = document.get(under) if isinstance(document, dict) else None
    return isinstance(document, list) and any(isinstance(one, dict) and {*keys} <= one.keys() for one in document)


def prefixed(table: pd.DataFrame, prefix: str) -> pd.DataFrame:
    """The columns whose names begin so, under the rest of their names."""
    return table.loc[:, table.columns.str.startswith(prefix)].rename(columns=lambda name: name.removeprefix(prefix))
