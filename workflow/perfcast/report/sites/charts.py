"""The shapes of the page's charts. The template draws them as SVG that stretches to any width, with text that doesn't.

Shapes lie in a square of SPAN units, with y downwards. Ticks and marks are placed in percent.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from perfcast.cache.levels import DATA_LEVEL, READ, Level
from perfcast.report.page.numbers import size
from perfcast.report.page.palette import ORANGE, SKY
from perfcast.report.page.text import printable
from perfcast.report.sites.fitting_size import on_curve
from perfcast.report.sites.ranking import Code
from perfcast.sites.counts import ProcessCounts

SPAN = 1000
_MAX_TICKS = 4  # as many as fit on a phone

Ticks = list[tuple[float, str]]


@dataclass
class Chart:
    title: str
    x_label: str
    x_ticks: Ticks
    y_ticks: Ticks
    areas: list[tuple[str, str, str]]  # path, colour and name, from back to front
    line: str = ""
    marks: Ticks = field(default_factory=list)


def _round_up(value: float) -> float:
    """To a number whose half is also round."""
    power = 10.0 ** math.floor(math.log10(value))
    return next(step * power for step in (1, 2, 3, 4, 6, 8, 10) if step * power >= value * (1 - 1e-9))


def _y_ticks(top: float, unit: str = "") -> Ticks:
    values = ((100, 0), (50, top / 2), (0, top))
    return [(at, (f"{value:,.0f}" if value >= 1000 else f"{value:.3g}") + unit) for at, value in values]


def _abbreviated(count: float) -> str:
    power = min(int(math.log10(max(count, 1))) // 3, 4)
    return f"{count / 1000**power:g}{('', 'k', 'M', 'G', 'T')[power]}"


def _heights(values: np.ndarray, top: float) -> list[int]:
    return np.rint(SPAN * (1 - values / top)).astype(int).tolist()


def _steps(ends: list[int], heights: list[int]) -> str:
    after = [*heights[1:], -1]
    corners = (f"V{y}H{x}" for x, y, following in zip(ends, heights, after, strict=True) if y != following)
    return f"M0 {SPAN}{''.join(corners)}V{SPAN}Z"


def over_time(process: ProcessCounts, level: Level, misses: np.ndarray, layers: Sequence[tuple[str, str]]) -> Chart:
    """Stacks `misses`, as [layer, period], from the bottom up. Each layer has a colour and a name.

    Heights are rates, so a partial last period makes no false dip. If it is very short it joins the one before.
    """
    unit = "instructions" if process.instructions else "accesses"
    length = max(process.instructions or process.data_accesses, 1)
    periods = min(max(round(length / process.period), 1), misses.shape[1])
    edges = np.append(np.arange(periods) * process.period, length)
    rates = 1000 * np.add.reduceat(misses, np.arange(periods), axis=1).cumsum(0) / np.diff(edges)
    top = _round_up(rates.max() or 1)
    ends = np.rint(SPAN * edges[1:] / length).astype(int).tolist()
    areas = [(_steps(ends, _heights(rates[at], top)), *layer) for at, layer in enumerate(layers) if misses[at].any()]
    step = max(int(_round_up(length / _MAX_TICKS)), 1)
    x_ticks = [(round(100 * at / length, 2), _abbreviated(at)) for at in range(0, length + 1, step)]
    title = f"{printable(level.name)} misses per 1,000 {unit}"
    return Chart(title, f"{unit.capitalize()} since the process began", x_ticks, _y_ticks(top), areas[::-1])


def miss_ratio(code: Code, levels: Sequence[Level]) -> Chart | None:
    """The function's curve, from D1's size to beyond the last level's. None if it has no data misses to draw."""
    marked = [levels[number] for number in on_curve(levels)]
    sizes, misses = code.process.curve_bytes, code.process.curves[code.function]
    if not marked or not misses.any():
        return None
    accesses = code.function_accesses[READ:, [level.name for level in levels].index(DATA_LEVEL)].sum()
    ratios = 100 * misses / accesses
    low = math.log2(sizes[0])
    high = math.log2(max(sizes[-1], *(level.cache_bytes for level in marked))) + 0.5

    def percent_at(cache_bytes: int) -> float:
        return round(100 * (math.log2(cache_bytes) - low) / (high - low), 2)

    top = _round_up(ratios.max())
    heights = _heights(ratios, top)
    points = [f"{SPAN * percent_at(x) / 100:.0f} {y}" for x, y in zip(sizes.tolist(), heights, strict=True)]
    line = f"M{'L'.join(points)}H{SPAN}"
    powers = range(math.ceil(low), math.floor(high) + 1, math.ceil((high - low) / _MAX_TICKS))
    return Chart(
        title="Miss ratio of its data accesses",
        x_label="Size of a fully associative cache",
        x_ticks=[(percent_at(2**power), str(size(2**power))) for power in powers],
        y_ticks=_y_ticks(top, "%"),
        areas=[
            (f"{line}V{SPAN}H0Z", f"{ORANGE}a0", "Capacity misses"),
            (_steps([SPAN], heights[-1:]), SKY, "Cold misses"),
        ],
        line=line,
        marks=[
            (percent_at(level.cache_bytes), printable(level.name)) for level in marked if level.cache_bytes >= sizes[0]
        ],
    )
