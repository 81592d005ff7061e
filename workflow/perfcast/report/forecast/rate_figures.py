"""Figures of miss rates over time, which are the series that are forecast."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from perfcast.report.page.palette import BLUE
from perfcast.report.page.style import label, panels

_MOST_POINTS = 2000  # more than a panel has pixels
LOG_RATE = "log10 of misses per access"


def plot_over_time(axes: Axes, values: pd.Series, **style: Any) -> None:
    """A line, or for a long series the band between the least and greatest value at each pixel."""
    if len(values) <= _MOST_POINTS:
        axes.plot(values, linewidth=0.6, marker="." if len(values) < 20 else "", **style)
        return
    step = -(-len(values) // (_MOST_POINTS // 2))
    by_pixel = values.groupby(values.index // step * step)
    axes.fill_between(by_pixel.min().index, by_pixel.min(), by_pixel.max(), linewidth=0.6, **style)


def log_rates(rates: Any) -> Any:
    return np.log10(rates + 1e-9).clip(lower=-6)


def label_time(figure: Figure, window: int | None) -> None:
    figure.supxlabel(
        f"time, in windows of {window:,} instructions" if window else "time, in windows", fontsize="medium"
    )


def rates_over_time(rates: Mapping[str, pd.Series], window: int | None) -> Figure:
    figure, axes = panels(len(rates), 2, 1.35)
    for panel, (name, series) in zip(axes, rates.items(), strict=True):
        plot_over_time(panel, log_rates(series), color=BLUE)
        panel.set_title(label(name, 55), loc="left")
    label_time(figure, window)
    figure.supylabel(LOG_RATE, fontsize="medium")
    return figure
