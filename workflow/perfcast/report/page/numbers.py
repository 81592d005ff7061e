"""A number reads as text in a page, and keeps its full value for CSV."""

import math
from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Number:
    text: str
    value: float
    unit: str = ""
    low: float = math.nan
    high: float = math.nan

    def __str__(self) -> str:
        return self.text


def plain(value: float, form: str = ",.0f") -> Number:
    return Number(format(value, form), value)


def percent(fraction: float | None, signed: bool = False) -> Number:
    if fraction is None:
        return Number("n/a", math.nan, "%")  # "none" would read as zero
    return Number(f"{fraction:{'+' if signed else ''}z.1%}", 100 * fraction, "%")


def change(before: int, after: int, limit: float = 0) -> Number:
    """Of a count, in percent. It has enough digits not to read as 0%, as -100% or as `limit` unless it is that."""
    if not before:
        return Number("from none", math.nan, "%") if after else Number("0%", 0.0, "%")
    value = 100 * (after - before) / before
    digits = 1
    while any(value != mark and (round(value, digits) - mark) * (value - mark) <= 0 for mark in (0, -100, limit)):
        digits += 1
    return Number(f"{value:+,.{digits}f}%" if value else "0%", value, "%")


def interval(estimate: Mapping[str, float] | None) -> Number:
    """Of a fraction, in percent."""
    if estimate is None:
        return percent(None)
    value, low, high = (percent(estimate[key]) for key in ("value", "low", "high"))
    return Number(f"{value} ({low} to {high})", value.value, "%", low.value, high.value)


def plain_interval(estimate: Mapping[str, float]) -> Number:
    value, low, high = (estimate[key] for key in ("value", "low", "high"))
    return Number(f"{value:z.3g} ({low:z.3g} to {high:z.3g})", value, "", low, high)


def plus_minus(value: float, low: float, high: float) -> Number:
    return Number(f"{value:z.2f}" + ("" if math.isnan(low) else f" ± {(high - low) / 2:.2f}"), value, "", low, high)


def size(count: float) -> Number:
    """Bytes, as 32 KiB."""
    power = min(int(math.log2(max(count, 1))) // 10, 4)
    return Number(f"{count / 1024**power:.4g} {('B', 'KiB', 'MiB', 'GiB', 'TiB')[power]}", count, "bytes")
