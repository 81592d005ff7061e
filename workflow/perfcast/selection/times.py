"""A timing table's column of results as seconds: failed runs, units, and rates, of which higher is better."""

import re
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from perfcast.errors import PerfcastError
from perfcast.user_input.user_table import is_missing, label_key, numbers, refuse_first, spellings

_UNIT_COLUMNS = ("unit", "units", "time_unit", "score_unit")
_FAILURES = ("timeout", "timed out", "memout", "oom", "fail", "failed", "error", "crash", "crashed", "killed", "dnf")
_SUCCESSES = ("ok", "success", "succeeded", "done", "pass", "passed", "completed", "solved")
_MODE_COLUMNS = ("mode", "metric", "measure")
_SAY_WHICH = "Add --maximize if higher is better, or --no-maximize if lower is"
_SECONDS = {
    "ps": 1e-12,
    **dict.fromkeys(("ns", "nsec", "nanosecond", "nanoseconds"), 1e-9),
    **dict.fromkeys(("us", "\u03bcs", "usec", "microsecond", "microseconds"), 1e-6),
    **dict.fromkeys(("ms", "msec", "millisecond", "milliseconds"), 1e-3),
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1.0),
    **dict.fromkeys(("min", "minute", "minutes"), 60.0),
    **dict.fromkeys(("h", "hour", "hours"), 3600.0),
}
_TIME = "|".join(_SECONDS)
_PER = r"[ _]*(?:/|[ _]per[ _])[ _]*"
_WORD = r"(?<![a-z])(?:{})(?![a-z])".format
_TIME_PER_WORK = re.compile(rf"(?<![a-z])(?:{_TIME}|time|cycles){_PER}")
_WORK = "[kmgt]?i?b|[kmgt]?flops?|ops|it|iters?|items|elements|bytes|rows|records|reqs?|requests|queries|msgs?|events"
_WORK += "|tok|tokens|img|images|samples|frames|lines|files"
_WORK_PER_TIME = re.compile(
    rf"{_PER}(?:{_TIME}|cycle)(?![a-z])|per(?:sec|second)(?![a-z])|" + _WORD(f"(?:{_WORK})_(?:s|sec)|[kmgt]i?bs")
)
_UNIT_IN_NAME = re.compile(r"[_(\[](ns|us|[\u00b5\u03bc]s|ms|s|sec|seconds)[)\]]?$")
_TIME_WORD = re.compile(r"(?<!\d)" + _WORD(f"{_TIME}|time|latency|duration"))
_RATE_WORD = re.compile(
    _WORD(
        "[kmgtp]?(?:fl)?ops|[kmgt]flop|[kmgt]?i?bps|[kmg]?(?:[qrtfi]ps|lups|teps|hz)|iops|ipc|throughput|thrpt|bandwidth"
        "|tput|bw|speed|speedup|rate|score|efficiency|accuracy|performance"
    )
)


def _name_says_rate(name: str) -> bool | None:
    """None for a name such as Mean or Score, beside which either kind of unit is usual."""
    if is_higher_better(name):
        return name != "score" or None
    return False if _TIME_WORD.search(name) else None


def is_higher_better(name: str) -> bool:
    """Whether a column's name or a unit plainly says so, as gflops, MB/s and score do, and ns/op and score_ms don't."""
    name = name.casefold()
    if _TIME_PER_WORK.search(name):
        return False
    return bool(_WORK_PER_TIME.search(name) or (_RATE_WORD.search(name) and not _TIME_WORD.search(name)))


def _unit(text: str) -> tuple[bool, float, str] | None:
    """Whether it is a rate, the seconds in its unit of time, and what it counts. None if it is neither kind."""
    text = text.removesuffix(".")
    if time := re.fullmatch(rf"({_TIME})(?:{_PER}(.+))?", text, re.IGNORECASE):
        return False, _SECONDS[time[1].casefold()], time[2] or "op"
    if rate := re.fullmatch(rf"(.+?){_PER}({_TIME})", text, re.IGNORECASE):
        return True, _SECONDS[rate[2].casefold()], "op" if rate[1] == "ops" else rate[1]
    return (True, 1.0, text) if is_higher_better(text) else None


def unit_column(table: pd.DataFrame, features: Collection[str]) -> pd.Series | None:
    """The column that gives the results' units. One of that name with no unit of time or rate is a feature."""
    columns = (spellings(table[name]) for name in _UNIT_COLUMNS if name in table and name not in features)
    return next((column for column in columns if any(map(_unit, column.cat.categories))), None)


def _scales(units: pd.Series, is_needed: pd.Series) -> tuple[pd.Series, bool]:
    """The seconds in each row's unit of time, and whether the units are rates."""
    known = {text: unit for text in units.cat.categories if (unit := _unit(text))}
    refuse_first(
        ~units.isin(list(known)) & is_needed, units, "is no unit of time, nor a rate. If it is a feature, list it"
    )
    kinds = {(is_rate, counted) for is_rate, _, counted in known.values()}
    if len(kinds) > 1:
        raise PerfcastError(f"{units.name} mixes {', '.join(known)}, which can't be compared: keep the rows of one")
    return units.map({text: seconds for text, (_, seconds, _) in known.items()}).astype(float), kinds.pop()[0]


def _with_units(values: pd.Series, units: pd.Series, maximize: bool | None) -> tuple[pd.Series, bool]:
    """The units may be another column's, as Google Benchmark's time_unit is beside items_per_second."""
    (scales, is_rate), by_name = _scales(units, np.isfinite(values)), _name_says_rate(str(values.name))
    example = units.dropna().iloc[0]
    if maximize is None and by_name not in (None, is_rate):
        raise PerfcastError(f"{units.name} says {example}, which the name {values.name} belies. {_SAY_WHICH}")
    if maximize is not None and maximize != is_rate:
        if by_name != maximize:
            option = "--maximize" if maximize else "--no-maximize"
            raise PerfcastError(f"{units.name} says {example}, so drop {option}, or that column")
        return _inverted(values) if maximize else values, maximize
    if scales.nunique() > 1 and re.search(_WORD(_TIME), str(values.name)):
        raise PerfcastError(
            f"{values.name} names its unit, but {units.name} gives several: rename one or drop the other"
        )
    return (scales.fillna(1) * (_inverted(values) if is_rate else values)).rename(values.name), is_rate


def _inverted(rates: pd.Series) -> pd.Series:
    return (1 / rates).mask(np.isinf(rates), np.inf)


def _is_among(column: pd.Series, words: Sequence[str]) -> pd.Series:
    text = spellings(column)
    return text.isin([spelling for spelling in text.cat.categories if label_key(spelling) in words])


def _results(column: pd.Series, status: pd.Series | None) -> pd.Series:
    """Numbers above zero, NaN where not measured, and inf where the run failed."""
    values = numbers(column)
    words = column[values.isna()]
    is_failure = _is_among(words, _FAILURES)
    refuse_first(~is_failure & ~is_missing(words), words, "is neither a plain number nor a word such as timeout")
    values = values.mask(values.index.isin(words.index[is_failure]), np.inf)
    if status is not None:
        is_known = _is_among(status, _SUCCESSES + _FAILURES) | spellings(status).isna()
        refuse_first(~is_known, status, "is not ok, failed or timeout")
        values = values.mask(_is_among(status, _FAILURES), np.inf)
    refuse_first(values <= 0, column, "is not above zero")
    return values


def _refuse_rates(table: pd.DataFrame, names: Sequence[str]) -> None:
    if rates := [*filter(is_higher_better, names)]:
        raise PerfcastError(f"{', '.join(rates)} looks like a rate or a score, and not a time. {_SAY_WHICH}")
    if all(_name_says_rate(name) is None for name in names):
        for column in (spellings(table[name]) for name in _MODE_COLUMNS if name in table):
            if rates := [*filter(is_higher_better, column.cat.categories)]:
                raise PerfcastError(f"{column.name} says {rates[0]}, which is not a time. {_SAY_WHICH}")


def _in_one_unit(columns: list[pd.Series]) -> list[pd.Series]:
    """Columns such as heap_ms and merge_us, if each names its unit."""
    found = [_UNIT_IN_NAME.search(str(column.name)) for column in columns]
    scales = [_SECONDS[unit[1].casefold()] for unit in found if unit]
    if len(scales) < len(columns) or len({*scales}) == 1:
        return columns
    return [column * scale for column, scale in zip(columns, scales, strict=True)]


def as_seconds(
    table: pd.DataFrame, names: Sequence[str], units: pd.Series | None, maximize: bool | None
) -> tuple[list[pd.Series], bool]:
    """These columns in seconds, or in proportion to them, and whether they were rates."""
    columns = [_results(table[name], table.get("status")) for name in names]
    if units is not None:
        converted = [_with_units(column, units, maximize) for column in columns]
        return [seconds for seconds, _ in converted], converted[0][1]
    if maximize is None:
        _refuse_rates(table, names)
    return [*map(_inverted, columns)] if maximize else _in_one_unit(columns), bool(maximize)
