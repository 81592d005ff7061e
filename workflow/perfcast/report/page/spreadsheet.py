"""Tables as CSV, in which numbers are numbers and users' text stays text."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

import pandas as pd

from perfcast.report.page.numbers import Number


def _inert(cell: object) -> object:
    """A leading apostrophe keeps a spreadsheet from running text as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r")) else cell


def _columns(name: str, cells: pd.Series) -> Iterator[pd.Series]:
    """A column of numbers gets their unit in its name, and two more columns for their intervals."""
    if pd.api.types.is_numeric_dtype(cells):
        yield cells
    elif not (numbers := [cell for cell in cells if isinstance(cell, Number)]):
        yield cells.map(_inert)
    else:
        unit = f" ({numbers[0].unit})" * bool(numbers[0].unit)
        has_intervals = any(not math.isnan(end) for number in numbers for end in (number.low, number.high))
        for part, title in (("value", name), ("low", f"{name}, low"), ("high", f"{name}, high"))[
            : 1 + 2 * has_intervals
        ]:
            yield pd.Series([getattr(cell, part, None) for cell in cells], cells.index, name=title + unit)


def write_csv(frame: pd.DataFrame, path: Path | TextIO) -> None:
    columns = [column for name, cells in frame.reset_index(drop=True).items() for column in _columns(str(name), cells)]
    pd.concat(columns, axis=1).rename(columns=_inert).to_csv(path, index=False)
