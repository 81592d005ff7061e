"""Series from a user's own table, which has miss rates, or counts of misses and accesses."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from perfcast.errors import PerfcastError, naming
from perfcast.forecast.series import MIN_WINDOWS
from perfcast.forecast.times import TIME
from perfcast.user_input import user_table
from perfcast.user_input.user_table import refuse_first

_COUNTS = ["misses", "accesses"]
_TIME_COLUMNS = ("timestamp", "time")  # beside a timestamp, a time is more likely a duration
_FEWEST_FOR_A_PATTERN = 8  # rows, below which counts may add up, or keep rising, by chance


def _column_names(path: Path, expected: list[str]) -> list[str]:
    if path.suffix.lower() in user_table.PARQUET:
        return [*map(user_table.key, pq.read_schema(path).names)]
    return user_table.heading(path, expected)[1]


def rate_columns(path: Path) -> list[str]:
    """The columns that the rates come from. There are none if the file is not such a table."""
    return next((names for names in (["miss_rate"], _COUNTS) if {*names} <= {*_column_names(path, names)}), [])


def _filled_numbers(column: pd.Series) -> pd.Series:
    values = user_table.numbers(column)
    refuse_first(user_table.is_missing(column), column, "is a gap: fill it, or split the series in two")
    refuse_first(values.isna(), column, "is not a plain number")
    return values


def check_rates(column: pd.Series) -> pd.Series:
    rates = _filled_numbers(column)
    refuse_first(~rates.between(0, 1), column, "is outside [0, 1]: give misses per access, not a percentage or a count")
    return rates


def _ungrouped(cells: pd.DataFrame) -> pd.DataFrame:
    """Misses are often under a million, where 1.200 could mean two things. The accesses beside them may settle it."""
    text = {name: column for name, column in cells.items() if not pd.api.types.is_numeric_dtype(column)}
    text = {name: column.astype("str") for name, column in text.items()}
    for mark in ",.":
        group = rf"[{mark}]\d{{3}}"
        if any(column.str.fullmatch(rf"\d{{1,3}}(?:{group}){{2,}}").any() for column in text.values()):
            for name, column in text.items():
                is_grouped = column.str.fullmatch(rf"[1-9]\d{{0,2}}(?:{group})+")
                text[name] = column.mask(is_grouped, column.str.replace(mark, ""))
    for column in text.values():
        could_be_grouped = column.str.fullmatch(r"[1-9]\d{0,2}\.\d{3}")
        if (could_be_grouped == column.str.contains(".", regex=False)).all():
            refuse_first(could_be_grouped, column, "could have a thousands point: drop it")
    return cells.assign(**text)


def _refuse_total(counts: pd.DataFrame, misses: pd.Series) -> None:
    if (counts.accesses > 0).sum() >= _FEWEST_FOR_A_PATTERN:
        is_total = (2 * counts == counts.sum()).all(axis=1)
        refuse_first(is_total, misses, "is the sum of the other rows: delete the row of totals")


def _counts(table: pd.DataFrame) -> pd.DataFrame:
    counts = pd.DataFrame({name: _filled_numbers(column) for name, column in _ungrouped(table[_COUNTS]).items()})
    for name in _COUNTS:
        refuse_first(~counts[name].between(0, np.inf, "left"), table[name], "is not a count")
    problem = "is more than the accesses: check that the columns aren't swapped, and that accesses include misses"
    refuse_first(counts.misses > counts.accesses, table["misses"], problem)
    _refuse_total(counts, table["misses"])
    return counts


def _rates_of_counts(counts: pd.DataFrame, misses: pd.Series, notes: list[str], name: str) -> pd.Series:
    """Of one series. `misses` are its cells as they were written."""
    _refuse_total(counts, misses)
    never_fall = all(counts[column].is_monotonic_increasing for column in _COUNTS)
    grows_like_a_sum = counts.accesses.iloc[-1] > len(counts) / 4 * counts.accesses.iloc[0]
    if len(counts) >= _FEWEST_FOR_A_PATTERN and never_fall and grows_like_a_sum:
        notes.append(f"the counts of {name} never fall. If they are running totals, give their differences instead")
    if idle := (counts.accesses == 0).sum():
        notes.append(f"windows of {name} without accesses, whose rate is taken as 0, as in a miss table: {idle:,}")
    return (counts.misses / counts.accesses).fillna(0)


def _series_names(column: pd.Series, windows: pd.Series | None) -> pd.Series:
    """Two spellings, such as zstd -b and zstd -B, are two series if they share windows or are equally long."""

    def are_apart(*pair: str) -> bool:
        first, second = (user_table.spellings(column) == spelling for spelling in pair)
        if windows is None:
            return first.sum() == second.sum() >= MIN_WINDOWS
        return windows[first].isin(windows[second]).any()

    return user_table.labels(column, are_apart)


def _dates(text: pd.Series) -> pd.Series:
    """Only those that start with the year, as 01/02/2024 could be either of two days."""
    text = text.where(text.str.match(r"\d{4}[-/]\d\d?[-/]\d")).str.replace(r" ?UTC$", "Z", regex=True)
    try:
        return pd.to_datetime(text, format="ISO8601", errors="coerce")
    except ValueError:  # the offset changes, as it does in spring. A time without one could then be in any zone
        has_offset = text.str.contains(r":\d\d(?:\.\d+)? ?(?:Z|[-+][\d:]+)$")
        return pd.to_datetime(text.where(has_offset), format="ISO8601", errors="coerce", utc=True)


def _times(column: pd.Series) -> pd.Series:
    """As numbers or dates if most cells are, and otherwise as the text that they are."""
    if column.dtype.kind == "f":
        return column.astype(float)
    if column.dtype.kind in "mM" and not isinstance(column.dtype, pd.ArrowDtype):
        return column
    try:
        text = column.astype("str").mask(user_table.is_missing(column))
    except UnicodeDecodeError:
        raise PerfcastError("it holds bytes that are not text") from None
    if text.dropna().str.fullmatch(r"-?[0-9]{1,18}|[1-8][0-9]{18}").all():
        return text.astype("int64[pyarrow]").astype("Int64")  # a float would round nanoseconds since 1970
    for read in (_dates, user_table.numbers):
        if (times := read(text)).count() > text.count() / 2:
            return times
    return text


def _with_times(found: dict[str, pd.Series], column: pd.Series) -> tuple[dict[str, pd.Series], list[str]]:
    """The rates, which come indexed by row, indexed by time if their series has any. And notes on those times."""
    every_time, is_empty, timed, notes = _times(column), user_table.is_missing(column), {}, []
    is_text = every_time.dtype.kind not in "ifmM"
    for name, rates in found.items():
        if is_empty[rates.index].all():
            continue
        times = every_time[rates.index]
        is_stray = times.isna() if times.dtype.kind != "f" else ~np.isfinite(times)
        refuse_first(is_stray, column, "is not a time like the others")
        if not is_text:
            refuse_first((times < times.shift()).fillna(False), column, "is earlier than that of the window before")
            if repeats := times.duplicated().sum():
                notes.append(f"rows of {name} that repeat a time, each taken as a window of its own: {repeats:,}")
        timed[name] = rates.set_axis(pd.Index(times, name=TIME))
    if is_text:
        notes.append(
            "the times are neither numbers nor ISO dates, so they are kept as text and their order is unchecked"
        )
    return timed, notes


def _timed_if_possible(found: dict[str, pd.Series], column: pd.Series, notes: list[str]) -> dict[str, pd.Series]:
    """No model reads the times, and a column `time` may well be a duration, so a flaw in it doesn't stop the work."""
    try:
        timed, time_notes = _with_times(found, column)
    except PerfcastError as error:
        notes.append(
            f"the column {column.name} is not used ({error}). Every row is still a window, in the order"
            " of the column window or else of the file: check that this is the order in time"
        )
        return {}
    notes += time_notes
    return timed


def _table(path: Path) -> pd.DataFrame:
    if required := rate_columns(path):
        return user_table.read(path, required)
    columns = ", ".join(_column_names(path, ["miss_rate", *_COUNTS]))[:200]
    raise PerfcastError(
        f"no column named miss_rate, nor both misses and accesses. The columns are {columns}\n"
        "Name the columns so, or give the output of `perf stat -I 100` as perf wrote it, without --metric-only"
    )


def read(path: Path) -> tuple[dict[str, pd.Series], list[str]]:
    """The table's series, and notes on how it was read."""
    table, found, notes = _table(path), {}, []
    windows = user_table.numbers(table["window"]) if "window" in table else None
    names = _series_names(table["series"], windows) if "series" in table else pd.Series(path.stem, table.index)
    refuse_first(names.isna(), table.get("series"), "is empty: delete the row if it is a note or a total")
    time_column = next((column for column in _TIME_COLUMNS if column in table), None)
    counts = None if "miss_rate" in table else _counts(table)
    if counts is not None:
        unused = ", ".join(table.columns.difference([*_COUNTS, "series", "window", time_column], sort=False))
        notes.append("rates are the column misses over the column accesses" + f". Not used: {unused}" * bool(unused))
    for name, rows in table.groupby(names, sort=False):
        with naming(f"series {name}"):
            if windows is not None:
                refuse_first(windows[rows.index].isna(), rows["window"], "is not a number")
                order = windows[rows.index].sort_values(kind="stable")
                refuse_first(order.diff().fillna(1) != 1, rows["window"], "leaves a gap, or repeats a window")
                rows = rows.loc[order.index]
            if counts is None:
                found[name] = check_rates(rows["miss_rate"])
            else:
                found[name] = _rates_of_counts(counts.loc[rows.index], rows["misses"], notes, name)
    timed = _timed_if_possible(found, table[time_column], notes) if time_column else {}
    return {name: timed.get(name, rates.reset_index(drop=True)) for name, rates in found.items()}, notes
