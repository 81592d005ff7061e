"""The one reader of users' tables: Parquet, or CSV as people and spreadsheets save it.

Cells come back as they were written, indexed by the row number that the user sees. `numbers` and `labels`
then read a column, and refuse by row and name whatever could mean two things.
"""

import csv
import io
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from perfcast.errors import PerfcastError

MAX_BYTES = 2**30
PARQUET = (".parquet", ".pq")
_SEPARATORS = ",;\t| "
_HEADER_LINES = 50
_MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "none", "?", "-", "--", "\u2013", "\u2014")
_GROUPED = r"[-+]?[1-9]\d{{0,2}}(?:{0}\d{{3}})+"
_BLANK_GROUPS = _GROUPED.format("[ '\u2019_]") + r"(?:[.,]\d+)?"


def key(name: object) -> str:
    """A column's name without what people vary: case, and how words are joined."""
    return re.sub(r"[\s_-]+", "_", str(name).strip().strip("'\"#").strip().casefold())


def read(path: Path, required: Collection[str], fix: str = "") -> pd.DataFrame:
    """The table, with its columns named by `key`. `fix` says what to do about one that is missing."""
    if path.stat().st_size > MAX_BYTES:
        raise PerfcastError(f"the table is over {MAX_BYTES >> 30} GiB: sample it")
    table = _parquet(path) if path.suffix.lower() in PARQUET else _csv(path, required)
    table.columns = pd.Index(map(key, table.columns))
    if missing := [name for name in required if name not in table]:
        raise PerfcastError(
            f"no column named {' or '.join(missing)}. The columns are {', '.join(table.columns)[:200]}{fix}"
        )
    if table.columns.has_duplicates:
        raise PerfcastError(f"two columns are named {table.columns[table.columns.duplicated()][0]}")
    if table.empty:
        raise PerfcastError("the table has no rows")
    return table


@contextmanager
def whole_parquet() -> Iterator[None]:
    try:
        yield
    except pa.ArrowInvalid as error:
        raise PerfcastError(f"not a whole Parquet file: {error}") from None


def _parquet(path: Path) -> pd.DataFrame:
    with whole_parquet():
        table = pd.read_parquet(path)
    table = table.reset_index(drop=not any(table.index.names))
    return table.set_axis(range(1, len(table) + 1))


def _rows(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            if any(cells := [cell.strip() for cell in cells]):
                yield reader.line_num, cells
    except csv.Error as error:
        raise PerfcastError(f"row {reader.line_num}: {error}") from None


def _find_header(text: str, required: Collection[str]) -> tuple[str, int]:
    """The separator and the row that give most of the required names, or else most cells. Rows above are a title."""

    def merit(cells: list[str], separator: str) -> tuple[int, int]:
        found = len({*map(key, cells)} & {*required})
        return found, (separator != " ") * (len(cells) > 1 if found else sum(map(bool, cells)))

    head = "\n".join(text[: 2**20].splitlines()[:_HEADER_LINES])
    candidates = (
        ((merit(cells, separator), -row), separator, row)
        for separator in _SEPARATORS
        for row, cells in _rows(head, separator)
    )
    _, separator, row = max(candidates, key=lambda own: own[0], default=(None, ",", 0))
    if not row:
        raise PerfcastError("the file is empty")
    return separator, row


def _csv(path: Path, required: Collection[str]) -> pd.DataFrame:
    try:
        text = path.read_text(encoding="utf-8-sig").rstrip("\x1a")
    except UnicodeDecodeError:
        raise PerfcastError("not UTF-8 text: save it as CSV UTF-8, or name a Parquet file .parquet") from None
    separator, first = _find_header(text, required)
    (_, header), *rows = (row for row in _rows(text, separator) if row[0] >= first)
    names, numbers, kept = [*map(key, header)], [], []
    if not {*required} <= {*names}:
        return pd.DataFrame(columns=header)
    for number, cells in rows:
        is_note = len(names) > 1 and cells[0].startswith(("#", "```")) and not any(cells[len(names) - 1 :])
        if is_note or (key(cells[0]) == names[0] and [*map(key, cells)] == names):  # or the header, repeated
            continue
        if any(cells[len(names) :]):
            raise PerfcastError(
                f"row {number} has {len(cells)} cells under {len(names)} names: quote cells with {separator!r}"
            )
        numbers.append(number)
        kept.append((cells + [""] * len(names))[: len(names)])
    table = pd.DataFrame(kept, numbers, names, dtype="str")
    for place in np.flatnonzero(table.columns == ""):
        cells = table.iloc[:, place]
        if (cells != "").any() and not (place == 0 and cells.is_unique and cells.str.isdigit().all()):
            raise PerfcastError(f"column {place + 1} has values and no name")
    return table.loc[:, table.columns != ""]  # empty, or the row numbers that pandas and R write


def refuse_first(is_bad: pd.Series, column: pd.Series, problem: str) -> None:
    if is_bad.any():
        row = is_bad.idxmax()
        raise PerfcastError(f"row {row}: {column.name} {str(column[row])!r} {problem}")


def _text(column: pd.Series) -> pd.Series:
    """Without what can't be seen, and with wide letters and odd spaces made plain."""
    text = column.astype("str").fillna("").str.replace("[\\x00\u200b\ufeff]", "", regex=True)
    return text.str.normalize("NFKC").str.strip()


def is_missing(column: pd.Series) -> pd.Series:
    return column.isna() if pd.api.types.is_numeric_dtype(column) else _text(column).str.lower().isin(_MISSING)


def labels(column: pd.Series) -> pd.Series:
    """Text, missing where empty. Labels that differ only in case, spacing or a final stop get one spelling."""
    text = _text(column).str.replace(r"\s+", " ", regex=True)
    spellings = text.value_counts().sort_index().sort_values(ascending=False, kind="stable").index
    plain = {spelling: spelling.casefold().removesuffix(".") or spelling for spelling in spellings}
    commonest = {plain[spelling]: spelling for spelling in reversed(spellings)}
    return text.map({spelling: commonest[plain[spelling]] for spelling in spellings}).mask(text == "")


def numbers(column: pd.Series) -> pd.Series:
    """The column as floats, NaN where a cell isn't a number. Its own cells settle what a comma means."""
    if pd.api.types.is_numeric_dtype(column):
        return column.astype(float)
    text = _text(column).str.replace("\u2212", "-").str.removeprefix("'")
    text = text.mask(text.str.fullmatch(_BLANK_GROUPS), text.str.replace(r"[^\d.,+-]", "", regex=True))
    if text.str.fullmatch(r"[-+]?\d*[.,][\d.,]*([eE][-+]?\d+)?").any():
        text = _with_decimal_points(text, column)
    return pd.to_numeric(text, errors="coerce").astype(float)


def _with_decimal_points(text: pd.Series, column: pd.Series) -> pd.Series:
    def fits(point: str, comma: str) -> pd.Series:
        return text.str.fullmatch(rf"(?:{_GROUPED.format(comma)}|[-+]?\d*)(?:{point}\d*)?(?:[eE][-+]?\d+)?")

    english, continental = fits(r"\.", ","), fits(",", r"\.")
    if (continental & ~english).any():
        refuse_first(english & ~continental, column, "has a decimal point, and other rows have a decimal comma")
        return text.str.replace(".", "").str.replace(",", ".")
    if not (english & ~continental).any():
        refuse_first(english & text.str.contains(","), column, "could have a decimal comma or a thousands one: drop it")
        # 1.024 among 64 and 512 is as likely a thousand as it is one.
        is_whole = text.str.fullmatch(r"\d{2,3}")
        if is_whole.any():
            refuse_first(english & text.str.contains(".", regex=False), column, "could have a thousands point: drop it")
    return text.mask(english, text.str.replace(",", ""))
