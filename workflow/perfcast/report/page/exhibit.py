"""The small table beside a finding. Its rows may have bars, which the page draws without an image."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from perfcast.report.page.numbers import Number

MOST_ROWS = 12


class Bar(NamedTuple):
    """A value and its interval. Any of the three may be NaN."""

    value: float
    low: float = math.nan
    high: float = math.nan

    @classmethod
    def of(cls, estimate: Mapping[str, float]) -> Bar:
        return cls(estimate["value"], estimate["low"], estimate["high"])


class Row(NamedTuple):
    cells: Sequence[str | Number]
    bar: Bar | None = None
    is_stressed: bool = False  # as the row that the finding's sentence is about
    is_title: bool = False  # of the rows that follow


@dataclass
class Exhibit:
    columns: Sequence[str]
    rows: Sequence[Row]
    origin: float = 0  # where bars start
    is_log: bool = False

    @property
    def has_bars(self) -> bool:
        return any(row.bar for row in self.rows)

    def is_numeric(self, column: int) -> bool:
        return any(isinstance(row.cells[column], Number) for row in self.rows)

    def _fits(self, value: float) -> bool:
        return math.isfinite(value) and (value > 0 or not self.is_log)

    def _place(self, value: float) -> float:
        """In percent of the width that all bars share."""
        scale = math.log if self.is_log else float
        ends = [scale(end) for row in self.rows for end in (self.origin, *(row.bar or ())) if self._fits(end)]
        return 100 * (scale(value) - min(ends)) / ((max(ends) - min(ends)) or 1)

    def stretch(self, one: float, other: float) -> tuple[float, float] | None:
        """The left edge and the width, in percent, of a line between two values that both fit the scale."""
        if not (self._fits(one) and self._fits(other)):
            return None
        left, right = sorted(map(self._place, (one, other)))
        return round(left, 1), round(right - left, 1)
