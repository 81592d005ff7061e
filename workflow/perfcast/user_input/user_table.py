"""The one reader of users' tables: Parquet, or CSV as people and spreadsheets save it.

Cells come back as they were written, indexed by the row number that the user sees. `numbers` and `labels`
then read a column, and refuse by row and name whatever could mean two things.
"""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from perfcast.errors import PerfcastError

MAX_BYTES = 2**30
PARQUET = (".parquet", ".pq")
_SEPARATORS = ",;\t| "
_HEADER_LINES, _HEAD_CHARACTERS = 50, 2**20
_CELLS_AT_A_TIME = 2**16  # that are held as Python strings, which take ten times the memory
_MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "none", "?", "-", "--", "\u2013", "\u2014")
_GROUPED = r"[-+]?[1-9]\d{{0,2}}(?:{0}\d{{3}})+"
_BLANK_GROUPS = _GROUPED.format("[ '\u2019_]") + r"(?:[.,]\d+)?"


def key(name: object) -> str:
    """A column's name without what people vary: case, and how words are joined."""
    return re.sub(r"[\s_-]+", "_", str(name).strip().strip("'\"#").strip().casefold())


def check_size(path: Path) -> None:
    if path.stat().st_size > MAX_BYTES:
        raise PerfcastError(f"the table is over {MAX_BYTES >> 30} GiB: sample it")


def heading(path: Path, expected: Collection[str]) -> tuple[str, list[str]]:
    """A CSV's title, and the names in its header, which is the row that has most of the expected ones."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:  # `read` refuses what is not UTF-8
        lines = file.read(_HEAD_CHARACTERS).splitlines()[:_HEADER_LINES]
    separator, row = _find_header(head := "\n".join(lines), expected)
    header = next(cells for number, cells in _rows(head, separator) if number == row)
    return "\n".join(lines[: row - 1]), [*map(key, header)]


def read(path: Path, required: Collection[str], fix: str = "") -> pd.DataFrame:
    """The table, with its columns named by `key`. `fix` says what to do about one that is missing."""
    check_size(path)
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
        nested = [field.name for field in pq.read_schema(path) if pa.types.is_nested(field.type)]
    table = table.astype(dict.fromkeys(table.columns.intersection(nested), "str"))  # a list is a label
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

    head = "\n".join(text[:_HEAD_CHARACTERS].splitlines()[:_HEADER_LINES])
    candidates = (
        ((merit(cells, separator), -row), separator, row)
        for separator in _SEPARATORS
        for row, cells in _rows(head, separator)
    )
    _, separator, row = max(candidates, key=lambda candidate: candidate[0], default=(None, ",", 0))
    if not row:
        raise PerfcastError("the file is empty")
    return separator, row


def _is_header(columns: list[pa.Array], names: list[str]) -> np.ndarray:
    """For each row, whether it repeats the header."""
    rows = np.arange(len(columns[0]))
    for column, name in zip(columns, names, strict=True):
        if len(rows):
            cells = column.take(rows)
            rows = rows[pc.match_substring(cells, name.partition("_")[0], ignore_case=True).to_numpy(False)]
    repeats = [row for row in rows if [key(column[row].as_py()) for column in columns] == names]
    return np.isin(np.arange(len(columns[0])), repeats)


def _body(rows: list[tuple[str, ...]], first: int, names: list[str], separator: str) -> pa.Table:
    """Those of these rows that hold data, each after its number. The first is row `first`."""
    listed = pa.array(rows, pa.list_(pa.large_string()))
    cells = pc.utf8_trim_whitespace(pc.utf8_rtrim(listed.values, "\x1a"))  # with which DOS ends a file
    starts, lengths = listed.offsets.to_numpy()[:-1], np.diff(listed.offsets)
    filled = np.flatnonzero(pc.binary_length(cells))
    row_of = np.repeat(np.arange(len(rows)), lengths)[filled]
    widths = np.zeros(len(rows), int)  # up to the last cell that isn't empty
    np.maximum.at(widths, row_of, filled - starts[row_of] + 1)
    if (widths > len(names)).any():
        row = np.argmax(widths > len(names))
        raise PerfcastError(
            f"row {first + row} has {lengths[row]} cells under {len(names)} names: quote cells with {separator!r}"
        )
    columns = [cells.take(pa.array(starts + place, mask=lengths <= place)).fill_null("") for place in range(len(names))]
    is_note = (widths < len(names)) & pc.match_substring_regex(columns[0], "^(#|```)").to_numpy(False)
    table = pa.table([first + np.arange(len(rows)), *columns], ["", *names])
    return table.filter((widths > 0) & ~is_note & ~_is_header(columns, names))


def _cells(lines: Iterator[str], separator: str, header_row: int, required: Collection[str]) -> pd.DataFrame:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        header = next(cells for cells in reader if reader.line_num >= header_row)
        names, parts, row = [key(cell.rstrip("\x1a")) for cell in header], [], header_row + 1
        records = map(tuple, reader)  # the garbage collector would walk lists over and over
        while {*required} <= {*names} and (rows := list(islice(records, _CELLS_AT_A_TIME // len(names) + 100))):
            parts.append(_body(rows, row, names, separator))
            row += len(rows)
    except csv.Error as error:
        raise PerfcastError(f"row {reader.line_num}: {error}") from None
    if not parts:
        return pd.DataFrame(columns=names, dtype="str")
    row_numbers, *columns = (column.to_pandas() for column in pa.concat_tables(parts).columns)
    return pd.concat(columns, axis=1, keys=names).set_axis(pd.Index(row_numbers.to_numpy()))


def _csv(path: Path, required: Collection[str]) -> pd.DataFrame:
    try:
        with path.open(encoding="utf-8-sig") as file:
            head = file.read(_HEAD_CHARACTERS) + file.readline(_HEAD_CHARACTERS)
            table = _cells(chain(io.StringIO(head), file), *_find_header(head, required), required)
    except UnicodeDecodeError:
        raise PerfcastError("not UTF-8 text: save it as CSV UTF-8, or name a Parquet file .parquet") from None
    for place in np.flatnonzero(table.columns == ""):
        cells = table.iloc[:, place]
        if (cells != "").any() and not (place == 0 and cells.is_unique and cells.str.isdigit().all()):
            raise PerfcastError(f"column {place + 1} has values and no name")
    return table.loc[:, table.columns != ""]  # empty, or the row numbers that pandas and R write


def refuse_first(is_bad: pd.Series, column: pd.Series, problem: str) -> None:
    if is_bad.any():
        row = is_bad.idxmax()
        raise PerfcastError(f"row {row}: {column.name} {str(column[row])!r} {problem}")


def _each_distinct(column: pd.Series, read: Callable[[pd.Series], pd.Series]) -> pd.Series:
    """As `read(column)`, which is given only the first row that has each value."""
    codes, _ = pd.factorize(column, use_na_sentinel=False)  # numbered as they first appear
    firsts = np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))
    return pd.Series(read(column.iloc[firsts]).array.take(codes), column.index, name=column.name)


def _text(column: pd.Series) -> pd.Series:
    """Without what can't be seen, and with wide letters and odd spaces made plain."""
    text = column.astype("str").fillna("").str.replace("[\\x00\u200b\ufeff]", "", regex=True)
    return (text if text.str.isascii().all() else text.str.normalize("NFKC")).str.strip()


def is_missing(column: pd.Series) -> pd.Series:
    if pd.api.types.is_numeric_dtype(column):
        return column.isna()
    return _each_distinct(column, lambda cells: _text(cells).str.lower().isin(_MISSING))


def spellings(column: pd.Series) -> pd.Series:
    """Text with plain spacing, as a categorical that is missing where empty."""

    def plain(cells: pd.Series) -> pd.Series:
        text = _text(cells).str.replace(r"\s+", " ", regex=True)
        return text.mask(text == "").astype("category")

    return _each_distinct(column, plain)


def label_key(spelling: str) -> str:
    """A label without what people vary: case, and a final stop."""
    return spelling.casefold().removesuffix(".") or spelling


def labels(column: pd.Series, are_apart: Callable[[str, str], bool] | None = None) -> pd.Series:
    """As `spellings`, but those with one `label_key` all become the commonest, unless they `are_apart`."""
    text, meant = spellings(column), {}
    kept: dict[str, list[str]] = {}
    for spelling in text.value_counts().sort_index().sort_values(ascending=False, kind="stable").index:
        alike = kept.setdefault(label_key(spelling), [])
        meant[spelling] = next((other for other in alike if not (are_apart and are_apart(other, spelling))), spelling)
        if meant[spelling] == spelling:
            alike.append(spelling)
    return _each_distinct(text, lambda cells: cells.astype("str").map(meant).astype("str"))


def numbers(column: pd.Series) -> pd.Series:
    """The column as floats, NaN where a cell isn't a number. Its own cells settle what a comma means."""
    return column.astype(float) if pd.api.types.is_numeric_dtype(column) else _each_distinct(column, _parsed)


def _parsed(column: pd.Series) -> pd.Series:
    text = _text(column).str.replace("\u2212", "-").str.removeprefix("'")
    if (is_grouped := text.str.fullmatch(_BLANK_GROUPS)).any():
        text = text.mask(is_grouped, text.str.replace(r"[^\d.,+-]", "", regex=True))
    if text.str.fullmatch(r"[-+]?\d*[.,][\d.,]*([eE][-+]?\d+)?").any():
        text = _with_decimal_points(text, column)
    is_number = text.str.fullmatch(r"[-+]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]+)?|inf|infinity)", case=False)
    values = pc.cast(pa.array(text.where(is_number).str.removeprefix("+")), pa.float64())
    return pd.Series(values.to_numpy(zero_copy_only=False), column.index)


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
